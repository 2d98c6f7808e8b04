"""The melody model: the transformer over sung notes, told of the syllables and the backing."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from descant.arrays import Floats, Ints
from descant.nn.cache import Cache
from descant.nn.fields import FieldEmbedding, FieldHeads, field_losses
from descant.nn.linear import place_biases
from descant.nn.model import Model
from descant.nn.transformer import Shape, Transformer
from descant.song.melody.decoding import TuneState
from descant.song.melody.steps import (
    MOMENT_SIZES,
    PITCH,
    RUNS_ON,
    SIZES,
    TOLD_SIZES,
    TRAIT_SIZES,
    WAIT,
    Steps,
)
from descant.song.melody.tune import AROUND, HARMONY

ADAPTER = "melody-steering"
_TRAIT_GAIN = 12  # They start at zero, so they must learn faster than the rest.

Inputs = Mapping[str, Tensor]  # the arrays of `Steps`, each (rows, steps, ...)


class MelodyModel(Model):
    kind = "melody"

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.told = FieldEmbedding(TOLD_SIZES, shape.width)
        self.heard = nn.Linear(AROUND, shape.width)
        self.transformer = Transformer(shape)
        self.moment = FieldEmbedding(MOMENT_SIZES, shape.width)
        self.ahead = nn.Linear(AROUND, shape.width)
        self.under = nn.Linear(2 * HARMONY, shape.width)
        self.heads = FieldHeads(SIZES, shape.width, 3 * shape.width // 2)
        for embedding in (self.told, self.moment):  # many are summed
            nn.init.normal_(embedding.weight, std=0.08)
        self.biases = place_biases(self)
        self.traits = FieldEmbedding(TRAIT_SIZES, shape.width)
        nn.init.zeros_(self.traits.weight)
        self.register_load_state_dict_pre_hook(_with_traits)
        self.ancestors: tuple[str, ...] = ()  # the fingerprints of models that it went on from

    @property
    def lineage(self) -> tuple[str, ...]:
        """The models whose adapters steer it. Training on changes little of what a bias means."""
        return (*self.ancestors, self.fingerprint)

    @property
    def about(self) -> dict[str, Any]:
        return super().about | {"ancestors": self.ancestors}

    @classmethod
    def untrained(cls, about: Mapping[str, Any]) -> Self:
        model = super().untrained(about)
        model.ancestors = tuple(about.get("ancestors", ()))
        return model

    def forward(
        self, inputs: Inputs, cache: Cache | None = None, adapter_biases: Tensor | None = None
    ) -> Tensor:
        """The state before each note, from which the heads predict it."""
        traits = _TRAIT_GAIN * self.traits(inputs["traits"])
        x = self.told(inputs["told"]) + self.heard(inputs["heard"].float()) + traits
        return traits + self.transformer(
            self._dropped(x), cache, adapter_biases, inputs["quarters"]
        )

    def logits(
        self, states: Tensor, drawn: Tensor, inputs: Inputs, adapter_biases: Tensor | None = None
    ) -> Tensor:
        """For the field after `drawn`, which is (rows, steps, fields so far)."""
        field = drawn.shape[-1]
        if field > WAIT:
            states = states + self.moment(inputs["moment"]) + self.ahead(inputs["ahead"].float())
        if field == PITCH:
            states = states + self.under(inputs["under"].float())
        return self.heads(self._dropped(states), drawn, adapter_biases)

    def losses(self, inputs: Inputs, adapter_biases: Tensor | None = None) -> Tensor:
        """Nats for each field of inputs["tokens"]: (rows, steps, fields)."""
        states, tokens = self(inputs, adapter_biases=adapter_biases), inputs["tokens"]
        return field_losses(lambda x: self.logits(states, x, inputs, adapter_biases), tokens)

    def _dropped(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.shape.dropout / 2, self.training)


def _with_traits(model: MelodyModel, tensors: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Weights from 0.1.0 have no traits. With zeros there, they compute what they did."""
    tensors.setdefault(f"{prefix}traits.weight", model.traits.weight)


class MelodyDecoder:
    """The model as the sampling loop's decoder, going on from the notes in `past`."""

    fields = len(SIZES)

    def __init__(
        self, model: MelodyModel, state: TuneState, past: Cache, biases: Tensor | None
    ) -> None:
        self.model, self.state, self.biases, self.rows = model, state, biases, state.rows
        self.cache = past.fork(state.rows)
        self.inputs: dict[str, Tensor] = {}

    @torch.inference_mode()
    def logits(self, drawn: Ints) -> Floats:
        field, steps = drawn.shape[1], self.state.steps(drawn)
        if field == WAIT:
            self.hidden = self.model(self._tensors(steps.before()), self.cache, self.biases)
        elif field == RUNS_ON:
            self.inputs = self._tensors(steps.at_onset())
        elif field == PITCH:
            self.inputs |= self._tensors(steps.under())
        tokens = torch.as_tensor(drawn[:, None], device=self.model.device)
        logits = self.model.logits(self.hidden, tokens, self.inputs, self.biases)
        return logits[:, 0].cpu().numpy()

    def advance(self, step: Ints) -> None:
        """The state takes in the step, and the next one reads it from there."""

    def _tensors(self, arrays: dict[str, np.ndarray]) -> dict[str, Tensor]:
        device = self.model.device
        return {name: torch.as_tensor(x[:, None], device=device) for name, x in arrays.items()}


@torch.no_grad()
def prefill(model: MelodyModel, steps: Steps) -> Cache:
    """A cache that holds the notes sung so far."""
    cache = model.transformer.new_cache()
    if len(steps.notes):
        arrays = steps.before()
        model({k: torch.as_tensor(x[None], device=model.device) for k, x in arrays.items()}, cache)
    return cache
