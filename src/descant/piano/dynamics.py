"""Easing the dynamics across a seam, so that a change is a swell and not a jump."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from descant.music.notes import TimedNotes
from descant.piano.region import Region

EDGE_NOTES, EASED_NOTES = 10, 30  # on each side of a seam: that are compared, and that may change
TOLERANCE = 8  # of velocity. Pianists change by as much at one moment in three.

AnyRegion = TypeVar("AnyRegion", bound=Region)


def eased(region: AnyRegion, neighbour: TimedNotes) -> AnyRegion:
    """With its notes next to `neighbour`, which comes before or after, brought towards its level.

    They go only as far as the region's features allow.
    """
    notes, request = region.notes, region.request
    if not (len(notes) and len(neighbour)):
        return region
    away = slice(None, None, 1 if neighbour.start[0] < notes.start[0] else -1)
    own, theirs = notes[away], neighbour[away][::-1]
    step = theirs.velocity[:EDGE_NOTES].mean() - own.velocity[:EDGE_NOTES].mean()
    if abs(step) <= TOLERANCE:
        return region
    distance = abs(notes.start - own.start[0])
    ramp = (1 - distance / max(distance[away][:EASED_NOTES][-1], 1.0)).clip(0)
    change = np.sign(step) * (abs(step) - TOLERANCE / 2) * ramp / ramp[away][:EDGE_NOTES].mean()
    low, high = 1 + 60 * ("loud" in request.built_in), 127 - 68 * ("soft" in request.built_in)
    velocities = (np.rint(notes.velocity + x * change).astype(np.int64) for x in (1, 0.5))
    versions = [*(replace(notes, velocity=x.clip(low, high)) for x in velocities), notes]
    return replace(region, notes=min(versions, key=lambda x: len(request.misses(region.prime, x))))
