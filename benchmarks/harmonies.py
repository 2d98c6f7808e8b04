"""Harmonies beside real vocals that training didn't see, and beside descant's over the same bands.

python -m benchmarks.harmonies corpora/songs [SONGS] [SKIPPED]
"""

import sys
import warnings

import numpy as np

import descant
from descant.evaluation.songs import Borrower, plans, tuned, unseen_songs
from descant.music.song import HARMONY_NAMES, HARMONY_RANGES, notes_of
from descant.song.harmony import lines_by_lead
from descant.song.melody.generate import MelodyGenerator
from descant.song.melody.scoring import ChordTones


def measures(song, other_take):
    """A note counts as dissonant, or as doubling, if it is so with any lead note that it meets."""
    (part,), lead, band = song.other_voices, song.notes, ChordTones.of(song.backing)
    notes, beside = part.notes, notes_of(song.lines[i] for i in lines_by_lead(song, part))
    meets = (notes.start[:, None] < lead.end) & (notes.end[:, None] > lead.start)
    above = notes.pitch[:, None] - lead.pitch

    def share(where):
        return (meets & where).any(1).mean()

    def clashes(voice):
        _, clashing, accompanied = band.under(voice.start, voice.end, voice.pitch).sum(0)
        return clashing / max(accompanied, 1)

    def moves(lines):
        return abs(np.concatenate([np.diff([x.pitch for x in line.notes]) for line in lines]))

    own, leads = moves(part.lines), moves(song.lines)
    other = other_take.other_voices[0].notes
    near = song.backing.ticks_per_quarter / 8
    return {
        "second, seventh or tritone": share(np.isin(abs(above) % 12, (1, 2, 6, 10, 11))),
        "unison or octave": share(above % 12 == 0),
        "third or sixth": share(np.isin(abs(above) % 12, (3, 4, 8, 9))),
        "crosses the lead": share(above > 0 if part.kind == "below" else above < 0),
        "clashes": clashes(notes),
        "the lead's clashes there": clashes(beside),
        "songs that clash no more": clashes(notes) <= clashes(beside),
        "in a choir's range": np.mean(notes.pitch == notes.pitch.clip(*HARMONY_RANGES[part.voice])),
        "repeated notes": np.mean(own == 0),
        "the lead's repeated notes": np.mean(leads == 0),
        "leaps over a fourth": np.mean(own > 5),
        "the lead's leaps": np.mean(leads > 5),
        "starts with a lead's note": np.mean(abs(notes.start[:, None] - lead.start).min(1) < near),
        "differs with another seed": np.mean(
            ~np.isin(notes.start * 128 + notes.pitch, other.start * 128 + other.pitch)
        ),
    }


def main(corpus, count=30, skipped=0):
    real, words = unseen_songs(corpus, int(count) + int(skipped))[int(skipped) :], Borrower(corpus)
    worded = [words(plan, seed) for seed, plan in enumerate(plans(real[: len(real) // 2]))]
    columns = {}
    for source, songs in (("real", real), ("own", list(tuned(worded, MelodyGenerator.load(), 0)))):
        for kind in HARMONY_NAMES:
            pairs = (descant.harmonize(song, part=kind, takes=2, seed=1) for song in songs)
            columns[f"{source} {kind}"] = [measures(one.music, two.music) for one, two in pairs]
    print(f"{'Mean (highest)':28}", *(f"{title:>14}" for title in columns))
    for name in columns["real above"][0]:
        cells = ([float(song[name]) for song in songs] for songs in columns.values())
        print(f"{name:28}", *(f"{np.mean(x):7.3f} ({max(x):.2f})" for x in cells))


if __name__ == "__main__":
    warnings.simplefilter("ignore", descant.DescantWarning)
    main(*sys.argv[1:])
