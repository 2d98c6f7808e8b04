"""A backing for words that have none: its form follows them, and its chords are the model's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, cycle, islice, pairwise, zip_longest
from typing import Any, Self

import numpy as np

from descant import limits
from descant.analysis import Analysis
from descant.analysis.progressions import Character, closing_kind, draw_progressions
from descant.errors import Advice, DescantError, blaming
from descant.formats.accompaniment import accompany, bands
from descant.formats.midi.editing import checked_bpm, main_bpm
from descant.formats.sheets.performance import ChartBar
from descant.language.lyrics import Sheet, Stanza, parse_lyrics, stanzas_text
from descant.music.chords import Chord, ChordSpan
from descant.music.keys import Key, KeyChange, Mode
from descant.music.score import Score, Text
from descant.music.sections import SUNG_KINDS, marked_sections, parse_form
from descant.music.song import Section
from descant.music.time import Grid, Meter, Tempo, TempoMap
from descant.song.request import NewSongRequest, SongRequest

Bar = list[tuple[float, Chord | None]]  # each chord, and how far through the bar it starts

_QUARTER = 480
_USUAL_WORDS = "[Verse 1]\n[Chorus]\n[Verse 2]\n[Chorus]\n[Bridge]\n[Chorus]"
_TONICS = {"major": (0, 2, 5, 7, 9), "minor": (2, 4, 9, 11)}  # that lie well on a guitar
_LINE_SECONDS = 3.1  # the least that a line of usual length lasts
_QUICK_PACE, _SLOW_PACE = 3.3, 1.1  # syllables a second, past which a line has other bars
_SHORTEST_STANZA_SECONDS = 12
_MOST_DRAWN_BARS = 16  # of a section; a longer one goes round again
_CADENCE_BARS = 2
_INTRO_SECONDS = 6  # at least


@dataclass(frozen=True)
class Mood:
    """What a tone's words mean for the music."""

    mode: Mode = "major"
    bright: int = 2  # as the chord model's Character has it
    pace: float = 1.0  # times the band's tempo
    band: str = "pop"

    @classmethod
    def of(cls, request: SongRequest) -> Self:
        """From the tone or else the topic. Words that disagree are settled by the table's order."""
        mood, said = cls(), request.tone or request.about or ""
        for words, meaning in _MEANINGS.items():
            is_meant = request.tone or "mode" in meaning  # "a rock" as a topic names no band
            if is_meant and re.search(rf"(?i)(?<!not )(?<!no )\b(?:{words})", said):
                mood = replace(mood, **meaning)
        return replace(mood, band=request.band or mood.band)


_MEANINGS: dict[str, dict[str, Any]] = {
    "happy|joy|cheer|playful|giddy|funny|sunny|euphori|celebrat": {"bright": 3, "pace": 1.1},
    "wistful|bittersweet|nostalgi|longing|yearn|reflective": {"bright": 1, "pace": 0.9},
    r"sad\b|sorrow|grie[fv]|mourn|melanchol|heartbr|lonel|regret|somb|bleak|despair": {
        "mode": "minor", "bright": 1, "pace": 0.85,
    },
    r"dark\b|eerie|haunt|sinister|brooding|menac|tense|moody": {"mode": "minor", "bright": 1},
    r"angry|furious|bitter\b|fierce|vengeful": {"mode": "minor", "bright": 2, "pace": 1.1},
    r"slow|gentle|calm|quiet|tender|dreamy|sleepy|lullaby": {"pace": 0.85},
    r"fast|upbeat|up-?tempo|energetic|driving|danc|lively|party": {"pace": 1.15},
    "major": {"mode": "major"},
    "minor": {"mode": "minor"},
    "ballad|lullaby|hymn": {"band": "ballad", "pace": 1.0},
    "folk|country|acoustic|bluegrass|campfire|shanty": {"band": "folk"},
    r"rock\b|punk|metal|grunge": {"band": "rock"},
    "waltz": {"band": "waltz"},
}  # fmt: skip


