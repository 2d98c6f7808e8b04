"""`harmonize`: add a harmony to a song, write it again, or take it out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from descant.errors import DescantError, blaming
from descant.formats import Music
from descant.music.song import HarmonyKind, Song, VocalRange, Voice, harmony_voice
from descant.music.take import Take
from descant.seeds import seeds_for
from descant.song.harmony import harmonized, lines_by_lead, part_for, usual_lines, with_part
from descant.song.request import options_from, parse_harmony, parse_lines
from descant.song.revise import named_lines, open_song
from descant.song.steering import lines_in
from descant.song.writer import line_spans


@dataclass(frozen=True, kw_only=True)
class HarmonyRequest:
    """The options of `harmonize`.

    Args:
        part: `"above"` or `"below"`, in the lead's rhythm; or `"descant"`, in its own. Give
            several as a list, and one a section of its own as in `"chorus=above"`.
        section: Where it sings, such as `"chorus"` (every one) or `"verse 2"`. By default a
            descant is over the last chorus, and the others are over the whole song.
        line: Lines to sing with, numbered from 1: `3`, `[3, 4]` or `"3,5-8"`.
        remove: Whether to take the harmony out of those lines, or out of the whole song.
        voice: `"female"` or `"male"`. By default the lead's, unless only the other can reach it.
        range: Its singer's range, as in `"A3-E5"`. The song remembers it.
        melody: In a file with no words, the part that is the tune, by name or by number from 1.
        takes: How many takes to draw, with consecutive seeds.
        seed: The first take's. It is drawn at random if left out.
    """

    part: str | Sequence[str] = "above"
    section: str | None = None
    line: int | str | Iterable[int | str] | None = None
    remove: bool = False
    voice: Voice | None = None
    range: str | None = None
    melody: str | None = None
    takes: int = 1
    seed: int | None = None

    def __post_init__(self) -> None:
        if not self.parts:
            raise DescantError("Name a harmony: above, below or descant.", option="part")
        with blaming("range" if self.range else "voice"):
            VocalRange.of(self.voice or "female", self.range)
        _ = self.seeds, self.options

    @cached_property
    def parts(self) -> list[tuple[HarmonyKind, str | None]]:
        with blaming("part"):
            return parse_harmony(self.part)

    @cached_property
    def seeds(self) -> Sequence[int]:
        return seeds_for(self.takes, self.seed, 1.0)

    @cached_property
    def options(self) -> dict[str, Any]:
        """What a take records, as JSON values. As keywords, with its seed, they draw it again."""
        names = "part", "section", "remove", "voice", "range", "melody"
        return {name: getattr(self, name) for name in names} | {"line": parse_lines(self.line)}


@options_from(HarmonyRequest)
def harmonize(song: Music, **options: Any) -> list[Take]:
    """Add a voice that sings the lead's words: above it, below it, or as a descant.

    A harmony that the song already has is written again on the lines named, and kept elsewhere.

    Args:
        song: A song, anyone's file with lyrics, or a melody.
        options: Those of `descant harmonize`, such as `part`, `section`, `range` and `seed`.
            `descant.song.harmonize.HarmonyRequest` lists and explains them all.

    Returns:
        The takes. Each one's `music` has the harmonies as `other_voices`. Its `spans` are the
        lead's lines, and `is_new` marks those whose harmonies changed.
    """
    request = HarmonyRequest(**options)
    opened = open_song(song, request.melody)
    jobs = [(kind, _lines(opened, request, kind, section)) for kind, section in request.parts]
    return [_take(opened, jobs, request, seed) for seed in request.seeds]


def _lines(
    song: Song, request: HarmonyRequest, kind: HarmonyKind, section: str | None
) -> list[int]:
    with blaming("part"):
        own = lines_in(song, section) if section else []
    named = own or named_lines(song, request.section, request.options["line"])
    if not request.remove:
        return named or list(usual_lines(song, kind))
    sung = [i for i in lines_by_lead(song, part_for(song, kind)) if i in named or not named]
    if not sung:
        where = " there" * bool(named)
        raise DescantError(f"The song has no {part_for(song, kind).name}{where} to take out.")
    return sung


def _take(
    song: Song, jobs: list[tuple[HarmonyKind, list[int]]], request: HarmonyRequest, seed: int
) -> Take:
    for kind, indices in jobs:
        part = part_for(song, kind)
        if request.remove:
            kept = {i: x for i, x in lines_by_lead(song, part).items() if i not in indices}
            song = with_part(song, part, kept)
            continue
        span = VocalRange.of(part.voice, request.range) if request.range else part.vocal_range
        voice = (
            harmony_voice(np.array([span.lowest, span.highest]), part.voice) if span else part.voice
        )
        part = replace(part, voice=request.voice or voice, vocal_range=span)
        song = harmonized(song, part, indices, seed)
    changed = {index for _, indices in jobs for index in indices}
    return Take(song, seed, request.options, spans=line_spans(song, changed))
