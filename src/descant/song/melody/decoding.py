"""A batch of drafts of one line, drawn a note at a time, and the rules that they keep."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from descant.arrays import Bools, Floats, Ints
from descant.nn.sampling import Rule
from descant.song.melody.features import LineBatch, NextNotes
from descant.song.melody.steps import FIELD_NAMES, LENGTH, PITCH, RUNS_ON, WAIT, Cues, Steps
from descant.song.melody.tune import (
    NOTE,
    QUARTER,
    SIXTEENTH,
    TRIPLET,
    BackingFeatures,
    Tune,
)

LONGEST_MELISMA = 5  # notes
KEPT_FIELDS = {"rhythm": (WAIT, RUNS_ON, LENGTH), "pitches": (RUNS_ON, PITCH)}
_HEARD = 0.4  # of the strongest pitch class
_ANTICIPATION = QUARTER // 2
_HELD = 3 * QUARTER // 2


class TuneState(Rule):
    """What has been drawn so far, which the decoder and the other rules read.

    A melisma makes some rows longer than others. A finished row draws its last syllable again
    until all are done, and those notes are thrown away.
    """

    def __init__(
        self, band: BackingFeatures, centre: int, cues: Cues, last: Tune, rows: int
    ) -> None:
        self.band, self.centre, self.cues, self.rows = band, centre, cues, rows
        self.syllable = np.zeros(rows, np.int64)
        self.melisma = np.zeros(rows, np.int64)  # notes that this syllable has had already
        self.done = np.zeros(rows, bool)
        self._last = last.repeat(rows)
        self._past = [self.steps(np.zeros((rows, 0), np.int64))]  # a blank, so that none is empty
        self._owners = [np.full(rows, rows)]
        self._options: tuple[Ints, Steps] | None = None

    def steps(self, drawn: Ints) -> Steps:
        """The current step of each row, with the fields drawn so far."""
        notes = np.zeros(self.rows, NOTE)
        steps = Steps(self.band, self.centre, self.cues[self.syllable], self._last, notes)
        for field, tokens in enumerate(drawn.T):
            notes[FIELD_NAMES[field]] = steps.zero(field) + tokens
        return steps

    def options(self, drawn: Ints) -> Steps:
        """The current steps with every value of the next field: notes are (tokens, rows)."""
        if self._options is None or self._options[0] is not drawn:
            self._options = drawn, self.steps(drawn).options(drawn.shape[1])
        return self._options[1]

    def next_notes(self, drawn: Ints) -> NextNotes:
        return NextNotes(self.lines, self.options(drawn))

    def advance(self, step: Ints) -> None:
        steps = self.steps(step)
        self._past.append(steps)
        self._owners.append(np.where(self.done, self.rows, np.arange(self.rows)))
        closes = steps.notes["runs_on"] == 0
        self.done = self.done | (closes & (steps.cues["left"] == 0))
        self.syllable = self.syllable + (closes & ~self.done)
        self.melisma = np.where(closes, 0, self.melisma + 1)
        self._last = np.where(self.done, self._last, steps.notes)

    @property
    def count(self) -> int:
        """The steps drawn so far."""
        return len(self._past) - 1

    @property
    def lines(self) -> LineBatch:
        cues, last, notes = (
            np.concatenate([getattr(steps, name) for steps in self._past], dtype=dtype)
            for name, dtype in (("cues", self.cues.dtype), ("last", NOTE), ("notes", NOTE))
        )
        steps = Steps(self.band, self.centre, cues, last, notes)
        return LineBatch(steps, np.concatenate(self._owners), self.rows)


@dataclass
class SyllableGrammar(Rule):
    """A word is sung in one breath, as is any `the` or `from` before it, and a melisma ends."""

    state: TuneState

    def allowed(self, drawn: Ints) -> Bools | None:
        steps, field = self.state.options(drawn), drawn.shape[1]
        if field == WAIT:
            may_rest = steps.starts_word & (steps.last["runs_on"] == 0) & (steps.cues["led"] == 0)
            return (may_rest | (steps.notes["onset"] == steps.now)).T
        if field == RUNS_ON:
            return (self.state.melisma + steps.notes["runs_on"] < LONGEST_MELISMA).T
        if field == PITCH:  # a syllable that carries on at the same pitch is just a longer note
            return ((steps.last["runs_on"] == 0) | (steps.notes["pitch"] != steps.last["pitch"])).T
        return None


@dataclass
class InSlot(Rule):
    """Every syllable is sung between two pulses, and lasts at least `shortest`."""

    state: TuneState
    earliest: int
    latest: int
    shortest: int

    def allowed(self, drawn: Ints) -> Bools | None:
        steps, field = self.state.options(drawn), drawn.shape[1]
        onset, end, runs_on = (steps.notes[name] for name in ("onset", "end", "runs_on"))
        to_come = len(self.state.cues) - 1 - self.state.syllable + runs_on
        limit = self.latest - self.shortest * to_come  # for this note's end
        if field in (WAIT, RUNS_ON):
            return ((onset >= self.earliest) & (onset + self.shortest <= limit)).T
        if field == LENGTH:
            return ((end >= onset + self.shortest) & (end <= limit)).T
        return None


@dataclass
class InVocalRange(Rule):
    """Every note is in the singer's range."""

    state: TuneState
    lowest: int
    highest: int

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] != PITCH:
            return None
        pitch = self.state.options(drawn).notes["pitch"]
        return ((pitch >= self.lowest) & (pitch <= self.highest)).T


