"""descant evaluate: the research commands. Each prints what `descant.evaluation` measures."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from descant.cli.console import note, say, say_json
from descant.cli.evaluate import thesis
from descant.cli.options import PIANO_CORPUS, Device, Jobs, Json, Model, PianoFolder
from descant.errors import DescantError
from descant.music.song import VOICE_RANGES, Voice

command = Typer(help="Measure the models.", no_args_is_help=True)
command.add_typer(thesis.command, name="thesis")

Files = Annotated[int | None, Option(min=1, help="How many files, in order of name. Default: all.")]
Skip = Annotated[int, Option(min=0, help="How many files to pass over first.")]
SongFolder = Annotated[Path, Argument(help="Made by `descant corpus songs`.")]
DataSet = Annotated[str | None, Option(help="Use only the songs from this data set.")]
Count = Annotated[int, Option(min=1, help="How many validation songs to use.")]
Pop909 = Annotated[Path, Argument(help="POP909, with its annotations.")]
Seed = Annotated[int, Option(min=0)]

_HEADING = f"{'':16}{'lines':>6}{'errors solo':>13}{'in the mix':>12}{'in tune':>9}{'onsets':>8}"
_ROW = (
    "{name:16}{lines:6}{word_errors_solo:13.1%}{word_errors_mix:12.1%}"
    "{notes_in_tune:9.1%}{median_onset_error_ms:5.0f} ms"
)


@command.command()
def steering(
    output: Annotated[Path, Option("--output", "-o", help="A folder for the tables and plots.")],
    systems: Annotated[
        list[str] | None,
        Argument(help="Runs of `tune paper`, or: unsteered, 'no guidance', 'one draw', default."),
    ] = None,
    corpus: PianoFolder = PIANO_CORPUS,
    trials: Annotated[int, Option(min=20, help="Requests in each cell.")] = 1000,
    seed: int = 0,
    jobs: Jobs = -1,
    model: Model = None,
    device: Device = None,
) -> None:
    """The steering paper's tables and plots. Systems measured earlier into the folder stay in."""
    from descant.evaluation.steering import OWN_SYSTEMS, Experiments, save_system, write_report

    experiments = Experiments(corpus, model, device, trials, seed, jobs)
    for system in systems or OWN_SYSTEMS:
        save_system(output, system, list(experiments.run(system)))
    say(write_report(output))


@command.command()
def piano(corpus: PianoFolder = PIANO_CORPUS, model: Model = None, device: Device = None) -> None:
    """The piano model's loss on each source's validation pieces, in nats a note."""
    from descant.evaluation.piano import base_losses
    from descant.piano.decoding import SteeredModel

    say_json(base_losses(SteeredModel.load(model, device), corpus))


@command.command()
def long_form(
    corpus: PianoFolder = PIANO_CORPUS,
    source: str = "maestro",
    steer: list[str] | None = None,
    pieces: int = 40,
    jobs: Jobs = -1,
    model: Model = None,
) -> None:
    """Loops, silences and density in two minutes of continuation, beside real pieces."""
    from descant.evaluation import piano

    say_json(piano.long_form(corpus, source, steer or (), pieces, model, jobs))


@command.command()
def endings(
    corpus: PianoFolder = PIANO_CORPUS,
    source: str = "maestro",
    pieces: Annotated[int, Option(min=1)] = 40,
    model: Model = None,
) -> None:
    """How often a closing phrase ends on the tonic, beside real pieces, and how long it takes."""
    from descant.evaluation import piano

    say_json(piano.endings(corpus, source, pieces, model))


@command.command()
def gaps(
    judge: Annotated[Path, Argument(help="A piano model that has no part in filling.")],
    corpus: PianoFolder = PIANO_CORPUS,
    source: str = "maestro",
    pieces: Count = 40,
    model: Model = None,
) -> None:
    """How well fills lead into the music after them, beside the real notes and a continuation."""
    from descant.evaluation import filling

    say_json(filling.gaps(corpus, source, pieces, judge, model))


@command.command()
def accompaniments(
    folder: Pop909, songs: Count = 20, search: bool = True, model: Model = None
) -> None:
    """Accompaniments of POP909's melodies, beside the arrangers'."""
    from descant.evaluation import filling

    say_json(filling.accompaniments(folder, songs, search=search, model=model))


@command.command()
def steered_fills(
    folder: Pop909,
    corpus: PianoFolder = PIANO_CORPUS,
    pieces: Count = 40,
    seed: Seed = 0,
    model: Model = None,
) -> None:
    """How often fills and accompaniments hold all of six features."""
    from descant.evaluation import filling

    say_json(filling.six_features(corpus, folder, pieces, seed, model=model))


