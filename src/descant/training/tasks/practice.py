"""Practising the built-in features and their negations, after primes from the piano corpus."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from descant.nn.weights import weights_path
from descant.piano.features.chunk import CHUNK_NOTES
from descant.piano.features.table import FEATURES
from descant.piano.model.network import PianoModel
from descant.piano.playing.pianist import STEERING
from descant.settings import settings
from descant.steering.adapters import load_adapter
from descant.training.corpora.store import Split
from descant.training.recipe import Recipe
from descant.training.tasks.practising import Practice
from descant.training.tasks.steering_examples import Examples, ExampleSettings

PRACTISED = (*FEATURES.values(), *(feature.negated for feature in FEATURES.values()))


@dataclass(frozen=True)
class PracticeSettings:
    start: str  # the folder of a run of the steering task
    restraint: float
    base: str = ""  # a model folder; descant's own by default


class PracticeTask(Practice):
    def __init__(self, recipe: Recipe) -> None:
        given = settings(PracticeSettings, recipe.model, "[model]")
        base = PianoModel.load(given.base)
        adapter = load_adapter(weights_path(STEERING, given.start), base.fingerprint)
        super().__init__(base, adapter.requires_grad_(), PRACTISED, given.restraint)
        self.examples = Examples(recipe.corpus, settings(ExampleSettings, recipe.data, "[data]"))

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each request comes from one real chunk, and its context from another."""
        steps, requests, _ = self.examples.draw(split, size, rng)
        requests[:, len(PRACTISED) :] = False  # styles and the ending have no test
        contexts = np.roll(steps[:, :-CHUNK_NOTES], 1, 0)
        return {"contexts": contexts, "requests": requests, "seeds": rng.integers(2**31, size=size)}

    def save(self, folder: Path, run: Mapping[str, Any]) -> None:
        self.adapter.save(weights_path(STEERING, folder), {"run": run})
