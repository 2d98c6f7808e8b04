"""A new score from passages of an old one, laid end to end."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import TypeVar

import numpy as np

from descant.music.notes import Notes
from descant.music.score import CONTROL_CHANGE, SUSTAIN_PEDAL, Event, Score
from descant.music.time import Grid, Meter, Tempo

_PITCH_BEND = 0xE0

Setting = TypeVar("Setting", Tempo, Meter)
# A passage's first tick, its last, and how far it moves.
Cut = tuple[int, int, int]


def splice(score: Score, passages: Sequence[range]) -> Score:
    """The given ranges of bars in turn, each with its tempo, meter and controllers. Texts go."""
    lines = score.grid.bar_ticks.tolist()
    ticks = [(lines[bars.start], lines[bars.stop]) for bars in _unbroken(passages)]
    places = accumulate((stop - start for start, stop in ticks), initial=lines[0])
    cuts = [
        (start, stop, place - start) for (start, stop), place in zip(ticks, places, strict=False)
    ]
    early = score.early_ticks
    parts = (replace(part, notes=_notes(part.notes, cuts, early)) for part in score.parts)
    return replace(
        score,
        parts=tuple(part for part in parts if len(part.notes)),
        tempo=replace(score.tempo, tempos=_settings(score.tempo.tempos, cuts)),
        meters=_settings(score.meters, cuts),
        texts=(),
        events=tuple(_events(score.events, cuts)),
        own_grid=score.own_grid and _grid(score.own_grid, passages),
    )


def _unbroken(passages: Sequence[range]) -> list[range]:
    """Passages that follow on in the original as one, so that notes ring across the join."""
    joined = [passages[0]]
    for bars in passages[1:]:
        follows = joined[-1].stop == bars.start
        joined.append(range(joined.pop().start, bars.stop) if follows else bars)
    return joined


def _notes(notes: Notes, cuts: list[Cut], early: int) -> Notes:
    def moved(start: int, stop: int, shift: int) -> Notes:
        # A short note just before the line is an upbeat of the bar before, not an early downbeat.
        felt = np.minimum(notes.start + early, (notes.start + notes.end) // 2)
        own = notes[(felt >= start) & (felt < stop)]
        starts, ends = (own.start + shift).clip(min=0), own.end.clip(max=stop) + shift
        return replace(own, start=starts, end=np.maximum(ends, starts + 1))

    return Notes.join(moved(*cut) for cut in cuts).sorted()


def _settings(settings: tuple[Setting, ...], cuts: list[Cut]) -> tuple[Setting, ...]:
    """Each passage's changes, after the one that is in force where it starts."""
    spliced: list[Setting] = []
    for start, stop, shift in cuts:
        earlier = sum(setting.tick <= start for setting in settings)
        for setting in (one for one in settings[earlier - 1 :] if one.tick < stop):
            tick = max(setting.tick, start) + shift if spliced else 0
            if not spliced or replace(setting, tick=spliced[-1].tick) != spliced[-1]:
                spliced.append(replace(setting, tick=tick))
    return tuple(spliced)


def _events(events: tuple[Event, ...], cuts: list[Cut]) -> Iterator[Event]:
    """The file's set-up once; then each passage's channel events, after the state it starts in."""
    _, first_stop, first_shift = cuts[0]
    for event in (event for event in events if event.tick < first_stop):
        yield replace(event, tick=max(event.tick + first_shift, 0))
    controls = [event for event in events if event.channel is not None]
    state = _state(controls, first_stop)
    for start, stop, shift in cuts[1:]:
        wanted = _state(controls, start)
        for control, event in list(state.items()):
            if resting := _at_rest(event):  # A pedal left down would blur the join.
                yield replace(event, tick=start + shift, data=resting)
                state[control] = replace(event, data=resting)
        changed = (
            event for control, event in wanted.items() if _differs(event, state.get(control))
        )
        yield from (replace(event, tick=start + shift) for event in changed)
        yield from (replace(e, tick=e.tick + shift) for e in controls if start <= e.tick < stop)
        state |= _state(controls, stop)
    end = cuts[-1][1] + cuts[-1][2]
    yield from (Event(end, e.track, resting) for e in state.values() if (resting := _at_rest(e)))


def _state(controls: list[Event], tick: int) -> dict[bytes, Event]:
    """The last event of each controller, program, pressure and bend before `tick`."""
    return {
        event.data[: 1 + (event.data[0] & 0xF0 == CONTROL_CHANGE)]: event
        for event in controls
        if event.tick < tick
    }


def _differs(event: Event, current: Event | None) -> bool:
    return current is None or event.data != current.data


def _at_rest(event: Event) -> bytes | None:
    """The message that lets go of a pedal or a bend, if this event holds one."""
    status, *values = event.data
    if status & 0xF0 == _PITCH_BEND and values != [0, 64]:
        return bytes((status, 0, 64))
    if event.is_pedal and values[1]:
        return bytes((status, SUSTAIN_PEDAL, 0))
    return None


def _grid(grid: Grid, passages: Sequence[range]) -> Grid:
    beats = np.concatenate(
        [np.arange(*grid.downbeats[[bars.start, bars.stop]]) for bars in passages]
    )
    ticks, quarters = (
        np.cumsum([places[0], *np.diff(places)[beats]])
        for places in (grid.beat_ticks, grid.beat_quarters)
    )
    return Grid(ticks, quarters, np.flatnonzero(np.append(np.isin(beats, grid.downbeats), True)))
