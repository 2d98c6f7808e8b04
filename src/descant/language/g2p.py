"""One small transformer that turns letters into phonemes, and phonemes back into letters."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import takewhile
from string import ascii_lowercase

import numpy as np
import torch
from torch import Tensor, nn

from descant.arrays import Bools, Floats, Ints
from descant.language.phonemes import PHONEMES, Phonemes, is_vowel
from descant.nn.cache import Cache
from descant.nn.model import Model
from descant.nn.sampling import Rule, Sampling, sample
from descant.nn.transformer import Shape, Transformer

END, SAY, SPELL = "<end>", "<say>", "<spell>"
LETTERS = (*ascii_lowercase, "'")
TOKENS = (END, SAY, SPELL, *LETTERS, *PHONEMES)
NUMBERS = {token: number for number, token in enumerate(TOKENS)}


def asking_sounds(word: str) -> list[int]:
    return [NUMBERS[token] for token in (SAY, *word, SAY)]


def asking_letters(phonemes: Phonemes) -> list[int]:
    """Stress is levelled, since a sung word's may not be the dictionary's."""
    level = (phoneme[:-1] + "0" if is_vowel(phoneme) else phoneme for phoneme in phonemes)
    return [NUMBERS[token] for token in (SPELL, *level, SPELL)]


class G2P(Model):
    """It reads a question, between two marks that say which way to go, and answers up to END."""

    kind = "g2p"

    def __init__(self, shape: Shape) -> None:
        super().__init__(shape)
        self.embedding = nn.Embedding(len(TOKENS), shape.width)
        nn.init.normal_(self.embedding.weight, std=0.3)
        self.transformer = Transformer(shape)
        self.head = nn.Linear(shape.width, len(TOKENS))

    def forward(self, tokens: Tensor, past: Cache | None = None) -> Tensor:
        return self.head(self.transformer(self.embedding(tokens), past))

    def say(self, words: Sequence[str]) -> list[Phonemes]:
        """Each lower-case word's likeliest phonemes, a vowel among them."""
        vowels = [phoneme for phoneme in PHONEMES if is_vowel(phoneme)]
        return self._answers([asking_sounds(word) for word in words], PHONEMES, vowels)

    def spell(self, sounds: Sequence[Phonemes]) -> list[str]:
        answers = self._answers([asking_letters(each) for each in sounds], LETTERS, ascii_lowercase)
        return ["".join(letters) for letters in answers]

    @torch.inference_mode()
    def _answers(
        self, questions: list[list[int]], among: Sequence[str], needed: Sequence[str]
    ) -> list[tuple[str, ...]]:
        by_length = defaultdict(list)
        for row, question in enumerate(questions):
            by_length[len(question)].append(row)
        answers: list[tuple[str, ...]] = [()] * len(questions)
        for length, rows in by_length.items():
            decoder = _Decoder(self, np.array([questions[row] for row in rows]))
            rule = _Answering(len(rows), among, needed, longest=2 * length + 4)
            steps = sample(decoder, [rule], Sampling(temperature=0), np.random.default_rng(0))
            drawn = []
            while not rule.ended.all():
                drawn.append(next(steps).tokens)
            for row, numbers in zip(rows, np.hstack(drawn).tolist(), strict=True):
                answers[row] = tuple(takewhile(END.__ne__, (TOKENS[n] for n in numbers)))
        return answers


@cache
def bundled_g2p() -> G2P:
    return G2P.load()


class _Decoder:
    fields = 1

    def __init__(self, model: G2P, questions: Ints) -> None:
        self.model, self.rows, self.past = model, len(questions), model.transformer.new_cache()
        self.advance(questions)

    def logits(self, drawn: Ints) -> Floats:
        return self.next

    def advance(self, step: Ints) -> None:
        tokens = torch.as_tensor(step, device=self.model.device)
        self.next = self.model(tokens, self.past)[:, -1].float().cpu().numpy()


class _Answering(Rule):
    """An answer is made of `among`, has one of `needed`, and ends within `longest` tokens."""

    def __init__(
        self, rows: int, among: Sequence[str], needed: Sequence[str], longest: int
    ) -> None:
        self.among, self.needed, self.end = (np.isin(TOKENS, [*x]) for x in (among, needed, [END]))
        self.may_end, self.ended = np.zeros((2, rows), bool)
        self.left = longest

    def allowed(self, drawn: Ints) -> Bools:
        if self.left > 0:
            return self.among | (self.end & self.may_end[:, None])
        return np.where(self.may_end[:, None], self.end, self.needed)

    def advance(self, step: Ints) -> None:
        self.may_end |= self.needed[step[:, 0]]
        self.ended |= self.end[step[:, 0]]
        self.left -= 1
