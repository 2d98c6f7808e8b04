"""Audio files as samples, through FFmpeg's decoders: MP3, M4A, WebM, WAV, FLAC, Ogg and more."""

import re
from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from descant import limits
from descant.arrays import Floats
from descant.errors import DescantError
from descant.files import PathLike

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

# WAV, AIFF, MP4, MP3 with and without a tag, AAC, FLAC, Ogg, CAF, WebM, WMA and AMR.
_SIGNATURES = re.compile(
    rb"(?s)R(?:IFF|F64).{4}WAVE|FORM.{4}AIF|.{4}ftyp|ID3[\x02-\x04]|\xff[\xe2\xe3\xf1-\xf3\xf9-\xfb]"
    rb"|fLaC|OggS|caff\0|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75|#!AMR"
)
# No playlists, which would have FFmpeg open other files.
_CONTAINERS = "wav,w64,aiff,mov,mp3,aac,flac,ogg,caf,matroska,asf,amr"
_MOST_MISSING_SECONDS = 1.0
_STREAMED_BYTES = 0x7F000000  # Programs that don't know a length yet write more than this.


def is_audio(source: bytes | PathLike) -> bool:
    """Whether these bytes, or this file, start as audio does. A file that won't open doesn't."""
    if isinstance(source, bytes):
        return bool(_SIGNATURES.match(source))
    if not Path(source).is_file():
        return False
    try:
        with Path(source).open("rb") as file:
            return is_audio(file.read(12))
    except OSError:
        return False


def read_samples(
    path: PathLike, rate: int, channels: int = 1, limit: limits.Limit = limits.AUDIO_SECONDS
) -> Floats:
    """A file's sound in float32 at `rate`: (frames,) in mono, or (frames, 2) in stereo.

    A file that is no audio, is cut short, or lasts longer than `limit` is refused.
    """
    import av

    blocks, frames = [], 0
    try:
        with (
            Path(path).open("rb") as file,
            av.open(file, "r", options={"format_whitelist": _CONTAINERS}) as container,
        ):
            stated = _stated_seconds(container)
            limit.check(stated, str(path))
            for block in _blocks(container, rate):
                block = np.nan_to_num(block, posinf=1, neginf=-1)
                blocks.append(block.mean(axis=0) if channels == 1 else block[[0, -1]].T)
                frames += block.shape[1]
                limit.check(frames / rate, str(path))
            is_cut = stated > frames / rate + _MOST_MISSING_SECONDS or _ends_early(file)
    except av.FFmpegError as error:
        fault = "It is damaged or cut short. Export it again" if is_audio(path) else "Export it"
        cause = f"Can't read {path} as audio. {fault} as WAV, FLAC, MP3 or M4A."
        raise DescantError(cause) from error
    except OSError as error:
        raise DescantError(f"Can't read {path}: {error.strerror}.") from error
    if is_cut:
        raise DescantError(
            f"{path} is cut short: it breaks off after {frames / rate:.0f} s. "
            "Copy or export it again."
        )
    if not frames:
        raise DescantError(f"{path} holds no sound.")
    return np.ascontiguousarray(np.concatenate(blocks))


def _blocks(container: "InputContainer", rate: int) -> Iterator[Floats]:
    """(channels, frames). Files that were joined may change their format on the way."""
    from av import AudioResampler

    for (_, _, channels), frames in groupby(
        _frames(container), lambda x: (x.format.name, x.rate, x.layout.nb_channels)
    ):
        resampler = AudioResampler("fltp", "stereo" if channels > 1 else "mono", rate, rate)
        for frame in chain(frames, [None]):
            yield from (block.to_ndarray() for block in resampler.resample(frame))  # type: ignore[misc]


def _frames(container: "InputContainer") -> Iterator["AudioFrame"]:
    """As a player does, this passes over a packet that won't decode, such as a stray tag."""
    from av import InvalidDataError

    for packet in container.demux(audio=0) if container.streams.audio else ():
        try:
            yield from packet.decode()
        except InvalidDataError:
            continue


def _stated_seconds(container: "InputContainer") -> float:
    """The length that the header gives, or 0 where FFmpeg could only guess one from a bit rate."""
    if not container.streams.audio or container.format.name in ("aac", "amr"):
        return 0
    stream = container.streams.audio[0]
    if container.format.name == "mp3" and not stream.start_time:  # It has no encoder's header.
        return 0
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return 0 if container.streams.video else (container.duration or 0) / 1e6


def _ends_early(file: BinaryIO) -> bool:
    """FFmpeg takes the length of WAV and Ogg from what is there, so their own sizes must tell."""
    size = file.seek(0, 2)
    file.seek(0)
    head = file.read(8)
    if head.startswith(b"RIFF"):
        return 1.01 * size + 64 < int.from_bytes(head[4:], "little") < _STREAMED_BYTES
    if head.startswith(b"OggS"):
        file.seek(max(size - 2**16, 0))
        page = b"OggS\0" + file.read().rpartition(b"OggS\0")[2]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False
