"""From a Score or a Song to its sound."""

import weakref
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from descant import limits
from descant.arrays import Floats
from descant.audio.files import (
    RATE,
    backing_samples,
    read_recording,
    recording_seconds,
    write_samples,
)
from descant.errors import Advice, DescantError, blaming
from descant.files import PathLike
from descant.music.score import Event, Part, Score
from descant.music.song import (
    HARMONY_RANGES,
    Section,
    Song,
    VocalPart,
    VocalRange,
    Voice,
    harmony_voice,
    notes_of,
)
from descant.progress import report

HUMMING_PROGRAM = 71  # clarinet, which has the range of both voices
OTHER_VOICE_GAIN = 0.55  # 5 dB under the lead, whose words come first
_MOST_UNACCOMPANIED_SECONDS = 4.0  # A last note may outlast the recording.
_SAME_LENGTH_SECONDS = 1.0
ADDED_PARTS_DB = -2.0  # against the recording that they join

MOST_BALANCE_DB = 24


@dataclass(frozen=True)
class AudioOptions:
    """What a user can ask of a rendering."""

    vocal_only: bool = False  # the dry vocal, with neither band nor room
    soundfont: Path | None = None  # an .sf2 file for the band
    recording: Path | None = None  # the backing as audio, in place of the band
    offset_seconds: float = 0.0  # where the backing file's start falls in the recording
    balance_db: float = 0.0  # above 0 for more voice, below for more band
    hummed: bool = False  # the tune on an instrument, which needs no download

    def __post_init__(self) -> None:
        with blaming("offset"):
            limits.AUDIO_SECONDS.check(abs(self.offset_seconds), "The offset")
        if self.offset_seconds and not self.recording:
            cause = "An offset places the vocal in a recording."
            raise DescantError(cause, Advice("Name one", "audio"), option="offset")
        if not abs(self.balance_db) <= MOST_BALANCE_DB:
            cause = f"The balance must be within {MOST_BALANCE_DB} dB of 0."
            raise DescantError(cause, option="balance")


_DEFAULTS = AudioOptions()


@dataclass(frozen=True, eq=False)
class Stems:
    """Two stereo tracks of one length, whose sum is the finished mix."""

    vocal: Floats
    band: Floats

    @property
    def mix(self) -> Floats:
        return self.vocal + self.band


def prepare(voice: Voice | None, options: AudioOptions = _DEFAULTS) -> None:
    """Fetch the voice and check the user's files, so that faults show before any generating."""
    if options.soundfont:
        from descant.audio.band import check_soundfont

        with blaming("soundfont"):
            check_soundfont(options.soundfont)
    if options.recording:
        with blaming("audio"):
            recording_seconds(options.recording)
    if voice and not options.hummed:
        from descant.audio.voice.speech import fetch

        fetch(voice)


def check_recording(song: Song, options: AudioOptions) -> None:
    """Refuse a recording of another backing than the song's, or one that ends well before it."""
    if options.vocal_only or _own_file(song.backing, options) or not options.recording:
        return
    if song.is_backing_changed:
        raise DescantError(
            f"The backing was changed for this song, so {options.recording} no longer fits it.",
            Advice("Record the backing of its MIDI file, and mix the two", command="render"),
            option="audio",
        )
    recorded = recording_seconds(options.recording)
    sung = float(song.backing.tempo.seconds(song.notes.end.max(initial=0))) + options.offset_seconds
    if sung > recorded + _MOST_UNACCOMPANIED_SECONDS:
        raise DescantError(
            f"{options.recording} ends after {recorded:.0f} s, but the vocal runs to {sung:.0f} s.",
            Advice("Give a recording of the whole backing", "audio"),
            option="audio",
        )


def _own_file(backing: Score, options: AudioOptions) -> Path | None:
    """The recording that a backing was heard in, or a copy as long that the user has named."""
    if not (own := backing.recording):
        return None
    if options.soundfont and not (options.hummed or backing.written.parts):
        cause = f"The band is the recording {own.name!r}, so a soundfont has nothing to play."
        raise DescantError(cause, option="soundfont")
    if not options.recording:
        return own.find()
    is_as_long = abs(recording_seconds(options.recording) - own.seconds) < _SAME_LENGTH_SECONDS
    return options.recording if is_as_long and not options.offset_seconds else None


def write_audio(music: Score | Song, path: PathLike, options: AudioOptions = _DEFAULTS) -> None:
    """Write WAV, FLAC or MP3, by the suffix. A Song is sung by its own `voice`."""
    own = (music.backing if isinstance(music, Song) else music).recording
    if own and own.is_at(path):
        raise DescantError(f"{path} is the recording under this song, so it can't be written over.")
    files = (options.soundfont, options.recording)
    versions = (Path(file).stat().st_mtime_ns for file in files if file and Path(file).exists())
    request = (id(music), options, *versions)
    if (mix := _latest.get(request)) is None:
        _latest.clear()
        both = stems(music, options)
        mix = _latest[request] = np.add(both.band, both.vocal, out=both.band)
        weakref.finalize(music, _latest.pop, request, None)
    write_samples(mix, path)


