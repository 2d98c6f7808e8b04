"""Hummed tunes, through the real pitch tracker."""

import json

import anyio
import av
import numpy as np
import pytest
import soundfile
from mcp import Client

import descant
from descant import DescantError, DescantWarning, limits
from descant.analysis import Analysis
from descant.evaluation.humming import STYLES, hum
from descant.mcp import server_for
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.song.revise import open_song
from descant.transcribing.notes import RATE, SungNotes
from descant.transcribing.rhythm import PULSES, Rhythm
from descant.transcribing.tuning import in_tune

pytestmark = pytest.mark.filterwarnings("error::descant.DescantWarning")

# Four bars in G major, after a pickup of one beat.
PITCHES = np.array([55, 55, 57, 59, 62, 64, 62, 59, 57, 57, 59, 60, 59, 57, 55])
LENGTHS = np.array([1, 1.5, 0.5, 1, 1, 1.5, 0.5, 2, 1, 0.5, 0.5, 1, 0.5, 0.5, 3])
QUARTERS = 3 + np.cumsum(LENGTHS) - LENGTHS


def hummed(style="da", starts=0.6 * QUARTERS):
    ends = np.append(starts[1:], starts[-1] + 1.8)
    sound = hum(starts, ends, PITCHES, style, np.random.default_rng(1))
    return 0.5 * sound / abs(sound).max()


def saved(folder, samples):
    soundfile.write(folder / "memo.wav", samples, RATE, "FLOAT")
    return folder / "memo.wav"


@pytest.fixture(scope="module")
def memo(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("memo"), hummed())


def assert_is_the_tune(score):
    (part,) = score.parts
    assert part.notes.pitch.tolist() == PITCHES.tolist()
    assert (part.notes.start / score.ticks_per_quarter).tolist() == QUARTERS.tolist()
    assert score.keys[0].key.name == "G major"
    assert score.tempo.tempos[0].bpm == pytest.approx(100, abs=1)


@pytest.mark.parametrize("style", ["legato", "da"])
def test_a_tune_is_written_with_its_repeated_notes_key_tempo_and_pickup(tmp_path, style):
    assert_is_the_tune(descant.transcribe(saved(tmp_path, hummed(style))))


