"""The band of a song that is there: chords under a bare melody, other chords or players, swing."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import cycle, groupby, pairwise

import numpy as np

from descant.analysis import Analysis, Corrections
from descant.analysis.progressions import chords_for
from descant.analysis.reharmonize import with_chords, with_spans
from descant.analysis.tune import top_line
from descant.errors import Advice, DescantError, blaming, warn
from descant.formats.accompaniment import accompany, bands
from descant.formats.midi.editing import adjust, main_bpm
from descant.music.chords import ChordSpan, overlaid
from descant.music.score import KEY_SIGNATURE, Score
from descant.music.sections import SUNG_KINDS, marked_sections
from descant.music.song import Section, Song, notes_of
from descant.music.swing import swung, swung_line
from descant.music.time import Grid
from descant.song.backing import Mood, chart_bars, chord_spans, markers, typed_bars
from descant.song.harmony import harmonized, lines_by_lead
from descant.song.melody.scoring import ChordTones
from descant.song.request import SongRequest
from descant.song.writer import SongRegion, numbered

_LOWEST_TUNE = 45  # its median pitch; a line under it is a bass
_FEWEST_STEPS = 0.3  # of a tune's intervals; a line with fewer is an arpeggio
_BALLAD_BPM = 84  # at most
_CLASH = 0.15  # of a line's time, by which new chords may add to its clashes unremarked
_LONGEST_BREATH = 2  # bars between two stanzas of one section


def is_melody(score: Score) -> bool:
    """Whether it is one line that could be sung, with no chords and no other part."""
    if (
        score.chords
        or score.recording
        or len(score.pitched_parts) != 1
        or any(x.is_drum for x in score.parts)
    ):
        return False
    notes = score.pitched_parts[0].notes
    tune = top_line(notes, score.ticks_per_quarter)
    is_single = (tune.end - tune.start).sum() >= 0.7 * (notes.end - notes.start).sum()
    moves_by_step = len(tune) > 1 and (abs(np.diff(tune.pitch)) <= 2).mean() >= _FEWEST_STEPS
    return bool(is_single and moves_by_step and np.median(tune.pitch) >= _LOWEST_TUNE)


def needs_chords(region: SongRegion, request: SongRequest) -> bool:
    """Whether its melody has nothing under it; or only drums, and a band is asked for."""
    backing = region.song.backing
    is_bare = not (backing.pitched_parts if request.band else backing.end_tick or backing.band)
    return is_bare and request.band != "none" and len((region.before or region.song).notes) > 0


def played_by(analysis: Analysis, band: str, swing: bool = False) -> Score:
    """The same chords and sections, played by a band.

    It takes the place of descant's band, if that was playing, and else of every part.
    """
    return _played(analysis, analysis.chords, band, analysis.sections, swing)


def rearranged(plan: Song, muted: Collection[str]) -> Song:
    """A chart that was repeated, played afresh: its fills and its ending are then in place."""
    if plan.backing.band not in bands() or bands()[plan.backing.band].is_plain:
        return plan
    had_drums = any(part.is_drum for part in plan.backing.parts)
    score = played_by(Analysis.of_song(plan), plan.backing.band)
    parts = (x for x in score.parts if x.name not in muted and (had_drums or not x.is_drum))
    return replace(plan, backing=score.with_parts(parts))


def _played(
    analysis: Analysis,
    chords: Sequence[ChordSpan],
    band: str,
    sections: Sequence[Section],
    swing: bool,
) -> Score:
    score = analysis.score
    old = {"Drums", *(x.name for x in bands()[score.band].players)} if score.band in bands() else ()
    kept = [x for x in score.parts if x.name not in old and (old or not score.pitched_parts)]
    tracks = {part.track for part in kept}
    events = (x for x in score.events if x.track in tracks or x.data[:2] == KEY_SIGNATURE)
    rest = replace(score.with_parts(kept), events=tuple(events), keys=analysis.key_changes)
    rest = swung(rest) if swing and not rest.swing else rest
    if band == "none":
        return replace(rest, band=band)
    drums = False if any(part.is_drum for part in kept) else None
    return accompany(rest, chords, band, sections, drums=drums)


def check_playable(backing: Score, request: SongRequest) -> None:
    """Refuse another band or swing for a recording. Drums alone can still be joined by a band."""
    if request.swing:
        backing.check_changeable("swung", "swing")
    if request.band and any(part.heard for part in backing.pitched_parts):
        backing.check_changeable("played by another band", "band")


def with_band(region: SongRegion, request: SongRequest, seed: int) -> SongRegion:
    """Over the band that the request asks for, and swung if it asks for that."""
    song, backing = region.song, region.song.backing
    check_playable(backing, request)
    if needs_chords(region, request):
        backing = _under_melody(region, request, seed)
    elif request.band not in (None, backing.band):
        backing = played_by(region.analysis, request.band or "", request.swing)
    elif request.swing and not backing.swing:
        backing = swung(backing)
    else:
        return region
    song = replace(song, backing=backing, is_backing_changed=True)
    if request.swing:
        song = song.with_each_line(lambda line: swung_line(line, backing.grid))
    return replace(region, song=song, analysis=Analysis.of_song(song))


def _under_melody(region: SongRegion, request: SongRequest, seed: int) -> Score:
    """The band suits the tune's meter and tempo, unless the request names one or implies it."""
    song, analysis = region.before or region.song, region.analysis
    is_waltz = np.median(np.diff(analysis.grid.downbeats)) == 3
    usual = "waltz" if is_waltz else "ballad" if main_bpm(song.backing) <= _BALLAD_BPM else "pop"
    band, sections = Mood.of(request).band or usual, list(sung_form(song))
    found = chords_for(song.notes, analysis.grid, analysis.keys, seed)
    chart = request.chart(analysis.key)
    chords = _charted(found, chart, analysis.marked or sections, analysis.grid)
    score = _played(analysis, chords, band, sections, request.swing or chart.swing)
    if not any(text.kind == "marker" for text in score.texts):
        score = replace(score, texts=markers(sections, score.grid))
    return Analysis.of(score, Corrections(chords=request.bar_chords)).score


