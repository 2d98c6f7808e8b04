"""Where a piece divides: at changes of texture, at the edges of repeats, every 8 bars or so."""

import numpy as np

from descant.arrays import Floats
from descant.music.form.bars import Bars

_FARTHEST_REPEAT = 128  # bars
# What a phrase costs by its length in bars, against the strength of the edges that it explains.
_LENGTH_COSTS: dict[float, float] = {
    8: 0.6,
    4: 1.0,
    12: 1.4,
    16: 1.6,
    6: 1.6,
    10: 1.6,
    2: 2.2,
    9: 2.0,
}
_ODD_LENGTH_COST = 2.6
_OUTER_COST = 0.7  # A piece may open with a pickup or a count, and close on a held chord.


def find_phrases(bars: Bars) -> list[range]:
    """Passages of about four sung lines that cover the played bars, end to end."""
    played, unit = bars.played, max(bars.line_bars // 2, 1)
    lengths = np.arange(1, 16 * unit + 1)
    costs = np.array([_LENGTH_COSTS.get(n / unit, _ODD_LENGTH_COST) for n in lengths.tolist()])
    outer_costs = np.where(lengths < 8 * unit, np.minimum(costs, _OUTER_COST), costs)
    costs[lengths < 2 * unit] = np.inf
    edges = _edge_strength(bars, 4 * unit)
    totals, before = np.full(played.stop + 1, -np.inf), np.zeros(played.stop + 1, int)
    totals[played.start] = -edges[played.start]
    for stop in range(played.start + 1, played.stop + 1):
        starts = stop - lengths[: stop - played.start]
        outer = (starts == played.start) | (stop == played.stop)
        cost = np.where(outer, outer_costs[: len(starts)], costs[: len(starts)])
        options = totals[starts] + edges[starts] - cost
        totals[stop], before[stop] = options.max(), starts[options.argmax()]
    phrases = [range(before[played.stop], played.stop)]
    while phrases[-1].start > played.start:
        phrases.append(range(before[phrases[-1].start], phrases[-1].start))
    return [range(int(phrase.start), int(phrase.stop)) for phrase in phrases[::-1]]


def _edge_strength(bars: Bars, reach: int) -> Floats:
    """How much each bar line looks like the start of a section."""
    texture = (_rise(bars.texture, reach) ** 2).sum(axis=1)
    # A high power leaves only the close repeats.
    repeats = np.linalg.norm(_rise(_matches(bars).clip(min=0) ** 6, reach), axis=1)
    energy = abs(_rise(bars.energy[:, None], reach // 2)[:, 0])
    return 0.6 * _salience(texture) + 0.5 * _salience(repeats) + 0.4 * energy + 0.2 * bars.crash


def _matches(bars: Bars) -> Floats:
    """How like each bar is to the one so many bars later, and earlier: (bars, lags)."""
    rows = np.hstack([bars.harmony, bars.texture]) / np.sqrt(2)
    lags = range(4, min(len(bars), _FARTHEST_REPEAT))
    matches = np.zeros((len(bars), 2, len(lags) + 1))
    for i, lag in enumerate(lags):
        matches[:-lag, 0, i] = matches[lag:, 1, i] = np.einsum("ij,ij->i", rows[:-lag], rows[lag:])
    return matches.reshape(len(bars), -1)


def _rise(rows: Floats, reach: int) -> Floats:
    """The mean of the rows after each bar line, less the mean of those before it."""
    totals = np.cumsum(np.pad(rows, ((reach + 1, reach), (0, 0)), "reflect"), axis=0)
    means = (totals[reach:] - totals[:-reach]) / reach
    return means[reach : reach + len(rows)] - means[: len(rows)]


def _salience(change: Floats) -> Floats:
    return (change - np.median(change)) / (change.std() + 0.02)
