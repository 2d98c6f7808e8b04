"""Segments add up to the mix, and an edit leaves most of them as they were."""

from dataclasses import replace

import numpy as np
import pytest
from sample_backings import BAND, QUARTER, piano
from sample_song import sample_song

from descant.audio import RATE, AudioOptions, mix, stems
from descant.audio.segments import samples_of, segments_of
from descant.music.editing import splice
from descant.music.note_edits import LEAD, played_rows, sung_rows, with_notes
from descant.music.score import Event


def swelling_piano():
    """Its second segment is played far more softly, and its third at another volume."""
    score = piano("C Am F G C Am F G", bpm=120)
    notes = score.parts[0].notes
    velocity = np.where(notes.start // (12 * QUARTER) == 1, notes.velocity // 2, notes.velocity)
    part = replace(score.parts[0], notes=replace(notes, velocity=velocity))
    return replace(score, parts=(part,), events=(Event(23 * QUARTER, 0, b"\xb0\x07\x7f"),))


def envelope(samples):
    return np.sqrt((samples[: len(samples) // 4800 * 4800].reshape(-1, 9600) ** 2).mean(axis=1))


@pytest.mark.parametrize("music", [swelling_piano(), splice(BAND, [range(10, 16)]), sample_song()])
def test_segments_sound_like_the_whole(music):
    whole, segments = stems(music), segments_of(music, AudioOptions())
    for stem in {segment.stem for segment in segments}:
        wanted = getattr(whole, stem)
        added = np.zeros((len(wanted) + 20 * RATE, 2), np.float32)
        for one in (segment for segment in segments if segment.stem == stem):
            added[round(one.start * RATE) :][: len(samples_of(one))] += one.gain * samples_of(one)
        added = added[: len(wanted)]
        assert np.corrcoef(envelope(added), envelope(wanted))[0, 1] > 0.97
        assert mix.loudness(added) == pytest.approx(mix.loudness(wanted), abs=2.5)


def test_one_edited_note_changes_one_segment():
    def ids(music):
        return {segment.id for segment in segments_of(music, AudioOptions())}

    song = sample_song()
    for note in sung_rows(song.lines, LEAD)[9], played_rows(song.backing.parts)[30]:
        edited = with_notes(song, [note], [note._replace(pitch=note.pitch + 1)])
        assert len(ids(edited) - ids(song)) == 1
