"""Chord symbols as <harmony> elements, and back."""

import re
from dataclasses import replace
from xml.etree.ElementTree import Element, SubElement

from descant.formats.musicxml.document import number
from descant.music.harmony.chords import Chord
from descant.music.harmony.key import Key, pitch_class
from descant.music.harmony.qualities import intervals

_QUALITIES = {
    "major": "", "minor": "m", "augmented": "aug", "diminished": "dim", "power": "5",
    "dominant": "7", "major-seventh": "maj7", "minor-seventh": "m7", "major-minor": "mmaj7",
    "diminished-seventh": "dim7", "augmented-seventh": "aug7", "half-diminished": "m7b5",
    "major-sixth": "6", "minor-sixth": "m6", "suspended-second": "sus2", "suspended-fourth": "sus4",
    "dominant-ninth": "9", "major-ninth": "maj9", "minor-ninth": "m9",
    "dominant-11th": "11", "major-11th": "maj11", "minor-11th": "m11",
    "dominant-13th": "13", "major-13th": "maj13", "minor-13th": "m13",
    "Italian": "7no5", "French": "7b5", "German": "7", "Tristan": "m7b5",
}  # fmt: skip
_KINDS = {quality: kind for kind, quality in reversed(_QUALITIES.items())}


def read_harmony(harmony: Element) -> Chord | None:
    """None for "no chord"."""
    root, kind = _pitch_class(harmony, "root"), (harmony.findtext("kind") or "").strip()
    if root is None or kind == "none":
        return None
    bass = _pitch_class(harmony, "bass")
    chord = Chord(root, _QUALITIES.get(kind, ""), None if bass == root else bass)
    for degree in harmony.iterfind("degree"):
        alter = number(degree.findtext("degree-alter"))
        verb = "no" if degree.findtext("degree-type") == "subtract" else "" if alter else "add"
        sign = "#" if alter > 0 else "b" if alter < 0 else ""
        quality = f"{chord.quality}{verb}{sign}{number(degree.findtext('degree-value')):.0f}"
        if intervals(quality):
            chord = replace(chord, quality=quality)
    return chord


def harmony_element(chord: Chord, key: Key) -> Element:
    """For any chord that descant finds. A 7sus4 is a suspended fourth with a seventh added."""
    harmony, kind = Element("harmony"), chord.quality.replace("7sus", "sus")
    name, _, bass = chord.symbol(key).partition("/")
    _add_note_name(harmony, "root", name.removesuffix(chord.quality))
    SubElement(harmony, "kind", text=chord.quality).text = _KINDS[kind]
    if bass:
        _add_note_name(harmony, "bass", bass)
    if kind != chord.quality:
        degree = SubElement(harmony, "degree", {"print-object": "no"})
        for name, value in (("value", "7"), ("alter", "0"), ("type", "add")):
            SubElement(degree, f"degree-{name}").text = value
    return harmony


def alteration(name: str) -> int:
    return name.count("#") - name.count("b")


def _pitch_class(harmony: Element, role: str) -> int | None:
    step = (harmony.findtext(f"{role}/{role}-step") or "").strip()
    if not re.fullmatch("[A-G]", step):
        return None
    return (pitch_class(step) + round(number(harmony.findtext(f"{role}/{role}-alter")))) % 12


def _add_note_name(harmony: Element, role: str, name: str) -> None:
    element = SubElement(harmony, role)
    SubElement(element, f"{role}-step").text = name[0]
    if alter := alteration(name):
        SubElement(element, f"{role}-alter").text = str(alter)
