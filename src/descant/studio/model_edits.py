"""The edits that need a model. Each waits in its work, and is one call to the library."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import starmap
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Discriminator, Field, TypeAdapter

import descant
from descant.analysis import Analysis, Corrections
from descant.arrays import runs
from descant.errors import DescantError, blaming
from descant.formats import as_score, parse_chart
from descant.formats.midi.editing import main_bpm
from descant.formats.sheets.chart import Header
from descant.music.note_edits import part_id, with_passage
from descant.music.score import Score
from descant.music.sections import SUNG_KINDS
from descant.music.song import HarmonyKind, Song, Voice
from descant.music.take import SpanRequest, Take
from descant.piano.fill import Gaps, fill
from descant.piano.piece import Piece
from descant.piano.prime import Prime
from descant.piano.request import PianoRequest
from descant.piano.vary import vary
from descant.song.backing import backing_for
from descant.song.comping import comped
from descant.song.request import NewSongRequest, Redo
from descant.song.steering import lines_in, parse_steer
from descant.song.writer import Kept, numbered
from descant.studio.edits import BY_HAND, LAST_TICK, Edit, Name, rebased
from descant.studio.opening import heard, naming
from descant.studio.store import Clips, Id, Version, Work, lyric_bars_of

MOST_SONG_TAKES = 8  # the latest

Features = Annotated[tuple[Name, ...], Field(max_length=32)]
Changes = dict[str, Any]  # to a version's fields
SteerCheck = Callable[[Any], object]  # refuses at once any steering that no model could meet


@dataclass(frozen=True)
class Models:
    """Chosen when the studio starts, and never by a request."""

    piano: Path | None = None
    melody: Path | None = None
    lyrics: str | None = None
    device: str | None = None


class ModelEdit(Edit):
    """An edit that waits in its work until its `run`, which calls a model, has finished."""

    title: ClassVar[str]  # while it runs
    steer: Features | Annotated[dict[Name, Features], Field(max_length=8)] = ()  # or by section
    seed: int | None = Field(None, ge=0)

    def apply(self, work: Work, clips: Clips) -> Work:
        self.checker(clips)(self.steer)
        return work.waiting_for(self.title, self.model_dump(mode="json"))

    def checker(self, clips: Clips) -> SteerCheck:
        raise NotImplementedError

    def finished(self, work: Work, clips: Clips, before: Version, changes: Changes) -> Work:
        """The result of running on `before` goes on top of whatever has been done meanwhile."""
        raise NotImplementedError


class Listen(ModelEdit):
    """Hear the work's recording or memo again, with its beats settled by the user."""

    type: Literal["listen"]
    title = "Listening"
    name: str = ""  # the audio's, for messages. The work supplies it.
    bpm: float | None = None
    offset: float | None = None  # of a backing
    meter: str | None = Field(None, max_length=8)  # of a tune, like `pickup`
    pickup: float | None = None

    def apply(self, work: Work, clips: Clips) -> Work:
        if not work.audio:
            raise DescantError("This work has no recording.")
        return ModelEdit.apply(self.but(name=work.audio), work, clips)

    def checker(self, clips: Clips) -> SteerCheck:
        return lambda _: None

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        """Chords and sections were typed for the old bars, so only the key stays corrected."""
        is_tune, said = not clips.read(version.source).recording, version.corrections
        wanted = {"bpm", "meter", "pickup"} if is_tune else {"bpm", "offset"}
        options = self.model_dump(include=wanted, exclude_none=True)
        with naming(clips.recording, self.name):
            source = clips.add(heard(clips.recording, self.name, is_tune, **options))
        music = clips.add(clips.analysis(source, said := Corrections(said.key)).score)
        return {"label": "listening again", "source": source, "music": music, "corrections": said}

    def finished(self, work: Work, clips: Clips, before: Version, changes: Changes) -> Work:
        return work.edited(**changes, **{"takes": (), "locks": ()} if work.kind == "piano" else {})


class PianoEdit(ModelEdit):
    kind, title = "piano", "Playing takes"
    piece: Id  # the one that the page showed
    steer: Features = ()
    takes: int = Field(4, ge=1, le=8)
    temperature: float = 1.0

    def apply(self, work: Work, clips: Clips) -> Work:
        ticks = self.replaced(clips)
        if any(start < ticks.stop and stop > ticks.start for start, stop in work.version.locks):
            raise DescantError("That would replace locked bars. Unlock them, or select others.")
        return super().apply(work, clips)

    def replaced(self, clips: Clips) -> range:
        """The ticks that its takes replace whole, whatever is locked."""
        return range(-LAST_TICK, -LAST_TICK)

    def finished(self, work: Work, clips: Clips, before: Version, changes: Changes) -> Work:
        """Notes that were edited meanwhile are edited in the takes too."""
        takes, music = changes["takes"], work.version.music
        if music != self.piece and work.follows(self.piece, BY_HAND):
            takes = tuple(rebased(take, self.piece, music, clips) for take in takes)
        return work.edited(**changes | {"takes": takes})

    def _takes(self, draw: Callable[..., Any], clips: Clips, models: Models, label: str) -> Changes:
        options = self.model_dump(exclude={"type", "piece"})
        takes = draw(clips.read(self.piece), **options, model=models.piano, device=models.device)
        return {"label": label, "takes": tuple(map(clips.add, takes))}


