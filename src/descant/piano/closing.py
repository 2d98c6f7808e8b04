"""Closing phrases: drawn under the adapter for endings, and cut where they come to rest."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from descant.arrays import Floats, Ints
from descant.music.notes import TimedNotes
from descant.music.take import ENDING
from descant.piano import tokens
from descant.piano.chunk import TOGETHER_SECONDS
from descant.piano.model import Prefill, PrefixCache
from descant.piano.region import Region
from descant.piano.scoring import SCORING
from descant.piano.tokens import Quantizer

ENDING_CANDIDATES, ENDING_CHUNKS, FEWEST_ENDING_NOTES = 24, 3, 8

# Each region's next notes under each steering, and their weights.
Draw = Callable[[list[Region], Prefill, list[dict[str, float]]], tuple[TimedNotes, Floats]]


def closed(region: Region, draw: Draw, cache: PrefixCache, quantizer: Quantizer) -> Region:
    """With a closing phrase, cut where its bass is home and the model would stop."""
    best_score, best = -np.inf, region
    for earlier in range(ENDING_CHUNKS):
        prefill = cache.read([region.music], quantizer)
        notes, _ = draw([region], prefill, [{ENDING: 1}] * ENDING_CANDIDATES)
        is_home = basses(notes) % 12 == region.tonic
        scores = _stops(region, notes, prefill, quantizer)
        scores = scores * np.where(is_home, 1, SCORING.away_from_tonic)
        scores[:, : max(FEWEST_ENDING_NOTES - len(region.notes) - 1, 0)] = 0
        row, last = divmod(int(scores.argmax()), len(notes))
        if (score := scores[row, last] * SCORING.a_chunk_later**earlier) > best_score:
            best_score, best = score, region.extended(notes[row, : last + 1])
        if scores[row, last] > SCORING.at_rest:
            break
        region = region.extended(notes[row])
    return replace(best, is_full=True)


def _stops(region: Region, notes: TimedNotes, prefill: Prefill, quantizer: Quantizer) -> Floats:
    """The model's chance that the piece stops after each of the candidates' notes."""
    steps = quantizer.steps(notes, TimedNotes.stack([region.music[-1:]] * ENDING_CANDIDATES))
    # One more step, so that the model also says what follows the last note.
    chunks = torch.as_tensor(np.concatenate([steps, steps[:, -1:]], 1), device=prefill.model.device)
    return prefill.logits(chunks)[tokens.SHIFT].softmax(-1)[:, 1:, tokens.END].cpu().numpy()


def basses(notes: TimedNotes) -> Ints:
    """For each of (rows, notes), the lowest pitch that would ring on if it were the last."""
    ringing = notes.end[:, None] > notes.start[..., None] + TOGETHER_SECONDS
    heard = np.tril(ringing) | np.eye(len(notes), dtype=bool)
    return np.where(heard, notes.pitch[:, None], tokens.HIGHEST).min(-1)
