"""The Song in a file: descant's own, even after a DAW has edited it, or anyone's with lyrics."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import islice, pairwise, repeat, starmap
from typing import Any

import numpy as np

from descant import limits
from descant.analysis.beats import find_grid
from descant.errors import DescantError, warn
from descant.formats.midi.vocal import VOCAL_NAME, is_sung, with_karaoke, with_lyrics
from descant.formats.record import DAMAGED, read_record
from descant.language.phonemes import PHONEMES, count_syllables
from descant.music.score import Part, Score
from descant.music.sections import SUNG_KINDS, marked_sections
from descant.music.song import (
    VOICE_RANGES,
    Line,
    Section,
    Slot,
    Song,
    SungNote,
    Syllable,
    VocalPart,
    VocalRange,
    Word,
    sung_notes,
)
from descant.music.time import Grid
from descant.settings import settings
from descant.song.reading.extract import extract
from descant.song.reading.voices import split_voices, voice_of, without_part

_MOST_MATCHED_WORDS = 2000  # past it, the commonest words are passed over to save time
_FIRST_RANGES = {"female": VocalRange(52, 74, 63), "male": VocalRange(40, 62, 51)}


def recover(score: Score) -> Song | None:
    """None if nothing in the score is sung.

    The notes and words are always the file's. The record adds what MIDI has no place for:
    the voices and their ranges, the topic, sections, slots and pronunciations.
    """
    score, tracks = split_voices(score, _recorded_voices(score))
    song = _lead(score)
    return song and replace(song, other_voices=tuple(voice_of(track, song) for track in tracks))


def _lead(score: Score) -> Song | None:
    vocal = _vocal_part(score)
    recorded = _recorded_song(score, sung_notes(vocal.notes) if vocal else [])
    if recorded and vocal:
        song = replace(recorded, backing=_without(recorded.backing, vocal))
        if _is_intact(song, score, vocal):
            return _replanned(song) if _has_moved(song) else song
    if recorded is None and _has_words(score):  # in the bars that an analysis shows
        score = replace(score, own_grid=find_grid(score)[0])
    found = _found(recorded.backing if recorded else score, vocal)
    if found is None:
        return None
    if recorded is None:
        return _replanned(found)
    found = replace(recorded, backing=found.backing, sections=found.sections)
    planned = _in_recorded_lines(found, recorded)
    is_whole = planned.lines and all(line.words and line.slot for line in planned.lines)
    return planned if is_whole and not _has_moved(planned) else _replanned(found)


def _vocal_part(score: Score) -> Part | None:
    worded = {text.track for text in score.texts if text.kind != "marker"}
    parts = [part for part in score.parts if part.name == VOCAL_NAME and part.track in worded]
    return parts[-1] if parts else None


def _without(score: Score, vocal: Part) -> Score:
    """The backing: all but the vocal's track, with any other part that a DAW has merged into it."""
    own = (t for t in score.texts if t.track == vocal.track and t.kind != "marker")
    return without_part(score, vocal, [*own, *(t for t in score.texts if t.text.startswith("@K"))])


def _is_intact(song: Song, score: Score, vocal: Part) -> bool:
    """Whether saving the recorded song would put the same syllables on the same notes."""
    notes = vocal.notes
    if len(song.notes) != len(notes) or (notes.end[:-1] > notes.start[1:]).any():
        return False
    if not all(syllable.notes for line in song.lines for syllable in line.syllables):
        return False
    saved = (with_words(song) for with_words in (with_lyrics, with_karaoke))
    return _syllables(score, vocal) in (_syllables(each, each.parts[-1]) for each in saved)


def _syllables(score: Score, vocal: Part) -> list[tuple[int, str]]:
    texts = (text for text in score.texts if text.track == vocal.track and text.kind != "marker")
    return [(t.tick, t.text) for t in texts if t.text.strip() and t.text[:2] not in ("@L", "@T")]


def _found(score: Score, vocal: Part | None) -> Song | None:
    """The song as anyone's file gives it. A Vocal track is taken at its word."""
    if not _has_words(score):
        return None
    try:
        if vocal is None:
            return extract(score)
        song = extract(score.with_parts([vocal]), trusts_marks=True)
        return replace(song, backing=_without(score, vocal))
    except DescantError as error:
        if any(text.kind == "lyric" for text in score.texts):
            warn(f"The file's words can't be sung. {error.cause}")
        return None


