"""Audio files in and out. Samples are float32, (frames, channels), at `RATE`."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import numpy as np

from descant.arrays import Floats
from descant.errors import unknown
from descant.files import PathLike, replacing
from descant.formats.audio import read_samples
from descant.music.recording import Recording

RATE = 48_000  # the synthesiser's, which can't be changed

_MEASURING_RATE = 8000
_JOIN_FRAMES = RATE // 50
_ENDING_FRAMES = RATE * 3 // 2
_ENCODINGS: dict[str, dict[str, str | float]] = {
    ".wav": {"subtype": "PCM_16"},
    ".flac": {"subtype": "PCM_16"},
    ".mp3": {"bitrate_mode": "CONSTANT", "compression_level": 0.45},  # 192 kbit/s
}
SUFFIXES = tuple(_ENCODINGS)


def write_samples(samples: Floats, path: PathLike) -> None:
    """Write WAV, FLAC or MP3, by the suffix."""
    import soundfile

    suffix = Path(path).suffix.lower()
    if suffix not in _ENCODINGS:
        raise unknown("audio format", suffix, SUFFIXES)
    # Encoded in memory, since libsndfile neither names a full disk nor always notices one; and on
    # another thread, since its callbacks would swallow Ctrl+C.
    data, options = BytesIO(), {"format": suffix[1:], **_ENCODINGS[suffix]}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(soundfile.write, data, samples, RATE, **options).result()
    with replacing(path) as scratch:
        scratch.write_bytes(data.getbuffer())


def read_recording(path: PathLike) -> Floats:
    """The user's recording in stereo."""
    return read_samples(path, RATE, channels=2)


def backing_samples(recording: Recording, path: PathLike | None = None) -> Floats:
    """The recording in stereo as its score plays it: whole, or its passages end to end.

    `path` is where it is, if that is known.
    """
    samples = read_recording(path or recording.find())
    if not recording.passages:
        return samples
    spans = np.rint(np.array(recording.passages) * RATE).astype(int)
    places = np.cumsum([0, *np.diff(spans).ravel()])
    lead = max(_JOIN_FRAMES - spans.min(), 0)
    samples = np.pad(samples, ((lead, max(spans.max() - len(samples), 0)), (0, 0)))
    joined = np.zeros((_JOIN_FRAMES + places[-1], 2), np.float32)
    rise = np.linspace(0, 1, _JOIN_FRAMES, dtype=np.float32)[:, None]
    for (first, last), at in zip(spans + lead, places, strict=False):
        # The crossfade ends on the bar line, so that the downbeat's attack is whole.
        old, new = joined[at : at + _JOIN_FRAMES], samples[first - _JOIN_FRAMES : last]
        faded = old + rise * (new[:_JOIN_FRAMES] - old)
        joined[at : at + len(new)] = new
        old[:] = faded
    ending = joined[-_ENDING_FRAMES:]
    ending *= np.linspace(1, 0, len(ending), dtype=np.float32)[:, None]
    return joined[_JOIN_FRAMES:]


def recording_seconds(path: PathLike) -> float:
    """Of what can be decoded, since a header may not say."""
    return len(read_samples(path, _MEASURING_RATE)) / _MEASURING_RATE


def resampled(samples: Floats, rate: int, new_rate: int = RATE) -> Floats:
    from scipy.signal import resample_poly

    return resample_poly(samples, new_rate, rate, axis=0)
