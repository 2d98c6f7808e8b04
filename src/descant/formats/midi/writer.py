"""A Score as a format 1 MIDI file."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from descant.errors import DescantError
from descant.formats.midi import messages
from descant.formats.text import to_midi
from descant.music.score import KEY_SIGNATURE, Part, Score

# The order on one tick: a key is up before it is struck again, and its sound is set first.
_NAME, _RELEASE, _SETTING, _TEXT, _STRIKE = range(5)
_TEXT_HEADS = {kind: head for head, kind in messages.TEXT_KINDS.items()}
_LONGEST_WAIT = 0x0FFFFFFF

_Timed = tuple[int, int, bytes]  # tick, order on that tick, message


def midi_bytes(score: Score) -> bytes:
    score = score.written
    tracks = _tracks(score)
    header = struct.pack(">4sI3H", b"MThd", 6, 1, len(tracks), score.ticks_per_quarter)
    return header + b"".join(_chunk(track, score.closing_tick) for track in tracks)


def _tracks(score: Score) -> list[list[_Timed]]:
    tracks: dict[int, list[_Timed]] = defaultdict(list)
    names = {part.track: part.name for part in reversed(score.parts) if part.name}
    # The title is the first track's name, so it needs a new track if a part has named that one.
    first = -1 if score.title and names.get(0, score.title) != score.title else 0
    if score.title:
        names[first] = score.title
    for number, name in names.items():
        tracks[number].append((0, _NAME, messages.TRACK_NAME + to_midi(name)))
    tracks[first] += _conductor(score)
    for event in score.events:
        if not (score.keys and event.data[:2] == KEY_SIGNATURE):
            tracks[event.track].append((event.tick, _SETTING, event.data))
    for text in score.texts:
        tracks[text.track].append((text.tick, _TEXT, _TEXT_HEADS[text.kind] + to_midi(text.text)))
    sounds = messages.Sounds(score.events)
    for part in score.parts:
        tracks[part.track] += [*_program(part, sounds), *_notes(part)]
    return [tracks[number] for number in range(first, max(tracks) + 1)]


def _conductor(score: Score) -> Iterator[_Timed]:
    for meter in score.meters:
        clocks_a_beat = min(255, round(24 * meter.bar_quarters / meter.beats))
        body = bytes((meter.numerator, meter.denominator.bit_length() - 1, clocks_a_beat, 8))
        yield meter.tick, _SETTING, messages.METER + body
    for tempo in score.tempo.tempos:
        if not 0 < tempo.microseconds < 1 << 24:
            raise DescantError("MIDI can't hold a tempo below 4 bpm.")
        yield tempo.tick, _SETTING, messages.TEMPO + int(tempo.microseconds).to_bytes(3)
    for change in score.keys:
        signature = messages.key_signature(change.key.sharps, change.key.mode == "minor")
        yield change.tick, _SETTING, signature
    if score.record:
        yield 0, _TEXT, messages.RECORD + to_midi(score.record)


def _program(part: Part, sounds: messages.Sounds) -> Iterator[_Timed]:
    """A program change, unless the score's own events already give the part its sound."""
    start = int(part.notes.start[0]) if len(part.notes) else 0
    given = sounds.program(part.track, part.channel, start)
    if given != part.program:
        change = bytes((messages.PROGRAM_CHANGE | part.channel, part.program))
        yield 0 if given is None else start, _SETTING, change


def _notes(part: Part) -> Iterator[_Timed]:
    on, off = messages.NOTE_ON | part.channel, messages.NOTE_OFF | part.channel
    columns = (column.tolist() for column in part.notes.columns)
    for start, end, pitch, velocity in zip(*columns, strict=True):
        yield start, _STRIKE, bytes((on, pitch, max(velocity, 1)))
        yield max(end, start + 1), _RELEASE, bytes((off, pitch, 64))


def _chunk(track: list[_Timed], closing_tick: int) -> bytes:
    body, now = bytearray(), 0
    for tick, _, message in sorted(track, key=itemgetter(0, 1)):
        wait = min(max(int(tick) - now, 0), _LONGEST_WAIT)
        now += wait
        body += _number(wait)
        if message[0] < messages.SYSEX:
            body += message
        else:
            head = 2 if message[0] == messages.META else 1
            body += message[:head] + _number(len(message) - head) + message[head:]
    body += _number(min(max(closing_tick - now, 0), _LONGEST_WAIT)) + messages.END_OF_TRACK + b"\0"
    return b"MTrk" + len(body).to_bytes(4) + body


def _number(value: int) -> bytes:
    digits = [value & 0x7F]
    while value := value >> 7:
        digits.append(value & 0x7F | 0x80)
    return bytes(reversed(digits))