class Continue(PianoEdit):
    type: Literal["continue"]
    from_bar: int | None = None
    from_seconds: float | None = None
    notes: int | None = None
    bars: int | None = None
    seconds: float | None = None
    ending: bool = False
    repeat: str | None = Field(None, pattern=r"^\d{1,6}-\d{1,6}$")  # bars, in place of a length
    keep: Literal["tune", "bass"] | None = None

    def checker(self, clips: Clips) -> SteerCheck:
        prime = self._prime(clips).notes
        return lambda steer: PianoRequest(steer, self.notes, self.bars, self.seconds).check(prime)

    def replaced(self, clips: Clips) -> range:
        return range(self._prime(clips).end_tick or LAST_TICK, LAST_TICK)

    def _prime(self, clips: Clips) -> Prime:
        return Prime.of(clips.read(self.piece), (), self.from_bar, self.from_seconds)

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        return self._takes(descant.continue_piece, clips, models, "new takes")


class RedoSection(PianoEdit):
    type: Literal["redo-section"]
    section: str

    def checker(self, clips: Clips) -> SteerCheck:
        prime = Piece.without(clips.read(self.piece), self.section).prime.notes
        return lambda steer: PianoRequest(steer).check(prime)

    def replaced(self, clips: Clips) -> range:
        span = Piece.without(clips.read(self.piece), self.section).replaced
        assert span
        return range(span.start_tick, span.end_tick)

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        """The section keeps its key and range, which the page has no controls for."""
        span = Piece.without(clips.read(self.piece), self.section).replaced
        asked = span.request if span else SpanRequest()
        redo = partial(descant.redo_section, key=asked.key, range=asked.range)
        return self._takes(redo, clips, models, f"new takes of {self.section}")


