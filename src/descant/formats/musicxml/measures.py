"""What a file has written in each measure of each part. Ticks count from the measure's start."""

import io
import re
import zipfile
import zlib
from bisect import bisect_right
from dataclasses import dataclass, field, replace
from xml.etree.ElementTree import Element, ParseError, fromstring

from descant import limits
from descant.errors import DescantError
from descant.formats.midi import messages
from descant.formats.musicxml.elements import FORTE, HYPHEN_ID, VELOCITIES, number, read_harmony
from descant.music.chords import Chord
from descant.music.keys import Key
from descant.music.time import Meter

TICKS_PER_QUARTER = 480
_GRACE_TICKS = TICKS_PER_QUARTER // 8
_STEPS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
_BEAT_UNITS = {"whole": 4, "half": 2, "quarter": 1, "eighth": 0.5, "16th": 0.25}
_FASTEST_BPM = 10_000
_SNARE = 38
_VERSE_NUMBER = re.compile(r"^\d{1,2}[.)]\s*(?=\D)")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True, slots=True)
class WrittenNote:
    start: int
    end: int
    pitch: int
    velocity: int
    tied_on: bool  # to the next note
    is_grace: bool
    lyrics: dict[int, str]  # by verse; a word ends in a space, and a line in a line end
    own_velocity: int = 0  # which overrides the dynamics
    only: frozenset[int] = frozenset()  # the times round a repeat, if not all


@dataclass
class WrittenMeasure:
    meter: Meter
    length: int = 0
    notes: list[WrittenNote] = field(default_factory=list)
    chords: dict[int, Chord | None] = field(default_factory=dict)
    bpms: dict[int, float] = field(default_factory=dict)
    pedal: list[tuple[int, bool]] = field(default_factory=list)
    markers: dict[int, str] = field(default_factory=dict)
    key_signatures: dict[int, bytes] = field(default_factory=dict)

    @property
    def verses(self) -> set[int]:
        return {verse for note in self.notes for verse in note.lyrics}


