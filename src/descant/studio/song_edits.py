"""What can be done to a backing, and to the song over it."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

import descant
from descant.errors import DescantError
from descant.music.beats import with_beats
from descant.music.form.sections import parse_sections
from descant.music.harmony.key import Key
from descant.music.harmony.reharmonize import with_chords
from descant.music.score import Score
from descant.music.song import Voice
from descant.song.backing import muted
from descant.song.revision import Redo
from descant.studio.edit import Edit, Features, Models
from descant.studio.store import Clips
from descant.studio.work import Corrections, Version

WHOLE_SONG = "song"


def corrected(source: Score, corrections: Corrections) -> Score:
    """The backing with the user's chords in it. It still has its muted parts, for their numbers."""
    chords = {bar - 1: symbols for bar, symbols in corrections.chords.items()}
    return with_chords(with_beats(source), chords)


class Correct(Edit):
    type: Literal["correct"]
    kind, lane, title = "song", "edits", "Correcting the backing"
    corrections: Corrections

    def apply(self, version: Version, clips: Clips, models: Models) -> Version:
        corrections = self.corrections
        backing = corrected(clips.read(version.source), corrections)
        parse_sections(corrections.sections or "", backing.grid.bars)
        if corrections.key:
            corrections = corrections.model_copy(update={"key": Key.parse(corrections.key).name})
        heard = muted(backing, list(map(str, corrections.mute)))
        music = clips.add(replace(heard, own_grid=None))
        return version.then("the correction", music=music, corrections=corrections)


class Write(Edit):
    type: Literal["write"]
    kind, title = "song", "Writing the song"
    about: str = ""
    lyrics: str | None = None
    steer: dict[Annotated[str, Field(pattern=r"^[a-z-]+$")], Features] = Field({}, max_length=8)
    voice: Voice = "female"
    form: str | None = None
    seed: int | None = None

    def apply(self, version: Version, clips: Clips, models: Models) -> Version:
        corrections = version.corrections
        (take,) = descant.write_song(
            corrected(clips.read(version.source), corrections),
            **self.model_dump(exclude={"type", "steer"}),
            steer=[
                name if section == WHOLE_SONG else f"{section}={name}"
                for section, names in self.steer.items()
                for name in names
            ],
            sections=corrections.sections,
            key=corrections.key,
            mute=list(map(str, corrections.mute)),
            model=models.melody,
            lyrics_model=models.lyrics,
            device=models.device,
        )
        return version.then("writing the song", song=clips.add(take))


class Revise(Edit):
    type: Literal["revise"]
    kind, title = "song", "Reworking the song"
    line: int | None = None
    section: str | None = None
    redo: Redo | None = None
    repeats: bool = False
    lyrics: str | None = None
    about: str | None = None
    steer: Features = ()
    voice: Voice | None = None
    seed: int | None = None

    def apply(self, version: Version, clips: Clips, models: Models) -> Version:
        if version.song is None:
            raise DescantError("There is no song to rework yet. Write one first.")
        (take,) = descant.revise(
            clips.read(version.song),
            **self.model_dump(exclude={"type"}),
            model=models.melody,
            lyrics_model=models.lyrics,
            device=models.device,
        )
        reworked = f"line {self.line}" if self.line else self.section
        change = "the change of voice" if self.voice else f"reworking {reworked or 'the song'}"
        return version.then(change, song=clips.add(take))
