"""Drawing notes from the steered model: the state of a draw, and the rules that it keeps to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import torch

from descant import progress
from descant.arrays import Bools, Floats, Ints, nearest
from descant.errors import Advice, DescantError
from descant.files import PathLike
from descant.music.notes import TimedNotes
from descant.nn.device import fast_dtype, find_device
from descant.nn.sampling import Decoder, Rule, Sampling, sample
from descant.nn.weights import weights_path
from descant.piano import tokens
from descant.piano.chunk import CHUNK_NOTES, TOGETHER_SECONDS, Chunk, PartialChunk
from descant.piano.lookahead import Lookahead
from descant.piano.model import Heads, PianoDecoder, PianoModel, Prefill
from descant.piano.tokens import DURATION, END, PITCH, SHIFT, SIZES, VELOCITY, Quantizer
from descant.steering.adapters import Adapter, Guided, ready_adapter, steer

STEERING = "piano-steering"  # the name of the built-in features' adapter
GUIDANCE = 3.5
SAMPLING = Sampling(min_p=0.05)

_SHIFTS = np.pad(tokens.SHIFTS, (0, SIZES[SHIFT] - END))  # marks take no time


@dataclass(frozen=True)
class SteeredModel:
    """The piano model with its adapters, ready to decode a batch of requests."""

    model: PianoModel
    adapters: tuple[Adapter, ...] = ()
    guidance: float = GUIDANCE
    sampling: Sampling = SAMPLING
    lookahead: Lookahead | None = None

    @classmethod
    def load(
        cls, folder: PathLike | None = None, device: str | None = None, temperature: float = 1.0
    ) -> Self:
        """A folder's model, with its built-in features' adapter if it has one."""
        where, steering = find_device(device), weights_path(STEERING, folder)
        model = PianoModel.ready(folder, where, fast_dtype(where))
        bare = cls(model, sampling=replace(SAMPLING, temperature=temperature))
        return bare.with_adapters([steering] if steering.exists() else [])

    @property
    def fingerprints(self) -> dict[str, str]:
        """Of the model and of each add-on, by name."""
        adapters = {adapter.name: adapter.fingerprint for adapter in self.adapters}
        return {x.kind: x.fingerprint for x in (self.model, self.lookahead) if x} | adapters

    def with_lookahead(self, folder: PathLike | None) -> Self:
        """With the folder's look-ahead, if it has one."""
        if not (path := weights_path(Lookahead.kind, folder)).exists():
            return self
        lookahead = Lookahead.ready(folder, self.model.device, fast_dtype(self.model.device))
        if lookahead.base != self.model.fingerprint:
            advice = Advice("Remove it, or train another", command="train piano-lookahead")
            raise DescantError(f"{path} was trained for another model.", advice)
        return replace(self, lookahead=lookahead)

    def with_adapters(self, paths: Sequence[Path]) -> Self:
        more = (ready_adapter(path, self.model.fingerprint, self.model.device) for path in paths)
        return replace(self, adapters=(*self.adapters, *more))

    @torch.inference_mode()
    def draw_once(
        self, contexts: Ints, requests: Sequence[Iterable[str]], rng: np.random.Generator
    ) -> tuple[Ints, Chunk]:
        """A chunk after each of (rows, notes, 4) contexts, with no masks and no retries."""
        block = 2048 if self.model.device.type == "cuda" else 64
        steps, chunks = [], []
        for first in range(0, len(contexts), block):
            own, asked = contexts[first : first + block], requests[first : first + block]
            prefix = steer(self.adapters, asked).prefix
            # A prefix goes right before the 25-note prime, where it was tuned.
            read = tokens.lead_in(own if prefix is None else own[:, -CHUNK_NOTES:])
            decoder = self.decoder(Prefill.of(self.model, read, prefix), asked)
            drawn, chunk = draw_freely(decoder, own, self.sampling, rng)
            steps.append(drawn)
            chunks.append(chunk)
            progress.report("Drawing", first + len(own), len(contexts))
        return np.concatenate(steps), Chunk.pile(chunks)

    def decoder(
        self, prefill: Prefill, requests: Sequence[Iterable[str]], heads: Heads | None = None
    ) -> Decoder:
        """A row for each request. They are dealt evenly, in order, to the prefill's contexts."""
        adapter_biases = steer(self.adapters, requests).adapter_biases
        return guided_decoder(prefill, len(requests), adapter_biases, self.guidance, heads)


def guided_decoder(
    prefill: Prefill,
    rows: int,
    adapter_biases: torch.Tensor | None,
    guidance: float = GUIDANCE,
    heads: Heads | None = None,
) -> Decoder:
    if adapter_biases is None or guidance == 1:
        return PianoDecoder(prefill, rows, adapter_biases, heads)
    pairs = torch.stack([adapter_biases, torch.zeros_like(adapter_biases)], 1).flatten(0, 1)
    return Guided(PianoDecoder(prefill, 2 * rows, pairs, heads), guidance)


