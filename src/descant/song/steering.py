"""Vocal features as users ask for them, for a song or its sections, and those of each line."""

import re
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

from descant.errors import DescantError, unknown
from descant.music.sections import SUNG_KINDS, section_kind
from descant.music.song import Song
from descant.song.melody.features import FEATURES, VocalFeature
from descant.steering.feature import look_up, split_names

WHOLE_SONG = "song"  # in place of a section's name

Steer = str | Iterable[str] | Mapping[str, str | Iterable[str]]
Steering = Mapping[str, tuple[VocalFeature, ...]]  # by section; the whole song's come first
LineFeatures = Mapping[int, tuple[VocalFeature, ...]]  # by index in `Song.lines`

_ANYWHERE: Any = None  # no vocal threshold depends on the passage
_NEVER_TOGETHER = {"more-notes", "long-notes"}  # in real songs; only a gabble could be both


def parse_steer(steer: Steer) -> Steering:
    """From `higher`, `chorus=higher,long-notes` or `{"chorus": ["higher", "long-notes"]}`."""
    names: dict[str, list[str]] = {WHOLE_SONG: []}
    for section, own in steer.items() if isinstance(steer, Mapping) else _typed_pairs(steer):
        if (section := " ".join(section.lower().split())) != WHOLE_SONG:
            _kind(section)
        names.setdefault(section, []).extend(split_names(own))
    steering = {
        section: tuple(look_up(name, FEATURES) for name in dict.fromkeys(own))
        for section, own in names.items()
        if own
    }
    for features in steering.values():
        for one, other in combinations(features, 2):
            if clash(one, other):
                raise DescantError(f"A line can't be both {one.name} and {other.name}.")
    return steering


def line_features(song: Song, steering: Steering) -> LineFeatures:
    """Where two features of a line exclude each other, the later one wins."""
    features = dict.fromkeys(range(len(song.lines)), tuple[VocalFeature, ...]())
    for section, new in steering.items():
        for i in features if section == WHOLE_SONG else lines_in(song, section):
            kept = (old for old in features[i] if not any(clash(old, one) for one in new))
            features[i] = tuple(dict.fromkeys((*kept, *new)))
    return features


def lines_in(song: Song, name: str) -> list[int]:
    """The lines of every section of a kind, as in `chorus`, or of one, as in `verse 2`."""
    kind = _kind(name)
    if not (found := [section for section in song.sung_sections if section.kind == kind]):
        kinds = dict.fromkeys(section.kind for section in song.sung_sections)
        raise DescantError(f"This song has no {kind}. Its sung sections are: {', '.join(kinds)}.")
    if not (digits := re.search(r"\d{1,6}", name)):
        return [line for section in found for line in section.lines]
    if not 1 <= (number := int(digits[0])) <= len(found):
        raise DescantError(f"This song has no {kind} {number}: the last is {found[-1].name}.")
    return list(found[number - 1].lines)


def _typed_pairs(typed: str | Iterable[str]) -> Iterable[tuple[str, str]]:
    """Each feature with its section, which holds until the next one or a semicolon."""
    for group in ";".join([typed] if isinstance(typed, str) else typed).split(";"):
        section = WHOLE_SONG
        for item in group.split(","):
            if len(halves := re.split("[=:]", item, maxsplit=1)) == 2:
                section = halves[0].strip()
                if not split_names(halves[1]):
                    raise DescantError(f"Name a feature for the {section}: {section}=higher.")
            yield section, halves[-1]


def clash(one: VocalFeature, other: VocalFeature) -> bool:
    """Whether no line can have both."""
    return one.excludes(other, _ANYWHERE) or {one.name, other.name} == _NEVER_TOGETHER


def _kind(name: str) -> str:
    kind = section_kind(name)
    if not (kind and re.fullmatch(r"\W*\w+(?:[- ]?chorus)?\W*\d*\W*", name.lower())):
        raise unknown("sung section", name, SUNG_KINDS)
    return kind
