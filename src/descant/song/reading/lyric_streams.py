"""Which of a file's lyric and text events are sung, and which of them belong together."""

import re
from collections import defaultdict

import numpy as np

from descant.music.score import Score, Text
from descant.song.reading.vocal_part import nearest

CHORD_NAME = re.compile(r"\W*[A-G][#b]?(m|maj|min|dim|aug|sus|add|M|\d|\+)*(/[A-G][#b]?)?\W*")
# Headers, chord cues, credits and addresses: whole events that nobody sings.
_UNSUNG = re.compile(
    r"^\s*[@%]|www\.|https?:|\w@\w|©|\(c\)|copyright|rights reserved|sequenced|karaoke by"
    r"|not for (broadcast|rental)|transmission of any kind",
    re.IGNORECASE,
)
_FEWEST_STRAYS = 8  # any fewer events are remarks, such as "Solo"


def lyric_streams(score: Score) -> list[list[Text]]:
    """The events of each kind on each track, fullest first. Streams that interleave are one."""
    groups: dict[tuple[str, int], list[Text]] = defaultdict(list)
    for event in filter(_is_sung, score.texts):
        groups[event.kind, event.track].append(event)
    streams = [_undoubled(events) for events in groups.values() if not _are_chords(events)]
    streams = sorted(filter(_letters, streams), key=lambda events: -len(set(_letters(events))))
    fullest, others = streams[:1], []
    for events in streams[1:]:
        if _interleave(fullest[0], events, score.ticks_per_quarter):
            fullest = [sorted(fullest[0] + events, key=lambda event: event.tick)]
        else:
            others.append(events)
    return fullest + others


def _is_sung(event: Text) -> bool:
    is_remark = event.kind == "text" and event.tick == 0 and re.match(r"\w\S* +\S", event.text)
    return event.kind != "marker" and not is_remark and not _UNSUNG.search(event.text)


def _letters(events: list[Text]) -> dict[int, str]:
    """The bare letters at each tick that has any."""
    bare = ((event.tick, re.sub(r"[\W_]", "", event.text).lower()) for event in events)
    return {tick: letters for tick, letters in bare if letters}


def _are_chords(events: list[Text]) -> bool:
    names = [event.text for event in events if event.text.strip()]
    return sum(bool(CHORD_NAME.fullmatch(name)) for name in names) > 0.7 * len(names) > 2


def _undoubled(events: list[Text]) -> list[Text]:
    """Merging tracks can leave every event in twice."""
    once = {(event.tick, re.sub(r"\W", "", event.text) or event.text): event for event in events}
    return list(once.values()) if len(once) < 0.7 * len(events) else events


def _interleave(events: list[Text], others: list[Text], ticks_per_quarter: int) -> bool:
    """Whether `others` are syllables that fill the gaps in `events`, and no second copy of them."""
    ours, theirs = _letters(events), _letters(others)
    if len(theirs) < _FEWEST_STRAYS or np.mean([len(text) for text in theirs.values()]) > 5:
        return False
    ticks, their_ticks = np.array(list(ours)), np.array(list(theirs))
    clashes = np.abs(ticks[nearest(their_ticks, ticks)] - their_ticks) < ticks_per_quarter / 5
    text, their_text = "".join(ours.values()), "".join(theirs.values())
    copied = [their_text[i : i + 12] in text for i in range(0, len(their_text), 12)]
    return bool(clashes.mean() < 0.1 and np.mean(copied) < 0.5)
