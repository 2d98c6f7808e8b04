import contextlib
import warnings
from dataclasses import replace
from functools import cache
from itertools import accumulate, pairwise
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sample_song import CHART, sample_song

import descant
from descant.formats import parse_chart
from descant.music.notes import Notes
from descant.music.score import Event, Part, Score, Text
from descant.music.song import Line, Section, Song, SungNote, Syllable, Word
from descant.music.time import Meter, Tempo, TempoMap
from descant.saving import FORMATS
from descant.song.reading.recover import recover

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
ticks, seven_bits = st.integers(0, 20_000), st.integers(0, 127)
keys = st.integers(36, 95)  # Stray keys beyond these may be read as key switches.
notes = st.lists(st.tuples(ticks, st.integers(1, 2000), keys, st.integers(1, 127)), min_size=1)
messages = st.one_of(
    st.tuples(st.sampled_from([0xA0, 0xB3, 0xEF]), seven_bits, seven_bits).map(bytes),
    st.binary(max_size=300).map(lambda body: b"\xf0" + body),
    st.binary().map(lambda body: b"\xff\x02" + body),
)


@st.composite
def scores(draw):
    parts = tuple(
        Part(
            Notes.of((at, at + length, *rest) for at, length, *rest in draw(notes)).restruck(),
            draw(st.sampled_from(["", "Piano", "Flûte"])),
            track,
            draw(st.integers(0, 15)),
        )
        for track in range(1, draw(st.integers(2, 4)))
    )
    tempos = {0: 500_000} | draw(st.dictionaries(ticks, st.integers(100_000, 2_000_000)))
    events = sorted(draw(st.lists(st.tuples(ticks, messages))))
    texts = sorted(draw(st.lists(st.tuples(ticks, st.text(st.characters(codec="utf-8"))))))
    return Score(
        parts,
        TempoMap(draw(st.integers(24, 32_767)), tuple(Tempo(*t) for t in sorted(tempos.items()))),
        (Meter(0, draw(st.integers(1, 12)), draw(st.sampled_from([2, 4, 8, 16]))),),
        tuple(Text(tick, text, "lyric", 1) for tick, text in texts),
        tuple(Event(tick, 0, data) for tick, data in events),
    )


@st.composite
def songs(draw):
    """One word a note, in any rhythm and meter."""
    steps = draw(st.lists(st.integers(30, 1500), min_size=2, max_size=40))
    times = list(accumulate(steps))
    sung = (SungNote(a, b, draw(st.integers(45, 80))) for a, b in pairwise(times))
    line = Line(tuple(Word((Syllable("la", ("L", "AA1"), (note,)),)) for note in sung))
    meter = draw(st.sampled_from(["4/4", "3/4", "6/8", "7/8", "2/2", "12/8", "5/16"]))
    return Song(
        parse_chart(f"meter: {meter}\n| E | C#m | B7 |"), (Section("verse", range(3), (line,)),)
    )


@seeded
@given(scores())
def test_saving_and_reading_keeps_notes_times_and_events(saved, score):
    read = descant.read(saved(score))
    events = tuple(event for event in read.events if event.data[0] & 0xF0 != 0xC0)
    assert replace(read, events=events, closing_tick=0) == score


@seeded
@given(songs())
def test_a_song_comes_back_from_midi(saved, song):
    assert recover(descant.read(saved(song))).sections == song.sections


@seeded
@given(songs())
def test_any_rhythm_fills_its_bars_and_keeps_its_notes(saved, song):
    path = saved(song, ".musicxml")
    bar = song.backing.meters[0].bar_quarters * 48
    for measure in ElementTree.parse(path).iter("measure"):
        assert sum(int(length.text) for length in measure.iterfind("note/duration")) == bar
    read = descant.read(path).parts[0].notes
    assert read.pitch.tolist() == song.notes.pitch.tolist()
    assert np.abs(read.start - song.notes.start).max() <= 120


@cache
def sound_file(suffix):
    return CHART.encode() if suffix == ".txt" else FORMATS[suffix].encode(sample_song())


@pytest.mark.parametrize("suffix", [".mid", ".musicxml", ".txt"])
@settings(seeded, max_examples=100)
@given(st.integers(0, 2**32).map(Random))
def test_a_damaged_file_gives_a_score_or_a_message(load, suffix, random):
    data = bytearray(sound_file(suffix))
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data))
        junk = random.choice([random.randbytes(1), b"9", b"-", b"", data[at // 2 : at // 2 + 9]])
        data[at : at + random.choice([0, 1, 1, 1, 30])] = junk
    with warnings.catch_warnings(), contextlib.suppress(descant.DescantError):
        warnings.simplefilter("ignore", descant.DescantWarning)
        score = load(bytes(data), f"damaged{suffix}")
        assert all((part.notes.end > part.notes.start).all() for part in score.parts)
        assert score.grid.bars >= 1
        FORMATS[".mid"].encode(recover(score) or score)
