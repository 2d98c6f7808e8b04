"""From one voice's sound to its notes, in seconds and in fractions of a semitone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from swift_f0 import SwiftF0

from descant.arrays import Bools, Floats, best_labels, runs

RATE = 16_000
_HOP = 256  # the tracker's
FRAME_SECONDS = _HOP / RATE
_LOWEST_HZ = 65.0  # above mains hum

_QUIET_DB = 30.0  # below the voice's usual peaks
_ECHO_DB = 10.0  # below the sound just before
_CONSONANT_DB = 6.0  # a brief note this far below its neighbours is a consonant or an echo
_ATTACK_DB = 5.0
_VIBRATO_DB = 6.0  # more for each semitone of vibrato, which sweeps over a room's resonances
_NOTE_COST = 3.5  # in semitones of error, summed over frames
_MOST_ERROR = 2.0  # semitones that one frame can count
_LEAST_STEP = 0.6  # semitones
_SLIDE = 0.12  # semitones a frame
# In frames:
_SHORTEST = 4
_SHORTEST_SLURRED = 6
_CYCLE = 12  # of vibrato
_RISE = 3


@dataclass(frozen=True, eq=False)
class PitchTrack:
    """One value every FRAME_SECONDS."""

    pitch: Floats  # as MIDI numbers
    confidence: Floats
    level: Floats  # in decibels above the voice's usual peaks

    @classmethod
    def of(cls, samples: Floats) -> Self:
        samples = np.pad(samples / np.quantile(abs(samples), 0.999).clip(1e-9) / 2, (0, 2 * _HOP))
        found = SwiftF0(threads=1).detect(samples, RATE, fmin=_LOWEST_HZ)
        frames = _around(samples, _HOP, _HOP - 1)[::_HOP][: len(found.pitch_hz)]
        level = np.concatenate([_level(x) for x in np.array_split(frames, 1 + len(frames) // 2000)])
        pitch = 69 + 12 * np.log2(found.pitch_hz / 440)
        pitched = found.confidence**4 + 1e-9  # so that a knock on the phone sets no level
        peaks = np.quantile(level, 0.98, weights=pitched, method="inverted_cdf")
        return cls(pitch, found.confidence, level - peaks)

    @cached_property
    def is_voiced(self) -> Bools:
        least = np.maximum(_around(self.level, _CYCLE, 0).max(axis=1) - _ECHO_DB, -_QUIET_DB)
        return (self.confidence >= 0.5) & (self.level > least)

    @property
    def is_attack(self) -> Bools:
        """The steepest frame of each leap in level."""
        level, pitch = self.level, self.pitch
        rise = _around(level, 0, _RISE).max(axis=1) - _around(level, _RISE, 0).min(axis=1)
        slope = rise + np.gradient(level)
        vibrato = np.minimum(_swing(_around(pitch, 0, _CYCLE)), _swing(_around(pitch, _CYCLE, 0)))
        is_steepest = slope == _around(slope, _SHORTEST, _SHORTEST).max(axis=1)
        return is_steepest & (rise > _ATTACK_DB + _VIBRATO_DB * vibrato.clip(max=1))


@dataclass(frozen=True, eq=False)
class SungNotes:
    start: Floats
    end: Floats
    pitch: Floats
    level: Floats

    @classmethod
    def of(cls, track: PitchTrack) -> Self:
        """A note starts where the voice does, where its level leaps, or where its pitch moves."""
        syllables = track.is_voiced * (1 + np.cumsum(track.is_attack))
        below = _around(track.level, _CYCLE, _CYCLE // 2).max(axis=1) - track.level
        notes = [
            note
            for syllable in runs(syllables)
            if syllables[syllable.start] and len(syllable) >= _SHORTEST
            for note in _steps(track.pitch, syllable)
            if below[note].min() < _CONSONANT_DB
        ]
        rows = [(x.start, x.stop, _centre(track.pitch[x]), track.level[x].max()) for x in notes]
        start, end, pitch, level = np.reshape(rows, (-1, 4)).T
        return cls(start * FRAME_SECONDS, end * FRAME_SECONDS, pitch, level)

    def __len__(self) -> int:
        return len(self.start)


def _level(frames: Floats) -> Floats:
    """Up to 4 kHz. By magnitude and not power, an "l" or an "n" shows in the overtones it damps."""
    spectra = abs(np.fft.rfft(frames * np.hanning(2 * _HOP).astype(np.float32)))
    return 20 * np.log10(spectra[:, 2:128].mean(axis=1) + 1e-6)


def _steps(pitch: Floats, frames: range) -> list[range]:
    """The steady pitches that best fit an unbroken sound. A scoop or a slide is no note."""
    own = pitch[frames]
    errors = abs(own[:, None] - np.arange(own.min(), own.max() + 0.1, 0.1))
    steps = runs(best_labels(-errors.clip(max=_MOST_ERROR), _NOTE_COST))
    starts = [
        (one.stop + other.start) // 2
        for one, other in pairwise(x for x in steps if _is_held(own[x]))
        if abs(_centre(own[one]) - _centre(own[other])) > _LEAST_STEP
    ]
    return [frames[a:b] for a, b in pairwise([0, *starts, len(frames)])]


def _is_held(pitches: Floats) -> bool:
    if not _SHORTEST_SLURRED <= len(pitches) < _CYCLE:
        return len(pitches) >= _CYCLE
    return bool(abs(np.median(np.diff(pitches))) < _SLIDE)


def _centre(pitches: Floats) -> float:
    """The pitch that a note settles on: the mean of the middle half, once it is under way."""
    settled = np.sort(pitches[len(pitches) // 4 :])
    return float(settled[len(settled) // 4 : len(settled) - len(settled) // 4].mean())


def _swing(rows: Floats) -> Floats:
    """How far each row both rises and falls."""
    fall, rise = np.maximum.accumulate(rows, 1) - rows, rows - np.minimum.accumulate(rows, 1)
    return np.minimum(fall.max(axis=1), rise.max(axis=1))


def _around(values: Floats, before: int, after: int) -> Floats:
    return sliding_window_view(np.pad(values, (before, after), "edge"), before + after + 1)
