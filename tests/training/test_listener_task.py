"""The listening model's corpus and task."""

from importlib.metadata import distribution

import numpy as np
import pytest
import torch
from torch.utils.data import DataLoader, Subset

from descant.analysis import listening
from descant.files import EXAMPLES
from descant.training.corpora import recordings
from descant.training.corpora.sources import Source
from descant.training.corpora.store import write_corpus
from descant.training.loop import Batches
from descant.training.recipe import load_recipe
from descant.training.tasks import build_task

pytest.importorskip("fluidsynth", exc_type=ImportError)


def test_labels_fit_the_sound_through_every_variation(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "_speech", lambda: None)  # which needs the voices
    font = distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")
    clip = recordings._clip([font], Source(EXAMPLES / "backing.mid", "examples", "train"))
    write_corpus(tmp_path, recordings.KIND, [clip])
    changes = {"corpus": str(tmp_path), "model.start": str(EXAMPLES.parent / "weights")}
    task = build_task(load_recipe("listener", changes))
    batch = {
        k: torch.tensor(x) for k, x in task.batch("train", 4, np.random.default_rng(0)).items()
    }
    events, roles = task.model(batch["mel"], batch["pitch"])
    for heard, labels, kind in (events, "events", listening.BEAT), (roles, "roles", listening.ROOT):
        pair = torch.stack([heard[..., kind].sigmoid(), batch[labels][..., kind]]).flatten(1)
        assert pair.corrcoef()[0, 1] > 0.6
    assert task(batch)["loss"].requires_grad

    first = Subset(Batches(task, load_recipe("listener", changes), "train", slice(None)), [0])
    (here,) = DataLoader(first, None)
    (there,) = DataLoader(first, None, num_workers=1, multiprocessing_context="spawn")
    assert all(torch.equal(here[key], there[key]) for key in here)
