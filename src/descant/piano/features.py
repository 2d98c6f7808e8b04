"""The twenty features of the steering paper, the two styles, and which can't go together.

To add a feature, add a row to ABSOLUTE or RELATIVE, with a new measure in `measures.py` if none
fits, and a row to CLASHES if it excludes a feature of another measure. The commands, the studio,
`analyze`, masks, search and training all read these tables. It is met by masks and search alone
until `descant tune builtin` has taught it to the adapter.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import ceil
from typing import Any

import numpy as np

from descant.arrays import Bools, Floats, Ints
from descant.errors import DescantError
from descant.music.notes import TimedNotes
from descant.nn.sampling import Rule
from descant.piano import measures
from descant.piano.chunk import CHUNK_NOTES, SHORTEST_SPAN, TOGETHER_SECONDS, Chunk, PartialChunk
from descant.piano.measures import MAJOR_SCALES, ChordShare, PianoMeasure, Rate, classes_of
from descant.piano.tokens import PITCH, SHIFT
from descant.steering.feature import Feature, check_pairs


@dataclass(frozen=True)
class FromPrime:
    """A threshold that is set by the prime's own value."""

    measure: PianoMeasure
    times: float = 1
    plus: float = 0

    def __call__(self, batch: Chunk | PartialChunk) -> Floats:
        return np.asarray(self.measure.of(batch.before) * self.times + self.plus)


@dataclass(frozen=True)
class PianoFeature(Feature[Chunk, PartialChunk]):
    measure: PianoMeasure
    why_impossible: str = "the pitches allowed leave no way to"  # where its measure's limits say so

    @property
    def is_relative(self) -> bool:
        return self.measure.reads_prime or isinstance(self.threshold, FromPrime)

    @property
    def staying(self) -> tuple[str, ...]:
        """What to ask of the adapter, once the feature holds, to stay where the music has got to.

        The adapter compares with the 25 notes just before, so `higher` would climb for ever.
        """
        if self in RELATIVE and isinstance(self.threshold, FromPrime):
            return tuple(x.negated.name for x in RELATIVE if x.measure is self.measure)
        return () if self.measure.reads_prime and self.is_floor else (self.name,)


SOFTEST, LOUDEST, CONTRAST = measures.Softest(), measures.Loudest(), measures.Contrast()
ATTACK_RATE, NOTE_RATE = Rate(of_attacks=True), Rate(of_attacks=False)
MEAN_PITCH, SHARP_SECONDS = measures.MeanPitch(), measures.SharpSeconds()

