"""Tuning the built-in features, their negations and the styles on real music, as the paper does."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from descant.nn.weights import weights_path
from descant.piano.playing.pianist import STEERING
from descant.settings import settings
from descant.training.corpora.store import Split
from descant.training.recipe import Recipe
from descant.training.tasks.adapter import AdapterTask, Tuning
from descant.training.tasks.steering_examples import NAMES, Examples, ExampleSettings


class SteeringTask(AdapterTask):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(settings(Tuning, recipe.model, "[model]"), NAMES)
        self.examples = Examples(recipe.corpus, settings(ExampleSettings, recipe.data, "[data]"))

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        steps, right, wrong = self.examples.draw(split, size, rng)
        return {"steps": steps, "right": right, "wrong": wrong}

    def save(self, folder: Path, run: Mapping[str, Any]) -> None:
        self.adapter.save(weights_path(STEERING, folder), {"run": run})
