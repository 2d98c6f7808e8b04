"""Tuning by policy gradient: the model draws chunks, and the features' tests give the rewards.

Real music gives a rare feature a few thousand examples, nearly all after primes that lead to it
anyway. Practice has as many as it needs, after any prime. The loss is a policy gradient, plus the
divergence from the unsteered model, which keeps the playing natural.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from descant.nn.sampling import Sampling
from descant.nn.weights import weights_path
from descant.piano.chunk import CHUNK_NOTES, Chunk, PartialChunk
from descant.piano.decoding import GUIDANCE, STEERING, draw_freely, guided_decoder
from descant.piano.features import FEATURES, MET_BY_BLIPS, PianoFeature
from descant.piano.model import PianoModel, Prefill
from descant.piano.rules import SHORTEST_HEARD
from descant.piano.tokens import DURATION, DURATIONS, PITCHES, SHIFT, SHIFTS, SIZES
from descant.settings import settings
from descant.steering.adapters import Adapter, guide, load_adapter
from descant.steering.practice import policy_losses, rewarded
from descant.training.corpora.store import Split
from descant.training.recipe import Recipe
from descant.training.tasks.steering import AdapterTask, Examples, ExampleSettings

TRIES = 8  # at each request; a try's reward is set against the others'
SLIP_COST = 0.15  # a nat, where a feature met is worth 1
PRACTISED = (*FEATURES.values(), *(feature.negated for feature in FEATURES.values()))


class PolicyGradientTask(AdapterTask):
    """Batches hold `contexts`, `requests` over the adapter's names, and `seeds`."""

    def __init__(
        self, base: PianoModel, adapter: Adapter, features: Sequence[PianoFeature], restraint: float
    ) -> None:
        """`features` test the adapter's first names. `restraint` is the cost of a nat of
        divergence, where a feature met is worth 1.
        """
        super().__init__(base, adapter)
        self.features, self.restraint = features, restraint

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        base = self.base.eval()
        contexts, requests = batch["contexts"], batch["requests"].repeat_interleave(TRIES, 0)
        prefill = Prefill.of(base, contexts)
        adapter_biases = self.adapter(requests.float()).adapter_biases
        with torch.no_grad():
            primes = contexts[:, -CHUNK_NOTES:].cpu().numpy().repeat(TRIES, 0)
            rng = np.random.default_rng(batch["seeds"].tolist())
            decoder = guided_decoder(prefill, len(requests), adapter_biases)
            drawn, chunk = draw_freely(decoder, primes, Sampling(), rng)
        advantages, missed = rewarded(
            self.features, chunk, requests.cpu().numpy(), len(SIZES), TRIES
        )
        steps = torch.as_tensor(drawn, device=base.device)
        log_probs, divergence, policies = guided_fit(prefill, steps, adapter_biases)
        losses = policy_losses(log_probs, divergence, advantages, missed, self.restraint)
        slips = sum(
            (asked * _slips(feature, chunk, policies)).mean()
            for feature, asked in zip(self.features, requests.T, strict=False)
            if feature in MET_BY_BLIPS
        )
        return losses | {"loss": losses["loss"] + SLIP_COST * slips}


def _slips(feature: PianoFeature, chunk: Chunk, policies: Sequence[Tensor]) -> Tensor:
    """For each row, the nats that masks would take: for blips, and for notes that break `feature`.

    Marked by its test alone, the feature would be met by notes too short to overlap.
    """
    notes, field, masks = chunk.notes, feature.measure.field, []
    for i in range(len(notes)):
        note = replace(notes[:, i, None], pitch=PITCHES[None])
        if field == SHIFT:
            last = (notes[:, :i] if i else chunk.prime).start[:, -1:]
            note = replace(note, start=last + np.resize(SHIFTS, SIZES[SHIFT]))
        reach = feature.measure.reach(PartialChunk(Chunk(chunk.prime, notes[:, :i]), note, 0), 0)[0]
        masks.append(reach == reach.min(-1, keepdims=True))
    allowed = {field or SHIFT: np.stack(masks, 1), DURATION: DURATIONS >= SHORTEST_HEARD}
    kept = (
        policies[i].where(torch.as_tensor(x, device=policies[i].device), -torch.inf).logsumexp(-1)
        for i, x in allowed.items()
    )
    return -torch.stack([*kept]).sum((0, 2))


def guided_fit(
    prefill: Prefill, chunks: Tensor, adapter_biases: Tensor | None
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """Under guidance: the log-probability of each field as drawn, (rows, 4); the mean divergence in
    nats; and each field's log-probabilities, (rows, notes, tokens).
    """
    log_probs, divergences, policies = [], [], []
    fields = zip(prefill.logits(chunks, adapter_biases), prefill.logits(chunks), strict=True)
    for field, (steered, unsteered) in enumerate(fields):
        policy = guide(steered, unsteered, GUIDANCE).log_softmax(-1)
        log_probs.append(policy.gather(-1, chunks[..., field, None]).sum((1, 2)))
        divergences.append((policy.exp() * (policy - unsteered.log_softmax(-1))).sum((1, 2)))
        policies.append(policy)
    return torch.stack(log_probs, -1), torch.stack(divergences).sum(0).mean(), policies


@dataclass(frozen=True)
class PracticeSettings:
    start: str  # the folder of a run of the steering task
    restraint: float
    base: str = ""  # a model folder; descant's own by default


class PracticeTask(PolicyGradientTask):
    """The built-in features and their negations, after primes from the piano corpus."""

    def __init__(self, recipe: Recipe) -> None:
        given = settings(PracticeSettings, recipe.model, "[model]")
        base = PianoModel.load(given.base)
        adapter = load_adapter(weights_path(STEERING, given.start), base.fingerprint)
        super().__init__(base, adapter.requires_grad_(), PRACTISED, given.restraint)
        data = settings(ExampleSettings, recipe.data, "[data]")
        self.examples = Examples(recipe.corpus, data)
        # Where only some features are practised, the others' biases stay as they are.
        is_tuned = np.isin(adapter.shape.names, data.only or adapter.shape.names)
        adapter.vectors.register_hook(lambda x: x * x.new_tensor(is_tuned)[:, None])

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each request comes from one real chunk, and its context from another."""
        steps, requests, _ = self.examples.draw(split, size, rng)
        requests[:, len(PRACTISED) :] = False  # styles and the ending have no test
        contexts = np.roll(steps[:, :-CHUNK_NOTES], 1, 0)
        return {"contexts": contexts, "requests": requests, "seeds": rng.integers(2**31, size=size)}
