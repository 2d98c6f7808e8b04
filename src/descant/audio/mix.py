"""Mixing: balance, reverberation, loudness and a limiter. Stems change in place, to save memory."""

import math

import numpy as np
from pyloudnorm import Meter
from scipy import ndimage, signal

from descant.arrays import Bools, Floats
from descant.audio.files import RATE

LOUDNESS_LUFS = -16.0
CEILING_DB = -1.5  # leaves room for the peaks that MP3 adds
VOCAL_LEAD_DB = 7.0  # over the band, while the voice sings
ROOM_SECONDS, ROOM_DB = 1.3, -17.0  # around the voices
STEP_FRAMES = RATE // 1000  # between two settings of a fader

_MOST_LIMITING_DB = 6.0  # Music with higher peaks than this allows stays quieter instead.
_POCKET_HZ = (450, 5000)  # where the band hides the words
_POCKET_DEPTH = 0.55
_HOLD_STEPS = 400  # The band stays back through gaps this short.
_MOST_HUSH_DB = 10.0
_LIMITER_STEPS = 41
_SILENCE = 1e-4
_BLOCK_FRAMES = 400 * STEP_FRAMES  # the loudness meter's
_MOST_BLOCKS = 200
_CHUNK_FRAMES = 10 * RATE
_TO_MONO = np.full(2, 0.5, np.float32)


def over_band(vocal: Floats, band: Floats, balance_db: float = 0.0) -> Floats:
    """The stereo vocal in a room, clear above the band, which makes way for its words."""
    singing = ndimage.maximum_filter1d(_peaks(vocal) > _SILENCE, _HOLD_STEPS)
    _make_way(band, singing)
    wet = in_room(vocal, ROOM_SECONDS, ROOM_DB)
    sung = singing[_BLOCK_FRAMES // STEP_FRAMES // 2 :: _BLOCK_FRAMES // STEP_FRAMES]
    # A vocal sung in the band's rests must not sink to their level.
    behind = max(loudness(band, sung), loudness(band, ~sung) - _MOST_HUSH_DB)
    if np.isfinite(lead := loudness(wet, sung) - behind):
        wet *= _gain(VOCAL_LEAD_DB + balance_db - lead)
    return wet


def _make_way(band: Floats, singing: Bools) -> None:
    dip = fader(ndimage.uniform_filter1d(singing * _POCKET_DEPTH, _HOLD_STEPS // 2), len(band))
    pocket = signal.butter(1, _POCKET_HZ, "bandpass", fs=RATE, output="sos").astype(np.float32)
    for channel in band.T:
        hidden = signal.sosfilt(pocket, channel)
        channel -= np.multiply(hidden, dip, out=hidden)


def panned(mono: Floats, pan: float) -> Floats:
    """In stereo, from -1 (left) to 1 (right), with the same power wherever it stands."""
    return mono[:, None] * np.sqrt([1 - pan, 1 + pan], dtype=np.float32)


def in_room(dry: Floats, ring_seconds: float, level_db: float) -> Floats:
    """A sound with reverberation to both sides, which falls 60 dB as it rings. Mono is centred."""
    response = _room(ring_seconds).T * _gain(level_db)
    mono, stereo = (dry, panned(dry, 0)) if dry.ndim == 1 else (dry @ _TO_MONO, dry)
    for start in range(0, len(mono), _CHUNK_FRAMES):
        ring = signal.fftconvolve(mono[start : start + _CHUNK_FRAMES, None], response)
        stereo[start : start + len(ring)] += ring[: len(mono) - start]
    return stereo


def master(vocal: Floats, band: Floats) -> None:
    """Bring the stems' sum to the standard loudness, with its peaks under the ceiling."""
    chunks = (slice(i, i + _CHUNK_FRAMES) for i in range(0, len(band), _CHUNK_FRAMES))
    peaks = np.concatenate([_peaks(vocal[chunk] + band[chunk]) for chunk in chunks])
    level = _lufs(_blocks(vocal) + _blocks(band))
    if not np.isfinite(level):
        return
    gain = min(_gain(LOUDNESS_LUFS - level), _gain(CEILING_DB + _MOST_LIMITING_DB) / peaks.max())
    allowed = np.minimum(gain, _gain(CEILING_DB) / np.maximum(peaks, 1e-9))
    # The mean spans less than the minimum does, so the fader is down before each peak arrives.
    lowest = ndimage.minimum_filter1d(allowed, _LIMITER_STEPS + 2)
    gains = fader(ndimage.uniform_filter1d(lowest, _LIMITER_STEPS), len(band))[:, None]
    vocal *= gains
    band *= gains


def loudness(stereo: Floats, where: Bools | None = None) -> float:
    """In LUFS (ITU-R BS.1770), over the blocks that `where` marks. Silence is minus infinity."""
    return _lufs(_blocks(stereo, where))


def _blocks(stereo: Floats, where: Bools | None = None) -> Floats:
    """Long music is judged by blocks spread evenly through it."""
    blocks = stereo[: len(stereo) // _BLOCK_FRAMES * _BLOCK_FRAMES].reshape(-1, _BLOCK_FRAMES, 2)
    chosen = np.arange(len(blocks)) if where is None else np.flatnonzero(where[: len(blocks)])
    spread = np.linspace(0, len(chosen) - 1, min(len(chosen), _MOST_BLOCKS)).astype(int)
    return blocks[chosen[spread]].reshape(-1, 2)


def _lufs(stereo: Floats) -> float:
    return float(Meter(RATE, overlap=0).integrated_loudness(stereo)) if len(stereo) else -math.inf


def _room(ring_seconds: float) -> Floats:
    """An impulse response for each ear: dying noise, late enough to leave consonants clear."""
    seconds = np.arange(int(ring_seconds * RATE)) / RATE
    noise = np.random.default_rng(0).standard_normal((2, len(seconds)))
    tone = signal.butter(1, (300, 4000), "bandpass", fs=RATE, output="sos")
    decay = _gain(-60) ** (seconds / ring_seconds) * np.interp(seconds, (0.02, 0.04), (0, 1))
    response = signal.sosfilt(tone, noise) * decay
    # The filter passes the middle of the range whole, so there the response has unit power.
    return (response / np.linalg.norm(decay)).astype(np.float32)


def _peaks(samples: Floats) -> Floats:
    """The largest sample in each step."""
    values = samples.ravel()
    steps = np.arange(0, values.size, STEP_FRAMES * samples[0].size)
    return np.maximum(np.maximum.reduceat(values, steps), -np.minimum.reduceat(values, steps))


def fader(settings: Floats, frames: int) -> Floats:
    """A gain for every frame, gliding from each step's setting to the next."""
    settings = settings.astype(np.float32)
    change = np.diff(settings, append=settings[-1])
    glide = np.linspace(0, 1, STEP_FRAMES, endpoint=False, dtype=np.float32)
    gains = np.outer(change, glide)
    gains += settings[:, None]
    return gains.ravel()[:frames]


def _gain(decibels: float) -> float:
    return 10 ** (decibels / 20)
