"""What a song writer is given, and what it must do."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from descant.analysis import Analysis
from descant.files import PathLike
from descant.music.song import Song
from descant.music.take import Span, Take
from descant.song.request import Kept, NewSongRequest, SongRequest
from descant.song.steering import LineFeatures


@dataclass(frozen=True)
class SongRegion:
    """The lines to write, in a song whose other lines are fixed. Lines go by their indices.

    A writer gives words to the lines that have none and to `reworded`, and a tune to the lines
    that have no notes. A song with no lines at all leaves it the whole vocal.
    """

    song: Song
    analysis: Analysis  # of its backing; every take shares it
    features: LineFeatures = field(default_factory=dict)
    reworded: frozenset[int] = frozenset()  # their old words only show what must fit
    before: Song | None = None  # in a revision, the song as it was
    keeps_tune: bool = False  # whether a line's new tune stays close to its old one, or leaves it
    keep: Kept | None = None  # what each new tune keeps, exactly, of the same line in `before`


class SongWriter(Protocol):
    """A kind of model that writes songs. `song.write.WRITERS` lists them."""

    def runs(self, model: PathLike | None) -> bool:
        """Whether a request's `model`, a name or a folder, is of this kind."""

    def plan(self, analysis: Analysis, request: NewSongRequest) -> Song:
        """A new song with nothing written yet. Options that the writer can't obey are refused."""

    def write(self, region: SongRegion, request: SongRequest) -> Iterable[Take]:
        """For each of the request's seeds, the finished song and a span for each of its lines."""


def numbered(lines: Iterable[int]) -> str:
    """Indices as the user sees them: `line 3`, or `lines 3, 7`."""
    numbers = [str(line + 1) for line in sorted(lines)]
    return f"line{'s' * (len(numbers) > 1)} {', '.join(numbers)}"


def line_spans(song: Song, new: Container[int] | None = None) -> tuple[Span, ...]:
    """A span for each line, with nothing asked of it. Those in `new`, or else all, are new."""
    return tuple(
        Span(
            numbered([index]),
            line.notes[0].start,
            line.notes[-1].end,
            is_new=new is None or index in new,
        )
        for index, line in enumerate(song.lines)
    )
