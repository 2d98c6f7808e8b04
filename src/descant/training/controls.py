"""A user's own controls: a function becomes a feature, and a folder of pieces becomes a style.

A control is a small file. It keeps its recipe and examples, so it can be tuned again on another
base without the function or the folder.
"""

from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor

from descant.arrays import Ints
from descant.errors import Advice, DescantError, warn
from descant.files import PathLike
from descant.nn.weights import load_weights, weights_path
from descant.piano import tokens
from descant.piano.chunk import CHUNK_NOTES
from descant.piano.decoding import STEERING, SteeredModel
from descant.piano.features import FEATURES, STYLES, PianoFeature
from descant.piano.measures import Test
from descant.piano.model import PianoModel, Prefill
from descant.piano.request import CONTROL_SUFFIX, own_feature
from descant.settings import settings
from descant.steering.adapters import KIND, Adapter, AdapterShape, load_adapter
from descant.training.corpora.piano import last_chunk
from descant.training.corpora.sources import find_sources, read_each
from descant.training.corpora.store import Split
from descant.training.loop import train
from descant.training.recipe import Recipe, load_recipe
from descant.training.tasks.practice import PolicyGradientTask, guided_fit
from descant.training.tasks.steering import AdapterTask

CONTEXTS, MOST_EXAMPLES, FEWEST_EXAMPLES = 256, 2000, 20
EXAMPLE_NOTES = 2 * CHUNK_NOTES  # a prime and a chunk
HELD_OUT = 0.15  # the last share of the examples


def tune_feature(
    test: Test,
    output: PathLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    model: PathLike | None = None,
    device: str | None = None,
) -> tuple[float, float]:
    """Teach the model `test`. Returns one draw's success on new primes, before and after.

    test: A function of the prime and a chunk. The feature takes its name.
    output: The control's file, NAME.safetensors.
    steps, seed: In place of the `control` recipe's.
    model, device: A folder of weights in place of descant's own, and "cpu" or "cuda".
    """
    feature, recipe = own_feature(test), _recipe(output, steps, seed)
    steered, rng = SteeredModel.load(model, device), np.random.default_rng(seed)
    feature.holds(last_chunk(tokens.decode(_improvised(steered, 1, rng))))  # a slip shows at once
    contexts, unseen = np.split(_improvised(steered, 2 * CONTEXTS, rng), 2)
    before = feature.holds(steered.draw_once(unseen, [()] * len(unseen), rng)[1]).mean()
    if not before:
        raise DescantError(
            f"{feature.name} held in none of {len(unseen)} chunks, which leaves nothing to learn "
            "from. Loosen it."
        )
    task = OwnFeatureTask(PianoModel.load(model), feature, contexts, recipe.model["restraint"])
    adapter = _tuned(recipe, task, device)
    steered = replace(steered, adapters=(adapter.to(steered.model.device),))
    primes = np.concatenate([unseen, contexts, contexts])
    drawn, chunk = steered.draw_once(primes, [[feature.name]] * len(primes), rng)
    holds = feature.holds(chunk)
    _save(adapter, output, recipe, np.concatenate([primes, drawn], 1)[holds, -EXAMPLE_NOTES:])
    return float(before), float(holds[: len(unseen)].mean())


def tune_style(
    folder: PathLike,
    output: PathLike,
    *,
    steps: int | None = None,
    seed: int = 0,
    model: PathLike | None = None,
    device: str | None = None,
) -> None:
    """Teach the model the style of the pieces in `folder`. It is named after `output`.

    The other arguments are as for `tune_feature`.
    """
    recipe, examples = _recipe(output, steps, seed), style_examples(Path(folder))
    task = ExamplesTask(PianoModel.load(model), Path(output).stem, examples)
    _save(_tuned(recipe, task, device), output, recipe, examples)


def tune_again(
    control: PathLike, output: PathLike, *, model: PathLike | None = None, device: str | None = None
) -> None:
    """Tune `control` again for `model`, into `output`, from its recipe and examples."""
    weights = load_weights(control, KIND)
    if "kept.examples" not in weights.tensors:
        advice = Advice("Tune it from its corpus", command="tune")
        raise DescantError(f"{control} keeps no examples.", advice)
    _check_output(output)
    recipe = settings(Recipe, weights.about["recipe"], str(control))
    examples = weights.tensors["kept.examples"].long().numpy()
    task = ExamplesTask(PianoModel.load(model), weights.about["shape"]["names"][0], examples)
    _save(_tuned(recipe, task, device), output, recipe, examples)