class WrittenPart:
    """A part's measures, read in turn, with what carries over from one to the next."""

    def __init__(self, listing: Element, measures: list[Element]) -> None:
        limits.BARS.check(len(measures))
        self.name = " ".join(listing.findtext("part-name", "").split())
        program = round(number(listing.findtext("midi-instrument/midi-program")))
        self.program, self.is_drum = min(max(program - 1, 0), 127), False
        self._drum_keys = {
            instrument.get("id", ""): round(key) - 1
            for instrument in listing.iterfind("midi-instrument")
            if (key := number(instrument.findtext("midi-unpitched")))
        }
        self._placeholders = _placeholders(measures)
        self._dynamics: dict[int, int] = {}  # velocities, by tick of this measure
        self._divisions, self._transposition, self._velocity = 1.0, 0, 80
        self._measure = WrittenMeasure(Meter())
        self._now = self._onset = 0.0
        self.measures = list(map(self._read, measures))

    def _read(self, element: Element) -> WrittenMeasure:
        self._measure, self._now = WrittenMeasure(self._measure.meter), 0.0
        for child in element:
            match child.tag:
                case "note":
                    self._note(child)
                case "backup":
                    self._now = max(self._now - self._ticks(child, "duration"), 0)
                case "forward":
                    self._now += max(self._ticks(child, "duration"), 0)
                case "attributes":
                    self._attributes(child)
                case "harmony" if child.find("root") is not None or "none" in child.itertext():
                    tick = max(round(self._now + self._ticks(child, "offset")), 0)
                    chord = read_harmony(child)
                    self._measure.chords[tick] = chord and chord.transposed(self._transposition)
                case "direction" | "sound":
                    self._direction(child, max(round(self._now + self._ticks(child, "offset")), 0))
            self._measure.length = max(self._measure.length, round(self._now))
        if self._dynamics:
            self._apply_dynamics()
        return self._measure

    def _apply_dynamics(self) -> None:
        """A mark holds for every voice from its time on, wherever it stands in the file."""
        ticks, notes = sorted(self._dynamics), self._measure.notes
        levels = [self._velocity, *map(self._dynamics.pop, ticks)]
        notes[:] = (replace(x, velocity=levels[bisect_right(ticks, x.start)]) for x in notes)
        self._velocity = levels[-1]

    def _ticks(self, element: Element, tag: str) -> float:
        return number(element.findtext(tag)) * TICKS_PER_QUARTER / self._divisions

    def _note(self, note: Element) -> None:
        length = max(self._ticks(note, "duration"), 0)
        if note.find("chord") is None:
            self._onset, self._now = self._now, self._now + length
        pitch = self._pitch(note)
        if pitch is None or not 0 <= pitch < 128:
            return
        for marks in note.iter("dynamics"):
            self._direction(marks, round(self._onset))
        start, end = round(self._onset), round(self._onset + length)
        if is_grace := start == end:
            start -= _GRACE_TICKS
        tied_on = any(tie.get("type") == "start" for tie in (*note.iter("tie"), *note.iter("tied")))
        only = frozenset(map(int, re.findall(r"\d{1,2}", note.get("time-only", ""))))
        own = _lyrics(note), _velocity(note), only
        written = WrittenNote(start, end, pitch, self._velocity, tied_on, is_grace, *own)
        self._measure.notes.append(written)

    def _pitch(self, note: Element) -> int | None:
        """None for what is written but not played: rests, cues, slashes and placeholders."""
        is_cue = note.find("cue") is not None
        if is_cue or note.findtext("notehead") == "slash" or note in self._placeholders:
            return None
        if note.find("unpitched") is not None:
            self.is_drum = True
            named = [instrument.get("id", "") for instrument in note.iter("instrument")]
            return self._drum_keys.get(next(iter(named or self._drum_keys), ""), _SNARE)
        pitch = note.find("pitch")
        if pitch is None or (step := _STEPS.get((pitch.findtext("step") or "").strip())) is None:
            return None
        octave, alter = number(pitch.findtext("octave"), 4), number(pitch.findtext("alter"))
        return round(12 * (octave + 1) + step + alter) + self._transposition

    def _attributes(self, attributes: Element) -> None:
        if (divisions := number(attributes.findtext("divisions"))) >= 0.001:
            self._divisions = divisions
        if (transpose := attributes.find("transpose")) is not None:
            octaves = number(transpose.findtext("octave-change"))
            self._transposition = round(number(transpose.findtext("chromatic")) + 12 * octaves)
        if (time := attributes.find("time")) is not None:
            self._measure.meter = _meter(time) or self._measure.meter
        if abs(sharps := round(number(attributes.findtext("key/fifths"), 99))) <= 7:
            minor = attributes.findtext("key/mode") == "minor"
            key = Key((7 * sharps + 9 * minor) % 12, "minor" if minor else "major")
            sharps = key.transposed(self._transposition).sharps
            self._measure.key_signatures[0] = messages.key_signature(sharps, minor)

    def _direction(self, direction: Element, tick: int) -> None:
        measure = self._measure
        for mark in direction.iter():
            if mark.tag == "metronome":
                unit = _BEAT_UNITS.get(mark.findtext("beat-unit", ""), 1)
                unit *= 1 if mark.find("beat-unit-dot") is None else 1.5
                if 4 <= (bpm := unit * number(mark.findtext("per-minute"))) <= _FASTEST_BPM:
                    measure.bpms.setdefault(tick, bpm)
            elif mark.tag == "sound":
                if 4 <= (bpm := number(mark.get("tempo"))) <= _FASTEST_BPM:
                    measure.bpms[tick] = bpm
                if velocity := _velocity(mark):
                    self._dynamics[tick] = velocity
            elif mark.tag in VELOCITIES:
                self._dynamics.setdefault(tick, VELOCITIES[mark.tag])
            elif mark.tag == "pedal":
                moves = {"start": [True], "stop": [False], "change": [False, True]}
                measure.pedal += [(tick, down) for down in moves.get(mark.get("type", ""), [])]
            elif mark.tag == "rehearsal" and mark.text:
                measure.markers[tick] = mark.text


def _velocity(element: Element) -> int:
    """0 if it states none."""
    percent = number(element.get("dynamics"))
    return min(max(round(percent * FORTE / 100), 1), 127) if percent > 0 else 0


