import struct

import pytest
from midi_files import meta, meter, midi, note, off, on, tempo, track

import descant
from descant import DescantError, DescantWarning
from descant.analysis.chords import find_chords
from descant.analysis.keys import find_key
from descant.song.reading.recover import recover

SCALE = [
    event
    for i, pitch in enumerate((60, 62, 64, 65, 67, 69, 71, 72, 67, 64, 60))
    for event in note(480 * i, 480 * (i + 1), pitch)
]


def times(score):
    played = score.played()
    return list(zip(played.start.round(6).tolist(), played.end.round(6).tolist(), strict=True))


def test_a_tempo_on_the_second_track_counts(load):
    assert times(load(midi(track(*note(0, 480)), track(tempo(0, 60))))) == [(0, 1)]


def test_a_late_first_tempo_and_stray_events(load):
    score = load(midi(track(tempo(480, 60), *note(0, 960), (864_000, (0xB0, 7, 100)))))
    assert times(score) == [(0, 1.5)]
    assert score.seconds == pytest.approx(1.5)
    assert score.grid.bars == 1


def test_velocity_zero_releases(load):
    assert times(load(midi(track(on(0), on(480, velocity=0))))) == [(0, 0.5)]


def test_overlapping_strokes_of_one_key(load):
    score = load(midi(track(*note(0, 960), *note(480, 1440))))
    assert score.parts[0].notes.end.tolist() == [960, 1440]
    assert times(score)[1] == (0.5, 1.5)


@pytest.mark.parametrize(
    "middle",
    [
        [off(480), on(480)],
        [on(480), off(480)],
        [off(480), off(480), on(480)],
        [off(480), on(480), off(480)],
    ],
)
def test_a_key_struck_again_as_it_is_released(load, middle):
    assert times(load(midi(track(on(0), *middle, off(960))))) == [(0, 0.5), (0.5, 1)]


def test_a_missing_release_leaves_no_stuck_note_and_shifts_no_other(load):
    score = load(midi(track(on(0), *note(480, 960), *note(1920, 2400), on(2400), off(48_000, 1))))
    assert score.parts[0].notes.end.tolist() == [960, 960, 2400, 4320]


def test_drum_hits_of_no_length_are_kept(load):
    [part] = load(midi(track(*note(0, 0, 36, 9), *note(480, 480, 36, 9)))).parts
    assert part.notes.end.tolist() == [1, 481]


def test_format_0_is_parted_by_channel_and_drums_stay_out_of_harmony(load):
    triad = [event for pitch in (48, 52, 55) for event in note(0, 1920, pitch, 1)]
    drums = [event for pitch in (42, 46, 49, 54) for event in note(0, 5280, pitch, 9)]
    score = load(midi(track((0, (0xC1, 24)), *SCALE, *triad, *drums), file_format=0))
    assert [(part.channel, part.program) for part in score.parts] == [(0, 0), (1, 24), (9, 0)]
    assert find_key(score).name == "C major"
    assert find_chords(score)[0].chord.root == 0


def test_format_2_plays_its_tracks_in_turn(load):
    score = load(midi(track(*note(0, 480)), track(*note(0, 480, 64)), file_format=2))
    assert times(score) == [(0, 0.5), (0.5, 1)]


def test_the_pedal_holds_notes(load):
    pedal = (0, (0xB0, 64, 127)), (1920, (0xB0, 64, 0))
    score = load(midi(track(*pedal, *note(0, 480), *note(960, 2880, 64))))
    assert times(score) == [(0, 2), (1, 3)]


@pytest.mark.parametrize("signature", [(8, 0), (3, 255), ()])
def test_an_impossible_key_signature(load, signature):
    assert find_key(load(midi(track(meta(0, 0x59, signature), *SCALE)))).name == "C major"


def test_values_above_127_are_clamped(load):
    score = load(midi(track((0, (0xB0, 7, 200)), on(0, velocity=255), off(480))))
    assert score.parts[0].notes.velocity.tolist() == [127]
    assert score.events[0].data == bytes((0xB0, 7, 127))


@pytest.mark.parametrize(("frames", "seconds"), [(25, 1.0), (29, 1001 / 1200)])
def test_smpte_time(load, frames, seconds):
    score = load(midi(track(tempo(0, 77), *note(1000, 2000)), division=(256 - frames) << 8 | 40))
    assert times(score)[0][0] == pytest.approx(seconds)


def test_a_very_fine_resolution(load):
    score = load(midi(track(*note(0, 14_000_000)), division=32_767))
    assert score.grid.bars == 107


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_western_text_is_read_right(load, encoding):
    name, lyric = meta(0, 3, "Flûte".encode(encoding)), meta(0, 5, "café’s\r".encode(encoding))
    score = load(midi(track(name, lyric, *SCALE)))
    assert (score.parts[0].name, score.texts[0].text) == ("Flûte", "café’s\r")


