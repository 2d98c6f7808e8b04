"""Swing: the second eighth note of each beat comes late, on the last of three."""

from dataclasses import replace

import numpy as np

from descant.arrays import Ints
from descant.music.notes import Notes
from descant.music.score import Score
from descant.music.song import Line
from descant.music.time import Grid

# Twelfths of a beat, straight and swung. Triplets stay, so what is swung can be swung again.
_STRAIGHT, _SWUNG = (0, 3, 4, 6, 8, 9, 10, 12), (0, 4, 4, 8, 8, 10, 10, 12)


def swung_ticks(ticks: Ints, grid: Grid) -> Ints:
    """A beat that is already in three, as in 6/8, stays as it is."""
    beats = (np.searchsorted(grid.beat_ticks, ticks, "right") - 1).clip(0, len(grid.beat_ticks) - 2)
    starts, twelfths = grid.beat_ticks[beats], np.diff(grid.beat_ticks)[beats] / 12
    moved = starts + twelfths * np.interp((ticks - starts) / twelfths, _STRAIGHT, _SWUNG)
    is_outside = (ticks < starts) | (ticks > grid.beat_ticks[-1])
    return np.where(grid.is_compound[beats] | is_outside, ticks, np.rint(moved).astype(np.int64))


def swung(score: Score) -> Score:
    """Every part of it. A short note keeps its length."""

    def moved(notes: Notes) -> Notes:
        start, end = (swung_ticks(ticks, score.grid) for ticks in (notes.start, notes.end))
        lengths = notes.end - notes.start
        is_short = (end == start) | (6 * lengths < score.ticks_per_quarter)
        end = np.where(is_short, start + lengths, end)
        return replace(notes, start=start, end=end).restruck()

    parts = tuple(replace(part, notes=moved(part.notes)) for part in score.parts)
    return replace(score, parts=parts, swing=True)


def swung_line(line: Line, grid: Grid) -> Line:
    """The ends of a note that would be left no time, between an eighth and a triplet, stay."""
    written = np.array([(note.start, note.end) for note in line.notes]).reshape(-1, 2)
    moved = swung_ticks(written, grid)
    lost = np.isin(moved, moved[moved[:, 0] == moved[:, 1]])
    ticks = iter(np.where(lost, written, moved).tolist())
    return line.with_tune(
        tuple(replace(note, start=a, end=b) for note, (a, b) in zip(x.notes, ticks, strict=False))
        for x in line.syllables
    )
