"""Edits by hand: notes taken out and put in, and a passage taken from another version."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from descant.errors import DescantError
from descant.music.notes import Notes
from descant.music.score import Event, Part, Score
from descant.music.song import Line, Song, SungNote

LEAD = -1  # the part of a song's lead; its other voices count down from there
_CHANNELS = 16

Edited = TypeVar("Edited", Score, Song)


class NoteRow(NamedTuple):
    """A note with the part that it is in. Its part, its start and its pitch identify it."""

    start: int  # ticks
    end: int
    pitch: int
    velocity: int
    part: int  # a `part_id`, or a voice
    is_slurred: bool = False  # whether it sings on with the syllable of the note before


def part_id(part: Part) -> int:
    """Unlike a part's place in the score, it stays the same when others are added or emptied."""
    return part.track * _CHANNELS + part.channel


def voices_of(song: Song) -> dict[int, tuple[Line, ...]]:
    """Each voice's lines, by its part."""
    every = song.lines, *(other.lines for other in song.other_voices)
    return {LEAD - place: lines for place, lines in enumerate(every)}


def played_rows(parts: Iterable[Part]) -> list[NoteRow]:
    """By onset, then pitch."""
    rows = (
        NoteRow(start, end, pitch, velocity, part_id(part))
        for part in parts
        for start, end, pitch, velocity in np.column_stack(part.notes.columns).tolist()
    )
    return sorted(rows, key=attrgetter("start", "pitch"))


def sung_rows(lines: Iterable[Line], part: int) -> list[NoteRow]:
    tunes = (syllable.notes for line in lines for syllable in line.syllables)
    return [
        NoteRow(note.start, note.end, note.pitch, note.velocity, part, place > 0)
        for notes in tunes
        for place, note in enumerate(notes)
    ]


def with_notes(music: Edited, removed: Collection[NoteRow], added: Collection[NoteRow]) -> Edited:
    """The music less some notes and with others. Making one edit twice is making it once."""
    for note in added:
        if not (0 <= note.start < note.end and 0 <= note.pitch < 128 and 0 < note.velocity < 128):
            raise DescantError("A note must start in the piece, last a while, and be a MIDI note.")
    touched = {note.part for note in (*removed, *added)}
    gone = {(note.part, note.start, note.pitch) for note in (*removed, *added)}

    def edited(rows: list[NoteRow], part: int) -> list[NoteRow]:
        new = {note for note in added if note.part == part}
        return sorted(new.union(x for x in rows if (part, x.start, x.pitch) not in gone))

    score = music if isinstance(music, Score) else music.backing
    parts = {part_id(part): part for part in score.parts}
    for key in sorted(key for key in touched if key >= 0):
        part = parts.get(key) or Part(Notes.of([]), "", *divmod(key, _CHANNELS))
        notes = Notes.of(row[:4] for row in edited(played_rows([part]), key))
        # A key can't be down twice.
        is_struck = np.isin(notes.pitch, [note.pitch for note in added if note.part == key])
        notes = Notes.join([notes[~is_struck], notes[is_struck].restruck()]).sorted()
        parts[key] = replace(part, notes=notes)
    if isinstance(music, Score):
        return _played_by(music, parts.values())  # type: ignore[return-value]
    score = _played_by(score, parts.values())
    lead, *others = (
        _sung_to(lines, edited(sung_rows(lines, part), part)) if part in touched else lines
        for part, lines in voices_of(music).items()
    )
    voices = (replace(x, lines=own) for x, own in zip(music.other_voices, others, strict=True))
    return replace(music.with_lines(lead), backing=score, other_voices=tuple(voices))


def with_changes(score: Score, before: Score, after: Score, but: range = range(0)) -> Score:
    """The score with the edits that made `after` of `before`, but for those in some ticks."""
    old, new = (
        {note for note in played_rows(each.parts) if note.start not in but}
        for each in (before, after)
    )
    return with_notes(score, old - new, new - old)


def with_passage(score: Score, other: Score, ticks: range) -> Score:
    """The score with another version's notes and pedalling, where they start in `ticks`."""
    early = score.early_ticks // 2  # A downbeat that was played a little early is of its bar.
    start, stop = ticks.start - early, ticks.stop - early
    parts: dict[int, Part] = {}
    for is_taken, version in (False, score), (True, other):
        for part in version.parts:
            notes = part.notes[
                ((start <= part.notes.start) & (part.notes.start < stop)) == is_taken
            ]
            own = parts.setdefault(part_id(part), replace(part, notes=notes[:0]))
            parts[part_id(part)] = replace(own, notes=Notes.join([own.notes, notes]).sorted())
    events = [
        *(event for event in score.events if not (event.is_pedal and event.tick in ticks)),
        *_pedal_from(ticks.start, score, other),
        *(event for event in other.events if event.is_pedal and event.tick in ticks),
    ]
    events = [*_pedal_from(ticks.stop, other, score), *events]
    score = replace(score, events=tuple(sorted(events, key=attrgetter("tick"))))
    return _played_by(score, parts.values())


def _pedal_from(tick: int, left: Score, joined: Score) -> list[Event]:
    """The moves that bring the pedals from where one version has them to where another does."""
    old, new = (
        {(x.track, x.data[:2]): x.data[2:] for x in score.events if x.is_pedal and x.tick < tick}
        for score in (left, joined)
    )
    wanted = dict.fromkeys(old, b"\0") | new
    return [Event(tick, x[0], x[1] + depth) for x, depth in wanted.items() if depth != old.get(x)]


def _played_by(score: Score, parts: Iterable[Part]) -> Score:
    """Bars that were found for the score run on as far as its notes now do."""
    new = replace(score, parts=tuple(part for part in parts if len(part.notes)))
    if score.own_grid and new.end_tick > score.own_grid.bar_ticks[-1]:
        return replace(new, own_grid=score.own_grid.until(new.end_tick))
    return new


def _sung_to(lines: Sequence[Line], rows: list[NoteRow]) -> tuple[Line, ...]:
    """The syllables take the notes in turn. A note ends, at the latest, where the next starts."""
    tunes: list[list[SungNote]] = []
    for row, following in pairwise([*rows, None]):
        assert row
        if following and following.start == row.start:
            raise DescantError("A voice sings one note at a time.")
        if not (row.is_slurred and tunes):
            tunes.append([])
        end = min(row.end, following.start) if following else row.end
        tunes[-1].append(SungNote(row.start, end, row.pitch, row.velocity))
    if len(tunes) != sum(len(line.syllables) for line in lines):
        raise DescantError("Each syllable needs a note. To sing more or fewer, change the words.")
    shared = map(tuple, tunes)
    return tuple(line.with_tune(shared) for line in lines)
