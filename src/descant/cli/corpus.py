"""descant corpus"""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from descant.cli.console import note, say
from descant.cli.options import Jobs

command = Typer(help="Build a training corpus.", no_args_is_help=True)

Folders = Annotated[list[Path], Argument(help="Data sets as published, or any folders of files.")]
Output = Annotated[Path, Option("--output", "-o", help="A new folder for the corpus.")]


@command.command()
def piano(folders: Folders, output: Output, jobs: Jobs = -1) -> None:
    """Piano performances: MAESTRO, POP909, EMOPIA, or your own MIDI files."""
    from descant.training.corpora.piano import build_piano_corpus

    skipped: dict[Path, str] = {}
    corpus = build_piano_corpus(folders, output, jobs, skipped)
    _say_kept(corpus.abouts, skipped, "pieces", "notes")


@command.command()
def songs(folders: Folders, output: Output, jobs: Jobs = -1) -> None:
    """Vocals over backings: karaoke MIDI, MusicXML with lyrics, POP909, or any band's MIDI."""
    from descant.training.corpora.song_intake import build_song_corpus

    skipped: dict[Path, str] = {}
    abouts = build_song_corpus(folders, output, jobs, skipped).abouts
    _say_kept(abouts, skipped, "files", "syllables", "notes")
    say(f"The {len(abouts):,} files are {len({about['song'] for about in abouts}):,} songs.")


@command.command()
def parts(folders: Folders, output: Output, jobs: Jobs = -1) -> None:
    """Parts that are the tune and that aren't, from files that mark it by lyrics or by name."""
    from descant.training.corpora.song_intake import build_parts_corpus

    skipped: dict[Path, str] = {}
    _say_kept(build_parts_corpus(folders, output, jobs, skipped).abouts, skipped, "files", "parts")


@command.command()
def form(
    folders: Folders,
    output: Output,
    songs: Annotated[Path, Option(help="A folder made by `descant corpus songs`.")],
    phrases: Annotated[Path | None, Option(help="A table of POP909's phrase labels.")] = None,
    jobs: Jobs = -1,
) -> None:
    """Bars and their sections, from the files that mark them and from a song corpus's vocals."""
    from descant.training.corpora.form import build_form_corpus

    skipped: dict[Path, str] = {}
    corpus = build_form_corpus(songs, folders, phrases, output, jobs, skipped)
    _say_kept(corpus.abouts, skipped, "arrangements")


@command.command()
def recordings(
    folders: Folders,
    output: Output,
    soundfont: Annotated[list[Path], Option(exists=True, help="An .sf2 file. Give several.")],
    most: Annotated[int | None, Option(min=1, help="Files to take from each folder.")] = None,
    jobs: Jobs = -1,
) -> None:
    """Clips of MIDI files played through FluidSynth, for the model that hears recordings."""
    from descant.training.corpora.recordings import build_recording_corpus

    skipped: dict[Path, str] = {}
    corpus = build_recording_corpus(folders, output, soundfont, most, jobs, skipped)
    _say_kept(corpus.abouts, skipped, "clips", "seconds")


@command.command()
def lyrics(folders: Folders, output: Output) -> None:
    """Plain lyrics: .txt files of one song each, or .jsonl files of records with a "text"."""
    from descant.training.corpora.lyrics import build_lyrics_corpus

    skipped: dict[Path, str] = {}
    corpus = build_lyrics_corpus(folders, output, skipped)
    _say_kept(corpus.abouts, skipped, "lyrics", "lines", "words")


@command.command()
def pronunciations(
    output: Output,
    songs: Annotated[
        Path | None, Option(help="A song corpus, to learn which spellings are common.")
    ] = None,
) -> None:
    """CMUdict, for the model that pronounces and spells the words it lacks."""
    from descant.training.corpora.pronunciations import build_pronunciation_corpus

    for about in build_pronunciation_corpus(output, songs).abouts:
        say(f"{about['split']:12}{about['words']:8,} words")


@command.command()
def originality(
    songs: Annotated[Path, Argument(help="A folder made by `descant corpus songs`.")],
    output: Annotated[Path, Option("--output", "-o", help="A folder for the index.")],
    lyrics: Annotated[Path | None, Option(help="A folder made by `descant corpus lyrics`.")] = None,
) -> None:
    """Hashes of known words and tunes, which new songs are kept from repeating."""
    from descant.files import claim_folder
    from descant.training.corpora.song_intake import build_index

    with claim_folder(output):
        index = build_index(songs, lyrics)
        path = index.save(output)
    say(f"Indexed {index.runs:,} runs in {index.bits.nbytes / 1e6:.2f} MB: {path}")


def _say_kept(
    abouts: list[dict[str, Any]], skipped: dict[Path, str], items: str, *counted: str
) -> None:
    """Each file that was skipped and why, then totals for each source and split."""
    for path, reason in skipped.items():
        note(f"Skipped {path.name}: {reason}")
    groups = defaultdict(list)
    for about in abouts:
        groups[about["source"], about["split"]].append(about)
    width = max(len(source) for source, _ in groups) + 2
    for (source, split), group in sorted(groups.items()):
        totals = "".join(f"{sum(about[name] for about in group):12,} {name}" for name in counted)
        say(f"{source:{width}}{split:12}{len(group):6,} {items}{totals}")
    for reason, count in Counter(skipped.values()).most_common():
        if count > 1:
            say(f"Skipped {count:,}: {reason}")
