"""Keys: their names, scales and spelling, and finding them by Krumhansl and Schmuckler's method."""

import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from descant.arrays import Floats
from descant.errors import DescantError
from descant.music.harmony.chroma import chroma, slice_notes, sounding, unit_rows
from descant.music.notes import Notes
from descant.music.score import KEY_SIGNATURE, Score
from descant.music.smoothing import best_labels

Mode = Literal["major", "minor"]
SCALES: dict[Mode, tuple[int, ...]] = {
    "major": (0, 2, 4, 5, 7, 9, 11),
    "minor": (0, 2, 3, 5, 7, 8, 10),
}
NOTE_NAME = r"[A-Ga-g][#♯b♭]{0,2}"

# The weight of each semitone above the tonic, in major and in minor.
Profiles = tuple[tuple[float, ...], tuple[float, ...]]
KRUMHANSL_KESSLER: Profiles = (
    (6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88),
    (6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17),
)
TEMPERLEY: Profiles = (
    (0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400),
    (0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330),
)

_FIFTHS = "FCGDAEB"
# These are in correlation with a profile; a change is set against a sum over bars.
_OUTER_BASS_WEIGHTS = np.array([0.2, 0.08])  # in the first bar and the last
_SIGNATURE_WEIGHT = 0.2
_FOREIGN_COST = 1.25
_FOREIGN_BAR_COST = 2.0
_NEIGHBOUR_COST = 0.15
_KEY_CHANGE_COST = 4.0


def pitch_class(name: str) -> int:
    """From a name that matches NOTE_NAME."""
    shift = sum(1 if sign in "#♯" else -1 for sign in name[1:])
    return (7 * (_FIFTHS.index(name[0].upper()) - 1) + shift) % 12


def _name_at(fifths: int) -> str:
    """The note that lies so many fifths above C."""
    sharps, letter = divmod(fifths + 1, 7)
    return _FIFTHS[letter] + "#" * sharps + "b" * -sharps


@dataclass(frozen=True, slots=True)
class Key:
    tonic: int  # a pitch class
    mode: Mode = "major"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `C`, `F#m`, `Bb major`, `e flat minor`, `A-min` and the like."""
        plain = re.sub(r"[\s_-]+", "", text)
        plain = re.sub("(?i)sharp", "#", re.sub("(?i)flat", "b", plain))
        match = re.fullmatch(f"({NOTE_NAME})(|M|(?i:maj|major)|(m|(?i:min|minor)))\\.?", plain)
        if not match:
            raise DescantError(f"{text!r} is not a key. Write one like C, F#m or 'Bb major'.")
        return cls(pitch_class(match[1]), "minor" if match[3] else "major")

    @property
    def name(self) -> str:
        return f"{self.spell(self.tonic)} {self.mode}"

    @property
    def sharps(self) -> int:
        """In the key signature; flats count as negative."""
        if self.mode == "major":
            return (7 * self.tonic + 5) % 12 - 5
        return (7 * self.tonic + 3) % 12 - 6

    @property
    def scale(self) -> tuple[int, ...]:
        """Seven pitch classes from the tonic up; minor is the natural minor."""
        return tuple((self.tonic + step) % 12 for step in SCALES[self.mode])

    @property
    def sung(self) -> frozenset[int]:
        """The pitch classes of a melody in this key: in minor, the raised sixth and seventh too."""
        return frozenset(self.scale) | {(self.tonic + 9) % 12, (self.tonic + 11) % 12}

    def spell(self, pitch: int) -> str:
        """A pitch's name in this key, such as `F#` or `Bb`."""
        # Twelve fifths in a row, from the flat second to the sharp fourth.
        lowest = self.sharps - (5 if self.mode == "major" else 2)
        fifths = lowest + (7 * pitch - lowest) % 12
        if pitch % 12 not in self.sung and not -6 <= fifths <= 10:
            fifths += 12 if fifths < 0 else -12  # B rather than Cb, and G rather than F##
        return _name_at(fifths)

    def transposed(self, semitones: int) -> Self:
        return type(self)((self.tonic + semitones) % 12, self.mode)


