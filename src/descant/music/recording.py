"""The audio file that a score was heard in, known by its content and never by its path alone."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from typing import Self

from descant.errors import Advice, DescantError
from descant.files import PathLike

Passage = tuple[float, float]  # its first second and its last


@dataclass(frozen=True)
class Recording:
    name: str  # for messages
    size: int  # in bytes
    digest: str  # SHA-256
    seconds: float
    folders: tuple[str, ...]  # where to look for it
    cents: int = 0  # how far it is tuned above A = 440 Hz
    late_seconds: float = 0.0  # of its first beat, which the score's first sixteenth makes up for
    passages: tuple[Passage, ...] = ()  # that the score plays in turn, if it was rearranged

    @classmethod
    def of(cls, path: Path, seconds: float, cents: int, late_seconds: float) -> Self:
        own = cls(path.name, path.stat().st_size, _digest(path), seconds, (), cents, late_seconds)
        return own.beside(path)

    def beside(self, path: PathLike) -> Self:
        """To be looked for first in this file's folder, which is kept without the user's name."""
        folder, home = Path(path).resolve().parent, Path.home()
        folder = "~" / folder.relative_to(home) if folder.is_relative_to(home) else folder
        return replace(self, folders=tuple(dict.fromkeys((folder.as_posix(), *self.folders))))

    def is_at(self, path: PathLike) -> bool:
        with suppress(OSError):
            path = Path(path)
            fits = path.is_file() and path.stat().st_size == self.size
            return fits and _digest(path) == self.digest
        return False

    def find(self) -> Path:
        """The file, under any name, in one of `folders` or the current one."""
        for folder in (*self.folders, "."):
            with suppress(OSError, RuntimeError, ValueError):
                if found := next(filter(self.is_at, Path(folder).expanduser().iterdir()), None):
                    return found
        raise DescantError(
            f"This song was written over {self.name!r}, which has been moved or changed. "
            "Put it beside the song's file.",
            Advice("Or name it", "audio"),
            option="audio",
        )

    def spliced(self, passages: list[Passage]) -> Self:
        """Playing these passages of what it plays now."""
        played = self.passages or ((self.late_seconds, self.seconds),)
        starts = list(accumulate((last - first for first, last in played), initial=0.0))
        cuts = []
        for start, stop in passages:
            for (first, _), at, until in zip(played, starts, [*starts[1:-1], stop], strict=False):
                if min(stop, until) - max(start, at) > 1e-3:
                    cuts.append((first + max(start, at) - at, first + min(stop, until) - at))
        return replace(self, passages=tuple(cuts), late_seconds=0.0)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
