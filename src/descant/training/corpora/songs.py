"""Songs in a corpus, compactly. Reading them back needs NumPy alone."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np

from descant.files import PathLike
from descant.language.phonemes import PHONEMES
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.music.song import Line, Section, Song, Syllable, Word, sung_notes
from descant.music.time import Grid, Meter, Tempo, TempoMap
from descant.training.corpora.store import Corpus, Split

KIND = "songs"
TICKS_PER_QUARTER = 48

_KINDS = ("verse", "chorus")
_PHONEME_NUMBERS = {phoneme: number for number, phoneme in enumerate(PHONEMES)}
_SYLLABLE, _WORD, _LINE, _SECTION = "|", " ", "\n", "\f"  # what stands between two of each


class SongCorpus(Corpus):
    """A folder made by `descant corpus songs`.

    `abouts[i]` has the song's "name", "source", "split", "song" (the same for all its versions),
    "versions", "syllables", "notes" (of the backing), "has_words" and "markers" (the file's own
    sections, as kind, first bar and stop). A wordless vocal has one Word a note, with no text or
    phonemes. Backings have the pedal applied and one velocity a part.
    """

    def __init__(self, folder: PathLike, kind: str = KIND) -> None:
        super().__init__(folder, kind)

    def __getitem__(self, index: int) -> Song:
        item = self.item(index)
        vocal, *parts = _parts(item.arrays)
        tempos = tuple(Tempo(*row) for row in item.arrays["tempos"].tolist())
        meters = tuple(Meter(*row) for row in item.arrays["meters"].tolist())
        backing = Score(tuple(parts), TempoMap(TICKS_PER_QUARTER, tempos), meters)
        grid = Grid.from_meters(meters, TICKS_PER_QUARTER, int(vocal.notes.end[-1]))
        own_grid = grid if grid.bars > backing.grid.bars else None  # the vocal outlasts the band
        backing = replace(backing, title=item.about["name"], own_grid=own_grid)
        return Song(backing, _sections(item.arrays, vocal.notes), item.about["voice"])

    def songs(self, split: Split) -> Iterator[Song]:
        return (self[index] for index in self.indices(split))


def song_arrays(song: Song) -> dict[str, np.ndarray]:
    """A song at TICKS_PER_QUARTER, as columns that compress well. The vocal is the first part."""
    backing = song.backing
    parts = (Part(song.notes), *backing.parts)
    notes = Notes.join(part.notes for part in parts)
    syllables = [syllable for line in song.lines for syllable in line.syllables]
    text = _SECTION.join(
        _LINE.join(
            _WORD.join(_SYLLABLE.join(s.text for s in word.syllables) for word in line.words)
            for line in section.lines
        )
        for section in song.sections
    )
    about_parts = [(len(p.notes), p.channel, p.program, p.notes.velocity.mean()) for p in parts]
    sections = [(_KINDS.index(s.kind), s.bars.start, s.bars.stop) for s in song.sections]
    return {
        "parts": np.array(about_parts, np.int32),
        "wait": np.concatenate([np.diff(p.notes.start, prepend=0) for p in parts], dtype=np.int32),
        "duration": np.minimum(notes.end - notes.start, 2**16 - 1).astype(np.uint16),
        "pitch": notes.pitch.astype(np.uint8),
        "tempos": np.array([(t.tick, t.microseconds) for t in backing.tempo.tempos], np.int32),
        "meters": np.array([(m.tick, m.numerator, m.denominator) for m in backing.meters], "i4"),
        "sections": np.array(sections, np.int32),
        "text": np.frombuffer(text.encode(), np.uint8),
        "syllables": np.array([(len(s.phonemes), len(s.notes)) for s in syllables], np.uint8),
        "phonemes": np.array([_PHONEME_NUMBERS[p] for s in syllables for p in s.phonemes], "u1"),
    }


def _parts(arrays: Mapping[str, np.ndarray]) -> Iterator[Part]:
    rows = arrays["parts"].tolist()
    spans = pairwise(np.cumsum([0, *(row[0] for row in rows)]))
    columns = np.stack([arrays[name] for name in ("wait", "duration", "pitch")], dtype=np.int64)
    for track, (count, channel, program, velocity) in enumerate(rows):
        wait, duration, pitch = columns[:, slice(*next(spans))]
        start = np.cumsum(wait)
        notes = Notes(start, start + duration, pitch, np.full(count, velocity))
        yield Part(notes, track=track, channel=channel, program=program)


def _sections(arrays: Mapping[str, np.ndarray], vocal: Notes) -> tuple[Section, ...]:
    notes = iter(sung_notes(vocal))
    phonemes = (PHONEMES[number] for number in arrays["phonemes"].tolist())
    counts = iter(arrays["syllables"].tolist())

    def syllable(text: str) -> Syllable:
        sounds, sung = next(counts)
        return Syllable(text, tuple(islice(phonemes, sounds)), tuple(islice(notes, sung)))

    def line(text: str) -> Line:
        words = (word.split(_SYLLABLE) for word in text.split(_WORD))
        return Line(tuple(Word(tuple(map(syllable, word))) for word in words))

    stanzas = arrays["text"].tobytes().decode().split(_SECTION)
    return tuple(
        Section(_KINDS[kind], range(start, stop), tuple(map(line, stanza.split(_LINE))))
        for stanza, (kind, start, stop) in zip(stanzas, arrays["sections"].tolist(), strict=True)
    )
