from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from karaoke_files import QUARTER, TUNE, VERSE, band, karaoke, part, whole_song

from descant.errors import DescantError, DescantWarning
from descant.language.phonemes import count_syllables
from descant.music.score import Score, Text
from descant.song.reading.extract import extract


def stanzas(song):
    return [[line.text for line in section.lines] for section in song.sections]


def underlay(song):
    return [(s.text, len(s.notes)) for line in song.lines for s in line.syllables]


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        ("\\Hel|lo| moon|/sil|ver| light|\\Good| night", "text"),
        ("Hel|lo |moon \r|sil|ver |light \r\n|Good |night ", "lyric"),
        ("Hel|lo |moon\n|sil|ver |light\n\n|Good |night", "lyric"),
        ("Hel- |lo |moon|\rsil- |ver |light|\nGood |night", "lyric"),
        ("Hel|lo|moon\r|sil|ver|light\n|Good|night\r", "lyric"),
        ("[C]Hel|lo\0 |moon \r|{Am7}sil|ver |light \r\n|Good |night ", "lyric"),
    ],
)
def test_every_convention_gives_the_same_words(events, kind):
    song = extract(karaoke(events, kind))
    assert stanzas(song)[0] == ["Hello moon", "silver light"]
    assert stanzas(song)[1] in (
        ["Good night"],
        ["Goodnight"],
    )  # with no spaces, either may be meant


def test_a_file_with_no_spaces_is_not_one_endless_word():
    assert stanzas(extract(karaoke("ly|rics|bug|in|a|win|dow"))) == [["lyrics bug in a window"]]


def test_a_space_after_every_syllable_does_not_split_words():
    song = extract(karaoke("|".join(["win |dow |on |the |ri |ver "] * 12)))
    assert {word.text for line in song.lines for word in line.words} == {
        *"window on the river".split()
    }


@pytest.mark.parametrize(
    ("events", "lines"),
    [
        ("come |home |to\r|night ", ["come home tonight"]),
        ("wave |bye-|bye |now ", ["wave bye-bye now"]),
        ("call |my|fa|ther |now ", ["call my father now"]),
        ("yes,|we |can |go ", ["yes, we can go"]),
    ],
)
def test_careless_typing_is_mended(events, lines):
    assert stanzas(extract(karaoke(events))) == [lines]


def test_headers_credits_and_chord_names_are_not_sung():
    score = karaoke("\\One| small| boat| a|float", "text")
    noise = [Text(0, "@TOne small boat", "text"), Text(0, "made with some program", "text")]
    noise += [Text(1900, "www.example.org", "text")]
    noise += [Text(QUARTER * i, name, "text", 5) for i, name in enumerate(["C", "Am7", "G/B"] * 4)]
    texts = sorted([*noise, *score.texts], key=lambda text: text.tick)
    assert stanzas(extract(replace(score, texts=tuple(texts)))) == [["One small boat afloat"]]


@pytest.mark.parametrize(
    "mixed",
    [
        lambda i, text: [replace(text, kind="text") if i % 3 == 0 else text],
        lambda i, text: [replace(text, track=7) if i >= 32 else text],
        lambda i, text: [text, text],
        lambda i, text: [replace(text, kind="text", tick=text.tick - 120), text],
        lambda i, text: [replace(text, tick=text.tick - 180)],
    ],
    ids=["two kinds", "two tracks", "each twice", "an early copy", "shown early"],
)
def test_scattered_events_give_the_same_song(mixed):
    score = whole_song()
    texts = tuple(new for i, text in enumerate(score.texts) for new in mixed(i, text))
    assert extract(replace(score, texts=texts)).sections == extract(score).sections


def test_the_vocal_is_not_the_busy_part_and_leaves_the_backing():
    score = whole_song()
    song = extract(score)
    assert song.notes.pitch.tolist() == score.parts[0].notes.pitch.tolist()
    assert song.backing.parts == score.parts[1:]
    assert song.backing.texts == ()
    assert stanzas(song) == [VERSE.splitlines()]


