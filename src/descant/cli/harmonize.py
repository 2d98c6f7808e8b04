"""descant harmonize"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import descant
from descant.cli import options


def command(
    song: Annotated[Path, Argument(help="A saved song, or any file with lyrics.")],
    output: options.Outputs,
    part: Annotated[
        list[str] | None,
        Option(help="above (the default), below or descant; or as in chorus=below. Repeatable."),
    ] = None,
    section: Annotated[
        str | None,
        Option(help="Such as chorus. By default the whole song, or for a descant the last chorus."),
    ] = None,
    line: options.Lines = None,
    remove: Annotated[bool, Option("--remove", help="Take the harmony out instead.")] = False,
    voice: Annotated[
        Literal["female", "male"] | None, Option(help="Who sings it. By default, one who can.")
    ] = None,
    range: options.Range = None,
    melody: Annotated[
        str | None, Option(help="In a file with no words, the tune's part, by name or number.")
    ] = None,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    vocal_only: options.VocalOnly = False,
    soundfont: options.Soundfont = None,
    audio: options.Recording = None,
    offset: options.Offset = 0.0,
    balance: options.Balance = 0.0,
    hum: options.Hum = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Add a voice that sings the lead's words: above it, below it, or as a descant."""
    from descant.audio import AudioOptions, check_recording
    from descant.cli.outputs import check_sound, deliver, plan_outputs, with_found_recording
    from descant.saving import format_of
    from descant.song.revise import open_song

    opened = with_found_recording(open_song(song, melody), audio)
    asked = options.keywords(descant.harmonize, locals() | {"song": opened})
    sound = AudioOptions(vocal_only, soundfont, audio, offset, balance, hum)
    check_sound(sound, output)
    if any(format_of(path).is_audio for path in output):
        check_recording(opened, sound)
    plan = plan_outputs(output, [song], takes, force, opened.voice, sound=sound)
    deliver(descant.harmonize(**asked), plan, sound, json)
