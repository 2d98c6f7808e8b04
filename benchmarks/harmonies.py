"""Harmonies beside real vocals that training didn't see, and beside descant's over the same bands.

python -m benchmarks.harmonies corpora/songs [SONGS] [SKIPPED]
"""

import sys
import warnings
from dataclasses import replace

import numpy as np

import descant
from descant.analysis import Analysis
from descant.evaluation.songs import Borrower, plans, tuned, unseen_songs
from descant.music.song import HARMONY_NAMES, HARMONY_RANGES, notes_of
from descant.song.harmony import descant_words, lines_by_lead, part_for, usual_lines
from descant.song.harmony.counterpoint import Counterpoint
from descant.song.harmony.descant import DescantDrafter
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
    in_range = np.mean(notes.pitch == notes.pitch.clip(*HARMONY_RANGES[part.voice]))
    near = song.backing.ticks_per_quarter / 8
    return {
        "second, seventh or tritone": share(np.isin(abs(above) % 12, (1, 2, 6, 10, 11))),
        "unison or octave": share(above % 12 == 0),
        "third or sixth": share(np.isin(abs(above) % 12, (3, 4, 8, 9))),
        "crosses the lead": share(above > 0 if part.kind == "below" else above < 0),
        "clashes": clashes(notes),
        "the lead's clashes there": clashes(beside),
        "songs that clash no more": clashes(notes) <= clashes(beside),
        "in a choir's range": in_range if lead.pitch.max() <= 78 else np.nan,
        "songs with a lead over F#5": lead.pitch.max() > 78,
        "repeated notes": np.mean(own == 0),
        "the lead's repeated notes": np.mean(leads == 0),
        "leaps over a fourth": np.mean(own > 5),
        "the lead's leaps": np.mean(leads > 5),
        "starts with a lead's note": np.mean(abs(notes.start[:, None] - lead.start).min(1) < near),
        "differs with another seed": np.mean(
            ~np.isin(notes.start * 128 + notes.pitch, other.start * 128 + other.pitch)
        ),
    }


def one_draw(song, seed):
    """With a descant that is the melody model's first draft of each line, and no search."""
    part, rng = part_for(song, "descant"), np.random.default_rng(seed)
    drafter = DescantDrafter.of(Counterpoint(song, part, Analysis.of_song(song)))
    leads = (song.lines[index] for index in usual_lines(song, "descant"))
    lines = (x for lead in leads for x, _ in drafter.drafts(lead, descant_words(lead), rng)[:1])
    return replace(song, other_voices=(replace(part, lines=tuple(lines)),))


def main(corpus, count=12, skipped=24):
    real, words = unseen_songs(corpus, int(count) + int(skipped))[int(skipped) :], Borrower(corpus)
    worded = [words(plan, seed) for seed, plan in enumerate(plans(real[: len(real) // 2]))]
    columns = {}
    for source, songs in (("real", real), ("own", list(tuned(worded, MelodyGenerator.load(), 0)))):
        for kind in HARMONY_NAMES:
            pairs = (descant.harmonize(song, part=kind, takes=2, seed=1) for song in songs)
            columns[f"{source} {kind}"] = [measures(one.music, two.music) for one, two in pairs]
    columns["own, one draw"] = [measures(*[one_draw(song, 1)] * 2) for song in songs]
    print(f"{'Mean (highest)':28}", *(f"{title:>14}" for title in columns))
    for name in columns["real above"][0]:
        cells = ([float(song[name]) for song in songs] for songs in columns.values())
        print(f"{name:28}", *(f"{np.nanmean(x):7.3f} ({np.nanmax(x):.2f})" for x in cells))


if __name__ == "__main__":
    warnings.simplefilter("ignore", descant.DescantWarning)
    main(*sys.argv[1:])
