"""A lead sheet's repeats: passages that come round again, written once."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, combinations, groupby, product, takewhile

from descant.formats.musicxml.notes import sounds_in
from descant.formats.musicxml.rhythm import NotatedBar
from descant.formats.musicxml.voices import Sound

_FEWEST_BARS = 4  # in a passage that is worth a repeat sign
_LONGEST_ENDING = 8
_LATEST_START = 3  # bars into a section, where a tie or another chord keeps the sign off its first
_MOST_VARIED = 0.4  # the share of a second verse's notes that may be small ones
_MOST_SECTIONS = 40

# For two bars: the share of the second's notes that the first lacks, or None if more differs.
Difference = Callable[[int, int], float | None]


@dataclass(frozen=True)
class WrittenBar:
    """A bar on the page."""

    played: tuple[int, ...]  # the bars of the music that it stands for, one each time round
    opens: bool = False  # a repeat
    times: int = 0  # that the repeat which it closes is played
    ending: str = ""  # the numbers of the bracket that starts here
    ends_ending: str = ""  # or that stops here


@dataclass(frozen=True)
class _Repeat:
    start: int
    period: int  # bars from one time round to the next
    shared: int  # of those, how many come before the endings
    times: int

    @property
    def stop(self) -> int:
        """The bar after it, and after its last ending's first."""
        last = self.start + (self.times - 1) * self.period
        return last + self.shared + (self.shared < self.period)

    def bars(self) -> Iterator[WrittenBar]:
        numbers = ", ".join(map(str, range(1, self.times))) * (self.shared < self.period)
        for i in range(self.period):
            rounds, is_last = range(self.times - (i >= self.shared)), i == self.period - 1
            played = tuple(self.start + i + turn * self.period for turn in rounds)
            ending = numbers * (i == self.shared)
            yield WrittenBar(played, not i, self.times * is_last, ending, numbers * is_last)
        if numbers:
            yield WrittenBar((self.stop - 1,), ending=str(self.times), ends_ending=str(self.times))


def folded(
    count: int, sections: Sequence[int], difference: Difference, tied: set[int]
) -> list[WrittenBar]:
    """`count` bars with the repeats that save most. `tied` bars are tied or slurred into."""
    found = [
        repeat
        for (a, b), late in product(
            combinations(sections[:_MOST_SECTIONS], 2), range(_LATEST_START)
        )
        for repeat in _repeats(a + late, b - a, count, difference, tied)
    ]
    chosen: dict[int, _Repeat] = {}
    for new in sorted(found, key=lambda x: (-x.shared * (x.times - 1), x.start)):
        if all(new.stop <= old.start or old.stop <= new.start for old in chosen.values()):
            chosen[new.start] = new
    bars, index = list[WrittenBar](), 0
    while index < count:
        bars += chosen[index].bars() if index in chosen else [WrittenBar((index,))]
        index = chosen[index].stop if index in chosen else index + 1
    return bars


def _repeats(
    start: int, period: int, count: int, difference: Difference, tied: set[int]
) -> Iterator[_Repeat]:
    """For each number of times round, the one with the shortest endings."""
    longest = period
    for times, again in enumerate(range(start + period, count, period), 2):
        if longest < period or {start, again} & tied:
            return
        pairs = (difference(start + i, again + i) for i in range(min(period, count - again)))
        varied = [x or 0 for x in takewhile(lambda x: x is not None, pairs)]
        longest = len(varied)
        for shared in range(longest, max(_FEWEST_BARS, period - _LONGEST_ENDING) - 1, -1):
            repeat = _Repeat(start, period, shared, times)
            is_cut_cleanly = repeat.stop <= count and not {start + shared, again + shared} & tied
            is_close = sum(varied[:shared]) <= _MOST_VARIED * shared * (times == 2)
            if is_cut_cleanly and is_close and (shared < period or not varied[-1]):
                yield repeat
                break
        if any(varied):  # Small notes serve one further verse only.
            return


