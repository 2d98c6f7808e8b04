"""How well music is analysed: against POP909's annotations, markers, real vocals and music21."""

import time
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np

from descant.analysis import Analysis
from descant.analysis.chords import find_chords
from descant.analysis.keys import find_key, krumhansl_key
from descant.analysis.roman import TRIADS_AND_SEVENTHS, reduce_to_chords
from descant.analysis.tune import guide_melodies
from descant.arrays import Bools, Floats, Ints
from descant.errors import DescantError
from descant.formats import read
from descant.formats.midi.reader import read_midi
from descant.formats.midi.writer import midi_bytes
from descant.music.chords import Chord
from descant.music.keys import Key, pitch_class
from descant.music.notes import Notes
from descant.music.score import Part, Score
from descant.music.sections import SUNG_KINDS
from descant.song.plan import plan_song
from descant.song.reading.extract import extract
from descant.training.corpora.form import is_marked, sung_bars
from descant.training.corpora.song_intake import without_doublings
from descant.training.corpora.sources import Source

_TOLERANCE_SECONDS = 0.07
_RUBATO = 0.06  # the spread of the tempo, drawn anew every two seconds
_JITTER_SECONDS = 0.012


def against_annotations(source: Source) -> dict[str, float]:
    """For a POP909 song less its melody: beats with the click taken away, key and chords."""
    score = source.read()
    if score.own_grid is None:
        raise DescantError("It has no beat_midi.txt beside it.")
    score = replace(score, parts=tuple(part for part in score.parts if part.name != "MELODY"))
    played, beats = _without_click(score, np.random.default_rng(list(source.name.encode())))
    grid = Analysis.of(played).grid
    found = played.tempo.seconds(grid.beat_ticks)
    keys = _spans(source, "key_audio.txt")
    key = Key.parse(max(keys, key=lambda span: span[1] - span[0])[2].replace(":", ""))
    return {
        "beats, F-measure": _f_measure(found, beats),
        "downbeats, F-measure": _f_measure(found[grid.downbeats], beats[score.grid.downbeats]),
        "key": find_key(score) == key,
        "key or its relative": set(find_key(score).scale) == set(key.scale),
        "chord root and third": _chord_share(score, _spans(source, "chord_midi.txt")),
    }


def _spans(source: Source, name: str) -> list[tuple[float, float, str]]:
    rows = map(str.split, source.path.with_name(name).read_text().splitlines())
    return [(float(start), float(end), label) for start, end, label in rows]


def _without_click(score: Score, random: np.random.Generator) -> tuple[Score, Floats]:
    """The notes in a wandering tempo that the file knows nothing of, and their true beats."""
    knots = np.arange(0, score.seconds + 10, 2.0)
    warped = np.cumsum(np.diff(knots, prepend=0) * np.exp(random.normal(0, _RUBATO, len(knots))))
    notes, empty = score.played(), Score()
    jitter = random.uniform(-_JITTER_SECONDS, _JITTER_SECONDS, len(notes))
    start, end = (
        empty.tempo.ticks(np.interp(seconds + jitter, knots, warped))
        for seconds in (notes.start, notes.end)
    )
    part = Part(Notes(start, end, notes.pitch, notes.velocity).sorted())
    return Score((part,)), np.interp(score.tempo.seconds(score.grid.beat_ticks), knots, warped)


def _f_measure(found: Floats, true: Floats) -> float:
    hits = (abs(found[:, None] - true).min(axis=1) <= _TOLERANCE_SECONDS).sum()
    return float(2 * hits / (len(found) + len(true)))


def _chord_share(score: Score, annotated: list[tuple[float, float, str]]) -> float:
    """Of the annotated beats. Where either chord is suspended, the root alone counts."""
    spans = find_chords(score)
    starts = score.tempo.seconds([span.start_tick for span in spans])
    same = []
    for start, end, label in (span for span in annotated if span[2] != "N"):
        root, quality = label.split(":")
        chord = spans[np.searchsorted(starts, (start + end) / 2) - 1].chord
        if chord is None or chord.root != pitch_class(root):
            same.append(False)
        else:
            minor = quality.startswith(("min", "dim", "hdim"))
            same.append("sus" in quality + chord.quality or minor == (3 in chord.intervals))
    return float(np.mean(same))


def against_markers(source: Source) -> dict[str, float]:
    """For a file that marks its verses and choruses: the form found with its texts gone."""
    marked = Analysis.of(source.read())
    if not is_marked(marked):
        raise DescantError("Its markers don't name both a verse and a chorus.")
    forms = Analysis(replace(marked.score, texts=())).sections, marked.sections
    bars = range(marked.grid.bars)
    cuts, true_cuts = (np.isin(bars, [x.bars.start for x in form[1:]]) for form in forms)
    found, true = (np.array([x.kind == "chorus" for x in form for _ in x.bars]) for form in forms)
    return {
        "boundaries, F-measure": _overlap(cuts, true_cuts),
        "chorus time, F-measure": _overlap(found, true, marked.bars.seconds),
    }