class BarsEdit(PianoEdit):
    """Of some bars, or of them all. Those that are locked stay as they are."""

    bars: tuple[int, int] | None = None  # the first and the last, from 1
    part: int | None = None

    def _free(self, clips: Clips, version: Version) -> list[range]:
        """The runs of its bars that aren't locked, from 0."""
        lines = clips.analysis(self.piece).grid.bar_ticks
        first, last = self.bars or (1, len(lines))
        is_free = [
            first <= bar <= last and not any(a <= middle < b for a, b in version.locks)
            for bar, middle in enumerate((lines[:-1] + lines[1:]) // 2, 1)
        ]
        if not any(is_free):
            raise DescantError("Those bars are locked. Unlock them, or select others.")
        return [bars for bars in runs(is_free) if is_free[bars.start]]

    def _track(self, score: Score) -> list[int]:
        return [] if self.part is None else [_number(score, self.part)]


class FillBars(BarsEdit):
    type: Literal["fill-bars"]
    bars: tuple[int, int]

    def checker(self, clips: Clips) -> SteerCheck:
        score = clips.read(self.piece)
        gaps = Gaps.of(score, "{}-{}".format(*self.bars), None, self._track(score))
        return lambda steer: gaps.check(PianoRequest(steer))

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        def draw(score: Score, bars: object, part: object, **options: Any) -> list[Take]:
            free = [f"{x.start + 1}-{x.stop}" for x in self._free(clips, version)]
            job: Callable[..., list[Take]] = vary if "keep" in options else fill
            return job(score, bars=free, track=self._track(score), **options)

        return self._takes(draw, clips, models, "new takes")


class Vary(FillBars):
    type: Literal["vary"]  # type: ignore[assignment]
    keep: Literal["tune", "bass"] = "tune"


class Develop(PianoEdit):
    """Compose a whole piece around it."""

    type: Literal["develop"]
    minutes: float = 2

    def checker(self, clips: Clips) -> SteerCheck:
        return lambda _: None

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        def draw(theme: Score, steer: object, **options: Any) -> list[Take]:
            return descant.compose(theme=theme, **options)

        return self._takes(draw, clips, models, "new takes")


class Accompany(BarsEdit):
    type: Literal["accompany"]
    hands: Literal[1, 2] = 2
    chords: str | None = None  # a chart's text, which is never taken for a path

    def checker(self, clips: Clips) -> SteerCheck:
        return lambda steer: PianoRequest(steer).check(None)

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        def draw(
            score: Score, bars: object, part: object, chords: str | None, **options: Any
        ) -> list[Take]:
            free = self._free(clips, version)
            lines = clips.analysis(self.piece).grid.bar_ticks.tolist()
            with blaming("chords"):
                chart = parse_chart(chords) if chords else None
            takes = descant.accompany(score, chords=chart, track=self._track(score), **options)
            if free == [range(len(lines) - 1)]:
                return takes
            return [
                _only(take, score, [range(lines[x.start], lines[x.stop]) for x in free])
                for take in takes
            ]

        return self._takes(draw, clips, models, "new takes")


def _only(take: Take, piece: Score, passages: list[range]) -> Take:
    """The piece with those passages of the take."""
    for ticks in passages:
        piece = with_passage(piece, as_score(take.music), ticks)
    span = replace(take.spans[-1], start_tick=passages[0].start, end_tick=passages[-1].stop)
    return replace(take, music=piece, spans=(span,))


def _number(score: Score, part: int) -> int:
    """A part's number from 1, as the API takes it."""
    if part not in (ids := [*map(part_id, score.parts)]):
        raise DescantError("That part no longer plays. Choose another.")
    return ids.index(part) + 1


class SongEdit(ModelEdit):
    kind = "song"
    lyrics: str | None = None
    about: str | None = None
    hook: str | None = None  # the song's title
    tone: str | None = None
    rhyme: str | None = None
    direction: str | None = None
    voice: Voice | None = None
    band: Name | None = None
    swing: bool = False
    drafts: dict[str, str] = Field(default={})  # the form's fields that `lyrics` was typed in

    def checker(self, clips: Clips) -> SteerCheck:
        return blaming("steer")(parse_steer)

    def finished(self, work: Work, clips: Clips, before: Version, changes: Changes) -> Work:
        """The old song and the new stay on offer as takes. A draft that has been sung is let go,
        unless it was typed in again meanwhile.
        """
        now, drawn = work.version, changes["song"]
        takes = tuple(filter(None, dict.fromkeys([*now.takes, now.song, drawn])))
        form = {name: x for name, x in work.form.items() if self.drafts.get(name) != x}
        merged = {
            "song": self._merged(drawn, before, now, clips),
            "takes": takes[-MOST_SONG_TAKES:],
        }
        return work.but(form=form).edited(**changes | merged)

    def _merged(self, drawn: str, before: Version, now: Version, clips: Clips) -> str:
        return drawn

    def _options(self, models: Models) -> dict[str, Any]:
        chosen = {"model": models.melody, "lyrics_model": models.lyrics, "device": models.device}
        return self.model_dump(exclude={"type", "drafts", "hook"}) | {"title": self.hook} | chosen


class Write(SongEdit):
    type: Literal["write"]
    title = "Writing the song"
    form: str | None = None
    melody: int | None = None  # the part whose notes are kept, to be given words

    def apply(self, work: Work, clips: Clips) -> Work:
        if work.version.locks:
            raise DescantError("A new song would replace the locked lines. Unlock them first.")
        return super().apply(work, clips)

    def arguments(
        self, version: Version, clips: Clips, models: Models
    ) -> tuple[Analysis | Score, dict[str, Any]]:
        options = self._options(models)
        del options["melody"]
        if self.melody is None:
            return _to_sing_over(version.backing, clips), options
        del options["form"], options["steer"]
        score = version.analysis(clips).score
        return score, options | {"melody": str(_number(score, self.melody))}

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        backing, options = self.arguments(version, clips, models)
        if isinstance(backing, Analysis):
            (take,) = descant.write_song(backing, **options)
        else:
            (take,) = descant.revise(backing, redo="words", **options)
        return {"label": "writing the song", "song": clips.add(take)}


@lru_cache(maxsize=4)
def _to_sing_over(backing: Version, clips: Clips) -> Analysis:
    """The chart's sections are sung, unless a loop's one section is to be made into a form."""
    shown, lines = backing.analysis(clips), tuple(starmap(range, backing.lyric_bars))
    if not backing.corrections.sections:  # A sheet's lines keep their chords, unless moved.
        shown = replace(shown, score=replace(shown.score, lyric_bars=lines), form=shown.sections)
    if sum(section.kind in SUNG_KINDS for section in shown.sections) > 1:
        shown = replace(shown, corrected=shown.sections)
    return shown


class DrawChords(SongEdit):
    """Another backing for the same words, in place of one that descant drew."""

    type: Literal["draw-chords"]
    title = "Finding chords"

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        request = NewSongRequest(key=version.corrections.key, **self._options(models))
        shown = version.analysis(clips)
        header = Header(shown.score.title)
        if not (self.tone or self.about):  # These choose a key and a pace of their own.
            header = Header(header.title, main_bpm(shown.score), shown.score.meters[0], shown.key)
        clip = clips.add(score := backing_for(request, request.seeds[0], header))
        changes = {"source": clip, "music": clip, "lyric_bars": lyric_bars_of(score)}
        return changes | {"label": "new chords", "corrections": Corrections(request.options["key"])}

    def finished(self, work: Work, clips: Clips, before: Version, changes: Changes) -> Work:
        return work.edited(**changes)


class Rework(SongEdit):
    """Of some lines, a section or the whole of the song."""

    line: int | Annotated[tuple[int, ...], Field(max_length=1000)] | None = None
    section: str | None = None

    @property
    def place(self) -> str:
        numbers = [self.line] if isinstance(self.line, int) else self.line
        return numbered(x - 1 for x in numbers) if numbers else self.section or "the song"

    def _merged(self, drawn: str, before: Version, now: Version, clips: Clips) -> str:
        """Whatever the user changed in the song meanwhile stands."""
        if now.song in (None, before.song):
            return drawn
        old, edited, new = before.sung(clips), now.sung(clips), clips.song(drawn)
        with suppress(DescantError):  # An undo may have brought back quite another song.
            pairs = enumerate(zip(old.lines, edited.lines, strict=False))
            lines = [i for i, (was, line) in pairs if was.words != line.words]
            new = comped(new, edited, lines) if lines else new
            for name in "backing", "other_voices":
                if _notes_in(edited, name) != _notes_in(old, name):
                    new = replace(new, **{name: getattr(edited, name)})
            return clips.add(new)
        return drawn


def _notes_in(song: Song, name: str) -> list[Any]:
    if name == "backing":
        return [song.backing.tempo, *(part.notes for part in song.backing.parts)]
    return [voice.notes for voice in song.other_voices]


class Revise(Rework):
    type: Literal["revise"]
    title = "Reworking the song"
    redo: Redo | None = None
    keep: Kept | None = None
    repeats: bool = False
    chords: dict[int, Annotated[str, Field(max_length=200)]] | None = None  # by bar, from 1

    def apply(self, work: Work, clips: Clips) -> Work:
        """Once its words are reworked, the next song is written to those."""
        kept = {"keeps_words": True} if self.redo in ("words", "both") else {}
        return super().apply(work.but(form=work.form | kept), clips)

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        """Locks hold against the models, and not against the user's own words."""
        song, options = version.sung(clips), self._options(models)
        locked = version.locked(song) if self.redo and self.lyrics is None else []
        if locked:
            chosen = [self.line] if isinstance(self.line, int) else self.line or ()
            indices = lines_in(song, self.section) if self.section else range(len(song.lines))
            free = version.unlocked(song, [x - 1 for x in chosen] or indices)
            options |= {"section": None, "line": [index + 1 for index in free]}
        (take,) = descant.revise(song, **options)
        assert isinstance(take.music, Song)
        if echoes := [i for i in locked if take.music.lines[i].words != song.lines[i].words]:
            take = replace(take, music=comped(take.music, song, echoes))
        changed = "voice" if self.voice else "chords" if self.chords else "band"
        label = f"reworking {self.place}" if self.redo else f"the change of {changed}"
        return {"label": label, "song": clips.add(take)}


class Harmonize(Rework):
    type: Literal["harmonize"]
    title = "Harmonizing"
    part: HarmonyKind
    remove: bool = False

    def run(self, version: Version, clips: Clips, models: Models) -> Changes:
        options = self.model_dump(include={"part", "line", "section", "remove", "seed"})
        (take,) = descant.harmonize(version.sung(clips), **options)
        label = "removing the harmony" if self.remove else "the harmony"
        return {"label": label, "song": clips.add(take)}


class Suggest(SongEdit):
    """Never stored: its result is lines to choose from."""

    line: int

    def lines(self, version: Version, clips: Clips, models: Models) -> list[str]:
        return descant.suggest(version.sung(clips), **self._options(models))


AnyModelEdit = Annotated[
    Listen
    | Continue
    | RedoSection
    | FillBars
    | Vary
    | Develop
    | Accompany
    | Write
    | DrawChords
    | Revise
    | Harmonize,
    Discriminator("type"),
]
read_model_edit = TypeAdapter[AnyModelEdit](AnyModelEdit).validate_python
