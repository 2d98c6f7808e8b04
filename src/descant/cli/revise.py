"""descant revise"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import descant
from descant.cli import options


def command(
    song: Annotated[Path, Argument(help="A saved song, or a melody that needs words.")],
    output: options.Outputs,
    line: options.Lines = None,
    section: Annotated[str | None, Option(help="Such as chorus, or 'verse 2'.")] = None,
    redo: Annotated[
        Literal["words", "tune", "both"] | None,
        Option(help="By default both; or what --words, --about, --steer or --range bears on."),
    ] = None,
    keep: Annotated[
        Literal["rhythm", "pitches"] | None, Option(help="What a new tune keeps of the old one.")
    ] = None,
    take_from: Annotated[
        Path | None, Option(metavar="FILE", help="Another take, to take the lines from.")
    ] = None,
    repeats: Annotated[
        bool, Option("--repeats", help="Also redo where the same words or tune come back.")
    ] = False,
    words: Annotated[
        list[str] | None, Option(help="Your new words for a line. Repeat it for each line.")
    ] = None,
    lyrics: Annotated[Path | None, Option(help="The same, from a text file.")] = None,
    about: options.About = None,
    title: options.Title = None,
    tone: options.Tone = None,
    rhyme: options.Rhyme = None,
    direction: options.Direction = None,
    steer: options.Steer = None,
    voice: Annotated[
        Literal["female", "male"] | None, Option(help="Another singer, in the octave that suits.")
    ] = None,
    range: options.Range = None,
    chords: options.Chords = None,
    band: options.Band = None,
    swing: options.Swing = False,
    melody: Annotated[
        str | None, Option(help="The part, by name or number, to write words to.")
    ] = None,
    takes: options.Takes = 1,
    seed: options.Seed = None,
    temperature: options.Temperature = 1.0,
    model: options.Model = None,
    lyrics_server: options.LyricsServer = None,
    lyrics_model: options.LyricsModel = None,
    explicit: options.Explicit = False,
    device: options.Device = None,
    vocal_only: options.VocalOnly = False,
    soundfont: options.Soundfont = None,
    audio: options.Recording = None,
    offset: options.Offset = 0.0,
    balance: options.Balance = 0.0,
    hum: options.Hum = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Redo the words or the tune of a line or a section, and keep the rest note for note."""
    from descant.audio import AudioOptions, check_recording
    from descant.cli.outputs import check_sound, deliver, plan_outputs, with_found_recording
    from descant.saving import format_of
    from descant.song.revise import open_song

    opened = with_found_recording(open_song(song, melody), audio)
    typed = options.text_or_file(chords)
    asked = options.keywords(descant.revise, locals() | {"song": opened, "chords": typed})
    inputs = [song, lyrics, take_from, typed if isinstance(typed, Path) else None]
    sound = AudioOptions(vocal_only, soundfont, audio, offset, balance, hum)
    changes = {} if opened.backing.recording else {"chords": chords, "band": band, "swing": swing}
    check_sound(sound, output, **changes)
    if any(format_of(path).is_audio for path in output):
        check_recording(opened, sound)
    plan = plan_outputs(output, inputs, takes, force, voice or opened.voice, sound=sound)
    deliver(descant.revise(**asked), plan, sound, json)