def _has_words(score: Score) -> bool:
    """Text events hold remarks as well, but those are sentences, where words come one by one."""
    if any(text.kind == "lyric" for text in score.texts):
        return True
    lengths = [len(t.text.split()) for t in score.texts if t.kind == "text" and t.text[:1] != "@"]
    return lengths.count(1) > max(len(lengths) / 3, 2)


def _in_recorded_lines(found: Song, recorded: Song) -> Song:
    """The file's words in the record's lines, matched by their text."""
    new = [word for line in found.lines for word in line.words]
    old = [(number, word) for number, line in enumerate(recorded.lines) for word in line.words]
    firsts = {id(line.words[0]) for line in found.lines}
    lines: list[list[Word]] = [[] for _ in recorded.lines]
    texts = [word.text for _, word in old], [word.text for word in new]
    matcher = SequenceMatcher(None, *texts, autojunk=len(new) > _MOST_MATCHED_WORDS)
    for change, first, last, start, end in matcher.get_opcodes() if old else ():
        for i, word in enumerate(new[start:end]):
            if change == "insert":
                place = first if id(new[start]) in firsts else first - 1
            else:
                place = first + i * (last - first) // (end - start)
            number, before = old[min(max(place, 0), len(old) - 1)]
            lines[number].append(_pronounced_as(word, before) if change == "equal" else word)
    filled = map(Line, map(tuple, lines), (line.slot for line in recorded.lines))
    return replace(recorded.with_lines(filled), backing=found.backing)


def _pronounced_as(word: Word, recorded: Word) -> Word:
    notes = [note for syllable in word.syllables for note in syllable.notes]
    tune = [syllable.notes for syllable in word.syllables]
    if len(tune) != len(recorded.syllables):
        if len(notes) < len(recorded.syllables):
            return word
        last = len(recorded.syllables) - 1
        tune = [*((note,) for note in notes[:last]), tuple(notes[last:])]
    return Word(tuple(replace(s, notes=n) for s, n in zip(recorded.syllables, tune, strict=True)))


def _has_moved(song: Song) -> bool:
    """Whether a line has left its slot, as when bars are added or cut."""
    grid = song.backing.grid
    return any(_middle_bar(x, grid) not in x.slot.bars for x in song.lines if x.slot and x.notes)


def _replanned(song: Song) -> Song:
    """Sections and slots from where the lines now are."""
    sections = (replace(s, lines=tuple(x for x in s.lines if x.notes)) for s in song.sections)
    return slotted(_by_markers(replace(song, sections=tuple(sections))))


