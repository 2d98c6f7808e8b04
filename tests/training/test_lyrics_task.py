import numpy as np
import pytest
import torch
from sample_song import sample_song
from tiny_lyricist import WORDS, save_tiny_model

from descant.nn.fields import UNSCORED
from descant.song.words import write_words
from descant.song.words.model import LanguageModel
from descant.training.corpora.lyrics import build_lyrics_corpus
from descant.training.loop import train
from descant.training.recipe import load_recipe
from descant.training.tasks.lyrics import LyricsTask


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("lyrics"), np.random.default_rng(0)
    for number in range(30):
        verse, chorus = (
            "\n".join(f"The {' '.join(rng.choice(WORDS[:40], 4))}" for _ in range(2)) for _ in "vc"
        )
        (folder / f"song {number}.txt").write_text("\n\n".join([verse, chorus, chorus]))
    build_lyrics_corpus([folder], folder / "corpus", {})
    changes = {
        "corpus": str(folder / "corpus"),
        "model.base": str(save_tiny_model(folder / "base")),
        "model.layers": 1,
        "training.steps": 12,
        "training.learning_rate": 0.01,
    }
    return load_recipe("lyrics", changes)


def test_only_the_lyric_is_learned_under_its_headings(recipe):
    task = LyricsTask(recipe)
    labels = task.batch("train", 1, np.random.default_rng(0))["labels"][0]
    text = task.model.tokenizer.decode(labels[labels != UNSCORED])
    assert text.startswith("[Verse]\nThe ") and text.count("\n\n[Chorus]\n") == 2


def test_a_tuned_folder_writes_words(recipe, tmp_path):
    run = train(recipe, tmp_path, "cpu")
    assert run.history[-1]["loss"] < run.history[0]["loss"]
    base, tuned = (
        LanguageModel.load(folder, torch.float32).network.model.layers
        for folder in (recipe.model["base"], tmp_path)
    )
    kept = [
        a.mlp.up_proj.weight.equal(b.mlp.up_proj.weight) for a, b in zip(base, tuned, strict=True)
    ]
    assert kept == [True, False]
    song = sample_song()
    assert write_words(song, lines=[0], model=tmp_path).lines[0].text != song.lines[0].text
