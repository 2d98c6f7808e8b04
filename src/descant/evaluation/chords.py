"""The chord model on songs that it wasn't trained on, beside simple baselines."""

from collections.abc import Iterator

import numpy as np
import torch

from descant import progress
from descant.analysis import Analysis
from descant.analysis.progressions import chord_model, chords_for
from descant.analysis.progressions.steps import IN_KEY, SIZES, TRIAD, TRIAD_TONES, ChordSteps
from descant.arrays import Ints
from descant.files import PathLike
from descant.music.song import Song
from descant.training.corpora.songs import SongCorpus
from descant.training.corpora.store import Split
from descant.training.tasks.chords import CHARACTER, SongChords, one_version_each

_COUNTED_SONGS = 1000  # that the Markov chain is fitted to
_SCORED_SONGS = 200
_SMOOTHING = 0.1


def losses(corpus: SongCorpus, folder: PathLike | None = None) -> dict[str, float]:
    """Nats for the triad of a half bar. No cue that sums up a song's chords is told.

    The baseline is a Markov chain on the triad before, the mode and the half of the bar.
    """
    counts = np.full((2, 2, SIZES[TRIAD], SIZES[TRIAD]), _SMOOTHING)
    for song in map(SongChords.of, _songs(corpus, "train", _COUNTED_SONGS)):
        np.add.at(counts, _transitions(song), 1)
    markov, model = -np.log(counts / counts.sum(-1, keepdims=True)), chord_model(folder)
    rows, context = [], model.shape.context
    for song in map(SongChords.of, _songs(corpus, "validation", _SCORED_SONGS)):
        at = np.arange(-(-len(song.steps) // context) * context).reshape(-1, context)
        rows.append([markov[_transitions(song)]])
        for has_tune in False, True:
            inputs = song.example(at, CHARACTER, has_tune)
            with torch.inference_mode():
                nats = model.losses({name: torch.as_tensor(x) for name, x in inputs.items()})
            rows[-1].append(nats[..., TRIAD].numpy()[inputs["is_scored"]][1:])
    names = "Markov chain", "model", "model, told the tune"
    return dict(zip(names, np.hstack(rows).mean(1).tolist(), strict=True))


def harmonizing(
    corpus: SongCorpus, count: int, folder: PathLike | None = None
) -> dict[str, dict[str, float]]:
    """Over the half bars that are sung: agreement with the triads that are heard in the real
    backing, the share of the tune's time on the triad's notes, changes of triad a bar, and the
    share that the two commonest triads have.

    Unless it is told the backing's, the key is found from the tune alone. The baseline is each
    bar's best-fitting triad of that key.
    """
    rows: dict[str, list[tuple[float, ...]]] = {}
    for song in _songs(corpus, "validation", count):
        grid = song.backing.grid
        keys = Analysis.of_song(Song(song.backing.with_parts(()), song.sections)).keys
        steps = ChordSteps.of(grid, keys, song.notes)
        sung, fits = steps.tune[:, :12].sum(1), steps.tune[:, :12] @ TRIAD_TONES.T
        by_bar = np.add.reduceat(fits, np.flatnonzero(steps.cue("half") == 0))[steps.bars]
        heard = Analysis.of_song(song)
        chords = {"real": heard.chords, "model": chords_for(song.notes, grid, keys, model=folder)}
        chords["model, told the key"] = chords_for(song.notes, grid, heard.keys, model=folder)
        found = {name: steps.tokens(spans)[:, TRIAD] for name, spans in chords.items()}
        found["best fit"] = np.where(IN_KEY[steps.cue("minor")], by_bar, -1).argmax(1)
        for name, triads in found.items():
            agreement = (triads == found["real"])[sung > 0].mean()
            tones = fits[np.arange(len(fits)), triads].sum() / sung.sum()
            changes = 2 * (np.diff(triads) != 0)[sung[1:] > 0].mean()
            commonest = np.sort(np.bincount(triads[sung > 0]))[-2:].sum() / (sung > 0).sum()
            rows.setdefault(name, []).append((agreement, tones, changes, commonest))
    measures = "agreement", "chord tones", "changes", "two commonest"
    return {
        name: dict(zip(measures, np.mean(x, 0).tolist(), strict=True)) for name, x in rows.items()
    }


def _songs(corpus: SongCorpus, split: Split, most: int) -> Iterator[Song]:
    return (corpus[i] for i in progress.each("Measuring", one_version_each(corpus, split, most)))


def _transitions(song: SongChords) -> tuple[Ints, ...]:
    triads = song.tokens[:, TRIAD]
    return song.steps.cue("minor")[1:], song.steps.cue("half")[1:], triads[:-1], triads[1:]
