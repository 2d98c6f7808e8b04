"""Where a prime ends, what it may be given as, and the bars that it shares with `analyze`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sample_song import sample_song

import descant
from descant import DescantError, DescantWarning
from descant.analysis import Analysis
from descant.files import EXAMPLES
from descant.formats import as_score, read_record, recorded_take
from descant.formats.midi.writer import midi_bytes
from descant.music.score import Score
from descant.music.take import Span, Take
from descant.music.time import Meter, Tempo
from descant.piano.piece import Piece
from descant.piano.prime import Prime

FAULTS = Path(__file__).parents[1] / "faults/midi"
NOCTURNE, POP = (descant.read(EXAMPLES / name) for name in ("prime.mid", "pop-prime.mid"))

pytestmark = pytest.mark.filterwarnings("ignore:Left out")


def late(score, ticks):
    (part,) = score.parts
    notes = replace(part.notes, start=part.notes.start + ticks, end=part.notes.end + ticks)
    return replace(score, parts=(replace(part, notes=notes),))


@pytest.mark.parametrize(
    "score",
    [late(POP, 170), replace(POP, meters=(Meter(0, 1, 4),)), NOCTURNE],
    ids=["a click that starts off the beat", "a bar a beat", "free time"],
)
def test_bars_are_those_that_analyze_finds(score):
    lines = Analysis.of(score).grid.bar_ticks
    (take,) = descant.continue_piece(score, from_bar=3, bars=2, seed=1, search=False)
    assert lines[4] != score.grid.bar_ticks[4]
    assert (take.spans[-1].start_tick, take.spans[-1].end_tick) == (lines[2], lines[4])


def test_a_click_that_starts_off_the_beat_is_kept_to_and_its_bars_stay_with_the_take(tmp_path):
    score, path = late(POP, 170), tmp_path / "take.mid"
    lines, bar = Analysis.of(score).grid.bar_ticks, 4 * POP.ticks_per_quarter
    (take,) = descant.continue_piece(score, bars=2, seed=1, search=False)
    assert not ((take.music.parts[-1].notes.start - lines[1]) % (bar // 16)).any()
    take.save(path)
    assert descant.read(path).own_grid.bar_ticks.tolist() == [lines[0] + i * bar for i in range(11)]
    moved = descant.read(path).with_parts(late(score, -170).parts + take.music.parts[1:])
    path.write_bytes(midi_bytes(moved))  # as a DAW would, which leaves the record as it was
    assert descant.read(path).own_grid is None


@pytest.mark.parametrize("name", ["bar-8-rests.mid", "played-to-a-click.mid"])
def test_a_prime_that_ends_after_bar_8_leaves_no_stubs_and_goes_on_at_bar_9(name):
    score = descant.read(FAULTS / name)
    line = float(score.tempo.seconds(32 * score.ticks_per_quarter))
    for prime in Prime.of(score, from_bar=9), Prime.of(score, from_seconds=line):
        assert prime.next_onset == line
        assert prime.notes.start.max() < line - 0.1


def test_a_prime_ends_where_it_is_cut_with_the_pedal_up():
    prime, whole = Prime.of(NOCTURNE, from_seconds=10.2), NOCTURNE.played()
    assert np.array_equal(prime.notes.pitch, whole.pitch[whole.start < 10.15])
    assert prime.notes.end.max() == pytest.approx(10.2, abs=0.05)
    assert prime.score.events[-1].data[1:] == bytes((64, 0))
    assert Prime.of(NOCTURNE, from_seconds=NOCTURNE.seconds).score is NOCTURNE


@pytest.mark.parametrize(
    ("options", "option"),
    [
        ({"from_bar": 0}, "from_bar"),
        ({"from_seconds": float("nan")}, "from_seconds"),
        ({"from_bar": 2, "from_seconds": 3}, "from_seconds"),
        ({"track": "Tuba"}, "track"),
        ({"key": "X"}, "key"),
        ({"range": "high"}, "range"),
        ({"steer": "loud,soft"}, "steer"),
        ({"bars": 0}, "bars"),
        ({"check": "mine.py"}, "check"),
    ],
)
def test_a_refusal_carries_the_option_at_fault(options, option):
    with pytest.raises(DescantError) as refusal:
        descant.continue_piece(POP, **options)
    assert refusal.value.option == option


def test_notes_that_are_left_out_are_named(run, tmp_path):
    melody, out = FAULTS / "melody.mid", tmp_path / "out.mid"
    with pytest.warns(DescantWarning, match=r"Left out from bar 5 on.* notes of Melody"):
        descant.continue_piece(melody, from_bar=5, notes=1)
    said = run("continue", melody, "--from-bar", 1, "--range", "C2-C4", "--notes", 1, "-o", out)
    assert "Left out from bar 1 on, where the new notes take over: 25 notes of Melody." in said[2]
    assert "descant fill" in said[2] and "descant accompany" in said[2]
    assert not Prime.of(melody, from_bar=Analysis.of(as_score(melody)).grid.bars + 1).left_out


def test_a_take_goes_on_as_its_file_does(tmp_path):
    (first,) = descant.continue_piece(POP, "soft", notes=5, seed=1)
    first.save(path := tmp_path / "first.mid")
    (from_take,), (from_file,) = (descant.continue_piece(x, notes=5, seed=2) for x in (first, path))
    assert from_take.music.played() == from_file.music.played()
    assert from_take.spans == from_file.spans
    assert [(x.name, x.is_new) for x in from_take.spans[1:]] == [("A", False), ("B", True)]
    assert "soft" in from_take.spans[1].holds


def test_going_on_from_a_song_gives_a_piece(run, tmp_path):
    (take,) = descant.continue_piece(sample_song(), notes=5, seed=1)
    take.save(out := tmp_path / "out.mid")
    saved = descant.read(out)
    assert isinstance(take.music, Score)
    assert [part.name for part in saved.parts[-2:]] == ["Vocal", "Continuation"]
    assert "song" not in read_record(saved)
    assert set(recorded_take(saved).models) == {"piano", "piano-steering"}
    status, _, error = run("continue", out, "-o", tmp_path / "out.lrc")
    assert (status, "holds a vocal" in error) == (1, True)


@pytest.mark.parametrize(
    ("from_bar", "expected"),
    [
        (2, [("prime", 1)]),
        (4, [("prime", 2), ("A", 3)]),
        (None, [("prime", 2), ("A", 4), ("B", 8)]),
    ],
)
def test_earlier_spans_are_kept_up_to_the_new_one(from_bar, expected):
    bar = 4 * POP.ticks_per_quarter
    bars = ("prime", 0, 2), ("A", 2, 4), ("ending", 4, 8)
    own = replace(POP, parts=(replace(POP.parts[0], name="Continuation"),))
    take = Take(own, 0, spans=tuple(Span(name, a * bar, b * bar) for name, a, b in bars))
    piece = Piece.after(Prime.of(take, from_bar=from_bar), keep_spans=True)
    assert [(span.name, span.end_tick / bar) for span in piece.earlier] == expected


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_after_a_long_chord_or_a_rest_the_music_goes_on_at_the_bar_line(tmp_path, seed):
    (chart := tmp_path / "chart.txt").write_text("Time: 3/4\n| Am | E7 | N.C. | C |")
    for prime, bar in (chart, 4), (FAULTS / "bar-8-rests.mid", 9):
        (take,) = descant.continue_piece(prime, from_bar=bar, notes=3, seed=seed)
        assert take.music.parts[-1].notes.start[0] == take.spans[-1].start_tick


def test_a_track_can_be_given_as_a_number():
    assert Prime.of(EXAMPLES / "backing.mid", 2).heard == (1,)


def test_a_part_that_came_in_after_the_cut_leaves_no_empty_staff(tmp_path):
    second = replace(late(POP, 8 * POP.ticks_per_quarter).parts[0], name="Flute", channel=5)
    (take,) = descant.continue_piece(POP.with_parts([*POP.parts, second]), from_bar=2, notes=3)
    take.save(tmp_path / "take.musicxml")
    assert "Flute" not in (tmp_path / "take.musicxml").read_text()


def test_a_later_tempo_adds_no_silent_bars_to_a_shorter_take(tmp_path):
    tempos = *POP.tempo.tempos, Tempo(28 * POP.ticks_per_quarter, 900_000)
    slowing = replace(POP, tempo=replace(POP.tempo, tempos=tempos))
    descant.continue_piece(slowing, from_bar=2, bars=1, seed=1)[0].save(tmp_path / "take.mid")
    assert descant.read(tmp_path / "take.mid").grid.bars == 2


def test_typed_chords_stop_at_the_cut_and_the_key_asked_for_follows(tmp_path):
    chart = FAULTS.parent / "charts/colour-chords.txt"
    (take,) = descant.continue_piece(chart, from_bar=5, bars=1, key="Ebm", seed=1)
    take.save(tmp_path / "take.mid")
    score, cut = descant.read(tmp_path / "take.mid"), take.spans[-1].start_tick
    assert [span.chord.symbol() for span in score.chords] == ["G", "D/F#", "Em7", "Cadd9"]
    assert [(x.tick, x.key.name) for x in score.keys] == [(0, "G major"), (cut, "Eb minor")]
