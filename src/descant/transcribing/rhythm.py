"""Onsets in seconds as a written rhythm: tempo, meter and each note's place, found together.

It is a beam search over places in the bar. Each hypothesis follows the singer's tempo with a
Kalman filter of its own.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from descant.arrays import Floats, Ints
from descant.music.time import Meter

PULSES = 12  # in a quarter note
METERS = {"4/4": Meter(0, 4, 4), "3/4": Meter(0, 3, 4), "6/8": Meter(0, 6, 8)}
# Each pulse's strength: 5 on the bar line, 4 halfway, 3 on a beat, 2 on an eighth, 1 on a
# sixteenth, 0 in a triplet, and - where no note is written.
_STRENGTHS = {
    "4/4": "5--10-2-01-- 3--10-2-01-- 4--10-2-01-- 3--10-2-01--",
    "3/4": "5--10-2-01-- 3--10-2-01-- 3--10-2-01--",
    "6/8": "5--1--2--1--2--1-- 4--1--2--1--2--1--",
}
_METER_COSTS = {"4/4": 0.0, "3/4": 2.0, "6/8": 3.0}
_ARRIVALS = np.array([0, 1.3, 3.5, 3.8, 3.1, 3.4])  # logits, by strength
_USUAL_BPM = 105.0
_BPM_SPREAD = 0.14  # of its logarithm
_JITTERS = 0.02, 0.04  # seconds by which onsets miss: a tight singer's, and a loose one's
_TEMPO_WANDER = 0.015  # a share of the tempo, in a second
_PAUSE_SPREAD = 0.04  # a share of the time between two notes
_BEAM = 200
_NEARBY = np.arange(-6, 7)  # pulses around the place that a hypothesis expects


@dataclass(frozen=True, eq=False)
class Rhythm:
    pulses: Ints  # of each onset, from the first bar line
    meter: Meter
    bpm: float
    steadiness: float  # nats a note by which it explains the onsets better than free time does

    @classmethod
    def of(
        cls,
        onsets: Floats,
        bpm: float | None = None,
        meter: str | None = None,
        pickup: float | None = None,
    ) -> Self:
        """The likeliest reading. `pickup` is in quarter notes before the first bar line."""
        choices = product([meter] if meter else METERS, _JITTERS)
        readings = ((x, *_search(onsets, x, jitter, bpm, pickup)) for x, jitter in choices)
        meter, pulses, score = max(readings, key=lambda x: x[2] - _METER_COSTS[x[0]])
        gaps = np.log(np.diff(onsets))
        free = -gaps.mean() - np.log(max(gaps.std(), 0.3)) - 0.5  # as if they were log-normal
        bpm = bpm or round(60 / PULSES / np.polyfit(pulses, onsets, 1)[0])
        return cls(pulses, METERS[meter], bpm, score / len(gaps) - free)


def _search(
    onsets: Floats, meter: str, jitter: float, bpm: float | None, pickup: float | None
) -> tuple[Ints, float]:
    """The best pulses for the onsets in one meter, and their log likelihood."""
    strengths = np.array([-1 if x == "-" else int(x) for x in _STRENGTHS[meter].replace(" ", "")])
    chances = _step_chances(strengths)
    bar, longest = chances.shape
    firsts = np.flatnonzero(strengths > 0) if pickup is None else round(-pickup * PULSES) % bar
    tempos = bpm * np.geomspace(1 / 1.1, 1.1, 5) if bpm else np.geomspace(64, 176, 22)
    place, tempo = (x.ravel() for x in np.meshgrid(firsts, tempos))
    score = 0.5 * strengths[place] - 0.5 * (np.log(tempo / (bpm or _USUAL_BPM)) / _BPM_SPREAD) ** 2
    # The filter's state: when the last onset was due, and the seconds in a pulse.
    time, pace = np.full(len(place), onsets[0]), 60 / tempo / PULSES
    var_time, cov, var_pace = np.full(len(place), jitter**2), 0 * pace, (0.03 * pace) ** 2
    history = [(place, np.arange(len(place)))]
    for onset, gap in zip(onsets[1:], np.diff(onsets), strict=True):
        steps = np.rint((onset - time) / pace).astype(int).clip(0)[:, None] + _NEARBY
        within = np.where(steps < longest, steps.clip(0), longest - bar + steps % bar)
        priors = chances[place[:, None] % bar, within]
        old, nearby = np.nonzero(np.isfinite(priors))
        step = steps[old, nearby]
        cov_due = cov[old] + step * var_pace[old]
        var_due = var_time[old] + step * (cov[old] + cov_due) + (_PAUSE_SPREAD * gap) ** 2
        error, var = onset - time[old] - step * pace[old], var_due + jitter**2
        # Student's t, since a few onsets are far out.
        total = (
            score[old] + priors[old, nearby] - np.log(var) / 2 - 3 * np.log1p(error**2 / var / 5)
        )
        # Of hypotheses at the same place in the bar and the same tempo, only the best is kept.
        kinds = (place[old] + step) % bar + bar * np.rint(30 * np.log(pace[old]))
        order = np.argsort(-total)
        kept = order[np.sort(np.unique(kinds[order], return_index=True)[1])[:_BEAM]]
        old, error, var, cov_due, var_due = (x[kept] for x in (old, error, var, cov_due, var_due))
        score, place, doubt = total[kept], place[old] + step[kept], jitter**2 / var
        time, pace = onset - doubt * error, pace[old] * np.exp(cov_due / var * error / pace[old])
        var_time, cov = doubt * var_due, doubt * cov_due
        var_pace = var_pace[old] - cov_due**2 / var + min(gap, 2) * (_TEMPO_WANDER * pace) ** 2
        history.append((place, old))
    best, path = 0, []
    for places, parents in reversed(history):
        path.append(places[best])
        best = parents[best]
    return np.array(path[::-1]), float(score[0])


def _step_chances(strengths: Ints) -> Floats:
    """Log probabilities (place in the bar, pulses to the next onset), for up to three bars.

    The weights are a logistic regression's, on pop songs, jazz standards and folk songs.
    """
    steps = np.arange(1, 3 * len(strengths))
    here, there = strengths[:, None], np.array([np.roll(strengths, -x) for x in steps]).T
    passed = np.insert(np.maximum.accumulate(there, axis=1)[:, :-1], 0, -1, axis=1)
    length, weaker, stronger = np.log(steps / 6), np.minimum(here, there), np.maximum(here, there)
    logits = (
        _ARRIVALS[there]
        + length * (0.23 * here - 0.18 - 0.78 * length)  # Long notes start on strong beats.
        - 0.61 * (passed - here).clip(0) * (here > 0)  # syncopation
        - 0.77 * (passed - there).clip(0)
        + np.select([stronger == 0, (weaker == 0) & (stronger < 3)], [5.3, -2.6])  # triplets
        + 2.4 * ((here == 1) & (there == 1))
    )
    logits = np.insert(np.where(there < 0, -np.inf, logits), 0, -np.inf, axis=1)
    return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