def _overlap(found: Bools, true: Bools, weights: Floats | float = 1) -> float:
    """The F-measure of some bars against others."""
    return float(2 * (found * true * weights).sum() / (found * weights + true * weights).sum())


def against_vocal(source: Source) -> dict[str, float]:
    """For a karaoke song: the form and the plan of its backing alone, beside what was sung."""
    song = extract(source.read())
    parts = without_doublings(song.backing.parts, song.notes, song.backing.ticks_per_quarter)
    backing = replace(song.backing, parts=parts, texts=(), own_grid=song.backing.grid)
    kinds = np.array([section.kind for section in Analysis(backing).sections for _ in section.bars])
    sung, returning = sung_bars(song)
    found, chorus = np.isin(kinds, SUNG_KINDS), kinds == "chorus"
    guide = Part(song.notes)
    plan = plan_song(backing)
    slots = [line.slot for line in plan.lines if line.slot]
    choruses = [section for section in plan.sections if section.kind == "chorus"]
    returns = [line.slot for section in choruses[1:] for line in section.lines if line.slot]
    return {
        "sung or not, by bar": np.mean(found == sung),
        "  if all were sung": np.mean(sung),
        "entry within two bars": abs(found.argmax() - sung.argmax()) <= 2,
        "chorus words return": _share(returning[chorus & sung]),
        "verse words return": _share(returning[(kinds == "verse") & sung]),
        "guide melody found": guide in guide_melodies(replace(backing, parts=(*parts, guide))),
        "guide where none is": bool(guide_melodies(backing)),
        "bars with a slot": sum(len(slot.bars) for slot in slots) / plan.backing.grid.bars,
        "12 to 22 new lines": 12 <= sum(slot.words_of is None for slot in slots) <= 22,
        "chorus keeps its tune": _share(np.array([slot.tune_of is not None for slot in returns])),
    }


def _share(flags: Bools | Floats) -> float:
    return float(flags.mean()) if len(flags) else np.nan


def means(songs: list[dict[str, float]]) -> dict[str, float]:
    """Each figure's mean over the songs that have it."""
    figures = {name: np.array([song[name] for song in songs], float) for name in songs[0]}
    known = {name: x[~np.isnan(x)] for name, x in figures.items()}
    return {"songs": len(songs)} | {name: _share(x) for name, x in known.items() if len(x)}


Chords = list[tuple[float, float, Chord | None]]  # from and to, in quarter notes

_DRIFT_QUARTERS = 1  # far more than rounding can move a note


@dataclass(frozen=True)
class Reduction:
    """One program's account of one file, from its bytes to its Roman numerals."""

    key: Key
    chords: Chords
    ends: Floats  # of each part's last note, in quarter notes
    cpu_seconds: float


@dataclass(frozen=True)
class Comparison:
    """One file. Each array says, for each of music21's chords, whether descant's is the same."""

    same_key: bool
    rounded: Bools  # descant rounds the file's notes to those of notation, as music21 does
    unrounded: Bools
    same_notes: Bools  # both are given descant's rounded notes
    drifts: bool  # whether music21 moved a part's last note
    our_seconds: float
    their_seconds: float


def compare(source: Source) -> Comparison:
    # As in the thesis, both read a copy with no drums and a track for each part: music21 takes a
    # track for one instrument, and garbles the timing of a track that holds several.
    score = read(source.path)
    parts = (replace(part, track=i) for i, part in enumerate(score.pitched_parts, 1))
    data = midi_bytes(Score(tuple(parts), score.tempo, score.meters))
    ours, theirs = _ours(data, _notated), _theirs(data)
    return Comparison(
        ours.key == theirs.key,
        _agreed(ours.chords, theirs.chords),
        _agreed(_ours(data, lambda score: score).chords, theirs.chords),
        _agreed(ours.chords, _theirs_from_notes(_notated(read_midi(data)), theirs.key)),
        bool(abs(ours.ends - theirs.ends).max() > _DRIFT_QUARTERS),
        ours.cpu_seconds,
        theirs.cpu_seconds,
    )


def agreement(songs: list[Comparison]) -> dict[str, float]:
    def share(agreed: Iterable[Bools]) -> float:
        chords = np.concatenate([np.zeros(0, bool), *agreed])
        return float(chords.sum() / max(len(chords), 1))

    ours, theirs = np.mean([(one.our_seconds, one.their_seconds) for one in songs], 0)
    return {
        "songs": len(songs),
        "keys agreed": float(np.mean([one.same_key for one in songs])),
        "triads and sevenths": sum(len(one.rounded) for one in songs),
        "chords agreed": share(one.rounded for one in songs),
        "  in the median song": float(np.median([share([one.rounded]) for one in songs])),
        "  without rounding": share(one.unrounded for one in songs),
        "  from the same notes": share(one.same_notes for one in songs),
        "songs that music21 moves": sum(one.drifts for one in songs),
        "  chords agreed in them": share(one.rounded for one in songs if one.drifts),
        "  and in the rest": share(one.rounded for one in songs if not one.drifts),
        "descant, ms a song": round(1000 * ours),
        "music21, ms a song": round(1000 * theirs),
        "times as fast": round(theirs / max(ours, 1e-4)),
    }