def _middle_bar(line: Line, grid: Grid) -> int:
    return int(grid.bar_at((line.notes[0].start + line.notes[-1].end) // 2))


def _by_markers(song: Song) -> Song:
    """The same lines in the sections that the file's markers name, if they suit the singing."""
    sections = marked_sections(song.backing)
    starts = [section.bars.start for section in sections]
    homes = [bisect_right(starts, _middle_bar(line, song.backing.grid)) - 1 for line in song.lines]
    if not sections or any(sections[home].kind not in SUNG_KINDS for home in homes):
        return song
    placed = list(zip(song.lines, homes, strict=True))
    filled = (
        replace(section, lines=tuple(line for line, home in placed if home == number))
        for number, section in enumerate(sections)
    )
    return replace(song, sections=tuple(filled))


def slotted(song: Song) -> Song:
    """Each line with the slot that it fills, tied to the first line with its words or its tune."""
    grid = song.backing.grid
    sung = song.lines
    starts = [_first_bar(line, grid) for line in sung]
    first_words: dict[str, int] = {}
    first_tunes: dict[tuple[tuple[int, int], ...], int] = {}
    lines = []
    for number, (start, following) in enumerate(pairwise((*starts, grid.bars))):
        line = sung[number]
        stop = min(int(grid.bar_at(line.notes[-1].end - 1)) + 1, following)
        tune = tuple((note.start - line.notes[0].start, note.pitch) for note in line.notes)
        repeats = first_words.setdefault(line.text, number), first_tunes.setdefault(tune, number)
        words_of, tune_of = (earlier if earlier < number else None for earlier in repeats)
        count = len(line.syllables)
        middle = _middle_bar(line, grid)
        bars = range(min(start, middle), max(stop, middle + 1))
        lines.append(Line(line.words, Slot(bars, range(count, count + 1), None, words_of, tune_of)))
    return song.with_lines(lines)


def _first_bar(line: Line, grid: Grid) -> int:
    """A line that starts in the last third of a bar is a pickup to the next."""
    bar = int(grid.bar_at(line.notes[0].start))
    start, end = grid.bar_ticks[bar : bar + 2]
    is_pickup = 3 * (end - line.notes[0].start) <= end - start and line.notes[-1].start >= end
    return min(bar + int(is_pickup), grid.bars - 1)


def _recorded_song(score: Score, notes: list[SungNote]) -> Song | None:
    """The recorded song over `score`, its syllables taking their shares of `notes` in turn.

    None if there is no record, or a damaged one.
    """
    try:
        song = _song(read_record(score), score, iter(notes))
    except DAMAGED:
        return None
    return song if _is_sound(song) else None


def _song(stored: dict[str, Any], score: Score, notes: Iterator[SungNote]) -> Song:
    record = stored["song"]
    sections = tuple(
        Section(str(each["kind"]), range(*each["bars"]), _lines(each, notes))
        for each in record["sections"]
    )
    if grid := record["grid"]:
        scale = score.ticks_per_quarter / record["ticks_per_quarter"]
        ticks = np.rint(np.array(grid["beat_ticks"], float) * scale).astype(np.int64)
        quarters = np.array(grid["beat_quarters"], float)
        score = replace(score, own_grid=Grid(ticks, quarters, np.array(grid["downbeats"], int)))
    song = Song(score, sections, record["voice"], str(record["about"]), _range(stored))
    return replace(song, title=str(record.get("title", "")), tone=str(record.get("tone", "")))


def _recorded_voices(score: Score) -> list[VocalPart]:
    """The record's other voices, with blanks for their notes. A damaged record has none."""
    blanks = repeat(SungNote(0, 0, 0), limits.NOTES.most)
    try:
        voices = [
            VocalPart(str(x["name"]), _lines(x, blanks), x["voice"], _span(x.get("range")))
            for x in read_record(score)["song"]["other_voices"]
        ]
    except DAMAGED:
        return []
    return [replace(x, lines=tuple(filter(is_sung, x.lines))) for x in voices if _can_sing(x)]


def _range(stored: dict[str, Any]) -> VocalRange | None:
    """0.1.0 kept only a range that was typed, among the options, and its voices lay lower."""
    song = stored["song"]
    if "range" not in song:
        if typed := stored.get("options", {}).get("range"):
            return VocalRange.of(song["voice"], typed)
        return _FIRST_RANGES[song["voice"]]
    return _span(song["range"])


def _span(stored: dict[str, Any] | None) -> VocalRange | None:
    if stored is None:
        return None
    span = settings(VocalRange, stored, "the record")
    return span if 0 <= span.lowest < span.centre < span.highest <= 127 else None


def _lines(record: dict[str, Any], notes: Iterator[SungNote]) -> tuple[Line, ...]:
    """The lines of a section or of another voice."""

    def syllable(text: str, phonemes: str, count: int) -> Syllable:
        return Syllable(str(text), tuple(phonemes.split()), tuple(islice(notes, count)))

    lines = []
    for line in record["lines"]:
        words = tuple(Word(tuple(starmap(syllable, word))) for word in line["words"])
        if slot := line["slot"]:
            slot = Slot(**(slot | {name: range(*slot[name]) for name in ("bars", "syllables")}))
        lines.append(Line(words, slot or None))
    return tuple(lines)


def _can_sing(singer: Song | VocalPart) -> bool:
    sounds = [syllable.phonemes for line in singer.lines for syllable in line.syllables]
    return (
        singer.voice in list(VOICE_RANGES)
        and all(word.syllables for line in singer.lines for word in line.words)
        and all(set(each) <= set(PHONEMES) and count_syllables(each) <= 1 for each in sounds)
    )


def _is_sound(song: Song) -> bool:
    return (
        _can_sing(song)
        and all(
            earlier is None or earlier in range(number)
            for number, line in enumerate(song.lines)
            if line.slot
            for earlier in (line.slot.words_of, line.slot.tune_of)
        )
        and _is_grid(song.backing.own_grid)
    )


def _is_grid(grid: Grid | None) -> bool:
    if grid is None:
        return True
    columns = grid.beat_ticks, grid.beat_quarters, grid.downbeats
    return (
        all(each.ndim == 1 and len(each) > 1 and (np.diff(each) > 0).all() for each in columns)
        and len(grid.beat_ticks) == len(grid.beat_quarters) == grid.downbeats[-1] + 1
        and grid.downbeats[0] == 0
    )
