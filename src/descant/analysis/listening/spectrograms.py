"""What the listening model reads: one spectrogram sharp in time, and one sharp in pitch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft

from descant.arrays import Floats

RATE = 22_050
FRAME_SECONDS = 0.02  # of the mel spectrogram, and of everything about rhythm
FRAMES_A_STEP = 4  # A step is the pitch spectrogram's unit of time, and harmony's.
STEP_SECONDS = FRAMES_A_STEP * FRAME_SECONDS
MEL_BANDS = 72
LOWEST_PITCH, SEMITONES, BINS_A_SEMITONE = 24, 84, 3
FLOOR_DB = -90.0  # under the recording's loud passages

_HOP = round(FRAME_SECONDS * RATE)
_SHORT_WINDOW, _LONG_WINDOW = 1024, 4096
_MEL_HZ = (40, 10_000)
_TUNING_HZ = (150, 2000)
_BLOCK = 1024  # windows transformed at once


@dataclass(frozen=True, eq=False)
class Spectrograms:
    """In decibels. Frame i is centred at i frames, and step i on frames 4i to 4i + 3."""

    mel: Floats  # (frames, MEL_BANDS)
    pitch: Floats  # (steps, SEMITONES * BINS_A_SEMITONE), in the recording's own tuning
    cents: float  # how far that is above A = 440 Hz

    @classmethod
    def of(cls, mono: Floats) -> Self:
        """Of samples at `RATE`, however loud."""
        steps = -(-len(mono) // (FRAMES_A_STEP * _HOP))
        frames = np.arange(steps * FRAMES_A_STEP) * _HOP
        short = _power(mono, frames, _SHORT_WINDOW)
        long = _power(mono, frames.reshape(steps, -1).mean(axis=1).astype(int), _LONG_WINDOW)
        loud, cents = max(np.quantile(short.sum(axis=1), 0.9), 1e-12), _tuning(long)
        mels = np.geomspace(_MEL_HZ[0] + 350, _MEL_HZ[1] + 350, MEL_BANDS) - 350
        pitches = LOWEST_PITCH + (np.arange(SEMITONES * BINS_A_SEMITONE) - 1) / BINS_A_SEMITONE
        hertz = 440 * 2 ** ((pitches + cents / 100 - 69) / 12)
        return cls(_bands(short, mels, loud), _bands(long, hertz, loud), cents)


def _power(mono: Floats, centres: np.ndarray, size: int) -> Floats:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(mono, (size // 2, 2 * size)), size)
    taper = (np.hanning(size) / size).astype(np.float32)
    power = np.empty((len(centres), size // 2 + 1), np.float32)
    for i in range(0, len(centres), _BLOCK):
        power[i : i + _BLOCK] = abs(fft.rfft(windows[centres[i : i + _BLOCK]] * taper)) ** 2
    return power


def _bands(power: Floats, centres_hz: Floats, loud: float) -> Floats:
    """Through triangular filters, each at least a bin wide."""
    bins = np.linspace(0, RATE / 2, power.shape[1])
    widths = np.maximum(np.gradient(centres_hz), bins[1])
    filters = (1 - abs(bins[:, None] - centres_hz) / widths).clip(min=0) / loud
    return 10 * np.log10(power @ filters.astype(np.float32) + 10 ** (FLOOR_DB / 10))


def _tuning(power: Floats) -> float:
    """The circular mean of how far spectral peaks lie from the nearest semitone, in cents."""
    first, last = (round(hz * _LONG_WINDOW / RATE) for hz in _TUNING_HZ)
    level = np.log(power[::2, first:last] + 1e-20)
    left, middle, right = level[:, :-2], level[:, 1:-1], level[:, 2:]
    peaks = (middle > np.maximum(left, right)) & (middle > level.max(axis=1, keepdims=True) - 5)
    left, middle, right = left[peaks], middle[peaks], right[peaks]
    bins = first + 1 + np.nonzero(peaks)[1] + (left - right) / (left - 2 * middle + right) / 2
    turns = 12 * np.log2(bins * RATE / _LONG_WINDOW / 440)
    return float(np.angle(np.exp(middle / 4) @ np.exp(2j * np.pi * turns)) * 50 / np.pi)