# fmt: off
ABSOLUTE: tuple[PianoFeature, ...] = (
    PianoFeature("loud", "every velocity is above 60",
                 SOFTEST, ">", 60),
    PianoFeature("soft", "every velocity is below 60",
                 LOUDEST, "<", 60),
    PianoFeature("dynamic-contrast", "two velocities differ by more than 30",
                 CONTRAST, ">", 30),
    PianoFeature("extreme-contrast", "two velocities differ by more than 70",
                 CONTRAST, ">", 70),
    PianoFeature("consonant", "no seconds, sevenths or tritones sound together",
                 measures.Dissonances(), "<=", 0),
    PianoFeature("sharp-dissonance", "a minor second or major seventh is held for 1.5 s",
                 SHARP_SECONDS, ">=", 1.5),
    PianoFeature("melody-only", "no notes overlap",
                 measures.Overlaps(), "<=", 0),
    PianoFeature("few-onsets", "fewer than 2.5 attacks a second",
                 ATTACK_RATE, "<", 2.5),
    PianoFeature("many-onsets", "more than 10 attacks a second",
                 ATTACK_RATE, ">", 10),
    PianoFeature("double-notes", "at least half of the notes are struck with another",
                 ChordShare(2), ">=", 1 / 2),
    PianoFeature("block-chords", "at least two thirds of the notes are in chords of three or more",
                 ChordShare(3), ">=", 2 / 3),
    PianoFeature("in-key", "all pitches fit one major scale",
                 measures.OutOfScale(with_prime=False), "<=", 0),
)
RELATIVE: tuple[PianoFeature, ...] = (
    PianoFeature("lower", "the mean pitch is at least 5 semitones below the prime's",
                 MEAN_PITCH, "<=", FromPrime(MEAN_PITCH, plus=-5),
                 "there is no room below the prime"),
    PianoFeature("higher", "the mean pitch is at least 5 semitones above the prime's",
                 MEAN_PITCH, ">=", FromPrime(MEAN_PITCH, plus=5),
                 "there is no room above the prime"),
    PianoFeature("more-onsets", "attacks come at least 1.5 times as fast as in the prime",
                 ATTACK_RATE, ">=", FromPrime(ATTACK_RATE, times=1.5)),
    PianoFeature("fewer-onsets", "attacks come at most two thirds as fast as in the prime",
                 ATTACK_RATE, "<=", FromPrime(ATTACK_RATE, times=1 / 1.5)),
    PianoFeature("more-notes", "notes come at least 1.5 times as fast as in the prime",
                 NOTE_RATE, ">=", FromPrime(NOTE_RATE, times=1.5)),
    PianoFeature("fewer-notes", "notes come at most two thirds as fast as in the prime",
                 NOTE_RATE, "<=", FromPrime(NOTE_RATE, times=1 / 1.5)),
    PianoFeature("same-key", "the prime and the new notes together fit one major scale",
                 measures.OutOfScale(with_prime=True), "<=", 0,
                 "the prime's last notes don't fit one major scale. Ask for in-key, or name a key"),
    PianoFeature("new-pitches", "at least two pitch classes that the prime lacks",
                 measures.NewClasses(), ">=", 2,
                 "too few pitch classes are left that the prime hasn't used"),
)
# fmt: on

FEATURES = {feature.name: feature for feature in ABSOLUTE + RELATIVE}
MET_BY_BLIPS = FEATURES["melody-only"], FEATURES["consonant"]  # notes too short to overlap
BLOCKS = FEATURES["block-chords"]
HELD = FEATURES["sharp-dissonance"]  # the one feature that takes a certain time

# A style has no test: it is whatever its examples have in common.
STYLES = {
    "classical": "like concert performances of classical piano music",
    "pop": "like piano arrangements of pop songs",
}

# Features of different measures that exclude each other whatever the prime.
CLASHES = {
    ("loud", "soft"): "no velocity is both above and below 60",
    ("loud", "extreme-contrast"): "velocities above 60 can't differ by more than 70",
    ("soft", "extreme-contrast"): "velocities below 60 can't differ by more than 70",
    ("consonant", "sharp-dissonance"): "a sharp dissonance is not consonant",
    ("melody-only", "sharp-dissonance"): "a dissonance needs notes that overlap",
    ("melody-only", "not-consonant"): "a dissonance needs notes that overlap",
    ("melody-only", "double-notes"): "notes that are struck together overlap",
    ("melody-only", "block-chords"): "notes that are struck together overlap",
    ("block-chords", "not-double-notes"): "the notes of a chord are struck together",
    ("same-key", "not-in-key"): "notes in the prime's key are in a key",
}


def label(chunk: Chunk) -> Bools:
    """(rows, 20): which features hold."""
    return np.stack([feature.holds(chunk) for feature in FEATURES.values()], -1)


def chunks_of(prime: TimedNotes, passage: TimedNotes) -> Chunk:
    """A passage's chunks, one a row. A short last part is checked as the final 25 notes."""
    size = min(CHUNK_NOTES, len(passage))
    firsts = np.minimum(np.arange(0, len(passage), CHUNK_NOTES), len(passage) - size)
    return Chunk(prime[None, -CHUNK_NOTES:], passage[firsts[:, None] + np.arange(size)])


def holding(prime: TimedNotes, passage: TimedNotes) -> tuple[str, ...]:
    """The features that hold in every chunk of a passage. The relative ones need a prime."""
    if not len(passage):
        return ()
    chunks, features = chunks_of(prime, passage), ABSOLUTE + RELATIVE if len(prime) else ABSOLUTE
    return tuple(feature.name for feature in features if feature.holds(chunks).all())


