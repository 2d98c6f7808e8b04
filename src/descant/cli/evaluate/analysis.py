"""descant evaluate harmony, descant evaluate beats and descant evaluate form"""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from descant.cli.console import note, say_report
from descant.cli.corpus import Jobs
from descant.cli.options import Json
from descant.errors import DescantError

Songs = Annotated[int | None, Option(min=1, help="How many files, in order of name. Default: all.")]
Skip = Annotated[int, Option(min=0, help="How many files to pass over first.")]


def harmony(
    folder: Annotated[Path, Argument(help="MIDI files.")],
    songs: Songs = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """How often keys and Roman numerals agree with music21's, and the speed of each."""
    from descant.evaluation.harmony import agreement, compare

    say_report(agreement(_measured(compare, folder, skip, songs, jobs)), json)


def beats(
    folder: Annotated[Path, Argument(help="POP909, with its annotations.")],
    songs: Songs = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """Beats and bars found without a click, and the key and chords, against annotations."""
    from descant.evaluation.backings import against_annotations, means

    say_report(means(_measured(against_annotations, folder, skip, songs, jobs)), json)


def form(
    folder: Annotated[Path, Argument(help="Karaoke files.")],
    songs: Songs = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """Sections and plans from backings alone, against where and what the real vocals sing."""
    from descant.evaluation.backings import against_vocal, means

    say_report(means(_measured(against_vocal, folder, skip, songs, jobs)), json)


def _measured(
    measure: Callable[[Any], Any], folder: Path, skip: int, songs: int | None, jobs: int
) -> list[Any]:
    from descant.training.corpora.sources import find_sources, read_each

    skipped: dict[Path, str] = {}
    results = list(read_each(measure, find_sources(folder)[skip:][:songs], jobs, skipped))
    for path, reason in skipped.items():
        note(f"Skipped {path.name}. {reason}")
    if not results:
        raise DescantError(f"No file in {folder} could be measured.")
    return results
