"""Beats and bar lines for music that ignores its file's grid, as when played without a click."""

import numpy as np

from descant.analysis.chroma import chroma, slice_notes, sounding
from descant.arrays import Floats, Ints, best_labels, unit_rows
from descant.music.notes import Notes
from descant.music.score import Score
from descant.music.time import Grid

_DIVISIONS = np.array([2, 3, 4, 6])  # of a quarter note
_LOCKED = 0.4  # the mean cosine of the onsets' phases; free playing has about 0
_SURELY_LOCKED = 1.5  # times the lock needed: a short free passage often fits some phase by chance
_FEWEST_ONSETS = 8
_KICKS, _SNARES = (35, 36), (37, 38, 39, 40)
_ODD_BAR_COST = 3.0  # in standard deviations of the evidence for a bar line
_TRIPLE_TIME_COST = 0.08  # likewise, in each bar
_MISPLACED = 1.0  # likewise: by how much another beat must outdo the file's first


def on_grid(score: Score) -> bool:
    """Whether the notes keep to the beats of `score.grid`, as when entered or played to a click."""
    if score.own_grid or score.recording or not score.end_tick:
        return not (score.own_grid and score.own_grid.is_tracked)
    notes, accents = _accented(score)
    quarters = notes.start / score.ticks_per_quarter
    if _phasors(quarters).real.max() < _lock_needed(quarters):
        return False
    # Sixteenths fit just as well when every one of them is a sixteenth late.
    weights = _phase_weights(score, notes, accents)
    return bool(weights[0] >= 0.5 * weights.max())


def find_grid(score: Score) -> tuple[Grid | None, bool]:
    """Beats and bars from the notes, or None if the file's will do; and whether they are steady.

    They are for music played to a click, even one that started off the file's beat.
    """
    is_steady, (notes, accents) = on_grid(score), _accented(score)
    if score.own_grid or score.recording or len(np.unique(notes.start)) < _FEWEST_ONSETS:
        return score.own_grid, is_steady
    if is_steady:
        return _barred(score, score.grid.beat_ticks) if _is_misbarred(score) else None, True
    quarters = notes.start / score.ticks_per_quarter
    if (lock := abs(_phasors(quarters)).max() / _lock_needed(quarters)) >= 1:
        return _barred(score, _shifted_beats(score, notes, accents)), bool(lock >= _SURELY_LOCKED)
    beats = track_beats(score.tempo.seconds(notes.start), accents)
    return _barred(score, score.tempo.ticks(beats)), False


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
    is_marked = score.chords or any(text.kind == "marker" for text in score.texts)
    if is_marked or len(score.meters) > 1 or len(lengths) < 4:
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


_FRAME_SECONDS = 0.02
_PERIODS = np.arange(16, 66)  # frames a beat: from 187 down to 46 beats a minute
_USUAL_SECONDS = 0.75
_USUAL_OCTAVES = 1.0  # how far tempos spread around the usual
_STRETCH = 1.4  # how far rubato may take a beat from the piece's own period
_HASTE_COST = 25.0  # for a change of period from one beat to the next, by its squared logarithm
_DRIFT_COST = 4.0  # likewise, for a beat's distance from the piece's own period
_SNAP_SECONDS = 0.04


def track_beats(seconds: Floats, accents: Floats) -> Floats:
    """Beat times that span the onsets at `seconds`, which ascend."""
    frames = np.rint((seconds - seconds[0]) / _FRAME_SECONDS).astype(int)
    struck = np.bincount(frames, accents, frames[-1] + _PERIODS[-1])
    strength = np.convolve(struck.astype(float), [0.2, 0.7, 1, 0.7, 0.2], "same")
    strength /= np.quantile(strength[frames], 0.9)
    # Without a toll, a path would gain by hurrying, to collect more accents.
    followed = follow_beats(strength - 0.5 * strength.mean(), _period(strength))
    beats = followed * _FRAME_SECONDS + seconds[0]
    # A beat that was played is where its first note is, not where the frame is.
    played = seconds[np.searchsorted(seconds, beats - _SNAP_SECONDS).clip(max=len(seconds) - 1)]
    return np.where(abs(played - beats) <= _SNAP_SECONDS, played, beats)


def _period(strength: Floats) -> float:
    """The period at which accents recur, as they do at its parts and its multiples."""
    size = 2 * len(strength) + 8 * _PERIODS[-1]
    echo = np.fft.irfft(abs(np.fft.rfft(strength - strength.mean(), size)) ** 2, size)
    periods = np.arange(_PERIODS[0], _PERIODS[-1], 0.25)

    def at(ratio: float) -> Floats:
        return np.interp(periods * ratio, np.arange(size), echo.clip(min=0))

    grouped = np.maximum(at(2) + at(4), at(3) + at(6))
    divided = np.maximum(at(1 / 2), at(1 / 3))
    octaves = np.log2(periods * _FRAME_SECONDS / _USUAL_SECONDS) / _USUAL_OCTAVES
    salience = (at(1) + 0.5 * grouped + 0.5 * divided) * np.exp(-(octaves**2) / 2)
    return float(periods[salience.argmax()])


def follow_beats(
    gain: Floats, period: float, haste_cost: float = _HASTE_COST, drift_cost: float = _DRIFT_COST
) -> Ints:
    """The best path through (frame of a beat, length of the beat before it), as frames."""
    lengths = np.arange(round(period / _STRETCH), round(period * _STRETCH) + 1)
    haste = haste_cost * np.log(lengths[:, None] / lengths) ** 2
    drift = drift_cost * np.log(lengths / period) ** 2
    lead = lengths[-1]  # Paths begin in silence before the first note.
    totals = np.zeros((lead + len(gain), len(lengths)))
    before = np.zeros(totals.shape, np.int16)
    for start in range(lead, len(totals), lengths[0]):
        frames = np.arange(start, min(start + lengths[0], len(totals)))
        options = totals[frames[:, None] - lengths] - haste
        before[frames] = options.argmax(axis=2)
        totals[frames] = options.max(axis=2) - drift + gain[frames - lead, None]
    frame, length = np.unravel_index(totals[-lead:].argmax(), totals[-lead:].shape)
    beats = [frame + len(totals) - lead]
    while beats[-1] > lead:
        beats.append(beats[-1] - lengths[length])
        length = before[beats[-2], length]
    return np.array(beats[::-1]) - lead
