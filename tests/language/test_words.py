import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from descant.errors import DescantError
from descant.language.phonemes import count_syllables
from descant.language.rhyme import phonemes_of
from descant.language.words import is_english, pronounce, split_line


def sounds(text, **options):
    return " ".join(phonemes_of(pronounce(text, **options)))


@pytest.mark.parametrize(
    "split",
    "a|ma|zing hel|lo lone|ly some|thing see|ing high|er sing|ing luck|y un|known "
    "i|de|a “Ca|fé” rock-|n-|roll NO|THIN' beau|ti|ful,".split(),
)
def test_words_split_at_sensible_letters(split):
    assert "|".join(s.text for s in pronounce(split.replace("|", "")).syllables) == split


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("don’t", "don't"),
        ("‘love’", "love"),
        ("LOVE!", "love"),
        ("oooooh", "ooh"),
        ("looove", "love"),
        ("naïve", "naive"),
        ("nai\u0308ve", "naive"),
        ("colour", "color"),
        ("&", "and"),
        ("21st", "twenty-first"),
        ("1999", "nineteen-ninety-nine"),
        ("1900", "nineteen-hundred"),
        ("1905", "nineteen-oh-five"),
        ("2005", "two-thousand-and-five"),
        ("007", "zero-zero-seven"),
        ("1,000", "one-thousand"),
        ("80s", "eighties"),
    ],
)
def test_typed_forms_sound_like_the_plain_word(typed, plain):
    assert sounds(typed) == sounds(plain)
    assert pronounce(typed).text == typed


@pytest.mark.parametrize(
    ("word", "phonemes"),
    [
        ("wishin'", "W IH1 SH IH0 N"),
        ("’cause", "K AH0 Z"),
        ("hmm", "HH AH1 M"),
        ("heav'n", "HH EH1 V N"),
        ("dreamless", "D R IY1 M L AH0 S"),
        ("unkissed", "AH0 N K IH1 S T"),
        ("lovelight", "L AH1 V L AY2 T"),
        ("moon'll", "M UW1 N AH0 L"),
    ],
)
def test_words_that_are_built_from_listed_ones(word, phonemes):
    assert sounds(word) == phonemes


def test_function_words_are_sung_unstressed():
    words = split_line("I walk to the sea")
    assert [word.syllables[0].stress for word in words] == [0, 1, 0, 0, 1]


def test_the_pronunciation_follows_the_wanted_length():
    assert [len(pronounce("flower", syllables=n).syllables) for n in (1, 2, 5)] == [1, 2, 2]


def test_given_phonemes_are_kept():
    word = pronounce("Siobhan", "SH AH0 V AO1 N".split())
    assert [s.phonemes for s in word.syllables] == [("SH", "AH0"), ("V", "AO1", "N")]


def test_lone_punctuation_joins_a_word():
    assert [word.text for word in split_line("... wait - for me")] == ["... wait -", "for", "me"]
    assert split_line(" -- ") == ()


@pytest.mark.parametrize(
    ("text", "cause"), [("...", "nothing to sing"), ("любовь", "English"), ("la" * 60, "no space")]
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(DescantError, match=cause):
        pronounce(text)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(st.text("abeiosty'’-,0179 É²½ªİ", max_size=20) | st.text(max_size=5))
def test_syllables_have_one_vowel_and_join_to_what_was_typed(text):
    try:
        words = split_line(text)
    except DescantError:
        return
    assert not words or " ".join(word.text for word in words) == " ".join(text.split())
    assert all(count_syllables(s.phonemes) == 1 for word in words for s in word.syllables)


def test_english_is_told_from_its_neighbours():
    assert is_english("I'm walkin' home beneath the sodium light")
    assert not is_english("Quiero caminar contigo hasta que salga el sol")
    assert not is_english("Ich gehe langsam durch die Stadt nach Hause")
    assert not is_english("")


def test_listed_words_do_not_import_torch():
    code = "import sys, descant.language.words as w; w.split_line('7 moonlit roads')"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
