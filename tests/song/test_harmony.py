"""Harmonies and comping: the lines, their files, and what `revise` does with them."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from sample_song import sample_song, sung_line

import descant
from descant import audio
from descant.errors import DescantError, DescantWarning
from descant.evaluation.vocal import clashes
from descant.formats import adjust, as_score, parse_chart
from descant.formats.midi.writer import midi_bytes
from descant.music.notes import Notes
from descant.music.score import Part, Score, Text
from descant.music.song import HARMONY_RANGES, Section
from descant.song.comping import comped
from descant.song.harmony import lines_by_lead
from descant.song.revise import open_song

pytestmark = pytest.mark.filterwarnings("ignore::descant.DescantWarning")

CHART = "tempo: 100\n" + "Verse: | C | Am | F | G |\nChorus: | F | C | G | C |\n" * 2
LYRICS = """[Verse]\nThe kettle's on the boil\nHer coat is on the floor
[Chorus]\nCarry me over the water\nCarry me all the way home
[Verse]\nThe moon is on the rise\nThe cat is on the stair\n[Chorus]"""


@pytest.fixture(scope="module")
def song():
    options = {"lyrics": LYRICS, "seed": 1, "harmony": ["below", "descant"]}
    return descant.write_song(parse_chart(CHART), **options)[0].music


@pytest.fixture(scope="module")
def other():
    return descant.write_song(parse_chart(CHART), lyrics=LYRICS, seed=2, search=False)[0].music


def harmonized(music, **options):
    return descant.harmonize(music, **{"seed": 1} | options)[0].music


def intervals(song, part):
    """From every lead note, to each of the part's that it meets."""
    own, lead = part.notes, song.notes
    meets = (own.start[:, None] < lead.end) & (own.end[:, None] > lead.start)
    return (own.pitch[:, None] - lead.pitch)[meets]


def changed(old, new, number):
    before, after = (lines_by_lead(x, x.other_voices[number]) for x in (old, new))
    assert before.keys() == after.keys()
    return [index + 1 for index in before if before[index] != after[index]]


def resaved(score, tmp_path):
    (path := tmp_path / "daw.mid").write_bytes(midi_bytes(score))
    return open_song(path)


@pytest.mark.parametrize(("kind", "side"), [("above", 1), ("below", -1), ("descant", 1)])
def test_a_harmony_is_consonant_in_range_and_on_its_side(song, kind, side):
    new = harmonized(replace(song, other_voices=()), part=kind)
    (part,) = new.other_voices
    apart = intervals(new, part)
    assert new.lines == song.lines and part.name == f"Harmony {kind}"
    assert np.isin(abs(apart) % 12, (1, 2, 6, 10, 11)).mean() <= 0.05
    assert (apart % 12 == 0).mean() <= 0.15 and (side * apart > 0).mean() > 0.85
    assert (part.notes.pitch == part.notes.pitch.clip(*HARMONY_RANGES[part.voice])).all()
    assert clashes(replace(new, sections=(Section("verse", range(0), part.lines),))) <= clashes(new)


def test_a_descant_has_its_own_rhythm_and_the_ends_of_the_last_choruss_lines(song):
    below, high = (lines_by_lead(song, part) for part in song.other_voices)
    assert [line.text for line in below.values()] == [line.text for line in song.lines]
    assert list(high) == [6, 7] and all(song.lines[i].text.endswith(high[i].text) for i in high)
    assert np.isin(song.other_voices[1].notes.start, song.notes.start).mean() < 0.7


def test_seeds_differ_and_a_record_draws_its_take_again(song):
    takes = descant.harmonize(song, part="chorus=above", range="C4-G5", takes=3, seed=5)
    assert len({take.music.other_voices[2].lines for take in takes}) > 1
    assert [span.is_new for span in takes[0].spans] == [False, False, True, True] * 2
    assert harmonized(song, seed=6, **json.loads(json.dumps(takes[1].options))) == takes[1].music
    part = open_song(as_score(takes[0])).other_voices[2]
    assert part.vocal_range.highest == 79 >= part.notes.pitch.max()


