"""descant sing"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import descant
from descant.cli import options

_PLAN = "The backing and its form"


def sing(
    output: options.Outputs,
    backing: Annotated[
        Path | None,
        Argument(help="Audio, MIDI, MusicXML, a chart or a melody. With none, descant writes it."),
    ] = None,
    lyrics: Annotated[
        Path | None, Option(help="A text file of your words. A line of ... is written for you.")
    ] = None,
    about: options.About = None,
    title: options.Title = None,
    tone: options.Tone = None,
    rhyme: options.Rhyme = None,
    direction: options.Direction = None,
    steer: options.Steer = None,
    voice: Annotated[
        Literal["female", "male"] | None,
        Option(help="Who sings. By default, female, or as suits a melody."),
    ] = None,
    range: options.Range = None,
    harmony: Annotated[
        list[str] | None,
        Option(help="Add a voice: above, below or descant; or as in chorus=above. Repeatable."),
    ] = None,
    form: Annotated[
        str | None,
        Option(help="The order of sections, as in verse,chorus,verse.", rich_help_panel=_PLAN),
    ] = None,
    sections: Annotated[
        str | None,
        Option(help="Name bars, as in verse=5-12,chorus=13-20.", rich_help_panel=_PLAN),
    ] = None,
    mute: Annotated[
        list[str] | None, Option(help="Leave out a part, by name or number.", rich_help_panel=_PLAN)
    ] = None,
    key: Annotated[
        str | None, Option(help="The key to sing in, as in F#m.", rich_help_panel=_PLAN)
    ] = None,
    chords: options.Chords = None,
    band: options.Band = None,
    swing: options.Swing = False,
    transpose: options.Transpose = 0,
    tempo: options.Tempo = None,
    bpm: options.Bpm = None,
    meter: options.Meter = None,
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
    offset: Annotated[
        float | None,
        Option(help="The second of a bar line in an audio backing; with --audio, of the first."),
    ] = None,
    balance: options.Balance = 0.0,
    hum: options.Hum = False,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Write words and a tune for a backing, or a whole song from words alone, and sing it."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import check_sound, deliver, plan_outputs
    from descant.formats.audio import is_audio

    typed, delay = options.text_or_file(chords), 0.0
    if not (backing and is_audio(backing)):  # The offset then places the notes in --audio.
        delay, offset = offset or 0.0, None
    asked = options.keywords(descant.write_song, locals() | {"chords": typed})
    inputs = [backing, lyrics, typed if isinstance(typed, Path) else None]
    sound = AudioOptions(vocal_only, soundfont, audio, delay, balance, hum)
    check_sound(
        sound,
        output,
        transpose=transpose,
        tempo=tempo,
        form=form,
        chords=chords,
        band=band,
        swing=swing,
    )
    plan = plan_outputs(output, inputs, takes, force, voice or "female", sound=sound)
    deliver(descant.write_song(**asked), plan, sound, json)
