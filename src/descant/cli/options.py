"""Options that several commands share, and how they reach the library's calls."""

import os
import re
from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

Outputs = Annotated[
    list[Path],
    Option("--output", "-o", metavar="FILE", help="The suffix picks the format. Can be repeated."),
]
Force = Annotated[bool, Option("--force", help="Replace an output that exists.")]
Takes = Annotated[int, Option(help="How many takes to draw.")]
Seed = Annotated[int | None, Option(help="Repeat an earlier run. Drawn and printed if left out.")]
Temperature = Annotated[float, Option(help="Lower is safer, higher is wilder.")]
Model = Annotated[Path | None, Option(help="A folder of weights to use in place of descant's own.")]
Device = Annotated[str | None, Option(help="cpu or cuda. By default, cuda where there is one.")]
Json = Annotated[bool, Option("--json", help="Report as JSON.")]

Jobs = Annotated[int, Option(help="Processes to read with; -1 is one a core.")]
PianoFolder = Annotated[Path, Option(help="A folder made by `descant corpus piano`.")]
PIANO_CORPUS = Path("corpora/piano")
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")]
Host = Annotated[str, Option(help="The address to listen on. By default, this machine alone.")]

Transpose = Annotated[int, Option(help="Move everything but the drums by so many semitones.")]
Tempo = Annotated[
    float | None, Option(help="Quarter notes a minute. Tempo changes keep their proportions.")
]

About = Annotated[str | None, Option(help="What the words that descant writes are about.")]
Steer = Annotated[
    list[str] | None,
    Option(help="Features for the song or a section, as in chorus=higher,long-notes. Repeatable."),
]
Range = Annotated[str | None, Option(help="The singer's range, as in A3-E5. C4 is middle C.")]
Lines = Annotated[
    list[str] | None, Option(help="Lines, as `sing` numbers them: 3, or 3,4, or 5-8.")
]
Band = Annotated[
    str | None, Option(help="Who plays the chords: pop, ballad, folk, rock, waltz, piano or none.")
]
Swing = Annotated[bool, Option("--swing", help="Swing the eighth notes of the band and the voice.")]
Chords = Annotated[
    str | None,
    Option(
        help="For some bars: '13=Am7 D7'. With no backing, a recording or a written tune, also"
        " 'C G Am F', 'verse=C G, chorus=F G C C' or a chart's file."
    ),
]
Title = Annotated[str | None, Option(help="A phrase that the hook sings word for word.")]
Tone = Annotated[str | None, Option(help="Mood, genre and point of view, as in 'sad folk'.")]
Rhyme = Annotated[str | None, Option(help="A scheme, as in ABAB or XAXA (X is free), or none.")]
Direction = Annotated[str | None, Option(help="How to write them, as in angrier. It isn't sung.")]
LyricsServer = Annotated[
    str | None, Option(metavar="URL", help="A chat server to write the words, with --lyrics-model.")
]
LyricsModel = Annotated[
    str | None, Option(help="The server's model; or else a Hugging Face one, by name or folder.")
]
Explicit = Annotated[bool, Option("--explicit", help="Let the lyrics model swear.")]
Bpm = Annotated[float | None, Option(help="An audio file's tempo, if it is misheard.")]
Meter = Annotated[str | None, Option(help="An audio file's meter, if misheard: 4/4, 3/4, 6/8.")]
BarLine = Annotated[
    float | None, Option(help="The second of a bar line in an audio file, if they are misheard.")
]

_sound = partial(Option, rich_help_panel="Audio")
VocalOnly = Annotated[
    bool, _sound("--vocal-only", help="The dry vocal alone, lined up with the backing.")
]
Soundfont = Annotated[Path | None, _sound(help="Your own .sf2 file for the band.")]
Recording = Annotated[
    Path | None, _sound("--audio", help="Your recording of the backing, to sing over.")
]
Offset = Annotated[
    float, _sound(help="Seconds into the recording at which the backing file's start falls.")
]
Balance = Annotated[float, _sound(help="Decibels: above 0 for more voice, below for less.")]
Hum = Annotated[bool, _sound("--hum", help="Play the tune on an instrument: no download.")]


def keywords(call: Callable[..., Any], flags: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a command's flags that were given, and that its call takes by the same name."""
    return {name: flags[name] for name in signature(call).parameters if flags.get(name) is not None}


def text_or_file(typed: str | None) -> str | Path | None:
    """A Path, if that is what it looks like: chords have slashes and dots, but no suffix."""
    is_file = typed and (os.path.isfile(typed) or re.search(r"\.[a-z]{3,8}$", typed))  # noqa: PTH113
    return Path(typed or "") if is_file else typed
