"""The studio's folder: for each work, a folder with `work.json` and its clips."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from filelock import FileLock

from descant import formats, saving
from descant.errors import DescantError, check_format
from descant.files import replacing
from descant.music.score import Score
from descant.studio.work import FORMAT, Work
from descant.web.app import NotFound, Stale

_WORK_FILE = "work.json"


def new_id() -> str:
    return secrets.token_hex(8)


def id_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def check_revision(seen: int, latest: int) -> None:
    if seen != latest:
        raise Stale("This work has changed in another tab, so nothing was saved from this one.")


@dataclass(frozen=True)
class Clips:
    """One work's music. A clip never changes, so whatever is made from it can be cached."""

    folder: Path

    def add(self, music: saving.Work) -> str:
        encode = saving.FORMATS[".mid"].encode
        assert encode
        data = encode(music)
        clip = id_of(data)
        with replacing(self.folder / f"{clip}.mid") as scratch:
            scratch.write_bytes(data)
        return clip

    @lru_cache(maxsize=32)  # noqa: B019 (an instance is only a path)
    def read(self, clip: str) -> Score:
        return formats.read(self.folder / f"{clip}.mid")


class Store:
    """Files are replaced whole, clips before the work that names them, so a crash loses no edit."""

    def __init__(self, folder: Path) -> None:
        self._works = folder / "works"
        try:
            self._works.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DescantError(f"Can't keep work in {folder}: {error.strerror}.") from error
        self._lock = FileLock(folder / "works.lock")  # A second studio may share the folder.

    def clips(self, work_id: str) -> Clips:
        return Clips(self._works / work_id)

    def create(self, begin: Callable[[str, Clips], Work]) -> Work:
        """`begin` is given the new work's id and its clips."""
        work_id = new_id()
        (self._works / work_id).mkdir()
        try:
            return self._write(begin(work_id, self.clips(work_id)))
        except DescantError:
            self.delete(work_id)
            raise

    def read(self, work_id: str) -> Work:
        path = self._works / work_id / _WORK_FILE
        try:
            stored = json.loads(path.read_bytes())
            check_format(stored["format"], FORMAT, "This work")
            return Work.model_validate(stored)
        except FileNotFoundError as error:
            raise NotFound("That work is no longer in the studio.") from error
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise DescantError(f"Can't read {path}. Its MIDI files are beside it.") from error

    def update(self, work_id: str, change: Callable[[Work], Work]) -> Work:
        with self._lock:
            return self._write(change(self.read(work_id)))

    def delete(self, work_id: str) -> None:
        with self._lock:
            shutil.rmtree(self._works / work_id, ignore_errors=True)

    def saved_times(self) -> dict[str, float]:
        """When each work last changed, the latest first."""
        times = {p.parent.name: p.stat().st_mtime for p in self._works.glob(f"*/{_WORK_FILE}")}
        return dict(sorted(times.items(), key=lambda item: -item[1]))

    def _write(self, work: Work) -> Work:
        with replacing(self._works / work.id / _WORK_FILE) as scratch:
            scratch.write_text(work.model_dump_json(indent=1), encoding="utf-8")
        return work
