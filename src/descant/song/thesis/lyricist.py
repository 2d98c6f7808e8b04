"""The decoupled model's lyrics decoder: GPT-2's weights and tokenizer, in a Performer."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError
from safetensors.torch import load_file
from tokenizers import Tokenizer
from torch import Tensor, nn

from descant.arrays import Bools, Ints
from descant.errors import DescantError
from descant.files import PathLike
from descant.nn.transformer import Shape
from descant.settings import settings
from descant.song.reading.karaoke import Break
from descant.song.reading.underlay import SungWord
from descant.song.thesis.performer import Performer, padded, performer_shape
from descant.song.words.source import prepare

_GAPS = {Break.WORD: " ", Break.LINE: "\n", Break.STANZA: "\n\n"}
_GPT2_SIZES = {"width": "n_embd", "layers": "n_layer", "heads": "n_head", "context": "n_positions"}
_GPT2_LAYERS = {
    "attention.norm": "ln_1",
    "attention.qkv": "attn.c_attn",
    "attention.out": "attn.c_proj",
    "feed_forward.norm": "ln_2",
    "feed_forward.up": "mlp.c_fc",
    "feed_forward.out": "mlp.c_proj",
}


def lyric_text(words: Sequence[SungWord]) -> str:
    return "".join(_GAPS[each.before] + each.word.text for each in words).lstrip()


class Lyricist(Performer):
    kind = "thesis-lyrics"

    def __init__(self, shape: Shape, tokenizer: str) -> None:
        """`tokenizer` is the text of a tokenizer.json."""
        parsed = Tokenizer.from_str(tokenizer)
        super().__init__(shape, parsed.get_vocab_size())
        self.tokenizer, self.end = parsed, parsed.get_vocab()["<|endoftext|>"]

    def encode(self, text: str) -> Ints:
        """The end-of-text token opens a lyric as well as closing it."""
        return np.array([self.end, *self.tokenizer.encode(text).ids, self.end])

    def rows(self, texts: Sequence[str]) -> Ints:
        """A batch to learn from. A lyric that outruns the positions is read as far as they go."""
        return padded([self.encode(text)[: self.shape.context + 1] for text in texts])

    @cached_property
    def lyrical(self) -> Bools:
        """Which tokens are in the corpora's line format, which has no digits or symbols."""
        texts = self.tokenizer.decode_batch([[n] for n in range(self.embedding.num_embeddings)])
        return np.array([bool(re.fullmatch(r"[A-Za-z', \n-]*", text)) for text in texts])

    def attending(self, source_width: int) -> Self:
        """A copy with cross-attention. The new blocks start silent, so it writes as this does."""
        new = type(self)(replace(self.shape, sources=(source_width,)), self.tokenizer.to_str())
        own = {name: x for name, x in self.state_dict().items() if ".blocks." not in name}
        new.load_state_dict(own, strict=False)
        blocks = list(new.transformer)
        for old, kept, added in zip(self.transformer, blocks[::2], blocks[1::2], strict=True):
            kept.load_state_dict(old.state_dict())
            for x in (*added.attention.out.parameters(), *added.feed_forward.out.parameters()):
                nn.init.zeros_(x)
        return new

    @property
    def about(self) -> dict[str, Any]:
        return super().about | {"tokenizer": self.tokenizer.to_str()}

    @classmethod
    def untrained(cls, about: Mapping[str, Any]) -> Self:
        return cls(settings(Shape, about["shape"], "the lyrics weights"), about["tokenizer"])

    @classmethod
    def from_gpt2(cls, name: PathLike, changes: Mapping[str, Any]) -> Self:
        """From a GPT-2's folder or its name on the Hub. `changes` are settings of the Shape."""
        folder = prepare(name)
        try:
            config = json.loads((folder / "config.json").read_bytes())
            sizes = {ours: config[theirs] for ours, theirs in _GPT2_SIZES.items()}
            shape = performer_shape(sizes | dict(changes), "[model]")
            model = cls(shape, (folder / "tokenizer.json").read_text("utf-8"))
            tensors = _renamed(load_file(folder / "model.safetensors"), shape.layers)
            model.load_state_dict(tensors, strict=False)
        except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
            raise DescantError(f"{name} is not a whole GPT-2 model of these sizes.") from error
        return model


def _renamed(published: Mapping[str, Tensor], layers: int) -> dict[str, Tensor]:
    gpt2 = {name.removeprefix("transformer."): x for name, x in published.items()}
    places = {"transformer.norm": "ln_f"} | {
        f"transformer.blocks.{i}.{ours}": f"h.{i}.{theirs}"
        for i in range(layers)
        for ours, theirs in _GPT2_LAYERS.items()
    }
    tensors = {
        f"{ours}.{name}": gpt2[f"{theirs}.{name}"].t()  # GPT-2 stores its matrices transposed
        for ours, theirs in places.items()
        for name in ("weight", "bias")
    }
    return tensors | {
        "embedding.weight": gpt2["wte.weight"],
        "transformer.positions": gpt2["wpe.weight"],
    }