def _placeholders(measures: list[Element]) -> set[Element]:
    """The notes that only carry chord symbols, as in iReal Pro: odd heads, all on one line."""
    if all(measure.find("harmony") is None for measure in measures):
        return set()
    odd = {
        note
        for measure in measures
        for note in measure.findall("note")
        if note.findtext("notehead") in ("diamond", "none") or note.get("print-object") == "no"
        if note.find("pitch") is not None and note.find("lyric") is note.find(".//harmonic") is None
    }
    lines = {(note.findtext("pitch/step"), note.findtext("pitch/octave")) for note in odd}
    return odd if len(lines) == 1 else set()


def _meter(time: Element) -> Meter | None:
    """A sum such as 3+2/8 or 3/8 + 2/4 becomes one fraction."""
    fractions = [
        (sum(map(number, (beats.text or "").split("+"))), number(unit.text))
        for beats, unit in zip(time.iterfind("beats"), time.iterfind("beat-type"), strict=False)
    ]
    if not fractions or any(unit not in (1, 2, 4, 8, 16, 32, 64) for _, unit in fractions):
        return None
    denominator = max(unit for _, unit in fractions)
    numerator = round(sum(beats * denominator / unit for beats, unit in fractions))
    return Meter(0, numerator, round(denominator)) if 0 < numerator < 256 else None


def _lyrics(note: Element) -> dict[int, str]:
    lyrics: dict[int, str] = {}
    for place, lyric in enumerate(note.findall("lyric"), 1):
        text = " ".join(" ".join(part.text or "" for part in lyric.findall("text")).split())
        if not (text := _VERSE_NUMBER.sub("", text)):
            continue
        joins = [syllabic.text for syllabic in lyric.findall("syllabic")]
        # A hyphen in the text may be the spelling or only the join, so a dictionary decides.
        if not joins or joins[-1] not in ("begin", "middle") or text.endswith("-"):
            text += " "
        elif lyric.get("id", "").startswith(HYPHEN_ID):
            text += "-"
        if lyric.find("end-paragraph") is not None:
            text += "\n"
        elif lyric.find("end-line") is not None:
            text += "\r"
        verse = re.search(r"\d{1,2}$", lyric.get("number", ""))
        lyrics.setdefault(int(verse[0]) if verse else place, text)
    return lyrics


def parse_xml(data: bytes) -> Element:
    if data.startswith(b"PK"):
        data = _unzip(data)
    limits.XML_TAGS.check(data.count(b"<"))
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise DescantError("It defines XML entities, which no score needs.")
    try:
        root = fromstring(data.lstrip(b" \t\r\n"))
    except (ParseError, LookupError, ValueError) as error:
        raise DescantError(f"Its XML is damaged or cut short ({error}).") from error
    if root.tag not in ("score-partwise", "score-timewise"):
        raise DescantError("It is XML or HTML, but not a MusicXML score.")
    return root


def measures_by_part(root: Element) -> list[tuple[str, list[Element]]]:
    """Each part's id, with one element a measure."""
    if root.tag == "score-partwise":
        return [(part.get("id", ""), part.findall("measure")) for part in root.iterfind("part")]
    parts: dict[str, list[Element]] = {}
    for measure in root.iterfind("measure/part"):
        parts.setdefault(measure.get("id", ""), []).append(measure)
    return list(parts.items())


def _unzip(data: bytes) -> bytes:
    """The largest XML file is the score. The container's pointer to it is too often malformed."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            scores = [
                entry
                for entry in archive.infolist()
                if entry.filename.lower().endswith("xml")
                and not entry.filename.startswith(("META-INF", "__MACOSX"))
                and entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
            ]
            if not scores:
                raise DescantError("It is a zip archive with no MusicXML score in it.")
            with archive.open(max(scores, key=lambda entry: entry.file_size)) as file:
                score = file.read(limits.UNPACKED_BYTES.most + 1)
    except _ZIP_FAULTS as error:
        raise DescantError("Its zip archive is damaged or cut short.") from error
    limits.UNPACKED_BYTES.check(len(score))
    return score
