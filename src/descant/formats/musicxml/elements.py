"""What the reader and the writer share: small XML tools, and chord symbols as <harmony>."""

import re
from collections.abc import Mapping
from copy import deepcopy
from xml.etree.ElementTree import Element, SubElement

from descant.formats.text import one_line
from descant.music.chords import SEMITONES, Chord, intervals, standard_quality
from descant.music.keys import Key, alteration, pitch_class

# Any word is engraved with hyphens, so a syllable that is spelt with one says so in its id.
HYPHEN_ID = "hyphen-"
FORTE = 90  # the velocity that MusicXML calls 100
VELOCITIES = {
    "pppp": 10, "ppp": 16, "pp": 33, "p": 49, "mp": 64, "mf": 80, "f": 96, "ff": 112, "fff": 126,
    "ffff": 127, "fp": 49, "sfp": 49,
}  # fmt: skip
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
_KINDS = {quality: kind for kind, quality in _QUALITIES.items() if kind.islower()}
# Semitones above the root as a degree and its alteration, against a dominant chord.
_DEGREES = {
    **{step + by: (degree, by) for by in (1, -1, 0) for degree, step in SEMITONES.items()},
    **{3: (3, -1), 8: (5, 1), 15: (9, 1)},
}


def number(text: str | None, default: float = 0) -> float:
    try:
        value = float(text or default)
    except ValueError:
        return default
    return value if abs(value) < 1e9 else default


def add(parent: Element, tag: str, text: object = None, **attributes: str) -> Element:
    element = SubElement(parent, tag, attributes)
    element.text = None if text is None else one_line(str(text))
    return element


def add_all(parent: Element, children: Mapping[str, object]) -> None:
    for tag, text in children.items():
        add(parent, tag, text)


def read_harmony(harmony: Element) -> Chord | None:
    """As it is printed, where the print tells all of its notes. None for "no chord"."""
    root, bass = _note_name(harmony, "root"), _note_name(harmony, "bass")
    kind = harmony.find("kind")
    if not root or kind is None or (name := (kind.text or "").strip()) == "none":
        return None
    quality, printed = _QUALITIES.get(name, ""), kind.get("text")
    for degree in harmony.iterfind("degree"):
        step, alter = (round(number(degree.findtext(f"degree-{x}"))) for x in ("value", "alter"))
        verb = "#" if alter > 0 else "b" if alter < 0 else "add"
        change = f"{'no' if degree.findtext('degree-type') == 'subtract' else verb}{step}"
        quality += change if intervals(quality + change) else ""
    quality = re.sub(r"^(sus\d)add7", r"7\1", quality).replace("6add9", "6/9")
    tones = set(intervals(quality) or ()) if name in _QUALITIES else {0}
    if printed is None or not tones <= set(intervals(standard_quality(printed)) or ()):
        printed = f"({quality})" if quality.startswith(("b", "#")) else quality
    lowest = pitch_class(bass) if bass and pitch_class(bass) != pitch_class(root) else None
    return Chord(pitch_class(root), standard_quality(printed), lowest, (root, printed, bass))


def harmony_element(chord: Chord | None, key: Key) -> Element:
    """The nearest kind that MusicXML has, printed as typed, and the degrees that differ from it."""
    harmony = Element("harmony")
    if chord is None:
        add(add(harmony, "root"), "root-step", "C").set("text", "")
        add(harmony, "kind", "none").set("text", "N.C.")
        return harmony
    root, printed, bass = chord.spelled(key)
    tones = set(chord.intervals)

    def distance(quality: str) -> tuple[bool, int, bool]:
        """Programs disagree on an added seventh, so the kind has it if any can."""
        differing = tones ^ set(intervals(quality) or ())
        return bool(differing & {10, 11}), len(differing), not chord.quality.startswith(quality)

    quality = min(_KINDS, key=distance)
    _add_note_name(harmony, "root", root)
    add(harmony, "kind", _KINDS[quality]).set("text", printed)
    if bass:
        _add_note_name(harmony, "bass", bass)
    own = set(intervals(quality) or ())
    changes = [(x, "subtract") for x in own - tones] + [(x, "add") for x in sorted(tones - own)]
    for semitones, verb in changes:
        step, alter = _DEGREES[semitones]
        degree = {"degree-value": step, "degree-alter": alter, "degree-type": verb}
        add_all(SubElement(harmony, "degree", {"print-object": "no"}), degree)
    # Some programs print hidden degrees too. Where `7` and a printed `#9` say the same, let them.
    shown = deepcopy(harmony)
    next(shown.iter("kind")).set("text", quality)
    for each in shown.iter("degree"):
        each.attrib.clear()
    back = read_harmony(shown)
    is_same = back and back.typed == (root, printed, bass) and printed.startswith(quality)
    return shown if is_same and all(verb == "add" for _, verb in changes) else harmony


def _note_name(harmony: Element, role: str) -> str:
    step = (harmony.findtext(f"{role}/{role}-step") or "").strip()
    alter = min(max(round(number(harmony.findtext(f"{role}/{role}-alter"))), -2), 2)
    return step + "#" * alter + "b" * -alter if re.fullmatch("[A-G]", step) else ""


def _add_note_name(harmony: Element, role: str, name: str) -> None:
    element = add(harmony, role)
    add(element, f"{role}-step", name[0])
    if alter := alteration(name):
        add(element, f"{role}-alter", alter)
