"""A piece as it grows: the region that is filled next, and the take that the piece becomes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, groupby, pairwise, product
from string import ascii_uppercase
from typing import Any, Self

import numpy as np

from descant.analysis import Analysis
from descant.errors import DescantError, unknown
from descant.formats import Music, as_score, recorded_take
from descant.music.editing import trimmed
from descant.music.keys import Key, KeyChange
from descant.music.notes import Notes, TimedNotes
from descant.music.score import CONTINUATION, Score
from descant.music.take import ENDING, PRIME, Span, Take
from descant.piano.chunk import CHUNK_NOTES
from descant.piano.features import holding
from descant.piano.prime import Prime, just_after
from descant.piano.region import Bounds, Region
from descant.piano.request import PianoRequest
from descant.piano.tokens import on_keyboard

DEFAULT_BARS, DEFAULT_SECONDS = 8, 20.0
CLEAR_SECONDS = 0.05  # a count of notes may end mid-chord, and the rest must not follow as a flam
BREATH_SECONDS = 0.25, 1.5  # before a repeat, where there are no bars to wait for
SECTIONS = "sections_kept"  # among a take's options: how many of its spans are sections
KEY_NOTES = 300  # the latest, which tell the key to end in


@dataclass(frozen=True)
class Piece:
    """A prime, the regions filled after it, and the spans of an earlier take that are kept."""

    prime: Prime
    earlier: tuple[Span, ...] = ()
    replaced: Span | None = None  # the one whose time the next region takes
    later: tuple[Span, ...] = ()
    regions: tuple[Region, ...] = ()

    @classmethod
    def after(cls, prime: Prime, keep_spans: bool = False) -> Self:
        """To go on from `prime`, which is one span unless it keeps those that it was saved with."""
        end = int(prime.score.tempo.ticks(prime.next_onset))
        spans = [
            replace(span, end_tick=min(span.end_tick, end))
            for span in (recorded_sections(prime.score) if keep_spans else ())
            if span.start_tick < min(end, prime.analysis.score.end_tick)
        ]
        if spans and spans[-1].name == ENDING:  # It no longer ends the piece.
            spans[-1] = replace(spans[-1], name=next_letter(spans))
        return cls(prime, tuple(spans or [Span(PRIME, 0, end)] * bool(len(prime.notes))))

    @classmethod
    def without(cls, music: Music, name: str) -> Self:
        """A take, or the file that it was saved as, with its last span of that name emptied."""
        take = recorded_take(score := as_score(music))
        if not (take and (spans := _sections(take))):
            raise DescantError(
                "It has no sections to redo: descant's piano didn't play it, "
                "or another program has saved it without descant's record."
            )
        if not _has_track(score):
            raise DescantError(
                f"It has no sections to redo: they are on a track named {CONTINUATION}, "
                "and it has none. If you renamed or merged that track, restore it."
            )
        places = {span.name: i for i, span in enumerate(spans) if span.name != PRIME}
        if name not in places:
            raise unknown("section", name, places)
        earlier, (span, *later) = spans[: places[name]], spans[places[name] :]
        stop = later[0].start_tick if later else np.inf
        parts = [
            replace(x, notes=x.notes[(x.notes.start < span.start_tick) | (x.notes.start >= stop)])
            if x.name == CONTINUATION
            else x
            for x in score.parts
        ]
        emptied = replace(score, parts=tuple(parts))
        prime = replace(Prime.of(score), score=emptied, end_tick=span.start_tick)
        return cls(prime, earlier, span, tuple(later))

    @cached_property
    def new(self) -> TimedNotes:
        return TimedNotes.join(region.notes for region in self.regions)

    def next_region(self, request: PianoRequest) -> Region:
        """Where the request's notes go. A repeat's are there already."""
        prime, music = self.prime, TimedNotes.join([self.prime.notes, self.new])
        region = Region(request, music, self._next_onset(music))
        if request.name == ENDING and not self.later:
            return replace(region, tonic=self._home_key(region).tonic)
        if self.replaced:
            until = float(prime.score.tempo.seconds(self.replaced.end_tick))
            after, bounds = self._following(), Bounds(prime.held)
            return replace(region, until=until, damped=True, after=after, bounds=bounds)
        if request.repeat:
            return self._repeat(region)
        if request.notes:
            return region
        if request.bars or (prime.analysis.is_steady and not request.seconds):
            until = prime.after_bars(region.start, request.bars or DEFAULT_BARS)
            return replace(region, until=until, damped=prime.analysis.is_steady)
        return replace(region, until=region.start + (request.seconds or DEFAULT_SECONDS))

    def with_region(self, region: Region) -> Self:
        """A closing phrase lasts until it has died away and, on a grid, to the next bar line."""
        if region.tonic is not None:
            silence, is_steady = float(region.notes.end.max()), self.prime.analysis.is_steady
            until = self.prime.after_bars(silence, 0) if is_steady else silence
            region = replace(region, until=until)
        return replace(self, regions=(*self.regions, region))

    def take(self, seed: int, options: Mapping[str, Any], models: Mapping[str, str]) -> Take:
        """Every span is judged on the notes as the score, and so its file, holds them."""
        if not (len(self.new) or self.replaced):
            raise DescantError("No note came in so short a time. Ask for a longer passage.")
        score, last = self.prime.with_notes(self.new), self.regions[-1]
        end = last.until if np.isfinite(last.until) else self.new.end.max(initial=last.start)
        ticks = score.tempo.ticks([*(region.start for region in self.regions), end]).tolist()
        score = trimmed(score) if self.prime.left_out else score
        new = [
            (Span(x.request.name, *edges, x.request.recorded, is_new=True), x.request)
            for x, edges in zip(self.regions, pairwise(ticks), strict=True)
        ]
        earlier, later = ([as_kept(x) for x in kept] for kept in (self.earlier, self.later))
        asked = [*earlier, *new, *later]
        score = _with_keys(score, [span for span, _ in asked])
        spans = self.judged(score, asked)
        summed_up = [x for x in spans if x.name != PRIME and (x.is_new or self.replaced)]
        return Take(score, seed, options, *summary(summed_up), spans, models)

    def judged(self, score: Score, asked: Sequence[tuple[Span, PianoRequest]]) -> tuple[Span, ...]:
        """Sections, each with its verdict in a new version of the prime's score."""
        spans, requests = [span for span, _ in asked], [request for _, request in asked]
        now, then = (self._excerpts(x, spans) for x in (score, self.prime.analysis.score))
        return tuple(map(judged, spans, requests, now, then))

    def _next_onset(self, music: TimedNotes) -> float:
        if self.replaced:
            return float(self.prime.score.tempo.seconds(self.replaced.start_tick))
        if not self.regions:
            return self.prime.next_onset
        if np.isfinite(until := self.regions[-1].until):
            return max(just_after(music), until)
        return just_after(music) + CLEAR_SECONDS

    def _following(self) -> Region | None:
        if not self.later:
            return None
        before, notes = self._excerpts(self.prime.score, self.later[:2])[0]
        start = float(self.prime.score.tempo.seconds(self.later[0].start_tick))
        return Region(PianoRequest.recalled(self.later[0].request), before, start, notes=notes)

    def _home_key(self, region: Region) -> Key:
        """The key asked for; or the prime's, until new notes are most of the latest; or theirs."""
        analysis, latest = self.prime.analysis, region.before[-KEY_NOTES:]
        if region.request.key:
            return Key.parse(region.request.key)
        if not len(latest):
            raise DescantError("No note came before the ending. Ask for a longer passage.")
        if 2 * len(self.new) >= len(latest):
            return Analysis(Score.of(latest)).keys[-1]
        last_onset = analysis.score.tempo.ticks(self.prime.notes.start[-1])
        return analysis.keys[analysis.grid.bar_at(last_onset)]

    def _repeat(self, region: Region) -> Region:
        """An earlier section again: in its place in the bar or, in free time, after a breath."""
        request, music = region.request, region.before
        old = next(each for each in self.regions if each.request.name == request.repeat)
        if not len(old.notes):
            raise DescantError(f"Section {request.repeat!r} has no notes to repeat.")
        times = np.concatenate([old.notes.start, old.notes.end, [min(old.until, 1e6)]])
        if self.prime.analysis.is_steady:
            times = self.prime.moved_by_bars(times, times[0], region.start)
        else:
            breath = np.clip(music.end[-1] - music.start[-1], *BREATH_SECONDS)
            times = times - times[0] + max(region.start, music.start[-1] + breath)
        start, end = np.split(times[:-1], 2)
        pitch = on_keyboard(old.notes.pitch + request.transpose)
        notes = TimedNotes(start, end, pitch, old.notes.velocity).restruck()
        until = float(times[-1]) if np.isfinite(old.until) else np.inf
        return replace(region, until=until, notes=notes, is_full=True)

    def _excerpts(self, score: Score, spans: Sequence[Span]) -> list[tuple[TimedNotes, TimedNotes]]:
        """For each span, the chunk of notes before it and its own, up to the next span."""
        given, drawn = self.prime.given_and_drawn(score)
        heard = TimedNotes.join([given, drawn]).sorted()
        starts = score.tempo.seconds([span.start_tick for span in spans])
        edges = [*np.searchsorted(drawn.start, starts), len(drawn)]
        befores = (heard[:i][-CHUNK_NOTES:] for i in np.searchsorted(heard.start, starts))
        return [(x, drawn[a:b]) for x, (a, b) in zip(befores, pairwise(edges), strict=True)]


