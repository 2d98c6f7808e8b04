"""The one exception, and the one warning, for whatever is the user's to mend or to know."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches

_CALLS = {
    "sing": "write_song",
    "revise": "revise",
    "fill": "fill",
    "accompany": "accompany",
    "harmonize": "harmonize",
    "transcribe": "transcribe",
    "continue": "continue_piece",
}


@dataclass(frozen=True)
class Advice:
    """What to do next, and the option or the command for it, which each interface names its way.

    `Advice("Leave it out", "mute", 3)` is "Leave it out with --mute 3." on the command line.
    """

    action: str
    option: str | None = None  # a keyword of the API
    value: object = None
    command: str | None = None


# Words some advice as a sentence, or gives None if the interface has no such control.
Wording = Callable[[Advice], str | None]


def for_python(advice: Advice) -> str:
    if advice.command:
        call = _CALLS.get(advice.command)
        way = f"descant.{call}()" if call else f"`descant {advice.command}`"
    else:
        way = f"`{advice.option}={'' if advice.value is None else repr(advice.value)}`"
    return f"{advice.action} with {way}."


class Message(Exception):
    """A cause that names no interface's controls, the option at fault, and any advice."""

    def __init__(self, cause: str, *advice: Advice, option: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.advice, self.option = cause, advice, option

    def worded(self, wording: Wording) -> str:
        return " ".join(filter(None, [self.cause, *map(wording, self.advice)]))

    def __str__(self) -> str:
        return self.worded(for_python)


class DescantError(Message):
    """A fault in the input or the request."""


class DescantWarning(Message, UserWarning):
    """The work went ahead, but there is something the user should know."""


def warn(cause: str, *advice: Advice) -> None:
    warnings.warn(DescantWarning(cause, *advice), stacklevel=2)


@contextmanager
def blaming(option: str | None = None, prefix: str = "") -> Iterator[None]:
    """Errors in this block are the fault of `option`, and their cause starts with `prefix`."""
    try:
        yield
    except DescantError as error:
        error.cause, error.option = prefix + error.cause, error.option or option
        raise


def check_format(found: int, newest: int, what: object) -> None:
    """Refuse what was stored in a newer format than this descant knows."""
    if found > newest:
        raise DescantError(f"{what} was made by a later descant. Upgrade to open it.")


def unknown(kind: str, name: str, choices: Iterable[str]) -> DescantError:
    """The error for a name that isn't among `choices`: it suggests the nearest, or lists them."""
    choices = list(choices)
    if nearest := get_close_matches(name, choices, n=1):
        return DescantError(f"There is no {kind} {name!r}. Did you mean {nearest[0]!r}?")
    return DescantError(f"There is no {kind} {name!r}. Choose from: {', '.join(choices)}.")