@command.command()
def control(
    file: Annotated[Path, Argument(help="Made by `descant tune feature` or `tune style`.")],
    check: Annotated[str | None, Option(help="A feature's test: FILE.py:FUNCTION.")] = None,
    held_out: Annotated[Path | None, Option(help="Pieces in a style that it never saw.")] = None,
    corpus: PianoFolder = PIANO_CORPUS,
    trials: int = 200,
    model: Model = None,
    device: Device = None,
) -> None:
    """What a control of your own does, against no steering."""
    from descant.evaluation.piano import feature_rates, style_losses
    from descant.piano.decoding import SteeredModel
    from descant.piano.request import load_test

    steered = SteeredModel.load(model, device).with_adapters([file])
    if check:
        say_json(feature_rates(steered, load_test(check), corpus, trials))
    elif held_out:
        say_json(style_losses(steered, held_out, trials))
    else:
        raise DescantError("Give --check for a feature, or --held-out for a style.")


@command.command()
def extraction(
    folder: Annotated[Path, Argument(help="Karaoke files.")],
    index: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="A table of their vocal parts and versions."),
    ],
    corpus: Annotated[Path | None, Option(help="Their corpus, to check its versions.")] = None,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """How often the right vocal part, and every version of a song, is found."""
    from descant.evaluation.extraction import measure_versions, measure_vocal_parts, read_index
    from descant.training.corpora.songs import SongCorpus

    rows = read_index(index)
    versions = measure_versions(SongCorpus(corpus), rows) if corpus else {}
    _say_figures(measure_vocal_parts(folder, rows, jobs) | versions, json)


@command.command()
def pronunciation(
    corpus: Annotated[Path, Argument(help="Made by `descant corpus pronunciations`.")],
    model: Annotated[Path | None, Option(help="A training run's folder.")] = None,
    json: Json = False,
) -> None:
    """How many words that it has never seen the model pronounces and spells right."""
    from descant.language.g2p import G2P
    from descant.training.corpora.pronunciations import read_entries
    from descant.training.tasks.g2p import accuracy

    entries = read_entries(corpus, "test")
    words = len({entry.word for entry in entries})
    _say_figures({"words": words} | accuracy(G2P.load(model), entries), json)


