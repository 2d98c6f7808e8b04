"""Harmonies: writing them for some of a song's lines, and keeping them in step with the lead."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from descant.analysis import Analysis
from descant.errors import Advice, warn
from descant.language.spelling import plain
from descant.language.words import FUNCTION_WORDS
from descant.music.song import (
    HARMONY_NAMES,
    HarmonyKind,
    Line,
    Song,
    VocalPart,
    Word,
    harmony_voice,
    notes_of,
    without_overlaps,
)
from descant.music.time import Grid
from descant.progress import each
from descant.song.harmony.counterpoint import Counterpoint
from descant.song.reading.own_melody import on_its_notes
from descant.song.steering import lines_in

_USUAL_INTERVALS = {"above": 4, "below": -4, "descant": 7}  # semitones from the lead
_CARE = 0.5, 1, 1.5, 2.5, 4, 8, 16  # against clashes, raised until it has no more than the lead
_MOST_CROSSED = 0.25  # of its notes, before the user is told
_FEWEST_SYLLABLES, _SUNG_SHARE = 3, 0.55  # of the lead's line, in a descant


def with_harmonies(song: Song, asked: Iterable[tuple[HarmonyKind, str | None]], seed: int) -> Song:
    """With each kind of harmony over its section, or where it is usual."""
    for kind, section in asked:
        lines = lines_in(song, section) if section else usual_lines(song, kind)
        song = harmonized(song, part_for(song, kind), lines, seed)
    return song


def usual_lines(song: Song, kind: HarmonyKind) -> Sequence[int]:
    """Every line; or for a descant, the last chorus, or else the last section."""
    if kind != "descant":
        return range(len(song.lines))
    latest_first = reversed(song.sung_sections)
    return max(latest_first, key=lambda x: (x.kind == "chorus", len(x.lines) > 1)).lines


def part_for(song: Song, kind: HarmonyKind) -> VocalPart:
    """The song's harmony of a kind; or a new one with no lines, for a singer who can reach it."""
    voice = harmony_voice(song.notes.pitch + _USUAL_INTERVALS[kind], song.voice)
    own = (part for part in song.other_voices if part.kind == kind)
    return next(own, VocalPart(HARMONY_NAMES[kind], (), voice))