def backing_for(request: NewSongRequest, seed: int) -> Score:
    """A band playing a whole song, with its chords, markers, words and each line's bars stated.

    The seed draws the chords and, if none is named, the key. It has no say in the form.
    """
    if request.sections or request.band == "none":
        option = "sections" if request.sections else "band"
        cause = (
            "With no backing there are no bars to name."
            if request.sections
            else ("With no backing, a band is needed to sing over.")
        )
        raise DescantError(cause, Advice("Give an order of sections", "form"), option=option)
    mood, sheet, chart = Mood.of(request), _sheet(request), request.chart or Score()
    band = chart.band if chart.band not in ("", "piano") and not request.band else mood.band
    meter = Meter(0, bands()[band].meter) if chart.meters == (Meter(),) else chart.meters[0]
    bpm = main_bpm(chart) if request.chart and main_bpm(chart) != ChartBar.tempo else None
    with blaming("tempo"):
        usual = round(bpm or bands()[band].tempo * mood.pace)
        bpm = checked_bpm(usual if request.tempo is None else request.tempo)
    bar_seconds, typed = meter.bar_quarters * 60 / bpm, _by_kind(chart)
    tonic = int(np.random.default_rng(seed).choice(_TONICS[mood.mode]))
    key = request.stated_key or Analysis(chart).key or Key(tonic, mood.mode)
    sections, slots = _laid_out(sheet, bar_seconds, typed)
    limits.BARS.check(sections[-1].bars.stop, "The song")
    limits.SECONDS.check(sections[-1].bars.stop * bar_seconds, "The song")
    character = Character(bright=mood.bright, restless=1 + int(np.digitize(bar_seconds, (1.7, 3))))
    drawn = _drawn(sections, typed, meter, key, bar_seconds, character, seed)
    bars = list(_chords_by_bar(sections, typed, drawn, key))
    grid = _grid(meter, len(bars))
    score = Score(
        tempo=TempoMap(_QUARTER, (Tempo.from_bpm(bpm),)),
        meters=(meter,),
        texts=tuple(
            Text(int(grid.bar_ticks[x.bars.start]), x.kind.capitalize(), "marker") for x in sections
        ),
        title=request.title or "",
        keys=(KeyChange(0, key),),
        swing=request.swing or chart.swing,
        lyrics=stanzas_text(sheet),
        lyric_bars=tuple(slots),
    )
    return accompany(score, chord_spans(bars, grid), band, sections)


def _sheet(request: NewSongRequest) -> Sheet:
    """The stanzas in the order of the form, each with its kind. Lines to be written are blank."""
    with blaming("form"):
        form = parse_form(request.form) if request.form else ()
    with blaming("lyrics"):
        text = request.text if request.text is not None else request.chart and request.chart.lyrics
        left = [] if request.text is None and not text else list(parse_lyrics(text or ""))
    if not form:
        return _with_breaks(left or parse_lyrics(_USUAL_WORDS))
    sheet: list[Stanza] = []
    for kind in form:
        fits = (x for x in left if x.kind == kind or (not x.kind and kind in SUNG_KINDS))
        again = (x for x in reversed(sheet) if x.kind == kind and kind.endswith("chorus"))
        if stanza := next(fits, None):
            left.remove(stanza)
        blank = parse_lyrics(f"[{kind}]")[0] if kind in SUNG_KINDS else Stanza(kind, ())
        sheet.append(replace(stanza or next(again, blank), kind=kind))
    sung = [x.lines for x in sheet]
    if lost := [x.kind or "stanza" for x in left if x.lines and x.lines not in sung]:
        raise DescantError(f"The form has no place for a {lost[0]} of the words.", option="form")
    return tuple(sheet)


def _with_breaks(stanzas: Sequence[Stanza]) -> Sheet:
    """The band has a few bars to itself between a chorus and a verse."""
    sheet: list[Stanza] = []
    for stanza in (replace(x, kind=x.kind or "verse") for x in stanzas):
        is_return = sheet and (sheet[-1].kind, stanza.kind) == ("chorus", "verse")
        sheet += [Stanza("break", ())] * bool(is_return) + [stanza]
    return tuple(sheet)


def _laid_out(
    sheet: Sheet, bar_seconds: float, typed: dict[str, list[Bar]]
) -> tuple[list[Section], list[range]]:
    """Sections from an intro to an outro, and the bars of each line."""
    usual = 2 ** max(int(np.ceil(np.log2(_LINE_SECONDS / bar_seconds))), int(bar_seconds <= 4.2))
    alone = usual * (1 + (usual * bar_seconds < _INTRO_SECONDS))
    opening = [Stanza("intro", ())] * (sheet[0].kind != "intro")
    closing = [Stanza("outro", ())] * (sheet[-1].kind != "outro" or bool(sheet[-1].lines))
    sections, slots, first = [], [], 0
    for stanza in (*opening, *sheet, *closing):
        kind, kin = stanza.kind or "verse", [x for x in sheet if x.kind == stanza.kind]
        lengths = _line_bars(kin, usual, bar_seconds)[: len(stanza.lines)] if stanza.lines else []
        bars = sum(lengths) + sum(lengths) % 2 or (usual if kind == "break" else alone)
        bars = max(bars, len(typed.get(kind) or typed.get("", ())))  # No typed chord is left out.
        if lengths and bars >= 2 * sum(lengths):
            lengths = [2 * length for length in lengths]
        slots += [range(a, b) for a, b in pairwise(accumulate(lengths, initial=first))]
        sections.append(Section(kind, range(first, first + bars)))
        first += bars
    closed = range(sections[-1].bars.start, first + 1)  # by a bar for the last chord to ring
    return [*sections[:-1], Section("outro", closed)], slots


