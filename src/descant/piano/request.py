"""What is asked of the piano: of each section, and of the draw."""

import runpy
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from descant import limits
from descant.arrays import Ints
from descant.errors import Advice, DescantError, blaming, unknown
from descant.files import PathLike
from descant.music.keys import Key
from descant.music.naming import parse_range
from descant.music.notes import TimedNotes
from descant.music.take import ENDING, SpanRequest
from descant.piano.chunk import CHUNK_NOTES, Chunk
from descant.piano.features import (
    FEATURES,
    STYLES,
    PianoFeature,
    check_after_any_prime,
    check_features,
    chunks_of,
)
from descant.piano.measures import Outside, OwnTest, Test
from descant.piano.tokens import PITCHES
from descant.steering.feature import NOT, look_up, split_names

# A feature or style by name, a control made by `descant tune`, or a test of the user's own.
Steer = str | PathLike | Test

CONTROL_SUFFIX = ".safetensors"
_LENGTHS = {"notes": limits.NEW_NOTES, "bars": limits.NEW_BARS, "seconds": limits.NEW_SECONDS}


@dataclass(frozen=True)
class PianoRequest:
    """What is asked of one section: `continue`'s options, or a plan's [[section]].

    Building it checks all that needs no music. Its length is in one of `notes`, `bars` and
    `seconds`, or else is eight bars, or 20 seconds in free time.
    """

    steer: tuple[Steer, ...] = ()
    notes: int | None = None
    bars: int | None = None
    seconds: float | None = None
    key: str | None = None
    range: str | None = None
    ending: bool = False  # a closing phrase follows it
    name: str = ""
    seed: int | None = None  # its own, so that it keeps its draw when the plan's seed changes
    repeat: str | None = None  # the prime or an earlier section, to bring back
    transpose: int = 0  # of what it repeats or develops
    keep: Literal["tune", "bass"] | None = None  # of the repeat, whose other notes are then new
    develop: str | None = None  # the prime or an earlier section, to go on from over new chords

    def __post_init__(self) -> None:
        lengths = {unit: x for unit in _LENGTHS if (x := getattr(self, unit)) is not None}
        for unit, amount in lengths.items():
            with blaming(unit):
                if len(lengths) > 1:
                    raise DescantError("Give a length in notes, bars or seconds, but only in one.")
                if not amount > 0:
                    raise DescantError(f"A length must be above zero, not {amount:g}.")
                _LENGTHS[unit].check(amount, "The length")
        if self.repeat and (lengths or self.develop):
            raise DescantError(f"A repeat of {self.repeat!r} can't have a length, or develop.")
        if self.is_exact and (self.steer or self.key or self.range):
            raise DescantError(
                f"An exact repeat of {self.repeat!r} can't have features. "
                "To vary it, keep only its tune or its bass."
            )
        if self.keep not in (None, "tune", "bass"):
            raise DescantError(f"Keep the tune or the bass, not {self.keep!r}.", option="keep")
        if self.keep and not self.repeat:
            raise DescantError(
                "Only a repeat can keep a tune or a bass.", Advice("Name its bars", "repeat", "1-8")
            )
        if self.transpose and not self.source:
            raise DescantError("Only a repeat or a development can be transposed.")
        if self.develop and self.notes:
            raise DescantError("A development follows chords, so it lasts for bars or seconds.")
        if self.seed is not None and self.seed < 0:
            raise DescantError(f"A seed can't be negative, as {self.seed} is.", option="seed")
        if unheard_of := [name for name in self.built_in if not _is_built_in(name)]:
            with blaming("steer"):
                raise unknown("feature", unheard_of[0].removeprefix(NOT), [*FEATURES, *STYLES])
        if len(self.keyboard) < 2:
            limited = " and ".join(self._pitch_limits)
            raise DescantError(f"The piano has too few notes {limited}.", option="range")

    @classmethod
    def recalled(cls, request: SpanRequest) -> Self:
        """What can be had back from a span: everything but the user's own controls and tests."""
        steer = tuple(name for name in request.steer if _is_built_in(name))
        return cls(steer, key=request.key, range=request.range)

    @cached_property
    def recorded(self) -> SpanRequest:
        """As its span keeps it."""
        own = *(path.stem for path in self.controls), *(test.name for test in self._tests)
        with blaming("key"):
            key = Key.parse(self.key).name if self.key else None
        return SpanRequest(tuple(dict.fromkeys((*self.built_in, *own))), key, self.range or None)

    @property
    def source(self) -> str | None:
        """The name of what it repeats or develops."""
        return self.repeat or self.develop

    @property
    def has_new_tune(self) -> bool:
        """Whether it makes up a tune over given harmony."""
        return bool(self.develop) or self.keep == "bass"

    @property
    def is_exact(self) -> bool:
        """Whether it repeats note for note, and so draws nothing."""
        return bool(self.repeat and not self.keep)

    @property
    def closing(self) -> Self:
        """The request for a closing phrase after it, which keeps only its key and range."""
        return type(self)(key=self.key, range=self.range, name=ENDING, seed=self.seed)

    @cached_property
    def built_in(self) -> tuple[str, ...]:
        """The names of its features and styles, which the built-in adapter is asked for."""
        return tuple(split_names(x for x in split_steer(self.steer) if isinstance(x, str)))

    @cached_property
    def controls(self) -> tuple[Path, ...]:
        return tuple(x for x in split_steer(self.steer) if isinstance(x, Path))

    @cached_property
    def features(self) -> tuple[PianoFeature, ...]:
        """All that can be checked, in the order in which masks give way: the last first."""
        bounds = (
            PianoFeature(x, x, Outside(own), "<=", 0) for x, own in self._pitch_limits.items()
        )
        named = (look_up(name, FEATURES) for name in self.built_in if name not in STYLES)
        return (*bounds, *named, *self._tests)

    @cached_property
    def keyboard(self) -> Ints:
        """The pitches that it allows."""
        return np.array(sorted(set(PITCHES).intersection(*self._pitch_limits.values())), np.int64)

    def first_chunk(self, prime: TimedNotes) -> Chunk:
        """An empty chunk after each row of `prime`."""
        return Chunk(prime[:, -CHUNK_NOTES:], prime[:, :0], self.keyboard)

    def check(self, prime: TimedNotes | None) -> None:
        """Raise a DescantError if no notes could meet it after `prime`, or for None after any."""
        size = min(self.notes or CHUNK_NOTES, CHUNK_NOTES)
        with blaming("steer"):
            if prime is None:
                check_after_any_prime(self.features, self.keyboard, size)
            else:
                check_features(self.features, self.first_chunk(prime[None]), size)

    def misses(self, prime: TimedNotes, notes: TimedNotes) -> dict[str, int]:
        """The features that fail, each with the number of chunks that it fails in."""
        if not len(notes):
            return {feature.name: 1 for feature in self.features}
        chunks = chunks_of(prime, notes)
        counts = {feature.name: int((~feature.holds(chunks)).sum()) for feature in self.features}
        return {name: count for name, count in counts.items() if count}

    @cached_property
    def _tests(self) -> tuple[PianoFeature, ...]:
        return tuple(own_feature(x) for x in self.steer if callable(x))

    @cached_property
    def _pitch_limits(self) -> dict[str, Ints]:
        """The pitches of its range and of its key, by the names under which they hold or miss."""
        allowed = {}
        if self.range:
            with blaming("range"):
                low, high = parse_range(self.range)
            allowed["range"] = (low <= PITCHES) & (high >= PITCHES)
        if self.recorded.key:
            allowed["key"] = np.isin(PITCHES % 12, list(Key.parse(self.recorded.key).sung))
        return {x: PITCHES[allowed[option]] for option, x in self.recorded.pitch_limits.items()}


