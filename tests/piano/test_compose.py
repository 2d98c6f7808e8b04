import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import descant
from descant import DescantError
from descant.files import EXAMPLES
from descant.formats import adjust, as_score, recorded_take
from descant.piano import search
from descant.piano.plan import Plan
from descant.piano.request import PianoRequest

STORED = Path(__file__).parents[1] / "stored/0.1.0"
PLAN = """
seed = 1

[[section]]
name = "A"
notes = 25
steer = ["soft"]

[[section]]
name = "B"
notes = 25
steer = "loud, higher"

[[section]]
name = "A again"
repeat = "A"
transpose = -2
ending = true
"""


def sections(take):
    notes = take.music.parts[-1].notes
    return {
        s.name: notes[(s.start_tick <= notes.start) & (notes.start < s.end_tick)]
        for s in take.spans
    }


@pytest.fixture(scope="module")
def composed(tmp_path_factory):
    (plan := tmp_path_factory.mktemp("plan") / "plan.toml").write_text(PLAN)
    (take,) = descant.compose(plan)
    take.save(plan.with_suffix(".mid"))
    return plan, take


def test_a_piece_from_nothing_brings_a_section_back_and_ends(composed):
    _, take = composed
    own = sections(take)
    assert list(own) == ["A", "B", "A again", "ending"]
    assert not take.misses
    assert own["A"].velocity.max() < 60 < own["B"].velocity.min()
    assert (own["A again"].pitch == own["A"].pitch - 2).all()
    assert np.ptp(own["A again"].start - own["A"].start) <= 1
    assert len(own["ending"]) >= 8


def test_redoing_a_section_keeps_the_rest_note_for_note(composed):
    plan, take = composed
    (redone,) = descant.compose(plan, redo="B", piece=plan.with_suffix(".mid"), seed=2)
    old, new = sections(take), sections(redone)
    # A note that rings into B may be cut where the new B strikes its key.
    old["A"], new["A"] = (replace(own["A"], end=own["A"].start) for own in (old, new))
    assert [name for name in old if old[name] != new[name]] == ["B"]
    assert new["B"].velocity.min() > 60


def test_a_section_on_a_grid_is_redone_to_lead_into_the_next():
    sections = PianoRequest(bars=1, name="one"), PianoRequest(bars=1, name="two")
    (take,) = descant.compose(Plan(sections, str(EXAMPLES / "pop-prime.mid")), seed=1)
    (redone,) = descant.redo_section(take, "one", seed=2)
    assert [(x.start_tick, x.is_new) for x in redone.spans] == [
        (x.start_tick, x.name == "one") for x in take.spans
    ]
    assert redone.music.parts != take.music.parts


def test_a_repeat_is_not_redone_and_going_on_keeps_the_sections(composed):
    plan, _ = composed
    with pytest.raises(DescantError, match="only repeats 'A'"):
        descant.compose(plan, redo="A again", piece=plan.with_suffix(".mid"))
    (longer,) = descant.continue_piece(plan.with_suffix(".mid"), notes=5, seed=1)
    assert list(sections(longer)) == ["A", "B", "A again", "C", "D"]


def test_a_section_after_an_ending_waits_for_silence_and_a_bar_line():
    first, second = PianoRequest(notes=5, ending=True), PianoRequest(notes=5)
    (take,) = descant.compose(Plan((first, second), str(EXAMPLES / "pop-prime.mid")), seed=1)
    assert sections(take)["ending"].end.max() <= take.spans[-1].start_tick
    assert take.spans[-1].start_tick % 1920 == 0


