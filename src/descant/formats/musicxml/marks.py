"""What is marked around the notes: tempo, dynamics, pedal, clefs and octave lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from descant.arrays import Bools, Floats, Ints, best_labels, nearest, runs
from descant.formats.musicxml.elements import VELOCITIES, add
from descant.formats.musicxml.rhythm import EIGHTH, QUARTER, NotatedBar
from descant.formats.musicxml.voices import Staff

_DYNAMICS = ("pp", "p", "mp", "mf", "f", "ff")
_DYNAMIC_CHANGE_COST = 1.0  # in bars that are one whole level off
_HAIRPIN_VELOCITY = 10  # the least rise or fall under a hairpin
_CLEF_CHANGE_COST = 1.2  # in bars that are a ledger line too far out


@dataclass(frozen=True)
class Mark:
    time: int  # divisions
    element: Element
    staff: int = 1
    placement: str = "below"
    closes: bool = False  # on a bar line, it belongs to the bar that ends there


@dataclass(frozen=True)
class Clef:
    sign: str
    line: int
    compass: tuple[int, int]  # the pitches that need two ledger lines at most
    octave: int = 0  # of the clef itself
    shift: str = ""  # under an octave line, the way that the notes are moved on the page


TREBLE, BASS, TENOR = Clef("G", 2, (55, 84)), Clef("F", 4, (35, 66)), Clef("G", 2, (43, 72), -1)
RIGHT_HAND = TREBLE, BASS, Clef("G", 2, (67, 100), shift="down")
LEFT_HAND = BASS, TREBLE, Clef("F", 4, (21, 54), shift="up")


def marked_bpms(bpms: Floats) -> list[int]:
    """For each bar, the tempo that is marked. A change must stand out from any rubato."""
    logs = np.log(bpms)
    tempos = np.unique(np.round(logs, 2))
    rubato = np.median(abs(np.diff(logs))) if len(logs) > 1 else 0
    costs = np.full(len(logs), 0.1 + 20 * rubato)
    costs[-1] = 1  # A last bar that slows is no new tempo.
    labels = best_labels(-np.minimum(abs(logs[:, None] - tempos), 0.3), costs)
    return [max(round(np.median(bpms[x.start : x.stop])), 1) for x in runs(labels) for _ in x]


def clefs(bar: Ints, pitch: Ints, tied: Bools, choices: Sequence[Clef]) -> list[Clef]:
    """For each bar: the first of `choices`, but for passages that lie too far outside it.

    `bar` and `pitch` are of each note, and `tied` says of each bar whether a note is tied into it.
    """
    counts = np.maximum(np.bincount(bar, minlength=len(tied)), 1) ** 0.5
    excess = (abs(pitch - pitch.clip(*clef.compass)) / 3.5 for clef in choices)
    costs = np.array([np.bincount(bar, lines**1.5, len(tied)) / counts for lines in excess]).T
    costs[:, 1:] += 0.4
    costs[0, 1:] += _CLEF_CHANGE_COST / 2
    return [choices[label] for label in best_labels(-costs, _CLEF_CHANGE_COST * (1 + 3 * tied))]


def octave_lines(
    staff: Staff, number: int, bars: list[NotatedBar], own: list[Clef]
) -> Iterator[Mark]:
    """Each from its first note to its last one's end, which may be tied into the next bar."""
    starts, ends = (
        np.array([(x.start, x.end) for x in (*staff.moving, *staff.held)]).reshape(-1, 2).T
    )
    for run in runs([clef.shift for clef in own]):
        under = (bars[run.start].start <= starts) & (starts < bars[run[-1]].end)
        if (shift := own[run.start].shift) and under.any():
            side = "above" if shift == "down" else "below"
            start, stop = (
                Element("octave-shift", type=x, size="8", number=str(number))
                for x in (shift, "stop")
            )
            yield Mark(int(starts[under].min()), start, number, side)
            yield Mark(int(ends[under].max()), stop, number, side, closes=True)


