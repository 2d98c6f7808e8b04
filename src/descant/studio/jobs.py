"""Long work, off the server's thread, and the page's wording of its errors and warnings."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Lock
from typing import Any, Literal, get_args

from descant import progress
from descant.errors import Advice, DescantError, DescantWarning, Message
from descant.studio.store import WAITING_JOBS, Notice, new_id
from descant.web.app import FAULT, NotFound

# Each lane runs one job at a time, so that listening never waits for a model.
Lane = Literal["models", "sound"]

_MOST_REMEMBERED = 256

_notices: ContextVar[list[Notice] | None] = ContextVar("notices", default=None)

# Where the page has each option or command. Advice about any other is left out.
_CONTROLS = {
    "key": "under Key",
    "mute": "under Parts",
    "sections": "on the chart",
    "form": "under Form",
    "repeats": "with “And where it returns”",
    "from_bar": "with “Prime ends”",
    "track": "in the menu under the roll",
    "melody": "under Tune",
    "minutes": "under Length",
    "keep": "under Keep",
    "bpm": "with “Listen again”",
    "transcribe": "with “Hum a tune”",
    "revise": "in the Song tab",
    "sing": "in the Backing tab",
}


def for_the_page(advice: Advice) -> str | None:
    place = _CONTROLS.get(advice.command or advice.option or "")
    return place and f"{advice.action} {place}."


def notice_of(message: Exception) -> Notice:
    if not isinstance(message, Message):
        logging.getLogger(__name__).error("A job failed", exc_info=message)
        return Notice(text=FAULT, is_error=True)
    is_error = isinstance(message, DescantError)
    return Notice(text=message.worded(for_the_page), is_error=is_error, option=message.option)


@contextmanager
def noticing() -> Iterator[list[Notice]]:
    """Collect this thread's warnings, while jobs are `running`."""
    notices: list[Notice] = []
    token = _notices.set(notices)
    try:
        yield notices
    finally:
        _notices.reset(token)


@dataclass
class Job:
    id: str
    title: str
    state: Literal["queued", "running", "done", "cancelled", "failed"] = "queued"
    task: str = ""
    share_done: float | None = None
    lines: Sequence[str] = ()  # of the song, as far as they are written
    notices: list[Notice] = field(default_factory=list)  # If it failed, the last says why.
    result: Any = None
    is_unwanted: bool = False

    def run(self, act: Callable[[], Any]) -> None:
        self.state = "running"
        try:
            with noticing() as self.notices, progress.listening(self._listen, self._read):
                self.result = act()
            self.state = "done"
        except CancelledError:
            self.state = "cancelled"
        except Exception as error:
            self.notices.append(notice_of(error))
            self.state = "failed"

    def _read(self, lines: Sequence[str]) -> None:
        self.lines = lines

    def _listen(self, task: str, done: float, total: float) -> None:
        if self.is_unwanted:
            raise CancelledError
        self.task, self.share_done = task, done / total if done and total else None


class Jobs:
    def __init__(self) -> None:
        self._lanes = {lane: ThreadPoolExecutor(1, lane) for lane in get_args(Lane)}
        self._jobs: dict[str, tuple[Job, Future[None]]] = {}
        self._lock = Lock()

    @contextmanager
    def running(self) -> Iterator[None]:
        """In this block warnings go to whoever is `noticing`. After it, every job has stopped."""
        with warnings.catch_warnings(action="always", category=DescantWarning):
            show = warnings.showwarning

            def collect(message: Warning | str, *place: Any) -> None:
                if not isinstance(message, DescantWarning):
                    show(message, *place)
                elif (notices := _notices.get()) is not None:
                    new = notice_of(message)
                    notices += [new] * all(old.text != new.text for old in notices)

            warnings.showwarning = collect  # type: ignore[assignment]
            try:
                yield
            finally:
                for job_id in reversed(list(self._jobs)):
                    self.cancel(job_id)
                for lane in self._lanes.values():
                    lane.shutdown()

    def start(self, lane: Lane, title: str, act: Callable[[], Any], job_id: str = "") -> Job:
        """A new job, unless there is one with this id already."""
        with self._lock:
            if job_id not in self._jobs:
                over = [key for key, (_, future) in self._jobs.items() if future.done()]
                if not job_id:
                    WAITING_JOBS.check(len(self._jobs) - len(over), "The queue")
                for key in over[:-_MOST_REMEMBERED]:
                    del self._jobs[key]
                job = Job(job_id := job_id or new_id(), title)
                self._jobs[job_id] = job, self._lanes[lane].submit(job.run, act)
            return self._jobs[job_id][0]

    def watch(self, job_id: str, seconds: float) -> Job:
        """The job as soon as it is over, or as it stands after `seconds`."""
        if job_id not in self._jobs:
            raise NotFound("The studio was restarted before that was ready. Ask for it again.")
        job, future = self._jobs[job_id]
        wait([future], seconds)
        return job

    def cancel(self, job_id: str) -> None:
        """A running job stops when it next reports its progress."""
        if job_id in self._jobs:
            job, future = self._jobs[job_id]
            job.is_unwanted = True
            if future.cancel():
                job.state = "cancelled"
