"""descant evaluate extraction, and descant evaluate pronunciation"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from descant.cli import options
from descant.cli.console import say_report
from descant.cli.corpus import Jobs


def extraction(
    folder: Annotated[Path, Argument(help="Karaoke files.")],
    index: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="A table of their vocal parts and versions."),
    ],
    corpus: Annotated[Path | None, Option(help="Their corpus, to check its versions.")] = None,
    jobs: Jobs = -1,
    json: options.Json = False,
) -> None:
    """How often the right vocal part, and every version of a song, is found."""
    from descant.evaluation.extraction import measure_versions, measure_vocal_parts, read_index
    from descant.training.corpora.songs import SongCorpus

    rows = read_index(index)
    versions = measure_versions(SongCorpus(corpus), rows) if corpus else {}
    say_report(measure_vocal_parts(folder, rows, jobs) | versions, json)


def pronunciation(
    corpus: Annotated[Path, Argument(help="Made by `descant corpus pronunciations`.")],
    model: Annotated[Path | None, Option(help="A training run's folder.")] = None,
    json: options.Json = False,
) -> None:
    """How many words that it has never seen the model pronounces and spells right."""
    from descant.language.g2p import G2P
    from descant.training.corpora.pronunciations import read_entries
    from descant.training.tasks.g2p import accuracy

    entries = read_entries(corpus, "test")
    words = len({entry.word for entry in entries})
    say_report({"words": words} | accuracy(G2P.load(model), entries), json)
