"""A backing's form, from its markers or else from its repetition and energy.

Each pair of early phrases is tried as the verse and the chorus. The form is the path through the
usual order of sections that best explains all the phrases by such a pair.
"""

from itertools import permutations

import numpy as np

from descant.arrays import Floats
from descant.music.form.bars import Bars, likeness
from descant.music.form.phrases import find_phrases
from descant.music.form.sections import KINDS, STANZA_LINES, SUNG_KINDS, marked_sections
from descant.music.score import Score
from descant.music.song import Section

_LONGEST_LOOP = 6  # in sung lines, as are all lengths here: twelve bars at a middling tempo
_LONGEST_SECTION = 8
_EARLY_PHRASES = 12
_SAME = 0.77  # the likeness above which two phrases are more likely the same section than not
_PHRASE_SECONDS = 16.0

# What may follow each kind, and at what cost. None is the start or the end.
_STEPS: dict[str | None, dict[str | None, float]] = {
    None: {"intro": 0, "verse": 0.2, "chorus": 0.4},
    "intro": {"intro": 0.01, "verse": 0, "chorus": 0.2},
    "verse": {
        "verse": 0.03, "pre-chorus": 0.08, "chorus": 0, "bridge": 0.3, "break": 0.1, "outro": 0.3,
        None: 0.3,
    },
    "pre-chorus": {"chorus": 0},
    "chorus": {"verse": 0, "chorus": 0.02, "bridge": 0.1, "break": 0.05, "outro": 0, None: 0},
    "bridge": {"verse": 0.1, "pre-chorus": 0.1, "chorus": 0, "break": 0.05, "outro": 0.2},
    "break": {"verse": 0, "pre-chorus": 0.1, "chorus": 0.05, "bridge": 0.1, "break": 0.15},
    "outro": {"outro": 0, None: 0},
}  # fmt: skip


def find_form(score: Score) -> tuple[Section, ...]:
    """Sections that cover every bar of `score.grid`, in order."""
    if marked := marked_sections(score):
        return marked
    bars = Bars.of(score)
    played, stanza = bars.played, STANZA_LINES * bars.line_bars
    if not is_loop(bars):
        phrases = find_phrases(bars)
        found = list(map(Section, _best_kinds(_fits(bars, phrases)), phrases))
    elif len(played) == 2 * stanza:
        found = [Section("verse", played[:stanza]), Section("chorus", played[stanza:])]
    else:
        found = [Section("verse", played)]
    silences = (
        Section("intro", range(played.start)),
        Section("outro", range(played.stop, len(bars))),
    )
    return _joined([silences[0], *found, silences[1]], bars.line_bars)


def is_loop(bars: Bars) -> bool:
    """Whether it is too short to have a form of its own, or is just two stanzas long."""
    lines = len(bars.played) / bars.line_bars
    return lines <= _LONGEST_LOOP or lines == 2 * STANZA_LINES or len(find_phrases(bars)) < 2


def _fits(bars: Bars, phrases: list[range]) -> Floats:
    """How well each phrase suits each kind, for each pair: (pairs, phrases, kinds)."""
    alike = np.array([
        [0.6 * likeness(bars.harmony, a, b) + 0.4 * likeness(bars.texture, a, b) for b in phrases]
        for a in phrases[:_EARLY_PHRASES]
    ])  # fmt: skip
    edges = np.array([(phrase.start, phrase.stop) for phrase in phrases]).T - bars.played.start
    (start, stop), lines = edges * bars.seconds, (edges[1] - edges[0]) / bars.line_bars
    energy, solo = (
        np.array([cue[phrase].mean() for phrase in phrases]) - cue[bars.played].mean()
        for cue in (bars.energy, bars.solo)
    )
    # A chorus comes back late in the song; the first verse starts after a phrase or so.
    returns = np.exp(10 * alike) * lines
    lateness = returns @ (start + stop) / 2 / stop[-1] / returns.sum(axis=1) - 0.5
    due = np.exp(-((start / _PHRASE_SECONDS - 1) ** 2) * 2)
    verse, chorus = np.array(list(permutations(range(len(alike)), 2))).T
    unsingable = 0.5 * (lines < 2)
    by_kind = {
        "intro": 0.42 - 0.33 * stop / _PHRASE_SECONDS - 0.06 * energy + 0.1 * solo,
        "verse": np.maximum(alike[verse] - _SAME, -0.13) - 0.28 * energy + 0.2 * due - unsingable,
        "pre-chorus": -0.05 * (lines > STANZA_LINES) - unsingable,
        "chorus": alike[chorus] - _SAME + 0.22 * energy + 0.3 * lateness[chorus, None] - unsingable,
        "bridge": -0.2 * (stop < 0.45 * stop[-1]) - unsingable,
        "break": -0.12 + 0.3 * (alike[0] - _SAME).clip(min=0) + 0.28 * solo,
        "outro": 0.15 - 0.16 * (stop[-1] - start) / _PHRASE_SECONDS - 0.3 * energy + 0.1 * solo,
    }
    fits = np.stack(np.broadcast_arrays(*(by_kind[kind] for kind in KINDS)), axis=-1)
    for kind, own in ((KINDS.index("verse"), verse), (KINDS.index("chorus"), chorus)):
        # A phrase must be what it stands for, and gains little by being like itself.
        fits[np.arange(len(own)), own] += np.where(np.arange(len(KINDS)) == kind, -0.07, -np.inf)
    # The first chorus seldom waits until half-way.
    fits[np.arange(len(chorus)), chorus] -= (start[chorus, None] / stop[-1] - 0.35).clip(min=0)
    return fits * np.maximum(lines, 2)[:, None] / STANZA_LINES


def _best_kinds(fits: Floats) -> list[str]:
    order = (*KINDS, None)
    costs = np.array([[_STEPS[one].get(other, np.inf) for other in order] for one in order])
    totals, choices = fits[:, 0] - costs[-1, :-1], []
    for phrase in range(1, fits.shape[1]):
        options = totals[:, :, None] - costs[:-1, :-1]
        choices.append(options.argmax(axis=1))
        totals = options.max(axis=1) + fits[:, phrase]
    pair, last = np.unravel_index((totals - costs[:-1, -1]).argmax(), totals.shape)
    path = [last]
    for choice in reversed(choices):
        path.append(choice[pair, path[-1]])
    return [KINDS[kind] for kind in reversed(path)]


def _joined(phrases: list[Section], line_bars: int) -> tuple[Section, ...]:
    """Neighbours of one kind as one section, unless it would be too long to sing as one."""
    sections: list[Section] = []
    for phrase in (phrase for phrase in phrases if phrase.bars):
        last = sections[-1] if sections else phrase
        both = range(last.bars.start, phrase.bars.stop)
        fits = last.kind not in SUNG_KINDS or len(both) < (_LONGEST_SECTION + 1) * line_bars
        is_tail = {last.kind, phrase.kind} <= set(SUNG_KINDS) and len(phrase.bars) < line_bars
        if sections and ((last.kind == phrase.kind and fits) or is_tail):
            sections[-1] = Section(last.kind, both)
        else:
            sections.append(phrase)
    return tuple(sections)
