"""Sound in short segments, for a player that mixes them as it goes.

Each is named by all that it sounds of. So playing starts as soon as one is made, and after an edit
only those that it touched are made again. Their levels are near those of `render`'s mix.
"""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from descant.arrays import Floats
from descant.audio import band, mix
from descant.audio.files import RATE, backing_samples, resampled
from descant.audio.render import ADDED_PARTS_DB, OTHER_VOICE_GAIN, AudioOptions, hummed_tune, solo
from descant.formats.midi.messages import Sounds
from descant.music.notes import Notes, TimedNotes
from descant.music.recording import Recording
from descant.music.score import CONTROL_CHANGE, Event, Part, Score
from descant.music.song import Song, Voice
from descant.music.time import Tempo, TempoMap

if TYPE_CHECKING:
    from descant.audio.voice.phones import Phone
    from descant.audio.voice.phrases import Phrase
    from descant.audio.voice.speech import SpeechFrames

Stem = Literal["band", "vocal"]

SECONDS = 6  # of a segment's onsets; its notes ring on past that
_MILLISECONDS = TempoMap(500, (Tempo(0, 500_000),))
_LOUDEST_LUFS = mix.LOUDNESS_LUFS + 1  # of the busiest segment
_VOICE_DB = 5.5  # brings a sung phrase to the mix's loudness
_LEAD_IN_SECONDS = 0.8  # before a phrase's first note, for its consonants
_RING_SECONDS = 1.0
_FADE_FRAMES = RATE // 20
_PARAMETERS = (0, 32, 6, 38, 98, 99, 100, 101)  # controllers whose order matters


@dataclass(frozen=True)
class Segment:
    """The sound of some notes, from `start` until they have rung out at about `end`, in seconds."""

    id: str
    stem: Stem
    start: float
    end: float
    make: Callable[[], Floats] = field(compare=False, repr=False)
    gain: float = field(default=1.0, compare=False)
    is_played: bool = False  # by the synthesiser, for which a MIDI instrument could stand in


@lru_cache(maxsize=24)
def samples_of(segment: Segment) -> Floats:
    """In stereo, before its gain."""
    return segment.make()


def segments_of(music: Score | Song, options: AudioOptions) -> list[Segment]:
    """By their starts. Only the busiest of the band's is made now, to set its level."""
    song = music if isinstance(music, Song) else Song(music, ())
    behind_db = mix.VOCAL_LEAD_DB + 1 if len(song.notes) else 0
    recording, lufs = song.backing.recording, _LOUDEST_LUFS - behind_db
    segments = _played(song.backing.written, "band", lufs + ADDED_PARTS_DB * bool(recording))
    segments += _cut(recording, lufs) if recording else []
    others = [(solo(song, x, options.hummed), OTHER_VOICE_GAIN, x.pan) for x in song.other_voices]
    for voice, gain, pan in (song, 1.0, 0.0), *others:
        tune = hummed_tune(voice)
        own = _played(tune, "vocal", _LOUDEST_LUFS) if options.hummed else _sung(voice, pan)
        segments += [replace(x, gain=x.gain * gain) for x in own]
    return sorted(segments, key=lambda segment: segment.start)


def prepare_line(song: Song, index: int) -> None:
    """Do now the slow part of singing a line, unless its voice would have to be downloaded."""
    from descant.audio.voice.phrases import phrases_of
    from descant.audio.voice.speech import is_fetched

    notes = song.lines[index].notes
    start, end = song.backing.tempo.seconds([notes[0].start, notes[-1].end])
    for phrase in phrases_of(song) if is_fetched(song.voice) else ():
        if start <= phrase.note_starts[0] < end:
            _spoken(song.voice, phrase.phones)


def _id(*facts: object) -> str:
    plain = [x.tobytes() if isinstance(x, np.ndarray) else x for x in facts]
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:16]


