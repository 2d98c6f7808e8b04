"""Bringing a piece to an end: a closing phrase, cut where the model would most likely stop."""

from dataclasses import replace

import numpy as np
import torch

from descant.music.notes import Played
from descant.piano import tokens
from descant.piano.features.table import ENDING
from descant.piano.playing.passage import Passage
from descant.piano.playing.player import Player

CANDIDATES = 24
ROUNDS = 3  # of 25 notes each, if no candidate comes to rest sooner
FEWEST_NOTES = 8
AT_REST = 0.5  # the chance of stopping at which a phrase counts as an ending


def close(player: Player, take: Passage) -> Passage:
    """`take`, which has no notes yet, with a closing phrase."""
    pianist, best = player.pianist, (-np.inf, take)
    for _ in range(ROUNDS):
        reading = player.memory.read([take.music], player.clock)
        notes, _ = player.draw([take], reading, [{ENDING: 1}] * CANDIDATES)
        steps = player.clock.steps(notes, Played.stack([take.music[-1:]] * CANDIDATES))
        # One more step, so that the model also says what follows the last note.
        chunks = torch.as_tensor(
            np.concatenate([steps, steps[:, -1:]], 1), device=reading.last.device
        )
        stops = reading.logits(pianist.model, chunks)[tokens.SHIFT].softmax(-1)[..., tokens.END]
        stops[:, : max(FEWEST_NOTES - len(take.played), 1)] = 0
        row, count = divmod(int(stops.argmax()), stops.shape[1])
        if (chance := float(stops[row, count])) > best[0]:
            best = chance, take.extended(notes[row, :count])
        if chance >= AT_REST:
            break
        take = take.extended(notes[row])
    return replace(best[1], finished=True)
