"""The manual's examples: all parse, those that need no data set run, and every link works."""

import re
import shlex
import shutil
import time
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pytest
import soundfile
import typer
from tiny_lyricist import save_tiny_model

import descant
from descant.cli import build_app
from descant.cli.console import EXIT_MISSED
from descant.evaluation.humming import hum
from descant.files import EXAMPLES
from descant.music.score import Part, Score
from descant.song.words import source
from descant.transcribing.notes import RATE

ROOT = Path(__file__).parent.parent
PAGES = {str(p.relative_to(ROOT)): p for p in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]}


def blocks(page, language=r"\w*"):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", PAGES[page].read_text("utf-8"), re.M | re.S)
    return [text for kind, text in fenced if re.fullmatch(language, kind)]


def commands(texts):
    lines = "\n".join(texts).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("descant ")]


@pytest.fixture(scope="module")
def users_files(tmp_path_factory):
    """The bundled examples, and the files that the manual supposes a user to have."""
    folder = tmp_path_factory.mktemp("manual")
    for examples in (EXAMPLES, ROOT / "docs" / "examples"):
        shutil.copytree(examples, folder, dirs_exist_ok=True)
    (chart,) = (text for text in blocks("docs/sheets.md") if text.startswith("title:"))
    sheet = next(text for text in blocks("docs/sheets.md") if text.startswith("[Verse 1]"))
    (folder / "chart.txt").write_text(chart)
    (folder / "mine.txt").write_text(sheet)
    (song,) = descant.write_song(folder / "backing.mid", lyrics=folder / "lyrics.txt", seed=1)
    song.save(folder / "song.mid")
    song.music.backing.save(folder / "my-backing.wav")
    Score((Part(song.music.notes[:30]),)).save(folder / "tune.mid")
    starts, pitches = np.arange(1, 9) / 2, np.array([60, 62, 64, 65, 67, 64, 62, 60])
    memo = hum(starts, starts + 0.5, pitches, "da", np.random.default_rng(1))
    soundfile.write(folder / "memo.m4a", memo / 10, RATE, format="WAV")
    font = distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")
    shutil.copy(font, folder / "MyBand.sf2")
    save_tiny_model(folder / "lyricist")
    return folder


@pytest.fixture
def among_users_files(users_files, tmp_path, monkeypatch):
    """A tiny lyrics model stands in for each one that would be downloaded."""
    shutil.copytree(users_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(source, "download", lambda *_: users_files / "lyricist")


def test_every_command_parses():
    root, typed = typer.main.get_command(build_app()), commands(b for p in PAGES for b in blocks(p))
    assert len(typed) > 30
    for arguments in typed:
        command = root
        while arguments and arguments[0] in getattr(command, "commands", ()):
            command = command.commands[arguments.pop(0)]
        assert not hasattr(command, "commands") or arguments[0].startswith("--"), arguments
        command.make_parser(typer.Context(command)).parse_args(arguments)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_shell_examples_run(among_users_files, run, page):
    for arguments in commands(blocks(page, "sh")):
        before = set(Path().iterdir())
        status, _, remarks = run(*arguments)
        assert status == 0 or (status == EXIT_MISSED and "--steer" in arguments), remarks
        assert len(set(Path().iterdir()) - before) >= arguments.count("-o")


@pytest.mark.parametrize(
    "page", ["api", "formats", "harmonies", "humming", "songs", "sound", "words"]
)
def test_python_examples_run(among_users_files, capsys, page):
    began = time.time()
    for code in blocks(f"docs/{page}.md", "python"):
        exec(code, {})
    assert capsys.readouterr().out or any(x.stat().st_mtime > began for x in Path().iterdir())


def test_links_lead_to_files():
    links = [
        page.parent / target
        for page in PAGES.values()
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    ]
    assert [link for link in links if not link.exists()] == []