def dynamics(times: Floats, velocities: Floats, onsets: Ints, lines: Ints) -> Iterator[Mark]:
    """A mark where the level changes, and a hairpin where the bars before it lead there.

    `times` and `velocities` are of each attack as played, and `onsets` are the written times.
    """
    if (velocities == VELOCITIES["mf"]).all():  # what a score with no dynamics is read as
        return
    written = onsets[nearest(times, onsets)]
    _, firsts, counts = np.unique(
        np.searchsorted(lines, written, "right"), return_index=True, return_counts=True
    )
    means = np.add.reduceat(velocities, firsts) / counts
    levels = np.array([VELOCITIES[name] for name in _DYNAMICS])
    misfit = ((means[:, None] - levels) / 16) ** 2 * np.minimum(counts / 3, 1)[:, None]
    labels = best_labels(-misfit, _DYNAMIC_CHANGE_COST)
    for before, run in pairwise([range(0), *runs(labels)]):
        time, label = int(written[firsts[run.start]]), labels[run.start]
        if len(before) > 1:
            lead = slice(firsts[before[1:][-2:][0]], firsts[run.start] + 1)
            x, y, way = times[lead], velocities[lead], np.sign(label - labels[before.start])
            is_gradual = len(x) > 4 and np.ptp(y[:-1]) > 0
            if is_gradual and way * np.polyfit(x, y, 1)[0] * np.ptp(x) >= _HAIRPIN_VELOCITY:
                kind = "crescendo" if way > 0 else "diminuendo"
                yield Mark(int(written[lead.start]), Element("wedge", type=kind))
                yield Mark(time, Element("wedge", type="stop"), closes=True)
        add(mark := Element("dynamics"), _DYNAMICS[label])
        yield Mark(time, mark)


def sung_dynamics(staff: Staff, stanza_starts: Floats) -> Iterator[Mark]:
    """A mark over each stanza that is at another level than the last, if the levels vary."""
    times, velocities = np.array([(x.start, x.velocity) for x in staff.moving]).T
    levels, last = np.array([VELOCITIES[name] for name in _DYNAMICS]), None
    edges = [*np.unique(np.searchsorted(times, stanza_starts - EIGHTH).clip(max=len(times) - 1))]
    for a, b in pairwise([*edges, len(times)]) if np.ptp(velocities) else ():
        if (label := abs(levels - np.median(velocities[a:b])).argmin()) != last:
            add(mark := Element("dynamics"), _DYNAMICS[last := label])
            yield Mark(int(times[a]), mark, placement="above")


def pedalling(
    moves: Sequence[tuple[float, bool]], staves: list[Staff], onsets: Ints, harmonies: Ints
) -> Iterator[Mark]:
    """The player's pedal where it holds notes, and one for any other harmony whose notes ring on.

    `harmonies` has the time of each bar line and each change of chord.
    """
    points = np.union1d(onsets, harmonies)
    changes = [x for before, x in pairwise([(0, False), *moves]) if x[1] != before[1]]
    times = [time for time, _ in changes] + [points[-1]]
    sounds = np.array([(x.start, x.end) for staff in staves for x in (*staff.moving, *staff.held)])
    spans = []
    for down, up in zip(times[::2], times[1::2], strict=False):
        # The foot goes down just after the notes that it catches.
        caught = points[max(np.searchsorted(points, down + 4, "right") - 1, 0)]
        span = int(caught), int(points[nearest(np.array([up]), points)[0]])
        spans += [span] * bool(_overlap(sounds, *span))
    played, ringing = np.array(spans), np.array([x for staff in staves for x in staff.ringing])
    for a, b in pairwise(harmonies.tolist()):
        if _overlap(ringing, a, b) >= 0.75 * (b - a) and _overlap(played, a, b) <= EIGHTH:
            spans.append((a, b))
    kept: list[tuple[int, int]] = []
    for a, b in sorted(spans):
        if kept and a - kept[-1][1] <= EIGHTH:  # a change of pedal
            a = max(a, kept[-1][0] + QUARTER)
            kept[-1] = kept[-1][0], a if b - a >= QUARTER else kept[-1][1]
        kept += [(a, b)] * (b - a >= QUARTER)
    for a, b in kept:  # Not every program draws a "change".
        yield Mark(a, Element("pedal", type="start", line="yes", sign="no"), len(staves))
        lift = Element("pedal", type="stop", line="yes", sign="no")
        yield Mark(b, lift, len(staves), closes=True)


def _overlap(spans: Ints, start: int, end: int) -> int:
    """The sum of what each row of a start and an end has of this stretch."""
    return int(np.diff(spans.reshape(-1, 2).clip(start, end)).sum())
