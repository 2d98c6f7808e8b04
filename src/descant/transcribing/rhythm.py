"""Onsets in seconds as a written rhythm: tempo, meter and each note's place, found together.

A beam search over places in the bar, in which each hypothesis follows the singer's tempo with a
Kalman filter, after Cemgil and Kappen's switching state-space model.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from descant.arrays import Floats, Ints
from descant.music.time import Meter

PULSES = 12  # in a quarter note
# For each pulse of a bar: 5 on the bar line, 4 halfway, 3 on a beat, 2 on an eighth, 1 on a
# sixteenth, 0 in a triplet, and - where no note is written.
_LEVELS = {
    Meter(0, 4, 4): "5--10-2-01-- 3--10-2-01-- 4--10-2-01-- 3--10-2-01--",
    Meter(0, 3, 4): "5--10-2-01-- 3--10-2-01-- 3--10-2-01--",
    Meter(0, 6, 8): "5--1--2--1--2--1-- 4--1--2--1--2--1--",
}
METERS = {f"{meter.numerator}/{meter.denominator}": meter for meter in _LEVELS}
_METER_COSTS = {4: 0.0, 3: 2.0, 6: 4.0}
_ONSET_CHANCES = np.array([0.01, 0.08, 0.45, 0.65, 0.75, 0.85])  # at each level
_SYNCOPATION_COST = 0.5  # for each level by which a note is held over a stronger place
_MIXING_COST = 3.0
_USUAL_BPM, _BPM_SPREAD = 105.0, 0.25  # the spread is of its logarithm
_JITTER_SECONDS = 0.03
_TEMPO_WANDER = 0.01  # a share of the tempo, in a second
_PAUSE_SPREAD = 0.04  # a share of the time between two notes
_BEAM = 300
_NEARBY = np.arange(-6, 7)  # pulses around the place that a hypothesis expects


@dataclass(frozen=True, eq=False)
class Rhythm:
    pulses: Ints  # of each onset, from the first bar line
    meter: Meter
    bpm: float
    log_chance: float

    @classmethod
    def of(cls, onsets: Floats, bpm: float | None = None, meter: Meter | None = None) -> Self:
        """The likeliest reading of two or more onsets: near `bpm` and in `meter`, if given."""
        readings = (cls._in_meter(onsets, x, bpm) for x in ([meter] if meter else _LEVELS))
        return max(readings, key=lambda x: x.log_chance - _METER_COSTS[x.meter.numerator])

    @classmethod
    def _in_meter(cls, onsets: Floats, meter: Meter, bpm: float | None) -> Self:
        chances = _step_chances(meter)
        bar, longest = chances.shape
        tempos = np.array([bpm]) if bpm else np.geomspace(55, 190, 26)
        first = np.flatnonzero(np.isfinite(chances[:, 1:]).any(axis=1))
        place, tempo = (x.ravel() for x in np.meshgrid(first, tempos))
        score = np.log(_ONSET_CHANCES[_levels(meter)[place]])
        score -= 0.5 * (np.log(tempo / _USUAL_BPM) / _BPM_SPREAD) ** 2
        # The filter's state: the true time of the last onset, and the seconds in a pulse.
        time, pace = np.full(len(place), onsets[0]), 60 / tempo / PULSES
        var_time, cov, var_pace = 0 * pace + _JITTER_SECONDS**2, 0 * pace, (0.03 * pace) ** 2
        history = [(place, place)]
        for onset, gap in zip(onsets[1:], np.diff(onsets), strict=True):
            steps = np.rint((onset - time) / pace).astype(int)[:, None] + _NEARBY
            within = np.where(steps < longest, steps.clip(0), longest - bar + steps % bar)
            prior = chances[place[:, None] % bar, within]
            old, nearby = np.nonzero(np.isfinite(prior))
            step = steps[old, nearby]
            # Predict, and weigh by Student's t, since a few onsets are far out.
            cov_ahead = cov[old] + step * var_pace[old]
            var_ahead = var_time[old] + step * (cov[old] + cov_ahead) + (_PAUSE_SPREAD * gap) ** 2
            error, var = onset - time[old] - step * pace[old], var_ahead + _JITTER_SECONDS**2
            total = score[old] + prior[old, nearby] - 0.5 * np.log(var) - 0.97
            total -= 3 * np.log1p(error**2 / var / 5)
            # Keep the best hypothesis for each place in the bar and each tempo.
            kinds = (place[old] + step) % bar + bar * np.rint(30 * np.log(pace[old]))
            order = np.argsort(-total)[: 4 * _BEAM]
            kept = order[np.sort(np.unique(kinds[order], return_index=True)[1])[:_BEAM]]
            old, error, var, cov_ahead, var_ahead = (
                x[kept] for x in (old, error, var, cov_ahead, var_ahead)
            )
            score, place = total[kept], place[old] + step[kept]
            trust = _JITTER_SECONDS**2 / var
            time, pace = onset - trust * error, pace[old] + cov_ahead / var * error
            var_time, cov = trust * var_ahead, trust * cov_ahead
            var_pace = (
                var_pace[old] - cov_ahead**2 / var + min(gap, 2) * (_TEMPO_WANDER * pace) ** 2
            )
            history.append((place, old))
        best, path = 0, []
        for places, before in reversed(history):
            path.append(places[best])
            best = before[best]
        pulses = np.array(path[::-1])
        found = 60 * (pulses[-1] - pulses[0]) / PULSES / (onsets[-1] - onsets[0])
        return cls(pulses, meter, bpm or round(found), score[0])


def _levels(meter: Meter) -> Ints:
    return np.array([-1 if x == "-" else int(x) for x in _LEVELS[meter].replace(" ", "")])


def _step_chances(meter: Meter) -> Floats:
    """(place in the bar, pulses to the next onset): log probabilities, for up to three bars."""
    levels = _levels(meter)
    ahead = levels[(np.arange(len(levels))[:, None] + np.arange(3 * len(levels))) % len(levels)]
    ahead[:, 0] = -1
    chance = np.where(ahead < 0, 0, _ONSET_CHANCES[ahead])
    passed = np.cumsum(np.log1p(-chance), axis=1) - np.log1p(-chance)
    held_over = np.maximum.accumulate(
        np.roll(ahead, 1, axis=1).clip(-1, 3) * (ahead.any(0) & (np.arange(ahead.shape[1]) > 0)),
        axis=1,
    )
    logs = np.log(chance + 1e-300) + np.maximum(passed, -4 + 0.15 * passed)
    logs -= _SYNCOPATION_COST * (held_over - levels[:, None]).clip(0)
    logs -= _MIXING_COST * (
        ((ahead == 0) & (levels[:, None] < 3) & (levels[:, None] > 0))
        | ((levels[:, None] == 0) & (ahead < 3) & (ahead > 0))
    )
    logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
    return np.where((ahead < 0) | (levels[:, None] < 0), -np.inf, logs)
