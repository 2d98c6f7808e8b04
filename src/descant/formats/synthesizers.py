"""A track for each voice, for singing synthesisers: OpenUtau's .ustx and UtaFormatix's .ufdata."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from descant.formats.midi.vocal import VOCAL_NAME
from descant.formats.text import one_line
from descant.music.song import Song, VocalPart, Word
from descant.music.time import Grid, Meter

_QUARTER = 480
_OTHER_VOICE_DB = -5
_NEXT_SYLLABLE = "+"
_PHONEMIZER = "OpenUtau.Plugin.Builtin.ArpasingPhonemizer"


@dataclass(frozen=True)
class _Note:
    start: int
    end: int
    pitch: int
    lyric: str
    phonemes: str = ""  # of the word that it starts


class _Quoted(str):
    """Unquoted, YAML would read the lyrics `no`, `on` and `null` as values."""


def ufdata_bytes(song: Song) -> bytes:
    project = {
        "name": one_line(song.backing.title) or VOCAL_NAME,
        "measurePrefix": 0,
        "timeSignatures": [
            {"measurePosition": bar, "numerator": meter.numerator, "denominator": meter.denominator}
            for bar, meter in _meters(song).items()
        ],
        "tempos": [{"tickPosition": tick, "bpm": bpm} for tick, bpm in _bpms(song).items()],
        "tracks": [
            {"name": part.name, "notes": list(map(_ufdata_note, _notes(song, part, melisma="-")))}
            for part in _voices(song)
        ],
    }
    return json.dumps({"formatVersion": 1, "project": project}, indent=1).encode()


def ustx_bytes(song: Song) -> bytes:
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(
        _Quoted, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, '"')
    )
    tracks, parts = [], []
    for number, part in enumerate(_voices(song)):
        name, notes = _Quoted(part.name), list(map(_ustx_note, _notes(song, part, melisma="+~")))
        place = {"pan": round(100 * part.pan), "volume": _OTHER_VOICE_DB} if number else {}
        tracks.append({"track_name": name, "phonemizer": _PHONEMIZER} | place)
        parts.append({"name": name, "track_no": number, "position": 0, "notes": notes})
    project = {
        "ustx_version": _Quoted("0.6"),
        "name": _Quoted(one_line(song.backing.title) or VOCAL_NAME),
        "resolution": _QUARTER,
        "tempos": [{"position": tick, "bpm": bpm} for tick, bpm in _bpms(song).items()],
        "time_signatures": [
            {"bar_position": bar, "beat_per_bar": meter.numerator, "beat_unit": meter.denominator}
            for bar, meter in _meters(song).items()
        ],
        "tracks": tracks,
        "voice_parts": parts,
    }
    return yaml.dump(project, Dumper=Dumper, sort_keys=False, allow_unicode=True).encode()


def _voices(song: Song) -> tuple[VocalPart, ...]:
    return VocalPart(VOCAL_NAME, song.lines), *song.other_voices


def _ufdata_note(note: _Note) -> dict[str, object]:
    return {"key": note.pitch, "tickOn": note.start, "tickOff": note.end, "lyric": note.lyric}


def _ustx_note(note: _Note) -> dict[str, object]:
    glide = [{"x": milliseconds, "y": 0, "shape": "io"} for milliseconds in (-40, 40)]
    return {
        "position": note.start,
        "duration": note.end - note.start,
        "tone": note.pitch,
        "lyric": _Quoted(f"{note.lyric}[{note.phonemes}]" if note.phonemes else note.lyric),
        "pitch": {"data": glide, "snap_first": True},
        "vibrato": {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0},
    }


def _notes(song: Song, part: VocalPart, melisma: str) -> Iterator[_Note]:
    """Rounding to 480 ticks a quarter must leave no note empty or under the next."""
    now = 0
    for word in (word for line in part.lines for word in line.words):
        for note in _word_notes(word, melisma):
            start = max(_ticks(song, note.start), now)
            now = max(_ticks(song, note.end), start + 1)
            yield replace(note, start=start, end=now)


def _word_notes(word: Word, melisma: str) -> list[_Note]:
    # The word is looked up in the synthesiser's dictionary, where a leading + or - is a command.
    spelling = re.sub(r"[^\w'-]+", " ", word.text.replace("’", "'")).strip(" -_")
    notes = [
        _Note(note.start, note.end, note.pitch, melisma if i else _NEXT_SYLLABLE)
        for syllable in word.syllables
        for i, note in enumerate(syllable.notes)
    ]
    hint = " ".join(x.rstrip("012").lower() for each in word.syllables for x in each.phonemes)
    notes[:1] = [replace(note, lyric=spelling or word.text, phonemes=hint) for note in notes[:1]]
    # A word carries on only across notes that touch.
    return [replace(note, end=following.start) for note, following in pairwise(notes)] + notes[-1:]


def _ticks(song: Song, tick: int) -> int:
    return round(tick * _QUARTER / song.backing.ticks_per_quarter)


def _bpms(song: Song) -> dict[int, float]:
    return {_ticks(song, tempo.tick): round(tempo.bpm, 4) for tempo in song.backing.tempo.tempos}


def _meters(song: Song) -> dict[int, Meter]:
    """By bar of the file's own grid, which is the one that its ticks and tempos keep to."""
    backing = song.backing
    end = int(song.notes.end.max(initial=backing.end_tick))
    grid = Grid.from_meters(backing.meters, backing.ticks_per_quarter, end)
    return {int(grid.bar_at(meter.tick)): meter for meter in backing.meters if meter.tick < end}