def next_letter(spans: Sequence[Span]) -> str:
    """The first of A, B ... Z, AA, AB ... that names none of the spans."""
    names = ("".join(x) for size in count(1) for x in product(ascii_uppercase, repeat=size))
    return next(name for name in names if all(span.name != name for span in spans))


def recorded_sections(score: Score) -> tuple[Span, ...]:
    """The sections that descant's piano played in a score, if their track is still there."""
    take = recorded_take(score) if _has_track(score) else None
    return _sections(take) if take else ()


def as_kept(span: Span) -> tuple[Span, PianoRequest]:
    return replace(span, is_new=False), PianoRequest.recalled(span.request)


def _sections(take: Take) -> tuple[Span, ...]:
    """Its spans, but for the stretches that were filled or accompanied, which come last."""
    return take.spans[: take.options.get(SECTIONS, len(take.spans))]


def _has_track(score: Score) -> bool:
    return any(part.name == CONTINUATION for part in score.pitched_parts)


def _with_keys(score: Score, spans: Sequence[Span]) -> Score:
    """Where the score states its keys, those asked of spans that the piano plays alone follow."""
    given = Notes.join(x.notes for x in score.pitched_parts if x.name != CONTINUATION)
    keys = {change.tick: change.key for change in score.keys}
    for span in spans:
        if keys and span.request.key and span.start_tick > given.start.max(initial=-1):
            keys[span.start_tick] = Key.parse(span.request.key)
    runs = groupby(sorted(keys), keys.__getitem__)
    return replace(score, keys=tuple(KeyChange(next(ticks), key) for key, ticks in runs))


def judged(
    span: Span,
    request: PianoRequest,
    now: tuple[TimedNotes, TimedNotes],
    then: tuple[TimedNotes, TimedNotes] | None = None,
) -> Span:
    """A user's test of a kept span can't be run again, so its verdict lasts while the notes do."""
    if span.name == PRIME:
        return span
    misses = tuple(request.misses(*now))
    holds = *(x.name for x in request.features if x.name not in misses), *holding(*now)
    if now == then:
        own = set(span.request.steer) - set(request.recorded.steer)
        holds += tuple(name for name in span.holds if name in own)
        misses += tuple(name for name in span.misses if name in own)
    return replace(span, holds=tuple(dict.fromkeys(holds)), misses=misses)


def summary(spans: Sequence[Span]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A take's holds and misses, each after its section's name if there are several sections."""
    sections = [span for span in spans if span.name != ENDING]
    label = "{}: {}" if len(sections) > 1 else "{1}"
    holds = tuple(label.format(span.name, name) for span in sections for name in span.holds)
    return holds, tuple(label.format(span.name, name) for span in spans for name in span.misses)
