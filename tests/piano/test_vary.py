"""A variation keeps one voice, and all that is outside its bars."""

import pytest
from sample_backings import QUARTER

from descant import DescantError
from descant.music.note_edits import played_rows
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.piano.vary import vary

TUNE = [
    (i * QUARTER, (i + 1) * QUARTER, 72 + (0, 2, 4, 7, 9)[i * i // 7 % 5], 80) for i in range(24)
]
BASS = [(i * QUARTER, (i + 4) * QUARTER, (48, 43)[i // 4 % 2], 60) for i in range(0, 24, 4)]
INNER = [(start, end, pitch + 12, 50) for start, end, pitch, _ in BASS]


@pytest.mark.parametrize(("keep", "voice"), [("tune", TUNE), ("bass", BASS)])
def test_one_voice_stays_and_the_rest_of_those_bars_is_new(keep, voice):
    piece = Score((Part(Notes.of(TUNE + BASS + INNER).sorted()),))
    (take,) = vary(piece, bars="3-4", keep=keep, seed=1)
    old, new = ({row[:4] for row in played_rows(x.parts)} for x in (piece, take.music))
    assert new >= set(voice) and new - old and old - new
    assert all(8 * QUARTER <= start < 16 * QUARTER for start, *_ in old ^ new)
    assert len(take.music.parts) == 1 and not take.music.chords


def test_a_bare_melody_has_nothing_to_vary():
    with pytest.raises(DescantError, match="only one voice"):
        vary(Score((Part(Notes.of(TUNE)),)), bars=2)