def test_a_duet_is_one_vocal():
    score = whole_song()
    vocal, *rest = score.parts
    singers = (
        replace(vocal, notes=vocal.notes[:40]),
        replace(vocal, notes=vocal.notes[40:], channel=5),
    )
    assert extract(replace(score, parts=(*singers, *rest))).sections == extract(score).sections


def test_the_top_line_is_sung_and_the_other_notes_stay():
    onsets = [QUARTER * i for i in (4, 4, 5, 5, 6, 7, 12)]
    song = extract(
        karaoke("one |two |three |four ", parts=(part(onsets, [60, 67, 62, 69, 71, 72, 50]),))
    )
    assert song.notes.pitch.tolist() == [67, 69, 71, 72]
    assert song.backing.parts[0].notes.pitch.tolist() == [60, 62, 50]


def test_a_note_with_several_syllables_is_divided_equally():
    song = extract(karaoke("a |beautiful |day "))
    notes = [note for syllable in song.lines[0].words[1].syllables for note in syllable.notes]
    assert [(note.end - note.start, note.pitch) for note in notes] == [(160, TUNE[1])] * 3


def test_a_syllable_over_several_notes_is_a_melisma():
    song = extract(karaoke("dre|a|m |of ||wa|ter "))
    assert underlay(song) == [("dream", 3), ("of", 2), ("wa", 1), ("ter", 1)]


def test_a_word_has_as_many_syllables_as_the_singer_gave_it():
    song = extract(karaoke("fi|re |and |fire |now "))
    assert underlay(song) == [("fi", 1), ("re", 1), ("and", 1), ("fire", 1), ("now", 1)]


def test_lines_are_found_from_rests_when_the_file_marks_none():
    score = whole_song(VERSE.lower())
    texts = tuple(replace(text, text=text.text.strip("\r")) for text in score.texts)
    assert stanzas(extract(replace(score, texts=texts))) == [VERSE.lower().splitlines()]


def test_a_stanza_that_returns_is_a_chorus():
    song = extract(karaoke("\\one| two|\\sing| loud|\\three| four|\\Sing| loud!|/now", "text"))
    assert [section.kind for section in song.sections][:3] == ["verse", "chorus", "verse"]


def test_words_with_no_notes_are_reported():
    score = whole_song()
    vocal = replace(score.parts[0], notes=score.parts[0].notes[:-8])
    with pytest.warns(DescantWarning, match="Left out 7"):
        song = extract(replace(score, parts=(vocal, *score.parts[1:])))
    assert stanzas(song) == [VERSE.splitlines()[:-1]]


def test_refusals_name_the_cause():
    with pytest.raises(DescantError, match="no lyrics"):
        extract(Score(band(8)))
    with pytest.raises(DescantError, match="follow its lyrics"):
        extract(karaoke("one |two |three ", parts=(part([40 * QUARTER], [60]),)))
    with pytest.raises(DescantError, match="English only"):
        extract(karaoke("при|вет |мир "))


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(
    st.lists(
        st.tuples(st.integers(0, 3000), st.text("ao tn7-'/\\\r\n,[]é", max_size=7)), max_size=14
    ),
    st.lists(st.integers(0, 3000), min_size=1, max_size=12),
    st.integers(1, 600),
)
def test_any_events_give_strict_syllables_or_a_refusal(events, onsets, length):
    texts = tuple(Text(tick, text, "lyric") for tick, text in sorted(events))
    try:
        song = extract(Score((part(onsets, TUNE * 2, length),), texts=texts))
    except DescantError:
        return
    syllables = [syllable for line in song.lines for syllable in line.syllables]
    notes = [note for syllable in syllables for note in syllable.notes]
    assert all(count_syllables(s.phonemes) == 1 and s.notes for s in syllables)
    assert all(note.start < note.end for note in notes)
    assert all(a.end <= b.start for a, b in pairwise(notes))
