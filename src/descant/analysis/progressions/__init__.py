"""Chords from the chord model: for a melody, or for the sections of a song that has no tune yet."""

from descant.analysis.progressions.search import (
    Character,
    chord_model,
    chords_for,
    closing_kind,
    draw_progressions,
)

__all__ = ["Character", "chord_model", "chords_for", "closing_kind", "draw_progressions"]
