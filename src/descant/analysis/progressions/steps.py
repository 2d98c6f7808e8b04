"""One step a half bar: its chord as three tokens, and what the chord model is told there.

Pitch classes count from the tonic of the key or, in minor, of its relative major.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from descant.analysis.chroma import chroma
from descant.arrays import Floats, Ints, runs
from descant.music.chords import Chord, ChordSpan
from descant.music.keys import SCALES, Key
from descant.music.notes import Notes
from descant.music.sections import KINDS
from descant.music.song import Section
from descant.music.time import Grid

TRIAD, COLOUR, BASS = range(3)
_TRIADS = "", "m", "dim"
_QUALITIES = (  # for each triad: plain, with a minor seventh, with a major seventh, and suspended
    ("", "7", "maj7", "sus4"),
    ("m", "m7", "m", "sus4"),
    ("dim", "m7b5", "dim", "dim"),
)
SIZES = 12 * len(_TRIADS), len(_QUALITIES[0]), 3  # the bass has the root, the third or the fifth

UNTOLD = 0
# Each cue, and how many values it takes. Those from `pace` on may be UNTOLD.
CUES = {
    "half": 2,
    "triple": 2,
    "minor": 2,
    "has_tune": 2,
    "pace": 9,
    "kind": 1 + len(KINDS),
    "place": 1 + 8,  # bars since its section began
    "left": 1 + 5,  # bars until it ends
    "traditional": 1 + 2,
    "bright": 1 + 3,  # the song's share of major chords, against others of its mode
    "chromatic": 1 + 3,  # its share of chords from outside the key
    "restless": 1 + 3,  # how often its chords change
}
_HEARD = np.arange(-1, 5)  # the steps, counted from its own, whose tune a step is told
HEARD_SIZE = 24 * len(_HEARD)


@dataclass(frozen=True, eq=False)
class ChordSteps:
    """A song's half bars."""

    ticks: Ints  # one more than there are steps
    bars: Ints
    scales: Ints  # the pitch class that each step counts from
    cues: Ints  # (steps, CUES)
    tune: Floats  # (steps, 24): how long each pitch class is sung, and which is as the step begins

    @classmethod
    def of(cls, grid: Grid, keys: Sequence[Key], melody: Notes | None = None) -> Self:
        """`keys` has one for each bar. A bar of three beats is parted after the second."""
        lines = grid.downbeats
        beats = np.union1d(lines, (lines[:-1] + lines[1:] + 1) // 2)
        ticks = grid.beat_ticks[beats]
        bars = grid.bar_at(ticks[:-1])
        minor = np.array([key.mode == "minor" for key in keys])[bars]
        scales = (np.array([key.tonic for key in keys])[bars] + 3 * minor) % 12
        tune = np.zeros((len(bars), 2, 12), np.float32)
        if melody is not None:
            openings = np.column_stack([ticks[:-1], ticks[:-1] + np.diff(ticks) // 4]).ravel()
            tune[:, 0], tune[:, 1] = chroma(melody, ticks), chroma(melody, openings)[::2]
            tune = np.take_along_axis(tune, (scales[:, None, None] + np.arange(12)) % 12, 2)
        blank = cls(
            ticks, bars, scales, np.zeros((len(bars), len(CUES)), int), tune.reshape(-1, 24)
        )
        is_second, is_triple = ~np.isin(beats[:-1], lines), np.diff(lines)[bars] % 3 == 0
        return blank.told(half=is_second, triple=is_triple, minor=minor, has_tune=tune.any())

    def __len__(self) -> int:
        return len(self.bars)

    def cue(self, name: str) -> Ints:
        return self.cues[:, list(CUES).index(name)]

    def told(self, **values: ArrayLike) -> Self:
        """With these cues, each one value or one for each step."""
        cues = self.cues.copy()
        for name, value in values.items():
            cues[:, list(CUES).index(name)] = value
        return replace(self, cues=cues.clip(0, np.array([*CUES.values()]) - 1))

    def in_form(self, sections: Sequence[Section], bar_seconds: float) -> Self:
        """Told the tempo and the sections. The end of one of an odd length comes untold."""
        kind, place, left = np.zeros((3, len(self)), int)
        for section in sections:
            own = (self.bars >= section.bars.start) & (self.bars < section.bars.stop)
            kind[own] = 1 + KINDS.index(section.kind) if section.kind in KINDS else UNTOLD
            place[own] = 1 + (self.bars[own] - section.bars.start) % 8
            left[own] = (section.bars.stop - self.bars[own]) * (len(section.bars) % 2 == 0)
        pace = 1 + max(round(3 * np.log2(bar_seconds)), 0)
        return self.told(kind=kind, place=place, left=left, pace=pace)

    def heard(self, steps: Ints) -> Floats:
        """The tune at and around these steps: (..., HEARD_SIZE)."""
        around = steps[..., None] + _HEARD
        inside = (around >= 0) & (around < len(self))
        tune = self.tune[around.clip(0, len(self) - 1)] * inside[..., None]
        return tune.reshape(*steps.shape, HEARD_SIZE)

    def tokens(self, chords: Sequence[ChordSpan]) -> Ints:
        """(steps, fields) for the chord in the middle of each step, or else the one before."""
        spans = [(span.start_tick, span.chord) for span in chords if span.chord]
        middles = self.ticks[:-1] + np.diff(self.ticks) * 0.45
        which = np.searchsorted([start for start, _ in spans[1:]], middles, "right")
        pairs = zip(which.tolist(), self.scales.tolist(), strict=True)
        return np.array([tokens_of(spans[i][1].transposed(-scale)) for i, scale in pairs])

    def spans(self, tokens: Ints) -> tuple[ChordSpan, ...]:
        """The reverse: chords end to end."""
        pairs = zip(tokens.tolist(), self.scales.tolist(), strict=True)
        chords, ticks = [chord_of(*own).transposed(scale) for own, scale in pairs], self.ticks
        return tuple(
            ChordSpan(int(ticks[run.start]), int(ticks[run.stop]), chords[run.start])
            for run in runs([chord.symbol() for chord in chords])
        )


@cache
def chord_of(triad: int, colour: int = 0, bass: int = 0) -> Chord:
    """In C major or A minor."""
    shape, root = divmod(triad, 12)
    chord = Chord(root, _QUALITIES[shape][colour])
    is_inverted = bass and chord.quality != "sus4"
    return replace(chord, bass=(root + chord.intervals[bass]) % 12) if is_inverted else chord


@cache
def tokens_of(chord: Chord) -> tuple[int, int, int]:
    """The nearest that the model has. A chord with no third is given the scale's."""
    steps = set(chord.intervals)
    has_third = bool(steps & {3, 4})
    is_minor = 4 not in steps if has_third else (chord.root + 4) % 12 not in SCALES["major"]
    shape = is_minor + (is_minor and 6 in steps)
    colour = 3 if 5 in steps else 1 if 10 in steps else 2 if 11 in steps and not shape else 0
    bass = {3: 1, 4: 1, 6: 2, 7: 2}.get((chord.lowest - chord.root) % 12, 0)
    return 12 * shape + chord.root, colour, bass


def tones_of(chords: Sequence[Chord]) -> Floats:
    """(chords, 12), with a 1 for each pitch class of each."""
    return np.array([[n in chord.pitch_classes for n in range(12)] for chord in chords], float)


TRIAD_TONES = tones_of([chord_of(triad) for triad in range(SIZES[TRIAD])])
# For major and for minor, whose dominant may be major: whether each triad is in the key.
IN_KEY = np.tile(TRIAD_TONES[:, SCALES["major"]].sum(1) == 3, (2, 1))
IN_KEY[1, 4] = True