KEYS = tuple(Key(tonic, mode) for mode in SCALES for tonic in range(12))
# For each pitch class and key: whether it is neither in the scale nor the leading note.
_FOREIGN = np.array([[n not in (*k.scale, (k.tonic - 1) % 12) for k in KEYS] for n in range(12)])


def krumhansl_key(score: Score, profiles: Profiles = KRUMHANSL_KESSLER) -> Key:
    """The key whose profile correlates best with how long each pitch class is written to last."""
    return KEYS[_fits(_durations(score), profiles).argmax()]


def find_key(score: Score) -> Key:
    """The key of the whole piece, from its notes, its bass and any key signature."""
    fits = _tonal_fits(_durations(score), _bass(score))
    signed = next((e.data[2:4] for e in score.events if e.data[:2] == KEY_SIGNATURE), b"")
    if any(signed):  # Programs write C major when nobody has said.
        signatures = [bytes((key.sharps & 0xFF, key.mode == "minor")) for key in KEYS]
        fits += [_SIGNATURE_WEIGHT * (signature == signed) for signature in signatures]
    return KEYS[fits.argmax()]


def local_keys(score: Score) -> tuple[Key, ...]:
    """The key in each bar. A change must last several bars to count."""
    home, classes = find_key(score), chroma(score, score.grid.bar_ticks)
    # A key and its relative share a scale, so scales are found first, each by its major tonic.
    heard = unit_rows(np.sqrt(classes))
    fits = _fits(heard, TEMPERLEY)
    fits = np.maximum(fits[:, :12], np.roll(fits[:, 12:], 3, axis=1))
    fits -= _FOREIGN_BAR_COST * heard**2 @ _FOREIGN[:, :12]
    # Passages around the dominant or the subdominant seldom leave the key.
    fits[:, (fits.sum(axis=0).argmax() + np.array([5, 7])) % 12] -= _NEIGHBOUR_COST
    scales = best_labels(fits, _KEY_CHANGE_COST)
    if len(set(scales)) == 1:
        return (home,) * len(scales)
    in_c = (scales[:, None] + np.arange(12)) % 12
    classes, bass = (np.take_along_axis(rows, in_c, axis=1) for rows in (classes, _bass(score)))
    by_key = dict(zip(KEYS, _tonal_fits(classes.sum(axis=0), bass), strict=True))
    relative = max(Key(0, "major"), Key(9, "minor"), key=by_key.__getitem__)
    return tuple(map(relative.transposed, scales.tolist()))


def _tonal_fits(durations: Floats, bass: Floats) -> Floats:
    """Profiles favour any chord that lasts, and hardly tell a key from its relative. So notes
    outside the scale count against a key, and the first and last bass notes count for it."""
    outer = bass[bass.sum(axis=1) > bass.sum(axis=1).max() / 3][[0, -1]]
    for_tonic = _OUTER_BASS_WEIGHTS @ (outer / outer.sum(axis=1, keepdims=True))
    foreign = np.sqrt(durations / durations.sum() @ _FOREIGN)
    return _fits(durations, TEMPERLEY) + np.tile(for_tonic, 2) - _FOREIGN_COST * foreign


def _bass(score: Score) -> Floats:
    return chroma(slice_notes(sounding(score)).bass_line, score.grid.bar_ticks)


def _durations(score: Score) -> Floats:
    notes = Notes.join(part.notes for part in score.pitched_parts)
    if not (notes.end > notes.start).any():
        raise DescantError("There are no pitched notes to find a key from. Name one with --key.")
    return np.bincount(notes.pitch % 12, notes.end - notes.start, 12).astype(float)


def _fits(durations: Floats, profiles: Profiles) -> Floats:
    """The correlation of pitch-class durations (..., 12) with each of KEYS (..., 24)."""

    def standard(rows: Floats) -> Floats:
        return unit_rows(rows - rows.mean(axis=-1, keepdims=True))

    rolled = np.array([np.roll(profile, tonic) for profile in profiles for tonic in range(12)])
    return standard(durations) @ standard(rolled).T
