"""A piece bar by bar: its harmony, texture, tune and energy, and how alike two passages are."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np

from descant.analysis.chroma import chroma, slice_notes, sounding
from descant.analysis.tune import top_line, tune_chances
from descant.arrays import Bools, Floats, Ints, best_labels, runs, unit_rows
from descant.music.keys import Key
from descant.music.notes import Notes
from descant.music.score import Score

_PLACES = 8  # in a bar, for telling rhythms apart
_AUDIBLE = 0.25  # notes sounding, on average over a bar
_DRUMS = 128 * 8  # Instruments are numbered by program and register, and drums after them.
# Kick, snare, closed hi-hat, open hi-hat or ride, toms and crash.
_KIT = (
    (35, 36),
    (38, 39, 40),
    (42, 44),
    (46, 51, 53, 59),
    (41, 43, 45, 47, 48, 50),
    (49, 52, 55, 57),
)
# In doublings of a bar's seconds: the usual lengths, how far bars may stray from one for free,
# and how much straying in all makes a change of tempo.
_TEMPOS, _RUBATO, _TEMPO_CHANGE_COST = np.arange(-3, 5, 0.25), 0.2, 2.5
_LOOP_BARS = 4, 8, 16
_RINGING = 0.7  # the likeness of two half bars in which one chord sounds


@dataclass(frozen=True, eq=False)
class Bars:
    """One row a bar. Rows of `harmony`, `texture` and `tune` have length 1, or 0 in silence."""

    harmony: Floats  # relative to the local key, so that a chorus a tone higher is the same
    texture: Floats  # which instrument plays where in the bar
    tune: Floats  # which degree the likeliest tune plays where in the bar
    onsets: Floats  # (bars, places, roles): in three registers, on six drums, and on any other
    playing: Floats  # (bars, instruments): how much each one plays
    lines: Floats  # the heights of the bass, the top voice and the tune, and how songlike parts are
    energy: Floats  # 0 in silence and about 1 in the fullest bars
    silent: Bools  # where nothing sounds, but for a blow on the bar line
    seconds: Floats

    @classmethod
    def of(cls, score: Score, keys: Sequence[Key]) -> Self:
        ticks, heard = score.grid.bar_ticks, sounding(score)
        seconds = np.diff(score.tempo.seconds(ticks))
        tonics = np.array([key.tonic for key in keys] or [0] * len(seconds))
        notes = Notes.join(part.notes for part in score.parts)
        instruments = np.concatenate([
            _DRUMS + p.notes.pitch if p.is_drum else 8 * p.program + p.notes.pitch // 18
            for p in score.parts
        ])  # fmt: skip
        used, instrument = np.unique(instruments, return_inverse=True)
        struck = _tally(notes, ticks, instrument, len(used), (notes.velocity / 127) ** 2)
        playing = struck.sum(axis=1)
        energy = np.sqrt(playing / np.maximum(seconds, np.median(seconds))[:, None]).sum(axis=1)
        rhythm = unit_rows(np.sqrt(struck).reshape(len(seconds), -1))
        bass = slice_notes(heard).bass_line
        tune, songlike = _songlike(score)
        degrees = (tune.pitch - tonics[score.grid.bar_at(tune.start)]) % 12
        voices = bass, top_line(notes[instruments < _DRUMS].sorted(), score.ticks_per_quarter), tune
        is_held = chroma(heard, ticks).sum(axis=1) > _AUDIBLE
        return cls(
            harmony=_harmony(heard, bass, ticks, tonics),
            texture=unit_rows(np.hstack([rhythm, unit_rows(playing**0.25)])),
            tune=unit_rows(_tally(tune, ticks, degrees, 12).reshape(len(seconds), -1)),
            onsets=struck @ _roles(used),
            playing=playing,
            lines=np.column_stack([*(_heights(voice, score) for voice in voices), songlike]),
            energy=energy / max(np.quantile(energy, 0.9), 1e-9),
            silent=~(is_held | struck[:, 1:].any(axis=(1, 2))),
            seconds=seconds,
        )

    def __len__(self) -> int:
        return len(self.energy)

    def __getitem__(self, rows: slice | Ints) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @cached_property
    def played(self) -> range:
        """From the first full bar in which a note starts to the last."""
        struck = self.onsets.sum(axis=2) > 0
        has_notes = struck.max(axis=1)
        first, last = int(has_notes.argmax()), len(self) - 1 - int(has_notes[::-1].argmax())
        seconds = (1 - struck[first].argmax() / _PLACES) * self.seconds[first]
        moves = struck[:, 1:].any(axis=1)
        if last - first in _LOOP_BARS and moves[first:last].all() and not moves[last]:
            before, after = unit_rows(self.harmony[last - 1 : last + 1].reshape(4, -1)[1:3])
            last -= bool(before @ after > _RINGING)  # A loop's last chord may ring past its end.
        if last + 1 - first in _LOOP_BARS:  # A loop may open with a rest.
            seconds = self.seconds[first]
        is_pickup = first < last and seconds < 0.8 * self.usual_seconds[first]
        return range(first + bool(is_pickup), last + 1)

    @cached_property
    def usual_seconds(self) -> Floats:
        """Of the bars around each one, as far as the tempo and the meter hold."""
        strays = abs(np.log2(self.seconds.clip(min=1e-3))[:, None] - _TEMPOS) - _RUBATO
        stretches = runs(best_labels(-strays.clip(0, 1), _TEMPO_CHANGE_COST))
        return np.repeat([np.median(self.seconds[x]) for x in stretches], list(map(len, stretches)))

    @cached_property
    def line_bars(self) -> Ints:
        """How many bars a line takes that is sung at each: 2 in most songs, 4 in a quick waltz."""
        doublings = np.ceil(np.log2(3.1 / self.usual_seconds.clip(min=1e-3))).clip(min=1)
        return np.where(self.usual_seconds > 4.2, 1, 2 ** doublings.astype(int))


def likeness(rows: Floats, one: range, other: range) -> float:
    """The mean cosine of two passages, bar against bar from their starts."""
    count = min(len(one), len(other))
    first, second = (rows[bars.start : bars.start + count] for bars in (one, other))
    return float((first * second).sum() / count)


def _tally(
    notes: Notes, ticks: Ints, kinds: Ints, count: int, weights: Floats | None = None
) -> Floats:
    """How many notes of each of `count` kinds start where: (bars, places, count)."""
    cells = _PLACES * (len(ticks) - 1)
    places = np.rint(np.interp(notes.start, ticks, _PLACES * np.arange(len(ticks)))).astype(int)
    totals = np.bincount(places.clip(max=cells - 1) * count + kinds, weights, cells * count)
    return totals.astype(np.float32).reshape(-1, _PLACES, count)


def _roles(instruments: Ints) -> Floats:
    """1 for the role that each plays: (instruments, roles)."""
    drums = np.select([np.isin(instruments - _DRUMS, keys) for keys in _KIT], range(3, 9), 9)
    roles = np.where(instruments < _DRUMS, (instruments % 8 - 2).clip(0, 2), drums)
    return np.eye(10, dtype=np.float32)[roles]


def _harmony(notes: Notes, bass: Notes, ticks: Ints, tonics: Ints) -> Floats:
    """The pitch classes and the bass in each half of each bar."""
    if not len(notes):
        return np.full((len(tonics), 48), 48**-0.5)
    halves = np.interp(np.arange(2 * len(ticks) - 1) / 2, np.arange(len(ticks)), ticks)
    classes, lowest = unit_rows(np.sqrt(chroma(notes, halves))), unit_rows(chroma(bass, halves))
    # Centred, since all the chords of a key share much.
    rows = np.stack([classes - classes.mean(axis=1, keepdims=True), 0.5 * lowest], axis=1)
    degrees = (np.repeat(tonics, 2)[:, None, None] + np.arange(12)) % 12
    return unit_rows(np.take_along_axis(rows, degrees, axis=2).reshape(len(tonics), -1))


def _songlike(score: Score) -> tuple[Notes, Floats]:
    """The likeliest tune's top line, and how much is like singing in each bar: in that part, in
    the others, and in any that is mostly silent, as a soloist is."""
    bars, chances = score.grid.bars, tune_chances(score)
    tunes, rows = [Notes.of([])], [np.zeros((2, bars))]
    for part in (score.parts[i] for i in chances):
        tunes.append(tune := top_line(part.notes, score.ticks_per_quarter))
        step, at = abs(np.diff(tune.pitch, prepend=0)), score.grid.bar_at(tune.start)
        singable = (step >= 1) & (step <= 4) & (tune.pitch >= 50)
        counts = [np.bincount(at, weights, bars) for weights in (None, singable)]
        rows.append(np.sqrt(counts) * len(tune) / len(part.notes))
    (notes, steps), chance = np.stack(rows, axis=1), np.array([0, *chances.values()])[:, None]
    lead, sung = int(chance.argmax()), notes * np.sqrt(chance)
    others, rests = np.arange(len(chance))[:, None] != lead, (notes == 0).mean(1, keepdims=True)
    in_others = np.log1p((sung * others).sum(axis=0)), np.log1p((steps * others).sum(axis=0))
    solos = (steps * rests * others).max(axis=0), (sung * rests * others).max(axis=0)
    return tunes[lead], np.column_stack([sung[lead], steps[lead], *in_others, *solos]) / 2


def _heights(line: Notes, score: Score) -> Floats:
    """The line's mean pitch in each bar, in fifths above its mean over all; 0 where it rests."""
    bars, count = score.grid.bar_at(line.start), score.grid.bars
    above = line.pitch - line.pitch.sum() / max(len(line), 1)
    return np.bincount(bars, above, count) / np.bincount(bars, minlength=count).clip(min=1) / 7
