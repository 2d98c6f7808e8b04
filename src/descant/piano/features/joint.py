"""Features that get in each other's way, so that their separate masks could lead to a dead end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from descant.arrays import Bools, Ints
from descant.nn.sampling import Rule
from descant.piano.features.chunk import SHORTEST_SPAN, TOGETHER_SECONDS, Chunk, Draft
from descant.piano.features.measures import MAJOR_SCALES, classes_of
from descant.piano.features.table import ATTACK_RATE, FEATURES, NOTE_RATE, PianoFeature
from descant.piano.tokens import PITCH, SHIFT


def paces(features: Sequence[PianoFeature]) -> list[PianoFeature]:
    return [feature for feature in features if feature.measure in (ATTACK_RATE, NOTE_RATE)]


def pace_fits(
    features: Sequence[PianoFeature],
    place: Chunk | Draft,
    notes: int,
    attacks: Any,
    spans: tuple[Any, Any],
) -> Bools:
    """Whether these counts, over some span between the two, give every rate that is asked for.

    The arrays are (rows, any, any).
    """
    shortest, longest = (np.maximum(span, SHORTEST_SPAN) for span in spans)
    for feature in paces(features):
        count = attacks if feature.measure is ATTACK_RATE else notes
        span = count / np.reshape(feature.target(place), (-1, 1, 1))
        if feature.is_floor:
            longest = np.minimum(longest, span)
        else:
            shortest = np.maximum(shortest, span)
    return np.asarray(shortest <= longest + 1e-9)


def scale_has_news(features: Sequence[PianoFeature], place: Chunk, classes: Bools) -> Bools:
    """Whether a scale that holds `classes`, (rows, any, 12), has enough that the prime lacks."""
    names, used = {feature.name for feature in features}, place.before.classes[:, None]
    if "new-pitches" not in names or not names & {"in-key", "same-key"}:
        return np.ones(classes.shape[:-1], bool)
    classes = classes | used if "same-key" in names else classes
    news = (classes_of(place.keyboard) & ~used)[..., None, :] & MAJOR_SCALES
    fitting = (classes[..., None, :] <= MAJOR_SCALES).all(-1)
    return np.asarray((fitting & (news.sum(-1) >= FEATURES["new-pitches"].target(place))).any(-1))


@dataclass
class JointMask(Rule):
    """Keeps a way open to all the rates at once, and to new pitches within one scale."""

    features: Sequence[PianoFeature]
    draft: Callable[[Ints], Draft]

    def allowed(self, drawn: Ints) -> Bools | None:
        if drawn.shape[1] == SHIFT and len(paces(self.features)) > 1:
            return self._paced(self.draft(drawn))
        if drawn.shape[1] == PITCH and any(one.name == "new-pitches" for one in self.features):
            draft = self.draft(drawn)
            with_each = draft.so_far.classes[:, None] | np.eye(12, dtype=bool)
            return scale_has_news(self.features, draft.so_far, with_each)[
                :, draft.note.pitch[0] % 12
            ]
        return None

    def _paced(self, draft: Draft) -> Bools | None:
        if not len(draft.so_far.notes):
            return None
        more, span = np.arange(draft.left + 1), draft.span_seconds[..., None]
        attacks = (draft.so_far.attack_count[:, None] + ~draft.joins_attack)[..., None] + more
        spans = span + more * TOGETHER_SECONDS, np.where(more, np.inf, span)
        return np.asarray(pace_fits(self.features, draft, draft.size, attacks, spans).any(-1))