def with_typed_chords(song: Song, request: SongRequest) -> Song:
    """Over the request's `chords`, and at their tempo. The user is told of lines that now clash."""
    analysis, backing = Analysis.of_song(song), song.backing
    with blaming("chords"):
        stated = with_chords(backing, request.bar_chords, analysis.chords, analysis.keys).chords
    chart, form = request.chart(analysis.key), analysis.marked or list(sung_form(song))
    chords = _charted(overlaid(analysis.chords, stated), chart, form, analysis.grid)
    new = rechorded(song, chords, request.seeds[0])
    if "tempo" in request.chart_settings and round(main_bpm(chart)) != round(main_bpm(backing)):
        new = replace(
            new, backing=adjust(new.backing, bpm=main_bpm(chart)), is_backing_changed=True
        )
    before, after = (ChordTones.of(x.backing) for x in (song, new))
    lines = enumerate(notes_of([line]) for line in song.lines)
    if worse := [i for i, notes in lines if after.clashes(notes) > before.clashes(notes) + _CLASH]:
        numbers = ",".join(str(index + 1) for index in worse)
        advice = Advice("Write another", "redo", "tune"), Advice("Name them", "line", numbers)
        warn(f"The old tune clashes with the new chords in {numbered(worse)}.", *advice)
    return new


def with_chart(analysis: Analysis, chart: Score) -> Score:
    """A recording's score, with a chart's chords in place of those that were heard."""
    grid, unknown = analysis.grid, [ChordSpan(0, int(analysis.grid.bar_ticks[-1]), None)]
    typed = chart_bars(_charted(unknown, chart, analysis.sections, grid), grid)
    return with_spans(analysis.score, [x for x in chord_spans(typed, grid) if x.chord])


