"""From the model's beat and downbeat probabilities to a tempo map and bars.

Most backings keep one tempo, so one is fitted to the whole recording. The beats follow a drifting
tempo only where that fits clearly better.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from descant.analysis.beats import follow_beats
from descant.analysis.listening.spectrograms import FRAME_SECONDS
from descant.arrays import Floats, Ints, best_labels
from descant.music.time import Meter, Tempo, TempoMap

QUARTER_TICKS = 480
METERS = {"4/4": 4, "3/4": 3, "6/8": 2}  # beats in a bar

_COMPOUND = METERS["6/8"]
_PERIODS = np.geomspace(60 / 210, 60 / 50, 140) / FRAME_SECONDS
_WINDOW_FRAMES = 300  # over which a tempo is taken to hold, while the period is sought
_EVEN_ODDS = 0.4  # the probability at which a beat neither gains nor costs
_USUAL_BPM, _UNUSUAL_COST = 115, 3.0  # a window, an octave away
_HASTE_COST, _DRIFT_COST = 600.0, 8.0
_TYPED_SLACK = 0.04  # of a tempo that the user names
_STEADY_SHARE = 0.85  # of the followed beats, by probability, which one tempo must explain
_ON_BEAT_SECONDS = 0.04
_CLEAR = 0.3  # the mean probability of beats that can be followed
_CLEAR_DRIFTING = 0.5  # A tempo that may drift can catch many onsets by chance.
_SMOOTHING = 4.0
_ODD_BAR_COST = 36.0
_METER_COSTS = {4: 0.0, 3: 0.05, _COMPOUND: 0.05}  # a beat
_THIRDS_MARGIN = 0.05  # of an onset's probability
_EARLIEST_SECONDS = -0.03
_BOUNCED_SECONDS = 0.02  # A beat this near the start is on it, as in a bounce from a DAW.
_LOOP_BEATS = np.array([8, 16, 32])
_PADDING_SECONDS = 0.05  # that an encoder may add at either end
_SHORTEST_BEAT_SECONDS = 0.2  # DAWs refuse tempos much above 300


@dataclass(frozen=True, eq=False)
class Beats:
    """The beats of a whole recording. The first is at about 0 s, and opens a bar."""

    seconds: Floats
    places: Ints  # of each in its bar, from 0
    clarity: float  # the mean probability of those under which there is sound
    is_steady: bool
    beat_ticks: int  # a quarter note, or a dotted one in 6/8

    @classmethod
    def of(
        cls,
        beat: Floats,
        downbeat: Floats,
        onset: Floats,
        sounding: Floats,
        bpm: float | None = None,
        offset: float | None = None,
        meter: int | None = None,
    ) -> Self:
        """From each frame's values; and the user's tempo, second of a bar line and beats a bar."""
        typed = 60 / bpm / FRAME_SECONDS * _ticks(meter) / QUARTER_TICKS if bpm else None
        if typed and offset is not None:
            frames, is_steady = _every(typed, offset / FRAME_SECONDS, len(beat)), True
        else:
            frames, is_steady = _beat_frames(beat, typed, typed or _period(beat, downbeat, meter))
        if not bpm and any(_is_in_thirds(onset, frames[first::2]) for first in (0, 1)):
            # Every other beat falls between the eighths of a slow compound time.
            frames, is_steady = _beat_frames(beat, None, 2 * float(np.median(np.diff(frames))))
        clarity = _at(beat, frames) @ _at(sounding, frames) / max(_at(sounding, frames).sum(), 1)
        seconds = frames * FRAME_SECONDS
        if is_steady and offset is None:
            offset = _loop_start(seconds, len(beat) * FRAME_SECONDS)
        if offset is not None:
            seconds += offset - seconds[abs(seconds - offset).argmin()]
        seconds = _throughout(seconds, len(beat) * FRAME_SECONDS)
        if is_steady and offset is None and abs(seconds[0]) < _BOUNCED_SECONDS:
            seconds -= seconds[0]
        frames = seconds / FRAME_SECONDS
        line = None if offset is None else int(abs(seconds - offset).argmin())
        meters = [meter] if meter else [4, 3]
        if not (meter or bpm) and _is_in_thirds(onset, frames):
            meters.append(_COMPOUND)
        meter, places = _places(_at(beat, frames), _at(downbeat, frames), line, meters)
        if seconds[0] >= _SHORTEST_BEAT_SECONDS:
            seconds, places = np.append(0, seconds), np.append((places[0] - 1) % meter, places)
        return cls(seconds, places, float(clarity), is_steady, _ticks(meter))

    @property
    def is_clear(self) -> bool:
        return self.clarity >= (_CLEAR if self.is_steady else _CLEAR_DRIFTING)

    @property
    def late_seconds(self) -> float:
        return round(float(self.seconds[0]), 4)

    @property
    def tempo(self) -> TempoMap:
        """Its seconds are the recording's. The first sixteenth makes up for a late first beat."""
        quarters = np.diff(self.seconds) * QUARTER_TICKS / self.beat_ticks
        lengths = np.rint(quarters * 1e6).astype(int).tolist()
        tempos = [Tempo(0, lengths[0] + round(4e6 * self.late_seconds))]
        for beat, length in enumerate(lengths):
            if abs(length - tempos[-1].microseconds) > 1:
                tempos.append(Tempo(beat * self.beat_ticks or QUARTER_TICKS // 4, length))
        return TempoMap(QUARTER_TICKS, tuple(tempos))

    @property
    def meters(self) -> tuple[Meter, ...]:
        lines = np.union1d(0, np.flatnonzero(self.places == 0)).tolist()
        counts = [*np.diff(lines).tolist(), int(self.places.max()) + 1]
        changes = zip(lines, counts, [0, *counts], strict=False)
        parts, unit = (1, 4) if self.beat_ticks == QUARTER_TICKS else (3, 8)
        return tuple(
            Meter(at * self.beat_ticks, now * parts, unit) for at, now, was in changes if now != was
        )

    def ticks(self, seconds: Floats) -> Floats:
        return np.interp(seconds, self.seconds, self.beat_ticks * np.arange(len(self.seconds)))

    def at(self, ticks: Ints) -> Floats:
        return np.interp(ticks, self.beat_ticks * np.arange(len(self.seconds)), self.seconds)


def _ticks(meter: int | None) -> int:
    return QUARTER_TICKS * 3 // 2 if meter == _COMPOUND else QUARTER_TICKS


def _gain(chances: Floats) -> Floats:
    return np.log((chances + 0.02) / _EVEN_ODDS)


def _beat_frames(beat: Floats, typed: float | None, period: float) -> tuple[Floats, bool]:
    """The beats, and whether they keep one tempo. `typed` is the user's period, in frames."""
    followed = follow_beats(_gain(beat), period, _HASTE_COST, _DRIFT_COST * (20 if typed else 1))
    drifting = _smoothed(beat, followed[(followed >= 0) & (followed < len(beat))])
    steady = _steady(beat, typed or float(np.median(np.diff(drifting))), typed)
    is_near = not typed or abs(np.median(np.diff(drifting)) / typed - 1) < _TYPED_SLACK
    if typed and not (is_near and _at(beat, drifting).mean() >= _CLEAR):
        return _fitted(beat, typed), True
    # Syncopation can pull the followed beats half a beat off, which is no change of tempo.
    half = (steady[1] - steady[0]) / 2
    away = abs((drifting - steady[0] + half / 2) % half - half / 2) * FRAME_SECONDS
    is_steady = (
        np.average(away < _ON_BEAT_SECONDS, weights=_at(beat, drifting) + 1e-6) >= _STEADY_SHARE
    )
    return (steady if is_steady else drifting), bool(is_steady)


def _period(beat: Floats, downbeat: Floats, meter: int | None) -> float:
    """The one whose beats and bars gain most, less a cost for an unusual tempo."""
    downbeat = _gain(downbeat)
    bars = [_recurring(downbeat, x * _PERIODS) for x in ([meter] if meter else METERS.values())]
    octaves = np.log2(60 / _USUAL_BPM / FRAME_SECONDS / _PERIODS)
    totals = _recurring(_gain(beat), _PERIODS) + np.max(bars, axis=0)
    return float(_PERIODS[np.argmax(totals - _UNUSUAL_COST * octaves**2)])


def _recurring(gain: Floats, periods: Floats) -> Floats:
    """What each period gains in the average window, at its best phase there."""
    window, place = np.divmod(np.arange(len(gain)), _WINDOW_FRAMES)
    totals = []
    for period in periods:
        phases = round(period)
        cells = window * phases + (place / period % 1 * phases).astype(int)
        gains = np.bincount(cells, gain, (window[-1] + 1) * phases).reshape(-1, phases)
        totals.append(gains.max(axis=1).clip(min=-2).mean())
    return np.array(totals)


def _is_in_thirds(onset: Floats, frames: Floats) -> bool:
    """Whether more is struck at the beats' thirds than at their halves."""
    places = frames[:-1] + np.outer([1 / 3, 1 / 2, 2 / 3], np.diff(frames))
    first, half, second = _at(onset, places).sum(axis=1)
    return bool((first + second) / 2 > half + _THIRDS_MARGIN * len(frames))


def _steady(beat: Floats, near: float, typed: float | None) -> Floats:
    """Even beats at about this period: at the typed tempo or a whole one, if that fits as well."""
    size = 2 ** int(np.log2(len(beat)) + 6)
    bins = np.arange(round(size / near / (1 + _TYPED_SLACK)), size / near * (1 + _TYPED_SLACK))
    spectrum = abs(np.fft.rfft(beat**2, size))
    # Passages heard on the off-beat cancel the fundamental, but not its second harmonic.
    strength = spectrum[bins.astype(int)] + 2 * spectrum[2 * bins.astype(int)]
    frames = _fitted(beat, size / bins[strength.argmax()])
    for _ in range(2):
        peaks, weights = _peaks(beat, frames)
        period, first = np.polyfit(np.arange(len(frames)), peaks, 1, w=weights)
        frames = first + period * np.arange(len(frames))
    a_minute = 60 / FRAME_SECONDS
    plain = typed or a_minute / round(a_minute / period)
    middle = len(frames) // 2
    if abs(plain - period) * middle * FRAME_SECONDS < (0.035 if typed else 0.012):
        period = plain
    return _every(period, frames[middle], len(beat))


def _fitted(beat: Floats, period: float) -> Floats:
    """Even beats of this period, at their likeliest phase."""
    choices = [_every(period, first, len(beat)) for first in np.arange(0, period, 0.25)]
    return max(choices, key=lambda frames: _at(beat, frames).sum())


def _every(period: float, through: float, length: int) -> Floats:
    return np.arange(through % period, max(length, 3 * period), period)


def _at(values: Floats, frames: Floats | Ints) -> Floats:
    return np.interp(frames, np.arange(len(values)), values)


def _peaks(beat: Floats, frames: Floats | Ints) -> tuple[Floats, Floats]:
    """The centre of the probability around each frame, and how much of it there is."""
    around = frames[:, None] + np.arange(-3, 4)
    weights = np.interp(around, np.arange(len(beat)), beat, 0, 0) ** 2 + 1e-6
    return (around * weights).sum(axis=1) / weights.sum(axis=1), np.sqrt(weights.max(axis=1))


def _smoothed(beat: Floats, frames: Ints) -> Floats:
    """Near the peaks where they are clear, and at an even pace where they aren't."""
    if len(frames) < 3:
        return _every(float(_PERIODS.mean()), 0, len(beat))
    peaks, weights = _peaks(beat, frames)
    weights = weights + 0.01
    bend = sparse.diags([1.0, -2.0, 1.0], [0, 1, 2], (len(frames) - 2, len(frames)))
    return spsolve((sparse.diags(weights) + _SMOOTHING * bend.T @ bend).tocsc(), weights * peaks)


def _loop_start(seconds: Floats, end: float) -> float | None:
    """The first bar line of a file that is cut to whole bars, even if its off-beats were heard."""
    beat = seconds[1] - seconds[0]
    start = (seconds[0] + beat / 4) % (beat / 2) - beat / 4
    if abs(start) > _PADDING_SECONDS or abs(end - beat * _LOOP_BEATS).min() > 2 * _PADDING_SECONDS:
        return None
    return float(start) if start > _BOUNCED_SECONDS else 0.0


def _throughout(seconds: Floats, end: float) -> Floats:
    """Run on both ways, from the recording's start to its last whole beat."""
    first, last = seconds[1] - seconds[0], seconds[-1] - seconds[-2]
    steps = np.arange(1, 9)
    seconds = np.r_[seconds[0] - first * steps[::-1], seconds, seconds[-1] + last * steps]
    return seconds[(seconds >= _EARLIEST_SECONDS) & (seconds < end + last / 2)]


def _places(
    beat: Floats, downbeat: Floats, line: int | None, meters: list[int]
) -> tuple[int, Ints]:
    """The likeliest meter, and each beat's place in its bar. One may be cut short, at a cost.

    Where a bar `line` is known, the bars are counted evenly from it, in the same meter.
    """
    share = ((downbeat + 0.02) / (np.maximum(beat, downbeat) + 0.08)).clip(0.02, 0.95)
    count, choices = np.arange(len(beat)), []
    for meter in meters:
        places = (count[:, None] + np.arange(meter)) % meter
        fit = np.log(np.where(places == 0, share[:, None], 1 - share[:, None]))
        shifts = best_labels(fit, _ODD_BAR_COST)
        costs = _ODD_BAR_COST * np.count_nonzero(np.diff(shifts))
        costs += _METER_COSTS[meter] * len(beat)
        found = places[count, shifts] if line is None else (count - line) % meter
        choices.append((fit[count, shifts].sum() - costs, meter, found))
    return max(choices, key=lambda choice: choice[0])[1:]
