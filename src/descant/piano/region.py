"""A region: the time to fill, the music that is fixed around and in it, and its notes so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from descant.arrays import Floats, Ints
from descant.music.chords import Chord, ChordSpan
from descant.music.notes import TimedNotes
from descant.music.time import TempoMap
from descant.piano.chunk import CHUNK_NOTES, TOGETHER_SECONDS
from descant.piano.request import PianoRequest
from descant.piano.tokens import HIGHEST, LOWEST, TICK_SECONDS, on_keyboard

ABOVE, BELOW, AFTER = 2, 3, 4  # the roles of fixed notes: where each lies from the new ones
FREE, REST = 0, -1  # in place of a chord: none is given, or nothing is to be played
EARLY_SECONDS = 0.05  # a note this far ahead of a change belongs to the new chord
AFRESH_NOTES = 16  # enough to go on in the same manner, and too few to copy
LONGEST_WAIT = 2.0  # seconds of silence before a region that the model is told about


def no_notes() -> TimedNotes:
    return TimedNotes.join([])


def chord_code(chord: Chord | None) -> int:
    """Its pitch classes in the low 12 bits, and its bass above them."""
    return chord.bits | chord.lowest << 12 if chord else FREE


def order_of(notes: TimedNotes) -> Ints:
    """Numbers that ascend as the model takes notes: by the hundredth of a second, then by pitch."""
    return np.rint(notes.start / TICK_SECONDS).astype(np.int64) * 128 + notes.pitch


@dataclass(frozen=True, eq=False)
class Fixed:
    """Notes that new ones go between, in the model's order, and chords. Times are seconds."""

    notes: TimedNotes = field(default_factory=no_notes)
    roles: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    changes: Floats = field(default_factory=lambda: np.zeros(0))  # when each chord starts
    chords: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # see `chord_code`

    def __bool__(self) -> bool:
        return bool(len(self.notes) or len(self.chords))

    def with_notes(self, notes: TimedNotes, roles: Ints | int) -> Self:
        """With these too, as in `Fixed().with_notes(tune, ABOVE)`."""
        roles = np.append(self.roles, np.broadcast_to(roles, len(notes)))
        notes = TimedNotes.join([self.notes, replace(notes, pitch=on_keyboard(notes.pitch))])
        order = order_of(notes).argsort(kind="stable")
        return replace(self, notes=notes[order], roles=roles[order])

    def with_chords(self, spans: Sequence[ChordSpan], tempo: TempoMap) -> Self:
        """A span with no chord is a rest. Between spans, the harmony is free."""
        codes = {x.end_tick: FREE for x in spans}
        codes |= {x.start_tick: chord_code(x.chord) or REST for x in spans}
        ticks = np.array(sorted(codes), np.int64)
        chords = np.array([codes[tick] for tick in ticks], np.int64)
        is_new = np.diff(chords, prepend=FREE) != 0
        return replace(self, changes=tempo.seconds(ticks[is_new]), chords=chords[is_new])

    def chords_at(self, seconds: Floats) -> tuple[Ints, Floats, Floats]:
        """The chord at each time and the one after it, (..., 2); and the first's start and end."""
        index = np.searchsorted(self.changes, seconds + EARLY_SECONDS, "right")
        codes, edges = self._padded
        return codes[index[..., None] + np.arange(2)], edges[index], edges[index + 1]

    @cached_property
    def _padded(self) -> tuple[Ints, Floats]:
        return np.r_[FREE, self.chords, FREE, FREE], np.r_[-np.inf, self.changes, np.inf]


@dataclass(frozen=True)
class Bounds:
    """What the part that gets a region's notes can play."""

    held: TimedNotes = field(default_factory=no_notes)  # kept; their keys are busy until they end
    compass: tuple[int, int] = LOWEST, HIGHEST
    is_line: bool = False  # one note at a time
    hands: int = 2  # that must reach every attack; 0 is any number
    shared: TimedNotes = field(default_factory=no_notes)  # kept notes that those hands strike too
    is_under: bool = False  # it stays below the fixed notes ABOVE


