"""From what several systems made of the same items to a study's folder."""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations, count
from pathlib import Path

import numpy as np

from descant import audio, formats
from descant.audio.files import read_recording
from descant.audio.mix import master
from descant.errors import DescantError
from descant.files import replacing
from descant.music.score import Score
from descant.music.song import Song
from descant.song.reading.recover import recover
from descant.study.design import STUDY_FILE, Clip, Protocol, Study, Trial

RECORDING_SUFFIXES = (*audio.SUFFIXES, ".ogg", ".aif", ".aiff")

Music = Score | Song | Path


@dataclass(frozen=True)
class Item:
    name: str
    entries: Mapping[str, Music]  # by system
    backing: Score | None = None


def build_study(folder: Path, protocol: Protocol, items: Iterable[Item], seed: int) -> Study:
    """Each clip becomes an untagged MP3 at one loudness, under a number that tells nothing."""
    rng, names = np.random.default_rng(seed), (f"clips/{number}.mp3" for number in count(1))
    trials: list[Trial] = []
    with _new_folder(folder):
        for item in items:
            systems = rng.permutation(sorted(item.entries)).tolist()
            clips = tuple(_clip(x, item.entries[x], folder, next(names)) for x in systems)
            backing = _clip("", item.backing, folder, next(names)).file if item.backing else None
            groups = combinations(clips, 2) if protocol.design == "pairs" else [clips]
            trials += (Trial(item=item.name, clips=group, backing=backing) for group in groups)
        if not trials:
            raise DescantError("There is nothing to compare, so no study was built.")
        heard = tuple(sorted({clip.system for trial in trials for clip in trial.clips}))
        study = Study(protocol=protocol, seed=seed, systems=heard, trials=tuple(trials))
        with replacing(folder / STUDY_FILE) as scratch:
            scratch.write_text(study.model_dump_json(indent=1), encoding="utf-8")
    return study


@contextmanager
def _new_folder(folder: Path) -> Iterator[None]:
    """An earlier study's answers are never put at risk, and a failed build leaves no clips."""
    try:
        if folder.exists() and any(folder.iterdir()):
            raise DescantError(f"{folder} isn't empty. Name a new folder for the study.")
        (folder / "clips").mkdir(parents=True)
    except OSError as error:
        raise DescantError(f"Can't build a study in {folder}: {error.strerror}.") from error
    try:
        yield
    except BaseException:
        shutil.rmtree(folder / "clips")
        raise


def _clip(system: str, music: Music, folder: Path, file: str) -> Clip:
    """A recording's lyrics, if it has any, are in a .txt file beside it."""
    if isinstance(music, Path) and music.suffix.lower() in RECORDING_SUFFIXES:
        samples, sheet = read_recording(music), music.with_suffix(".txt")
        master(np.zeros_like(samples), samples)
        audio.write_samples(samples, folder / file)
        lyrics = formats.read_text(sheet).strip() if sheet.is_file() else ""
        return Clip(system=system, file=file, lyrics=lyrics)
    if isinstance(music, Path):
        score = formats.read(music)
        music = recover(score) or score
    audio.write_audio(music, folder / file)
    return Clip(system=system, file=file, lyrics=_bare_words(music))


def _bare_words(music: Score | Song) -> str:
    """With no headings, capitals or stops, since a system can be known by them."""
    lines = music.lines if isinstance(music, Song) else ()
    return "\n".join(re.sub(r'[.,;:!?"“”]', "", line.text.lower()) for line in lines)
