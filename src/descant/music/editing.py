"""New scores from old: with parts muted or cut short, or with passages laid end to end."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from operator import attrgetter
from typing import TypeVar

import numpy as np

from descant.errors import DescantError
from descant.music.chords import ChordSpan
from descant.music.keys import KeyChange
from descant.music.notes import Notes
from descant.music.score import CONTROL_CHANGE, Event, Score
from descant.music.time import Grid, Meter, Tempo

PITCH_BEND = 0xE0

Setting = TypeVar("Setting", Tempo, Meter, KeyChange)
# A passage's first tick, its last, and how far it moves.
Cut = tuple[int, int, int]


def harmony_transposed(score: Score, semitones: int) -> Score:
    """The score with its stated keys and chords moved, and its notes as they were."""
    keys = (replace(change, key=change.key.transposed(semitones)) for change in score.keys)
    chords = (replace(x, chord=x.chord and x.chord.transposed(semitones)) for x in score.chords)
    return replace(score, keys=tuple(keys), chords=tuple(chords))


def splice(score: Score, passages: Sequence[range]) -> Score:
    """Ranges of bars in turn, each with its settings, chords and controllers. Texts go."""
    if (recording := score.recording) and recording.late_seconds:  # That wait mustn't come again.
        tempos = score.tempo.tempos[1:] or score.tempo.tempos
        tempos = replace(tempos[0], tick=0), *tempos[1:]
        score = replace(score, tempo=replace(score.tempo, tempos=tempos))
    lines = score.grid.bar_ticks.tolist()
    ticks = [(lines[bars.start], lines[bars.stop]) for bars in _unbroken(passages)]
    places = accumulate((stop - start for start, stop in ticks), initial=lines[0])
    cuts = [(start, stop, next(places) - start) for start, stop in ticks]
    early = score.early_ticks
    parts = (replace(part, notes=_notes(part.notes, cuts, early)) for part in score.parts)
    return replace(
        score,
        parts=tuple(part for part in parts if len(part.notes)),
        tempo=replace(score.tempo, tempos=_settings(score.tempo.tempos, cuts)),
        meters=_settings(score.meters, cuts),
        keys=score.keys and _settings(score.keys, cuts),
        chords=tuple(_chords(score.chords, cuts)),
        recording=recording and recording.spliced(score.tempo.seconds(ticks).tolist()),
        lyrics="",
        lyric_bars=(),
        closing_tick=0,
        texts=(),
        events=tuple(_events(score.events, cuts)),
        own_grid=score.own_grid and _grid(score.own_grid, passages),
    ).lasting_until(cuts[-1][1] + cuts[-1][2])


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


def _chords(spans: tuple[ChordSpan, ...], cuts: list[Cut]) -> Iterator[ChordSpan]:
    for start, stop, shift in cuts:
        for span in spans:
            first, last = max(span.start_tick, start), min(span.end_tick, stop)
            if first < last:
                yield ChordSpan(first + shift, last + shift, span.chord)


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
    state = controller_state(controls, first_stop)
    for start, stop, shift in cuts[1:]:
        wanted = controller_state(controls, start)
        for control, event in list(state.items()):
            if resting := at_rest(event):  # A pedal left down would blur the join.
                yield replace(event, tick=start + shift, data=resting)
                state[control] = replace(event, data=resting)
        sent = {event.data for event in state.values()}
        changed = (event for event in wanted.values() if event.data not in sent)
        yield from (replace(event, tick=start + shift) for event in changed)
        yield from (replace(e, tick=e.tick + shift) for e in controls if start <= e.tick < stop)
        state |= controller_state(controls, stop)
    end = cuts[-1][1] + cuts[-1][2]
    yield from (Event(end, e.track, resting) for e in state.values() if (resting := at_rest(e)))


def controller_state(controls: list[Event], tick: int) -> dict[bytes, Event]:
    """The last event of each controller, program, pressure and bend before `tick`."""
    return {
        event.data[: 1 + (event.data[0] & 0xF0 == CONTROL_CHANGE)]: event
        for event in controls
        if event.tick < tick
    }


def at_rest(event: Event) -> bytes | None:
    """The message that lets go of a pedal, a key switch or a bend, if this event holds one."""
    status, *values = event.data
    if status & 0xF0 == PITCH_BEND and values != [0, 64]:
        return bytes((status, 0, 64))
    if (event.is_pedal or event.is_key_switch) and values[1]:
        return bytes((status, values[0], 0))
    return None


def _grid(grid: Grid, passages: Sequence[range]) -> Grid:
    beats = np.concatenate([np.arange(*grid.downbeats[[x.start, x.stop]]) for x in passages])
    ticks, quarters = (
        np.cumsum([places[0], *np.diff(places)[beats]])
        for places in (grid.beat_ticks, grid.beat_quarters)
    )
    return Grid(ticks, quarters, np.flatnonzero(np.append(np.isin(beats, grid.downbeats), True)))


def cut_at(score: Score, tick: int, indices: Collection[int]) -> Score:
    """The score with these parts let go at `tick`, their pedal too, and without what followed.

    Events and texts that the other parts may need are kept, with the keys and chords they play.
    """
    parts = tuple(part.before(tick) if i in indices else part for i, part in enumerate(score.parts))
    going = [part for part in parts if len(part.notes) and part.notes.end.max() > tick]
    channels, tracks = {part.channel for part in going}, {part.track for part in going}

    def goes_on(event: Event) -> bool:
        return bool(going) if event.channel is None else event.channel in channels

    events = [event for event in score.events if event.tick < tick or goes_on(event)]
    held = (e for e in events if e.is_pedal or e.is_key_switch)
    pedals = {(e.track, e.data[:2]) for e in held if not goes_on(e)}
    events += [Event(tick, track, pedal + b"\0") for track, pedal in sorted(pedals)]
    ended = {score.parts[i].track for i in indices} - tracks
    texts = tuple(t for t in score.texts if t.tick < tick or (going and t.track not in ended))
    events.sort(key=attrgetter("tick"))
    cut = replace(score, parts=parts, events=tuple(events), texts=texts, closing_tick=0)
    if not all(part.is_drum for part in going):
        return cut
    keys = tuple(change for change in score.keys if change.tick < max(tick, 1))
    return replace(cut, keys=keys, chords=tuple(_chords(score.chords, [(0, tick, 0)])))


def trimmed(score: Score) -> Score:
    """The score without the changes of tempo, meter and key that come after its last bar."""
    end = max(int(score.grid.bar_ticks[-1]), 1)
    tempos = tuple(x for x in score.tempo.tempos if x.tick < end)
    return replace(
        score,
        tempo=replace(score.tempo, tempos=tempos),
        meters=tuple(x for x in score.meters if x.tick < end),
        keys=tuple(x for x in score.keys if x.tick < end),
    )


def muted(score: Score, silent: Collection[int]) -> Score:
    """The score less the parts with these indices."""
    if any(score.parts[i].heard for i in silent):
        score.check_changeable("taken apart", "mute")
    parts = tuple(part for i, part in enumerate(score.parts) if i not in silent)
    if not any(len(part.notes) for part in parts):
        raise DescantError("Every part is muted.")
    return score.with_parts(parts)
