"""What follows the root in a chord symbol: `m7b5`, `maj9`, `7sus4`, `6/9`, `add9`, `7(#11)`."""

import re
from functools import lru_cache

# Each way of writing a sign, in the order in which they must be tried.
_SPELLINGS = (
    (r"[()\s,]", ""),
    ("♯", "#"),
    ("♭", "b"),
    (r"[Δ∆△^](?!\d)", "maj7"),
    (r"^(?:(?i:min(?:or)?)|mi|[-−–])", "m"),
    (r"(?i:maj(?:or)?)|[Mm]a(?!dd)|[MΔ∆△^]", "maj"),
    (r"^maj(?=$|6|add)", ""),
    (r"^[øØ]7?", "m7b5"),
    (r"^(?:[°º]|o(?!mit)|(?i:dim))", "dim"),
    (r"^(?:\+5?|(?i:aug))", "aug"),
    (r"(?<=.)(?:\+|aug)(?!\d)", "#5"),
    (r"\+", "#"),
    (r"[-−–]", "b"),
    (r"^69|(?<=m)69", "6/9"),
    (r"(?i:add)", "add"),
    (r"^2$", "add9"),
    (r"^4$", "sus4"),
    (r"(?i:sus)(?![24])", "sus4"),
    (r"(?i:sus)", "sus"),
    ("omit", "no"),
)
_SHAPE = re.compile(r"(m(?!aj)|dim|aug)?(maj)?(6/9|13|11|[5679])?(.*)")
_CHANGE = re.compile(r"(sus|add|no|)([#b]?)(13|11|[2-79])|alt")
_SEMITONES = {1: 0, 2: 2, 3: 4, 4: 5, 5: 7, 6: 9, 7: 10, 9: 14, 11: 17, 13: 21}
_TRIADS = {None: (4, 7), "m": (3, 7), "dim": (3, 6), "aug": (4, 8)}
_EXTENSIONS = {"6": (6,), "6/9": (6, 9), "7": (7,), "9": (7, 9), "11": (7, 9, 11), "13": (7, 9, 13)}


def standard_quality(typed: str) -> str:
    """The one spelling that descant writes: `-7` and `min7` are `m7`."""
    for pattern, sign in _SPELLINGS:
        typed = re.sub(pattern, sign, typed)
    return typed


@lru_cache(maxsize=256)
def intervals(quality: str) -> tuple[int, ...] | None:
    """Semitones above the root for a standard quality, or None if it isn't one."""
    shape = _SHAPE.fullmatch(quality)
    if not shape or _CHANGE.sub("", shape[4]):
        return None
    triad, major_seventh, extension, changes = shape.groups()
    tones = dict(zip((1, 3, 5), (0, *_TRIADS[triad]), strict=True))  # by degree
    tones |= {degree: _SEMITONES[degree] for degree in _EXTENSIONS.get(extension, ())}
    if 7 in tones:
        tones[7] = 11 if major_seventh else 9 if triad == "dim" else 10
    if extension == "5" or (extension == "11" and not triad):
        del tones[3]  # a power chord has none, and an eleventh would clash with it
    for change in _CHANGE.finditer(changes):
        _alter(tones, change)
    return tuple(sorted(set(tones.values())))


def _alter(tones: dict[int, int], change: re.Match[str]) -> None:
    verb, sign, degree = change.groups()
    if change[0] == "alt":
        tones |= {5: 8, 7: 10, 9: 13}
    elif verb == "no":
        tones.pop(int(degree), None)
    else:
        if verb == "sus":
            tones.pop(3, None)
        tones[int(degree)] = _SEMITONES[int(degree)] + (sign == "#") - (sign == "b")
