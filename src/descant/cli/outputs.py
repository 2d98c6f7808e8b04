"""Where a command saves: never over an input, and over nothing else unless forced."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from typer import Exit

from descant import audio, saving
from descant.audio import AudioOptions
from descant.cli.console import EXIT_MISSED, say, say_json
from descant.errors import DescantError
from descant.files import claim_names
from descant.formats.chart_writer import chart_text
from descant.music.naming import pitch_name
from descant.music.song import Song, Voice
from descant.music.take import Take


@dataclass(frozen=True)
class OutputPlan:
    """The outputs that were asked for. Their names are claimed only when there is music to save."""

    paths: list[Path]
    inputs: list[Path]
    force: bool

    def claim(self, takes: int = 1) -> AbstractContextManager[list[list[Path]]]:
        """Each take's files."""
        return claim_names(self.paths, takes, self.may_replace)

    def may_replace(self, path: Path) -> bool:
        return self.force and not path.is_dir() and not self.is_input(path)

    def is_input(self, path: Path) -> bool:
        return path.exists() and any(x.exists() and path.samefile(x) for x in self.inputs)


def check_sound(sound: AudioOptions, outputs: Sequence[Path], **changes: object) -> None:
    """`changes` are the options that alter the backing, which a recording can't follow."""
    saving.check_sound(sound, outputs)
    given = [name for name, value in changes.items() if value]
    if given and sound.recording and any(saving.format_of(path).is_audio for path in outputs):
        raise DescantError(
            f"--{given[0]} changes the backing but not your recording of it, so it can't go with"
            " --audio. Save the result as MIDI, record its backing, and give both to"
            " `descant render`."
        )


def with_found_recording(song: Song, audio: Path | None) -> Song:
    """Remembering the folder of `audio`, if that is the song's own recording, which was moved."""
    if not (audio and (own := song.backing.recording) and own.is_at(audio)):
        return song
    found = replace(own, folders=()).beside(audio)
    return replace(song, backing=replace(song.backing, recording=found))


def plan_outputs(
    paths: Sequence[Path],
    inputs: Iterable[Path | None] = (),
    takes: int = 1,
    force: bool = False,
    voice: Voice | None = None,
    has_vocal: bool = True,
    sound: AudioOptions = AudioOptions(),  # noqa: B008
) -> OutputPlan:
    """Check the outputs before any generating. If audio is asked for, fetch `voice` now."""
    if not paths:
        raise DescantError("Name a file to save with -o, as in -o out.mid.")
    paths = list({os.path.realpath(path): path for path in paths}.values())
    for path in paths:
        saving.check(path, has_vocal)
    read = [path for path in (*inputs, sound.soundfont, sound.recording) if path]
    plan = OutputPlan(paths, read, force)
    if force and takes == 1 and (taken := list(filter(plan.is_input, paths))):
        raise DescantError(f"{taken[0]} is an input, and descant never writes over one.")
    if any(saving.format_of(path).is_audio for path in paths):
        audio.prepare(voice, sound)
    return plan


def save_files(
    files: Mapping[Path, saving.Material], sound: AudioOptions, quiet: bool = False
) -> None:
    """MIDI is saved first and audio last, so that a late fault loses least."""
    formats = {path: saving.format_of(path) for path in files}
    for path in sorted(files, key=lambda path: formats[path].is_audio - formats[path].is_midi):
        saving.save(files[path], path, sound)
        if not quiet:
            say(f"Saved {path}")


def hand_over(
    takes: Sequence[Take],
    plan: OutputPlan,
    sound: AudioOptions,
    json: bool,
    details: Callable[[Take], dict[str, Any]] = lambda _: {},
) -> None:
    """Save the takes, report them as JSON if asked, and exit with EXIT_MISSED if any misses."""
    with plan.claim(len(takes)) as names:
        named = list(zip(takes, names, strict=True))
        save_files({path: take for take, paths in named for path in paths}, sound, quiet=json)
    if json:
        say_json(
            [
                {"seed": take.seed, "holds": take.holds, "misses": take.misses}
                | details(take)
                | {"files": list(map(str, paths))}
                for take, paths in named
            ]
        )
    if any(take.misses for take in takes):
        raise Exit(EXIT_MISSED)


def deliver(takes: Sequence[Take], plan: OutputPlan, sound: AudioOptions, json: bool) -> None:
    """Print each take's new lines, then save them all.

    If they don't fit the user's recording, they are still saved in all but audio, MIDI included.
    """
    from descant.song.words import release_model

    for number, take in enumerate(() if json else takes, 1):
        _say_take(take, f"Take {number}, seed" if len(takes) > 1 else "Seed")
    release_model()
    save = partial(
        hand_over,
        takes,
        sound=sound,
        json=json,
        details=lambda x: {"lines": _lines(x), "other_voices": _voices(x), "chart": _chart(x)},
    )
    kept = [path for path in plan.paths if not saving.format_of(path).is_audio]
    try:
        for take in takes if kept != plan.paths else ():
            audio.check_recording(cast(Song, take.music), sound)
    except DescantError:
        if not any(saving.format_of(path).is_midi for path in kept):
            kept, plan = [*kept, plan.paths[0].with_suffix(".mid")], replace(plan, force=False)
        with suppress(Exit):  # The refusal matters more than a missed feature.
            save(replace(plan, paths=kept))
        raise
    save(plan)


def _say_take(take: Take, title: str) -> None:
    new, heading = [line for line in _lines(take) if line["new"]], None
    say(f"{title} {take.seed}")
    if lyricist := take.models.get("lyrics"):
        say(f"Words by {lyricist}")
    for line in new:
        if heading != (heading := f"[{line['section']}] bars {line['section_bars']}"):
            say(f"\n{heading}")
        say(f"{line['line']:3}  {line['text']}")
    say()
    if "chords" in take.models:
        say(f"Save this chart with -o song.crd, to edit and give back.\n\n{_chart(take)}")
    if kept := len(take.spans) - len(new):
        say(f"{kept} of {len(take.spans)} lines are as they were.")
    for voice in _voices(take):
        say("{name}: {voice}, {range}, in {lines} of the lines".format(**voice))
    for label, names in (("Holds", take.holds), ("Misses", take.misses)):
        if names:
            say(f"{label}: {', '.join(names)}")


def _chart(take: Take) -> str | None:
    """Its chords, if descant chose them."""
    return chart_text(cast(Song, take.music), words=False) if "chords" in take.models else None


def _voices(take: Take) -> list[dict[str, Any]]:
    return [
        {
            "name": part.name,
            "voice": part.voice,
            "range": f"{pitch_name(part.notes.pitch.min())}-{pitch_name(part.notes.pitch.max())}",
            "lines": len(part.lines),
        }
        for part in cast(Song, take.music).other_voices
    ]


def _lines(take: Take) -> list[dict[str, Any]]:
    song = cast(Song, take.music)
    return [
        {
            "line": index + 1,
            "section": section.name,
            "section_bars": f"{section.bars.start + 1}-{section.bars.stop}",
            "text": song.lines[index].text,
            "new": take.spans[index].is_new,
            "misses": take.spans[index].misses,
        }
        for section in song.sung_sections
        for index in section.lines
    ]