def test_a_harmony_is_redrawn_or_taken_out_only_where_asked(song):
    assert set(changed(song, harmonized(song, part="below", line=2, range="G2-D3"), 0)) == {2}
    fewer = harmonized(song, part="below", section="verse", remove=True)
    assert list(lines_by_lead(fewer, fewer.other_voices[0])) == [2, 3, 6, 7]
    assert harmonized(song, part="below,descant", remove=True).other_voices == ()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"part": "abov"}, "Did you mean 'above'"),
        ({"part": "bridge=below"}, "has no bridge"),
        ({"line": 9}, "no line 9"),
        ({"remove": True}, "no Harmony above to take out"),
    ],
)
def test_a_wrong_request_is_named(song, options, cause):
    with pytest.raises(DescantError, match=cause):
        descant.harmonize(song, **options)


def test_every_export_has_the_voices(song, tmp_path):
    names = ["Vocal", "Harmony below", "Harmony descant"]
    for suffix in ("mid", "kar", "ustx", "ufdata"):
        song.save(tmp_path / f"song.{suffix}")
    for suffix in ("mid", "kar"):
        assert open_song(tmp_path / f"song.{suffix}").other_voices == song.other_voices
    score = descant.read(tmp_path / "song.mid")
    sung = "".join(x.text for x in score.texts if x.track == score.parts[-2].track)
    assert sung.split() == " ".join(x.text for x in song.other_voices[1].lines).split()
    parts = yaml.safe_load((tmp_path / "song.ustx").read_text())["voice_parts"]
    tracks = json.loads((tmp_path / "song.ufdata").read_text())["project"]["tracks"]
    counts = [len(x.notes) for x in (song, *song.other_voices)]
    for own in (parts, tracks):
        assert [(x["name"], len(x["notes"])) for x in own] == list(zip(names, counts, strict=True))


@pytest.mark.parametrize(("kind", "louder"), [("above", 1), ("below", 0)])
def test_a_harmony_is_panned(kind, louder):
    song = harmonized(sample_song(), part=kind)
    power = (audio.stems(song, audio.AudioOptions(True, hummed=True)).vocal ** 2).sum(0)
    assert power[louder] > 1.05 * power[1 - louder]


@pytest.mark.parametrize("loss", ["record", "words", "names", "tracks"])
def test_harmonies_come_back_from_a_daw(song, tmp_path, loss):
    score = as_score(song)
    if loss == "record":
        score = replace(score, record="")
    elif loss == "words":
        score = replace(
            score, texts=tuple(x for x in score.texts if x.track == score.parts[-1].track)
        )
    elif loss == "names":
        parts = (replace(x, name=x.name.replace("Harmony ", "BV")) for x in score.parts)
        score = replace(score, parts=tuple(parts))
    else:
        held = {x: getattr(score, x) for x in ("texts", "events")}
        held["parts"] = [replace(part, name="Song") for part in score.parts]
        score = replace(score, **{x: tuple(replace(y, track=0) for y in held[x]) for x in held})
    back = resaved(score, tmp_path)
    assert [line.text for line in back.lines] == [line.text for line in song.lines]
    assert back.notes == song.notes and back.other_voices == song.other_voices


def test_revise_follows_the_lead_and_keeps_edits_elsewhere(song, tmp_path):
    score = as_score(song)
    *band, below, high, lead = score.parts
    notes = replace(below.notes, pitch=below.notes.pitch - (np.arange(len(below.notes)) == 0))
    notes = notes[np.arange(len(notes)) != 2]
    edited = resaved(
        replace(score, parts=(*band, replace(below, notes=notes), high, lead)), tmp_path
    )
    assert edited.other_voices[0].notes == notes
    new = descant.revise(edited, line=7, steer="lower", seed=3)[0].music
    assert changed(edited, new, 0) == changed(edited, new, 1) == [7]
    line = lines_by_lead(new, new.other_voices[0])[6]
    assert [x.notes[0].start for x in line.syllables] == [
        x.notes[0].start for x in new.lines[6].syllables
    ]
    worded = descant.revise(edited, line=7, words="Carry me over the river", seed=3)[0].music
    for old, part in zip(edited.other_voices, worded.other_voices, strict=True):
        assert part.notes == old.notes and lines_by_lead(worded, part)[6].text.endswith("river")