@dataclass
class OnPulseGrid(Rule):
    """Notes start and end on a sixteenth or an eighth-note triplet."""

    state: TuneState

    def allowed(self, drawn: Ints) -> Bools | None:
        if (field := drawn.shape[1]) not in (WAIT, LENGTH):
            return None
        at = self.state.options(drawn).notes[FIELD_NAMES[field]]
        return ((at % SIXTEENTH == 0) | (at % TRIPLET == 0)).T


@dataclass
class KeepTune(Rule):
    """Some fields of each note are those of an old tune, and all of its notes find room."""

    state: TuneState
    tune: Tune
    fields: tuple[int, ...]
    latest: int
    shortest: int

    def allowed(self, drawn: Ints) -> Bools | None:
        field, note = drawn.shape[1], self.state.count
        options = self.state.options(drawn).notes[FIELD_NAMES[field]].T
        if field in self.fields:
            return np.asarray(options == self.tune[FIELD_NAMES[field]][note])
        to_come = len(self.tune) - note - (field == LENGTH)
        return None if field == PITCH else options <= self.latest - self.shortest * to_come


@dataclass
class FollowTune(Rule):
    """Leans towards an earlier tune's onsets, ends and pitches, as a later verse does."""

    state: TuneState
    tune: Tune  # moved to this line's bars and key
    pull: float  # nats
    pitch_pull: float

    def logit_bias(self, drawn: Ints) -> Floats | None:
        steps, field = self.state.options(drawn), drawn.shape[1]
        notes, tune, left = steps.notes, self.tune, steps.cues["left"]
        if field == WAIT:
            return self.pull * np.isin(notes["onset"], tune["onset"]).T
        if field == LENGTH:
            # The notes still to come should find about as many of the tune's onsets left.
            onsets_left = len(tune) - np.searchsorted(tune["onset"], notes["end"])
            slack = abs(len(tune) - len(self.state.cues))
            spare = np.maximum(abs(onsets_left - left - notes["runs_on"]) - slack, 0)
            return (self.pull * np.isin(notes["end"], tune["end"]) - np.minimum(spare, 3)).T
        if field == PITCH:
            middle = notes["onset"] + np.minimum((notes["end"] - notes["onset"]) // 2, SIXTEENTH)
            sounding = (np.searchsorted(tune["onset"], middle, side="right") - 1).clip(min=0)
            sounding[(left == 0) & (notes["runs_on"] == 0)] = -1
            return self.pitch_pull * (notes["pitch"] == tune["pitch"][sounding]).T
        return None


@dataclass(frozen=True)
class FinalNote:
    """How a song ends: on a held tonic, where the band comes home."""

    band: BackingFeatures
    arrival: int  # the pulse before which the last note doesn't start
    stop: int  # the bar line by which it ends

    @classmethod
    def of(cls, band: BackingFeatures, start: int, stop: int) -> Self:
        """For a last line between these bar lines. It takes one more bar if home is only there."""
        bar = int(band.bar_at(stop - 1))
        lines = band.bar_lines[bar : bar + 3].tolist()
        halves = [(a, (a + b) // 2, b) for a, b in pairwise(lines)]
        edges = np.array(halves)
        first, second, *after = band.is_home(edges[:, :2].ravel(), edges[:, 1:].ravel())
        # The tonic chord may last the bar over a bass that moves to its fifth, or that stops.
        heard = np.flatnonzero(band.harmony(edges[:1, 1:])[0, :12] > _HEARD)
        stays = np.isin((heard + 3 * band.minor) % 12, (0, 4 - band.minor, 7)).all()
        if second or (first and stays):
            return cls(band, (lines[0] if first else halves[0][1]) - _ANTICIPATION, stop)
        if after and after[0]:
            return cls(band, stop - _ANTICIPATION, lines[2])
        return cls(band, start - QUARTER, stop)

    def is_met(self, tune: Tune) -> bool:
        onset, end, pitch = (tune[name][-1:] for name in ("onset", "end", "pitch"))
        (rank,) = self.finality(onset, end)
        in_place = (onset >= self.arrival) & (end - onset >= _HELD)
        return bool(in_place & (rank[pitch % 12] == rank.max()))

    def finality(self, onset: Ints, end: Ints) -> Floats:
        """How well each pitch class would end the song: (n, 12).

        Best is the tonic, then the rest of its chord, then any other; each if the band plays it.
        """
        band = self.band
        degree = (np.arange(12) - band.scales[band.bar_at(onset)][:, None]) % 12
        heard = band.harmony(np.stack([onset, end], -1))
        above_tonic = (degree + 3 * band.minor) % 12
        tonic, triad = above_tonic == 0, np.isin(above_tonic, (4 - band.minor, 7))
        is_played = np.take_along_axis(heard, degree, 1) > _HEARD
        return is_played * (1 + 4 * tonic + 2 * triad) + tonic / 2


@dataclass
class Cadence(Rule):
    """A last syllable that comes early is held, and carries on to the final note."""

    state: TuneState
    ending: FinalNote

    def allowed(self, drawn: Ints) -> Bools | None:
        steps, field, arrival = self.state.options(drawn), drawn.shape[1], self.ending.arrival
        onset, end, pitch, runs_on = (steps.notes[x] for x in ("onset", "end", "pitch", "runs_on"))
        earlier = steps.cues["left"] > 0
        if field == RUNS_ON:
            return (earlier | (runs_on == (onset < arrival))).T
        if field == LENGTH:
            arrives = (end >= arrival) & (end <= arrival + _ANTICIPATION)
            return (earlier | np.where(runs_on, arrives, end - onset >= _HELD)).T
        if field == PITCH:
            rank = self.ending.finality(onset[0], end[0]).T
            is_best = np.take_along_axis(rank, pitch % 12, 0) == rank.max(0)
            return (earlier | (runs_on > 0) | is_best).T
        return None
