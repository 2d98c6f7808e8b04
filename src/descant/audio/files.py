"""Audio files in and out. Samples are float32, (frames, channels), at `RATE`."""

from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

from descant.arrays import Floats
from descant.errors import unknown
from descant.files import PathLike, replacing
from descant.formats.audio import read_samples

RATE = 48_000  # the synthesiser's, which can't be changed

_MEASURING_RATE = 8000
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


def read_recording(path: PathLike, frames: int | None = None) -> Floats:
    """The user's recording in stereo."""
    return read_samples(path, RATE, channels=2)[:frames]


def recording_seconds(path: PathLike) -> float:
    """Of what can be decoded, since a header may not say."""
    return len(read_samples(path, _MEASURING_RATE)) / _MEASURING_RATE


def resampled(samples: Floats, rate: int, new_rate: int = RATE) -> Floats:
    from scipy.signal import resample_poly

    return resample_poly(samples, new_rate, rate, axis=0)
