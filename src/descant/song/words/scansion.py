"""How some words would lie on a line's notes: their stresses against the tune's accents."""

from dataclasses import dataclass
from typing import Self

from descant.language.spelling import spoken
from descant.language.words import split_line
from descant.music.song import Song
from descant.song.words.brief import Brief
from descant.song.words.check import Checker


@dataclass(frozen=True)
class Scansion:
    words: list[list[tuple[str, int]]]  # each syllable's text and stress
    accents: tuple[float, ...]  # for each syllable that the tune takes: 1 is strong, and -1 weak
    faults: list[str]  # as in "has 9 syllables, and its tune takes exactly 8"

    @classmethod
    def of(cls, song: Song, index: int, text: str) -> Self:
        """Of `text` in place of the words of the line with that index."""
        brief = Brief.of(song, [index], explicit=True)
        is_new = spoken(text) not in ([], spoken(song.lines[index].text))
        faults = Checker(brief).faults({index: text}, [index]) if is_new else []
        words = [[(x.text, x.stress) for x in word.syllables] for word in split_line(text)]
        return cls(words, brief.constraints(index).accents, [fault.cause for fault in faults])
