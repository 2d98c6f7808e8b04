"""`descant mcp`, through the SDK's own client over stdio."""

import os
import shutil
import sys

import anyio
from mcp import Client, StdioServerParameters

from descant.files import EXAMPLES

CHART = "[Verse]\n| C | G | Am | F |"
ANSWER = "[Verse 1]\n1. I clock in when the sun goes down\n2. And walk across the town"


def test_an_assistant_works_inside_its_folder_and_writes_over_nothing(tmp_path):
    (folder := tmp_path / "music").mkdir()
    (folder / "chart.txt").write_text(CHART)
    (folder / "song.mid").write_text("mine")
    (folder / "plan.toml").write_text('prime = "../outside.mid"\n[[section]]\nnotes = 5')
    (folder / "out").symlink_to(tmp_path)
    (folder / "new.mid").symlink_to(tmp_path / "new.mid")
    for path in folder / "prime.mid", tmp_path / "outside.mid":
        shutil.copy(EXAMPLES / "prime.mid", path)
    chart, piano = {"file": "chart.txt", "form": "verse"}, {"file": "prime.mid", "output": "p.mid"}
    refused = [
        ("analyze", {"file": "../outside.mid"}, "outside the folder"),
        ("analyze", {"file": str(tmp_path / "outside.mid")}, "outside the folder"),
        ("analyze", {"file": "out/outside.mid"}, "outside the folder"),
        ("sing", chart | {"output": "out/song.mid"}, "outside the folder"),
        ("sing", chart | {"output": "a.mid", "lyrics": "../words.txt"}, "outside the folder"),
        ("sing", chart | {"output": "new.mid"}, "outside the folder"),
        ("compose", {"file": "plan.toml", "output": "p.mid"}, "outside the folder"),
        ("continue", piano | {"steer": ["soft,../mine.safetensors"]}, "outside the folder"),
        ("accompany", piano | {"chords": "../chart.txt"}, "outside the folder"),
        ("fill", piano | {"bars": 99}, "no bar 99"),
        ("continue", piano | {"check": "mine.py:test"}, "not permitted"),
        ("continue", piano | {"model": ".."}, "not permitted"),
        ("sing", chart | {"output": "a.mid", "lyrics_server": "mine"}, "not permitted"),
        ("sing", chart | {"output": "a.mid", "rhyme": "often"}, "not a rhyme scheme"),
    ]

    async def session():
        command = ["-m", "descant", "mcp", str(folder)]
        started = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
        async with Client(started) as client:

            async def result(tool, **arguments):
                reply = await client.call_tool(tool, arguments)
                assert not reply.is_error, reply.content
                return reply.structured_content["result"]

            for tool, arguments, message in refused:
                reply = await client.call_tool(tool, arguments)
                assert reply.is_error and message in reply.content[0].text
            assert "chart.txt" in await result("files")
            assert (await result("analyze", file="chart.txt"))["key"] == "C major"
            assert "2. (" in await result("brief", **chart, about="night work")
            (fault,) = await result("check", **chart, answer=ANSWER.replace("town", "yard"))
            assert "doesn't rhyme" in fault
            (sung,) = await result("sing", **chart, lyrics=ANSWER, output="song.mid")
            assert sung["file"] == "song-1.mid" and sung["lines"][1] == "And walk across the town"
            assert "2. (exactly" in await result("brief", file="song-1.mid", line="1,2")
            again = await client.call_tool("sing", {"file": "song-1.mid", "output": "a.mid"})
            assert "the `revise` tool" in again.content[0].text
            new = {"line": 2, "lyrics": "And drive across the town", "output": "song-1.mid"}
            (revised,) = await result("revise", file="song-1.mid", **new)
            assert revised["file"] != sung["file"] and revised["lines"][1] == new["lyrics"]
            (played,) = await result("continue", **piano, notes=5, steer=["soft"], seed=1)
            assert "soft" in played["holds"]
            (filled,) = await result("fill", **piano, seconds="3-3.6", steer=["loud"], seed=1)
            assert "loud" in filled["holds"]

    anyio.run(session)
    assert (folder / "song.mid").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["music", "outside.mid"]