def _line_bars(stanzas: list[Stanza], usual: int, bar_seconds: float) -> list[int]:
    """Each line's bars, the same in all stanzas of a kind, so that they can share a tune."""
    counts = ([line.syllables for line in stanza.lines] for stanza in stanzas)
    most = np.array([max(column) for column in zip_longest(*counts, fillvalue=0)])
    paces = most / (usual * bar_seconds)
    doublings = np.ceil(np.log2((paces / _QUICK_PACE).clip(min=1))).astype(int)
    is_long = len(most) * usual * bar_seconds >= 2 * _SHORTEST_STANZA_SECONDS
    if is_long and usual > 1 and 0 < paces.min() <= paces.max() <= _SLOW_PACE:
        return [usual // 2] * len(most)
    return (usual * 2 ** np.maximum(doublings, int(np.median(doublings) + 0.5))).tolist()


def _drawn(
    sections: list[Section],
    typed: dict[str, list[Bar]],
    meter: Meter,
    key: Key,
    bar_seconds: float,
    character: Character,
    seed: int,
) -> dict[str, list[Bar]]:
    """Bars for each kind of sung section that has no typed ones, as many as its first has."""
    lengths = {x.kind: len(x.bars) for x in reversed(sections) if x.kind in SUNG_KINDS}
    lengths = lengths or {"verse": len(sections[0].bars)}
    if not (kinds := [x for x in SUNG_KINDS if x in lengths and not typed.keys() & {x, ""}]):
        return {}
    counts = (lengths[x] // -(-lengths[x] // _MOST_DRAWN_BARS) for x in kinds)
    edges = list(accumulate(counts, initial=0))
    sketch, grid = list(map(Section, kinds, map(range, edges, edges[1:]))), _grid(meter, edges[-1])
    bars = chart_bars(draw_progressions(sketch, grid, key, bar_seconds, character, seed), grid)
    return {x.kind: bars[x.bars.start : x.bars.stop] for x in sketch}


def _chords_by_bar(
    sections: list[Section], typed: dict[str, list[Bar]], drawn: dict[str, list[Bar]], key: Key
) -> Iterator[Bar]:
    """The band's own sections take the verse's chords, and the outro those that come home. Drawn
    ones keep their cadence at any length, and the last words are sung over the one that closes."""
    known = drawn | typed
    home = closing_kind([kind for kind in known if kind in (*SUNG_KINDS, "")] or list(known))
    opening = "verse" if "verse" in known else home
    last_sung = next((x for x in reversed(sections) if x.kind in SUNG_KINDS), None)
    for section in sections:
        kind = next(x for x in (section.kind, "", home, opening) if x in known)
        kind = opening if section.kind in {"intro", "break"} - known.keys() else kind
        count = len(section.bars) - (section is sections[-1])
        bars = list(islice(cycle(known[kind]), count))
        ending = drawn.get(home if section is last_sung else kind) if kind in drawn else None
        if ending and (size := min(_CADENCE_BARS, count // 2, len(ending))):
            bars[-size:] = ending[-size:]
        if section is sections[-1] and ending and count > _CADENCE_BARS:
            bars[-_CADENCE_BARS:] = (known[kind] * 2)[-1 - _CADENCE_BARS : -1]  # Home comes next.
        yield from bars
    yield [(0, Chord(key.tonic, "m" * (key.mode == "minor")))]


def _by_kind(chart: Score) -> dict[str, list[Bar]]:
    """A chart's first bars for each kind of section; or, if it has no headings, all under ""."""
    bars = chart_bars(chart.chords, chart.grid) if chart.chords else []
    named = {x.kind: bars[x.bars.start : x.bars.stop] for x in reversed(marked_sections(chart))}
    return named or ({"": bars} if bars else {})


def _grid(meter: Meter, bars: int) -> Grid:
    return Grid.from_meters((meter,), _QUARTER, round(bars * meter.bar_quarters * _QUARTER))


def chart_bars(chords: Sequence[ChordSpan], grid: Grid) -> list[Bar]:
    return [
        [
            (max(x.start_tick - start, 0) / (end - start), x.chord)
            for x in chords
            if x.start_tick < end and x.end_tick > start
        ]
        for start, end in pairwise(grid.bar_ticks.tolist())
    ]


def chord_spans(bars: Sequence[Bar], grid: Grid) -> list[ChordSpan]:
    """The reverse, with the bars going round until the grid's end."""
    lines = grid.bar_ticks.tolist()
    starts = [
        (round(start + share * (end - start)), chord)
        for (start, end), bar in zip(pairwise(lines), cycle(bars))
        for share, chord in bar
    ]
    return [ChordSpan(a, b, chord) for (a, chord), (b, _) in pairwise([*starts, (lines[-1], None)])]
