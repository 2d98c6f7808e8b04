"""A study as its folder holds it: `study.json`, which listeners never see, and the clips."""

import json
from pathlib import Path
from typing import Literal

from descant.errors import DescantError, check_format
from descant.web.app import Record

FORMAT = 1
STUDY_FILE = "study.json"

# In `pairs` a listener prefers one of two clips, or neither. In `best` they pick one or more.
Design = Literal["pairs", "best"]


class Protocol(Record):
    """What listeners are asked."""

    design: Design
    title: str
    instructions: str
    questions: dict[str, str]  # each under the name that reports give it
    trials_each: int | None = None  # for one listener; None is all of them


class Clip(Record):
    system: str
    file: str  # in the study's folder
    lyrics: str = ""


class Trial(Record):
    item: str  # what the systems were all given, such as a prime
    clips: tuple[Clip, ...]
    backing: str | None = None  # a file, to be heard alone


class Study(Record):
    format: int = FORMAT
    protocol: Protocol
    seed: int
    systems: tuple[str, ...]
    trials: tuple[Trial, ...]


# The protocols of the steering paper's listening test and of the thesis's qualitative evaluation.
PAIRS = Protocol(
    design="pairs",
    title="Which is more musical?",
    instructions="You will hear pairs of short clips. Listen to both, then say which you prefer.",
    questions={"musical": "Which is more musical?"},
    trials_each=15,
)
BEST = Protocol(
    design="best",
    title="Which song is best?",
    instructions="You will hear several vocals over the same backing. For each question, choose"
    " the best one, or more than one if you can't part them.",
    questions={
        "melody": "Whose rhythm and melody are the most musical?",
        "fit": "Which fits the backing best, in harmony and in time?",
        "lyrics": "Which has the best lyrics?",
    },
)
PROTOCOLS: dict[Design, Protocol] = {"pairs": PAIRS, "best": BEST}


def read_study(folder: Path) -> Study:
    path = folder / STUDY_FILE
    if not path.is_file():
        raise DescantError(f"{folder} holds no study. `descant study build` makes one.")
    try:
        stored = json.loads(path.read_bytes())
        check_format(stored["format"], FORMAT, folder)
        return Study.model_validate(stored)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise DescantError(f"Can't read {path}: it isn't as descant wrote it.") from error
