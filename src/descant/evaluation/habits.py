"""The shape of a song's tune: habits of its choruses, bridges and lines, beside real songs'.

Each is a share within one song, and is NaN where the song gives it nothing to measure.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from descant.analysis import Analysis
from descant.arrays import unit_rows
from descant.evaluation.songs import Borrower, plans, tuned, unseen_songs
from descant.files import PathLike
from descant.music.song import Section, Song
from descant.song.melody.generate import MelodyGenerator
from descant.song.melody.scoring import freshness
from descant.song.melody.steps import leading_words
from descant.song.melody.tune import SIXTEENTH, BackingFeatures, Tune, likeness, moved, tunes_of
from descant.training.corpora.songs import SongCorpus

_SAME_HARMONY = 0.85  # a mean cosine
_RUN = 5  # notes


def compare_habits(
    folder: PathLike,
    count: int,
    source: str | None,
    model: PathLike | None,
    seed: int,
    device: str | None,
) -> dict[str, dict[str, list[float]]]:
    """In the source's songs with words, in any that mark their sections, and in new takes."""
    corpus, words = SongCorpus(folder), Borrower(folder)
    songs = {x["song"]: (i, x) for i, x in reversed(list(enumerate(corpus.abouts)))}.values()
    worded = (corpus[i] for i, x in songs if x["has_words"] and source in (None, x["source"]))
    marked = (_as_marked(corpus[i], x["markers"]) for i, x in songs if x.get("markers"))
    planned = [words(x, seed + i) for i, x in enumerate(plans(unseen_songs(folder, count, source)))]
    takes = tuned(planned, MelodyGenerator.load(model, device), seed)
    return {"real": spread(worded), "real, marked": spread(marked), "takes": spread(takes)}


def habits(song: Song) -> dict[str, float]:
    band = BackingFeatures.of(song.backing, Analysis.of_song(song).keys)
    lines, tunes = song.lines, tunes_of(song.lines, song.backing.grid)
    sections = [(x.kind, np.concatenate([tunes[i] for i in x.lines])) for x in song.sung_sections]
    verses = set().union(*(_runs(tune) for kind, tune in sections if kind == "verse"))
    choruses = [tune for kind, tune in sections if kind == "chorus"]
    answers = [
        _answer(tunes[i], tunes[i + 2], band)
        for i in (x.lines[0] for x in song.sung_sections if len(x.lines) >= 4)
        if lines[i].text != lines[i + 2].text
        and len(lines[i].syllables) == len(lines[i + 2].syllables)
    ]
    worded = [(line, tune) for line, tune in zip(lines, tunes, strict=True) if line.text.strip()]
    cases: dict[str, Iterable[float]] = {
        "line 3 copies line 1": (x == 1 for x in answers if x is not None),
        "line 3 is like line 1": (x for x in answers if x is not None),
        "chorus ends on tonic": (
            x["pitch"][-1] % 12 == band.tonic_at(x["onset"][-1])
            for x in choruses
            if band.is_home(x["onset"][-1:], x["end"][-1:])[0]
        ),
        "peak before the chorus": (
            tune["pitch"].max() >= chorus["pitch"].max()
            for (kind, tune), (following, chorus) in pairwise(sections)
            if kind != following == "chorus"
        ),
        "chorus's new figures": (freshness((), x["pitch"][:32]) for x in choruses if len(x) >= 24),
        "bridge from the verse": (
            run in verses for kind, x in sections if kind == "bridge" for run in _runs(x)
        ),
        "clipped last word": (
            len(line.words[-1].syllables) == 1 == len(line.syllables[-1].notes)
            and tune["end"][-1] - tune["onset"][-1] <= SIXTEENTH
            for line, tune in worded
        ),
        "rest after 'the'": (
            (x["onset"][1:] > x["end"][:-1])[x["runs_on"][:-1] == 0][leading_words(line)[:-1]].any()
            for line, x in worded
        ),
    }
    return {name: float(np.mean([*own] or np.nan)) for name, own in cases.items()}


def spread(songs: Iterable[Song]) -> dict[str, list[float]]:
    """Each habit's mean, its quartiles, and the count of songs that have it."""
    columns: dict[str, list[float]] = defaultdict(list)
    for song in songs:
        for name, value in habits(song).items():
            columns[name] += [] if np.isnan(value) else [value]
    return {
        name: [float(np.mean(x)), *np.quantile(x, [0.25, 0.75]).tolist(), len(x)]
        for name, x in columns.items()
        if x
    }


def _as_marked(song: Song, markers: Sequence[tuple[str, int, int]]) -> Song:
    bars = song.backing.grid.bar_at([x.notes[len(x.notes) // 2].start for x in song.lines])
    placed = list(zip(song.lines, bars, strict=True))
    sections = (
        Section(kind, range(start, stop), tuple(x for x, bar in placed if start <= bar < stop))
        for kind, start, stop in markers
    )
    return replace(song, sections=tuple(sections))


def _answer(first: Tune, third: Tune, band: BackingFeatures) -> float | None:
    """Their likeness, if they are whole bars apart over the same harmony."""
    bar = band.bar_at(first["onset"][0])
    length = np.diff(band.bar_lines)[bar]
    later = int(length * round((third["onset"][0] - first["onset"][0]) / length))
    edges = np.linspace(first["onset"][0], first["end"][-1], 5).astype(int)
    here, there = unit_rows(band.harmony(np.stack([edges, edges + later])))
    return likeness(moved(first, later), third) if here @ there >= _SAME_HARMONY else None


def _runs(tune: Tune) -> set[tuple[tuple[int, int], ...]]:
    """Of pitches, each with the gap that follows it."""
    notes = list(zip(tune["pitch"].tolist(), np.diff(tune["onset"]).tolist(), strict=False))
    return {tuple(notes[i : i + _RUN]) for i in range(len(notes) - _RUN + 1)}