@command.command()
def harmony(
    folder: Annotated[Path, Argument(help="MIDI files.")],
    songs: Files = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """How often keys and Roman numerals agree with music21's, and the speed of each."""
    from descant.evaluation.analysis import agreement, compare

    _say_figures(agreement(_measured(compare, folder, skip, songs, jobs)), json)


@command.command()
def beats(
    folder: Annotated[Path, Argument(help="POP909, with its annotations.")],
    songs: Files = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """Beats and bars found without a click, and the key and chords, against annotations."""
    from descant.evaluation.analysis import against_annotations, means

    _say_figures(means(_measured(against_annotations, folder, skip, songs, jobs)), json)


@command.command()
def form(
    folder: Annotated[Path, Argument(help="Karaoke files, or files that mark their sections.")],
    markers: Annotated[bool, Option(help="Measure against markers, and not vocals.")] = False,
    corpus: Annotated[
        Path | None, Option(help="The tagger's corpus: measure one file of each of its test songs.")
    ] = None,
    songs: Files = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """Sections and plans from backings alone, against where and what the real vocals sing."""
    from descant.evaluation.analysis import against_markers, against_vocal, means
    from descant.training.corpora.form import held_out_names

    names = held_out_names(corpus, markers) if corpus else None
    measure = against_markers if markers else against_vocal
    _say_figures(means(_measured(measure, folder, skip, songs, jobs, names)), json)


@command.command()
def humming(
    folder: Annotated[Path, Argument(help="Melodies, or songs that have one.")],
    songs: Files = None,
    skip: Skip = 0,
    jobs: Jobs = -1,
    json: Json = False,
) -> None:
    """The notes, tempo and bars that `transcribe` finds when a simulated singer hums each tune."""
    from descant.evaluation.analysis import means
    from descant.evaluation.humming import against_melody

    _say_figures(means(_measured(against_melody, folder, skip, songs, jobs)), json)


@command.command()
def singing(
    voice: Annotated[Voice | None, Option(help="One voice. By default, both.")] = None,
    lines: Annotated[int, Option(min=1, max=10, help="Lines for each kind of tune.")] = 10,
    vocal_range: Annotated[
        str | None, Option("--range", help="Centre the tunes in this range, as in E3-D5.")
    ] = None,
    json: Json = False,
) -> None:
    """Whether the voice's words are heard, in tune and on time. --json adds every transcript."""
    from descant.evaluation.singing import Recognizer, evaluate_singing

    recognizer = Recognizer()
    voices = [voice] if voice else list(VOICE_RANGES)
    reports = {name: evaluate_singing(name, recognizer, lines, vocal_range) for name in voices}
    if json:
        say_json(reports)
        return
    say(_HEADING)
    for name, report in reports.items():
        say(_ROW.format(name=name, **report["all"]))
        for style, summary in report["styles"].items():
            say(_ROW.format(name=f"  {style}", **summary))


@command.command()
def songs(
    corpus: SongFolder,
    count: Count = 60,
    source: DataSet = None,
    model: Annotated[
        list[Path] | None, Option(help="A folder of weights, in place of descant's. Repeatable.")
    ] = None,
    about: Annotated[
        str | None,
        Option(help="Have the lyrics model write on this topic. By default, lines are borrowed."),
    ] = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
) -> None:
    """Vocals written over unseen backings, measured beside the real ones."""
    from descant.evaluation.songs import compare

    rows = compare(corpus, count, source, model or [], about, seed, device)
    _say_table(rows, json, lambda x: f"{x[1]:.2f}" if isinstance(x, list) else f"{x:.1%}")


@command.command()
def chords(corpus: SongFolder, count: Count = 60, model: Model = None) -> None:
    """The chord model's loss, and its chords for unseen melodies beside their own."""
    from descant.evaluation.chords import harmonizing, losses
    from descant.training.corpora.songs import SongCorpus

    songs = SongCorpus(corpus)
    say_json({"loss": losses(songs, model)} | harmonizing(songs, count, model))


@command.command()
def habits(
    corpus: SongFolder,
    count: Count = 60,
    source: DataSet = None,
    model: Model = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
) -> None:
    """How lines answer, choruses peak and close, and words end: in real songs and in takes."""
    from descant.evaluation.habits import compare_habits

    rows = compare_habits(corpus, count, source, model, seed, device)
    _say_table(rows, json, lambda x: f"{x[0]:.2f}")


@command.command()
def vocal_steering(
    corpus: SongFolder,
    count: Count = 60,
    source: DataSet = None,
    model: Model = None,
    seed: Seed = 0,
    device: Device = None,
    json: Json = False,
) -> None:
    """How often each vocal feature holds, alone and three at once."""
    from descant.evaluation.melody import measure_steering, unseen_examples
    from descant.evaluation.songs import Borrower, plans, unseen_songs
    from descant.song.melody.generate import MelodyGenerator

    planned = plans(unseen_songs(corpus, count, source))
    generator = MelodyGenerator.load(model, device)
    real = unseen_examples(corpus, source)
    rows = measure_steering(real, planned, Borrower(corpus), generator, seed)
    _say_table(rows, json, "{:.1%}".format)


@command.command()
def melody_inputs(
    corpus: SongFolder,
    source: DataSet = None,
    model: Model = None,
    device: Device = None,
    json: Json = False,
) -> None:
    """The melody model's loss, in nats a note, with another song's backing or syllables."""
    from descant.evaluation.melody import measure_inputs, unseen_examples
    from descant.song.melody.generate import MelodyGenerator

    melody = MelodyGenerator.load(model, device).model
    _say_table(measure_inputs(melody, unseen_examples(corpus, source)), json, "{:.3f}".format)


def _measured(
    measure: Callable[[Any], Any],
    folder: Path,
    skip: int,
    songs: int | None,
    jobs: int,
    names: set[str] | None = None,
) -> list[Any]:
    from descant.training.corpora.sources import find_sources, read_each

    skipped: dict[Path, str] = {}
    sources = [source for source in find_sources(folder) if names is None or source.name in names]
    results = list(read_each(measure, sources[skip:][:songs], jobs, skipped))
    for path, reason in skipped.items():
        note(f"Skipped {path.name}. {reason}")
    if not results:
        raise DescantError(f"No file in {folder} could be measured.")
    return results


def _say_table(columns: dict[str, dict[str, Any]], json: bool, show: Callable[[Any], str]) -> None:
    if json:
        say_json(columns)
        return
    widths = [len(title) + 3 for title in columns]
    say(" " * 24 + "".join(map(str.rjust, columns, widths)))
    for name in dict.fromkeys(name for column in columns.values() for name in column):
        cells = (show(column[name]) if name in column else "" for column in columns.values())
        say(name.ljust(24) + "".join(map(str.rjust, cells, widths)))


def _say_figures(figures: dict[str, float], json: bool) -> None:
    """Counts and shares."""
    if json:
        say_json(figures)
        return
    for name, value in figures.items():
        say(f"{name:28}{value:8{',' if isinstance(value, int) else '.1%'}}")
