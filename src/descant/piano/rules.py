"""Decoding rules that keep the piano playable and musical, whatever features are asked for."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from descant.arrays import Bools, Floats, Ints
from descant.music.notes import TimedNotes
from descant.nn.sampling import Rule
from descant.piano import tokens
from descant.piano.chunk import CHUNK_NOTES, FINGERS, HAND_SPAN, TOGETHER_SECONDS
from descant.piano.closing import LastChord
from descant.piano.decoding import DecodingState
from descant.piano.measures import Dissonances
from descant.piano.scoring import SCORING
from descant.piano.tokens import DURATION, DURATIONS, PITCH, PITCHES, SHIFT, SIZES

REACH_SECONDS = 0.09  # a hand can't move between notes as close as this
SHORTEST_HEARD = 0.085  # seconds; two such notes can't start together without overlapping
CATCH_UP_SECONDS = 0.03  # that a fast line may gain on each note
TUNE_NOTES, FREE_STRIKES = 48, 3  # Of so many latest notes, a tune may give so many to a pitch.
HIGHEST_BASS = 52  # of a last chord
CUE_NOTES = 4  # the latest pitches, whose earlier sequel a loop would repeat


def struck_near(notes: TimedNotes, now: Floats) -> Floats:
    """The pitches that a hand is busy with at (rows, 1) times, and infinity for the others."""
    return np.where(abs(notes.start - now) < REACH_SECONDS, notes.pitch, np.inf)


def within_reach(down: Floats, hands: int) -> Bools:
    """(rows, 88): the keys that can be struck along with (rows, any) others. Infinity is none."""
    down = np.sort(down)[:, : np.isfinite(down).sum(1).max()]
    keys = np.empty((len(down), len(PITCHES), down.shape[1] + 1))
    keys[..., :-1], keys[..., -1] = down[:, None], PITCHES
    for _ in range(hands):  # each from the lowest key that is left
        keys.sort()
        keys[(keys <= keys[..., :1] + HAND_SPAN) & (np.arange(keys.shape[-1]) < FINGERS)] = np.inf
    return np.isinf(keys).all(-1) & (down[..., None] != PITCHES).all(1)


def unblurred(notes: TimedNotes) -> TimedNotes:
    """Each note let go where a later one clashes with it, as at a change of pedal."""
    end = notes.end.copy()
    for lag in range(1, CHUNK_NOTES):
        early, late = notes[:-lag], notes[lag:]
        clashes = Dissonances.intervals[(early.pitch - late.pitch) % 12]
        is_cut = clashes & (late.start - early.start >= SHORTEST_HEARD)
        end[:-lag] = np.minimum(end[:-lag], np.where(is_cut, late.start, np.inf))
    return replace(notes, end=end)


@dataclass
class TwoHands(Rule):
    """Keeps every attack within reach. Among fixed notes, `WithinBounds` does."""

    state: DecodingState
    earlier: TimedNotes  # (rows, notes): the latest before the draw's chunk

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] > PITCH:
            return None
        start, last = self.state.partial(drawn).note.start, self.state.last
        if drawn.shape[1] == PITCH:
            return self._keys(start)
        # No note may join an attack that has no key left for it.
        free = self._keys(last.start)
        is_full = ~(free & (last.pitch < PITCHES)).any(1, keepdims=True)
        must_move = ~free.any(1, keepdims=True) & (start < last.start + REACH_SECONDS)
        return ~(must_move | (is_full & (start <= last.start)))

    def _keys(self, now: Floats) -> Bools:
        chunk = self.state.chunk
        down = np.hstack([struck_near(x, now) for x in (self.earlier, chunk.notes)])
        keyboard = np.bincount(chunk.keyboard - tokens.LOWEST, minlength=len(PITCHES))
        return within_reach(down, 2) & (keyboard > 0)


class Audible(Rule):
    """Bans blips, which would pass a test of overlapping notes by being too short to overlap."""

    def allowed(self, drawn: Ints) -> Bools | None:
        return DURATIONS >= SHORTEST_HEARD if drawn.shape[1] == DURATION else None


@dataclass
class SingleLine(Rule):
    """Keeps `melody-only` a melody. It bans blips, and leans towards notes that sing.

    Where speed is asked for, each note ends in time for the next instead.
    """

    rate: Floats  # (rows, 1): the notes a second that are asked for, or 0

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] != DURATION:
            return None
        gap = 1 / np.maximum(self.rate, 1e-3)
        longest = np.maximum(gap / 2, gap - CATCH_UP_SECONDS) + TOGETHER_SECONDS
        return (np.minimum(SHORTEST_HEARD, 0.7 * longest) <= DURATIONS) & (longest >= DURATIONS)

    def logit_bias(self, drawn: Ints) -> Floats | None:
        if drawn.shape[1] != DURATION:
            return None
        shortness = np.minimum(np.log(DURATIONS / SCORING.singing_seconds), 0)
        return np.asarray(SCORING.short_note_penalty * shortness * (self.rate == 0))


class RepetitionPenalty(Rule):
    """Leads rows that loop away from the pitch that would carry their echo on.

    It is a bias, not a ban, so the music turns off only where the model sees another way to go.
    """

    def __init__(self, pitches: Ints, loops: Floats) -> None:
        """`pitches` is each row's latest, (rows, notes), and `loops` is how stuck it is."""
        self.tokens = tokens.on_keyboard(pitches) - tokens.LOWEST
        nats = SCORING.repetition_penalty + SCORING.repetition_growth * loops
        self.nats = np.where(loops > 0, nats, 0)[:, None]

    def logit_bias(self, drawn: Ints) -> Floats | None:
        if drawn.shape[1] != PITCH:
            return None
        runs = sliding_window_view(self.tokens, CUE_NOTES + 1, 1)
        rows, places = np.nonzero((runs[..., :-1] == self.tokens[:, None, -CUE_NOTES:]).all(-1))
        echo = np.zeros((len(drawn), SIZES[PITCH]))
        echo[rows, runs[rows, places, -1]] = 1
        return -self.nats * echo

    def advance(self, step: Ints) -> None:
        self.tokens = np.column_stack([self.tokens, step[:, PITCH]])


