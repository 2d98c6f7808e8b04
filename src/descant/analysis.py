"""What descant hears in a file: its parts, keys, chords, sections and piano features."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from descant.arrays import Bools, Ints
from descant.errors import DescantError
from descant.files import PathLike
from descant.formats import as_score
from descant.music.beats import with_beats
from descant.music.harmony.chords import find_chords
from descant.music.harmony.key import Key, local_keys
from descant.music.harmony.roman import numeral
from descant.music.instruments import instrument_class
from descant.music.lines import guide_melodies
from descant.music.naming import part_names
from descant.music.score import Score
from descant.music.smoothing import runs
from descant.piano.features.chunk import CHUNK_NOTES
from descant.piano.features.table import FEATURES, chunks_of, is_relative, label
from descant.song.backing import sections_of
from descant.song.reading.recover import recover

FORMAT_VERSION = 1


@dataclass(frozen=True)
class PartSummary:
    number: int  # as --mute takes it
    name: str
    instrument: str
    notes: int
    lowest: int
    highest: int
    is_guide: bool  # whether it seems to play the sung melody


@dataclass(frozen=True)
class Stretch:
    """A key, a section or a feature, where it holds. Bars count from 1, and include the last."""

    name: str
    first_bar: int
    last_bar: int
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class HeardChord(Stretch):
    numeral: str


@dataclass(frozen=True)
class Analysis:
    title: str
    seconds: float
    bars: int
    meter: str  # the commonest
    bpm: float  # quarter notes a minute, at the median
    own_beats: bool  # whether beats and bars were found from the notes
    has_vocal: bool
    key: str | None  # the one that lasts longest; None for drums alone
    parts: tuple[PartSummary, ...]
    keys: tuple[Stretch, ...]
    sections: tuple[Stretch, ...]
    chords: tuple[HeardChord, ...]
    features: tuple[Stretch, ...]

    def as_json(self) -> dict[str, Any]:
        return {"version": FORMAT_VERSION, **asdict(self)}


def analyze(source: Score | PathLike, sections: str | None = None) -> Analysis:
    """Read a file as `sing` would. `sections`, as in `chorus=13-20`, overrides the form found."""
    whole = as_score(source)
    if not any(len(part.notes) for part in whole.parts):
        raise DescantError("There are no notes to analyze.")
    song = recover(whole)
    backing = with_beats(song.backing if song and song.backing.parts else whole)
    whole = replace(whole, own_grid=backing.grid)
    bar_ticks = backing.grid.bar_ticks
    keys = local_keys(backing) if backing.pitched_parts else ()
    form = sections_of(backing, sections)
    names = [key.name for key in keys]
    quarter_seconds = np.diff(whole.tempo.seconds(bar_ticks)) / np.diff(backing.grid.bar_quarters)
    return Analysis(
        title=whole.title,
        seconds=round(whole.seconds, 3),
        bars=backing.grid.bars,
        meter=_meter(backing),
        bpm=round(60 / float(np.median(quarter_seconds)), 1),
        own_beats=backing.own_grid is not None,
        has_vocal=song is not None,
        key=max(dict.fromkeys(names), key=names.count, default=None),
        parts=_parts(whole, has_vocal=song is not None),
        keys=tuple(_over_bars(names[bars.start], bars, whole) for bars in runs(names)),
        sections=tuple(_over_bars(section.kind, section.bars, whole) for section in form),
        chords=_chords(backing, keys),
        features=_features(whole),
    )


def _meter(score: Score) -> str:
    bar_ticks = score.grid.bar_ticks
    in_force = np.searchsorted([meter.tick for meter in score.meters], bar_ticks[:-1], "right") - 1
    written = score.meters[np.bincount(in_force).argmax()]
    beats = int(np.bincount(np.diff(score.grid.downbeats)).argmax())
    return f"{written.numerator}/{written.denominator}" if beats == written.beats else f"{beats}/4"


def _parts(score: Score, has_vocal: bool) -> tuple[PartSummary, ...]:
    guides = () if has_vocal else guide_melodies(score)
    return tuple(
        PartSummary(
            number,
            name,
            instrument_class(part),
            len(part.notes),
            int(part.notes.pitch.min()),
            int(part.notes.pitch.max()),
            any(part is guide for guide in guides),
        )
        for number, (part, name) in enumerate(zip(score.parts, part_names(score), strict=True), 1)
        if len(part.notes)
    )


def _stretch(name: str, start_tick: int, end_tick: int, score: Score) -> Stretch:
    first, last = (score.grid.bar_at([start_tick, max(end_tick - 1, start_tick)]) + 1).tolist()
    return Stretch(
        name, first, last, *score.tempo.seconds([start_tick, end_tick]).round(3).tolist()
    )


def _over_bars(name: str, bars: range, score: Score) -> Stretch:
    return _stretch(name, score.grid.bar_ticks[bars.start], score.grid.bar_ticks[bars.stop], score)


def _chords(score: Score, keys: tuple[Key, ...]) -> tuple[HeardChord, ...]:
    heard = []
    for span in find_chords(score):
        if span.chord:
            key = keys[score.grid.bar_at(span.start_tick)]
            stretch = _stretch(span.chord.symbol(key), span.start_tick, span.end_tick, score)
            heard.append(HeardChord(**vars(stretch), numeral=numeral(span.chord, key)))
    return tuple(heard)


def _features(score: Score) -> tuple[Stretch, ...]:
    """Where each piano feature holds, by chunks of 25 notes, each heard after the one before."""
    notes = score.played()
    if not len(notes):
        return ()
    chunks = chunks_of(notes[:0], notes)
    primes = chunks.notes[np.arange(len(chunks.notes.start)) - 1]
    holds: Bools = label(replace(chunks, prime=primes))
    holds[0] &= [not is_relative(feature) for feature in FEATURES.values()]
    starts: Ints = score.tempo.ticks(notes.start[::CHUNK_NOTES])
    edges = [*starts.tolist(), score.end_tick]
    return tuple(
        _stretch(name, edges[run.start], edges[run.stop], score)
        for name, column in zip(FEATURES, holds.T, strict=True)
        for run in runs(column)
        if column[run.start]
    )
