"""Ranking a line's drafts: a linear model of their sense, then their rhyme, stress and length."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from descant.arrays import Floats
from descant.language import dictionary
from descant.language.phonemes import Phonemes
from descant.language.rhyme import near_rhyme_of, phonemes_of
from descant.language.spelling import spoken
from descant.language.words import FUNCTION_WORDS
from descant.music.song import Line, Word
from descant.nn.weights import load_weights, weights_path
from descant.song.words.constraints import WordConstraints, syllable_accent
from descant.song.words.lexicon import DANGLING
from descant.song.words.prompt import model_written, stem
from descant.song.words.search import Draft
from descant.song.words.vocabulary import rhyme_worth

RANKER = "lyrics-ranker"  # the kind of its weights
GLUE = FUNCTION_WORDS | DANGLING

# On the ranker's scale, where a broken line is 0, a passable one 1, and one worth keeping 2.
RHYME = 0.55
ANSWERABLE = 0.6  # for ending on a sound that many lines end on, where a later line is to rhyme
HALF_ANSWERABLE = 150  # such lines in the model-written lyrics, which earn half of that
OFF_SLOT = -0.08  # for each syllable, squared
MISPLACED_STRESS = -0.1  # in a word of one syllable, which a singer can lean on or not, a third


@dataclass(frozen=True)
class LineContext:
    """What a new line is read against."""

    about: str
    sung: Sequence[str]  # the song's other lines, the nearest last

    @cached_property
    def lines(self) -> list[list[str]]:
        return [words for words in map(spoken, self.sung) if words]

    @cached_property
    def used(self) -> Counter[str]:
        return Counter(stem(word) for words in self.lines for word in words if word not in GLUE)

    @cached_property
    def unsung_topic(self) -> list[str]:
        return [w for w in spoken(self.about) if w not in GLUE and stem(w) not in self.used]

    def features(self, draft: Draft) -> Floats:
        """The model's likelihoods, and what the draft adds to the song or repeats from it."""
        words, log_probs = draft.words, np.array(draft.log_probs)
        content = [stem(word) for word in words if word not in GLUE]
        pairs = {pair for line in self.lines for pair in pairwise(line)}
        return np.array(
            [
                log_probs.sum(),
                log_probs.mean(),
                log_probs.min(),
                log_probs[-1],
                max(draft.stop, -6),
                draft.syllables,
                len(set(content) - self.used.keys()),
                len(set(content) & set(map(stem, self.unsung_topic))),
                len(content) - len(set(content)),
                sum(min(self.used[word], 3) for word in content),
                sum(pair in pairs for pair in pairwise(words)),
                sum(line[0] == words[0] for line in self.lines[-3:]),
                any(stem(line[-1]) == stem(words[-1]) for line in self.lines),
            ]
        )


def pooled(draft: Draft) -> Floats:
    """The draft's hidden states: their mean, and the last."""
    return np.concatenate([np.mean(draft.states, axis=0), draft.states[-1]])


@dataclass(frozen=True, eq=False)
class Ranker:
    """Fitted on model-labelled drafts. It reads the hidden states of the default model alone."""

    weights: Floats
    reads_states: bool

    def sense(self, draft: Draft, context: LineContext) -> float:
        states = pooled(draft) if self.reads_states else np.zeros(0)
        return float(np.concatenate([[1], context.features(draft), states]) @ self.weights)


@cache
def ranker_for(fingerprint: str) -> Ranker:
    fitted = load_weights(weights_path(RANKER), RANKER)
    is_own = fitted.about["base_fingerprint"] == fingerprint
    return Ranker(fitted.tensors["with_states" if is_own else "plain"].numpy(), is_own)


def answerable(call: Word) -> float:
    """From 0 to 1: how many of the model-written lyrics' lines end in another word that rhymes."""
    endings = _line_endings().get(near_rhyme_of(phonemes_of(call)), Counter())
    lines = endings.total() - sum(endings[word] for word in spoken(call.text))
    return lines / (lines + HALF_ANSWERABLE)


@cache
def _line_endings() -> dict[Phonemes, Counter[str]]:
    lines = (spoken(line) for lyric in model_written().lyrics for line in lyric.lines)
    endings = defaultdict[Phonemes, Counter[str]](Counter)
    for word, count in Counter(words[-1] for words in lines).items():
        for phonemes in dictionary.look_up(word)[:1]:
            endings[near_rhyme_of(phonemes)][word] = count
    return endings


def fit(line: Line, constraints: WordConstraints) -> float:
    """What a line's rhyme, length and stresses add to its sense."""
    count, room, call = len(line.syllables), constraints.syllables, constraints.rhyme_with
    score = OFF_SLOT * max(room.start - count, count - room[-1], 0) ** 2
    if call:
        score += RHYME * rhyme_worth(phonemes_of(call), phonemes_of(line.words[-1]))
    elif constraints.sets_rhyme:
        score += ANSWERABLE * answerable(line.words[-1])
    accents = iter(constraints.accents if constraints.is_fixed else ())
    for word in line.words:
        clash = sum(max(-syllable_accent(x.stress) * next(accents, 0), 0) for x in word.syllables)
        score += MISPLACED_STRESS * clash / (3 if len(word.syllables) == 1 else 1)
    return score
