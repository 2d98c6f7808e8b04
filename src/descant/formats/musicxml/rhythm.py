"""Played times as readable rhythm. Times are in divisions, 48 a quarter."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise
from math import gcd

import numpy as np

from descant.arrays import Floats, Ints, best_labels, nearest
from descant.music.score import Score
from descant.music.time import Meter

QUARTER = 48
EIGHTH = QUARTER // 2
_TYPES = {192: "whole", 96: "half", 48: "quarter", 24: "eighth", 12: "16th", 6: "32nd", 3: "64th"}
_LENGTHS = sorted((*_TYPES, *(length * 3 // 2 for length in _TYPES if length > 3)), reverse=True)
# For each step of a beat, the error in divisions that it is worth to keep a note off it.
_PLAIN_COSTS = {48: 0.0, 24: 1.0, 12: 3.5, 6: 10.0, 3: 18.0}
_TRIPLET_COSTS = {48: 0.0, 16: 3.5, 8: 9.0}
_FAMILIES = _PLAIN_COSTS, _TRIPLET_COSTS
_EXACT_SHARE = 0.05  # of those costs, where the notes were not played but entered
_MERGED_COST = 30  # for two onsets that fall on one step
_TRIPLET_CHANGE_COST = 3.5  # for going into triplets, or out of them


@dataclass(frozen=True)
class NotatedBar:
    start: int
    end: int
    meter: Meter

    @property
    def is_pickup(self) -> bool:
        return self.end - self.start < self.meter.bar_quarters * QUARTER

    @property
    def beat(self) -> int:
        """What is beamed together: a dotted quarter in 6/8, and otherwise a quarter."""
        return 3 * EIGHTH if self.meter.beats < self.meter.numerator else QUARTER

    @property
    def beats(self) -> list[range]:
        return [range(*x) for x in pairwise((*range(self.start, self.end, self.beat), self.end))]


def notated_bars(score: Score) -> list[NotatedBar]:
    """Each bar has the file's meter if that fits it, and otherwise one made to measure."""
    lines = (np.rint(score.grid.bar_quarters * 16).astype(int) * (QUARTER // 16)).tolist()
    changes = np.searchsorted([meter.tick for meter in score.meters], score.grid.bar_ticks, "right")
    bars = []
    for (start, end), change in zip(pairwise(lines), changes, strict=False):
        meter = replace(score.meters[max(change - 1, 0)], tick=0)
        if meter.bar_quarters * QUARTER != end - start:
            unit = 2 if meter.denominator == 2 else 4
            beats = Fraction((end - start) * unit, 4 * QUARTER)
            meter = Meter(0, beats.numerator, unit * beats.denominator)
        bars.append(NotatedBar(start, end, meter))
    if len(bars) > 1 and bars[0].meter.bar_quarters < bars[1].meter.bar_quarters:
        bars[0] = replace(bars[0], meter=bars[1].meter)  # a pickup
    return bars


def is_exact(onsets: Floats) -> bool:
    """Whether nearly all are on a written value, as in a score or a quantised part."""
    off = np.minimum(*(abs(onsets - step * np.rint(onsets / step)) for step in (3, 8)))
    return bool(np.mean(off < 0.25) > 0.8)


def quantized(bars: Sequence[NotatedBar], onsets: Floats, exact: bool) -> tuple[Ints, Ints]:
    """The plainest places for ascending onsets, and the grid that those lie on, to its end."""
    beats = [beat for bar in bars for beat in bar.beats]
    starts, share = np.array([beat.start for beat in beats]), _EXACT_SHARE if exact else 1
    edges = np.searchsorted(onsets, starts)
    if len(onsets):  # The onset that is nearest to a beat belongs to it, though a little early.
        closest = nearest(starts, onsets)
        is_near = starts - onsets[closest] < (1.4 if exact else QUARTER / 6)
        edges = np.maximum.accumulate(np.where(is_near, np.minimum(closest, edges), edges))
    options = [
        [_placed((own - beat.start).tolist(), len(beat), x, share) for x in _FAMILIES]
        for beat, own in zip(beats, np.split(onsets, edges[1:]), strict=True)
    ]
    fits = -np.array([[cost for cost, _ in each] for each in options])
    places, points = list[int](), list[int]()
    chosen = best_labels(fits, 0 if exact else _TRIPLET_CHANGE_COST)
    for beat, each, family in zip(beats, options, chosen, strict=True):
        own = each[family][1]
        places += (beat.start + place for place in own)
        points += beat[:: gcd(len(beat), *own, 0 if any(x % 3 for x in own) else EIGHTH)]
    return np.array(places, int), np.array([*points, bars[-1].end])


def _placed(
    times: list[float], length: int, costs: dict[int, float], share: float
) -> tuple[float, tuple[int, ...]]:
    """The least cost of putting one beat's onsets on these steps in order, and their places."""
    step = min(costs)
    if step % 3 and length != QUARTER:
        return np.inf, ()
    paths: list[tuple[float, tuple[int, ...]]] = [(0, ())]
    for time in times:
        time, before = min(max(time, 0), length - 1), paths
        near = [x for x in range(0, length, step) if abs(x - time) <= max(12 * share, step)]
        paths = []
        for place in near:
            reaching = [
                (cost + _MERGED_COST * (places[-1:] == (place,)), places)
                for cost, places in before
                if places[-1:] <= (place,)
            ]
            cost, places = min(reaching, default=(np.inf, ()))
            level = next(each for every, each in costs.items() if place % every == 0)
            paths.append((cost + abs(place - time) + share * level, (*places, place)))
    return min(paths)


@dataclass(frozen=True)
class Value:
    """One written note or rest."""

    start: int
    end: int
    beat: range  # the one that it starts in
    is_triplet: bool

    @property
    def written(self) -> int:
        return (self.end - self.start) * (3 if self.is_triplet else 2) // 2

    @property
    def is_dotted(self) -> bool:
        return self.written not in _TYPES

    @property
    def type(self) -> str:
        return _TYPES[self.written * 2 // 3 if self.is_dotted else self.written]


def values(bar: NotatedBar, edges: Sequence[int], rests: Sequence[bool]) -> Iterator[list[Value]]:
    """For the note or rest between each two `edges`, tied values that show the bar's beats."""
    beats = bar.beats
    starts = [beat.start for beat in beats]
    triplets = sorted({starts[bisect_right(starts, edge) - 1] for edge in edges if edge % 3})
    for (start, end), is_rest in zip(pairwise(edges), rests, strict=True):
        tied = []
        while start < end:
            beat = beats[bisect_right(starts, start) - 1]
            if is_triplet := beat.start in triplets:
                length = next(n for n in (32, 16, 8) if n <= min(end, beat.stop) - start)
            else:
                room = min([end, *triplets[bisect_left(triplets, start) :]]) - start
                fitting = (n for n in _LENGTHS if n <= room)
                length = next(n for n in fitting if _reads(bar, beat, start, n, is_rest))
            tied.append(Value(start, start + length, beat, is_triplet))
            start += length
        yield tied


def _reads(bar: NotatedBar, beat: range, start: int, length: int, is_rest: bool) -> bool:
    """Whether a value leaves the beats plain to see. A rest is never syncopated."""
    place = start - bar.end + round(bar.meter.bar_quarters * QUARTER)
    if start + length <= beat.stop:
        return not is_rest or start == beat.start or (start - beat.start) % length == 0
    if bar.beat != QUARTER:
        return start == beat.start and length % bar.beat == 0
    if is_rest:
        return length in _TYPES and place % length == 0
    if start == beat.start:
        in_three = bar.meter.bar_quarters == 3
        return length % QUARTER == 0 or place % (2 * QUARTER) == 0 or in_three
    # A note may start off the beat, so long as it doesn't hide the middle of the bar.
    return length in (QUARTER, 3 * EIGHTH) and place % (2 * QUARTER) == EIGHTH