@dataclass
class MovingTune(Rule):
    """Leads the top voice off a pitch that it has dwelt on. Over given chords, it would stay."""

    state: DecodingState
    pitches: Ints  # (rows, notes): those before the latest, which each new step adds

    def logit_bias(self, drawn: Ints) -> Floats | None:
        if drawn.shape[1] != PITCH:
            return None
        self.pitches = np.hstack([self.pitches, self.state.last.pitch])[:, -TUNE_NOTES:]
        is_high = np.quantile(self.pitches, 0.8, axis=1, keepdims=True) <= PITCHES
        strikes = (self.pitches[..., None] == PITCHES).sum(1)
        return np.asarray(-SCORING.dwelling_penalty * (strikes - FREE_STRIKES).clip(0) * is_high)


@dataclass
class OverTheBass(Rule):
    """Keeps a bass that is fixed the lowest voice."""

    state: DecodingState
    bass: TimedNotes

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] != PITCH:
            return None
        now = self.state.partial(drawn).note.start
        latest = np.searchsorted(self.bass.start, now + TOGETHER_SECONDS) - 1
        return self.bass.pitch[latest.clip(0)] < PITCHES


@dataclass
class OnTheTonic(Rule):
    """The tonic in the bass, as soon as it may come, and then only its triad above it."""

    state: DecodingState
    region: LastChord

    def allowed(self, drawn: Ints) -> Bools | None:
        chunk, key = self.state.chunk, self.region.key
        if drawn.shape[1] == SHIFT and not len(chunk.notes):
            start = self.state.partial(drawn).note.start
            start = np.where(start >= self.region.start - 1e-9, start, np.inf)
            return np.asarray(start == start.min(1, keepdims=True))
        if drawn.shape[1] != PITCH:
            return None
        if len(chunk.notes):
            top = max(self.region.before.pitch[-CHUNK_NOTES:].max(), HIGHEST_BASS) + HAND_SPAN
            is_tone = np.isin(PITCHES % 12, key.scale[:5:2]) & (top >= PITCHES)
            return is_tone & (chunk.notes.pitch[:, :1] < PITCHES)
        return (key.tonic == PITCHES % 12) & (max(HIGHEST_BASS, chunk.keyboard[0] + 11) >= PITCHES)
