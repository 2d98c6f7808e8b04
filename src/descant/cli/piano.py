"""descant continue, compose, fill and accompany"""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from descant.cli import options
from descant.cli.console import say

if TYPE_CHECKING:
    from descant.audio import AudioOptions
    from descant.cli.outputs import OutputPlan
    from descant.music.take import Take

_LENGTH = "Length (eight bars by default, or 20 seconds without a grid)"

Steer = Annotated[
    list[str] | None,
    Option(help="Features, styles or controls, as in soft,block-chords,not-in-key."),
]
Key = Annotated[str | None, Option(help="Keep to a key, as in F#m.")]
Range = Annotated[str | None, Option(help="Keep to a range, as in C3-C6. C4 is middle C.")]
Search = Annotated[bool, Option(help="Without it, each take is one unchecked draw.")]


def continue_(
    prime: Annotated[
        Path, Argument(help="The music to go on from: MIDI, MusicXML or a chord chart.")
    ],
    output: options.Outputs,
    steer: Steer = None,
    notes: Annotated[int | None, Option(help="So many notes.", rich_help_panel=_LENGTH)] = None,
    bars: Annotated[int | None, Option(help="So many bars.", rich_help_panel=_LENGTH)] = None,
    seconds: Annotated[
        float | None, Option(help="So many seconds.", rich_help_panel=_LENGTH)
    ] = None,
    ending: Annotated[
        bool, Option("--ending", help="Then close the piece.", rich_help_panel=_LENGTH)
    ] = False,
    repeat: Annotated[
        str | None,
        Option(help="Or bring back prime, a section, or bars as in 1-8.", rich_help_panel=_LENGTH),
    ] = None,
    keep: Annotated[
        str | None,
        Option(metavar="tune|bass", help="Vary what is repeated: keep this, and change the rest."),
    ] = None,
    key: Key = None,
    range: Range = None,
    track: Annotated[
        list[str] | None, Option(help="Go on from this part alone, by name or number.")
    ] = None,
    from_bar: Annotated[int | None, Option(help="Play anew from this bar on.")] = None,
    from_seconds: Annotated[float | None, Option(help="Play anew from this time on.")] = None,
    check: Annotated[
        list[str] | None,
        Option(metavar="FILE.py:FUNCTION", help="Run a test of your own on every chunk."),
    ] = None,
    search: Search = True,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    temperature: options.Temperature = 1.0,
    model: options.Model = None,
    device: options.Device = None,
    soundfont: options.Soundfont = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Continue a piano piece, with the features that you ask for."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import plan_outputs
    from descant.piano.generate import continue_piece

    asked, sound = options.keywords(continue_piece, locals()), AudioOptions(soundfont=soundfont)
    plan = plan_outputs(output, [prime], takes, force, has_vocal=False, sound=sound)
    deliver(continue_piece(**asked), plan, sound, json)


def compose(
    output: options.Outputs,
    plan: Annotated[Path | None, Argument(help="A TOML file of sections.")] = None,
    theme: Annotated[
        Path | None, Option(help="In place of a plan: a few bars to plan a whole piece around.")
    ] = None,
    minutes: Annotated[
        float | None, Option(help="About how long a theme's piece lasts: 2 by default.")
    ] = None,
    redo: Annotated[
        str | None, Option(metavar="SECTION", help="Play this section of --piece anew.")
    ] = None,
    piece: Annotated[
        Path | None, Option(help="A MIDI file that was composed. The rest of it is kept.")
    ] = None,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    temperature: options.Temperature = 1.0,
    model: options.Model = None,
    device: options.Device = None,
    soundfont: options.Soundfont = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Compose a piano piece, section by section, from a plan or around a theme."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import plan_outputs
    from descant.piano import generate
    from descant.piano.plan import read_plan

    typed, sound = read_plan(plan) if plan else None, AudioOptions(soundfont=soundfont)
    inputs = [plan, theme, piece, Path(typed.prime) if typed and typed.prime else None]
    files = plan_outputs(output, inputs, takes, force, has_vocal=False, sound=sound)
    played = generate.compose(**options.keywords(generate.compose, locals() | {"plan": typed}))
    deliver(played, files, sound, json, by_section=True)


def fill(
    piece: Annotated[Path, Argument(help="The music to change: MIDI or MusicXML.")],
    output: options.Outputs,
    bars: Annotated[
        list[str] | None, Option(help="The bars to play anew, as in 4, 21-24 or 3-4,7-8.")
    ] = None,
    seconds: Annotated[str | None, Option(help="Or the time, as in 10-14.")] = None,
    track: Annotated[
        list[str] | None, Option(help="Play this part alone anew, by name or number.")
    ] = None,
    steer: Steer = None,
    key: Key = None,
    range: Range = None,
    search: Search = True,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    temperature: options.Temperature = 1.0,
    model: options.Model = None,
    device: options.Device = None,
    soundfont: options.Soundfont = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Play any bars of a piece anew, and keep the rest."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import plan_outputs
    from descant.piano.fill import fill

    asked, sound = options.keywords(fill, locals()), AudioOptions(soundfont=soundfont)
    plan = plan_outputs(output, [piece], takes, force, has_vocal=False, sound=sound)
    deliver(fill(**asked), plan, sound, json)


def accompany(
    melody: Annotated[Path, Argument(help="The tune: MIDI or MusicXML.")],
    output: options.Outputs,
    chords: Annotated[
        str | None, Option(metavar="CHART", help='Chords to follow: a file, or as in "C | F G".')
    ] = None,
    hands: Annotated[int, Option(help="2 for a whole piano part, 1 for a left hand.")] = 2,
    track: Annotated[str | None, Option(help="The melody's part, by name or number.")] = None,
    steer: Steer = None,
    key: Key = None,
    range: Range = None,
    search: Search = True,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    temperature: options.Temperature = 1.0,
    model: options.Model = None,
    device: options.Device = None,
    soundfont: options.Soundfont = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Play a piano part under a melody."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import plan_outputs
    from descant.piano.accompany import accompany, chart_file

    asked, sound = options.keywords(accompany, locals()), AudioOptions(soundfont=soundfont)
    inputs = [melody, chart_file(chords)]
    plan = plan_outputs(output, inputs, takes, force, has_vocal=False, sound=sound)
    deliver(accompany(**asked), plan, sound, json, with_chords=True)


def deliver(
    takes: Sequence["Take"],
    plan: "OutputPlan",
    sound: "AudioOptions",
    json: bool,
    by_section: bool = False,
    with_chords: bool = False,
) -> None:
    """Say which features hold in each take, and save them all."""
    from descant.cli.outputs import hand_over
    from descant.formats import as_score
    from descant.formats.chart_writer import chart_text

    def details(take: "Take") -> dict[str, object]:
        chords = {"chords": chart_text(as_score(take.music), words=False)} if with_chords else {}
        return {"spans": list(map(asdict, take.spans)), **chords}

    if not json:
        say(f"Seed {takes[0].seed}")
        for number, take in enumerate(takes, 1):
            for verb in "holds", "misses":
                title = f"Take {number} {verb}" if len(takes) > 1 else verb.capitalize()
                own = [(span.name, getattr(span, verb)) for span in take.spans]
                sections = "".join(f"\n  {name}: {', '.join(x)}" for name, x in own if x)
                if names := getattr(take, verb):
                    say(f"{title}:{sections}" if by_section else f"{title}: {', '.join(names)}")
            if with_chords:
                say(str(details(take)["chords"]).rstrip())
    hand_over(takes, plan, sound, json, details)
