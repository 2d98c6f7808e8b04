"""From one voice's sound to its notes, in seconds and in fractions of a semitone."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from swift_f0 import SwiftF0

from descant.arrays import Bools, Floats, best_labels, runs

RATE = 16_000
FRAME_SECONDS = 0.016
_HOP = 256
_LOWEST_HZ = 65.0  # above mains hum

_VOICED = 0.5  # the tracker's confidence
_QUIET_DB = 25.0  # below the voice's usual peaks
_NOTE_COST = 2.5  # in semitones of error, summed over frames
_MOST_ERROR = 2.0  # semitones that one frame can count
_DIP_DB = 3.0  # between two syllables
_DIP_FRAMES = 6  # on either side, in which the level must recover
_FEWEST_FRAMES = 4
_GLIDE_FRAMES = 8
_GLIDE_SEMITONES = 0.6
_SAME_SEMITONES = 0.5


@dataclass(frozen=True, eq=False)
class PitchTrack:
    """One value every FRAME_SECONDS."""

    pitch: Floats  # as MIDI numbers
    confidence: Floats
    loudness: Floats  # in decibels below the usual peaks

    @classmethod
    def of(cls, samples: Floats) -> Self:
        samples = samples / np.quantile(abs(samples), 0.999).clip(1e-9) / 2
        found = SwiftF0(threads=1).detect(samples, RATE, fmin=_LOWEST_HZ)
        frames = sliding_window_view(np.pad(samples, _HOP), 2 * _HOP)[::_HOP][: len(found.pitch_hz)]
        # Compressed as in the ear, so that an "l" or an "n" shows by the overtones that it damps.
        spectra = abs(np.fft.rfft(frames * np.hanning(2 * _HOP).astype(np.float32))[:, 2:128])
        loudness = 20 * np.log10(spectra.mean(axis=1) + 1e-6)
        pitch = 69 + 12 * np.log2(found.pitch_hz / 440)
        return cls(pitch, found.confidence, loudness - np.quantile(loudness, 0.98))

    @property
    def is_voiced(self) -> Bools:
        return (self.confidence >= _VOICED) & (self.loudness > -_QUIET_DB)


@dataclass(frozen=True, eq=False)
class SungNotes:
    start: Floats
    end: Floats
    pitch: Floats
    loudness: Floats

    @classmethod
    def of(cls, track: PitchTrack) -> Self:
        """A note starts where the voice does, where its pitch moves, or where its level dips."""
        voiced = track.is_voiced & ~_dips(track.loudness)
        notes = [
            note
            for syllable in runs(voiced)
            if voiced[syllable.start] and len(syllable) >= _FEWEST_FRAMES
            for note in _steps(track.pitch, syllable)
        ]
        rows = [(x.start, x.stop, _centre(track.pitch[x]), track.loudness[x].max()) for x in notes]
        start, end, pitch, loudness = np.reshape(rows, (-1, 4)).T
        return cls(start * FRAME_SECONDS, end * FRAME_SECONDS, pitch, loudness)


def _dips(loudness: Floats) -> Bools:
    """The lowest frame of each brief fall in level."""
    around = sliding_window_view(np.pad(loudness, _DIP_FRAMES, "edge"), 2 * _DIP_FRAMES + 1)
    before, after = around[:, :_DIP_FRAMES].max(axis=1), around[:, -_DIP_FRAMES:].max(axis=1)
    is_lowest = loudness <= around[:, _DIP_FRAMES - 3 : _DIP_FRAMES + 4].min(axis=1)
    return is_lowest & (np.minimum(before, after) - loudness >= _DIP_DB)


def _steps(pitch: Floats, frames: range) -> list[range]:
    """The steady pitches that best fit an unbroken sound. A scoop belongs to its note."""
    own = pitch[frames]
    levels = np.arange(own.min(), own.max() + 0.1, 0.1)
    errors = np.minimum(abs(own[:, None] - levels), _MOST_ERROR)
    steps = runs(best_labels(-errors, _NOTE_COST))
    starts, last = [0], None
    for step in steps:
        middle = own[step][1:-1]
        is_glide = len(step) < _FEWEST_FRAMES or (
            len(step) < _GLIDE_FRAMES and abs(middle[-1] - middle[0]) > _GLIDE_SEMITONES
        )
        if is_glide:
            continue
        if last and abs(_centre(own[last]) - _centre(own[step])) > _SAME_SEMITONES:
            starts.append((last.stop + step.start) // 2)
        last = step
    return [frames[a:b] for a, b in pairwise([*starts, len(frames)])]


def _centre(pitches: Floats) -> float:
    """The pitch that a note settles on."""
    return float(np.median(pitches[len(pitches) // 4 :]))
