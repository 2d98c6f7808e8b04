"""What a lyricist is asked for, and the interface that every lyricist has."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Protocol, Self

from descant.errors import DescantError
from descant.language.spelling import spoken
from descant.language.words import split_line
from descant.limits import Limit
from descant.music.song import Line, Song, Word
from descant.song.reading.own_melody import on_its_notes
from descant.song.words.constraints import WordConstraints, constraints_for

TASK = "Writing words"
TOPIC = Limit(500, "characters")
LINE = Limit(40, "syllables in a line for a lyricist")


@dataclass(frozen=True)
class Brief:
    """Some lines to write, in a song whose other lines stand. Lines go by their indices.

    The song gives the topic, the title and the tone, and its slots give the rhyme scheme.
    """

    song: Song
    unwritten: frozenset[int]  # they hold no words yet, or old ones
    direction: str = ""  # how to write them, as in "angrier"; it is never sung
    explicit: bool = False
    hook: int | None = None  # the line that is to sing the title

    @classmethod
    def of(
        cls, song: Song, lines: Iterable[int] = (), direction: str = "", explicit: bool = False
    ) -> Self:
        """For `lines`, and those with no words. Words that only come back are filled in."""
        every = song.lines
        blank = {i for i, line in enumerate(every) if not spoken(line.text)}
        unwritten = frozenset(blank.union(lines))
        for index in sorted(unwritten):
            if index not in range(len(every)):
                raise DescantError(f"There is no line {index + 1}: the song has {len(every)}.")
            LINE.check(len(every[index].syllables), f"Line {index + 1}")
        for name, text in ("topic", song.about), ("tone", song.tone), ("direction", direction):
            TOPIC.check(len(text) if unwritten else 0, f"The {name}")
        brief = cls(song, unwritten, direction, explicit)
        for index in sorted(blank):
            if (source := brief.source(index)) is not None and source not in brief.unwritten:
                brief = brief.with_words(index, brief.song.lines[source].words)
        return replace(brief, hook=brief._hook())

    @property
    def wanted(self) -> list[int]:
        """The unwritten lines in order, less those that will take the words of another."""
        return [i for i in sorted(self.unwritten) if self.source(i) not in self.unwritten]

    @property
    def written(self) -> list[str]:
        """Each line's text, which is empty while it is unwritten."""
        return [x.text * (i not in self.unwritten) for i, x in enumerate(self.song.lines)]

    def stand_in(self, index: int) -> str:
        """What a line sings if no words are found for it: its old ones, or la la la."""
        if spoken(old := self.song.lines[index].text):
            return old
        return " ".join(["La", *["la"] * (self.constraints(index).syllables[0] - 1)])

    def source(self, index: int) -> int | None:
        """The earlier line whose words come back in this one, if they can fit its notes."""
        lines = self.song.lines
        line = lines[index]
        if not line.slot or (source := line.slot.words_of) is None:
            return None
        fits = len(line.syllables) // 2 < len(lines[source].syllables) <= len(line.notes)
        return source if fits or not line.notes else None

    def constraints(self, index: int) -> WordConstraints:
        """What a line must meet, given those that are written so far."""
        own = constraints_for(self.song, index, self.unwritten)
        if index != self.hook:
            return own
        title = Line(split_line(self.song.title))
        count, room = len(title.syllables), own.syllables
        if not own.is_fixed:
            own = replace(own, syllables=range(count, max(count + 1, room.stop)), accents=())
        return replace(own, title=title.text)

    def with_lines(self, texts: Mapping[int, str]) -> Self:
        return reduce(lambda left, i: left.with_line(i, texts[i]), sorted(texts), self)

    def with_line(self, index: int, text: str) -> Self:
        """What is left to write, once this line has this text."""
        return self.with_words(index, split_line(text))

    def with_words(self, index: int, words: tuple[Word, ...]) -> Self:
        """The words go on the line's notes, if it has any, and wherever the line comes back."""
        lines = list(self.song.lines)
        lines[index] = on_its_notes(lines[index], words, self.song.backing.grid)
        left = replace(self, song=self.song.with_lines(lines), unwritten=self.unwritten - {index})
        for later in sorted(left.unwritten):
            if self.source(later) == index:
                left = left.with_words(later, words)
        return left

    def _hook(self) -> int | None:
        """The line that had the title, or else the chorus's first that has room for it."""
        song, lines = self.song, self.song.lines
        if not (song.title and self.wanted):
            return None
        count = len(Line(split_line(song.title)).syllables)
        kinds = [section.kind for section in song.sections for _ in section.lines]

        def claim(index: int) -> tuple[bool, ...]:
            line = lines[index]
            has_room = not line.notes or count <= len(line.notes)
            is_sung = has_phrase(line.text, song.title)
            return has_room, kinds[index] == "chorus", is_sung, index not in self.unwritten

        standing = (i for i, line in enumerate(lines) if has_phrase(line.text, song.title))
        hook = max(sorted({*self.wanted, *standing}), key=claim)
        if not claim(hook)[0]:
            cause = f"The title has {count} syllables, and no line to write has as many notes."
            raise DescantError(cause, option="title")
        return hook if hook in self.wanted else None


class Lyricist(Protocol):
    """A writer of words: the local model, or a chat server."""

    def write(self, brief: Brief) -> Song:
        """The song, with words for all the brief's unwritten lines."""

    def suggest(self, brief: Brief, count: int) -> list[str]:
        """Texts for the brief's first wanted line, best first: `count` different ones, or more."""


def has_phrase(text: str, phrase: str) -> bool:
    """Whether the text sings the phrase word for word. Respellings, in braces, don't count."""
    whole, part = (" ".join(spoken(re.sub(r"\{.*?\}", "", x))) for x in (text, phrase))
    return f" {part} " in f" {whole} "
