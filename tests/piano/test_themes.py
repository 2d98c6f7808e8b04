from dataclasses import replace

import numpy as np
import pytest

import descant
from descant import DescantError
from descant.evaluation.piano import ends_on_tonic
from descant.formats import as_score
from descant.music.keys import Key
from descant.music.notes import Notes, TimedNotes
from descant.music.score import Part, Score
from descant.piano import search
from descant.piano.dynamics import eased
from descant.piano.plan import Plan, plan_around
from descant.piano.prime import Prime
from descant.piano.region import Region
from descant.piano.request import PianoRequest
from descant.piano.rules import within_reach
from descant.piano.scoring import is_copying
from descant.piano.themes import outer_voice
from descant.piano.tokens import LOWEST

BAR = 1920
# Two bars in D minor, after a bar that has only a pickup.
TUNE = Notes.of(
    (480 * beat, 480 * (beat + 1), pitch, 84)
    for beat, pitch in enumerate([69, 74, 77, 76, 73, 74, 77, 74], 3)
)
LEFT = Notes.of(
    (240 * i, 240 * (i + 1), pitch, 60)
    for i, pitch in enumerate([38, 45, 53, 57, 33, 45, 52, 55, 38, 45, 53, 57, 53, 45], 8)
)
THEME = Score((Part(Notes.join([TUNE, LEFT]).sorted()),))


@pytest.fixture(autouse=True)
def few_lead_ins(monkeypatch):
    monkeypatch.setattr(search, "LEAD_INS", ((7, 2),))
    monkeypatch.setattr(search, "STEERED_LEAD_INS", ((7, 2),))


@pytest.fixture
def theme(tmp_path):
    THEME.save(path := tmp_path / "theme.mid")
    return path


def struck(notes, bars=0):
    return set(zip((notes.start + bars * BAR).tolist(), notes.pitch.tolist(), strict=True))


def new(take):
    return as_score(take.music).parts[-1].notes


def test_the_prime_comes_back_with_its_pickup_inside_the_section_before(theme):
    sections = PianoRequest(bars=2, name="away"), PianoRequest(name="back", repeat="prime")
    (take,) = descant.compose(Plan(sections, str(theme)), seed=1)
    back = take.spans[-1]
    assert back.start_tick == 5 * BAR - 480
    assert struck(new(take)[new(take).start >= back.start_tick]) == struck(THEME.parts[0].notes, 4)
    assert "piano-lookahead" in take.models


def test_a_variation_keeps_its_tune_through_a_redo_and_is_judged_without_it(tmp_path):
    (take,) = descant.continue_piece(THEME, repeat="2-3", keep="tune", range="C2-C4", seed=1)
    take.save(tmp_path / "take.mid")
    (redone,) = descant.redo_section(tmp_path / "take.mid", "A", seed=2)
    tune = struck(TUNE[1:], 2)
    for each in take, redone:
        assert tune < struck(new(each)) != tune | struck(LEFT, 2)
        assert "within C2-C4" in each.holds
    assert new(take) != new(redone)


def test_a_new_tune_stays_over_the_same_bass():
    (take,) = descant.continue_piece(THEME, repeat="2-3", keep="bass", seed=1)
    assert struck(LEFT[LEFT.pitch < 40], 2) < struck(new(take))
    assert not struck(TUNE[1:], 2) <= struck(new(take))
    assert new(take).pitch.min() == 33


def test_a_theme_becomes_a_whole_playable_piece(run, theme, tmp_path):
    options = "--theme", theme, "--minutes", 0.4, "--seed", 1, "-o", tmp_path / "out.mid"
    assert run("compose", *options)[0] == 0
    score = descant.read(tmp_path / "out.mid")
    assert abs(score.seconds - 24) < 5
    assert ends_on_tonic(score.played(), Key.parse("Dm"))
    notes = score.parts[-1].notes
    assert any(struck(THEME.parts[0].notes, bars) < struck(notes) for bars in range(3, 9))
    for tick in set(notes.start):
        *others, top = notes.pitch[notes.start == tick]
        assert within_reach(np.array([[*others, np.inf]]), 2)[0, top - LOWEST]


def test_a_plan_varies_its_theme_both_ways_and_accompanies_a_bare_melody_first():
    *middle, last = plan_around(Prime.of(THEME), 2, 0)
    assert {x.keep for x in middle} == {"tune", "bass", None}
    assert (middle[-1].develop, last.repeat, last.keep) == ("prime", "prime", None)
    first, *_, last = plan_around(Prime.of(Score((Part(TUNE),))), 2, 0)
    assert (first.keep, last.repeat) == ("tune", first.name)


def test_the_outer_voices_leave_out_a_broken_chord():
    notes = THEME.played()
    assert notes.pitch[outer_voice(notes, "tune")].tolist() == TUNE.pitch.tolist()
    assert {38, 33} <= set(notes.pitch[outer_voice(notes, "bass")]) <= {38, 33, 45}


@pytest.mark.parametrize(
    ("call", "options", "message"),
    [
        ("compose", {"minutes": 0.2}, "can't come back in 0.2 min"),
        ("compose", {"minutes": 31}, "limit"),
        ("compose", {"minutes": float("nan")}, "limit"),
        ("compose", {"plan": "plan.toml"}, "only one"),
        ("continue", {"repeat": "B"}, "no section"),
        ("continue", {"repeat": "2-9"}, "bars 1 to 3"),
        ("continue", {"repeat": "prime", "steer": "soft"}, "keep only its tune"),
        ("continue", {"keep": "tune"}, "Only a repeat"),
    ],
)
def test_a_bad_request_names_its_fault(call, options, message):
    calls = {"compose": (descant.compose, "theme"), "continue": (descant.continue_piece, "prime")}
    function, name = calls[call]
    with pytest.raises(DescantError, match=message):
        function(**{name: THEME}, **options)


def line(pitches, velocity=60, start=0.0):
    times = start + np.arange(len(pitches)) / 4
    return TimedNotes(times, times + 0.25, np.array(pitches), np.full(len(pitches), velocity))


def test_a_loop_is_caught_despite_a_changed_note_but_one_restatement_is_not():
    rng = np.random.default_rng(0)
    before, bar = line(rng.integers(50, 80, 60)), rng.integers(50, 80, 8).tolist()
    assert is_copying(before, line([*bar, *bar, *bar[:-1], 90, *bar]))
    assert not is_copying(before, line([*rng.integers(50, 80, 16), *bar, *bar]))


def test_a_loud_section_swells_from_a_soft_one_and_stays_loud():
    before = line([60] * 30, 45)
    region = Region(PianoRequest(), before, 7.5, notes=line([60] * 40, 95, 7.5))
    free = eased(region, before).notes.velocity
    assert (abs(free[:10].mean() - 45) < 8, free[-1]) == (True, 95)
    assert (
        eased(replace(region, request=PianoRequest(("loud",))), before).notes.velocity.min() == 61
    )
