"""Help with words that saves nothing: a brief to paste, a check of its answer, and suggestions."""

from dataclasses import replace
from typing import Any

from descant.analysis import Analysis
from descant.errors import Advice, DescantError, warn
from descant.formats import Music, as_score
from descant.formats.audio import is_audio
from descant.language.spelling import spoken
from descant.language.words import split_line
from descant.limits import Limit
from descant.music.score import Score
from descant.music.song import Line, Song
from descant.music.take import Take
from descant.song.default_writer import paced
from descant.song.reading.recover import recover
from descant.song.request import NewSongRequest, RevisionRequest, SongRequest
from descant.song.revise import open_song, revision_region
from descant.song.words.brief import Brief
from descant.song.words.check import Checker, Fault, Severity
from descant.song.words.exchange import firsts_offered, request_text
from descant.song.words.write import lyricist_for
from descant.song.write import new_region

SUGGESTIONS = Limit(50, "suggestions")
_OF_REVISION = "line", "section", "melody"


def brief(music: Music | Analysis | None = None, **options: Any) -> str:
    """A request for words that fit, to give to any chat model or person.

    Args:
        music: A backing, or None for a song that descant supplies one for; or a song or a melody,
            for new words to its notes.
        options: Those of `write_song` for a backing, and else those of `revise`. Give the same
            ones to that call, with the answer as its `lyrics`.
    """
    return request_text(_brief(music, options))


def check_words(music: Music | Analysis | None, answer: str, **options: Any) -> list[Fault]:
    """What doesn't fit in an answer to `brief(music, **options)`, as printable faults."""
    asked = _brief(music, options)
    return Checker(asked).faults(firsts_offered(answer, asked))


def suggest(song: Music, line: int, count: int = 10, **options: Any) -> list[str]:
    """Different lines that fit a line's notes and the lines around it, best first.

    Args:
        song: A song, or anyone's file with lyrics.
        line: Its number, from 1.
        count: How many. If fewer fit, a warning says so.
        options: Those of `revise` that bear on words, such as `direction`, `rhyme` and `seed`.
    """
    SUGGESTIONS.check(count, "The count")
    if count < 1:
        raise DescantError("Ask for at least one suggestion.", option="count")
    request, index = SongRequest(**options), line - 1
    if not (sung := _song_in(song)):
        advice = Advice("Write some", command="sing"), Advice("Or, to its tune", command="revise")
        raise DescantError("This music has no words yet.", *advice)
    opened = request.applied_to(open_song(sung))
    asked = Brief.of(opened, [index], request.direction or "", request.explicit)
    if asked.unwritten != {index}:
        raise DescantError("Other lines have no words yet.", Advice("Write some", command="revise"))
    model, server, seed = request.lyrics_model, request.lyrics_server, request.seeds[0]
    lyricist = lyricist_for(model, server, seed, request.temperature, request.device)
    checker, room = Checker(asked), asked.constraints(index).syllables
    taken, costs = {tuple(spoken(one.text)) for one in opened.lines}, {}
    for text in lyricist.suggest(asked, count):
        cost = checker.cost({index: text}, [index])
        is_new = cost < Severity.BARRED and tuple(spoken(text)) not in taken
        if is_new and len(Line(split_line(text)).syllables) in room:
            taken.add(tuple(spoken(text)))
            costs[text] = cost
    if not costs:
        raise DescantError(f"None of the lyricist's lines fit line {line}. Try again.")
    if len(costs) < count:
        warn(f"Only {len(costs)} of the lyricist's lines fit.")
    return sorted(costs, key=costs.__getitem__)[:count]


def _song_in(music: Music) -> Song | None:
    music = music.music if isinstance(music, Take) else music
    if isinstance(music, Song):
        return music
    return recover(as_score(music)) if isinstance(music, Score) or not is_audio(music) else None


def _brief(music: Music | Analysis | None, options: dict[str, Any]) -> Brief:
    given = music.score if isinstance(music, Analysis) else music
    is_sung = given is not None and not options.get("mute") and _song_in(given)
    is_revision = is_sung or any(options.get(name) for name in _OF_REVISION)
    kind = RevisionRequest if is_revision else NewSongRequest
    if unfit := [name for name in options if name not in kind.__dataclass_fields__]:
        what = "words to notes that are written" if is_revision else "a new song"
        raise DescantError(f"The option {unfit[0]!r} has no bearing on {what}.", option=unfit[0])
    request = kind(**options)
    if isinstance(request, RevisionRequest):
        if request.shapes_tune:
            raise DescantError("Steering and a range shape a tune, and this one is written.")
        if given is None:
            raise DescantError("Lines and sections are those of a song, and none was given.")
        region = revision_region(given, replace(request, redo="words"))
    else:
        region = new_region(music, request)
    asked = Brief.of(paced(region), region.reworded, request.direction or "", request.explicit)
    if not asked.wanted:
        raise DescantError("Every line has its words. A line of ... asks for new ones.")
    return asked