# The last mix, kept while its music lives, so that saving it in a second format costs nothing.
_latest: dict[Hashable, Floats] = {}


def stems(music: Score | Song, options: AudioOptions = _DEFAULTS) -> Stems:
    """The voices and the band as they sound in the mix. A Score is only played."""
    from descant.audio import mix

    song = music if isinstance(music, Song) else Song(music, ())
    _check(song, options)
    vocal, band = _tracks(song, options)
    if vocal.any() and not options.vocal_only:
        vocal = mix.over_band(vocal, band, options.balance_db)
    mix.master(vocal, band)
    report("Mixing", 1, 1)
    return Stems(vocal, band)


def _check(song: Song, options: AudioOptions) -> None:
    notes = song.notes
    if not len(notes) and (options.vocal_only or options.recording):
        raise DescantError("This music has no vocal to sing.", Advice("Write one", command="sing"))
    voices = notes, *(part.notes for part in song.other_voices)
    end_tick = max(voice.end.max(initial=song.backing.end_tick) for voice in voices)
    limits.AUDIO_SECONDS.check(float(song.backing.tempo.seconds(end_tick)), "The music")
    check_recording(song, options)
    prepare(song.voice if len(notes) else None, options)


def _tracks(song: Song, options: AudioOptions) -> tuple[Floats, Floats]:
    """The vocal and the band, made side by side and of one length."""
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(_band, song.backing, options)
        vocal = _vocal(song, options)
        report("Mixing", 0, 1)
        band = playing.result()
    frames = max(len(vocal), len(band), RATE)
    return _padded(vocal, frames), _padded(band, frames)


def _band(backing: Score, options: AudioOptions) -> Floats:
    from descant.audio.band import is_solo_piano, play, play_piano
    from descant.audio.mix import loudness

    if options.vocal_only:
        return np.zeros((0, 2), np.float32)
    if backing.recording and (path := _own_file(backing, options)):
        own = backing_samples(backing.recording, path)
        added = play(backing.written, options.soundfont)
        if np.isfinite(gain_db := loudness(own) + ADDED_PARTS_DB - loudness(added)):
            own = _padded(own, max(len(own), len(added)))
            own[: len(added)] += added * 10 ** (gain_db / 20)
        return own
    if options.recording:
        return read_recording(options.recording)
    if not options.soundfont and is_solo_piano(backing):
        return play_piano(backing)
    return play(backing, options.soundfont)


def _vocal(song: Song, options: AudioOptions) -> Floats:
    """Every voice, dry and panned, from the recording's start or else the backing's first tick."""
    from descant.audio.mix import panned

    vocal = panned(_voice(song, options), 0)
    for part in song.other_voices:
        other = OTHER_VOICE_GAIN * _voice(solo(song, part, options.hummed), options)
        vocal = _padded(vocal, max(len(vocal), len(other)))
        vocal[: len(other)] += panned(other, part.pan)
    delay = round(options.offset_seconds * RATE)
    return np.pad(vocal, ((delay, 0), (0, 0))) if delay > 0 else vocal[-delay:]


def solo(song: Song, part: VocalPart, hummed: bool = False) -> Song:
    """Another voice as a song's lead. Where the lead is sung in another octave, so is it."""
    lines, voice = part.lines, part.voice
    if len(song.notes) and not hummed:
        from descant.audio.voice.phrases import sung_shift

        if shift := sung_shift(song):
            lines = tuple(line.transposed(shift) for line in lines)
            voice = harmony_voice(notes_of(lines).pitch, song.voice)
    lowest, highest = HARMONY_RANGES[voice]
    span = part.vocal_range or VocalRange(lowest, highest, (lowest + highest) // 2, is_typed=True)
    return Song(song.backing, (Section("verse", range(0), lines),), voice, vocal_range=span)


def hummed_tune(song: Song) -> Score:
    """The lead on an instrument, in the backing's tuning."""
    high, low = divmod(8192 + round(40.96 * song.backing.cents), 128)
    bend = Event(0, 0, bytes((0xE0, low, high)))
    return Score((Part(song.notes, program=HUMMING_PROGRAM),), song.backing.tempo, events=(bend,))


def _voice(song: Song, options: AudioOptions) -> Floats:
    from descant.audio.band import play

    if not len(song.notes):
        return np.zeros(0, np.float32)
    if options.hummed:
        return play(hummed_tune(song), options.soundfont).mean(axis=1)
    from descant.audio.voice.vocoder import sing

    return sing(song)


def _padded(samples: Floats, frames: int) -> Floats:
    if len(samples) == frames:
        return samples
    padded = np.zeros((frames, *samples.shape[1:]), np.float32)
    padded[: len(samples)] = samples
    return padded