def rechorded(song: Song, chords: Sequence[ChordSpan], seed: int) -> Song:
    """The same tune over these chords. Harmonies are written again where those differ.

    descant's band plays afresh, unless it has been edited. Any other moves its notes to them.
    """
    analysis, backing, grid = Analysis.of_song(song), song.backing, song.backing.grid
    chords = overlaid(analysis.chords, chords)
    pairs = zip(chart_bars(analysis.chords, grid), chart_bars(chords, grid), strict=True)
    if not (bars := {bar for bar, (old, new) in enumerate(pairs) if old != new}):
        return song

    def played(spans: Sequence[ChordSpan]) -> Score:
        return _played(analysis, spans, backing.band, analysis.sections, backing.swing)

    if backing.band in bands() and play_alike(backing, played(analysis.chords)):
        backing = played(chords)
    else:
        each = chord_spans(chart_bars(chords, grid), grid)
        backing = with_spans(backing, [x for x in each if grid.bar_at(x.start_tick) in bars])
    song = replace(song, backing=backing, is_backing_changed=True)
    for part in (part for part in song.other_voices if part.kind):
        sung = lines_by_lead(song, part).items()
        stale = [i for i, line in sung if bars & {*grid.bar_at(notes_of([line]).start).tolist()}]
        song = harmonized(song, part, stale, seed) if stale else song
    return song


def play_alike(one: Score, other: Score) -> bool:
    notes, other_notes = ([part.notes for part in score.parts] for score in (one, other))
    return notes == other_notes and one.tempo == other.tempo


def _charted(
    chords: Sequence[ChordSpan], chart: Score, sections: Sequence[Section], grid: Grid
) -> Sequence[ChordSpan]:
    """With a chart's in their place: bar for bar if it is as long, or else under its headings.

    With none, it goes round from the first bar of singing.
    """
    if not chart.chords:
        return chords
    bars, places = chart_bars(chords, grid), [range(grid.bars)]
    typed = [chart_bars(chart.chords, chart.grid)]
    if chart.grid.bars != grid.bars and marked_sections(chart):
        places, typed = [x.bars for x in sections], typed_bars(chart, [x.kind for x in sections])
    elif chart.grid.bars < grid.bars:
        first = next((x.bars.start for x in sections if x.kind in SUNG_KINDS), 0)
        turn = -min(first, grid.bars - chart.grid.bars) % chart.grid.bars
        typed = [typed[0][turn:] + typed[0][:turn]]
    for place, own in zip(places, typed, strict=True):
        if len(own) > len(place):
            cause = f"There are {len(own)} bars of chords for bars {place.start + 1}-{place.stop}."
            raise DescantError(f"{cause} Put two chords in a bar, as in | C G |.", option="chords")
        for bar, chord in zip(place, cycle(own)):
            bars[bar] = chord
    return chord_spans(bars, grid)


def sung_form(song: Song) -> Iterator[Section]:
    """Its stanzas, each from the bar line nearest to its first note, and the band's bars around
    them. Stanzas of one kind that follow at once are joined."""
    grid, stanzas = song.backing.grid, [section for section in song.sections if section.lines]
    middles = (grid.bar_ticks[:-1] + grid.bar_ticks[1:]) // 2 - song.backing.early_ticks
    starts = [(0, "intro")]
    for stanza, following in zip(stanzas, [*stanzas[1:], None], strict=True):
        start = int(middles.searchsorted(stanza.lines[0].notes[0].start))
        starts.append((start, stanza.kind))
        if not following or following.bars.start - stanza.bars.stop > _LONGEST_BREATH:
            stop = stanza.bars.stop + (stanza.bars.stop - start) % 2
            starts.append((stop, "break" if following else "outro"))
    firsts = [next(run) for _, run in groupby(starts, lambda start: start[1])]
    for (start, kind), (stop, _) in pairwise([*firsts, (grid.bars, "")]):
        yield from [Section(kind, range(start, min(stop, grid.bars)))] * (start < stop)
