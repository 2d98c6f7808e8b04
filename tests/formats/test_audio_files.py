import av
import numpy as np
import pytest
import soundfile

from descant.errors import DescantError
from descant.formats.audio import is_audio, read_samples
from descant.limits import Limit

RATE = 48_000
CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "m4a": "aac",
    "webm": "libopus",
    "opus": "libopus",
}


def write_beep(path, seconds=4):
    """A tone that starts after one second, on the left alone."""
    times = np.arange(seconds * RATE) / RATE
    left = 0.5 * np.sin(2 * np.pi * 440 * times) * (times >= 1)
    frame = av.AudioFrame.from_ndarray(np.float32([left, 0 * left]), "fltp", "stereo")
    frame.rate, frame.pts = RATE, 0
    with av.open(str(path), "w") as container:
        stream = container.add_stream(CODECS[path.suffix[1:]], RATE)
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("suffix", CODECS)
def test_each_format_is_read_in_time_and_refused_when_cut_short(tmp_path, suffix):
    path = write_beep(tmp_path / f"beep.{suffix}")
    stereo = read_samples(path, 16_000, channels=2)
    assert is_audio(path) and abs(stereo[:, 1]).max() < 0.05
    assert np.argmax(abs(stereo[:, 0]) > 0.2) == pytest.approx(16_000, abs=32)
    assert read_samples(path, 8000).shape == pytest.approx((32_000,), abs=200)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DescantError, match="cut short"):
        read_samples(path, 8000)


def test_surround_sound_is_mixed_down(tmp_path):
    soundfile.write(tmp_path / "six.wav", np.tile([0, 0, 0.5, 0, 0, 0], (RATE, 1)), RATE)
    assert read_samples(tmp_path / "six.wav", RATE, channels=2).min() > 0.1


def test_a_long_file_is_refused(tmp_path):
    with pytest.raises(DescantError, match="limit of 3 seconds"):
        read_samples(write_beep(tmp_path / "beep.mp3"), 8000, limit=Limit(3, "seconds"))


def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_beep(tmp_path / "beep.mp3")
    (tmp_path / "list.mp3").write_text("ffconcat version 1.0\nfile beep.mp3\n")
    with pytest.raises(DescantError, match="as audio"):
        read_samples("list.mp3", 8000)
