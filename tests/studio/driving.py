"""The studio's HTTP API, called as its page calls it."""

from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from fastapi.testclient import TestClient
from sample_backings import QUARTER, piano, with_pickup

from descant import saving
from descant.music.notes import Notes
from descant.music.score import Part
from descant.music.time import Tempo, TempoMap
from descant.studio.model_edits import Models
from descant.studio.server import studio_app
from descant.studio.studio import Studio
from descant.web.app import Address

BAR = 4 * QUARTER
AS_FILE = {"Content-Type": "application/octet-stream"}
FAULTS = Path(__file__).parents[1] / "faults"


def duet():
    """Eight bars for piano and flute, after a pickup, which slow down halfway."""
    played = with_pickup(piano("C Am F G " * 2))
    tune = [76, 77, 79, 77, 76, 74, 72, 74] * 2
    rows = (
        (QUARTER + i * BAR // 2, QUARTER + (i + 1) * BAR // 2, x + 12, 80)
        for i, x in enumerate(tune)
    )
    tempos = Tempo.from_bpm(132), Tempo.from_bpm(96, QUARTER + 4 * BAR)
    flute = Part(Notes.of(rows), "Flute", track=1, channel=1, program=73)
    return replace(played, parts=(*played.parts, flute), tempo=TempoMap(QUARTER, tempos))


@contextmanager
def running(folder):
    app = studio_app(Studio(folder, Models()), Address())
    with TestClient(app, base_url="http://localhost/api/") as client:
        yield client


def midi(music):
    return saving.FORMATS[".mid"].encode(music)


def upload(client, kind, data, name="mine.mid"):
    return client.post(f"uploads/{kind}", params={"name": name}, content=data, headers=AS_FILE)


def answer(response):
    assert response.is_success, response.text
    return response.json()


class Tab:
    """One open work."""

    def __init__(self, client, work_id):
        self.client, self.id, self.path = client, work_id, f"works/{work_id}"

    @classmethod
    def of_example(cls, client, name):
        return cls(client, answer(client.post(f"examples/{name}")))

    @classmethod
    def of(cls, client, kind, music):
        data = music.read_bytes() if isinstance(music, Path) else midi(music)
        return cls(client, answer(upload(client, kind, data, getattr(music, "name", "mine.mid"))))

    @property
    def work(self):
        return answer(self.client.get(self.path))

    def send(self, type, **edit):
        if type in ("continue", "redo-section", "fill-bars", "vary", "develop", "accompany"):
            edit = {"piece": self.work["piece"]["clip"], "takes": 1, "seed": 1} | edit
        return self.client.post(f"{self.path}/edits", json={"type": type, **edit})

    def settled(self):
        """The work, once its jobs are over."""
        known = {"known": self.work["version"]}
        while answer(self.client.get(self.path, params=known))["jobs"]:
            pass
        return self.work

    def do(self, type, **edit):
        answer(self.send(type, **edit))
        work = self.settled()
        assert not [notice for notice in work["notices"] if notice["is_error"]]
        return work

    def read(self, picture):
        return self.client.app.state.studio.store.clips(self.id).read(picture["clip"])

    def result(self, started):
        job = answer(started)
        while job["state"] in ("queued", "running"):
            job = answer(self.client.get(f"jobs/{job['id']}"))
        assert job["state"] == "done", job
        return job["result"]

    def sound(self, picture):
        return answer(self.client.get(f"{self.path}/clips/{picture['clip']}/sound"))

    def download(self, picture, suffix, **sound):
        address = f"{self.path}/clips/{picture['clip']}/renderings/{suffix}"
        name = self.result(self.client.post(address, json=sound))
        return self.client.get(f"renderings/{name}").content


def lines_of(work):
    return [line for section in work["song"]["sections"] for line in section["lines"]]
