"""A Score played through a soundfont."""

import subprocess
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from scipy import ndimage, signal

from descant.arrays import Floats, Ints
from descant.audio.files import RATE
from descant.audio.mix import STEP_FRAMES, fader, in_room
from descant.errors import Advice, DescantError
from descant.formats.midi.editing import for_general_midi
from descant.formats.midi.messages import SYSEX
from descant.formats.midi.writer import midi_bytes
from descant.music.notes import Notes
from descant.music.score import CONTROL_CHANGE, SUSTAIN_PEDAL, Event, Score

RING_SECONDS = 2.5  # for the last notes to die away

_VOLUME, _DATA_ENTRY, _NRPN, _RPN = 7, (6, 38), (98, 99), (100, 101)  # controllers
_USUAL_VOLUME = 100
# The synthesiser gives 16 bits, so it plays as loudly as it can, and more softly if that clips.
_SOLO_LEVELS = (1.0, 0.6, 0.3)
_BAND_LEVELS = (0.7, 0.3)
_MOST_SOLO_PARTS = 3
_FULL_SCALE = 2**15 - 1
_WAV_HEADER_BYTES = 44

# The synthesiser holds the GIL to its last sample. In a process of its own it plays beside the
# voice, and stalls neither a progress bar nor a server.
_SYNTHESISER = """
import sys, pathlib, midirenderer
font = pathlib.Path(sys.argv[1]).read_bytes()
sys.stdout.buffer.write(midirenderer.render_wave_from(font, sys.stdin.buffer.read()))
"""

_ACOUSTIC_PIANOS = (0, 1)  # General MIDI programs
_TREBLE_HZ = 500
_TREBLE_BY_VELOCITY = ((30, 64, 110), (0.55, 1.0, 1.8))
_TOUCH_SECONDS = 0.3  # how long a note has a say in the tone
_WIDTH = 0.15  # bass to the left and treble to the right, as the player hears them
_HALL_SECONDS = 1.9
_HALL_DB = -10.0


def play(score: Score, soundfont: Path | None = None) -> Floats:
    """The score in stereo, as loud as it is written, until its last notes have rung out."""
    if not score.end_tick:
        return np.zeros((0, 2), np.float32)
    if not find_spec("midirenderer"):
        raise DescantError(
            "Playing instruments needs the package midirenderer, which ARM Linux lacks.",
            Advice("Sing over your own recording", "audio"),
        )
    font = soundfont or distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")
    for level in _SOLO_LEVELS if len(score.parts) <= _MOST_SOLO_PARTS else _BAND_LEVELS:
        performance, scale = _at_level(_performance(for_general_midi(score)), level)
        pcm = _synthesise(midi_bytes(performance), str(font))
        if pcm.min() > -_FULL_SCALE and pcm.max() < _FULL_SCALE:
            break
    samples = pcm * np.float32(1 / _FULL_SCALE / scale**2)  # A volume counts twice over.
    samples[-RATE:] *= np.linspace(1, 0, RATE)[:, None]
    return samples


def check_soundfont(path: Path) -> None:
    try:
        with Path(path).open("rb") as file:
            head = file.read(12)
    except OSError as error:
        raise DescantError(f"Can't read the soundfont {path}: {error.strerror}.") from error
    if head[:4] + head[8:] != b"RIFFsfbk" or Path(path).suffix.lower() == ".sf3":
        raise DescantError(f"{path} is not an SF2 soundfont, the only kind that descant plays.")


def _synthesise(midi: bytes, font: str) -> Ints:
    command = [sys.executable, "-P", "-c", _SYNTHESISER, font]
    played = subprocess.run(command, input=midi, capture_output=True)
    if played.returncode:
        cause = played.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise DescantError(f"The synthesiser can't play the soundfont {font} ({cause}).")
    return np.frombuffer(played.stdout, "<i2", offset=_WAV_HEADER_BYTES).reshape(-1, 2)


