import numpy as np
from karaoke_files import whole_song

from descant.evaluation.chords import harmonizing, losses
from descant.training.corpora.song_intake import training_song
from descant.training.corpora.songs import KIND, SongCorpus, song_arrays
from descant.training.corpora.store import Item, write_corpus
from descant.training.loop import train
from descant.training.recipe import load_recipe


def test_the_chord_model_learns_a_songs_chords_and_gives_them_to_its_tune(tmp_path):
    about, arrays = (
        {"name": "a", "song": "a", "source": "mine"},
        song_arrays(training_song(whole_song())),
    )
    items = [Item(about | {"voice": "female", "split": x}, arrays) for x in ("train", "validation")]
    write_corpus(folder := tmp_path / "corpus", KIND, items)
    model = {"width": 32, "layers": 1, "heads": 1, "context": 32}
    training = {"steps": 60, "batch": 8, "learning_rate": 0.02, "warmup_steps": 2, "checks": 1}
    recipe = load_recipe("chords", {"corpus": str(folder), "model": model, "training": training})
    train(recipe, run := tmp_path / "run", "cpu")
    assert losses(SongCorpus(folder), run)["model, told the tune"] < np.log(2)
    assert harmonizing(SongCorpus(folder), 1, run)["model, told the key"]["agreement"] > 0.7
