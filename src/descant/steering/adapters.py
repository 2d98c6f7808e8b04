"""Adapters steer a frozen model, by biases or a prefix, and guidance takes it further that way.

They are tuned on requests drawn for each passage, by the steering paper's losses.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from descant.arrays import Bools, Floats, Ints
from descant.errors import Advice, DescantError
from descant.nn.sampling import Decoder
from descant.nn.weights import halved, load_weights, once_a_version, save_weights
from descant.settings import settings

KIND = "adapter"
PREFIX_WIDTH, PREFIX_VECTORS = 200, 4

Logits = TypeVar("Logits", Floats, Tensor)


@dataclass(frozen=True)
class AdapterShape:
    names: tuple[str, ...]
    base: str  # the fingerprint of the model that it was tuned on
    size: int  # that model's count of biases or, for a prefix, its width
    method: Literal["bias", "prefix"] = "bias"
    # Features are summed and divided by their count to this power. The paper's mean (equation 7)
    # is 1, which dilutes each feature as more are added.
    power: float = 0.3


@dataclass(frozen=True)
class AdapterOutput:
    """What an adapter gives the model for a batch of requests."""

    adapter_biases: Tensor | None = None  # (rows, 1 or steps, biases)
    prefix: Tensor | None = None  # (rows, vectors, width)


class Adapter(nn.Module):
    """One vector a feature. A request, (..., features) of strengths, combines them."""

    def __init__(self, shape: AdapterShape) -> None:
        super().__init__()
        self.shape = shape
        self.name = self.fingerprint = ""  # of the file that it was loaded from
        count, size = len(shape.names), shape.size
        self.to_prefix: nn.Module | None = None
        if shape.method == "bias":
            self.vectors = nn.Parameter(torch.zeros(count, size))
        else:
            self.vectors = nn.Parameter(torch.randn(count, PREFIX_WIDTH))
            self.to_prefix = nn.Sequential(
                nn.Linear(PREFIX_WIDTH, 512), nn.Tanh(), nn.Linear(512, PREFIX_VECTORS * size)
            )

    def request(self, names: Iterable[str]) -> Floats:
        """(features,): 1 for each name that it knows or, if `names` maps to strengths, those."""
        strengths = names if isinstance(names, Mapping) else dict.fromkeys(names, 1)
        return np.array([strengths.get(name, 0) for name in self.shape.names], np.float32)

    def forward(self, requests: Tensor) -> AdapterOutput:
        """`requests` is (rows, features) or, for biases that change, (rows, steps, features)."""
        count = (requests > 0).sum(-1, keepdim=True).clamp(min=1)
        combined = (requests / count**self.shape.power) @ self.vectors
        if self.to_prefix:
            prefix = self.to_prefix(combined).unflatten(-1, (PREFIX_VECTORS, -1))
            return AdapterOutput(prefix=prefix)
        return AdapterOutput(adapter_biases=combined if combined.ndim == 3 else combined[:, None])

    def save(
        self, path: Path, about: Mapping[str, Any], kept: Mapping[str, Tensor] | None = None
    ) -> None:
        """`kept` holds the examples that it can be tuned from again."""
        tensors = halved(self.state_dict()) | {f"kept.{k}": x for k, x in (kept or {}).items()}
        save_weights(path, KIND, tensors, {"shape": asdict(self.shape), **about})


def load_adapter(path: Path, base: str | tuple[str, ...]) -> Adapter:
    """Frozen, on the CPU. Biases mean nothing to a model other than `base`, so that is refused."""
    weights = load_weights(path, KIND)
    adapter = Adapter(settings(AdapterShape, weights.about["shape"], str(path)))
    if adapter.shape.base not in ((base,) if isinstance(base, str) else base):
        advice = Advice("Carry it over", command="tune again")
        raise DescantError(f"{path} was tuned on another model.", advice)
    adapter.load_state_dict({k: x for k, x in weights.tensors.items() if not k.startswith("kept.")})
    adapter.name, adapter.fingerprint = path.stem, weights.fingerprint
    return adapter.requires_grad_(False)


@once_a_version
def ready_adapter(path: Path, base: str | tuple[str, ...], device: torch.device) -> Adapter:
    """The same to generate with. It is shared between calls, so it must not be changed."""
    return load_adapter(path, base).to(device)


def steer(adapters: Sequence[Adapter], requests: Sequence[Iterable[str]]) -> AdapterOutput:
    """One row for each request, by name. The biases of several adapters add up."""
    parts: list[AdapterOutput] = []
    for adapter in adapters:
        rows = torch.as_tensor(np.stack([adapter.request(names) for names in requests]))
        if rows.any():
            parts.append(adapter(rows.to(adapter.vectors.device)))
    adapter_biases = [part.adapter_biases for part in parts if part.adapter_biases is not None]
    prefix = next((part.prefix for part in parts if part.prefix is not None), None)
    return AdapterOutput(torch.stack(adapter_biases).sum(0) if adapter_biases else None, prefix)


def guide(steered: Logits, unsteered: Logits, weight: float) -> Logits:
    """Classifier-free guidance."""
    return unsteered + weight * (steered - unsteered)


class Guided:
    """Wraps a decoder whose rows come in pairs: steered, then unsteered. It has a row a pair."""

    def __init__(self, pairs: Decoder, weight: float) -> None:
        """A `weight` of 1 is the steered model as it is."""
        self.pairs, self.weight = pairs, weight
        self.rows, self.fields = pairs.rows // 2, pairs.fields

    def logits(self, drawn: Ints) -> Floats:
        logits = self.pairs.logits(drawn.repeat(2, 0))
        return guide(logits[0::2], logits[1::2], self.weight)

    def advance(self, step: Ints) -> None:
        self.pairs.advance(step.repeat(2, 0))


def subsets(
    offered: Bools, sizes: Ints, rng: np.random.Generator, first: Ints | None = None
) -> Bools:
    """For each row, up to `sizes` of the features offered, with `first` among them if offered."""
    priority = np.where(offered, rng.random(offered.shape), 2)
    if first is not None:
        priority[np.arange(len(first)), first] = -1
    return offered & (priority.argsort(-1).argsort(-1) < sizes[:, None])


def flipped(requests: Bools, opposites: Ints, rng: np.random.Generator) -> Bools:
    """Each request with some of its features, at least one, swapped for their opposites."""
    flips = subsets(requests, rng.integers(1, np.maximum(requests.sum(-1), 1) + 1), rng)
    return (requests & ~flips) | flips[:, opposites]


def contrastive_loss(right: Tensor, wrong: Tensor, unsteered: Tensor, alpha: Tensor) -> Tensor:
    """Equation 6, from each passage's loss under the right request, a wrong one and none."""
    contrast = -torch.stack([-right, -wrong, -unsteered]).log_softmax(0)[0]
    return alpha * right + (1 - alpha) * contrast


def modulated(alpha: float, requests: Tensor, wrong: Tensor) -> Tensor:
    """Section 4.3: the more of a request is flipped (beta), the more the contrast counts."""
    beta = 1 - (requests * wrong).sum(-1) / requests.sum(-1).clamp(min=1)
    return alpha - beta.clamp(max=alpha)
