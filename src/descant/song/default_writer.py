"""descant's own way to write a song: plan its lines, find their words, then give them a tune."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import starmap

from descant.analysis import Analysis
from descant.errors import DescantWarning, warn
from descant.files import PathLike
from descant.music.song import Line, Song
from descant.music.take import SpanRequest, Take
from descant.song import words
from descant.song.melody.features import FEATURES, paced_syllables
from descant.song.plan import plan_over
from descant.song.request import NewSongRequest, SongRequest
from descant.song.words.answer import answered, may_answer
from descant.song.words.brief import Brief, has_phrase
from descant.song.words.write import lyricist_name
from descant.song.writer import SongRegion, SongWriter, line_spans, numbered


class DefaultWriter(SongWriter):
    """A language model for the words, and the melody model for the tune."""

    def runs(self, model: PathLike | None) -> bool:
        return True

    def plan(self, analysis: Analysis, request: NewSongRequest) -> Song:
        """Words typed with the chords are sung, unless there are others, or a topic for others."""
        typed = analysis.score.lyrics or None
        is_complete = typed and "..." not in typed.splitlines()
        if is_complete and request.about and request.text is None:
            warn("New words are written on the topic, in place of those in the backing's sheet.")
            typed = None
        planned = partial(plan_over, analysis, form=request.form)
        text = typed if request.text is None else request.text
        if not (request.text and may_answer(request.text)):
            return planned(text)
        briefed = None if is_complete else typed
        with warnings.catch_warnings(action="ignore", category=DescantWarning):
            blank = request.applied_to(planned(briefed))
        song = answered(blank, request.text)
        plan = planned(briefed if song else text)  # It warns of the plan that is used.
        return song or plan

    def write(self, region: SongRegion, request: SongRequest) -> Iterator[Take]:
        from descant.song.melody.generate import MelodyGenerator

        melody = MelodyGenerator.load(request.model, request.device)
        melody = replace(melody, temperature=request.temperature, search=request.search)
        models = {"melody": melody.model.fingerprint}
        models |= {adapter.name: adapter.fingerprint for adapter in melody.adapters}
        plan = paced(region)
        brief = Brief.of(plan, region.reworded)
        for seed in request.seeds:
            worded = words.write_words(
                plan,
                seed=seed,
                lines=region.reworded,
                model=request.lyrics_model,
                server=request.lyrics_server,
                direction=request.direction or "",
                temperature=request.temperature,
                explicit=request.explicit,
                device=request.device,
            )
            song, held = melody.write(replace(region, song=worded), seed)
            take = _judged(song, held, region, seed)
            if worded is not plan:
                models["lyrics"] = lyricist_name(request.lyrics_model, request.lyrics_server)
            if unmet := [i for i in brief.wanted if worded.lines[i].text == brief.stand_in(i)]:
                take = replace(take, misses=(*take.misses, f"new words for {numbered(unmet)}"))
            if request.title and not any(has_phrase(x.text, request.title) for x in song.lines):
                warn("No line of the words that were given has the title.")
                take = replace(take, misses=(*take.misses, "title"))
            yield replace(take, models=models)


def paced(region: SongRegion) -> Song:
    """Its song, where lines still to be worded get as many syllables as their features need."""
    song = region.song

    def resized(index: int, line: Line) -> Line:
        if (line.words and index not in region.reworded) or not line.slot:
            return line
        names = {one.name for one in region.features.get(index, ())}
        bars = line.slot.bars
        ticks = song.backing.grid.bar_ticks.take([bars.start, bars.stop], mode="clip")
        start, stop = song.backing.tempo.seconds(ticks)
        if (most := paced_syllables(names, stop - start, line.slot.syllables[-1])) is None:
            return line
        return replace(line, slot=replace(line.slot, syllables=range(max(most - 1, 2), most + 1)))

    return song.with_lines(starmap(resized, enumerate(song.lines)))


def _judged(song: Song, held: Mapping[int, tuple[str, ...]], region: SongRegion, seed: int) -> Take:
    """A take with a span for each line. `held` names the features of each new tune.

    The take holds a feature if each line that it was asked of does; or, unasked, each new tune.
    """
    old = set(region.before.lines if region.before else ())
    spans = []
    for index, (line, span) in enumerate(zip(song.lines, line_spans(song), strict=True)):
        asked = tuple(one.name for one in region.features.get(index, ()) if index in held)
        holds, is_new = held.get(index, ()), index in held or line not in old
        misses = tuple(name for name in asked if name not in holds)
        request = SpanRequest(asked)
        spans.append(replace(span, request=request, holds=holds, misses=misses, is_new=is_new))
    requested = dict.fromkeys(name for span in spans for name in span.features)
    missed = {name: [i for i in held if name in spans[i].misses] for name in requested}
    for name in filter(missed.get, missed):
        warn(f"With seed {seed}, {name} doesn't hold in {numbered(missed[name])}.")
    unasked = (x for x in FEATURES if x not in requested and all(x in own for own in held.values()))
    holds = (*(name for name in requested if not missed[name]), *(unasked if held else ()))
    return Take(song, seed, {}, holds, tuple(filter(missed.get, missed)), tuple(spans))
