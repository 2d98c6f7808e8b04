"""Chords that the user names for a bar, put into the notes that the band plays there."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from descant.arrays import Ints
from descant.errors import DescantError
from descant.music.harmony.chords import Chord, ChordSpan
from descant.music.notes import Notes
from descant.music.score import Score
from descant.music.time import Grid


def bar_chords(grid: Grid, bar: int, symbols: str) -> list[ChordSpan]:
    """Symbols such as `Am7 D7` over the beats of a bar. Spare beats go to the first of them."""
    if not 0 <= bar < grid.bars:
        raise DescantError(f"There is no bar {bar + 1}: the backing has {grid.bars}.")
    chords = [Chord.parse(symbol) for symbol in symbols.split()]
    beats = np.arange(*grid.downbeats[bar : bar + 2])
    if not 1 <= len(chords) <= len(beats):
        raise DescantError(f"Bar {bar + 1} has room for 1 to {len(beats)} chords.")
    firsts = [own[0] for own in np.array_split(beats, len(chords))]
    edges = pairwise(grid.beat_ticks[[*firsts, beats[-1] + 1]].tolist())
    return [ChordSpan(*ticks, chord) for ticks, chord in zip(edges, chords, strict=True)]


def with_chords(score: Score, bars: Mapping[int, str]) -> Score:
    """The score playing these symbols in these bars, each part in the rhythm that it had."""
    for span in [span for bar, x in bars.items() for span in bar_chords(score.grid, bar, x)]:
        score = _with_chord(score, span)
    return score


def _with_chord(score: Score, span: ChordSpan) -> Score:
    assert span.chord
    early = score.early_ticks
    pitched = [i for i, part in enumerate(score.parts) if not part.is_drum]
    cut = {i: _divided(score.parts[i].notes, span, early) for i in pitched}
    heard = Notes.join(inside for inside, _ in cut.values())
    if not len(heard):
        return score
    moves, spare = _moves(heard.pitch, span.chord)
    fullest = max(cut, key=lambda i: len(np.unique(cut[i][0].pitch)))
    parts = list(score.parts)
    for i, (inside, outside) in cut.items():
        inside = replace(inside, pitch=moves[inside.pitch])
        added = [_beneath_top(inside, tone) for tone in spare if i == fullest]
        parts[i] = replace(parts[i], notes=Notes.join([outside, inside, *added]).restruck())
    return replace(score, parts=tuple(parts))


def _divided(notes: Notes, span: ChordSpan, early: int) -> tuple[Notes, Notes]:
    """The notes within the span and those without. One that is held across an edge is split."""
    for edge in span.start_tick, span.end_tick:
        held = (notes.start < edge - early) & (notes.end > edge + early)
        after = replace(notes[held], start=np.full(held.sum(), edge))
        notes = Notes.join([replace(notes, end=np.where(held, edge, notes.end)), after])
    middles = (notes.start + notes.end) // 2
    inside = (middles >= span.start_tick) & (middles < span.end_tick)
    return notes[inside], notes[~inside]


def _moves(pitches: Ints, chord: Chord) -> tuple[Ints, list[int]]:
    """Where each MIDI pitch goes, and the chord's pitch classes that none of them reaches."""
    moves = np.arange(128)
    bass, *upper = np.unique(pitches).tolist()
    moves[bass] = bass + _step(bass, chord.lowest)
    tones = sorted(chord.pitch_classes)
    missing = set(tones) - {chord.lowest, *(pitch % 12 for pitch in upper)}
    for pitch in upper:
        if pitch % 12 not in tones:
            tone = min(tones, key=lambda x: abs(_step(pitch, x)) - 1.5 * (x in missing))
            moves[pitch] = pitch + _step(pitch, tone)
            missing.discard(tone)
    return moves + 12 * (moves < 0) - 12 * (moves > 127), sorted(missing)


def _step(pitch: int, pitch_class: int) -> int:
    """The shortest way there, in semitones."""
    return (pitch_class - pitch + 6) % 12 - 6


def _beneath_top(notes: Notes, pitch_class: int) -> Notes:
    """One more voice, under the highest note and in its rhythm."""
    top = notes[notes.pitch == notes.pitch.max()]
    return replace(top, pitch=np.maximum(top.pitch - (top.pitch - pitch_class) % 12, pitch_class))
