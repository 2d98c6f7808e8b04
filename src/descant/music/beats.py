"""Beats and bar lines for music that ignores its file's grid, as when played without a click."""

from dataclasses import replace

import numpy as np

from descant.arrays import Floats, Ints
from descant.music.harmony.chroma import chroma, slice_notes, sounding, unit_rows
from descant.music.notes import Notes
from descant.music.pulse import track_beats
from descant.music.score import Score
from descant.music.smoothing import best_labels
from descant.music.time import Grid

_DIVISIONS = np.array([2, 3, 4, 6])  # of a quarter note
_LOCKED = 0.4  # the mean cosine of the onsets' phases; free playing has about 0
_FEWEST_ONSETS = 8
_KICKS, _SNARES = (35, 36), (37, 38, 39, 40)
_ODD_BAR_COST = 3.0  # in standard deviations of the evidence for a bar line
_TRIPLE_TIME_COST = 0.08  # likewise, in each bar
_MISPLACED = 1.0  # likewise: by how much another beat must outdo the file's first


def on_grid(score: Score) -> bool:
    """Whether the notes keep to the beats of `score.grid`, as when entered or played to a click."""
    notes, accents = _accented(score)
    if score.own_grid or not len(notes):
        return True
    quarters = notes.start / score.ticks_per_quarter
    if _phasors(quarters).real.max() < _lock_needed(quarters):
        return False
    # Sixteenths fit just as well when every one of them is a sixteenth late.
    weights = _phase_weights(score, notes, accents)
    return bool(weights[0] >= 0.5 * weights.max())


def with_beats(score: Score) -> Score:
    """The score, with beats and bars from its notes if they don't keep to the file's."""
    notes, accents = _accented(score)
    if score.own_grid or len(np.unique(notes.start)) < _FEWEST_ONSETS:
        return score
    if on_grid(score):
        misbarred = _is_misbarred(score)
        return (
            replace(score, own_grid=_barred(score, score.grid.beat_ticks)) if misbarred else score
        )
    quarters = notes.start / score.ticks_per_quarter
    if abs(_phasors(quarters)).max() >= _lock_needed(quarters):
        beats = _shifted_beats(score, notes, accents)
    else:
        beats = score.tempo.ticks(track_beats(score.tempo.seconds(notes.start), accents))
    return replace(score, own_grid=_barred(score, beats))


def _phasors(quarters: Floats) -> np.ndarray:
    """For each division: near 1 if the onsets are on it, and as long if they all lag alike."""
    return np.exp(2j * np.pi * _DIVISIONS[:, None] * quarters).mean(axis=1)


def _lock_needed(quarters: Floats) -> float:
    """A few free onsets can fit a grid by chance."""
    return float(np.clip(2.4 / np.sqrt(len(np.unique(np.rint(8 * quarters)))), _LOCKED, 0.7))


def _accented(score: Score) -> tuple[Notes, Floats]:
    """All notes by onset, and how much each suggests a beat: long, loud and low ones do."""
    pitched = sounding(score)
    drums = Notes.join(part.notes for part in score.parts if part.is_drum)
    seconds = score.tempo.seconds(pitched.end) - score.tempo.seconds(pitched.start)
    slices = slice_notes(pitched)
    is_bass = slices.bass[np.searchsorted(slices.ticks, pitched.start)] == pitched.pitch
    lasting = np.sqrt(np.minimum(seconds, 2.0)) * (1 + 2 * is_bass)
    struck = np.where(np.isin(drums.pitch, _KICKS + _SNARES), 2.0, 0.3)
    notes = Notes.join([pitched, drums])
    order = np.argsort(notes.start, kind="stable")
    return notes[order], (np.append(lasting, struck) * np.sqrt(notes.velocity + 1))[order]


def _phase_weights(score: Score, notes: Notes, accents: Floats) -> Floats:
    """The accents around each 48th of the file's beat."""
    ticks = score.grid.beat_ticks
    phases = np.interp(notes.start, ticks, np.arange(len(ticks)))
    weights = np.bincount(np.rint(48 * phases).astype(int) % 48, accents, 48)
    return np.sum([(1 - abs(step) / 6) * np.roll(weights, step) for step in range(-5, 6)], axis=0)