@dataclass(frozen=True)
class DrawOptions:
    """How a job's takes are drawn, and from which model."""

    seed: int
    takes: int = 1
    temperature: float = 1.0
    model: PathLike | None = None
    device: str | None = None
    search: bool = True  # without it: one draw, no masks, no retries

    @property
    def recorded(self) -> dict[str, Any]:
        """As a take keeps them."""
        drawn = {"takes": self.takes, "temperature": self.temperature, "search": self.search}
        return drawn | {"model": self.model and str(self.model)}


def split_steer(steer: Steer | Iterable[Steer]) -> tuple[str | Path | Test, ...]:
    """One item for each name, control and test: "soft, mine.safetensors" is a name and a Path."""
    items: list[str | Path | Test] = []
    for item in steer if isinstance(steer, Iterable) and not isinstance(steer, str) else [steer]:
        if isinstance(item, str):
            parts = filter(None, map(str.strip, item.split(",")))
            items += [Path(x) if x.endswith(CONTROL_SUFFIX) else x for x in parts]
        else:
            items.append(item if callable(item) else Path(item))
    return tuple(items)


def own_feature(test: Test) -> PianoFeature:
    """A user's test as a feature, named after its function."""
    name = getattr(test, "__name__", "own-test").replace("_", "-")
    return PianoFeature(name, (test.__doc__ or name).strip(), OwnTest(test), ">", 0)


def load_test(typed: str) -> Test:
    """The function that `features.py:rising` names. A user's Python is loaded nowhere else."""
    file, _, name = typed.rpartition(":")
    if not file.endswith(".py") or not name:
        raise DescantError(
            f"Name a file and its function, as in features.py:rising, not {typed!r}."
        )
    if not Path(file).is_file():
        raise DescantError(f"There is no file {file}.")
    try:
        functions: dict[str, Test] = {k: x for k, x in runpy.run_path(file).items() if callable(x)}
    except Exception as error:
        raise DescantError(f"{file} failed to load: {error!r}") from error
    if name not in functions:
        raise unknown("function", name, functions)
    return functions[name]


def _is_built_in(name: str) -> bool:
    return name in STYLES or name.removeprefix(NOT) in FEATURES
