"""The numbers that the piano features are thresholds on.

Each has its definition (`of`), what a mask needs to know (`reach`), and what no notes could
exceed (`limits`). Where the rest of a chunk could make up any lost ground, `reach` assumes only a
plausible rest, so that a mask steers early rather than forcing the last notes.
"""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from descant.arrays import Bools, Floats, Ints
from descant.errors import DescantError
from descant.music.notes import TimedNotes
from descant.piano.chunk import SHORTEST_SPAN, TOGETHER_SECONDS, Chunk, PartialChunk
from descant.piano.tokens import DURATION, PITCH, SHIFT, VELOCITY
from descant.steering.feature import Measure, Reach

Test = Callable[[TimedNotes, TimedNotes], object]  # of the prime and the chunk

CLOSEST_ATTACKS = 0.052  # seconds
UNBOUNDED = -np.inf, np.inf
MAJOR_SCALES = np.isin((np.arange(12) - np.arange(12)[:, None]) % 12, [0, 2, 4, 5, 7, 9, 11])


class PianoMeasure(Measure[Chunk, PartialChunk]):
    fewest_notes = 1  # that can raise it to a floor
    reads_prime = False


def _growing(value: Any, partial: PartialChunk, per_note: float = 128) -> Reach:
    """The reach of a measure that later notes can raise but never lower."""
    return value, value + per_note * partial.left


def classes_of(pitches: Ints) -> Bools:
    return np.isin(np.arange(12), pitches % 12)


class Softest(PianoMeasure):
    field = VELOCITY

    def of(self, chunk: Chunk) -> Ints:
        return chunk.notes.velocity.min(-1, initial=127)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        value = np.minimum(self.of(partial.so_far)[:, None], partial.note.velocity)
        return value - 128 * partial.left, value


