"""A backing as a singer hears it: without its muted parts, with its beats, keys and sections."""

from collections.abc import Sequence
from dataclasses import replace

from descant.errors import DescantError
from descant.music.form.finding import find_form
from descant.music.form.sections import overridden, parse_sections
from descant.music.harmony.key import Key, local_keys
from descant.music.naming import find_parts
from descant.music.score import Score
from descant.music.song import Section


def muted(score: Score, mute: Sequence[str]) -> Score:
    """The score less the parts named, or numbered from 1 as `descant analyze` lists them."""
    silent = find_parts(score, mute)
    parts = tuple(part for i, part in enumerate(score.parts) if i not in silent)
    if not any(len(part.notes) for part in parts):
        raise DescantError("Every part is muted." if silent else "There are no notes in it.")
    return replace(score, parts=parts)


def keys_of(backing: Score, key: Key | None = None) -> tuple[Key, ...]:
    """The key in each bar: the one that the user names, or else the backing's own."""
    return (key,) * backing.grid.bars if key else local_keys(backing)


def sections_of(backing: Score, sections: str | None = None) -> tuple[Section, ...]:
    """The backing's form, with the bars that the user names, as in `chorus=13-20`, overridden."""
    given = parse_sections(sections or "", backing.grid.bars)
    return overridden(find_form(backing), given)
