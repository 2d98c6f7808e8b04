"""The melody model alone: how often steering holds, and whether the model uses its inputs."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, combinations, compress, pairwise
from pathlib import Path

import numpy as np
import torch

from descant import progress
from descant.analysis import Analysis
from descant.arrays import Bools, Floats
from descant.errors import DescantError
from descant.evaluation.songs import unseen_songs
from descant.music.song import Song
from descant.song.default_writer import paced
from descant.song.melody.features import FEATURES, LineBatch, VocalFeature
from descant.song.melody.generate import MelodyGenerator
from descant.song.melody.model import MelodyModel
from descant.song.melody.steps import HINDSIGHT, PAST_THE_END, PITCH, UNTOLD, WORD_CUES, Steps
from descant.song.melody.tune import syllable_numbers
from descant.song.steering import WHOLE_SONG, parse_steer
from descant.song.writer import SongRegion
from descant.training.tasks.melody import MelodyExample, example_of

_LINES = 4  # written for each request: the opening of a song
_SINGLE_TRIALS = 15

Features = tuple[VocalFeature, ...]


def measure_steering(
    examples: Sequence[MelodyExample],
    plans: Sequence[Song],
    words: Callable[[Song, int], Song],
    generator: MelodyGenerator,
    seed: int,
) -> dict[str, dict[str, float]]:
    """The share of lines that meet each request, for each way of steering."""
    real = real_holds(examples)
    columns = {"real lines": dict(zip(FEATURES, real.mean(0).tolist(), strict=True))}
    ways = {
        "one draw, no adapter": replace(generator, adapters=(), search=False),
        "one draw": replace(generator, search=False),
        "with search": generator,
    }
    threes = triples()
    is_real = [real[:, [name in _names(x) for name in FEATURES]].all(1).any() for x in threes]
    for title, way in ways.items():
        column = columns[title] = {}
        for name, feature in FEATURES.items():
            column[name] = _share(trials([(feature,)] * _SINGLE_TRIALS, plans, words, way, seed))
        met = trials(threes, plans, words, way, seed)
        column["any three"] = _share(met)
        column["three in a real line"] = _share(compress(met, is_real))
    return columns


def unseen_examples(corpus: Path, source: str | None) -> list[MelodyExample]:
    return list(map(example_of, unseen_songs(corpus, None, source)))


def real_holds(examples: Sequence[MelodyExample]) -> Bools:
    """(lines, features). A real song's centre is its mean pitch."""
    batches = (LineBatch(one.steps, one.lines, int(one.lines[-1]) + 1) for one in examples)
    return np.concatenate([np.stack([f.holds(x) for f in FEATURES.values()], -1) for x in batches])


def triples() -> list[Features]:
    """Every three features that descant accepts together."""
    accepted = []
    for names in combinations(FEATURES, 3):
        with suppress(DescantError):
            accepted.append(parse_steer(names)[WHOLE_SONG])
    return accepted


def trials(
    requests: Sequence[Features],
    plans: Sequence[Song],
    words: Callable[[Song, int], Song],
    generator: MelodyGenerator,
    seed: int,
) -> list[list[bool]]:
    """For each request, on the next plan in turn: whether each line has all that was asked."""
    met = []
    for done, request in enumerate(progress.each("Steering lines", requests)):
        opening = _opening(plans[done % len(plans)])
        features = dict.fromkeys(range(len(opening.lines)), request)
        region = SongRegion(opening, Analysis.of_song(opening), features)
        with progress.listening(None):
            worded = replace(region, song=words(paced(region), seed + done))
            _, held = generator.write(worded, seed + done)
        met.append([set(_names(request)) <= set(names) for names in held.values()][:-1])
    return met


def _names(request: Features) -> list[str]:
    return [feature.name for feature in request]


def _share(met: Iterable[list[bool]]) -> float:
    return float(np.mean(list(chain.from_iterable(met))))


def _opening(plan: Song) -> Song:
    """One line more than is counted, since the last is made to cadence."""
    sections, left = [], _LINES + 1
    for section in plan.sections:
        sections.append(replace(section, lines=section.lines[:left]))
        left -= len(sections[-1].lines)
    return replace(plan, sections=tuple(sections))


def measure_inputs(
    model: MelodyModel, examples: Sequence[MelodyExample]
) -> dict[str, dict[str, float]]:
    """Nats a note on timing and on pitch, as each song takes the next one's backing or words."""
    swaps = {"own": lambda one, _: one, "backing": other_backing, "syllables": other_syllables}
    nats: dict[str, list[Floats]] = {name: [] for name in swaps}
    for one, other in pairwise(progress.each("Scoring songs", [*examples, examples[0]])):
        for name, swap in swaps.items():
            nats[name] += _losses(model, swap(one, other))
    means = {name: np.concatenate(losses).mean(0) for name, losses in nats.items()}
    return {
        name: {"timing": float(mean[:PITCH].sum()), "pitch": float(mean[PITCH])}
        for name, mean in means.items()
    }


def other_backing(example: MelodyExample, other: MelodyExample) -> MelodyExample:
    """The other's notes, moved into this song's key and repeated to its length. Bars stay."""
    band, length = example.band, int(other.band.bar_lines[-1])
    rounds = int(band.bar_lines[-1]) // length + 1
    notes = np.tile(other.band.notes, rounds)
    old_key = other.band.scales[other.band.bar_at(notes["onset"])]
    for edge in ("onset", "end"):
        notes[edge] += np.arange(rounds).repeat(len(other.band.notes)) * length
    notes["pitch"] += (band.scales[band.bar_at(notes["onset"])] - old_key + 6) % 12 - 6
    return replace(example, band=replace(band, notes=notes[notes["onset"] < band.bar_lines[-1]]))


def other_syllables(example: MelodyExample, other: MelodyExample) -> MelodyExample:
    """The other's syllables, in order. Every line keeps its count of them, and its slot."""
    syllables = other.cues[other.notes["runs_on"] == 0]
    numbers, cues = syllable_numbers(example.notes), example.cues.copy()
    for name in WORD_CUES:
        cues[name] = syllables[name].take(numbers, mode="wrap")
    for ahead, name in enumerate(("next_shape", "third_shape"), 1):
        shapes = syllables["shape"].take(numbers + ahead, mode="wrap")
        cues[name] = np.where(cues["left"] >= ahead, shapes, PAST_THE_END)
    return replace(example, cues=cues)


@torch.inference_mode()
def _losses(model: MelodyModel, example: MelodyExample) -> list[Floats]:
    cues, losses = example.cues.copy(), []
    cues[list(HINDSIGHT)] = UNTOLD
    for start in range(0, len(cues), model.shape.context):
        window = slice(start, start + model.shape.context)
        steps = Steps.of(example.band, example.centre, cues[window], example.notes[window])
        inputs = {k: torch.as_tensor(x[None]).to(model.device) for k, x in steps.example().items()}
        losses.append(model.losses(inputs)[0].cpu().numpy())
    return losses
