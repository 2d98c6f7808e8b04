"""What is made of a work's clips: sound to play, pages to read, and files to download."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from descant import audio, saving
from descant.audio import AudioOptions
from descant.audio.render import solo
from descant.formats import as_score
from descant.music.score import Score
from descant.music.song import Song, Voice
from descant.studio.store import Clips, Version, Work, id_of
from descant.studio.views import analysis_of, messages_view
from descant.web.app import NotFound

if TYPE_CHECKING:
    from descant.audio.segments import Segment

MOST_FILES = 48  # The latest are kept, so that each is made once.


@dataclass(frozen=True)
class Rendering:
    """A clip as a piece, a backing or a song. Its place in its work says which, never its notes."""

    clips: Clips
    clip: str
    is_song: bool
    backing_of: Version | None

    @classmethod
    def of(cls, work: Work, clips: Clips, clip: str) -> "Rendering":
        versions = (work.version, *work.versions) if work.kind == "song" else ()
        backing_of = next((x for x in versions if x.music == clip != x.song), None)
        return cls(clips, clip, bool(versions) and not backing_of, backing_of)

    @property
    def music(self) -> Score | Song:
        if self.backing_of:
            return analysis_of(self.backing_of, self.clips).score
        return (self.clips.song if self.is_song else self.clips.read)(self.clip)

    @property
    def voices(self) -> list[Voice]:
        if not isinstance(song := self.music, Song):
            return []
        return sorted({song.voice, *(solo(song, part).voice for part in song.other_voices)})

    def sound(self, hummed: bool, midi: bool) -> dict[str, Any]:
        """With `midi`, whatever isn't sung is left to the user's instruments."""
        music, messages = self.music, []
        segments = list(self._segments(hummed).values())
        if midi:
            band = music.backing if isinstance(music, Song) and not hummed else as_score(music)
            kept = ["vocal"] * (not hummed) + ["band"] * bool(band.recording)
            segments = [x for x in segments if x.stem in kept]
            messages = messages_view(band)
        listed = [
            {x: getattr(one, x) for x in ("id", "stem", "start", "end", "gain")} for one in segments
        ]
        return {"segments": listed, "messages": messages, "voices": [] if hummed else self.voices}

    def segment(self, name: str, hummed: bool) -> bytes:
        """As WAV, in floats, since its level is still to be set."""
        import soundfile

        from descant.audio.segments import samples_of

        if not (segment := self._segments(hummed).get(name)):
            raise NotFound("That sound is no longer in this work.")
        data = BytesIO()
        soundfile.write(data, samples_of(segment), audio.RATE, "FLOAT", format="WAV")
        return data.getvalue()

    @lru_cache(maxsize=4)  # noqa: B019 (an instance is only names)
    def pages(self, title: str) -> list[str]:
        from descant.formats.engraving import svg_pages

        return svg_pages(_titled(self.music, title))

    def file(self, folder: Path, suffix: str, sound: AudioOptions, title: str) -> str:
        """Its name in `folder`."""
        folder.mkdir(exist_ok=True)
        path = folder / f"{id_of(f'{self.clips} {self.clip} {sound} {title}'.encode())}.{suffix}"
        if not path.exists():  # A song's clip also records how it was drawn.
            is_clip = self.is_song and saving.format_of(path).is_midi
            saving.save(
                _titled(self.clips.read(self.clip) if is_clip else self.music, title), path, sound
            )
        path.touch()
        for old in sorted(folder.glob("[!.]*"), key=os.path.getmtime)[:-MOST_FILES]:
            old.unlink(missing_ok=True)
        return path.name

    @lru_cache(maxsize=16)  # noqa: B019
    def _segments(self, hummed: bool) -> dict[str, "Segment"]:
        from descant.audio.segments import segments_of

        return {x.id: x for x in segments_of(self.music, AudioOptions(hummed=hummed))}


def _titled(music: Score | Song, title: str) -> Score | Song:
    if isinstance(music, Song):
        return replace(music, backing=replace(music.backing, title=title or music.backing.title))
    return replace(music, title=title or music.title)