def _is_misbarred(score: Score) -> bool:
    """Whether the beats are right but not the bars: a meter of 1/4, or a pickup left unmarked."""
    lengths = np.diff(score.grid.bar_quarters)
    if np.median(lengths) <= 1:
        return True
    if len(score.meters) > 1 or len(lengths) < 4 or any(t.kind == "marker" for t in score.texts):
        return False
    evidence = _bar_line_evidence(score, score.grid.beat_ticks)[:-1]
    by_place = evidence.reshape(len(lengths), -1).mean(axis=0)
    return bool(by_place[0] < 0 and by_place.max() - by_place[0] > _MISPLACED)


def _shifted_beats(score: Score, notes: Notes, accents: Floats) -> Ints:
    """The file's beats, moved to where the notes are: its tempo is right, but not its start."""
    ticks = score.grid.beat_ticks
    ticks = np.concatenate([[2 * ticks[0] - ticks[1]], ticks, [2 * ticks[-1] - ticks[-2]]])
    shift = _phase_weights(score, notes, accents).argmax() / 48
    return np.rint(ticks[:-1] + shift * np.diff(ticks)).astype(np.int64)


def _barred(score: Score, beats: Ints) -> Grid:
    """Whole bars over these beats, from the first note to the last one's end."""
    first_note = min(int(part.notes.start[0]) for part in score.parts if len(part.notes))
    beats = beats[max(np.searchsorted(beats, first_note + (beats[1] - beats[0]) / 4) - 1, 0) :]
    evidence = _bar_line_evidence(score, beats)
    written = score.meters[-1]
    unsaid = written.beats == 1 or written.numerator in (2, 4)  # as programs write by default
    meters = (4, 3) if unsaid else (written.beats,)
    places, meter = max(
        ((_count_beats(evidence, meter), meter) for meter in meters),
        key=lambda choice: _bar_line_gain(evidence, *choice),
    )
    # Count on at the same pace, past the last note's end to a bar line.
    length = beats[-1] - beats[-2]
    more = max(-((beats[-1] - score.end_tick) // length), 0)
    more += -(places[-2] + 1 + more) % meter
    ticks = np.append(beats, beats[-1] + length * np.arange(1, more + 1))
    places = np.append(places[:-1], places[-2] + 1 + np.arange(more + 1))
    ticks[0] = np.clip(ticks[0], 0, first_note)
    return Grid.from_beats(ticks, np.flatnonzero(places % meter == 0))


def _bar_line_evidence(score: Score, beats: Ints) -> Floats:
    """For each beat, in standard deviations: a new chord, a new bass note, a strong accent."""
    edges = np.append(beats, 2 * beats[-1] - beats[-2]) - (beats[1] - beats[0]) // 8
    pitched = sounding(score)
    notes, accents = _accented(score)
    beat = np.searchsorted(edges, notes.start, side="right") - 1
    near = (beat >= 0) & (beat < len(beats))
    near[near] = notes.start[near] - edges[beat[near]] < np.diff(edges)[beat[near]] / 4
    cues = [
        _change(chroma(pitched, edges)),
        _change(chroma(slice_notes(pitched).bass_line, edges)),
        np.sqrt(np.bincount(beat[near], accents[near], len(beats))),
    ]
    return np.mean([(cue - cue.mean()) / (cue.std() + 1e-9) for cue in cues], axis=0)


def _change(classes: Floats) -> Floats:
    """How unlike the two beats before it each beat and the next are."""
    padded = np.pad(np.sqrt(classes), ((2, 1), (0, 0)))
    pairs = unit_rows(padded[:-1] + padded[1:])
    return pairs[2:].any(axis=1) - (pairs[:-2] * pairs[2:]).sum(axis=1)


def _count_beats(evidence: Floats, meter: int) -> Ints:
    """Each beat's place in its bar. A bar may be cut short or run long, at a cost."""
    offsets = (np.arange(len(evidence))[:, None] + np.arange(meter)) % meter
    fit = evidence[:, None] * ((offsets == 0) + 0.3 * (meter == 4) * (offsets == 2))
    return offsets[np.arange(len(evidence)), best_labels(fit, _ODD_BAR_COST)]


def _bar_line_gain(evidence: Floats, places: Ints, meter: int) -> float:
    odd_bars = np.count_nonzero(np.diff(places) % meter != 1)
    bars = max(np.count_nonzero(places == 0), 1)
    gain = (evidence[places == 0].sum() - _ODD_BAR_COST * odd_bars) / bars
    return float(gain - _TRIPLE_TIME_COST * (meter == 3))