def _played(score: Score, stem: Stem, lufs: float) -> list[Segment]:
    """The notes that start in each stretch, as they are held, under every controller so far."""
    held = [score.in_seconds(x.notes if x.is_drum else score.sustained(x)) for x in score.parts]
    events = [x for x in score.events if x.channel is not None and not x.is_pedal]
    times = score.tempo.seconds([event.tick for event in events])
    messages, is_piano = [event.data for event in events], band.is_solo_piano(score)
    sounds = [(part.channel, part.program, part.is_drum) for part in score.parts]
    weights = {}
    for start in sorted({int(x) * SECONDS for notes in held for x in notes.start // SECONDS}):
        own = [notes[(start <= notes.start) & (notes.start < start + SECONDS)] for notes in held]
        end = float(max(notes.end.max(initial=0) for notes in own))
        count = int(times.searchsorted(end))
        notes = [x for sound, y in zip(sounds, own, strict=True) if y for x in (sound, *y.columns)]
        name = _id(stem, is_piano, b"".join(messages[:count]), times[:count], *notes)
        excerpt = partial(_excerpt, score, own, events[:count], times[:count], start)
        make = partial(_performed, excerpt, is_piano)
        segment = Segment(name, stem, start, end + band.RING_SECONDS, make, is_played=True)
        faders = {data[:2]: data[2] for data in messages[:count] if data[0] >> 4 == 0xB}
        weights[segment] = sum(
            _power(x, part, faders) for x, part in zip(own, score.parts, strict=True)
        )
    return _levelled(weights, lufs)


def _power(notes: TimedNotes, part: Part, faders: dict[bytes, int]) -> float:
    """Roughly, by General MIDI's laws for velocity, volume and expression."""
    volume, expression = (
        faders.get(bytes((CONTROL_CHANGE | part.channel, x)), usual)
        for x, usual in ((7, 100), (11, 127))
    )
    return float(((notes.velocity * float(volume * expression)) ** 4).sum())


@lru_cache(maxsize=1)
def recorded(recording: Recording) -> Floats:
    """Its samples as its score plays them."""
    return backing_samples(recording)


def _cut(recording: Recording, lufs: float) -> list[Segment]:
    """Each fades into the next, so that a player's rounding leaves no click."""
    frames, weights = len(recorded(recording)), {}
    for first in range(0, frames, SECONDS * RATE):
        last = min(first + SECONDS * RATE + _FADE_FRAMES, frames)
        name = _id(recording.digest, recording.passages, first)
        make = partial(_faded, recording, first, last)
        segment = Segment(name, "band", first / RATE, last / RATE, make)
        weights[segment] = float(abs(recorded(recording)[first:last:100]).sum())
    return _levelled(weights, lufs)


def _faded(recording: Recording, first: int, last: int) -> Floats:
    places = np.arange(last - first, dtype=np.float32)
    rise, fall = places if first else np.inf, SECONDS * RATE + _FADE_FRAMES - places
    return (
        recorded(recording)[first:last]
        * np.minimum(np.minimum(rise, fall) / _FADE_FRAMES, 1)[:, None]
    )


def _levelled(weights: dict[Segment, float], lufs: float) -> list[Segment]:
    """With the one gain that brings the weightiest to that loudness."""
    if not weights:
        return []
    level = _loudness(max(weights, key=weights.__getitem__))
    gain = 10 ** ((lufs - level) / 20) if np.isfinite(level) else 1.0
    return [replace(segment, gain=gain) for segment in weights]


@lru_cache(maxsize=256)
def _loudness(segment: Segment) -> float:
    return mix.loudness(samples_of(segment)[: SECONDS * RATE])


def _performed(excerpt: Callable[[], Score], is_piano: bool) -> Floats:
    return (band.play_piano if is_piano else band.play)(excerpt())


def _excerpt(
    score: Score, notes: list[TimedNotes], events: list[Event], times: Floats, start: float
) -> Score:
    """A score of these notes of each part, whose first tick is at the second `start`."""
    sounds, parts = Sounds(score.events), []
    for part, own in zip(score.parts, notes, strict=True):
        if len(own):
            first, last = _MILLISECONDS.ticks([own.start - start, own.end - start])
            program = sounds.program(part.track, part.channel, int(score.tempo.ticks(own.start[0])))
            written = Notes(first, np.maximum(last, first + 1), own.pitch, own.velocity)
            parts.append(replace(part, notes=written, program=program or part.program))
    latest: dict[object, Event] = {}  # Of the moves before the start, only the last counts.
    for event, tick in zip(events, _MILLISECONDS.ticks(times - start).tolist(), strict=True):
        control = event.data[:2] if event.data[0] >> 4 == 0xB else event.data[:1]
        is_move = tick <= 0 and (len(control) == 1 or control[1] not in _PARAMETERS)
        latest.pop(key := control if is_move else object(), None)
        latest[key] = replace(event, tick=max(tick, 0))
    return Score(tuple(parts), _MILLISECONDS, events=tuple(latest.values()))


def _sung(song: Song, pan: float) -> Iterator[Segment]:
    from descant.audio.voice.phrases import phrases_of

    for phrase in phrases_of(song) if len(song.notes) else ():
        start = max(float(phrase.starts[0]) - _LEAD_IN_SECONDS, 0)
        phrase = replace(phrase, earliest=max(phrase.earliest, start))
        name, end = _id(song.voice, pan, *vars(phrase).values()), phrase.latest + _RING_SECONDS
        make = partial(_phrase_samples, song.voice, pan, phrase, start, end)
        yield Segment(name, "vocal", start, float(end), make, 10 ** (_VOICE_DB / 20))


def _phrase_samples(voice: Voice, pan: float, phrase: "Phrase", start: float, end: float) -> Floats:
    from descant.audio.voice.speech import SPEECH_RATE
    from descant.audio.voice.vocoder import sing_phrase

    first, samples = sing_phrase(phrase, _spoken(voice, phrase.phones))
    lead, samples = round((first - start) * RATE), resampled(samples, SPEECH_RATE)
    dry = np.pad(samples[max(-lead, 0) :], (max(lead, 0), round((end - start) * RATE)))
    dry = mix.panned(dry[: round((end - start) * RATE)], pan)
    return mix.in_room(dry, mix.ROOM_SECONDS, mix.ROOM_DB)


@lru_cache(maxsize=64)
def _spoken(voice: Voice, phones: tuple["Phone", ...]) -> "SpeechFrames":
    """Most of the cost of singing, and no change of tune touches it."""
    from descant.audio.voice.speech import analyse, speaker

    return analyse(speaker(voice).speak(phones), phones)