def test_a_repeat_on_a_grid_starts_on_its_bar_line(tmp_path):
    shutil.copy(EXAMPLES / "pop-prime.mid", tmp_path)
    sections_typed = '[[section]]\nbars = 1\n[[section]]\nrepeat = "1"\n'
    (plan := tmp_path / "plan.toml").write_text(f'prime = "pop-prime.mid"\n{sections_typed}')
    own = sections(descant.compose(plan, seed=1)[0])
    assert (own["2"].start - own["1"].start == 1920).all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a value for 'section'"),
        ("[[section]]\nnote = 5", "Did you mean 'notes'"),
        ('[[section]]\nnotes = "many"', "a whole number"),
        ("[[section]]\nbars = 4", "has no bars"),
        ('[[section]]\nrepeat = "A"', "no earlier section"),
        ('[[section]]\n[[section]]\nsteer = "loud,soft"', "above and below 60"),
        ('[[section]]\nsteer = "mine.py:rising"', "no feature"),
        ('[[section]]\nname = "ending"', "keeps the name"),
        ("[[section", "not valid TOML"),
    ],
)
def test_a_bad_plan_names_its_fault(tmp_path, text, message):
    (plan := tmp_path / "plan.toml").write_text(text + "\n# a plan\n")
    with pytest.raises(DescantError, match=message):
        descant.compose(plan)


@pytest.fixture
def one_candidate(monkeypatch):
    monkeypatch.setattr(search, "LEAD_INS", ())
    monkeypatch.setattr(search, "STEERED_LEAD_INS", ())


@pytest.mark.usefixtures("one_candidate")
def test_every_spans_verdict_is_true_after_a_redo(run, tmp_path):
    def plan(b):
        typed = ("A", ""), ("B", b), ("C", "higher")
        text = "".join(f'[[section]]\nname="{x}"\nnotes=25\nsteer="{y}"\n' for x, y in typed)
        (path := tmp_path / "plan.toml").write_text(f"prime='{EXAMPLES / 'pop-prime.mid'}'\n{text}")
        return path

    (take,) = descant.compose(plan("lower"), seed=1)
    take.save(piece := tmp_path / "piece.mid")
    assert not take.misses
    out, roll = tmp_path / "out.mid", tmp_path / "out.svg"
    options = "--redo", "B", "--piece", piece, "--seed", 1, "-o", out, "-o", roll
    status, text, _ = run("compose", plan("higher"), *options)
    *_, b, c = recorded_take(descant.read(out)).spans
    assert (b.misses, c.misses, "higher" in c.holds) == ((), ("higher",), False)
    assert (status, "Misses:\n  C: higher" in text) == (3, True)
    assert roll.read_text("utf-8").count("higher (missed)") == 1


@pytest.mark.usefixtures("one_candidate")
def test_a_kept_spans_own_test_is_claimed_only_while_its_notes_and_prime_stand():
    def anything(prime, chunk):
        return True

    take = EXAMPLES / "prime.mid"
    for _ in range(3):
        (take,) = descant.continue_piece(take, check=anything, seconds=1, key="Am", seed=1)
    with pytest.warns(descant.DescantWarning, match="your own controls and tests: anything"):
        (redone,) = descant.redo_section(take, "B", seed=2)
    assert ["anything" in span.holds for span in redone.spans[1:]] == [True, False, False]
    assert {span.request.key for span in redone.spans[1:]} == {"A minor"}


@pytest.mark.usefixtures("one_candidate")
def test_a_piece_saved_by_0_1_0_is_redone_in_its_sections_key():
    (take,) = descant.redo_section(STORED / "piece.mid", "calm", seed=1)
    assert {"soft", "in G major"} <= set(take.spans[0].holds)


def test_a_sections_key_and_range_move_with_a_transposition(run, tmp_path):
    asked = {"key": "C", "range": "C4-C6", "notes": 25, "seed": 1}
    descant.continue_piece(EXAMPLES / "pop-prime.mid", **asked)[0].save(tmp_path / "a.mid")
    run("render", tmp_path / "a.mid", "--transpose", 1, "-o", tmp_path / "b.mid")
    [redone] = descant.redo_section(tmp_path / "b.mid", "A", seed=1)
    assert {"in Db major", "within Db4-Db6"} <= set(redone.spans[-1].holds)


def test_a_transposition_is_followed_even_if_a_note_was_edited_too():
    take = descant.continue_piece(EXAMPLES / "pop-prime.mid", key="C", notes=25, seed=1)[0]
    *band, drawn = (moved := adjust(as_score(take), 2)).parts
    edited = replace(moved, parts=(*band, replace(drawn, notes=drawn.notes[1:])))
    assert recorded_take(edited).spans[-1].request.key == "D major"
