"""What the piano features look at: a chunk of notes after its prime, finished or being drawn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from descant.arrays import Bools, Floats, Ints
from descant.music.notes import TimedNotes
from descant.piano.tokens import PITCHES

CHUNK_NOTES = 25
TOGETHER_SECONDS = 0.045 + 1e-9  # within this, notes start together; beyond it, they overlap
HAND_SPAN, FINGERS = 12, 5  # an octave
SHORTEST_SPAN = 0.25  # seconds, for a rate


@dataclass(frozen=True)
class Chunk:
    """A batch: `notes` is (rows, notes), and `prime` is (rows or 1, notes)."""

    prime: TimedNotes
    notes: TimedNotes
    keyboard: Ints = field(default_factory=PITCHES.copy)  # the pitches that may be used

    @classmethod
    def pile(cls, chunks: Sequence[Self]) -> Self:
        """The rows of several batches, each with a prime for every row, as one."""
        sides = [chunk.prime for chunk in chunks], [chunk.notes for chunk in chunks]
        piles = (zip(*(notes.columns for notes in side), strict=True) for side in sides)
        prime, notes = (TimedNotes(*map(np.concatenate, columns)) for columns in piles)
        return cls(prime, notes)

    @cached_property
    def before(self) -> "Chunk":
        """The prime, as a chunk to measure."""
        return Chunk(self.prime[:, :0], self.prime)

    @cached_property
    def attacks(self) -> Ints:
        """For each note, the index of the note that opens its attack."""
        start = self.notes.start
        rows, opener = np.arange(len(start)), np.zeros(start.shape, np.int64)
        for i in range(1, start.shape[1]):
            joins = start[:, i] - start[rows, opener[:, i - 1]] <= TOGETHER_SECONDS
            opener[:, i] = np.where(joins, opener[:, i - 1], i)
        return opener

    @cached_property
    def attack_sizes(self) -> Ints:
        """For each note, how many notes its attack has."""
        return (self.attacks[:, :, None] == self.attacks[:, None]).sum(-1)

    @cached_property
    def attack_count(self) -> Ints:
        return (self.attacks == np.arange(len(self.notes))).sum(-1)

    @cached_property
    def span_seconds(self) -> Floats:
        return np.maximum(self.notes.start[:, -1] - self.notes.start[:, 0], SHORTEST_SPAN)

    @cached_property
    def pairs(self) -> tuple[Floats, Ints]:
        """For each pair of notes, the seconds that they share, and their interval modulo 12."""
        start, end, pitch, _ = self.notes.columns
        early, late = np.triu_indices(len(self.notes), 1)
        shared = np.minimum(end[:, early], end[:, late]) - start[:, late]
        return shared, (pitch[:, early] - pitch[:, late]) % 12

    @cached_property
    def classes(self) -> Bools:
        """(rows, 12): which pitch classes it has."""
        return (self.notes.pitch[..., None] % 12 == np.arange(12)).any(-2)


@dataclass(frozen=True)
class PartialChunk:
    """A chunk part-way drawn, and the note in hand.

    The field being drawn has a value for each token, (rows or 1, tokens). Earlier fields are
    (rows, 1), and later ones are not to be used.
    """

    so_far: Chunk
    note: TimedNotes
    left: int  # notes to come after this one
    until: Floats | None = None  # (rows, 1), if it ends at a time. Then `left` is only a guess.

    @property
    def before(self) -> Chunk:
        return self.so_far.before

    @property
    def size(self) -> int:
        return len(self.so_far.notes) + 1 + self.left

    @cached_property
    def joins_attack(self) -> Bools:
        opening = np.take_along_axis(self.so_far.notes.start, self.so_far.attacks[:, -1:], 1)
        return self.note.start - opening <= TOGETHER_SECONDS

    @cached_property
    def span_seconds(self) -> Floats:
        return self.note.start - self.so_far.notes.start[:, :1]
