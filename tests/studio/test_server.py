"""The studio's API: what it refuses, how it words that, and how its jobs behave."""

import json
import re
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import soundfile
from chat_server import chat_server
from sample_backings import BAND, drums
from sample_song import sample_song
from studio.driving import AS_FILE, Tab, answer, lines_of, midi, upload

import descant
from descant import DescantError, limits, progress, saving
from descant.config import Config
from descant.errors import warn
from descant.files import EXAMPLES
from descant.music.editing import splice
from descant.music.score import Score
from descant.studio import server
from descant.studio.jobs import Jobs
from descant.web.app import Address, run_server


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.test"},
        {"Host": "localhost.other.test"},
        {"Host": "["},
        {"Origin": "http://other.test"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, headers):
    assert client.post("examples/prime.mid", headers=headers).status_code == 403
    assert client.get("http://localhost/", headers=headers).status_code == 403
    assert client.get("works").json() == []


def test_a_shared_server_answers_to_numbers_and_to_the_names_it_is_given():
    shared = Address("0.0.0.0", names=("Lab.test",))
    assert shared.answers_to("192.0.2.7:80") and shared.answers_to("lab.test")
    assert not shared.answers_to("other.test")
    assert not Address().answers_to("192.0.2.7:80")


def test_pages_may_load_nothing_from_elsewhere(client):
    policy = client.get("http://localhost/").headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'self'")
    for script in Path(descant.__file__).parent.glob("*/static/**/*.js"):
        assert not re.search(r"innerHTML|outerHTML|insertAdjacentHTML|eval\(", script.read_text())


def test_a_bounce_may_be_larger_than_any_other_file(client, tmp_path):
    assert limits.RECORDING_BYTES.most > limits.HEARD_SECONDS.most * 96_000 * 2 * 3
    splice(BAND, [range(4, 12)]).save(bounce := tmp_path / "bounce.wav")
    samples, rate = soundfile.read(bounce)
    soundfile.write(bounce, samples.repeat(4, axis=0), 4 * rate, "DOUBLE")
    assert bounce.stat().st_size > limits.FILE_BYTES.most
    tab = Tab.of(client, "song", bounce)
    assert tab.work["backing"]["waveform"]
    assert client.get(f"{tab.path}/recording").content == bounce.read_bytes()


def test_a_page_is_made_afresh_for_each_download(client, tmp_path):
    tab = Tab.of(client, "song", sample_song())
    first = tab.download(tab.work["song"], "cho")
    (kept,) = tmp_path.glob("renderings/*.cho")
    kept.write_text("as an earlier descant made it")
    assert tab.download(tab.work["song"], "cho") == first


def test_requests_are_limited(client):
    refused = upload(client, "piano", b"MThd" + bytes(limits.FILE_BYTES.most))
    assert "32,000,000 bytes a file" in refused.json()["error"]
    stated = AS_FILE | {"Content-Length": str(limits.RECORDING_BYTES.most + 1)}
    assert client.post("uploads/song", content=b"RIFF", headers=stated).status_code == 413
    assert client.post("examples/a", content=bytes(2_000_000), headers=AS_FILE).status_code == 413
    assert client.post("uploads/piano", content=iter([b"MThd"])).status_code == 411
    tab = Tab.of_example(client, "waltz.txt")
    assert tab.send("fill", form={"lyrics": "la " * 400_000}).status_code == 413
    sent = [tab.send("fill", form={name: "la " * 200_000}) for name in ("lyrics", "about")]
    assert [response.status_code for response in sent] == [200, 400]


def test_a_request_can_name_no_path(client, tmp_path):
    tab = Tab.of_example(client, "prime.mid")
    for more in {"steer": ["mine.safetensors"]}, {"model": str(tmp_path)}, {"piece": "../a"}:
        assert tab.send("continue", **more).status_code == 422
    assert tab.send("continue", piece="0" * 16).status_code == 404
    assert client.delete("works/%2e%2e").status_code == 422
    assert client.get("renderings/works.lock").status_code == 422
    assert "no example" in client.post("examples/lyrics.txt").json()["error"]
    opened = upload(client, "piano", (EXAMPLES / "prime.mid").read_bytes(), "../outside.mid")
    assert Tab(client, answer(opened)).work["title"] == "outside"
    assert not list(tmp_path.rglob("outside*"))


def test_a_busy_port_is_named():
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(DescantError, match="in use"),
    ):
        run_server(None, Address(port=taken.getsockname()[1]), print)


@pytest.mark.parametrize(
    ("kind", "data", "cause"),
    [
        ("piano", b"", "Can't read mine.mid. It is empty."),
        ("piano", midi(Score()), "no pitched notes"),
        ("song", midi(Score()), "no notes"),
        ("song", b"fLaC" + bytes(40), "mine.mid"),
    ],
)
def test_a_file_that_cannot_be_used_leaves_nothing_behind(client, tmp_path, kind, data, cause):
    assert cause in upload(client, kind, data).json()["error"]
    assert not list((tmp_path / "works").iterdir())


