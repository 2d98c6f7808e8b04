"""A phrase spoken by a Piper voice, with the time of each phone."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from descant.arrays import Floats, Ints
from descant.audio.voice.phones import Manner, Phone
from descant.downloads import download
from descant.errors import unknown
from descant.music.song import Voice

SPEECH_RATE = 22_050

_REPOSITORY = "rhasspy/piper-voices"
_MODELS = {
    "female": "en/en_US/kristin/medium/en_US-kristin-medium.onnx",
    "male": "en/en_US/bryce/medium/en_US-bryce-medium.onnx",
}
_SAMPLES_A_FRAME = 256
_PAD = "_"  # the token between every two characters
_SCALES = (0.0, 1.4, 0.0)  # no noise, so that it repeats; slowly; no noise in the durations
# The models clip their first syllable, so they are given one to throw away.
_RUN_UP = "sˈəʊ"
_MOST_RUN_UP_FRAMES = 2  # a token
_MOST_PAUSE_FRAMES = 10
# Speech hurries its weak syllables, and a vowel that was never reached can't be held.
_LEAST_VOWEL_FRAMES = 14
_LEAST_CONSONANT_FRAMES = 6


@dataclass(frozen=True, eq=False)
class Speech:
    samples: Floats
    edges: Floats  # seconds: where each phone starts, and where the last one ends


def fetch(voice: Voice) -> Path:
    """The voice's model, downloaded if this is its first use."""
    if voice not in _MODELS:
        raise unknown("voice", voice, _MODELS)
    model = _MODELS[voice]
    return download(_REPOSITORY, [model, f"{model}.json"], f"the {voice} voice") / model


class Speaker:
    """One voice. Several threads can have it speak at once."""

    def __init__(self, model: Path) -> None:
        import onnxruntime

        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1  # Phrases are spoken side by side instead.
        settings.enable_cpu_mem_arena = False
        self._session = onnxruntime.InferenceSession(_with_bounded_durations(model), settings)
        self._ids = json.loads(Path(f"{model}.json").read_bytes())["phoneme_id_map"]

    def speak(self, phones: Sequence[Phone]) -> Speech:
        tokens, firsts = _tokens(phones)
        least, most = _bounds(tokens, firsts, phones)
        samples, frames = self._session.run(
            None,
            {
                "input": np.array([[self._ids[token][0] for token in tokens]], np.int64),
                "input_lengths": np.array([len(tokens)], np.int64),
                "scales": np.array(_SCALES, np.float32),
                "least": least,
                "most": most,
            },
        )
        token_starts = np.append(0, frames.cumsum().astype(int)) * _SAMPLES_A_FRAME
        edges = token_starts[[*firsts, len(tokens)]]
        spoken = samples.ravel()[edges[0] :].astype(np.float64)
        return Speech(spoken, (edges - edges[0]) / SPEECH_RATE)


@lru_cache(maxsize=1)
def speaker(voice: Voice) -> Speaker:
    return Speaker(fetch(voice))


def _with_bounded_durations(path: Path) -> bytes:
    """The model, taking the least and most frames of each token and giving out those it chose."""
    import onnx
    from onnx.helper import make_node, make_tensor_value_info

    model = onnx.load(path, load_external_data=False)
    nodes = model.graph.node
    place = [node.op_type for node in nodes].index("Ceil")  # the only one; it rounds the durations
    durations, nodes[place].output[0] = nodes[place].output[0], "predicted"
    nodes.insert(place + 1, make_node("Max", ["predicted", "least"], ["raised"]))
    nodes.insert(place + 2, make_node("Min", ["raised", "most"], [durations]))
    for name in ("least", "most"):
        model.graph.input.append(make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None]))
    model.graph.output.add(name=durations)
    return model.SerializeToString()


def _tokens(phones: Sequence[Phone]) -> tuple[str, Ints]:
    """What the model reads, and the token that each phone is heard from."""
    text, firsts = f"^{_RUN_UP}, ", []
    for phone in phones:
        text += phone.before
        # The sound runs ahead of the tokens: a word's first consonant starts in the space before
        # it, and every character in the pad before it.
        early = text.endswith(" ") and phone.manner is not Manner.VOWEL
        firsts.append(2 * (len(text) - early) - 1)
        text += phone.symbols
    return _PAD.join(f"{text}.$"), np.array(firsts)


def _bounds(tokens: str, firsts: Ints, phones: Sequence[Phone]) -> Floats:
    """The least frames of each token, and the most. Time spent on silence is wasted."""
    least, most = bounds = np.array([[0], [np.inf]], np.float32).repeat(len(tokens), axis=1)
    most[: firsts[0]] = _MOST_PAUSE_FRAMES
    most[: 2 * len(_RUN_UP) + 1] = _MOST_RUN_UP_FRAMES
    for phone, first in zip(phones, firsts, strict=True):
        if phone.manner is Manner.VOWEL:
            count, frames = 2 * len(phone.symbols), _LEAST_VOWEL_FRAMES
        else:
            count, frames = 2, _LEAST_CONSONANT_FRAMES
        least[first : first + count] = frames // count
    return bounds
