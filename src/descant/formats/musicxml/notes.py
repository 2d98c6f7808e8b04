"""A voice's bar as <note> elements: spelt, tied, beamed, and with its words."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from xml.etree.ElementTree import Element

from descant.formats.musicxml.elements import FORTE, HYPHEN_ID, add, add_all
from descant.formats.musicxml.rhythm import EIGHTH, QUARTER, NotatedBar, Value, values
from descant.formats.musicxml.voices import Sound, Underlay
from descant.music.keys import Key, alteration

_ACCIDENTALS = {-2: "flat-flat", -1: "flat", 0: "natural", 1: "sharp", 2: "double-sharp"}


def sounds_in(bar: NotatedBar, voice: Sequence[Sound]) -> Sequence[Sound]:
    """Those that start in the bar, or are tied into it."""
    first = bisect_right(voice, bar.start, key=lambda sound: sound.end)
    return voice[first : bisect_right(voice, bar.end - 1, key=lambda sound: sound.start)]


@dataclass(frozen=True)
class Layer:
    """One voice in one bar."""

    sounds: Sequence[Sound]
    voice: int
    staff: int = 1
    stem: str = ""
    shows_rests: bool = True


class Spelling:
    """The names and accidentals of one staff's notes in one bar, across its voices."""

    def __init__(
        self, bar: NotatedBar, key: Key, layers: Sequence[Layer], name_of: Callable[[int, int], str]
    ) -> None:
        signature = {name[0]: alteration(name) for name in map(key.spell, key.scale)}
        in_force: dict[tuple[str, int], int | None] = {}
        self.notes: dict[tuple[int, int], tuple[str, int, int, bool]] = {}  # by start and pitch
        struck = {(x.start, p) for layer in layers for x in layer.sounds for p in x.pitches}
        for start, pitch in sorted(struck):
            name = name_of(pitch, start)
            step, alter = name[0], alteration(name)
            octave = max((pitch - alter) // 12 - 1, 0)
            is_new = in_force.get((step, octave), signature.get(step)) != alter
            if is_new:  # After a tie over the bar line, the next such note restates its sign.
                in_force[step, octave] = alter if start >= bar.start else None
            self.notes[start, pitch] = step, alter, octave, is_new


def note_elements(
    bar: NotatedBar, layer: Layer, spelling: Spelling
) -> Iterator[tuple[range, Element]]:
    """Each with the time that it takes up, which is none for a chord's further notes."""
    if not layer.sounds and not bar.is_pickup:
        rest = Element("note")
        add(rest, "rest", measure="yes")
        add_all(rest, {"duration": bar.end - bar.start, "voice": layer.voice, "staff": layer.staff})
        yield range(bar.start, bar.end), rest
        return
    sounds = list(_with_rests(bar, layer.sounds))
    edges = [bar.start, *(min(sound.end, bar.end) for sound in sounds)]
    tied = values(bar, edges, [not sound.pitches for sound in sounds])
    written = [(value, sound) for sound, own in zip(sounds, tied, strict=True) for value in own]
    for (value, sound), beams in zip(written, _beams(bar, written), strict=True):
        if not (sound.pitches or layer.shows_rests or value.is_triplet):
            add(gap := Element("forward"), "duration", value.end - value.start)
            add_all(gap, {"voice": layer.voice, "staff": layer.staff})
            yield range(value.start, value.end), gap
            continue
        for place in range(len(sound.pitches) or 1):
            span = range(value.start, value.end) if not place else range(0)
            yield span, _note(value, sound, place, beams, layer, spelling)


def _with_rests(bar: NotatedBar, sounds: Sequence[Sound]) -> Iterator[Sound]:
    now = bar.start
    for sound in sounds:
        if sound.start > now:
            yield Sound(now, sound.start)
        yield sound
        now = sound.end
    if now < bar.end:
        yield Sound(now, bar.end)


def _beams(bar: NotatedBar, written: list[tuple[Value, Sound]]) -> Iterator[str]:
    """A beat's notes are beamed together, and in 4/4 four plain eighths are."""

    def half(value: Value) -> int:
        return (bar.end - value.start - 1) // (2 * QUARTER)

    eighths = [half(v) for v, x in written if x.pitches and v.end - v.start == v.written == EIGHTH]

    def group(each: tuple[Value, Sound]) -> int | None:
        value, sound = each
        if bar.meter.bar_quarters == 4 and eighths.count(half(value)) == 4:
            return -1 - half(value)
        return value.beat.start if sound.pitches and value.written < QUARTER else None

    for beat, members in groupby(written, group):
        count = len(list(members))
        beamed = beat is not None and count > 1
        yield from ["begin", *["continue"] * (count - 2), "end"] if beamed else [""] * count


def _note(
    value: Value, sound: Sound, place: int, beam: str, layer: Layer, spelling: Spelling
) -> Element:
    """The note at `place` in its chord. The schema fixes the order of its children."""
    note = Element("note", {"time-only": str(sound.only)} if sound.only else {})
    if sound.velocity:
        note.set("dynamics", f"{100 * sound.velocity / FORTE:.1f}")
    is_first, is_last = value.start == sound.start, value.end == sound.end
    ties = ["stop"] * (not is_first) + ["start"] * (not is_last) if sound.pitches else []
    if place:
        add(note, "chord")
    alter, has_sign = 0, False
    if sound.pitches:
        step, alter, octave, has_sign = spelling.notes[sound.start, sound.pitches[place]]
        add_all(add(note, "pitch"), {"step": step, "alter": alter, "octave": octave})
    else:
        add(note, "rest")
    add(note, "duration", value.end - value.start)
    for tie in ties:
        add(note, "tie", type=tie)
    add(note, "voice", layer.voice)
    add(note, "type", value.type, **{"size": "cue"} if sound.only > 1 else {})
    if value.is_dotted:
        add(note, "dot")
    if has_sign and is_first:
        add(note, "accidental", _ACCIDENTALS[alter])
    if value.is_triplet:
        add_all(add(note, "time-modification"), {"actual-notes": 3, "normal-notes": 2})
    if layer.stem and sound.pitches:
        add(note, "stem", layer.stem)
    add(note, "staff", layer.staff)
    if beam and not place:
        add(note, "beam", beam, number="1")
    marks = [Element("tied", type=tie) for tie in ties]
    if marks := marks + ([] if place else _notations(value, sound, layer.voice)):
        add(note, "notations").extend(marks)
    for verse, words in sound.verses if is_first else ():
        _add_lyric(note, verse, words)
    return note


def _notations(value: Value, sound: Sound, voice: int) -> list[Element]:
    beat, slur = value.beat, sound.underlay.slur
    wanted = {
        ("slur", "start"): slur == "start" and value.start == sound.start,
        ("slur", "stop"): slur == "stop" and value.end == sound.end,
        ("tuplet", "start"): value.is_triplet and value.start == beat.start,
        ("tuplet", "stop"): value.is_triplet and value.end == beat.stop,
    }
    marks = [Element(tag, type=kind) for (tag, kind), is_wanted in wanted.items() if is_wanted]
    for mark in (mark for mark in marks if mark.tag == "slur"):
        mark.set("number", str(voice))
    if sound.is_staccato and (value.start, value.end) == (sound.start, sound.end):
        marks.append(Element("articulations"))
        add(marks[-1], "staccato")
    return marks


def _add_lyric(note: Element, verse: int, words: Underlay) -> None:
    if not words.text:
        return
    lyric = add(note, "lyric", number=str(verse))
    add(lyric, "syllabic", words.syllabic)
    ends_word = words.syllabic in ("single", "end")
    add(lyric, "text", words.text if ends_word else words.text.removesuffix("-"))
    if words.text.endswith("-") and not ends_word:
        lyric.set("id", HYPHEN_ID)
    # An extender would replace a hyphen, or run through a second verse's words on other notes.
    if words.slur and ends_word and verse == 1:
        add(lyric, "extend")
    if words.ending:
        add(lyric, words.ending)
