from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from descant import DescantError
from descant.music.notes import TimedNotes
from descant.piano import tokens
from descant.piano.chunk import Chunk, PartialChunk
from descant.piano.features import FEATURES, JointMask, holding
from descant.piano.request import PianoRequest, split_steer
from descant.piano.rules import unblurred


def request(steer):
    return PianoRequest(split_steer(steer))


def random_notes(rng, count=25):
    pace, low, quiet = rng.choice([0.04, 0.15, 0.6]), rng.integers(30, 70), rng.integers(1, 70)
    start = np.cumsum(rng.exponential(pace, count) * (rng.random(count) < rng.uniform(0.2, 1.5)))
    palette = low + rng.choice(24, rng.integers(2, 12))
    end = start + rng.exponential(rng.choice([0.015, 0.3, 2]), count) + 0.01
    velocity = rng.integers(quiet, min(quiet + rng.choice([20, 50, 110]), 128), count)
    return TimedNotes(start, end, rng.choice(palette, count), velocity).sorted()


def attack_sizes(notes):
    sizes, opened = [], -1
    for start in notes.start:
        if start - opened > 0.045:
            sizes, opened = [*sizes, 0], start
        sizes[-1] += 1
    return sizes


def by_the_book(prime, chunk):
    """The definitions again, note by note, with none of the package's code."""

    def span(notes):
        return max(notes.start[-1] - notes.start[0], 0.25)

    def fits(pitches):
        return any(all((p - t) % 12 in (0, 2, 4, 5, 7, 9, 11) for p in pitches) for t in range(12))

    pairs = [
        (min(a[1], b[1]) - max(a[0], b[0]), abs(a[2] - b[2]) % 12)
        for a, b in combinations(zip(*chunk.columns, strict=True), 2)
    ]
    sizes, velocity = attack_sizes(chunk), chunk.velocity
    attacks, prime_attacks = len(sizes) / span(chunk), len(attack_sizes(prime)) / span(prime)
    return {
        "loud": min(velocity) > 60,
        "soft": max(velocity) < 60,
        "dynamic-contrast": np.ptp(velocity) > 30,
        "extreme-contrast": np.ptp(velocity) > 70,
        "consonant": not any(t > 0.045 and i in (1, 2, 6, 10, 11) for t, i in pairs),
        "sharp-dissonance": any(t >= 1.5 and i in (1, 11) for t, i in pairs),
        "melody-only": not any(t > 0.045 for t, _ in pairs),
        "few-onsets": attacks < 2.5,
        "many-onsets": attacks > 10,
        "double-notes": 2 * sum(size for size in sizes if size >= 2) >= 25,
        "block-chords": 3 * sum(size for size in sizes if size >= 3) >= 50,
        "in-key": fits(chunk.pitch),
        "lower": sum(chunk.pitch) <= sum(prime.pitch) - 125,
        "higher": sum(chunk.pitch) >= sum(prime.pitch) + 125,
        "more-onsets": attacks >= 1.5 * prime_attacks,
        "fewer-onsets": attacks <= prime_attacks / 1.5,
        "more-notes": span(prime) >= 1.5 * span(chunk),
        "fewer-notes": span(chunk) >= 1.5 * span(prime),
        "same-key": fits([*prime.pitch, *chunk.pitch]),
        "new-pitches": len(set(chunk.pitch % 12) - set(prime.pitch % 12)) >= 2,
    }


def test_features_match_their_definitions_and_nothing_that_happened_is_refused():
    rng, seen = np.random.default_rng(0), set()
    for _ in range(400):
        prime, chunk = random_notes(rng), random_notes(rng)
        truth = by_the_book(prime, chunk)
        assert holding(prime, chunk) == tuple(name for name in FEATURES if truth[name])
        names = [name if holds else f"not-{name}" for name, holds in truth.items()]
        if not (truth["melody-only"] and truth["double-notes"]):  # which only blips can be
            request(names).check(prime)
        assert not request(names).misses(prime, chunk)
        seen.update(names)
    assert len(seen) == 40


def scale(pitches, pace=0.2):
    pitches = np.resize(pitches, 25)
    return TimedNotes(np.arange(25) * pace, np.arange(1, 26) * pace, pitches, np.full(25, 70))


def test_a_short_last_part_is_checked_as_the_final_25_notes():
    passage = TimedNotes.join([scale([60]), TimedNotes(*np.array([[9], [10], [61], [20]]))])
    assert request("loud,dynamic-contrast").misses(scale([60]), passage) == {
        "loud": 1,
        "dynamic-contrast": 1,
    }


@pytest.mark.parametrize(
    ("steer", "prime", "reason"),
    [
        ("loud,soft", scale([60]), "above and below 60"),
        ("melody-only,block-chords", scale([60]), "struck together overlap"),
        ("double-notes,melody-only", scale([60]), "struck together overlap"),
        ("soft,not-soft", scale([60]), "both soft and not-soft"),
        ("higher,lower", scale([60]), "both higher and lower"),
        ("higher", scale([106]), "no room above"),
        ("same-key", scale(range(60, 72)), "don't fit one major scale"),
        ("same-key,new-pitches", scale([60, 62, 64, 65, 67, 69]), "no scale"),
        ("few-onsets,more-onsets", scale([60]), "both few-onsets and more-onsets"),
        ("many-onsets,fewer-notes", scale([60]), "no pace fits"),
        ("higher", TimedNotes.join([]), "earlier music"),
        ("block-cords", scale([60]), "Did you mean 'block-chords'"),
    ],
)
def test_what_no_notes_could_meet_is_refused_with_the_reason(steer, prime, reason):
    with pytest.raises(DescantError, match=reason):
        request(steer).check(prime)


def test_fast_block_chords_leave_less_time_to_wait():
    def longest_wait(steer):
        chord, start = scale([60, 64, 67], pace=0)[None, :3], np.arange(1, 100)[None] / 100
        partial = PartialChunk(Chunk(chord, chord), replace(chord, start=start), 21)
        features, drawn = request(steer).features, np.zeros((1, 0), int)
        masks = [x.allowed(partial) for x in features]
        masks.append(JointMask(features, lambda _: partial).allowed(drawn))
        return start[np.all([x for x in masks if x is not None], 0)].max()

    assert longest_wait("many-onsets,block-chords") < 0.7 < longest_wait("many-onsets")


def test_a_note_is_let_go_where_a_later_one_clashes_with_it():
    start, pitch = np.array([0, 0, 0, 1, 1.02]), np.array([48, 52, 55, 57, 58])
    notes = TimedNotes(start, start + 2, pitch, pitch)
    assert unblurred(notes).end.tolist() == [1.02, 1.02, 1, 3, 3.02]


def test_tokens_decode_to_the_notes_that_were_encoded():
    notes = scale([21, 60, 108], pace=0.37)
    decoded = tokens.decode(tokens.encode(notes))
    assert decoded.start == pytest.approx(notes.start)
    assert decoded.end - decoded.start == pytest.approx(0.37, rel=0.04)
    assert (decoded.pitch == notes.pitch).all()
    assert tokens.on_keyboard(np.array([0, 20, 109, 127])).tolist() == [24, 32, 97, 103]
