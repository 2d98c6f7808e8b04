"""Trained runs: validation loss, BLEU, VSM and speeds, the lyrics' perplexity, and the curves."""

import json
import math
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from descant import progress
from descant.errors import DescantError
from descant.evaluation.songs import unseen_indices
from descant.files import PathLike, replacing
from descant.nn.device import find_device
from descant.nn.fields import UNSCORED
from descant.song.thesis.drawing import draw_vocals, vocal_rules
from descant.song.thesis.lyricist import Lyricist
from descant.song.thesis.model import ThesisModel
from descant.song.thesis.steps import last_step
from descant.song.thesis.vocal_events import boundaries, words_of
from descant.training.corpora.lyrics import read_lyrics_corpus
from descant.training.corpora.songs import SongCorpus
from descant.training.tasks.thesis_examples import Examples, worded

_LYRICS_A_BATCH = 8
_TIMED_EVENTS = 300
_CURVES = {"loss": "validation loss, nats a token", "BLEU": "BLEU", "VSM": "VSM"}


def read_run(folder: Path) -> dict[str, Any]:
    try:
        run: dict[str, Any] = json.loads((folder / "run.json").read_bytes())
    except (OSError, ValueError) as error:
        raise DescantError(f"{folder} has no readable run.json from `descant train`.") from error
    return run


@torch.no_grad()
def judge_run(
    folder: Path, corpus: PathLike, songs: int, events: int, device: str | None = None
) -> dict[str, float]:
    """On one version each of so many validation songs. Samples stop after `events`."""
    run, model = read_run(folder), ThesisModel.load(folder).to(find_device(device))
    examples = Examples(SongCorpus(corpus), model)
    with_words = set(worded(examples.corpus, "validation"))
    indices = [i for i in unseen_indices(examples.corpus) if i in with_words][:songs]
    trained = run["step"] * run["recipe"]["training"]["batch"]
    return {
        **_losses(examples, indices),
        **examples.sample_measures(indices, events),
        "songs trained on": trained,
        "songs a second": trained / run["seconds"],
        "tokens a second": _tokens_a_second(examples, indices[0]),
    }


def _losses(examples: Examples, indices: Sequence[int]) -> dict[str, float]:
    """Nats a token of the vocal and, if decoupled, of the lyrics."""
    model, nats, tokens = examples.model, Counter[str](), Counter[str]()
    for done, index in enumerate(indices, 1):
        batch = {k: torch.as_tensor(x).to(model.device) for k, x in examples.batch([index]).items()}
        losses = model(batch)
        for name in batch.keys() - {"backing"}:
            count = batch[name].shape[1] - 1
            nats[name] += count * losses.get(name, losses["loss"]).item()
            tokens[name] += count
        progress.report("Scoring songs", done, len(indices))
    return {f"{name} loss": nats[name] / tokens[name] for name in sorted(nats, reverse=True)}


def _tokens_a_second(examples: Examples, index: int) -> float:
    """Of one vocal, under its rules."""
    model, batch, song = examples.model, examples.batch([index]), examples.corpus[index]
    sources = model.sources(model.listen(batch["backing"]), batch.get("lyrics"))
    words = [boundaries(words_of(song))] if model.lyricist else None
    rules = vocal_rules(model, np.array([last_step(song.backing.grid)]), words)
    began = time.perf_counter()
    (tokens,) = draw_vocals(model, sources, rules, np.random.default_rng(0), most=_TIMED_EVENTS)
    return len(tokens) / (time.perf_counter() - began)


def lyrics_perplexities(
    folder: Path, corpus: PathLike, lyrics: int | None = None, device: str | None = None
) -> dict[str, float]:
    """On validation lyrics: GPT-2 itself, its weights in each part of a Performer, and tuned."""
    tuned, model = Lyricist.load(folder), read_run(folder)["recipe"]["model"]
    texts = [lyric["text"] for lyric in read_lyrics_corpus(corpus, "validation")]
    texts = sorted(np.random.default_rng(0).permutation(texts)[:lyrics].tolist(), key=len)
    stages: dict[str, Mapping[str, Any]] = {
        "as published": {"attention": "softmax", "reversible": False},
        "with FAVOR+": {"reversible": False},
        "with reversible layers": {"attention": "softmax"},
        "with both, before tuning": {},
    }
    where = find_device(device)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # of FAVOR+'s features
        before = {
            name: _perplexity(
                Lyricist.from_gpt2(model["start"], model["decoder"] | x).to(where), texts
            )
            for name, x in stages.items()
        }
    return before | {"with both, after tuning": _perplexity(tuned.to(where), texts)}


@torch.no_grad()
def _perplexity(model: Lyricist, texts: Sequence[str]) -> float:
    nats = tokens = 0.0
    for first in range(0, len(texts), _LYRICS_A_BATCH):
        rows = torch.as_tensor(model.rows(texts[first : first + _LYRICS_A_BATCH])).to(model.device)
        count = (rows[:, 1:] != UNSCORED).sum().item()
        nats += count * model.loss(model.eval().read(rows), rows).item()
        tokens += count
        progress.report("Scoring lyrics", first + len(rows), len(texts))
    return math.exp(nats / tokens)


def plot_curves(folders: Sequence[Path], path: Path) -> None:
    """Loss, BLEU and VSM at each check of each run. A dashed line is the training loss."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 3.4), layout="constrained")
    panels = dict(zip(_CURVES, figure.subplots(1, len(_CURVES)), strict=True))
    for i, folder in enumerate(folders):
        history = read_run(folder)["history"]
        minutes = [check["seconds"] / 60 for check in history]
        for name, axes in panels.items():
            axes.plot(minutes, [check[name] for check in history], f"C{i}.-", label=folder.name)
            axes.set(xlabel="minutes of training", title=_CURVES[name])
        panels["loss"].plot(minutes, [check["train loss"] for check in history], f"C{i}--", lw=0.8)
    panels["VSM"].legend(frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=100)
