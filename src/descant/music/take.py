"""One result of a request, with what is needed to judge it and to draw it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from descant.music.keys import Key
from descant.music.naming import parse_range, pitch_name
from descant.music.score import Savable, Score
from descant.music.song import Song

PRIME, ENDING = "prime", "ending"  # the spans that descant names itself
SECTIONS = "sections_kept"  # among a take's options: how many of its spans are sections


@dataclass(frozen=True)
class SpanRequest:
    """What was asked of a span's notes."""

    steer: tuple[str, ...] = ()  # features, styles, and the user's controls and tests, by name
    key: str | None = None  # as in "F# minor"
    range: str | None = None  # as in "C3-C6"

    @property
    def pitch_limits(self) -> dict[str, str]:
        """The names under which its `key` and `range` hold or miss, if it has them."""
        limits = ("range", "within", self.range), ("key", "in", self.key)
        return {option: f"{word} {value}" for option, word, value in limits if value}


@dataclass(frozen=True)
class Span:
    """A named stretch of a piece, such as the prime or a steered section, and its verdict."""

    name: str
    start_tick: int
    end_tick: int
    request: SpanRequest = SpanRequest()
    holds: tuple[str, ...] = ()  # features that hold there, requested or not
    misses: tuple[str, ...] = ()  # requested features that don't
    is_new: bool = False  # whether this take drew it, or kept it from an earlier one
    # In a variation: the theme's own notes, as quarters from the span's start and pitches.
    tune: tuple[tuple[float, ...], ...] = ()
    bass: tuple[tuple[float, ...], ...] = ()

    @property
    def features(self) -> tuple[str, ...]:
        """Everything that was requested, by the names in `holds` and `misses`."""
        return (*self.request.steer, *self.request.pitch_limits.values())

    def transposed(self, semitones: int) -> Self:
        """With the key and the range that were asked for moved."""
        if not semitones:
            return self
        key, compass = self.request.key, self.request.range
        request = replace(
            self.request,
            key=key and Key.parse(key).transposed(semitones).name,
            range=compass and "-".join(pitch_name(x + semitones) for x in parse_range(compass)),
        )
        moved = dict(
            zip(self.request.pitch_limits.values(), request.pitch_limits.values(), strict=True)
        )
        holds, misses = (tuple(moved.get(x, x) for x in own) for own in (self.holds, self.misses))
        tune, bass = (tuple((at, x + semitones) for at, x in own) for own in (self.tune, self.bass))
        return replace(self, request=request, holds=holds, misses=misses, tune=tune, bass=bass)


@dataclass(frozen=True)
class Take(Savable):
    """Generated music. `holds` and `misses` sum it up for reading; each span has its own."""

    music: Score | Song
    seed: int
    options: Mapping[str, Any] = field(default_factory=dict)  # plain JSON values
    holds: tuple[str, ...] = ()  # features that hold, requested or not
    misses: tuple[str, ...] = ()  # requested features that don't
    spans: tuple[Span, ...] = ()
    models: Mapping[str, str] = field(default_factory=dict)  # each one's name, and its fingerprint

    @property
    def sections(self) -> tuple[Span, ...]:
        """Its spans, but for the stretches that were filled or accompanied, which come last."""
        return self.spans[: self.options.get(SECTIONS, len(self.spans))]


Material = Score | Song | Take  # whatever can be saved


def music_of(work: Material) -> Score | Song:
    return work.music if isinstance(work, Take) else work