def _shapes(
    bar: NotatedBar, voice: Sequence[Sound], apart: Collection[int] = ()
) -> dict[object, Sound]:
    """A bar's notes, each by what must be the same for two verses to share it."""
    return {
        (x.start - bar.start, x.end - bar.start, x.pitches, x.underlay.slur, x.start in apart): x
        for x in sounds_in(bar, voice)
    }


def varied_bars(bars: list[NotatedBar], voices: list[list[Sound]]) -> tuple[set[int], Difference]:
    """The bars that are tied or slurred into, and how far any two differ in their notes."""
    shapes = [[_shapes(bar, voice) for voice in voices] for bar in bars]
    tied = {
        index
        for index, own in enumerate(shapes)
        for first in (x for voice in own for x in [*voice.values()][:1])
        if first.start < bars[index].start or first.underlay.slur in ("continue", "stop")
    }

    def difference(a: int, b: int) -> float:
        pairs = zip(shapes[a], shapes[b], strict=True)
        return max(len(x.keys() ^ y.keys()) / max(len(x) + len(y), 1) for x, y in pairs)

    return tied, difference


def stacked(
    bars: list[NotatedBar], page: list[WrittenBar], headed: Collection[int], voice: list[Sound]
) -> Iterator[tuple[list[Sound], list[Sound]]]:
    """For each written bar, its notes with every verse's words, and a second verse's own notes."""
    starts, apart = sorted(headed), _words_apart(bars, page, voice)
    for _, group in groupby(page, lambda x: (bisect_right(starts, x.played[0]), len(x.played))):
        section = [(x.played, [_shapes(bars[i], voice, apart) for i in x.played]) for x in group]
        differs = [any(_words(each) != _words(turns[0]) for each in turns) for _, turns in section]
        is_numbered = False
        for (played, turns), own in zip(section, differs, strict=True):
            first = turns[0]
            # A chorus's words are printed once, and a verse's in full.
            lines = turns if own or 3 * sum(differs) > len(differs) else turns[:1]
            if lines[1:] and not is_numbered and all(map(_words, lines)):
                lines, is_numbered = [_numbered(x, n) for n, x in enumerate(lines, 1)], True
            main = [
                replace(
                    sound,
                    verses=tuple((n, x[at].underlay) for n, x in enumerate(lines, 1) if at in x),
                    only=int(at not in turns[-1]),
                )
                for at, sound in first.items()
            ]
            late = bars[played[-1]].start - bars[played[0]].start
            small = (
                replace(x, start=x.start - late, end=x.end - late, verses=((2, x.underlay),))
                for at, x in lines[-1].items()
                if at not in first
            )
            yield main, [replace(sound, only=2) for sound in small]


def _words_apart(bars: list[NotatedBar], page: list[WrittenBar], voice: list[Sound]) -> set[int]:
    """The onsets of each word that a second verse has a note of its own in.

    A word stays in one voice, or its hyphens would be drawn through its neighbours.
    """
    opens = (bool(x.underlay.text) and x.underlay.syllabic in ("single", "begin") for x in voice)
    words = dict(zip((x.start for x in voice), accumulate(map(int, opens)), strict=True))
    turns = [[_shapes(bars[i], voice) for i in x.played] for x in page if len(x.played) == 2]
    own = {words[x.start] for first, second in turns for at, x in second.items() if at not in first}
    return {x.start for _, second in turns for x in second.values() if words[x.start] in own}


def _words(shapes: dict[object, Sound]) -> list[object]:
    return [(at, x.underlay) for at, x in shapes.items()]


def _numbered(shapes: dict[object, Sound], verse: int) -> dict[object, Sound]:
    at, first = next(iter(shapes.items()))
    if not first.underlay.text[:1].isalpha() or first.underlay.syllabic not in ("single", "begin"):
        return shapes
    words = replace(first.underlay, text=f"{verse}. {first.underlay.text}")
    return shapes | {at: replace(first, underlay=words)}
