"""Tuning by policy gradient: the model draws chunks, and the features' tests give the rewards.

Real music gives a rare feature a few thousand examples, nearly all after primes that lead to it
anyway. Practice has as many as it needs, after any prime. The loss is a policy gradient, plus the
divergence from the unsteered model, which keeps the playing natural.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from descant.nn.sampling import Sampling
from descant.nn.weights import weights_path
from descant.piano.chunk import CHUNK_NOTES
from descant.piano.decoding import GUIDANCE, STEERING, draw_freely, guided_decoder
from descant.piano.features import FEATURES, PianoFeature
from descant.piano.model import PianoModel, Prefill
from descant.piano.tokens import SIZES
from descant.settings import settings
from descant.steering.adapters import Adapter, guide, load_adapter
from descant.steering.practice import policy_losses, rewarded
from descant.training.corpora.store import Split
from descant.training.recipe import Recipe
from descant.training.tasks.steering import AdapterTask, Examples, ExampleSettings

TRIES = 8  # at each request; a try's reward is set against the others'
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
        fit = guided_fit(prefill, torch.as_tensor(drawn, device=base.device), adapter_biases)
        return policy_losses(*fit, advantages, missed, self.restraint)


def guided_fit(
    prefill: Prefill, chunks: Tensor, adapter_biases: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Under guidance: each field's log-probability, (rows, 4), and the mean divergence in nats."""
    log_probs, divergences = [], []
    fields = zip(prefill.logits(chunks, adapter_biases), prefill.logits(chunks), strict=True)
    for field, (steered, unsteered) in enumerate(fields):
        policy = guide(steered, unsteered, GUIDANCE).log_softmax(-1)
        log_probs.append(policy.gather(-1, chunks[..., field, None]).sum((1, 2)))
        divergences.append((policy.exp() * (policy - unsteered.log_softmax(-1))).sum((1, 2)))
    return torch.stack(log_probs, -1), torch.stack(divergences).sum(0).mean()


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
        self.examples = Examples(recipe.corpus, settings(ExampleSettings, recipe.data, "[data]"))

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Each request comes from one real chunk, and its context from another."""
        steps, requests, _ = self.examples.draw(split, size, rng)
        requests[:, len(PRACTISED) :] = False  # styles and the ending have no test
        contexts = np.roll(steps[:, :-CHUNK_NOTES], 1, 0)
        return {"contexts": contexts, "requests": requests, "seeds": rng.integers(2**31, size=size)}
