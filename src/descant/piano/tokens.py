"""A note as the piano model sees it: one step of four fields, at the moments that a file allows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from descant.arrays import Floats, Ints, nearest
from descant.music.notes import TimedNotes
from descant.music.time import Grid, TempoMap

SHIFT, PITCH, DURATION, VELOCITY = range(4)

# Music on a grid has a fifth field, which is given and never drawn: its place in the bar.
PLACE, BAR_PLACES = 4, 48

TICK_SECONDS = 0.01
LOWEST, HIGHEST = 21, 108

# What each token stands for. Times are even where the ear is exact, then grow by a ratio.
SHIFTS = np.r_[np.arange(60) * TICK_SECONDS, np.geomspace(0.6, 5, 80)]
PITCHES = np.arange(LOWEST, HIGHEST + 1)
DURATIONS = np.r_[np.arange(2, 15) * TICK_SECONDS, np.geomspace(0.15, 12, 75)]
VELOCITIES = np.arange(1, 128)

# Three steps that aren't notes: the piece ends, the piece opens, or the music is joined midway.
END, OPENING, MIDWAY = range(len(SHIFTS), len(SHIFTS) + 3)
SIZES = (MIDWAY + 1, len(PITCHES), len(DURATIONS), len(VELOCITIES))

SIXTEENTHS = np.arange(4) / 4
# Finer places in a quarter, each set allowed once the prime has used it.
FINER = np.array([1, 2]) / 3, np.array([1, 5]) / 6, np.arange(1, 8, 2) / 8


def on_keyboard(pitch: Ints) -> Ints:
    """Pitches off the piano's ends, moved in by octaves."""
    return np.clip(pitch, LOWEST + (pitch - LOWEST) % 12, HIGHEST - (HIGHEST - pitch) % 12)


def encode(notes: TimedNotes) -> Ints:
    """(..., notes, 4) tokens. Notes that start within a tick of each other go from low to high."""
    ticks = np.rint((notes.start - notes.start[..., :1]) / TICK_SECONDS)
    pitch = on_keyboard(notes.pitch.astype(np.int64))
    order = np.lexsort((pitch, ticks))
    fields = [
        nearest(np.diff(ticks, prepend=ticks[..., :1]) * TICK_SECONDS, SHIFTS),
        np.take_along_axis(pitch, order, -1) - LOWEST,
        np.take_along_axis(nearest(notes.end - notes.start, DURATIONS), order, -1),
        np.take_along_axis(np.clip(notes.velocity, 1, 127).astype(np.int64), order, -1) - 1,
    ]
    return np.stack(fields, -1)


def decode(tokens: Ints) -> TimedNotes:
    start = SHIFTS[tokens[..., SHIFT]].cumsum(-1)
    end = start + DURATIONS[tokens[..., DURATION]]
    return TimedNotes(start, end, PITCHES[tokens[..., PITCH]], VELOCITIES[tokens[..., VELOCITY]])


def places(bar_phases: Floats) -> Ints:
    """From 1 to BAR_PLACES. 0 stands for no grid."""
    return np.rint(bar_phases * BAR_PLACES).astype(np.int64) % BAR_PLACES + 1


def placed(tokens: Ints, places: Ints) -> Ints:
    return np.concatenate([tokens, places[..., None]], -1)


def mark(token: int, fields: int = len(SIZES)) -> Ints:
    """The (1, fields) step of END, OPENING or MIDWAY."""
    return token * np.eye(1, fields, dtype=np.int64)


def lead_in(tokens: Ints, token: int = MIDWAY) -> Ints:
    """Put the step that every context starts with before (..., notes, fields) tokens."""
    *rows, _, fields = tokens.shape
    return np.concatenate([np.broadcast_to(mark(token, fields), (*rows, 1, fields)), tokens], -2)


@dataclass(frozen=True)
class Quantizer:
    """The moments at which new notes may start and end: a file's ticks, or its beat grid."""

    tempo: TempoMap | None = None  # without one, any moment will do
    grid: Grid | None = None
    phases: Floats | None = None  # in each quarter of the grid

    @classmethod
    def on_grid_of(cls, tempo: TempoMap, grid: Grid, onset_ticks: Ints) -> Self:
        """Sixteenths, and the triplets or thirty-seconds that these onsets use."""
        within = grid.quarters(onset_ticks) % 1
        used = [x for x in FINER if (abs(within[:, None] - x) < 0.015).sum() > 0.02 * len(within)]
        return cls(tempo, grid, np.sort(np.concatenate([SIXTEENTHS, *used])))

    def allowing(self, rate: float, seconds: float) -> Self:
        """With its grid's places halved until, at that time, there are `rate` of them a second."""
        if not (self.tempo and self.grid) or self.phases is None:
            return self
        now = self.grid.quarters(self.tempo.ticks(seconds))
        needed = rate * np.ptp(self.tempo.seconds(self.grid.ticks([now, now + 1])))
        count = 2 ** np.ceil(np.log2(np.clip(needed, 4, 32)))
        return replace(self, phases=np.union1d(self.phases, np.arange(count) / count))

    def onsets(self, seconds: Floats) -> Floats:
        """The nearest moments at which a note may start."""
        return self._snap(self.tempo, seconds, self.phases) if self.tempo else seconds

    def ends(self, start: Floats, seconds: Floats) -> Floats:
        """The nearest moments, after `start`, at which a note may end."""
        if not self.tempo:
            return seconds
        soonest, phases = self.tempo.ticks(start) + 1, self.phases
        if self.grid and phases is not None:
            soonest = self.grid.ticks(self.grid.quarters(soonest) + 1 / max(len(phases), 8))
            phases = np.union1d(phases, np.arange(8) / 8)  # leaves room for staccato
        return self._snap(self.tempo, np.maximum(seconds, self.tempo.seconds(soonest)), phases)

    def steps(self, notes: TimedNotes, lead: TimedNotes | None = None) -> Ints:
        """The model's steps for (rows, notes), timed from each row's `lead` if there is one."""
        steps = encode(notes if lead is None else TimedNotes.join([lead, notes]))
        return self.placed(steps[:, steps.shape[1] - len(notes) :], notes.start)

    def placed(self, steps: Ints, seconds: Floats) -> Ints:
        """The steps of notes at these onsets, with their places in the bar if there are bars."""
        return placed(steps, self.places(seconds)) if self.tempo and self.grid else steps

    def places(self, seconds: Floats) -> Ints:
        if not (self.tempo and self.grid):
            return np.zeros(seconds.shape, np.int64)
        return places(self.grid.bar_phases(self.tempo.ticks(seconds)))

    def _snap(self, tempo: TempoMap, seconds: Floats, phases: Floats | None) -> Floats:
        ticks = tempo.ticks(seconds)
        if self.grid and phases is not None:
            whole, within = np.divmod(self.grid.quarters(ticks), 1)
            phases = np.append(phases, 1)
            ticks = self.grid.ticks(whole + phases[nearest(within, phases)])
        return tempo.seconds(ticks)
