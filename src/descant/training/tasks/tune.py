"""Training the network that tells the tune from a band's other parts."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from descant.analysis.tune import KIND
from descant.nn.weights import halved, save_weights, weights_path
from descant.training.corpora.song_intake import PARTS
from descant.training.corpora.store import Corpus, Split
from descant.training.recipe import Recipe
from descant.training.tasks import Task


class TuneTask(Task):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.corpus = corpus = Corpus(recipe.corpus, PARTS)
        self.splits = np.repeat(
            [x["split"] for x in corpus.abouts], np.diff(corpus.starts["is_tune"])
        )
        inputs, width = corpus.columns["features"].shape[1], recipe.model["width"]
        self.network = nn.Sequential(
            nn.Linear(inputs, width),
            nn.ReLU(),
            nn.Dropout(recipe.model["dropout"]),
            nn.Linear(width, 1),
        )

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        rows = rng.choice(np.flatnonzero(self.splits == split), size)
        return {name: column[rows] for name, column in self.corpus.columns.items()}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        logits, is_tune = self.network(batch["features"])[:, 0].float(), batch["is_tune"]
        return {
            "loss": F.binary_cross_entropy_with_logits(logits, is_tune.float()),
            "found": (logits[is_tune] > 0).float().mean(),
            "false alarms": (logits[~is_tune] > 0).float().mean(),
        }

    def save(self, folder: Path, run: Mapping[str, Any]) -> None:
        tensors = halved(self.network.state_dict())
        save_weights(weights_path(KIND, folder), KIND, tensors, {"run": run})