def check_features(features: Sequence[PianoFeature], place: Chunk, size: int = CHUNK_NOTES) -> None:
    """Raise a DescantError if no chunk of `size` notes after `place.prime` could hold them all."""
    for feature in features:
        if feature.is_relative and not len(place.prime):
            raise DescantError(f"{feature.name} compares with earlier music, and there is none.")
    for names, reason in _conflicts(features, place, size):
        raise DescantError(f"No notes can be {' and '.join(names)}: {reason}.")
    check_pairs(features, place)
    if not _rates_can_hold(features, place, size):
        timed = [x.name for x in features if isinstance(x.measure, Rate | ChordShare)]
        raise DescantError(f"No notes can be {' and '.join(timed)}: no pace fits after this prime.")


def check_after_any_prime(features: Sequence[PianoFeature], keyboard: Ints, size: int) -> None:
    """The same before the prime is known: only what no prime could make possible is refused."""
    errors = []
    for pace, pitch in product((0.04, 0.2, 2.0), (keyboard[0], keyboard[-1], keyboard.mean())):
        start = pace * np.arange(CHUNK_NOTES)[None]
        pitches = np.full(start.shape, round(pitch))
        prime = TimedNotes(start, start + pace, pitches, pitches)
        try:
            return check_features(features, Chunk(prime, prime[:, :0], keyboard), size)
        except DescantError as error:
            errors.append(error)
    raise errors[-1]


def _conflicts(
    features: Sequence[PianoFeature], place: Chunk, size: int
) -> Iterator[tuple[Sequence[str], str]]:
    names = [feature.name for feature in features]
    for pair in combinations(names, 2):
        if reason := CLASHES.get(pair) or CLASHES.get(pair[::-1]):
            yield pair, reason
    for feature in features:
        if not feature.is_possible(place):
            is_negated = feature.name not in FEATURES
            yield [feature.name], (PianoFeature if is_negated else feature).why_impossible
    if not _scale_has_new_pitches(features, place, np.zeros((1, 1, 12), bool)).all():
        key = "same-key" if "same-key" in names else "in-key"
        yield [key, "new-pitches"], "no scale that fits has two notes left that the prime lacks"
    for feature in features:
        if feature.is_floor and size < feature.measure.fewest_notes:
            yield [feature.name], f"that takes at least {feature.measure.fewest_notes} notes"


