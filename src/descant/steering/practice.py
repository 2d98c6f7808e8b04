"""The policy gradient that tunes an adapter: the features' tests reward what the model draws."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from descant.arrays import Bools, Floats
from descant.steering.feature import Batch, Feature


def rewarded(
    features: Sequence[Feature[Batch, Any]],
    passage: Batch,
    requests: Bools,
    fields: int,
    tries: int,
) -> tuple[Floats, Bools]:
    """How much better than the other tries each did, credited to the fields that had a say.

    The rows are `tries` at each request in turn. Also returns the features that each missed.
    """
    advantages = np.zeros((len(requests), fields), np.float32)
    missed = np.zeros_like(requests)
    # Each of a few features is worth more than each of many, or a hard one alone is given up.
    worth = requests * 2 / np.sqrt(np.maximum(requests.sum(-1, keepdims=True), 1))
    for i, feature in enumerate(features):
        if not requests[:, i].any():
            continue
        holds, short = feature.holds(passage), feature.shortfall(passage).reshape(-1, tries)
        # Coming closer counts too, so that there is something to learn when every try misses.
        farness = short / (short.max(-1, keepdims=True) + 1e-6)
        rewards = holds.reshape(-1, tries) - 0.5 * farness
        better = (rewards - rewards.mean(-1, keepdims=True)).reshape(-1, 1) * worth[:, [i]]
        field, helped_by = feature.measure.field, feature.measure.helped_by
        advantages[:, range(fields) if field is None else [field, *helped_by]] += better
        missed[:, i] = requests[:, i] & ~holds
    return advantages, missed


def policy_losses(
    log_probs: Tensor, divergence: Tensor, advantages: Floats, missed: Bools, restraint: float
) -> dict[str, Tensor]:
    """`log_probs` is (rows, fields). `restraint` is the cost of a nat of divergence from the
    unsteered model, where a feature met is worth 1.
    """
    credit = torch.as_tensor(advantages, device=log_probs.device)
    gain = (credit * (log_probs - log_probs.detach())).sum(-1).mean()  # 0, with a gradient
    misses = torch.tensor(missed.sum(-1).mean(), device=log_probs.device).float()
    loss = misses - gain + restraint * divergence
    return {"loss": loss, "misses": misses, "divergence": divergence}
