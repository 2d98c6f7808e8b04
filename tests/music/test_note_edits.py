"""Notes edited by hand, and passages taken from another version."""

from dataclasses import replace

import pytest
from sample_backings import BAND, QUARTER, piano
from sample_song import sample_song

from descant import DescantError
from descant.music.note_edits import (
    LEAD,
    NoteRow,
    played_rows,
    sung_rows,
    with_changes,
    with_notes,
    with_passage,
)
from descant.music.score import Event

BAR = 4 * QUARTER


def test_an_edit_touches_only_its_notes_and_twice_is_once():
    rows = played_rows(BAND.parts)
    old = rows[40]
    new = old._replace(pitch=old.pitch + 25, velocity=31)
    once = with_notes(BAND, [old], [new])
    assert set(played_rows(once.parts)) ^ set(rows) == {old, new}
    assert with_notes(once, [old], [new]) == once
    assert replace(once, parts=BAND.parts) == BAND


def test_a_key_is_let_go_before_it_is_struck_again_and_an_emptied_part_can_be_refilled():
    score = piano("C")
    bass = played_rows(score.parts)[0]
    again = with_notes(score, [], [bass._replace(start=QUARTER)])
    assert [x[:2] for x in played_rows(again.parts) if x.pitch == 36] == [(0, 480), (480, BAR)]
    emptied = with_notes(score, played_rows(score.parts), [])
    assert played_rows(with_notes(emptied, [], [bass]).parts) == [bass]


@pytest.mark.parametrize("note", [(-1, 9, 60, 9, 0), (9, 9, 60, 9, 0), (0, 9, 128, 9, 0)])
def test_a_note_that_midi_cannot_hold_is_refused(note):
    with pytest.raises(DescantError, match="A note must"):
        with_notes(BAND, [], [NoteRow(*note)])


def test_a_syllable_takes_the_notes_that_are_slurred_to_it_and_never_loses_its_last():
    song = sample_song()
    first, second, *_ = sung_rows(song.lines, LEAD)
    half = second._replace(start=second.start + 240, pitch=69, is_slurred=True)
    split = with_notes(song, [], [half])
    assert [(x.end - x.start, x.pitch) for x in split.lines[0].syllables[1].notes] == [
        (240, 67),
        (240, 69),
    ]
    assert split.lines[1:] == song.lines[1:]
    assert with_notes(split, [half], [second]) == song
    with pytest.raises(DescantError, match="Each syllable needs a note"):
        with_notes(song, [first], [])


def test_a_passage_brings_its_notes_and_its_pedalling():
    down = Event(0, 0, b"\xb0\x40\x7f")
    own, other = piano("C C C"), replace(piano("F G A"), events=(down,))
    mixed = with_passage(own, other, range(BAR, 2 * BAR))
    assert mixed.parts == piano("C G C").parts
    assert [(x.tick, x.data[2]) for x in mixed.events] == [(BAR, 127), (2 * BAR, 0)]


def test_changes_are_carried_over_but_for_those_in_some_ticks():
    carried = with_changes(piano("C G A"), piano("C C C"), piano("F D C"), range(BAR, 3 * BAR))
    assert carried.parts == piano("F G A").parts
