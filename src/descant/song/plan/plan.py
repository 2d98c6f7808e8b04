"""From a backing, and the user's words if there are any, to a Song of slots."""

import warnings
from collections.abc import Sequence

from descant.errors import DescantError, DescantWarning
from descant.language.lyrics import parse_lyrics
from descant.music.beats import with_beats
from descant.music.form.sections import marked_sections, parse_form, parse_sections
from descant.music.harmony.key import Key
from descant.music.lines import guide_melodies
from descant.music.naming import part_names
from descant.music.score import Score
from descant.music.song import Song, Voice
from descant.song.backing import muted, sections_of
from descant.song.plan.arrangement import arrange, closed_after
from descant.song.plan.layout import lay_out
from descant.song.plan.placement import place
from descant.song.plan.room import Room
from descant.song.plan.ties import tie


def plan_song(
    backing: Score,
    lyrics: str | None = None,
    *,
    form: str | None = None,
    sections: str | None = None,
    mute: Sequence[str] = (),
    key: Key | None = None,
    voice: Voice = "female",
    about: str = "",
) -> Song:
    """A song whose lines have slots and the user's words, but no tune.

    A line without words is for the lyrics model. `form`, as in `verse,chorus,verse`, rebuilds the
    backing in that order; a short backing is repeated anyway. `sections`, as in `chorus=13-20`,
    overrides the form that is found, and `mute` leaves parts out.
    """
    sheet = None if lyrics is None else parse_lyrics(lyrics)
    order = parse_form(form) if form else None
    heard = muted(with_beats(backing), mute)
    if not heard.pitched_parts and key is None:
        raise DescantError("The backing is drums alone, so it has no key. Name one with --key.")
    _point_out_guides(backing, heard)
    named = marked_sections(heard) + parse_sections(sections or "", heard.grid.bars)
    given = Room(heard, sections_of(heard, sections), named)
    room = arrange(given, sheet, order)
    stanzas = lay_out(room) if sheet is None else place(sheet, room)
    if room is not given:
        if sheet:
            room = closed_after(stanzas[-1].bars.stop, room, given)
        aim = "follow the form" if order else "hold the words" if sheet else "make a whole song"
        old, new = heard.grid.bars, room.backing.grid.bars
        remark = f"The backing was rearranged to {aim}: it has {new} bars in place of {old}."
        warnings.warn(remark, DescantWarning, stacklevel=2)
    return Song(room.backing, tie(stanzas, room), voice, about)


def _point_out_guides(backing: Score, heard: Score) -> None:
    guides = guide_melodies(heard)
    for number, (part, name) in enumerate(zip(backing.parts, part_names(backing), strict=True), 1):
        if any(part is guide for guide in guides):
            remark = f"Part {number} ({name}) sounds like a guide melody."
            warnings.warn(f"{remark} --mute {number} leaves it out.", DescantWarning, stacklevel=3)
