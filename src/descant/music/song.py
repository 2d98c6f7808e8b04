"""A song: sections hold line slots, slots get words, and words get notes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

from descant.files import PathLike
from descant.music.notes import Notes
from descant.music.score import Score

Voice = Literal["female", "male"]
VOICE_RANGES: dict[Voice, tuple[int, int]] = {"female": (52, 74), "male": (40, 62)}  # MIDI pitches
VOCAL_VELOCITY = 96


@dataclass(frozen=True, slots=True)
class SungNote:
    start: int  # ticks
    end: int
    pitch: int


def sung_notes(notes: Notes) -> list[SungNote]:
    return list(map(SungNote, notes.start.tolist(), notes.end.tolist(), notes.pitch.tolist()))


@dataclass(frozen=True, slots=True)
class Syllable:
    """One vowel. Several notes make it a melisma; none means that it has no tune yet."""

    text: str
    phonemes: tuple[str, ...] = ()  # ARPAbet; the vowel ends in its stress digit
    notes: tuple[SungNote, ...] = ()

    @property
    def stress(self) -> int:
        """1 for primary stress, 2 for secondary and 0 for none."""
        return next((int(phoneme[-1]) for phoneme in self.phonemes if phoneme[-1].isdigit()), 0)


@dataclass(frozen=True, slots=True)
class Word:
    syllables: tuple[Syllable, ...]

    @property
    def text(self) -> str:
        """As typed, with its punctuation."""
        return "".join(syllable.text for syllable in self.syllables)


@dataclass(frozen=True, slots=True)
class Slot:
    """The room for a line, and what ties it to other lines (by index in `Song.lines`)."""

    bars: range  # the line may start with a pickup before them
    syllables: range
    rhyme: str | None = None  # lines with the same label rhyme
    words_of: int | None = None  # an earlier line whose words come back
    tune_of: int | None = None  # an earlier line whose tune comes back


@dataclass(frozen=True, slots=True)
class Line:
    words: tuple[Word, ...] = ()
    slot: Slot | None = None  # lines read from other people's files have none

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def syllables(self) -> tuple[Syllable, ...]:
        return tuple(syllable for word in self.words for syllable in word.syllables)

    @property
    def notes(self) -> tuple[SungNote, ...]:
        return tuple(note for syllable in self.syllables for note in syllable.notes)

    def with_tune(self, tune: Iterable[tuple[SungNote, ...]]) -> Self:
        """The same words, with the given notes for each syllable in turn."""
        notes = iter(tune)
        words = (
            Word(tuple(replace(syllable, notes=next(notes)) for syllable in word.syllables))
            for word in self.words
        )
        return replace(self, words=tuple(words))


@dataclass(frozen=True, slots=True)
class Section:
    kind: str  # intro, verse, pre-chorus, chorus, bridge, break or outro
    bars: range
    lines: tuple[Line, ...] = ()


@dataclass(frozen=True)
class Song:
    """A vocal over a backing. Its notes are in the backing's ticks, in order, and never overlap."""

    backing: Score
    sections: tuple[Section, ...]
    voice: Voice = "female"
    about: str = ""

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple(line for section in self.sections for line in section.lines)

    @property
    def notes(self) -> Notes:
        sung = (note for line in self.lines for note in line.notes)
        return Notes.of((note.start, note.end, note.pitch, VOCAL_VELOCITY) for note in sung)

    def with_lines(self, lines: Iterable[Line]) -> Self:
        """The same sections, holding these lines in place of their own."""
        new = iter(lines)
        sections = (
            replace(section, lines=tuple(next(new) for _ in section.lines))
            for section in self.sections
        )
        return replace(self, sections=tuple(sections))

    def save(self, path: PathLike) -> None:
        """Write the song in the format that the suffix names."""
        from descant.saving import save

        save(self, path)
