"""A band for music that is there: chords under a bare melody, another band, and swing."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np

from descant.analysis import Analysis, Corrections
from descant.analysis.progressions import chords_for
from descant.analysis.tune import top_line
from descant.formats.accompaniment import accompany, bands
from descant.formats.midi.editing import main_bpm
from descant.music.chords import ChordSpan
from descant.music.score import KEY_SIGNATURE, Score, Text
from descant.music.song import Section, Song
from descant.music.swing import swung, swung_line
from descant.song.backing import Mood, chart_bars, chord_spans
from descant.song.request import NewSongRequest, SongRequest
from descant.song.writer import SongRegion

_LOWEST_TUNE = 45  # its median pitch; a line under it is a bass
_FEWEST_STEPS = 0.3  # of a tune's intervals; a line with fewer is an arpeggio
_BALLAD_BPM = 84  # at most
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
    song, analysis, band = region.before or region.song, region.analysis, Mood.of(request).band
    if band == Mood.band and not request.band:
        is_waltz = np.median(np.diff(analysis.grid.downbeats)) == 3
        band = "waltz" if is_waltz else "ballad" if main_bpm(song.backing) <= _BALLAD_BPM else band
    new = request if isinstance(request, NewSongRequest) else NewSongRequest()
    if new.chart:
        chords = chord_spans(chart_bars(new.chart.chords, new.chart.grid), analysis.grid)
    else:
        chords = list(chords_for(song.notes, analysis.grid, analysis.keys, seed))
    score = _played(analysis, chords, band, sections := list(sung_form(song)), request.swing)
    if not any(text.kind == "marker" for text in score.texts):
        starts = ((int(score.grid.bar_ticks[x.bars.start]), x.kind.capitalize()) for x in sections)
        score = replace(score, texts=tuple(Text(tick, name, "marker") for tick, name in starts))
    return Analysis.of(score, Corrections(chords=new.bar_chords)).score if new.bar_chords else score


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