class Loudest(PianoMeasure):
    field = VELOCITY

    def of(self, chunk: Chunk) -> Ints:
        return chunk.notes.velocity.max(-1, initial=1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        value = np.maximum(self.of(partial.so_far)[:, None], partial.note.velocity)
        return _growing(value, partial)


class Contrast(PianoMeasure):
    field, fewest_notes = VELOCITY, 2

    def of(self, chunk: Chunk) -> Ints:
        return Loudest().of(chunk) - Softest().of(chunk)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        value = Loudest().reach(partial, target)[0] - Softest().reach(partial, target)[1]
        return _growing(value, partial)


class Overlaps(PianoMeasure):
    """How many pairs of notes overlap."""

    field, helped_by, fewest_notes = SHIFT, (DURATION,), 2

    def of(self, chunk: Chunk) -> Ints:
        return (chunk.pairs[0] > TOGETHER_SECONDS).sum(-1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        silence = partial.so_far.notes.end.max(-1, initial=0, keepdims=True)
        overlaps = silence - partial.note.start > TOGETHER_SECONDS
        return _growing(self.of(partial.so_far)[:, None] + overlaps, partial)


class Dissonances(PianoMeasure):
    """How many overlapping pairs are a second, a seventh or a tritone apart."""

    field, helped_by, fewest_notes = PITCH, (DURATION,), 2
    intervals = np.isin(np.arange(12), [1, 2, 6, 10, 11])

    def of(self, chunk: Chunk) -> Ints:
        shared, interval = chunk.pairs
        return ((shared > TOGETHER_SECONDS) & self.intervals[interval]).sum(-1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        notes = partial.so_far.notes
        sounding = notes.end - partial.note.start > TOGETHER_SECONDS
        against = self.intervals[(notes.pitch[..., None] - np.arange(12)) % 12]
        clashes = (sounding[..., None] & against).sum(1)[:, partial.note.pitch[0] % 12]
        # Earlier clashes may yet be mended, by letting a note go.
        return clashes, _growing(self.of(partial.so_far)[:, None] + clashes, partial)[1]


class SharpSeconds(PianoMeasure):
    """The longest time that two notes a semitone apart, in any octave, sound together."""

    field, helped_by, fewest_notes = DURATION, (SHIFT, PITCH), 2
    intervals = np.isin(np.arange(12), [1, 11])
    last_notes = 6

    def of(self, chunk: Chunk) -> Floats:
        shared, interval = chunk.pairs
        return (shared * self.intervals[interval]).max(-1, initial=0)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        notes, note = partial.so_far.notes, partial.note
        sharp = self.intervals[(notes.pitch - note.pitch) % 12]
        until = np.where(sharp, notes.end, -np.inf).max(-1, initial=-np.inf, keepdims=True)
        shared = np.minimum(until, note.end) - note.start
        value = np.maximum(self.of(partial.so_far)[:, None], shared)
        return (value, value) if self.is_due(partial) else _growing(value, partial)

    def is_due(self, partial: PartialChunk) -> bool:
        """Whether time is running out, so that a later chance can't be counted on."""
        return partial.until is not None and partial.left <= self.last_notes


@dataclass(frozen=True, eq=False)
class Rate(PianoMeasure):
    """Attacks a second, or notes a second."""

    of_attacks: bool
    field = SHIFT
    borrowed = 0.5  # the share of a region's remaining time whose notes may be played early

    def of(self, chunk: Chunk) -> Floats:
        count = chunk.attack_count if self.of_attacks else len(chunk.notes)
        return count / chunk.span_seconds

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        if not len(partial.so_far.notes):
            return UNBOUNDED
        count: Any = len(partial.so_far.notes) + 1
        to_come = float(partial.left)
        if self.of_attacks:
            to_come *= 0.6
            count = partial.so_far.attack_count[:, None] + ~partial.joins_attack
        # The rest may go at half the target's pace, or at twice it if attacks can be that close.
        closest = np.maximum(0.5 / target, CLOSEST_ATTACKS * self.of_attacks)
        slow, fast = (partial.span_seconds + to_come * gap for gap in (2 / target, closest))
        fewest = most = count + to_come
        if partial.until is not None:  # A hurry must leave time for a late note to make up for it.
            rest = self.borrowed * (partial.until - partial.note.start - 1 / target).clip(0)
            fewest, slow = count, partial.span_seconds + rest
        return fewest / np.maximum(slow, SHORTEST_SPAN), most / np.maximum(fast, SHORTEST_SPAN)


class ChordShare(PianoMeasure):
    """The share of notes that are in attacks of at least `voices` notes."""

    field = SHIFT

    def __init__(self, voices: int) -> None:
        self.voices = self.fewest_notes = voices

    def of(self, chunk: Chunk) -> Floats:
        return (chunk.attack_sizes >= self.voices).mean(-1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        if not (count := len(partial.so_far.notes)):
            return UNBOUNDED
        sizes = partial.so_far.attack_sizes
        open_notes = np.where(partial.joins_attack, sizes[:, -1:], 0)
        in_chords = (sizes >= self.voices).sum(-1, keepdims=True)
        closed = in_chords - open_notes * (open_notes >= self.voices)
        in_hand = open_notes + 1
        fewest = closed + in_hand * (in_hand >= self.voices)
        most = closed + (in_hand + partial.left) * (in_hand + partial.left >= self.voices)
        return fewest / (count + 1 + partial.left), most / (count + 1 + partial.left)


class MeanPitch(PianoMeasure):
    field = PITCH
    # The rest may make up 7 semitones a note and 60 in all. More would end in a forced cluster.
    catch_up, most_behind = 7, 60

    def of(self, chunk: Chunk) -> Floats:
        return chunk.notes.pitch.mean(-1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        total = partial.so_far.notes.pitch.sum(-1, keepdims=True) + partial.note.pitch
        keyboard = partial.so_far.keyboard
        past = min(self.catch_up, self.most_behind / max(partial.left, 1))
        rest = (np.clip(target + way * past, keyboard[0], keyboard[-1]) for way in (-1, 1))
        low, high = ((total + partial.left * pitch) / partial.size for pitch in rest)
        return low, high

    def limits(self, chunk: Chunk) -> tuple[float, float]:
        return chunk.keyboard[0], chunk.keyboard[-1]


class ClassCount(PianoMeasure):
    """A count over the chunk's pitch classes, which each new note can raise by one at most."""

    field = PITCH

    def count(self, classes: Bools, prime: Bools) -> Ints:
        raise NotImplementedError

    def of(self, chunk: Chunk) -> Ints:
        return self.count(chunk.classes, chunk.before.classes)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        with_each = partial.so_far.classes[:, None] | np.eye(12, dtype=bool)
        counts = self.count(with_each, partial.before.classes[:, None])
        return _growing(counts[:, partial.note.pitch[0] % 12], partial, per_note=0.5)

    def limits(self, chunk: Chunk) -> tuple[float, float]:
        usable, prime = classes_of(chunk.keyboard), chunk.before.classes[0]
        alone = self.count(np.eye(12, dtype=bool)[usable], prime)
        return alone.min(), self.count(usable, prime).max()


class OutOfScale(ClassCount):
    """How many pitch classes lie outside the major scale that fits best."""

    def __init__(self, with_prime: bool) -> None:
        self.reads_prime, self.fewest_notes = with_prime, 1 if with_prime else 3

    def count(self, classes: Bools, prime: Bools) -> Ints:
        classes = classes | prime if self.reads_prime else classes
        return (classes @ (~MAJOR_SCALES).T.astype(np.int8)).min(-1)


class NewClasses(ClassCount):
    """How many pitch classes the prime lacks."""

    reads_prime, fewest_notes = True, 2

    def count(self, classes: Bools, prime: Bools) -> Ints:
        return (classes & ~prime).sum(-1)


@dataclass(frozen=True, eq=False)
class Outside(PianoMeasure):
    """How many notes are not among `pitches`."""

    pitches: Ints
    field = PITCH

    def of(self, chunk: Chunk) -> Ints:
        return np.isin(chunk.notes.pitch, self.pitches, invert=True).sum(-1)

    def reach(self, partial: PartialChunk, target: Any) -> Reach:
        return _growing(np.isin(partial.note.pitch, self.pitches, invert=True), partial)


@dataclass(frozen=True, eq=False)
class OwnTest(PianoMeasure):
    """A user's function of the prime and the chunk: 1 where it is true."""

    test: Test

    def of(self, chunk: Chunk) -> Ints:
        primes, chunks = chunk.prime, chunk.notes
        try:
            rows = range(len(chunks.start))
            answers = [bool(self.test(primes[i % len(primes.start)], chunks[i])) for i in rows]
        except Exception as error:
            file, line, *_ = traceback.extract_tb(error.__traceback__)[-1]
            where = "" if file == __file__ else f" ({file}, line {line})"
            raise DescantError(
                f"Your test failed{where}: {error}. It takes a prime and a chunk, and returns one"
                " True or False."
            ) from error
        return np.array(answers, int)
