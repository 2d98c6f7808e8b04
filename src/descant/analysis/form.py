"""A backing's form: the sections that best agree with what the tagger says of each bar."""

import numpy as np

from descant.analysis.bars import Bars
from descant.analysis.repeats import form_from_repeats, heard_chart
from descant.analysis.tagger import IS_SUNG, Tags, load_tagger, tag
from descant.arrays import Ints
from descant.music.sections import KINDS, STANZA_LINES
from descant.music.song import Section

_LONGEST_LOOP, _LONGEST_SECTION = 6, 12  # in sung lines, of two bars at a middling tempo
_MOST_BARS = 512  # A longer piece is tagged in stretches, since every two bars are compared.
_INTRO, _BREAK, _OUTRO = map(KINDS.index, ("intro", "break", "outro"))
# Chosen on validation songs: a bias on the logit that a section starts, and the weights beside it
# of each bar's kind, the voice's entry, and how usual a section's length and order are.
_START_BIAS, _KIND, _ENTRY, _LENGTH, _ORDER = 0.0, 0.2, 0.3, 0.4, 0.7
# Held chords say little of where a phrase starts, but people type them in pairs of lines.
_UNEVEN_TYPED_COST = 4.0


def find_form(bars: Bars, typed: str = "") -> tuple[Section, ...]:
    """Sections that cover every bar, in order. At least one is sung.

    `typed` is the `typed_chart` of a backing that was typed.
    """
    played, stanza = bars.played, STANZA_LINES * int(bars.line_bars[bars.played.start])
    if not is_loop(bars):
        chart = len(bars) <= _MOST_BARS and (typed or heard_chart(bars))
        if chart and (form := form_from_repeats(bars, chart)):
            return form
        stretches = np.array_split(np.arange(len(bars)), -(-len(bars) // _MOST_BARS))
        tags = Tags(*map(np.concatenate, zip(*(tag(bars[x]) for x in stretches), strict=True)))
        tags.kinds[: played.start, IS_SUNG] -= 100  # a pickup, or silence
        return _best_sections(tags, bars.line_bars, _UNEVEN_TYPED_COST * bool(typed))
    cut = stanza if len(played) == 2 * stanza else len(played)
    parts = range(played.start), played[:cut], played[cut:], range(played.stop, len(bars))
    sections = map(Section, ("intro", "verse", "chorus", "outro"), parts)
    return tuple(section for section in sections if section.bars)


def is_loop(bars: Bars) -> bool:
    """Whether it is too short to have a form of its own, or is just two stanzas long."""
    lines = (1 / bars.line_bars[bars.played]).sum()
    return bool(lines <= _LONGEST_LOOP or lines == 2 * STANZA_LINES)


def _best_sections(tags: Tags, line_bars: Ints, uneven_cost: float = 0) -> tuple[Section, ...]:
    """The likeliest way to cut the bars and name the pieces: a semi-Markov Viterbi search."""
    count, lines = len(line_bars), np.cumsum([0, *1 / line_bars])
    fits = _KIND * np.vstack([np.zeros(len(KINDS)), tags.kinds]).cumsum(axis=0)
    lengths, order = _LENGTH * load_tagger()["lengths"], _ORDER * load_tagger()["order"]
    order[:, _INTRO] = order[_OUTRO] = order[_INTRO, ~IS_SUNG] = -np.inf
    # By bar line and kind: the best score on starting a section there, and the kind before it;
    # and where the best section that ends there starts.
    starting = np.full((count + 1, len(KINDS)), -np.inf)
    before, first_bar = np.zeros((2, *starting.shape), int)
    starting[0, IS_SUNG], starting[0, _INTRO] = _ENTRY * tags.entry[0], 0
    for stop in range(1, count + 1):
        firsts = np.arange(max(stop - _MOST_BARS, 0), stop)
        options = starting[firsts] - fits[firsts] + lengths.take(stop - firsts, 0, mode="clip")
        length = lines[stop] - lines[firsts]
        options[np.outer((length < 1) | (length > _LONGEST_SECTION), IS_SUNG)] = -np.inf
        options -= uneven_cost * (length[:, None] % 2 > 0)
        first_bar[stop], ending = firsts[options.argmax(axis=0)], options.max(axis=0) + fits[stop]
        if stop < count:
            moves = ending[:, None] + order + tags.starts[stop] + _START_BIAS
            moves[_INTRO] += _ENTRY * tags.entry[stop]
            before[stop], starting[stop] = moves.argmax(axis=0), moves.max(axis=0)
    ending[[_INTRO, _BREAK]] = -np.inf
    sections, stop, kind = [], count, ending.argmax()
    while stop:
        sections.append(Section(KINDS[kind], range(first := int(first_bar[stop, kind]), stop)))
        stop, kind = first, before[first, kind]
    return tuple(reversed(sections))