def lines_by_lead(song: Song, part: VocalPart) -> dict[int, Line]:
    """A harmony's lines, by the index of the lead's line that each is sung with."""
    homes = song.line_at([line.notes[len(line.notes) // 2].start for line in part.lines]).tolist()
    found: dict[int, Line] = {}
    for home, line in zip(homes, part.lines, strict=True):
        found[home] = Line(found.get(home, Line()).words + line.words)
    return found


def with_part(song: Song, part: VocalPart, lines: Mapping[int, Line]) -> Song:
    """With `part` singing just these lines, in place of the voice of its name."""
    part = replace(part, lines=without_overlaps(lines[index] for index in sorted(lines)))
    voices = {other.name: other for other in (*song.other_voices, part)}
    return replace(song, other_voices=tuple(other for other in voices.values() if other.lines))


def harmonized(song: Song, part: VocalPart, indices: Sequence[int], seed: int) -> Song:
    """With `part` written anew beside these lines of the lead. Its other lines are kept."""
    counterpoint = Counterpoint(song, part, Analysis.of_song(song))
    leads = {index: song.lines[index] for index in indices}
    drafts = {index: [(line, 0.0)] for index, line in leads.items()}
    if part.kind == "descant":
        from descant.song.harmony.descant import DescantDrafter

        drafter = DescantDrafter.of(counterpoint)
        for i, lead in each("Writing the descant", list(leads.items())):
            drafts[i] = drafter.drafts(lead, descant_words(lead), _rng(seed, lead)) or drafts[i]

    def best(index: int, care: float) -> Line:
        rng = _rng(seed, leads[index])
        fitted = ((*counterpoint.best(line, rng, care), cost) for line, cost in drafts[index])
        return min(fitted, key=lambda x: x[1] + x[2])[0]

    allowed = min(map(counterpoint.band.clashes, (song.notes, notes_of(leads.values()))))
    for care in _CARE:
        lines = {index: best(index, care) for index in indices}
        if counterpoint.band.clashes(notes_of(lines.values())) <= allowed:
            break
    _say_if_crossed(song, replace(part, lines=tuple(lines.values())))
    return with_part(song, part, lines_by_lead(song, part) | lines)


def in_step(song: Song, before: Song, seed: int, *sources: Song) -> Song:
    """The song, with the harmonies of `before` following each line of the lead that has changed.

    Where a line comes from one of `sources`, so do its harmonies, if it has them there.
    """
    if not before.other_voices:
        return song
    song = replace(song, other_voices=before.other_voices)
    is_rephrased = len(song.lines) != len(before.lines)
    middles = [line.notes[len(line.notes) // 2].start for line in song.lines]
    homes = before.line_at(middles).tolist() if is_rephrased else range(len(middles))
    for part in (part for part in before.other_voices if part.kind):
        old = lines_by_lead(before, part)
        known = {
            source.lines[index].words: line
            for source in (*sources, before)
            for other in source.other_voices
            if other.kind == part.kind
            for index, line in lines_by_lead(source, other).items()
        }
        lines = {
            index: known.get(lead.words)
            or _reworded(part, old[home], before.lines[home], lead, song.backing.grid)
            for index, (lead, home) in enumerate(zip(song.lines, homes, strict=True))
            if home in old
        }
        kept = {index: line for index, line in lines.items() if line}
        if stale := [index for index in lines if index not in kept]:
            song = harmonized(song, replace(part, lines=tuple(kept.values())), stale, seed)
        elif kept != old:
            song = with_part(song, part, kept)
    return song


def _reworded(part: VocalPart, line: Line, old: Line, new: Line, grid: Grid) -> Line | None:
    """A harmony's line with the lead's new words. None if the lead has a new tune."""
    if _tune(old) != _tune(new):
        return None

    def is_sung(word: Word) -> bool:  # The user may have cut the harmony short.
        first = word.syllables[0].notes[0]
        return any(note.start < first.end and first.start < note.end for note in line.notes)

    words = descant_words(new) if part.kind == "descant" else tuple(filter(is_sung, new.words))
    return on_its_notes(line, words or new.words, grid)


def _tune(line: Line) -> list[list[tuple[int, int]]]:
    return [[(note.start, note.pitch) for note in syllable.notes] for syllable in line.syllables]


def descant_words(line: Line) -> tuple[Word, ...]:
    """About the last half of a line, from where a phrase starts, so that both voices rhyme."""
    words, total = line.words, len(line.syllables)
    left = [total - sung for sung in accumulate((len(x.syllables) for x in words), initial=0)]
    small = [plain(word.text).strip('.,;:!?"') in FUNCTION_WORDS for word in words]

    def cost(i: int) -> float:
        has_stop = not i or words[i - 1].text.endswith(tuple(",.;:!?"))
        opens = 2.5 if has_stop else 1.5 * (small[i] and not small[i - 1])
        return abs(left[i] - _SUNG_SHARE * total) - opens + 9 * (left[i] < _FEWEST_SYLLABLES)

    return words[min(range(len(words)), key=cost) :]


def _rng(seed: int, lead: Line) -> np.random.Generator:
    """The same for a tune wherever it comes back, in any key, so that its harmony does too."""
    pitches = notes_of([lead]).pitch
    return np.random.default_rng([seed, *(pitches - pitches.min()).tolist()])


def _say_if_crossed(song: Song, part: VocalPart) -> None:
    notes, lead = part.notes, song.notes
    above = notes.pitch - lead.pitch[np.searchsorted(lead.start[1:], notes.start, "right")]
    if np.mean(above > 0 if part.kind == "below" else above < 0) > _MOST_CROSSED:
        side = "below" if part.kind == "below" else "above"
        cause = f"{part.name} has little room {side} the lead, so it often crosses it."
        warn(cause, Advice("Give it another range", command="harmonize"))
