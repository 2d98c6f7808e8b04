"""Fine-tuning a Hugging Face causal model on lyrics, in the form that `write_words` asks for."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from descant.errors import DescantError
from descant.nn.fields import UNSCORED
from descant.settings import settings
from descant.song.words.model import LanguageModel
from descant.song.words.prompt import Idea, request, sheet
from descant.song.words.source import DEFAULT_MODEL, prepare
from descant.training.corpora.lyrics import read_lyrics_corpus
from descant.training.corpora.store import SPLITS, Split
from descant.training.recipe import Recipe
from descant.training.tasks import Task


@dataclass(frozen=True)
class LyricsModel:
    base: str = DEFAULT_MODEL
    layers: int | None = None  # train only the last so many, which saves time and memory


@dataclass(frozen=True)
class LyricsData:
    context: int = 192  # tokens, the request's included
    most_archaic: float = 1.0  # leaves out records whose "archaic" score is higher


class LyricsTask(Task):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        chosen = settings(LyricsModel, recipe.model, "[model]")
        self.data = settings(LyricsData, recipe.data, "[data]")
        self.lyrics = {split: self._read(recipe.corpus, split) for split in SPLITS}
        self.model = LanguageModel.load(prepare(chosen.base), torch.float32)
        self.network = self.model.network
        if chosen.layers:
            lists = (part for part in self.network.modules() if isinstance(part, nn.ModuleList))
            self.network.requires_grad_(False)
            max(lists, key=len)[-chosen.layers :].requires_grad_(True)

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        tokens = np.zeros((size, self.data.context), np.int64)
        labels = np.full_like(tokens, UNSCORED)
        for row, number in enumerate(rng.integers(len(self.lyrics[split]), size=size)):
            lyric = self.lyrics[split][number]
            turns = [request(Idea(lyric["title"]))]
            asked = len(self.model.encode(turns, ""))
            text = self.model.encode(turns, _some_stanzas(lyric["text"], rng))[: self.data.context]
            tokens[row, : len(text)] = text
            labels[row, asked : len(text)] = text[asked:]
        return {"tokens": tokens, "labels": labels}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"loss": self.network(batch["tokens"], labels=batch["labels"], use_cache=False).loss}

    def save(self, folder: Path, run: Mapping[str, Any]) -> None:
        with TemporaryDirectory(dir=folder) as scratch:  # so that no file is ever half written
            self.network.save_pretrained(scratch)
            self.model.tokenizer.save_pretrained(scratch)
            for file in Path(scratch).iterdir():
                file.replace(folder / file.name)

    def _read(self, corpus: str, split: Split) -> list[dict[str, Any]]:
        records = read_lyrics_corpus(corpus, split)
        if kept := [one for one in records if one.get("archaic", 0) <= self.data.most_archaic]:
            return kept
        raise DescantError(f"The corpus has no {split} lyrics. Build it from more files.")


def _some_stanzas(text: str, rng: np.random.Generator) -> str:
    """A lyric from one of its stanzas on, under headings. One that comes back is the chorus."""
    blocks = text.split("\n\n")
    stanzas = [("chorus" if blocks.count(b) > 1 else "verse", b.splitlines()) for b in blocks]
    return sheet(stanzas[rng.integers(max(len(stanzas) - 2, 1)) :])
