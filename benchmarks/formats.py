"""Reading and writing: PYTHONPATH=tests:tests/formats python -m benchmarks.formats

Given MIDI files, it compares readers on them instead.
"""

import sys
import time
import timeit
import tracemalloc
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import mido
import pretty_midi
from sample_song import sample_song, sung_line
from test_limits import PAST

import descant
from descant.formats import parse_chart
from descant.music.song import Section, Song
from descant.song.reading.recover import recover


def cpu_seconds(work):
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=3))


def report(name, work):
    seconds = cpu_seconds(work)
    tracemalloc.start()
    work()
    print(f"  {name}: {1000 * seconds:.0f} ms, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def song_of(minutes):
    """At 96 bpm a minute is twelve lines of two bars."""
    words, tune = sample_song().lines[0].words, "62:.5 67:1 67:.5 69:1.5 71:1 69:1~66:.5 62:1.5"
    lines = tuple(sung_line(words, 8 * number, tune) for number in range(12 * minutes))
    backing = parse_chart(f"tempo: 96\ndrums: yes\n| G | D/F# | Em7 | C D | x{6 * minutes}")
    return Song(backing, (Section("verse", range(24 * minutes), lines),))


def read_song(path):
    return recover(descant.read(path))


def refuse(path):
    try:
        descant.read(path)
    except descant.DescantError:
        return
    raise AssertionError(f"{path} was read")


def measure_sizes(folder):
    for minutes in (4, 40):
        song = song_of(minutes)
        print(f"{minutes} minutes, {len(song.backing.played(song.backing.parts)):,} backing notes")
        for suffix in (".mid", ".musicxml", ".ustx", ".png"):
            report(f"write {suffix}", partial(song.save, folder / f"song{suffix}"))
        for suffix in (".mid", ".musicxml"):
            report(f"read {suffix}", partial(read_song, folder / f"song{suffix}"))
    print("Refusals")
    for unit, build in PAST.items():
        data = build()
        (folder / "past").write_bytes(data.encode() if isinstance(data, str) else data)
        report(unit, partial(refuse, folder / "past"))


def compare_readers(paths):
    readers = {
        "descant": descant.read,
        "mido": partial(mido.MidiFile, clip=True),
        "pretty_midi": pretty_midi.PrettyMIDI,
    }
    for name, read in readers.items():
        seconds = sum(cpu_seconds(partial(read, path)) for path in paths)
        print(f"{name}: {1000 * seconds / len(paths):.0f} ms a file")


if __name__ == "__main__":
    if sys.argv[1:]:
        compare_readers(sys.argv[1:])
    else:
        with TemporaryDirectory() as scratch:
            measure_sizes(Path(scratch))