class DecodingState:
    """Wraps a decoder. It quantizes each note, and tells the model where it really fell."""

    fields = len(SIZES)

    def __init__(
        self,
        decoder: Decoder,
        quantizer: Quantizer,
        last: TimedNotes,
        opened: Chunk,
        size: int = CHUNK_NOTES,
    ) -> None:
        """`last` is each row's latest note; `opened` holds what its chunk of `size` has so far."""
        self.decoder, self.quantizer, self.last, self.size = decoder, quantizer, last, size
        self.chunk, self.rows = opened, decoder.rows
        self._partials: dict[int, PartialChunk] = {}

    def partial(self, drawn: Ints) -> PartialChunk:
        field = drawn.shape[1]
        if field not in self._partials:
            left = max(self.size - len(self.chunk.notes) - 1, 0)
            self._partials[field] = PartialChunk(self.chunk, self._note(drawn), left)
        return self._partials[field]

    def logits(self, drawn: Ints) -> Floats:
        return self.decoder.logits(self._as_played(drawn))

    def advance(self, step: Ints) -> None:
        note, notes = self.partial(step).note, self.chunk.notes
        self.decoder.advance(self.quantizer.placed(self._as_played(step), note.start[:, 0]))
        end = np.where(notes.pitch == note.pitch, np.minimum(notes.end, note.start), notes.end)
        before = self.chunk.before
        self.chunk = replace(self.chunk, notes=TimedNotes.join([replace(notes, end=end), note]))
        vars(self.chunk)["before"] = before  # what was measured of the prime still stands
        self.last, self._partials = note, {}

    def _note(self, drawn: Ints) -> TimedNotes:
        """The note in hand: the fields drawn so far, and every value of the next."""
        field = drawn.shape[1]
        if field == SHIFT:
            return replace(self.last, start=self.quantizer.onsets(self.last.start + _SHIFTS))
        note, token = self.partial(drawn[:, :-1]).note, drawn[:, -1:]
        if field == PITCH:
            start = np.take_along_axis(note.start, token, 1)
            return replace(note, start=start, pitch=tokens.PITCHES[None])
        if field == DURATION:
            return replace(note, pitch=tokens.PITCHES[token], end=note.start + tokens.DURATIONS)
        if field == VELOCITY:
            end = self.quantizer.ends(note.start, np.take_along_axis(note.end, token, 1))
            return replace(note, end=end, velocity=tokens.VELOCITIES[None])
        return replace(note, velocity=tokens.VELOCITIES[token])

    def _as_played(self, drawn: Ints) -> Ints:
        """On a grid, a note may have moved from where it was drawn."""
        if self.quantizer.grid is None or not drawn.shape[1]:
            return drawn
        start = self.partial(drawn[:, :1]).note.start
        tick = tokens.TICK_SECONDS
        ticks = np.rint(start / tick) - np.rint(self.last.start / tick)
        shift = nearest(ticks * tick, tokens.SHIFTS)
        return np.concatenate([np.where(drawn[:, :1] < END, shift, drawn[:, :1]), drawn[:, 1:]], 1)


def draw_freely(
    decoder: Decoder, primes: Ints, sampling: Sampling, rng: np.random.Generator
) -> tuple[Ints, Chunk]:
    """One chunk after each row's prime, as tokens and as notes, with no masks and no retries."""
    prime = tokens.decode(primes[:, -CHUNK_NOTES:])
    state = DecodingState(decoder, Quantizer(), prime[:, -1:], Chunk(prime, prime[:, :0]))
    rules = [Playable(state, prime.start[:, -1:] + TOGETHER_SECONDS)]
    steps = islice(sample(state, rules, sampling, rng), CHUNK_NOTES)
    return np.stack([step.tokens for step in steps], 1), state.chunk


@dataclass
class Playable(Rule):
    """Only notes, from `earliest` on, with those struck at once going from low to high."""

    state: DecodingState
    earliest: Floats  # (rows, 1)
    is_overdue: Bools | bool = False  # (rows, 1): the first note comes as soon as it may

    def allowed(self, drawn: Ints) -> Bools | None:
        field, last = drawn.shape[1], self.state.last
        if field > PITCH:
            return None
        note = self.state.partial(drawn).note
        later = note.start > last.start + 1e-9
        if field == PITCH:
            return later | (note.pitch > last.pitch)
        has_room = last.pitch < self.state.chunk.keyboard[-1]
        allowed = (later | has_room) & (note.start >= np.maximum(self.earliest, last.start) - 1e-9)
        allowed[:, END:] = False
        if (is_due := self.is_overdue & (last.start < self.earliest - 1e-9)).any():
            soonest = np.where(allowed, note.start, np.inf).min(1, keepdims=True)
            allowed &= ~is_due | (note.start <= soonest)
        return allowed