def _rates_can_hold(features: Sequence[PianoFeature], place: Chunk, size: int) -> bool:
    """Whether some count of attacks over some span gives every rate that is asked for."""
    fewest, most = 1, size
    for feature in features:
        if isinstance(share := feature.measure, ChordShare) and size == CHUNK_NOTES:
            in_chords = ceil(feature.target(place) * size)
            if feature.is_floor:  # the smallest chords, and the other notes alone
                most = min(most, in_chords // share.voices + size - in_chords)
            else:  # one chord just short of the share, and the largest attacks that aren't chords
                fewest = max(fewest, 1 + ceil((size - in_chords + 1) / (share.voices - 1)))
    attacks = np.arange(fewest, most + 1)
    spans = (attacks - 1) * TOGETHER_SECONDS, np.where(attacks > 1, np.inf, 0)
    return bool(_pace_fits(features, place, size, attacks, spans).any())


def paces(features: Sequence[PianoFeature]) -> list[PianoFeature]:
    return [feature for feature in features if isinstance(feature.measure, Rate)]


def least_attack_rate(features: Sequence[PianoFeature], place: Chunk) -> Floats:
    """For each row, the attacks a second that the features call for, or 0."""
    rates = np.zeros(len(place.prime.start))
    for feature in (x for x in paces(features) if x.is_floor):
        if feature.measure is ATTACK_RATE or FEATURES["melody-only"] in features:
            rates = np.maximum(rates, feature.target(place))
    return rates


def most_note_rate(features: Sequence[PianoFeature], place: Chunk) -> Floats:
    """For each row, about the notes a second that the features leave room for, or infinity."""
    rates = np.full(len(place.prime.start), np.inf)
    for feature in (x for x in paces(features) if not x.is_floor):
        voices = BLOCKS.measure.fewest_notes if feature.measure is ATTACK_RATE else 1
        rates = np.minimum(rates, voices * feature.target(place))
    return rates


def _pace_fits(
    features: Sequence[PianoFeature],
    place: Chunk | PartialChunk,
    notes: int,
    attacks: Any,
    spans: tuple[Any, Any],
) -> Bools:
    """Whether these counts, over some span between the two, give every rate that is asked for.

    The arrays are (rows, any, any).
    """
    shortest, longest = (np.maximum(span, SHORTEST_SPAN) for span in spans)
    for feature in paces(features):
        count = attacks if feature.measure is ATTACK_RATE else notes
        span = count / np.reshape(feature.target(place), (-1, 1, 1))
        if feature.is_floor:
            longest = np.minimum(longest, span)
        else:
            shortest = np.maximum(shortest, span)
    return np.asarray(shortest <= longest + 1e-9)


def _scale_has_new_pitches(features: Sequence[PianoFeature], place: Chunk, classes: Bools) -> Bools:
    """Whether a scale that holds `classes`, (rows, any, 12), has enough that the prime lacks."""
    names, used = {feature.name for feature in features}, place.before.classes[:, None]
    if "new-pitches" not in names or not names & {"in-key", "same-key"}:
        return np.ones(classes.shape[:-1], bool)
    classes = classes | used if "same-key" in names else classes
    unused = (classes_of(place.keyboard) & ~used)[..., None, :] & MAJOR_SCALES
    fitting = (classes[..., None, :] <= MAJOR_SCALES).all(-1)
    return np.asarray((fitting & (unused.sum(-1) >= FEATURES["new-pitches"].target(place))).any(-1))


@dataclass
class SharpInTime(Rule):
    """As time runs out, strikes a sharp dissonance against any note that will ring long enough."""

    partial: Callable[[Ints], PartialChunk]

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] != PITCH or not SHARP_SECONDS.is_due(partial := self.partial(drawn)):
            return None
        notes, note = partial.so_far.notes, partial.note
        rings = HELD.passes(notes.end - note.start, HELD.threshold)
        is_sharp = SHARP_SECONDS.intervals[(notes.pitch[..., None] - note.pitch) % 12]
        is_free = HELD.holds(partial.so_far) | ~rings.any(1)
        return np.asarray((rings[..., None] & is_sharp).any(1) | is_free[:, None])


@dataclass
class JointMask(Rule):
    """Keeps a way open to all rates and block chords at once, and to new pitches in one scale.

    Those features get in each other's way, so their separate masks could lead to a dead end.
    """

    features: Sequence[PianoFeature]
    partial: Callable[[Ints], PartialChunk]

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] == SHIFT and len(paces(self.features)) + (BLOCKS in self.features) > 1:
            return self._paced(self.partial(drawn))
        if drawn.shape[1] == PITCH and any(one.name == "new-pitches" for one in self.features):
            partial = self.partial(drawn)
            with_each = partial.so_far.classes[:, None] | np.eye(12, dtype=bool)
            by_class = _scale_has_new_pitches(self.features, partial.so_far, with_each)
            return by_class[:, partial.note.pitch[0] % 12]
        return None

    def _paced(self, partial: PartialChunk) -> Bools | None:
        if not len(partial.so_far.notes):
            return None
        voices = BLOCKS.measure.fewest_notes if BLOCKS in self.features else 1
        more, span = np.arange(ceil(partial.left / voices) + 1), partial.span_seconds[..., None]
        attacks = (partial.so_far.attack_count[:, None] + ~partial.joins_attack)[..., None] + more
        spans = span + more * TOGETHER_SECONDS, np.where(more, np.inf, span)
        return np.asarray(_pace_fits(self.features, partial, partial.size, attacks, spans).any(-1))
