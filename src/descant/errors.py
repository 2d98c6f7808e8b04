"""The one exception, and the one warning, for whatever is the user's to mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class DescantError(Exception):
    """A fault in the input or the request. Its message names the cause."""


class DescantWarning(UserWarning):
    """The work went ahead, but there is something the user should know."""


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
