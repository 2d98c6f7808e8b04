"""Listeners, the trials that each is dealt, and their answers, in the study's `answers.sqlite`."""

import json
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from descant.errors import DescantError, check_format
from descant.limits import Limit
from descant.study.design import Clip, Study, read_study
from descant.web.app import NotFound, Stale

FORMAT = 1  # SQLite's user_version
LISTENERS = Limit(10_000, "listeners")

_TABLES = f"""
CREATE TABLE IF NOT EXISTS listeners (
    number INTEGER PRIMARY KEY, token TEXT UNIQUE, joined TEXT DEFAULT CURRENT_TIMESTAMP
);
-- `systems` is a JSON list, in the order that the listener is shown them.
CREATE TABLE IF NOT EXISTS turns (
    listener INTEGER, place INTEGER, trial INTEGER, systems TEXT, answered TEXT,
    PRIMARY KEY (listener, place)
);
CREATE TABLE IF NOT EXISTS answers (
    listener INTEGER, trial INTEGER, question TEXT, system TEXT, chosen INTEGER,
    PRIMARY KEY (listener, trial, question, system)
);
PRAGMA user_version = {FORMAT};
"""


@dataclass(frozen=True)
class Turn:
    """A trial as one listener meets it."""

    listener: int
    trial: int
    clips: tuple[Clip, ...]  # in this listener's order
    is_answered: bool


@dataclass(frozen=True)
class Answer:
    listener: int
    question: str
    chosen: Mapping[str, bool]  # for each system in the trial; a tie chooses both


class Answers:
    def __init__(self, folder: Path) -> None:
        self.folder, self.study = folder, read_study(folder)
        with self._database() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format(version, FORMAT, f"The file of answers in {folder}")
            if not version:
                database.executescript(_TABLES)

    def join(self) -> str:
        """Deal a new listener their trials, and return the token that is their way back to them."""
        token = secrets.token_hex(16)
        with self._database() as database:
            added = database.execute("INSERT INTO listeners (token) VALUES (?)", [token])
            listener = added.lastrowid or 0
            LISTENERS.check(listener, "The study")
            earlier = database.execute("SELECT trial, answered IS NOT NULL FROM turns").fetchall()
            database.executemany(
                "INSERT INTO turns (listener, place, trial, systems) VALUES (?, ?, ?, ?)",
                [
                    (listener, place, trial, json.dumps(systems))
                    for place, (trial, systems) in enumerate(_deal(self.study, listener, earlier))
                ],
            )
        return token

    def turns(self, token: str) -> list[Turn]:
        with self._database() as database:
            rows = database.execute(
                "SELECT listener, trial, systems, answered IS NOT NULL FROM turns"
                " JOIN listeners ON number = listener WHERE token = ? ORDER BY place",
                [token],
            ).fetchall()
        if not rows:
            raise NotFound("This study has no such listener.")
        turns = []
        for listener, trial, systems, is_answered in rows:
            clips = {clip.system: clip for clip in self.study.trials[trial].clips}
            ordered = tuple(clips[system] for system in json.loads(systems))
            turns.append(Turn(listener, trial, ordered, bool(is_answered)))
        return turns

    def record(self, turn: Turn, choices: Mapping[str, Sequence[int]]) -> None:
        """`choices` has, for each question, the places of the chosen clips. An answer is final."""
        places, questions = range(len(turn.clips)), self.study.protocol.questions
        is_sound = all(chosen and set(chosen) <= set(places) for chosen in choices.values())
        if not is_sound or set(choices) != set(questions):
            raise DescantError("Choose at least one clip for each question.")
        with self._database() as database:
            marked = database.execute(
                "UPDATE turns SET answered = CURRENT_TIMESTAMP"
                " WHERE listener = ? AND trial = ? AND answered IS NULL",
                [turn.listener, turn.trial],
            )
            if not marked.rowcount:
                raise Stale("You have answered this one already, perhaps in another tab.")
            database.executemany(
                "INSERT INTO answers VALUES (?, ?, ?, ?, ?)",
                [
                    (turn.listener, turn.trial, question, clip.system, place in chosen)
                    for question, chosen in choices.items()
                    for place, clip in enumerate(turn.clips)
                ],
            )

    def read(self) -> list[Answer]:
        with self._database() as database:
            rows = database.execute("SELECT * FROM answers").fetchall()
        answers: dict[tuple[int, int, str], dict[str, bool]] = {}
        for listener, trial, question, system, chosen in rows:
            answers.setdefault((listener, trial, question), {})[system] = bool(chosen)
        return [Answer(who, question, chosen) for (who, _, question), chosen in answers.items()]

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on a connection of its own, so that any thread may ask."""
        path = self.folder / "answers.sqlite"
        try:
            with closing(sqlite3.connect(path)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise DescantError(f"Can't use the study's {path.name}: {error}.") from error


def _deal(
    study: Study, listener: int, earlier: Sequence[tuple[int, bool]]
) -> list[tuple[int, list[str]]]:
    """The trials that have been answered least, and then dealt least. All else is shuffled."""
    rng = np.random.default_rng([study.seed, listener])
    dealt = Counter(trial for trial, _ in earlier)
    answered = Counter(trial for trial, is_answered in earlier if is_answered)
    wanted = sorted(rng.permutation(len(study.trials)), key=lambda x: (answered[x], dealt[x]))
    return [
        (trial, rng.permutation([clip.system for clip in study.trials[trial].clips]).tolist())
        for trial in rng.permutation(wanted[: study.protocol.trials_each]).tolist()
    ]
