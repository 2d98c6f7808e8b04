"""Endings: a phrase that reaches the dominant, and then the tonic chord, held."""

from dataclasses import dataclass, field, replace
from math import ceil
from typing import Self

import numpy as np

from descant.arrays import Floats
from descant.music.chords import Chord, ChordSpan
from descant.music.keys import Key
from descant.music.notes import TimedNotes
from descant.piano.prime import Prime
from descant.piano.region import Bounds, Fixed, Region
from descant.piano.scoring import SCORING
from descant.piano.tokens import DURATIONS, Quantizer

PHRASE_SECONDS, HELD_SECONDS = 4.5, (2.0, 4.0)  # about so long up to the last chord, and in it
CHORD_CANDIDATES, CHORD_NOTES, CHORD_SECONDS = 12, 10, 3.5  # The chord may be broken.
LIFT_SECONDS = 0.1
RECENT_NOTES = 100  # in which a minor key's leading note is looked for


@dataclass(frozen=True)
class Cadence(Region):
    """A closing phrase. The tonic chord of its `key` falls at `until`."""

    key: Key = field(default_factory=lambda: Key(0))

    @classmethod
    def of(cls, region: Region, key: Key, prime: Prime) -> Self:
        """Whole bars, on a grid. The last has the dominant."""
        ringing = min(region.before.end.max() - region.start, DURATIONS[-1])  # It is waited out.
        bar, until = PHRASE_SECONDS / 2, region.start + max(PHRASE_SECONDS, ringing)
        if prime.analysis.is_steady:
            bar = prime.bar_seconds(region.start)
            bars = max(round(PHRASE_SECONDS / bar), ceil(ringing / bar), 2)
            until = prime.after_bars(region.start, bars)
        tempo = prime.score.tempo
        first, arrival, last = tempo.ticks([until - bar, until, until + bar]).tolist()
        tonic = Chord(key.tonic, "m" * (key.mode == "minor"))
        chords = (
            ChordSpan(first, arrival, dominant(key, region.before)),
            ChordSpan(arrival, last, tonic),
        )
        place = region.request, region.before, region.start, until, True, None
        return cls(*place, Fixed().with_chords(chords, tempo), Bounds(is_under=True), key=key)

    def lifted(self) -> Self:
        """Without any notes so late that the hands couldn't get from them to the last chord."""
        return replace(self, notes=self.notes[self.notes.start < self.until - LIFT_SECONDS])


@dataclass(frozen=True)
class LastChord(Region):
    key: Key = field(default_factory=lambda: Key(0))

    @classmethod
    def of(cls, phrase: Cadence) -> Self:
        request = replace(phrase.request, notes=CHORD_NOTES)
        return cls(request, phrase.lifted().music, phrase.until, key=phrase.key)


def dominant(key: Key, music: TimedNotes) -> Chord:
    """V7; or VII, in a minor key whose leading note the music hasn't used of late."""
    is_modal = key.mode == "minor" and (key.tonic - 1) % 12 not in music.pitch[-RECENT_NOTES:] % 12
    return Chord(key.scale[6]) if is_modal else Chord(key.scale[4], "7")


def closed(phrase: Cadence, notes: TimedNotes, stops: Floats, quantizer: Quantizer) -> Cadence:
    """With the best of (rows, notes) last chords, cut where the model is surest that it `stops`."""
    degrees = (notes.pitch - phrase.key.tonic) % 12
    is_whole = np.isin(degrees, (3, 4)).cumsum(1).astype(bool) & (np.arange(CHORD_NOTES) >= 2)
    is_rooted = (np.maximum.accumulate(notes.pitch, 1) - phrase.key.tonic) % 12 == 0
    is_usable = np.isin(notes.pitch % 12, phrase.key.scale[:5:2]).cumprod(1).astype(bool)
    is_usable &= notes.start <= notes.start[:, :1] + CHORD_SECONDS
    scores = np.log(stops + 1e-9) + SCORING.tonic_on_top * is_rooted
    best = np.lexsort([x.ravel() for x in (scores, is_whole, is_usable)])[-1]
    row, last = divmod(int(best), CHORD_NOTES)
    held = notes[row, : last + 1]
    silence = held.start[-1] + np.clip(np.median(held.end - held.start), *HELD_SECONDS)
    held = replace(held, end=quantizer.ends(held.start, np.full(len(held), silence)))
    return replace(phrase, notes=TimedNotes.join([phrase.lifted().notes, held]).restruck())
