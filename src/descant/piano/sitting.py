"""A pianist at work on several takes of a piece."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from descant.piano.features.table import ENDING
from descant.piano.model.memory import Memory
from descant.piano.piece import Piece
from descant.piano.plan import PlanSection
from descant.piano.playing.ending import close
from descant.piano.playing.passage import Passage
from descant.piano.playing.pianist import Pianist
from descant.piano.playing.player import Player
from descant.piano.request import Request


@dataclass(frozen=True)
class Sitting:
    pianist: Pianist
    seed: int
    searching: bool = True

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.pianist.model)

    def player(self, piece: Piece, request: Request, seed: int | None = None) -> Player:
        """Each section has a random stream of its own."""
        rng = np.random.default_rng([self.seed if seed is None else seed, len(piece.stretches)])
        pianist = self.pianist.with_adapters(request.controls)
        own = pianist.adapters[len(self.pianist.adapters) :]
        names = (*request.names, *(name for adapter in own for name in adapter.shape.names))
        request = replace(request, names=names)
        return Player(pianist, self.memory, piece.stage.clock, request, rng, self.searching)

    @torch.inference_mode()
    def play(
        self, pieces: Sequence[Piece], name: str, section: PlanSection, request: Request
    ) -> list[Piece]:
        """Each piece with the section added, and its ending if it has one."""
        if section.repeat:
            passages = [piece.repeated(section.repeat, section.transpose) for piece in pieces]
        else:
            player = self.player(pieces[0], request, section.seed)
            passages = player.play([piece.next_passage(section) for piece in pieces])
        pieces = [
            p.then(name, request, passage) for p, passage in zip(pieces, passages, strict=True)
        ]
        return self.close(pieces, request, section.seed) if section.ending else pieces

    def close(
        self, pieces: Sequence[Piece], request: Request, seed: int | None = None
    ) -> list[Piece]:
        closing = request.pitches_only()
        player = self.player(pieces[0], closing, seed)
        phrases = (close(player, Passage(piece.music, piece.now)) for piece in pieces)
        return [
            piece.then(
                ENDING, closing, replace(phrase, until=piece.stage.after_ringing(phrase.played))
            )
            for piece, phrase in zip(pieces, phrases, strict=True)
        ]
