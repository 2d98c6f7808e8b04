"""The thesis's models as a song writer. It imports without torch."""

from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np

from descant.analysis import Analysis
from descant.errors import DescantError
from descant.files import PathLike
from descant.music.song import Song
from descant.music.take import Take
from descant.song.request import NewSongRequest, SongRequest
from descant.song.thesis import KIND, model_folder
from descant.song.writer import SongRegion, SongWriter, line_spans

# The other options shape a plan, which these models don't have.
_OBEYED = {
    "lyrics", "voice", "mute", "key", "transpose", "tempo", "takes", "seed", "temperature",
    "search", "model", "explicit", "device", "band", "swing",
}  # fmt: skip


class ThesisWriter(SongWriter):
    def runs(self, model: PathLike | None) -> bool:
        return model is not None and (model_folder(model) / f"{KIND}.safetensors").is_file()

    def plan(self, analysis: Analysis, request: NewSongRequest) -> Song:
        for option in (field.name for field in fields(request)):
            if option not in _OBEYED and getattr(request, option):
                raise DescantError(
                    "A thesis model writes a whole vocal unplanned, so it takes no wishes for its"
                    " words, and no steering, range, form, sections, chords or lyrics model.",
                    option=option,
                )
        return Song(analysis.score, ())

    def write(self, region: SongRegion, request: SongRequest) -> Iterator[Take]:
        if not isinstance(request, NewSongRequest):
            cause = "A thesis model writes a whole vocal, and can't revise one."
            raise DescantError(cause, option="model")
        from descant.nn.device import find_device
        from descant.song.thesis.generate import VocalGenerator
        from descant.song.thesis.model import ThesisModel

        model = ThesisModel.ready(model_folder(request.model or ""), find_device(request.device))
        song = region.song
        key = region.analysis.key if request.key else None  # Else the thesis's own method finds it.
        for seed in request.seeds:
            rng = np.random.default_rng(seed)
            generator = VocalGenerator(model, rng, request.temperature, request.explicit)
            (sung,) = generator.songs([song.backing], request.text, song.voice, key)
            sung = replace(song, sections=sung.sections)
            yield Take(sung, seed, spans=line_spans(sung), models={"melody": model.fingerprint})
