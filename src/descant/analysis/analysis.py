"""Bars, keys, chords, sections and the tune of a score, with the user's corrections on top."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from descant.analysis.bars import Bars
from descant.analysis.beats import find_grid
from descant.analysis.chords import find_chords
from descant.analysis.form import find_form
from descant.analysis.keys import find_key, local_keys
from descant.analysis.reharmonize import with_chords
from descant.analysis.repeats import typed_chart
from descant.analysis.tune import guide_melodies
from descant.arrays import runs
from descant.errors import blaming
from descant.music.chords import ChordSpan, overlaid
from descant.music.editing import muted
from descant.music.keys import Key, KeyChange
from descant.music.naming import find_parts
from descant.music.score import Part, Score
from descant.music.sections import marked_sections, overridden, parse_sections
from descant.music.song import Section, Song
from descant.music.time import Grid


@dataclass(frozen=True)
class Corrections:
    """What the user has said about some music, as they typed it."""

    key: str | None = None  # as in "F#m"
    # As in "verse=5-12,chorus=13-20"; or each kind by its first bar, running on to the next.
    sections: str | Mapping[int, str] | None = None
    chords: Mapping[int, str] = field(default_factory=dict)  # as in {13: "Am7 D7"}; bars from 1
    mute: str | Sequence[str] = ()  # parts, by name or by number from 1

    def named_sections(self, bars: int) -> tuple[Section, ...]:
        text = self.sections or ""
        if not isinstance(text, str):
            spans = pairwise([*sorted(text), bars + 1])
            text = ",".join(f"{text[first]}={first}-{stop - 1}" for first, stop in spans)
        return parse_sections(text, bars)


@dataclass(frozen=True, eq=False)
class Analysis:
    """What is known of one score. Each fact is found when first asked for, and only once.

    What the score states (its own grid, keys, chords and markers) is never found again. So the
    facts travel with `score`, into a song and a saved file.
    """

    score: Score  # with its bars settled and the corrections made
    is_steady: bool = True  # whether the notes keep to even beats, as when played to a click
    corrected: tuple[Section, ...] = ()  # the sections that the user's corrections name
    form: tuple[Section, ...] | None = None  # the sections, if they are settled already
    muted: frozenset[int] = frozenset()  # the indices of the parts that were left out of `score`

    @classmethod
    def of(cls, score: Score, corrections: Corrections = Corrections()) -> Self:
        """Bars are settled first and sections next, so no later correction can move them."""
        grid, is_steady = find_grid(score)
        score = replace(score, own_grid=grid)
        with blaming("mute"):
            silent = frozenset(find_parts(score, corrections.mute))
            score = muted(score, silent) if silent else score
        with blaming("sections"):
            corrected = corrections.named_sections(score.grid.bars)
        heard = cls(score, is_steady, corrected, muted=silent)
        if not (corrections.key or corrections.chords):
            return heard
        if corrections.key:
            with blaming("key"):
                score = replace(score, keys=(KeyChange(0, Key.parse(corrections.key)),))
        if corrections.chords:
            with blaming("chords"):
                keys = (cls(score) if corrections.key else heard).keys
                score = with_chords(score, corrections.chords, heard.chords, keys)
        return replace(heard, score=score, form=heard.sections)

    @classmethod
    def of_song(cls, song: Song) -> Self:
        """Of its backing, in the song's bars and sections. Over drums, the tune tells the key."""
        backing = song.backing
        if not (backing.keys or backing.pitched_parts) and len(song.notes):
            backing = replace(backing, keys=(KeyChange(0, find_key(Score((Part(song.notes),)))),))
        return cls(backing, form=song.sections)

    @property
    def grid(self) -> Grid:
        return self.score.grid

    @cached_property
    def keys(self) -> tuple[Key, ...]:
        """The key in each bar. There are none for drums alone, unless one is stated."""
        if stated := self.score.keys:
            ticks = [change.tick for change in stated[1:]]
            in_force = np.searchsorted(ticks, self.grid.bar_ticks[:-1], "right")
            return tuple(stated[i].key for i in in_force)
        return local_keys(self.score) if self.score.pitched_parts else ()

    @property
    def key(self) -> Key | None:
        """The one that lasts longest."""
        return max(dict.fromkeys(self.keys), key=self.keys.count, default=None)

    @property
    def key_changes(self) -> tuple[KeyChange, ...]:
        """`keys`, as a score states them."""
        ticks = [0, *self.grid.bar_ticks[1:].tolist()]
        firsts = (bars.start for bars in runs([key.name for key in self.keys]))
        return tuple(KeyChange(ticks[bar], self.keys[bar]) for bar in firsts)

    @cached_property
    def chords(self) -> tuple[ChordSpan, ...]:
        """End to end: those that were typed, and around them those that are heard."""
        found = find_chords(self.score, self.keys if self.score.recording else ())
        return overlaid(found, self.score.chords)

    @cached_property
    def bars(self) -> Bars:
        """Each bar's harmony, texture and energy."""
        return Bars.of(self.score, self.keys)

    @cached_property
    def marked(self) -> tuple[Section, ...]:
        """The sections that the file's markers name. They cover every bar, if there are any."""
        return marked_sections(self.score)

    @cached_property
    def named(self) -> tuple[Section, ...]:
        """The sections that the user has fixed: by markers, and over those by corrections."""
        return overridden(self.marked, self.corrected) if self.marked else self.corrected

    @cached_property
    def sections(self) -> tuple[Section, ...]:
        """In order. They cover every bar, unless they are those of a song from another program."""
        if self.form:
            return self.form
        if self.marked:
            return self.named
        chords = self.score.chords if self.score.band and self.keys else ()
        typed = typed_chart(chords, self.grid, self.keys) if chords else ""
        return overridden(find_form(self.bars, typed), self.corrected)

    @cached_property
    def guides(self) -> tuple[Part, ...]:
        """The parts that seem to play the tune."""
        return guide_melodies(self.score.written)
