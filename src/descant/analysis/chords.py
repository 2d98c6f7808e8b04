"""Finding chords, beat by beat."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from descant.analysis.chroma import Slices, chroma, slice_notes, sounding
from descant.arrays import Bools, Floats, best_labels, runs, unit_rows
from descant.music.chords import Chord, ChordSpan
from descant.music.keys import Key
from descant.music.score import Score

# The qualities that are searched for, each with what it must gain in fit to be chosen.
_RARITY = {
    "": 0.0, "m": 0.0, "7": 0.04, "m7": 0.04, "maj7": 0.05, "sus4": 0.08, "sus2": 0.08,
    "dim": 0.08, "m7b5": 0.08, "dim7": 0.1, "aug": 0.12, "7sus4": 0.1,
}  # fmt: skip
_CANDIDATES = tuple(Chord(root, quality) for quality in _RARITY for root in range(12))
_BASS_WEIGHT = 0.2
_FOREIGN_COST = 0.1
_CHANGE_COSTS = (0.03, 0.1, 0.25)  # on a bar line, in the middle of a bar, on another beat
_HEARD_CHANGES = 2.0  # times those costs in a recording, where stray notes come and go
_THIN = 2.3  # notes at once, on average: a tune over a single line, played legato
_LEAPS = (3, 4, 7, 10, 12, 14, 15, 16, 19, 22, 24, 27, 28)  # semitones up to notes of its chord
_RINGING = 0.25  # the share of a beat of an arpeggio that is heard as the whole figure
_SILENCE_FIT = 0.05
_INVERSION_SHARE = 0.6  # of a chord's time, with one other note in the bass


def find_chords(score: Score, keys: Sequence[Key] = ()) -> tuple[ChordSpan, ...]:
    """The chords of a piece, end to end. They change on beats, and ignore passing notes.

    `keys` has each bar's key, whose own chords then win where the notes leave a doubt.
    """
    ticks, notes = score.grid.beat_ticks, sounding(score)
    slices = slice_notes(notes)
    classes, bass = chroma(notes, ticks), chroma(slices.bass_line, ticks)
    for beats, lowest in _arpeggios(score, slices, classes.sum(axis=1) <= _THIN):
        classes[beats] += _RINGING * (bass[beats].max(axis=0) - classes[beats])
        bass[beats] += _RINGING * (np.eye(12)[lowest % 12] - bass[beats])
    fits, bars = _chord_fits(classes, bass), score.grid.bar_at(ticks[:-1])
    if keys:
        is_own = {key: [x.pitch_classes <= {*key.scale} for x in _CANDIDATES] for key in set(keys)}
        fits[:, :-1] -= _FOREIGN_COST * ~np.array([is_own[key] for key in keys])[bars]
    labels = best_labels(fits, _change_costs(score))
    # Inversions are judged a bar at a time, so that a walking bass doesn't rename chords.
    spans: list[ChordSpan] = []
    for run in runs(labels + bars * (len(_CANDIDATES) + 1)):
        silent = labels[run.start] == len(_CANDIDATES)
        chord = None if silent else _over(_CANDIDATES[labels[run.start]], bass[run])
        goes_on = spans and spans[-1].chord == chord
        start = spans.pop().start_tick if goes_on else int(ticks[run.start])
        spans.append(ChordSpan(start, int(ticks[run.stop]), chord))
    return tuple(spans)


def _arpeggios(score: Score, slices: Slices, is_thin: Bools) -> Iterator[tuple[range, int]]:
    """Beats of one bar in which a single line leaps up from a bass note, and that note.

    The ear holds it, and the notes above it, as a pedal would.
    """
    places = np.searchsorted(slices.ticks, score.grid.beat_ticks[:-1] + score.early_ticks // 2)
    lowest = np.where(is_thin, np.pad(slices.bass, (1, 2), constant_values=-1)[places], -1).tolist()
    first, lines = 0, set(score.grid.downbeats.tolist())
    for beat in range(1, len(lowest) + 1):
        if beat in lines or lowest[first] < 0 or lowest[beat] - lowest[first] not in _LEAPS:
            if beat - first > 1:
                yield range(first, beat), lowest[first]
            first = beat


def _chord_fits(classes: Floats, bass: Floats) -> Floats:
    """How well each candidate, and then silence, fits each beat."""
    tones = np.array([[n in chord.pitch_classes for n in range(12)] for chord in _CANDIDATES])
    heard = unit_rows(np.sqrt(classes))
    fits = heard @ (tones / np.sqrt(tones.sum(axis=1, keepdims=True))).T
    fits += _BASS_WEIGHT * bass[:, [chord.root for chord in _CANDIDATES]]
    fits -= [_RARITY[chord.quality] for chord in _CANDIDATES]
    # Where a third is left out, the one that the rest of the piece uses wins.
    usual = classes.sum(axis=0) / max(classes.sum(axis=0).max(), 1e-9)
    rarest = np.where(tones, np.sqrt(usual), np.inf).min(axis=1)
    fits += 0.1 * rarest * heard.any(axis=1, keepdims=True)
    return np.column_stack([fits, np.full(len(fits), _SILENCE_FIT)])


def _change_costs(score: Score) -> Floats:
    lines = score.grid.downbeats
    costs = np.full(lines[-1], _CHANGE_COSTS[2])
    even = np.diff(lines) % 2 == 0
    costs[(lines[:-1] + lines[1:])[even] // 2] = _CHANGE_COSTS[1]
    costs[lines[:-1]] = _CHANGE_COSTS[0]
    return costs * _HEARD_CHANGES if score.recording else costs


def _over(chord: Chord, bass: Floats) -> Chord:
    """The chord as an inversion, if one of its upper notes holds the bass."""
    shares = bass.sum(axis=0) / max(bass.sum(), 1e-9)
    lowest = int(shares.argmax())
    inverted = lowest != chord.root and lowest in chord.pitch_classes
    return replace(chord, bass=lowest) if inverted and shares[lowest] >= _INVERSION_SHARE else chord
