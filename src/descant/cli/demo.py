"""descant demo"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from descant.cli import options, piano
from descant.cli.console import note, say
from descant.errors import DescantError
from descant.files import EXAMPLES

if TYPE_CHECKING:
    from descant.audio import AudioOptions

STEER = "soft,block-chords"
FOLDER = Path("descant-demo")
ABOUT = "a night ferry"
SUFFIXES = ".mid", ".wav", ".png"


def command(
    output: Annotated[Path, Option("--output", "-o", help="A folder for the files.")] = FOLDER,
    seed: options.Seed = None,
    device: options.Device = None,
) -> None:
    """Continue a bundled prime, and write and sing a song over a bundled backing."""
    from descant.audio import AudioOptions
    from descant.cli.outputs import deliver, plan_outputs
    from descant.piano.generate import continue_piece
    from descant.song.write import write_song

    try:
        output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise DescantError(f"Can't make the folder {output}: {error.strerror}.") from error

    say(f"Continuing a nocturne: {STEER}, then an ending.")
    plan = plan_outputs([output / f"piano{suffix}" for suffix in SUFFIXES], has_vocal=False)
    takes = continue_piece(
        EXAMPLES / "prime.mid", STEER, notes=75, ending=True, seed=seed, device=device
    )
    piano.deliver(takes, plan, AudioOptions(), json=False)

    say("\nWriting a song over a band's backing.")
    lyrics, sound = _fetched()
    plan = plan_outputs([output / f"song{suffix}" for suffix in SUFFIXES], sound=sound)
    takes = write_song(
        EXAMPLES / "backing.mid", lyrics=lyrics, about=ABOUT, seed=seed, device=device
    )
    deliver(takes, plan, sound, json=False)
    say(f"\nIt is all in {output.resolve()}. Try `descant studio` next.")


def _fetched() -> tuple[Path | None, "AudioOptions"]:
    """Download the lyrics model and the voice, or else do without them and say so."""
    from descant import audio
    from descant.song import words

    lyrics, hummed = None, False
    try:
        words.prepare()
    except DescantError as error:
        note(f"{error}\nThe demo uses its bundled words instead.")
        lyrics = EXAMPLES / "lyrics.txt"
    try:
        audio.prepare("female")
    except DescantError as error:
        note(f"{error}\nThe demo plays the tune on an instrument instead.")
        hummed = True
    return lyrics, audio.AudioOptions(hummed=hummed)
