"""The corpus's songs as the thesis's models read them, and the measures of their samples."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from sacrebleu.metrics import BLEU

from descant.arrays import Floats, Ints
from descant.errors import DescantError
from descant.song.thesis.drawing import draw_vocals
from descant.song.thesis.grammar import valid_structure
from descant.song.thesis.lyricist import lyric_text
from descant.song.thesis.model import ThesisModel
from descant.song.thesis.performer import padded
from descant.song.thesis.vocabulary import END, START
from descant.song.thesis.vocal_events import syllable_event, vocal_events, words_of
from descant.training.corpora.songs import SongCorpus
from descant.training.corpora.store import Split

_POOL = 8  # batches' worth of rows, of which one batch of like lengths is kept
_SAMPLED_TOGETHER = 4  # songs; a full backing can take half a gigabyte to read
_MOST_KEPT = 4096  # encoded songs, so that a large corpus stays on disk


def worded(corpus: SongCorpus, split: Split) -> list[int]:
    """The split's songs that have words."""
    if not (indices := [i for i in corpus.indices(split) if corpus.abouts[i]["has_words"]]):
        raise DescantError(f"The corpus has no {split} songs with words. Build it from more files.")
    return indices


def common_syllables(corpus: SongCorpus) -> list[str]:
    """Those that two or more training files have."""
    files = Counter(
        event
        for i in worded(corpus, "train")
        for event in {syllable_event(s) for line in corpus[i].lines for s in line.syllables}
    )
    return sorted(event for event, count in files.items() if count > 1)


def draw_rows(
    lengths: Ints, weights: Floats, split: Split, size: int, rng: np.random.Generator
) -> Ints:
    """Rows drawn by weight. Training batches hold like lengths, so that little is padding."""
    batches = _POOL if split == "train" else 1
    pool = rng.choice(len(lengths), batches * size, p=weights / weights.sum())
    return pool[np.argsort(lengths[pool])].reshape(batches, size)[rng.integers(batches)]


class Examples:
    """Each song is encoded when it is first asked for."""

    def __init__(self, corpus: SongCorpus, model: ThesisModel) -> None:
        self.corpus, self.model = corpus, model
        self._encoded = lru_cache(_MOST_KEPT)(self._encode)

    def batch(self, indices: Sequence[int]) -> dict[str, Ints]:
        rows = list(map(self._encoded, indices))
        return {name: padded([row[name] for row in rows]) for name in rows[0]}

    def sample_measures(
        self, indices: Sequence[int], events: int, seed: int = 0
    ) -> dict[str, float]:
        """BLEU and VSM of the first `events` of a vocal for each song, drawn with no grammar.

        The decoupled model is given the song's own words.
        """
        model, rng, drawn = self.model, np.random.default_rng(seed), []
        for first in range(0, len(indices), _SAMPLED_TOGETHER):
            batch = self.batch(indices[first : first + _SAMPLED_TOGETHER])
            with torch.no_grad():
                sources = model.sources(model.listen(batch["backing"]), batch.get("lyrics"))
            drawn += draw_vocals(model, sources, [], rng, most=events)
        real = [self._encoded(i)["vocal"][1 : events + 1] for i in indices]
        texts = [[" ".join(model.vocal.decode(row)) for row in rows] for rows in (drawn, real)]
        bleu = BLEU(tokenize="none").corpus_score(texts[0], [texts[1]]).score / 100
        vsm = np.mean([valid_structure(row, model.vocal) for row in drawn])
        return {"BLEU": round(bleu, 4), "VSM": round(float(vsm), 4)}

    def _encode(self, index: int) -> dict[str, Ints]:
        """A sequence that outruns its model's positions is learned as far as they go."""
        model, song = self.model, self.corpus[index]
        key, lyricist = model.key_of(song.backing), model.lyricist
        vocal = model.vocal.encode([START, *vocal_events(song, key, not lyricist), END])
        rows = {
            "backing": model.backing_tokens(song.backing, key)[: model.encoder.shape.context],
            "vocal": vocal[: model.decoder.shape.context + 1],
        }
        if lyricist:
            rows["lyrics"] = lyricist.rows([lyric_text(words_of(song))])[0]
        return rows
