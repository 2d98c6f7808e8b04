"""Finding what a record states in notes that a DAW may have edited.

Keys and chords are kept with the pitch classes that sounded under them, so that they move with a
transposition and lapse where the music was rewritten. A piece's sections are kept with a few of
their notes, so that they follow when bars are moved.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from typing import Any

import numpy as np

from descant.analysis.chroma import chroma
from descant.arrays import Floats, Ints, unit_rows
from descant.formats.midi.vocal import VOCAL_NAME
from descant.music.chords import Chord, ChordSpan
from descant.music.editing import harmony_transposed
from descant.music.keys import Key, KeyChange
from descant.music.notes import Notes
from descant.music.score import CONTINUATION, Score
from descant.music.take import Span

_SAME_MUSIC = 0.95  # the correlation of pitch classes at which a key or a chord still stands
_ANCHORS = 16  # notes of a section, by which it is found again


def bar_anchors(score: Score) -> dict[str, Any] | None:
    if not (grid := score.own_grid and score.own_grid.until(score.end_tick)):
        return None
    beats = {"beat_ticks": grid.beat_ticks, "downbeats": grid.downbeats}
    return beats | {"is_tracked": grid.is_tracked, "first_onset": first_onset(score)}


def first_onset(score: Score) -> int:
    return min((int(part.notes.start[0]) for part in score.parts if len(part.notes)), default=0)


def _drawn(score: Score) -> Notes:
    return Notes.join(part.notes for part in score.parts if part.name == CONTINUATION)


def span_anchors(score: Score, spans: Sequence[Span]) -> dict[str, Any]:
    """The (tick, pitch) of notes from all through each span."""
    drawn = _drawn(score)
    own = (drawn[(x.start_tick <= drawn.start) & (drawn.start < x.end_tick)] for x in spans)
    notes = [np.c_[x.start, x.pitch][:: len(x) // _ANCHORS + 1] for x in own]
    return {"ticks_per_quarter": score.ticks_per_quarter, "notes": notes}


def relocated(spans: Sequence[Span], anchors: dict[str, Any], score: Score) -> tuple[Span, ...]:
    """The spans where most of their anchors now lie. One that isn't found moves with the last."""
    drawn, scale = _drawn(score), score.ticks_per_quarter / anchors["ticks_per_quarter"]
    fullest = np.reshape(max(anchors["notes"], key=len), (-1, 2))[: _ANCHORS + 1]
    semitones = _transposition(np.rint(fullest * [scale, 1]).astype(int), drawn)
    edges = np.rint(scale * np.array([*(x.start_tick for x in spans), spans[-1].end_tick]))
    shifts, shift, last_start = [], 0, -np.inf
    for start, notes in zip(edges[:-1], anchors["notes"], strict=True):
        votes = Counter(
            int(tick) - round(then * scale)
            for then, pitch in notes
            for tick in drawn.start[drawn.pitch == pitch + semitones]
        )
        # A repeat is found twice: take the place that is in order, then unmoved, then earlier.
        ranks = [(n, start + x > last_start, x == shift, -x) for x, n in votes.items()]
        if ranks and 2 * max(ranks)[0] > len(notes):
            shift = -max(ranks)[-1]
        shifts.append(shift)
        last_start = start + shift if notes else last_start
    moved = np.maximum(edges + np.append(shifts, shift), 0)
    if (np.diff(moved) >= np.sign(np.diff(edges))).all():  # Else a repeat was taken for its model.
        edges = moved
    pairs = zip(spans, pairwise(edges.astype(int).tolist()), strict=True)
    placed = (replace(span, start_tick=start, end_tick=end) for span, (start, end) in pairs)
    return tuple(span.transposed(semitones) for span in placed)


def _transposition(anchors: Ints, drawn: Notes) -> int:
    """The semitones by which most of the (tick, pitch) anchors have moved together."""
    later, higher = (x[:, None] - anchors[:, i] for i, x in enumerate((drawn.start, drawn.pitch)))
    moves, votes = np.unique(np.c_[abs(later).ravel(), higher.ravel()], axis=0, return_counts=True)
    return int(moves[votes.argmax(), 1]) if 2 * votes.max(initial=0) > len(anchors) else 0


def harmony_anchors(score: Score) -> dict[str, Any] | None:
    if not (score.keys or score.chords or score.band or score.swing):
        return None
    return {
        "band": score.band,
        "swing": score.swing,
        "ticks_per_quarter": score.ticks_per_quarter,
        "keys": [(change.tick, change.key.name) for change in score.keys],
        "chords": [(*span.ticks, span.chord and asdict(span.chord)) for span in score.chords],
        "heard": np.rint(99 * _heard(score)).astype(int),
    }


def with_harmony(score: Score, stored: dict[str, Any]) -> Score:
    def tick(then: int) -> int:
        return min(
            max(round(then * score.ticks_per_quarter / stored["ticks_per_quarter"]), 0), 2**40
        )

    keys = tuple(KeyChange(tick(at), Key.parse(name)) for at, name in stored["keys"])
    chords = [ChordSpan(tick(a), tick(b), x and _chord(x)) for a, b, x in stored["chords"]]
    score = replace(score, band=str(stored.get("band", "")), swing=bool(stored.get("swing")))
    if not (keys or chords):
        return score
    stated = replace(score, keys=keys, chords=tuple(chords))
    then, now = unit_rows(np.array(stored["heard"], float)), _heard(stated)
    alike = np.array([(np.roll(then, shift, 1) * now).sum(1) for shift in range(12)])
    shift = int(alike.sum(1).argmax())
    stands = (alike[shift] >= _SAME_MUSIC) | ~(then.any(1) | now.any(1))
    standing = replace(
        score,
        keys=keys if stands[: len(keys)].all() else (),
        chords=tuple(span for span, ok in zip(chords, stands[len(keys) :], strict=True) if ok),
    )
    return harmony_transposed(standing, shift)


def _chord(stored: dict[str, Any]) -> Chord:
    """Through its symbol, which checks it."""
    root, quality, bass = stored["typed"] or ("", "", "")
    typed = (root, quality, bass) if stored["typed"] else None
    chord = Chord(stored["root"], stored["quality"], stored["bass"], typed)
    return replace(Chord.parse(chord.symbol()), typed=typed)


def _heard(score: Score) -> Floats:
    """The band's pitch classes under each stated key, then each chord, as rows to correlate."""
    band = [part for part in score.pitched_parts if part.name != VOCAL_NAME] or score.pitched_parts
    starts = [change.tick for change in score.keys]
    spans = [*zip(starts, [*starts[1:], 2**40], strict=False), *(x.ticks for x in score.chords)]
    edges, places = np.unique(np.minimum(spans, score.end_tick), return_inverse=True)
    sounded = chroma(Notes.join(part.notes for part in band), edges) * np.diff(edges)[:, None]
    totals = np.pad(sounded.cumsum(0), ((1, 0), (0, 0)))[places.reshape(-1, 2)]
    rows = np.sqrt((totals[:, 1] - totals[:, 0]).round(3).clip(min=0))
    return unit_rows(rows - rows.mean(1, keepdims=True))