def style_examples(folder: Path) -> Ints:
    """Primes and chunks, evenly from all the pieces and in their order."""
    skipped: dict[Path, str] = {}
    pieces = read_each(
        lambda source: source.read().played().restruck(), find_sources(folder), 1, skipped
    )
    windows = [
        tokens.encode(piece[first : first + EXAMPLE_NOTES])
        for piece in pieces
        for first in range(0, len(piece) - EXAMPLE_NOTES + 1, CHUNK_NOTES // 2)
    ]
    for path, reason in skipped.items():
        warn(f"Skipped {path.name}: {reason}")
    if len(windows) < FEWEST_EXAMPLES:
        raise DescantError(f"There is too little music in {folder}. A style needs about 300 notes.")
    return np.stack(windows)[np.unique(np.linspace(0, len(windows) - 1, MOST_EXAMPLES).astype(int))]


class OwnFeatureTask(PolicyGradientTask):
    """Practises a user's test after `contexts`, which is (contexts, notes, 4)."""

    def __init__(
        self, base: PianoModel, feature: PianoFeature, contexts: Ints, restraint: float
    ) -> None:
        super().__init__(base, _new_adapter(feature.name, base), [feature], restraint)
        self.contexts = contexts

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {
            "contexts": _rows(self.contexts, split, size, rng),
            "requests": np.ones((size, 1), bool),
            "seeds": rng.integers(2**31, size=size),
        }


class ExamplesTask(AdapterTask):
    """Makes each example's last chunk likely. `examples` is (examples, notes, 4)."""

    ROWS = 4  # examples for each row of the recipe's batch, which practice fills with tries
    RESTRAINT = 0.5  # nats of divergence against nats of likelihood; a small set is soon overfitted

    def __init__(self, base: PianoModel, name: str, examples: Ints) -> None:
        super().__init__(base, _new_adapter(name, base))
        self.examples = examples

    def batch(self, split: Split, size: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        return {"steps": _rows(self.examples, split, size * self.ROWS, rng)}

    def forward(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        context, chunks = batch["steps"][:, :-CHUNK_NOTES], batch["steps"][:, -CHUNK_NOTES:]
        requests = torch.ones(len(chunks), 1, device=chunks.device)
        adapter_biases = self.adapter(requests).adapter_biases
        prefill = Prefill.of(self.base.eval(), context)
        log_probs, divergence, _ = guided_fit(prefill, chunks, adapter_biases)
        nats = -log_probs.sum(-1).mean()
        loss = nats + self.RESTRAINT * divergence * self.training
        return {"loss": loss / CHUNK_NOTES, "divergence": divergence}


def _rows(examples: Ints, split: Split, size: int, rng: np.random.Generator) -> Ints:
    cut = min(round(len(examples) * (1 - HELD_OUT)), len(examples) - 1)
    return tokens.lead_in(rng.choice(examples[:cut] if split == "train" else examples[cut:], size))


def _new_adapter(name: str, base: PianoModel) -> Adapter:
    return Adapter(AdapterShape((name,), base.fingerprint, base.biases))


def _improvised(steered: SteeredModel, count: int, rng: np.random.Generator) -> Ints:
    """Primes of every kind, played by the model itself, so that no corpus is needed."""
    steps = rng.integers((0, 20, 20, 40), (1, 60, 60, 90), (count, 1, 4))
    for names in (list(STYLES), list(FEATURES), [""]):
        drawn, _ = steered.draw_once(steps, rng.choice(names, (count, 1)).tolist(), rng)
        steps = np.concatenate([steps, drawn], 1)
    return steps[:, -EXAMPLE_NOTES:]


def _check_output(output: PathLike) -> None:
    if Path(output).suffix != CONTROL_SUFFIX or not Path(output).parent.is_dir():
        raise DescantError(f"Name a {CONTROL_SUFFIX} file in a folder that exists, not {output}.")


def _recipe(output: PathLike, steps: int | None, seed: int) -> Recipe:
    _check_output(output)
    return load_recipe("control", {"seed": seed} | ({"training.steps": steps} if steps else {}))


def _tuned(recipe: Recipe, task: AdapterTask, device: str | None) -> Adapter:
    with TemporaryDirectory() as folder:
        train(recipe, folder, device, build=lambda _: task)
        return load_adapter(weights_path(STEERING, folder), task.base.fingerprint)


def _save(adapter: Adapter, output: PathLike, recipe: Recipe, examples: Ints) -> None:
    kept = {"examples": torch.as_tensor(examples, dtype=torch.uint8)}
    adapter.save(Path(output), {"recipe": asdict(recipe)}, kept)