@dataclass(frozen=True)
class Region:
    """A stretch of a piece to fill: what is asked, what is fixed, and its notes so far.

    It runs for its request's count of notes, or `until` a time.
    Features are measured on `notes` alone.
    """

    request: PianoRequest
    before: TimedNotes  # the music before it, but for any that is in `fixed`
    start: float  # seconds, as all its times are
    until: float = np.inf
    damped: bool = False  # its notes end at `until` too, as at a bar line
    after: "Region | None" = None  # the music that it must lead into
    fixed: Fixed = Fixed()  # other voices and chords, which may run on to either side
    bounds: Bounds = Bounds()
    reference: TimedNotes | None = None  # what relative features compare with, if not `before`
    is_afresh: bool = False  # for its next notes, the model reads only the latest
    notes: TimedNotes = field(default_factory=no_notes)
    is_full: bool = False

    @property
    def prime(self) -> TimedNotes:
        return self.before if self.reference is None else self.reference

    @cached_property
    def ahead(self) -> Fixed:
        """All that the model looks ahead to: `fixed`, and the music after."""
        if not self.after or not len(self.after.notes):
            return self.fixed
        roles = np.where(self.fixed.notes.start < self.until - 1e-6, self.fixed.roles, AFTER)
        return replace(self.fixed, roles=roles).with_notes(self.after.notes, AFTER)

    @cached_property
    def passed(self) -> int:
        """How many fixed notes have been played by now."""
        fixed = self.fixed.notes
        if len(self.notes) and not self.is_full:
            return int(np.searchsorted(order_of(fixed), order_of(self.notes).max()))
        return int((fixed.start < (self.until if self.is_full else self.start) - 1e-6).sum())

    @cached_property
    def music(self) -> TimedNotes:
        """Everything that has been played by now."""
        own = TimedNotes.join([self.before, self.notes])
        return (
            TimedNotes.join([own, self.fixed.notes[: self.passed]]).sorted() if self.passed else own
        )

    @property
    def context(self) -> TimedNotes:
        """What the model reads."""
        return self.music[-AFRESH_NOTES:] if self.is_afresh else self.music

    @property
    def due(self) -> int:
        """How many notes to draw next."""
        wanted, count = self.request.notes, len(self.notes)
        # Features are checked chunk by chunk, so a draw from inside one goes to its end.
        room = CHUNK_NOTES - count % CHUNK_NOTES * bool(self.request.features)
        return min(room, wanted - count) if wanted else room

    @property
    def share_done(self) -> float:
        if self.is_full or not len(self.notes):
            return self.is_full
        if self.request.notes:
            return len(self.notes) / self.request.notes
        return float(self.notes.start[-1] - self.start) / (self.until - self.start)

    @property
    def is_overdue(self) -> bool:
        """Whether its first note comes after a longer wait than the model is told about."""
        is_first = len(self.music) and not len(self.notes)
        return bool(is_first and self.music.start[-1] < self.start - LONGEST_WAIT)

    @property
    def last(self) -> TimedNotes:
        """The note that the next is timed from, or a stand-in at the start or after a silence."""
        latest = self.notes[-1:] if len(self.notes) else self.music[-1:]
        if len(latest) and not self.is_overdue:
            return latest
        start = np.array([self.start - LONGEST_WAIT * len(latest)])
        return TimedNotes(start, start, np.zeros(1, np.int64), np.zeros(1, np.int64))

    def extended(self, drawn: TimedNotes) -> Self:
        """With as many of the drawn notes as it has room for."""
        # A note that is damped as soon as it is struck would be a click.
        kept = drawn[drawn.start < self.until - (TOGETHER_SECONDS if self.damped else 1e-6)]
        if self.damped:
            kept = replace(kept, end=np.minimum(kept.end, self.until))
        notes = TimedNotes.join([self.notes, kept]).restruck()
        if self.bounds.is_line:
            notes = replace(notes, end=np.minimum(notes.end, np.append(notes.start, np.inf)[1:]))
        is_full = len(kept) < len(drawn) or len(notes) == self.request.notes
        return replace(self, notes=notes, is_full=is_full, is_afresh=False)

    def rewound(self, count: int) -> Self:
        """With only its first `count` notes."""
        return replace(self, notes=self.notes[: max(count, 0)], is_full=False)