def test_advice_names_controls_and_not_flags(client):
    tab = Tab.of(client, "song", drums(8))
    tab.send("write", lyrics="Come home to me")
    (failure,) = tab.settled()["notices"]
    assert failure["is_error"] and failure["text"].endswith("Name one under Key.")
    tab.send("correct", key="Em")
    assert tab.do("write", lyrics="Come home to me")["song"]
    refusal = upload(client, "song", b"fLaC" + bytes(40)).json()["error"]
    assert not re.search(r"--|`|\(\)", refusal)


@pytest.mark.parametrize(
    ("edit", "error", "option"),
    [
        ({"seed": "1.5"}, "The seed must be a whole number.", "seed"),
        ({"seed": "-1"}, "The seed is out of range.", "seed"),
    ],
)
def test_a_malformed_request_is_refused_in_plain_words(client, edit, error, option):
    refusal = Tab.of_example(client, "pop-prime.mid").send("continue", **edit).json()
    assert refusal == {"error": error, "option": option}


@pytest.mark.parametrize("other", ["loud", "block-chords", "double-notes"])
def test_an_impossible_request_is_struck_out_and_never_waits(client, other):
    tab = Tab.of_example(client, "pop-prime.mid")
    chosen = ["soft", "melody-only"]
    edit = {"type": "continue", "piece": tab.work["piece"]["clip"], "steer": chosen}
    reasons = answer(client.post(f"{tab.path}/conflicts", json=edit))
    assert tab.send("continue", steer=[*chosen, other]).status_code == 400
    assert other in reasons and "soft" not in reasons
    assert tab.work["revision"] == 0


def test_queued_jobs_share_no_state(client):
    tabs = [Tab.of_example(client, "prime.mid") for _ in range(3)]
    for tab, edit in zip(tabs, [{}, {"steer": ["loud"], "seed": None}, {}], strict=True):
        tab.send("continue", notes=10, takes=2, **edit)
    plain, steered, again = (tab.settled()["takes"] for tab in tabs)
    assert plain == again
    assert all("loud" in take["sections"][-1]["holds"] for take in steered)


def test_a_job_can_be_cancelled_while_it_waits_or_while_it_runs():
    jobs, started, gate = Jobs(), threading.Event(), threading.Event()

    def work():
        warn("Mind the gap.")
        progress.report("Working", 1, 4)
        started.set()
        gate.wait()
        progress.report("Working", 2, 4)

    with jobs.running():
        running, waiting = jobs.start("models", "", work), jobs.start("models", "", work)
        started.wait()
        assert (running.task, running.share_done) == ("Working", 0.25)
        assert [notice.text for notice in running.notices] == ["Mind the gap."]
        jobs.cancel(waiting.id)
        assert waiting.state == "cancelled"
        jobs.cancel(running.id)
        gate.set()
        assert jobs.watch(running.id, 60).state == "cancelled"


def test_a_song_opens_as_one_and_downloads_in_every_format(client):
    tab = Tab.of(client, "song", sample_song())
    assert [x["text"] for x in lines_of(tab.work)] == [x.text for x in sample_song().lines]
    offered = (Path(server.__file__).parent / "static/toolbar.js").read_text()
    for suffix in saving.FORMATS.keys() - {".midi"}:
        assert tab.download(tab.work["song"], suffix[1:], hummed=True)
        assert f'"{suffix}"' in offered


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 4}, "later"), ({"kind": 0}, "Can't read")]
)
def test_one_unreadable_work_spoils_no_other(client, tmp_path, change, cause):
    spoilt, sound = (Tab.of_example(client, x).path for x in ("prime.mid", "waltz.txt"))
    path = tmp_path / spoilt / "work.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    assert cause in client.get(spoilt).json()["error"]
    assert len(client.get("works").json()) == 2
    assert client.get(sound).json()["chart"]["key"] == "F major"


def test_the_saved_server_writes_the_words_and_no_request_can_name_one(
    client, tmp_path, monkeypatch
):
    monkeypatch.setenv("DESCANT_CONFIG", str(tmp_path / "config.toml"))
    tab, words = Tab.of_example(client, "waltz.txt"), "The harbour lights are low"
    with chat_server(words) as server:
        assert not tab.send("write", lyrics_server=server.url, lyrics_model="big").is_success
        assert not server.requests
        Config(server.url, "big").save()
        assert server.url in client.get("catalogue").json()["lyricist"]
        work = tab.do("write", lyrics="[Verse]\n...", hook="Harbour Lights", tone="wistful")
    assert lines_of(work)[0]["text"] == words and "Tone: wistful" in server.prompts[0]


def test_no_request_can_import_inflect_while_torch_is_being_imported(tmp_path):
    """On Python 3.11.7 their two uses of `ast.parse` now and then raised a SystemError."""
    program = """
import os, pathlib, sys
from descant.studio.studio import Models, Studio

def watch(event, arguments):
    if event == "import" and arguments[0] == "torch":
        os._exit(7 if hasattr(sys.modules.get("inflect"), "engine") else 1)

sys.addaudithook(watch)
Studio(pathlib.Path(sys.argv[1]), Models()).resume()
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path], check=False).returncode == 7
