"""Each feature through the API, the command line and the studio, at two sizes."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

import descant
from benchmarks.page import Page
from benchmarks.timing import mean_seconds, python
from descant.analysis import analyze
from descant.studio.model_edits import Models
from descant.studio.server import studio_app
from descant.studio.studio import Studio
from descant.web.app import Address

STEER = "soft,in-key"
# How many retries a search needs is chance, so each size is a mean over seeds.
USUAL_SEEDS, LARGE_SEEDS = 8, 2

# Each takes the inputs and a seed.
CALLS = {
    "`read`": lambda x, _: descant.read(x.song),
    "`analyze`": lambda x, _: analyze(x.backing),
    "`continue_piece`": lambda x, seed: descant.continue_piece(x.prime, notes=x.notes, seed=seed),
    "The same, two features": lambda x, seed: descant.continue_piece(
        x.prime, STEER, notes=x.notes, seed=seed
    ),
    "An ending": lambda x, seed: descant.continue_piece(x.prime, notes=1, ending=True, seed=seed),
    "`compose`": lambda x, seed: descant.compose(x.plan, seed=seed),
    "`redo_section`": lambda x, seed: descant.redo_section(x.piece, "1", seed=seed),
    "`write_song`, words given": lambda x, seed: descant.write_song(
        x.backing, lyrics=x.lyrics, seed=seed
    ),
    "`revise`, a line's tune": lambda x, seed: descant.revise(
        x.song, line=2, redo="tune", seed=seed
    ),
    "`revise`, a line's words": lambda x, seed: descant.revise(
        x.song, line=2, redo="words", seed=seed
    ),
}
COMMANDS = {
    "`analyze`": "analyze {x.backing}",
    "`render` to MusicXML": "render {x.song} -o {out}.musicxml",
    "`render` to a picture": "render {x.song} -o {out}.png",
    "`render` to WAV": "render {x.song} -o {out}.wav",
    "`continue`, two features": "continue {x.prime} --steer {steer} --notes {x.notes} {take}",
    "`continue` to WAV": "continue {x.prime} --notes {x.notes} {take} -o {out}.wav",
    "`compose`": "compose {x.plan} {take}",
    "`sing --lyrics`": "sing {x.backing} --lyrics {x.lyrics} {take}",
    "`sing --about`, to WAV": "sing {x.backing} --about rain {take} -o {out}.wav",
    "`revise`": "revise {x.song} --line 2 --redo tune {take}",
}
# Each takes a page, the inputs and a seed.
JOURNEYS = {
    "Open a song": lambda page, x, _: page.open("song", x.song),
    "Open a prime, get four takes": lambda page, x, seed: page.edit(
        "piano", x.prime, type="continue", steer=STEER.split(","), notes=x.notes, seed=seed
    ),
    "Open a backing, write a song": lambda page, x, seed: page.edit(
        "song", x.backing, type="write", lyrics=x.lyrics.read_text(), seed=seed
    ),
    "Open a song, redo a line": lambda page, x, seed: page.edit(
        "song", x.song, type="revise", line=2, redo="tune", seed=seed
    ),
}


def api(usual, large):
    return _rows("API, models loaded", CALLS, usual, large)


def command_line(usual, large):
    def run(command, x):
        names = {"x": x, "steer": STEER, "out": x.song.with_name("out")}
        words = command.replace("{take}", "--seed 1 -o {out}.mid").split()
        return python("-m", "descant", *(word.format(**names) for word in words))

    yield "Command line", "Usual", "Ten times", "Ratio"
    for name, command in COMMANDS.items():
        small, big = run(command, usual), run(command, large)
        cells = (f"{time:.2f} s, {peak:,.0f} MB" for time, peak in (small, big))
        yield name, *cells, f"{big[0] / small[0]:.1f}"


def studio(usual, large):
    with TemporaryDirectory() as folder:
        app = studio_app(Studio(Path(folder), Models()), Address())
        with TestClient(app, base_url="http://localhost/api/") as client:
            page = Page(client)
            cases = {name: partial(journey, page) for name, journey in JOURNEYS.items()}
            yield from _rows("Studio, over HTTP", cases, usual, large)
            small, big = (mean_seconds(lambda _, x=x: page.hear(x.song)) for x in (usual, large))
            yield _row("Open a song, make its sound", small, big)


def _rows(title, cases, usual, large):
    yield title, "Usual", "Ten times", "Ratio"
    for name, case in cases.items():
        case(usual, USUAL_SEEDS)  # loads what it needs
        small = mean_seconds(partial(case, usual), USUAL_SEEDS)
        yield _row(name, small, mean_seconds(partial(case, large), LARGE_SEEDS))


def _row(name, small, big):
    return name, f"{small:.3f} s", f"{big:.2f} s", f"{big / small:.1f}"
