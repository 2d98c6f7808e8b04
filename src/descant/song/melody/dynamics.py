"""How loudly each note is sung: a level for each line, and a shape within it. Both are hand-set."""

from collections.abc import Container
from dataclasses import replace

import numpy as np

from descant.music.song import VOCAL_VELOCITY, Line, Song

# All in MIDI velocities.
_LEVELS = {"verse": 82, "pre-chorus": 86, "chorus": 100, "bridge": 88}
_BUILD = {"pre-chorus": 10, "bridge": 10}  # from a section's first line to its last
_LAST_CHORUS = 5
_HEIGHT = 1.2  # a semitone above the line's mean
_STRESS = 6
_RUNNING_ON = -3  # the later notes of a melisma
_RELEASE = -3  # a line's last note


def with_dynamics(song: Song, new: Container[int], before: Song | None = None) -> Song:
    """The song with its `new` lines shaped. One that was sung `before` stays at that level."""
    lines, sections = list(song.lines), song.sung_sections
    choruses = [section for section in sections if section.kind == "chorus"]
    has_contrast = len({section.kind for section in sections}) > 1
    for section in sections:
        start = _LEVELS.get(section.kind, _LEVELS["verse"]) if has_contrast else VOCAL_VELOCITY
        start += _LAST_CHORUS * (section in choruses[1:][-1:])
        levels = np.linspace(start, start + _BUILD.get(section.kind, 0), len(section.lines))
        for index, level in zip(section.lines, levels, strict=True):
            if index in new:
                old = [note.velocity for note in before.lines[index].notes] if before else []
                lines[index] = _shaped(lines[index], float(np.mean(old or level)))
    return song.with_lines(lines)


def _shaped(line: Line, level: float) -> Line:
    """Louder on high notes and stressed syllables, around a mean of `level`."""
    rows = [(n.pitch, x.stress == 1, i > 0) for x in line.syllables for i, n in enumerate(x.notes)]
    shape = np.array(rows) @ [_HEIGHT, _STRESS, _RUNNING_ON]
    shape[-1] += _RELEASE
    velocities = iter(np.rint(level + shape - shape.mean()).clip(1, 127).astype(int).tolist())
    return line.with_tune(
        tuple(replace(note, velocity=next(velocities)) for note in x.notes) for x in line.syllables
    )
