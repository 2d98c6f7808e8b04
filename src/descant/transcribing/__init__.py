"""A hummed or sung tune as a Score."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from descant import limits
from descant.analysis.keys import find_key
from descant.errors import DescantError, blaming, unknown
from descant.files import PathLike
from descant.formats.audio import read_samples
from descant.formats.midi.editing import checked_bpm
from descant.music.keys import Key, KeyChange
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.music.time import Tempo, TempoMap
from descant.transcribing.notes import RATE, PitchTrack, SungNotes
from descant.transcribing.rhythm import METERS, PULSES, Rhythm
from descant.transcribing.tuning import in_tune

_TICKS = 40  # in a pulse
_FEWEST_NOTES = 3


def transcribe(
    recording: PathLike,
    *,
    bpm: float | None = None,
    meter: str | None = None,
    key: str | None = None,
) -> Score:
    """The tune in a recording of one voice, hummed or sung, written in bars at one tempo.

    Args:
        recording: An audio file, such as a voice memo.
        bpm: Roughly the tempo that was sung, in quarter notes a minute. The score takes it.
        meter: "4/4", "3/4" or "6/8".
        key: The key to write it in, as in "F#m". The notes stay where they were sung.
    """
    with blaming("bpm"):
        bpm = bpm if bpm is None else checked_bpm(bpm)
    with blaming("key"):
        stated = Key.parse(key) if key else None
    with blaming("meter"):
        if meter and meter not in METERS:
            raise unknown("meter", meter, METERS)
    sung = SungNotes.of(PitchTrack.of(read_samples(recording, RATE, limit=limits.HEARD_SECONDS)))
    if len(sung.start) < _FEWEST_NOTES:
        raise DescantError(f"There is no tune in {recording}.")
    score = written(sung, Rhythm.of(sung.start, bpm, METERS.get(meter or "")))
    keys = (KeyChange(0, stated or find_key(score)),)
    return replace(score, keys=keys, title=Path(recording).stem)


def written(sung: SungNotes, rhythm: Rhythm) -> Score:
    start = rhythm.pulses
    held = start + (sung.end - sung.start) * rhythm.bpm / 60 * PULSES
    following = np.append(start[1:], np.iinfo(np.int32).max)
    end = np.minimum(6 * np.ceil(held / 6).astype(np.int64), following)
    end = np.where(following - end <= 6, following, end)
    velocity = np.rint(96 + 2 * sung.loudness).astype(np.int64)
    notes = Notes(_TICKS * start, _TICKS * end, in_tune(sung), velocity)
    tempo = TempoMap(_TICKS * PULSES, (Tempo.from_bpm(rhythm.bpm),))
    return Score((Part(notes, "Melody"),), tempo, (rhythm.meter,))