@pytest.mark.parametrize(
    "raw",
    ["Flûte".encode("cp1252"), "Голос".encode("cp1251"), "ピアノ".encode("sjis"), b"\x81\xff"],
)
def test_text_in_any_code_page_survives_saving(load, saved, raw):
    score = load(midi(track(meta(0, 3, raw), meta(0, 5, raw), *SCALE)))
    assert saved(score).read_bytes().count(bytes([len(raw)]) + raw) == 2


def test_a_pickup_bar(load):
    score = load(midi(track(meter(0, 1, 4), meter(480, 4, 4), *SCALE)))
    assert score.grid.bar_ticks.tolist()[:3] == [0, 480, 2400]


def test_six_eight_and_no_meter(load):
    grid = load(midi(track(meter(0, 6, 8), *SCALE))).grid
    assert (grid.bar_ticks[1], grid.downbeats[1]) == (1440, 2)
    grid = load(midi(track(*SCALE))).grid
    assert (grid.bar_ticks[1], grid.downbeats[1]) == (1920, 4)


def test_impossible_tempos_and_meters_are_passed_over(load):
    score = load(midi(track(meta(0, 0x51, (0, 0, 0)), meta(0, 0x58, (0, 200)), *note(0, 1920))))
    assert (score.seconds, score.grid.bars) == (2, 1)


def test_lyrics_with_no_spaces_are_not_one_word(load):
    lyrics = [meta(480 * i, 5, text) for i, text in enumerate([b"ly", b"rics", b"bug"])]
    song = recover(load(midi(track(*lyrics, *SCALE[:6]))))
    assert song.lines[0].text == "lyrics bug"


def test_a_marker_on_a_sung_note_keeps_its_lyric(load):
    texts = meta(0, 6, b"Verse"), meta(0, 5, b"one "), meta(480, 5, b"day "), meta(480, 6, b"B")
    assert recover(load(midi(track(*texts, *SCALE[:4])))).lines[0].text == "one day"


def test_remarks_in_text_events_are_not_sung(load):
    remarks = [meta(480 * i, 1, b"Now you hear the next note") for i in range(8)]
    assert recover(load(midi(track(*remarks, *SCALE)))) is None


PLAIN = midi(track(*SCALE), track(*note(0, 480, 40, 1)))
RIFF_BODY = b"RMIDdata" + struct.pack("<I", len(PLAIN)) + PLAIN + b"LIST\4\0\0\0INFO"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "data",
    [
        b"RIFF" + struct.pack("<I", len(RIFF_BODY)) + RIFF_BODY,
        bytes(128) + PLAIN,
        PLAIN[:14] + b"Junk\0\0\0\3abc" + PLAIN[14:],
        PLAIN + b"\x1a\x1a\0 end of file",
        PLAIN[:18] + struct.pack(">I", 7) + PLAIN[22:],
        PLAIN[:18] + struct.pack(">I", 2**31) + PLAIN[22:],
        midi(track(*SCALE, end=b""), track(*note(0, 480, 40, 1), end=b"")),
        midi(track((0, (0xF2, 1, 1)), (0, (0xF8,)), *SCALE), track(*note(0, 480, 40, 1))),
    ],
    ids=["riff", "macbinary", "chunk", "tail", "short", "long", "unclosed", "real-time"],
)
def test_wrappers_and_clutter(load, data):
    assert load(data, "other.rmi").parts == load(PLAIN).parts


def test_running_status_outlives_a_meta_event(load):
    assert times(load(midi(track(on(0), meta(0, 1, b"x"), (480, (60, 0)))))) == [(0, 0.5)]


def test_a_file_cut_short_gives_its_notes_or_says_so(load):
    with pytest.warns(DescantWarning, match="cut short"):
        assert len(load(PLAIN[:70]).parts[0].notes) >= 5
    for length in (9, 24):
        with pytest.raises(DescantError, match="cut short"):
            load(PLAIN[:length])


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.mid", b"", "empty"),
        ("a.mid", b"just some words", "isn't a MIDI file"),
        ("a.mid", b"<!DOCTYPE html><html></html>", "not a MusicXML score"),
        ("a.mid", midi(track(*SCALE), division=0), "header"),
        ("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "isn't MIDI, MusicXML or a chord chart"),
        ("a.wav", b"RIFF\0\0\0\0WAVEfmt ", "It is audio"),
        ("a.mid", b"ID3\x03\0\0\0", "It is audio"),
        ("a.m4a", b"\0\0\0\x20ftypM4A ", "It is audio"),
    ],
    ids=range(8),
)
def test_the_wrong_kind_of_file_is_named(load, name, data, cause):
    with pytest.raises(DescantError, match=f"{name}.*{cause}"):
        load(data, name)


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(DescantError, match="No such file"):
        descant.read(tmp_path / "gone.mid")
    with pytest.raises(DescantError, match="Can't read"):
        descant.read(tmp_path)