def test_harmonies_move_with_the_voice_and_go_with_a_muted_lead(song):
    low = replace(song, voice="male").with_each_line(lambda line: line.transposed(-12))
    new = descant.revise(low, voice="female", seed=1)[0].music
    assert new.notes != low.notes
    assert (intervals(new, new.other_voices[0]) == intervals(low, low.other_voices[0])).all()
    again = descant.write_song(song, mute="Vocal", lyrics="Hello there", search=False)[0]
    assert not any(len(x.notes) for x in again.music.backing.parts if "Harmony" in x.name)


def test_lines_are_taken_from_another_take_and_only_they_are_printed(run, song, other, tmp_path):
    one, two, comp = (tmp_path / f"{name}.mid" for name in ("one", "two", "comp"))
    song.save(one), other.save(two)
    status, printed, _ = run("revise", one, "--take-from", two, "--section", "verse 2", "-o", comp)
    new = open_song(comp)
    assert status == 0 and "moon" in printed and "kettle" not in printed
    assert new.lines[:3] + new.lines[6:] == song.lines[:3] + song.lines[6:]
    assert [x.notes[:-1] for x in new.lines[4:6]] == [x.notes[:-1] for x in other.lines[4:6]]
    assert {5, 6} <= set(changed(song, new, 0)) <= {4, 5, 6} and not changed(song, new, 1)


def test_a_line_brings_its_harmony_or_only_its_words(song, other):
    theirs = harmonized(other, part="below")
    new = comped(song, theirs, range(8))
    assert new.other_voices[0].lines == theirs.other_voices[0].lines
    reworded = descant.revise(other, line=1, words="The coal is in the grate")[0]
    new = descant.revise(song, line=1, redo="words", take_from=reworded)[0].music
    assert new.lines[0].text == "The coal is in the grate" and new.notes == song.notes


def test_takes_must_share_a_backing_and_a_plan(song, other):
    for source, options, cause in [
        (replace(other, backing=adjust(other.backing, 1)), {"line": 1}, "share a backing"),
        (sample_song(), {"line": 1}, "share a plan: .*2 lines in verse 2"),
        (other, {}, "Say what to take"),
        (other, {"line": 1, "steer": "higher"}, "come as they are"),
    ]:
        with pytest.raises(DescantError, match=cause):
            descant.revise(song, take_from=source, **options)


def test_lines_that_meet_are_parted_or_refused():
    song = sample_song()

    def entering(quarter):
        line = sung_line("No, carry me over", quarter, "72:1 72:1 71:1 69:1 71:1 67:1")
        return song.with_lines([*song.lines[:3], replace(line, slot=song.lines[3].slot)])

    with pytest.warns(DescantWarning, match="last note of line 3 is shortened"):
        assert comped(song, entering(27), [3]).lines[2].notes[-1].end == 27 * 480
    with pytest.raises(DescantError, match="before line 3"):
        comped(song, entering(25), [3])


@pytest.mark.parametrize(("keep", "column"), [("rhythm", "start"), ("pitches", "pitch")])
def test_a_new_tune_for_the_same_words_keeps_its_rhythm_or_its_pitches(song, keep, column):
    new = descant.revise(song, line=1, keep=keep, seed=1)[0].music
    assert (getattr(new.notes, column) == getattr(song.notes, column)).all()
    assert new.notes != song.notes and changed(song, new, 0) == [1]
    with pytest.raises(DescantError, match="same words"):
        descant.revise(song, line=1, keep=keep, words="Other words")


def test_a_hymns_lines_and_tune_are_found_whatever_its_staves_and_melismas():
    words = "/Low sun, how long the day|That \\leads us home to rest!|We walk and /find our way;"
    words = (words + "|The west is burn- ing best.").replace("|", " | ").split()
    texts, starts, now = [], [], 0
    for word in words:
        if word != "|":
            texts.append(Text(now, f" {word}", "text", 1))
            starts.append(now)
        now += 480
    alto = [(tick, tick + 480, 60, 80) for tick in starts]
    tune = [(t + 240 * i, t + 240 * (i + 1), 67 + i, 80) for t in starts[::3] for i in (0, 1)]
    tune += [(tick, tick + 480, 67, 80) for tick in starts if tick not in starts[::3]]
    parts = Part(Notes.of(tune), track=1), Part(Notes.of(alto), track=2, channel=1)
    song = open_song(Score(parts, texts=tuple(texts)))
    assert song.notes.pitch.min() == 67 and len(song.sections) == 1
    assert all(line.text[0].isupper() for line in song.lines)