def _agreed(ours: Chords, theirs: Chords) -> Bools:
    """Whether we have the same root, quality and inversion in the middle of each of theirs."""
    starts = [start for start, _, _ in ours]
    middles = ((bisect_right(starts, (a + b) / 2) - 1, chord) for a, b, chord in theirs)
    return np.array([ours[place][2] == chord for place, chord in middles], bool)


def _ours(data: bytes, rounded: Callable[[Score], Score]) -> Reduction:
    started = time.process_time()
    score = rounded(read_midi(data))
    key, quarter = krumhansl_key(score), score.ticks_per_quarter
    reduction = reduce_to_chords(score, key)
    seconds = time.process_time() - started
    chords = [(one.start_tick / quarter, one.end_tick / quarter, one.chord) for one in reduction]
    ends = np.array([part.notes.end.max() / quarter for part in score.parts])
    return Reduction(key, chords, ends, seconds)


def _notated(score: Score) -> Score:
    """Onsets and lengths at the nearest sixteenth or triplet eighth."""
    quarter = score.ticks_per_quarter

    def nearest(ticks: Ints) -> Ints:
        even, triplet = (np.rint(ticks * n / quarter) * quarter / n for n in (4, 3))
        closer = np.where(abs(even - ticks) <= abs(triplet - ticks), even, triplet)
        return np.rint(closer).astype(np.int64)

    def notated(notes: Notes) -> Notes:
        start, length = nearest(notes.start), nearest(notes.end - notes.start)
        return replace(notes, start=start, end=start + np.maximum(length, quarter // 4))

    return replace(score, parts=tuple(replace(x, notes=notated(x.notes)) for x in score.parts))


def _theirs(data: bytes) -> Reduction:
    """As the thesis does it."""
    from music21 import converter, exceptions21, roman

    started = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore"):
            score: Any = converter.parseData(data, format="midi")
            key = score.analyze("krumhansl")
            chords = _chordified(score)
            for chord in chords:
                roman.romanNumeralFromChord(chord, key)
    except exceptions21.Music21Exception as error:
        raise DescantError(f"music21 can't analyse it: {error}") from error
    seconds = time.process_time() - started
    ends = [max(x.offset + x.quarterLength for x in part.flatten().notes) for part in score.parts]
    found = Key(key.tonic.pitchClass, key.mode)
    return Reduction(found, _named(chords, key), np.array(ends, float), seconds)


def _theirs_from_notes(score: Score, key: Key) -> Chords:
    """music21's chords for these very notes, which its MIDI import never touches."""
    from music21 import key as keys
    from music21 import note, stream
    from music21.common import opFrac
    from music21.pitch import Pitch

    notes, played = Notes.join(part.notes for part in score.parts), stream.Part()
    for start, end, pitch in zip(*(column.tolist() for column in notes.columns[:3]), strict=True):
        at, until = (Fraction(round(12 * x / score.ticks_per_quarter), 12) for x in (start, end))
        played.coreInsert(opFrac(at), note.Note(pitch, quarterLength=until - at))
    played.coreElementsChanged()
    return _named(_chordified(played), keys.Key(Pitch(key.tonic), key.mode))


def _chordified(stream: Any) -> list[Any]:
    return list(stream.chordify().flatten().getElementsByClass("Chord"))


def _named(chords: list[Any], key: Any) -> Chords:
    """Those that music21 calls triads or sevenths."""
    distinct = {repr(chord): chord for chord in chords}
    names = {pitches: _chord(chord, key) for pitches, chord in distinct.items()}
    spans = ((float(x.offset), float(x.offset + x.quarterLength), names[repr(x)]) for x in chords)
    return [span for span in spans if span[2]]


def _chord(theirs: Any, key: Any) -> Chord | None:
    if theirs.pitchClassCardinality not in (3, 4):
        return None
    # MIDI has no spelling, and music21 knows a triad by its letters.
    theirs = theirs.closedPosition().simplifyEnharmonics(keyContext=key)
    if not (theirs.isTriad() or theirs.isSeventh()):
        return None
    root, bass = theirs.root().pitchClass, theirs.bass().pitchClass
    steps = sorted({(pitch_class - root) % 12 for pitch_class in theirs.pitchClasses})
    chords = (Chord(root, kind, None if bass == root else bass) for kind in TRIADS_AND_SEVENTHS)
    return next((chord for chord in chords if list(chord.intervals) == steps), None)
