"""The shape of a take: its choruses, its dynamics, what a new tune keeps, and old adapters."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sample_song import sung_line

import descant
from descant.analysis import Analysis
from descant.evaluation.habits import habits
from descant.formats import parse_chart
from descant.music.song import Section, Song
from descant.song.melody.constraints import SHAPES, ConstraintBuilder
from descant.song.melody.generate import MelodyGenerator
from descant.song.melody.tune import BackingFeatures
from descant.song.plan import plan_song
from descant.song.reading.recover import recover
from descant.song.steering import line_features, parse_steer
from descant.song.writer import SongRegion

CHART = """\
Verse: | C | Am | F | G | C | Am | F | G |
Chorus: | F | G | Em | Am | F | G | C | C |
"""
LYRICS = """\
[Verse]
A light from the end of the hall
A coat on the back of a chair
The tick of a clock on the wall
And nobody climbing the stair
[Chorus]
Carry me over
Carry me home
Into the morning
Out of the foam
"""
PLAN = plan_song(parse_chart(CHART), LYRICS)
REGION = SongRegion(PLAN, Analysis.of_song(PLAN))


@pytest.fixture(scope="module")
def song():
    return MelodyGenerator.load().write(REGION, 0)[0]


def test_takes_differ_in_how_line_three_answers_line_one_and_in_their_peak():
    band = BackingFeatures.of(PLAN.backing, REGION.analysis.keys)
    builders = [ConstraintBuilder(REGION, band, np.random.default_rng(x)) for x in range(100)]
    assert 0.2 < np.mean([builder._likeness(2) == 1 for builder in builders]) < 0.5
    assert 0.5 < np.mean([x.constraints(0).highest < x.range.highest for x in builders]) < 0.9


def test_a_line_that_is_to_vary_another_never_copies_it(monkeypatch):
    shapes = replace(SHAPES, answers=(1.0,), answer_likenesses=(0.95,))
    monkeypatch.setattr("descant.song.melody.constraints.SHAPES", shapes)
    assert habits(MelodyGenerator.load().write(REGION, 0)[0])["line 3 copies line 1"] == 0


def test_no_rest_follows_a_word_that_leads_into_the_next():
    restless = replace(MelodyGenerator.load(), search=False, temperature=3)
    assert habits(restless.write(REGION, 0)[0])["rest after 'the'"] == 0


def test_the_habits_of_a_song_that_has_them_all():
    tune = "60:1 64:1 67:1 72:1 67:1 64:1 62:.25"
    texts = "la la la la la la " + "la", "ma " * 7, "na " * 7, "da " * 7
    lines = tuple(sung_line(text, 8 * i, tune) for i, text in enumerate(texts * 2))
    sections = [Section("verse", range(8), lines[:4]), Section("bridge", range(8, 10), lines[4:5])]
    sections += [Section("chorus", range(10, 16), lines[5:])]
    found = habits(Song(parse_chart("key: C\n" + "| C " * 16 + "|"), tuple(sections)))
    assert found["line 3 copies line 1"] == found["bridge from the verse"] == 1
    assert found["peak before the chorus"] == found["clipped last word"] == 1
    assert found["chorus ends on tonic"] == 0


def test_the_chorus_is_louder_and_the_dynamics_are_saved(song, tmp_path):
    verse, chorus = ([n.velocity for x in s.lines for n in x.notes] for s in song.sections[:2])
    assert np.mean(chorus) > np.mean(verse) + 10 and np.ptp(verse) > 5
    song.save(tmp_path / "song.mid")
    assert recover(descant.read(tmp_path / "song.mid")).notes == song.notes


@pytest.mark.parametrize("keep", ["rhythm", "pitches"])
def test_a_new_tune_keeps_exactly_what_it_is_told_to(song, keep):
    def played(line):  # a little off the grid, and softly
        tune = (x.notes for x in line.syllables)
        return line.with_tune(
            tuple(replace(n, start=n.start + 7, velocity=60) for n in x) for x in tune
        )

    def rhythm(line):
        return [[(n.start, n.end) for n in x.notes] for x in line.syllables]

    def pitches(line):
        return [[n.pitch for n in x.notes] for x in line.syllables]

    before = song.with_lines(map(played, song.lines))
    cleared = before.with_lines(
        x.with_tune(() for _ in x.syllables) if i in (0, 2, 7) else x
        for i, x in enumerate(before.lines)
    )
    region = replace(REGION, song=cleared, before=before, keep=keep)
    after = MelodyGenerator.load().write(region, 1)[0]
    kept, redone = (rhythm, pitches) if keep == "rhythm" else (pitches, rhythm)
    assert list(map(kept, after.lines)) == list(map(kept, before.lines))
    changed = [i for i, x in enumerate(after.lines) if redone(x) != redone(before.lines[i])]
    assert changed == [0, 2, 7]
    assert after.notes.velocity.mean() == pytest.approx(60, abs=1)
    assert (after.notes.start[1:] >= after.notes.end[:-1]).all()


def test_an_adapter_that_was_tuned_on_the_first_releases_model_still_steers(tmp_path):
    """The file is two features of that release's adapter."""
    old = Path(__file__).with_name("adapter-0.1.0.safetensors")
    shutil.copy(old, tmp_path / "melody-steering.safetensors")
    steered = replace(MelodyGenerator.load(tmp_path), search=False)
    region = replace(REGION, features=line_features(PLAN, parse_steer("stepwise,melismatic")))

    def met(generator):
        held = [x for seed in range(2) for x in generator.write(region, seed)[1].values()]
        return np.mean([name in x for x in held for name in ("stepwise", "melismatic")])

    assert met(steered) > met(replace(steered, adapters=())) + 0.25