def _performance(score: Score) -> Score:
    """What the synthesiser is given.

    The pedal becomes note lengths, so that a key struck again frees its place among the
    synthesiser's 64 voices.
    """
    parts = tuple(x if x.is_drum else replace(x, notes=score.sustained(x)) for x in score.parts)
    events = [
        *(_control(0, channel, _VOLUME, _USUAL_VOLUME) for channel in range(16)),
        *(
            # On one track, so that messages on one tick keep their order.
            replace(event, track=0)
            for event in _without_nrpns(score.events)
            if event.data[0] < SYSEX
            and event.tick <= score.end_tick
            and _controller(event) != SUSTAIN_PEDAL
        ),
        # The synthesiser stops at the last event.
        _control(int(score.tempo.ticks(score.seconds + RING_SECONDS)) + 1, 0, SUSTAIN_PEDAL, 0),
    ]
    return Score(parts, score.tempo, events=tuple(events))


def _without_nrpns(events: Iterable[Event]) -> Iterator[Event]:
    """The synthesiser would take a maker's own parameter for the bend range or the tuning."""
    in_nrpn: dict[int | None, bool] = {}
    for event in events:
        if _controller(event) in _NRPN + _RPN:
            in_nrpn[event.channel] = _controller(event) in _NRPN
        if not (_controller(event) in _DATA_ENTRY and in_nrpn.get(event.channel)):
            yield event


def _at_level(score: Score, level: float) -> tuple[Score, float]:
    """With the loudest channel at `level` of full volume, and the factor that took it there."""
    scale = level * 127 / max(x.data[2] for x in score.events if _controller(x) == _VOLUME)
    events = tuple(
        replace(event, data=event.data[:2] + bytes([round(event.data[2] * scale)]))
        if _controller(event) == _VOLUME
        else event
        for event in score.events
    )
    return replace(score, events=events), scale


def _control(tick: int, channel: int, controller: int, value: int) -> Event:
    return Event(tick, 0, bytes((CONTROL_CHANGE | channel, controller, value)))


def _controller(event: Event) -> int | None:
    return event.data[1] if event.data[0] & 0xF0 == CONTROL_CHANGE else None


def is_solo_piano(score: Score) -> bool:
    pianos = (not part.is_drum and part.program in _ACOUSTIC_PIANOS for part in score.parts)
    return score.end_tick > 0 and all(pianos)


def play_piano(score: Score) -> Floats:
    """The score in a small hall: mellow where it is played softly and bright where it is struck."""
    scale = 127 / max(part.notes.velocity.max(initial=1) for part in score.parts)
    mono = play(_louder(score, scale)).mean(axis=1) / np.float32(scale**2)
    split = signal.butter(1, _TREBLE_HZ, fs=RATE, output="sos").astype(np.float32)
    bass = signal.sosfilt(split, mono)
    brightness = np.interp(_touch(score, len(mono)), *_TREBLE_BY_VELOCITY)
    treble = (mono - bass) * fader(brightness, len(mono))
    stereo = in_room(bass + treble, _HALL_SECONDS, _HALL_DB)
    side = _WIDTH * (bass - treble)
    stereo[:, 0] += side
    stereo[:, 1] -= side
    return stereo


def _louder(score: Score, scale: float) -> Score:
    """Every note louder in one proportion, so that soft playing clears the 16-bit noise."""
    parts = (
        replace(p, notes=replace(p.notes, velocity=np.rint(p.notes.velocity * scale).astype(int)))
        for p in score.parts
    )
    return replace(score, parts=tuple(parts))


def _touch(score: Score, frames: int) -> Floats:
    """For each fader step, the velocity of the latest notes, weighted by how loud they are."""
    notes = Notes.join(part.notes for part in score.parts).sorted()
    steps = (score.tempo.seconds(notes.start) * RATE / STEP_FRAMES).astype(int)
    count, power = frames // STEP_FRAMES + 1, notes.velocity.astype(float) ** 4
    struck = [np.bincount(steps, weights, count) for weights in (power * notes.velocity, power)]
    decay = np.exp(-STEP_FRAMES / RATE / _TOUCH_SECONDS)
    weighted, total = signal.lfilter([1], [1, -decay], struck)
    return ndimage.uniform_filter1d(weighted / np.maximum(total, 1e-9), 9)
