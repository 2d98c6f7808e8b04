import signal
import sys
from contextlib import contextmanager
from pathlib import Path
from subprocess import PIPE, Popen

import numpy as np
import pytest
from sample_song import CHART, sample_song

import descant
from descant import DescantError, audio
from descant.cli import main
from descant.cli.outputs import plan_outputs, save_files
from descant.files import claim_name
from descant.formats import add_part, as_score
from descant.music.notes import Notes
from descant.music.score import CONTINUATION, Part, Score
from descant.music.take import Span, Take
from descant.song.reading.recover import recover


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chart.txt").write_text(CHART)


def listed():
    return sorted(path.name for path in Path().iterdir())


def planned(*names, **options):
    with plan_outputs([*map(Path, names)], **options).claim(options.get("takes", 1)) as takes:
        return [[path.name for path in files] for files in takes]


def test_an_output_that_exists_gets_a_sibling_unless_forced():
    assert planned("out.mid", "out.png") == [["out.mid", "out.png"]]
    Path("out.png").touch()
    assert planned("out.mid", "out.png") == [["out-1.mid", "out-1.png"]]
    assert planned("out.mid", "out.png", force=True) == [["out.mid", "out.png"]]


def test_takes_are_numbered_around_what_exists():
    Path("out-2.mid").touch()
    assert planned("out.mid", takes=2) == [["out-1.mid"], ["out-3.mid"]]
    assert planned("out.mid", takes=2, force=True) == [["out-1.mid"], ["out-2.mid"]]


def test_a_name_is_held_while_it_is_written_with_no_file_in_its_place():
    with claim_name(Path("out.wav")) as first:
        assert not first.exists()
        assert planned("out.mid", "out.wav") == [["out-1.mid", "out-1.wav"]]
    assert planned("out.mid", "out.wav") == [["out.mid", "out.wav"]]
    assert listed() == ["chart.txt"]


# `descant render`, which stops in the middle of writing its file until it is given a line.
PAUSING = """
import pathlib
from descant.cli import main
write = pathlib.Path.write_bytes
pathlib.Path.write_bytes = lambda path, data: (write(path, data), input("writing\\n"))
main("render chart.txt -o out.mid".split())
"""


@contextmanager
def paused_command():
    with Popen([sys.executable, "-c", PAUSING], stdin=PIPE, stdout=PIPE, text=True) as command:
        assert command.stdout.readline() == "writing\n"
        yield command


def test_two_commands_at_once_with_one_output_give_two_files(capsys):
    with paused_command() as other:
        assert run("render chart.txt -o out.mid") == 0
        assert other.communicate("\n")[0] == "Saved out.mid\n"
    assert capsys.readouterr().out == "Saved out-1.mid\n"
    assert listed() == ["chart.txt", "out-1.mid", "out.mid"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such signals.")
@pytest.mark.parametrize(("name", "status"), [("SIGTERM", -15), ("SIGINT", 130)])
def test_a_signal_in_the_middle_of_a_write_leaves_nothing(name, status):
    with paused_command() as command:
        command.send_signal(signal.Signals[name])
        command.communicate("\n")
        assert command.returncode == status
    assert listed() == ["chart.txt"]


def test_no_two_outputs_share_a_name():
    assert planned("a.mid", f"../{Path.cwd().name}/a.mid") == [["a.mid"]]


def test_an_input_is_never_written_over():
    inputs = [Path("out-1.mid")]
    inputs[0].touch()
    Path("link.mid").symlink_to("out-1.mid")
    assert planned("out.mid", takes=2, force=True, inputs=inputs) == [["out-2.mid"], ["out-3.mid"]]
    with pytest.raises(DescantError, match="is an input"):
        planned("link.mid", force=True, inputs=inputs)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("out.doc", r"no \.doc files; choose from \.mid"),
        ("out", "no suffix"),
        ("gone/out.mid", "no folder gone"),
        (".", "is a folder"),
        ("out.lrc", "holds a vocal"),
    ],
)
def test_a_bad_output_is_found_before_any_work(name, cause):
    with pytest.raises(DescantError, match=cause):
        planned(name, has_vocal=False)


@pytest.mark.parametrize("name", ["out.mid", "out.musicxml"])
@pytest.mark.parametrize(("count", "ticks"), [(250_001, 1), (2, 960 * 9000)])
def test_nothing_is_saved_that_would_be_refused_when_read(name, count, ticks):
    starts = np.arange(count) * ticks
    score = Score((Part(Notes(starts, starts + ticks, *np.full((2, count), 60))),))
    with pytest.raises(DescantError, match=r"can't be saved\. It is past descant's limit"):
        score.save(name)
    assert listed() == ["chart.txt"]


def test_midi_is_kept_when_audio_fails(monkeypatch):
    def fail(*_):
        raise DescantError("No voice.")

    monkeypatch.setattr(audio, "write_audio", fail)
    files = {Path(name): sample_song() for name in ("a.wav", "a.mid", "b.wav", "b.mid")}
    with pytest.raises(DescantError, match="No voice"):
        save_files(files, audio.AudioOptions())
    assert {path.name for path in Path().iterdir()} == {"chart.txt", "a.mid", "b.mid"}


def run(command):
    with pytest.raises(SystemExit) as stop:
        main(command.split())
    return stop.value.code


def test_render_adjusts_a_chart(capsys):
    assert run("render chart.txt -o out.MID --transpose -2 --tempo 120") == 0
    score, plain = descant.read("out.MID"), descant.read("chart.txt")
    assert (score.parts[0].notes.pitch == plain.parts[0].notes.pitch - 2).all()
    assert score.seconds == pytest.approx(18)
    assert capsys.readouterr().out == "Saved out.MID\n"


def test_render_converts_karaoke_and_changes_the_voice():
    sample_song().save("song.kar")
    assert run("render song.kar -o out.mid -o out.txt --voice female") == 0
    score = descant.read("out.mid")
    assert {text.kind for text in score.texts} == {"lyric", "marker"}
    assert recover(score).voice == "female"
    assert "harbour lights" in Path("out.txt").read_text()


def test_render_hands_the_song_and_its_options_to_the_audio(monkeypatch):
    calls = []
    monkeypatch.setattr(audio, "write_audio", lambda *arguments: calls.append(arguments))
    sample_song().save("song.mid")
    assert run("render song.mid -o out.flac --vocal-only --hum") == 0
    [(song, _, options)] = calls
    assert song.lines == sample_song().lines
    assert options == audio.AudioOptions(vocal_only=True, hummed=True)


def test_render_takes_a_continued_song_as_the_piece(monkeypatch):
    played = []
    monkeypatch.setattr(audio, "write_audio", lambda music, *_: played.append(music))
    piece = add_part(as_score(sample_song()), Notes.of([(20_000, 21_000, 96, 80)]), CONTINUATION)
    Take(piece, 1, spans=(Span("onward", 19_200, 21_120),)).save("piece.mid")
    assert run("render piece.mid -o out.musicxml -o out.svg -o out.wav -o out.txt") == 0
    assert 96 in descant.read("out.musicxml").played().pitch
    assert "onward" in Path("out.svg").read_text("utf-8")
    assert played[0].parts == piece.parts
    assert "harbour lights" in Path("out.txt").read_text()


def test_render_reports_a_fault_in_one_line(capsys):
    assert run("render gone.mid -o out.mid") == 1
    assert capsys.readouterr().err == "Error: Can't read gone.mid. No such file or directory.\n"
