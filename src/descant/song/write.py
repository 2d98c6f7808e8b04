"""The one song operation, which writes a region, and `write_song`, whose region is everything."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from descant.analysis import Analysis, Corrections
from descant.errors import Advice, DescantError, DescantWarning, blaming
from descant.files import PathLike
from descant.formats import Music, adjust, as_score
from descant.music.editing import muted
from descant.music.naming import part_names
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.music.song import Song, VocalRange
from descant.music.take import Take
from descant.song.default_writer import DefaultWriter
from descant.song.harmony import with_harmonies
from descant.song.reading.recover import recover
from descant.song.request import NewSongRequest, SongRequest, options_from
from descant.song.steering import line_features, lines_in
from descant.song.thesis.writer import ThesisWriter
from descant.song.writer import SongRegion, SongWriter

WRITERS: tuple[SongWriter, ...] = ThesisWriter(), DefaultWriter()


def writer_for(model: PathLike | None) -> SongWriter:
    return next(writer for writer in WRITERS if writer.runs(model))


def write_region(region: SongRegion, request: SongRequest) -> list[Take]:
    """A take for each seed, with the region written by the request's model."""
    takes = writer_for(request.model).write(region, request)
    return [replace(take, options=request.options) for take in takes]


@options_from(NewSongRequest)
def write_song(backing: Music, **options: Any) -> list[Take]:
    """Write words and a tune for a backing.

    Args:
        backing: Music with no vocal, or with a vocal that `mute` leaves out.
        options: Those of `descant sing`, such as `lyrics`, `about`, `steer`, `voice` and `seed`.
            `descant.song.request.NewSongRequest` lists and explains them all.

    Returns:
        The takes. Each one's `music` is a Song, and its `spans` are the song's lines.
    """
    request = NewSongRequest(**options)
    harmonies, region = request.harmonies, new_region(backing, request)
    with blaming("harmony"):
        for section in (section for _, section in harmonies if section and region.song.lines):
            lines_in(region.song, section)  # A missing one is refused before any writing.
    takes = write_region(region, request)
    return [replace(x, music=with_harmonies(cast(Song, x.music), harmonies, x.seed)) for x in takes]


def new_region(backing: Music, request: NewSongRequest) -> SongRegion:
    given = _instrumental(as_score(backing), request.mute)
    moved = adjust(given, request.transpose, request.tempo)
    said = Corrections(_key(request, moved), request.sections, request.chords or {}, request.mute)
    analysis = Analysis.of(moved, said)
    plan = writer_for(request.model).plan(analysis, request)
    if plan.backing is not analysis.score:  # It was rearranged.
        analysis = Analysis.of_song(plan)
    voice = request.voice or "female"
    song = replace(
        request.applied_to(plan),
        voice=voice,
        vocal_range=VocalRange.of(voice, request.range),
        is_backing_changed=not _play_alike(plan.backing, muted(given, request.mute)),
    )
    with blaming("steer"):
        return SongRegion(song, analysis, line_features(song, request.steering))


def _key(request: NewSongRequest, moved: Score) -> str | None:
    """The key that was named may be the backing's before it is transposed, or after. Notes tell."""
    if (key := request.stated_key) is None:
        return None
    pitches = Notes.join(part.notes for part in moved.pitched_parts).pitch
    keys = key, key.transposed(request.transpose)
    return max(keys, key=lambda x: np.isin(pitches % 12, x.scale).sum()).name


def _play_alike(one: Score, other: Score) -> bool:
    notes, other_notes = ([part.notes for part in score.parts] for score in (one, other))
    return notes == other_notes and one.tempo == other.tempo


@blaming("mute")
def _instrumental(score: Score, mute: str | Sequence[str]) -> Score:
    """The score, if it has no vocal. If its vocal is muted, the score without the old words."""
    band = muted(score, mute).parts
    with warnings.catch_warnings(action="ignore", category=DescantWarning):
        song = recover(score)
    if song is None:
        return score
    singer = max(score.parts, key=lambda part: _sung_by(part, song))
    if any(part is singer for part in band):
        number = next(i for i, part in enumerate(score.parts) if part is singer)
        raise DescantError(
            f"This file already has a vocal, in part {number + 1} ({part_names(score)[number]}).",
            Advice("Rework it", command="revise"),
            Advice("Or replace it", "mute", number + 1),
        )
    markers = tuple(text for text in score.texts if text.kind == "marker")
    harmonies = {other.name for other in song.other_voices}  # They go with the tune they fitted.
    parts = (replace(x, notes=x.notes[:0]) if x.name in harmonies else x for x in score.parts)
    return replace(
        score.with_parts(parts), texts=markers, own_grid=song.backing.own_grid, record=""
    )


def _sung_by(part: Part, song: Song) -> float:
    """How nearly the part's notes are the vocal's."""
    own, sung = (notes.start * 128 + notes.pitch for notes in (part.notes, song.notes))
    return float(np.isin(own, sung).sum() / (len(own) + len(sung)))
