"""The chord model: the transformer over half bars, told the form and any tune there and ahead."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from descant.analysis.progressions.steps import CUES, HEARD_SIZE, SIZES, ChordSteps
from descant.arrays import Floats, Ints
from descant.nn.cache import Cache
from descant.nn.fields import FieldEmbedding, FieldHeads, field_losses
from descant.nn.model import Model
from descant.nn.transformer import Shape, Transformer


class ChordModel(Model):
    kind = "chords"

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.told = FieldEmbedding([*CUES.values(), *(size + 1 for size in SIZES)], shape.width)
        self.heard = nn.Linear(HEARD_SIZE, shape.width)
        self.transformer = Transformer(shape)
        self.heads = FieldHeads(SIZES, shape.width, shape.width)
        nn.init.normal_(self.told.weight, std=0.15)  # many are summed

    def forward(self, inputs: Mapping[str, Tensor], cache: Cache | None = None) -> Tensor:
        """The state before each step, from which the heads predict its chord."""
        x = self.told(inputs["told"]) + self.heard(inputs["heard"].float())
        return self.transformer(x, cache)

    def losses(self, inputs: Mapping[str, Tensor]) -> Tensor:
        """Nats for each field of inputs["tokens"]: (rows, steps, fields)."""
        states = self(inputs)
        return field_losses(lambda drawn: self.heads(states, drawn), inputs["tokens"])


def model_inputs(steps: ChordSteps, at: Ints, before: Ints) -> dict[str, np.ndarray]:
    """What the model reads at these steps, given the tokens of the step `before` each."""
    told = np.concatenate([steps.cues[at], (before + 1) * (at > 0)[..., None]], -1)
    return {"told": told, "heard": steps.heard(at)}


class ChordDecoder:
    """The model as the sampling loop's decoder, going on from the tokens of the steps so far.

    It reads the last `memory` of those, or else as many as half fill its context.
    """

    fields = len(SIZES)

    def __init__(
        self, model: ChordModel, steps: ChordSteps, past: Ints, rows: int, memory: int | None = None
    ) -> None:
        self.model, self.steps, self.rows, self.step = model, steps, rows, len(past)
        tokens = np.pad(past, ((1, 0), (0, 0)))  # of the step before each
        recent = np.arange(len(past))[None, -(memory or model.shape.context // 2) :]
        self.cache = model.transformer.new_cache()
        if len(past):
            self._read(recent, tokens[recent])
        self.cache, self.last = self.cache.fork(rows), tokens[-1:].repeat(rows, 0)

    @torch.inference_mode()
    def logits(self, drawn: Ints) -> Floats:
        if not drawn.shape[1]:
            self.hidden = self._read(np.full((self.rows, 1), self.step), self.last[:, None])
        return self.model.heads(self.hidden, torch.as_tensor(drawn[:, None]))[:, 0].numpy()

    def advance(self, step: Ints) -> None:
        self.step, self.last = self.step + 1, step

    @torch.inference_mode()
    def _read(self, at: Ints, before: Ints) -> Tensor:
        inputs = model_inputs(self.steps, at, before)
        return self.model({name: torch.as_tensor(x) for name, x in inputs.items()}, self.cache)