def test_a_quiet_tune_is_heard_after_a_loud_knock(tmp_path):
    knock = np.random.default_rng(0).normal(0, 0.3, RATE // 2)
    assert_is_the_tune(descant.transcribe(saved(tmp_path, np.append(knock, hummed() / 20))))


@pytest.mark.parametrize(("name", "codec"), [("memo.m4a", "aac"), ("memo.webm", "libopus")])
def test_the_command_reads_what_phones_save(tmp_path, run, name, codec):
    with av.open(tmp_path / name, "w") as file:
        stream = file.add_stream(codec, 48_000, layout="mono")
        frame = av.AudioFrame.from_ndarray(hummed().astype(np.float32)[None], "fltp", "mono")
        frame.rate = RATE
        file.mux([*stream.encode(frame), *stream.encode()])
    outputs = ["-o", tmp_path / "tune.mid", "-o", tmp_path / "tune.musicxml"]
    status, said, _ = run("transcribe", tmp_path / name, *outputs)
    assert status == 0 and "15 notes in 5 bars of 4/4, in G major at 100 bpm" in said
    assert_is_the_tune(descant.read(tmp_path / "tune.mid"))
    assert descant.read(tmp_path / "tune.musicxml").parts[0].notes.pitch.tolist() == [*PITCHES]


def test_an_assistant_can_transcribe(memo):
    async def call():
        async with Client(server_for(memo.parent)) as client:
            asked = {"file": memo.name, "output": "tune.mid", "pickup": 1, "meter": "4/4"}
            return (await client.call_tool("transcribe", asked)).structured_content["result"]

    (result,) = anyio.run(call)
    assert "G major" in result["heard"]
    assert_is_the_tune(descant.read(memo.parent / result["file"]))


def test_what_the_user_states_is_kept_in_later_work(memo, tmp_path):
    descant.transcribe(memo, bpm=104, meter="3/4", pickup=0, key="Em").save(tmp_path / "tune.mid")
    song = open_song(tmp_path / "tune.mid", None)
    assert song.notes.start[0] == 0 and song.notes.pitch.tolist() == PITCHES.tolist()
    assert song.backing.tempo.tempos[0].bpm == pytest.approx(104, abs=0.01)
    assert song.backing.grid.bar_quarters[:3].tolist() == [0, 3, 6]
    assert Analysis.of_song(song).key.name == "E minor"


def test_a_singer_who_sinks_by_a_tone_stays_in_the_first_key():
    meant = np.tile(PITCHES, 3)
    starts = np.arange(len(meant)) / 2
    sung = meant + 0.3 - np.linspace(0, 2, len(meant))
    assert in_tune(SungNotes(starts, starts + 0.5, sung, 0 * starts)).tolist() == meant.tolist()


def test_accidentals_and_a_change_of_key_are_no_drift():
    meant = np.r_[PITCHES, 61, 62, 58, 59, PITCHES, PITCHES + 1, PITCHES + 1]
    starts = np.arange(len(meant)) / 2
    sung = SungNotes(starts, starts + 0.5, meant + 0.2, 0 * starts)
    assert in_tune(sung).tolist() == meant.tolist()


@pytest.mark.parametrize(
    ("numerator", "lengths"),
    [
        (3, [2, 1, 1.5, 0.5, 1, 2, 1, 3]),
        (6, [1, 0.5, 1, 0.5, 0.5, 0.5, 0.5, 1.5]),
        (4, [2, 1 / 3, 1 / 3, 1 / 3, 1, 1.5, 0.5, 2]),
    ],
)
def test_meters_and_triplets_are_found_while_the_singer_slows(numerator, lengths):
    lengths = np.tile(lengths, 4)
    seconds = np.cumsum([0, *lengths * np.linspace(0.52, 0.6, len(lengths))])
    rhythm = Rhythm.of(seconds + np.random.default_rng(0).normal(0, 0.01, len(seconds)))
    assert rhythm.meter.numerator == numerator
    assert rhythm.pulses.tolist() == np.rint(np.cumsum([0, *lengths]) * PULSES).tolist()


def test_free_time_gets_a_note(tmp_path):
    starts = np.cumsum(np.random.default_rng(0).lognormal(-0.7, 0.35, len(PITCHES)))
    with pytest.warns(DescantWarning, match="No steady beat.*bpm"):
        score = descant.transcribe(saved(tmp_path, hummed(starts=starts)))
    assert score.parts[0].notes.pitch.tolist() == PITCHES.tolist()


def test_a_voice_among_instruments_gets_a_note(tmp_path):
    voice = hummed()
    chord = sum(hz * np.arange(len(voice)) / RATE % 1 - 0.5 for hz in (98, 123.5, 147, 294))
    with pytest.warns(DescantWarning) as notes:
        descant.transcribe(saved(tmp_path, voice + chord * voice.std() / chord.std()))
    assert "has instruments" in str(notes[0].message)


def speech():
    """Syllables whose pitch never stops sliding."""
    time = np.arange(4 * RATE) / RATE
    phase = 2 * np.pi * np.cumsum(150 * 2 ** (-0.35 * (4 * time % 1))) / RATE
    return 0.2 * sum(np.sin(k * phase) / k for k in range(1, 12)) * (4 * time % 1 < 0.8)


@pytest.mark.parametrize(
    ("sound", "message"),
    [
        (lambda: np.zeros(RATE), "is silent"),
        (lambda: np.random.default_rng(0).normal(0, 0.1, 3 * RATE), "no sound with a pitch"),
        (lambda: np.linspace(0, 1, 20), "no sound with a pitch"),
        (lambda: hummed()[: 3 * RATE], "fewer than 3 notes"),
        (speech, "sounds like speech"),
    ],
)
def test_what_holds_no_tune_is_refused(tmp_path, run, sound, message):
    status, _, said = run("transcribe", saved(tmp_path, sound()), "-o", tmp_path / "tune.mid")
    assert status == 1 and message in said and not (tmp_path / "tune.mid").exists()


def test_a_file_that_is_cut_short_or_too_long_is_refused(memo, tmp_path, monkeypatch):
    (tmp_path / "cut.wav").write_bytes(memo.read_bytes()[:400_000])
    with pytest.raises(DescantError, match="cut short"):
        descant.transcribe(tmp_path / "cut.wav")
    monkeypatch.setattr(limits, "HEARD_SECONDS", limits.Limit(5, "seconds"))
    with pytest.raises(DescantError, match="limit of 5 seconds"):
        descant.transcribe(memo)


@pytest.mark.parametrize("asked", [{"bpm": 0}, {"meter": "5/4"}, {"pickup": 0.3}, {"key": "H"}])
def test_a_wrong_option_is_refused_before_the_file_is_read(asked):
    with pytest.raises(DescantError) as refusal:
        descant.transcribe("missing.m4a", **asked)
    assert {refusal.value.option} == set(asked)


def test_the_measures_of_a_plain_tune_are_high(tmp_path, run):
    rows = np.c_[480 * QUARTERS, 480 * (QUARTERS + LENGTHS), [50, *PITCHES[1:]], 0 * PITCHES + 80]
    twice = Notes.of(np.r_[rows, rows + np.array([7680, 7680, 0, 0])])
    Score((Part(twice),)).save(tmp_path / "tune.mid")
    (tmp_path / "key_audio.txt").write_text("0 16 G:maj")
    figures = json.loads(run("evaluate", "humming", tmp_path, "--jobs", 1, "--json")[1])
    assert min(figures[x] for x in ("notes", "key", "tempo", "note_values", "bar_lines")) > 0.8
    assert sum(figures.get(f"notes_{style}") == figures["notes"] for style in STYLES) == 1
