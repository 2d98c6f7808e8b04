// Editing notes: which are selected, and what a drag, a key or a button makes of them.

import { sound } from "../sound/tones.js";
import { byOnset, isSung, keyOf, rowOf } from "./clip.js";

const FREE_STEP = 1 / 16; // of a beat: how far a key moves a note when nothing snaps
const SHORTEST = 1 / 16; // of a beat
const USUAL_VELOCITY = 72;
const MOST_SOUNDED = 6;

const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

export class Editor {
  /** Called when the selection, or the edit that is being dragged, has changed. */
  onChange = () => {};
  /** Why the last command did nothing, if it didn't. */
  refusal = null;
  isDrawing = false;
  #session;
  #selected = new Set(); // the notes' keys
  #draft = null; // the notes to `remove` and to `add`, and those of them to `select`
  #beats = 1; // the length of the last note that was drawn

  constructor(session) {
    this.#session = session;
  }

  /** `target` names the clip to the server. With none, its notes can't be edited. */
  show(clip, target) {
    if (target !== this.target) this.#selected.clear();
    Object.assign(this, { clip, target });
  }

  /** Those that can be chosen to edit, each with its `part` and its `name`. */
  get parts() {
    const { voices = [], parts } = this.clip.picture;
    const all = parts.length > 1 && !voices.length ? [{ part: "all", name: "All parts" }] : [];
    return [...voices, ...all, ...parts];
  }

  /** In the tab's view. A piece and its takes share theirs. */
  get partField() {
    return this.clip.picture.voices ? "part of song" : "part";
  }

  get part() {
    const chosen = this.#session.view[this.partField];
    return (this.parts.find(({ part }) => String(part) === chosen) ?? this.parts[0])?.part;
  }

  /** Steps to the beat, or 0 if nothing snaps. */
  get division() {
    return this.#session.view.snap ?? this.clip.picture.division;
  }

  get editable() {
    const { part } = this;
    return this.target ? this.clip.notes.filter((x) => part === "all" || x.part === part) : [];
  }

  get selection() {
    return this.clip.notes.filter((note) => this.#selected.has(keyOf(note)));
  }

  /** What the roll draws: the notes as the drag has them, and the keys of the selected. */
  get shown() {
    if (!this.#draft) return { notes: this.clip.notes, selected: this.#selected };
    const { remove, add, select } = this.#draft;
    const notes = [...this.clip.notes.filter((note) => !remove.has(note)), ...add].sort(byOnset);
    return { notes, selected: new Set(select.map(keyOf)) };
  }

  isSelected(note) {
    return this.#selected.has(keyOf(note));
  }

  select(notes, { isHeard = false } = {}) {
    [this.#selected, this.refusal] = [new Set(notes.map(keyOf)), null];
    if (isHeard) hear(notes);
    this.onChange();
  }

  /** Select the note after the selection, or before it; with none, the nearest to `seconds`. */
  step(by, seconds) {
    const [notes, last] = [this.editable, this.selection.at(by > 0 ? -1 : 0)];
    const after = notes.findIndex(({ from }) => from >= seconds - 0.001);
    const place = last ? notes.indexOf(last) + by : (after < 0 ? notes.length : after) - (by < 0);
    if (notes.length) this.select([notes[clamp(place, 0, notes.length - 1)]], { isHeard: true });
  }

  /** The nearest number of beats that snapping allows. */
  snapped(beats, round = Math.round) {
    return this.division ? round(beats * this.division) / this.division : beats;
  }

  get stepBeats() {
    return this.division ? 1 / this.division : FREE_STEP;
  }

  // Each of these drafts an edit of the selection, which `commit` then makes.

  /** By whole steps of the grid, so that notes that were played keep their feel. */
  move(beats, semitones) {
    const notes = this.selection;
    const pitches = notes.map(({ pitch }) => pitch);
    const up = clamp(semitones, -Math.min(...pitches), 127 - Math.max(...pitches));
    const on = Math.max(beats, this.clip.beat(0) - this.clip.beat(notes[0]?.start));
    const before = this.#draft?.select[0] ?? notes[0];
    this.#map((note) => {
      const [start, end] = [note.start, note.end].map((tick) => this.#later(tick, on));
      return { start, end, pitch: note.pitch + up };
    });
    if (this.#draft?.select[0]?.pitch !== before?.pitch) hear(this.#draft?.select ?? []);
  }

  stretch(beats) {
    this.#map(({ start, end }) => ({
      end: Math.max(this.#later(end, beats), Math.min(end, this.#later(start, this.stepBeats))),
    }));
  }

  louder(by) {
    this.#map(({ velocity }) => ({ velocity: clamp(velocity + by, 1, 127) }));
  }

  /** Each start goes to the grid, and its note keeps its length. */
  quantize() {
    const division = this.division || 4;
    this.#map(({ start, end }) => {
      const beat = this.clip.beat(start);
      const by = Math.round(beat * division) / division - beat;
      return { start: Math.max(this.#later(start, by), 0), end: this.#later(end, by) };
    });
  }

  /** In a voice, the second half goes on with the syllable. */
  split() {
    const halves = this.selection.flatMap((note) => {
      const [first, last] = [this.clip.beat(note.start), this.clip.beat(note.end)];
      const onGrid = this.snapped((first + last) / 2);
      const isInside = onGrid - first >= SHORTEST && last - onGrid >= SHORTEST;
      const middle = this.clip.tickOfBeat(isInside ? onGrid : (first + last) / 2);
      const second = { ...note, start: middle, isSlurred: isSung(note), text: undefined };
      return last - first < 2 * SHORTEST ? [note] : [{ ...note, end: middle }, second];
    });
    this.#propose(this.selection, halves);
  }

  /** The notes of each selected syllable become one, as do selected notes of one pitch. */
  join() {
    const groups = new Map();
    let head;
    for (const note of this.editable) {
      head = note.isSlurred ? head : note;
      const group = isSung(note) ? head : this.isSelected(note) && `${note.part} ${note.pitch}`;
      if (group) groups.set(group, [...(groups.get(group) ?? []), note]);
    }
    const runs = [...groups.values()]
      .map((own) => [own, own.filter((note) => this.isSelected(note))])
      .filter(([, chosen]) => chosen.length)
      .map(([own, [first, ...more]]) =>
        more.length ? own.slice(own.indexOf(first), own.indexOf(more.at(-1)) + 1) : own,
      )
      .filter((run) => run.length > 1);
    if (!runs.length) return this.#refuse("Notes join if they share a syllable or a pitch.");
    const joined = runs.map((run) => ({ ...run[0], end: run.at(-1).end }));
    this.#propose(runs.flat(), joined);
  }

  /** If a syllable loses its first note, its next one takes the text. */
  remove() {
    const [remove, add] = [this.selection, []];
    let orphan;
    for (const note of this.editable.filter(isSung)) {
      if (orphan && !note.isSlurred) break;
      if (this.isSelected(note)) orphan = note.isSlurred ? orphan : note;
      else if (orphan) {
        remove.push(note);
        add.push({ ...note, isSlurred: false, text: orphan.text });
        orphan = null;
      }
    }
    if (!orphan) return this.#propose(remove, add, []);
    this.#refuse(`“${orphan.text}” needs a note. To sing fewer syllables, change the words.`);
  }

  /** A note like its neighbour, ending at `until` if that is later. A voice slurs on to it. */
  draw(seconds, pitch, until = seconds) {
    const { clip, editable } = this;
    const first = this.snapped(clip.beat(clip.tick(seconds)) + 1e-3, Math.floor);
    const last = this.snapped(clip.beat(clip.tick(until)), Math.ceil);
    if (until > seconds) this.#beats = Math.max(last - first, this.stepBeats);
    const start = Math.max(clip.tickOfBeat(first), 0);
    const before = editable.findLast((note) => note.start <= start);
    const { part = this.part, velocity = USUAL_VELOCITY } = before ?? editable[0] ?? {};
    const note = { start, end: this.#later(start, this.#beats), pitch, velocity, part };
    if (isSung(note)) {
      if (!before) return this.#refuse("A new note goes on with the syllable before it.");
      note.end = Math.min(note.end, editable.find((x) => x.start > start)?.start ?? Infinity);
    }
    if (!this.#draft) hear([note]);
    this.#propose([], [{ ...note, isSlurred: isSung(note) }]);
  }

  /** Make the edit that was drafted, if it changes anything. */
  commit() {
    const draft = this.#draft;
    this.#draft = null;
    if (!draft) return this.onChange();
    const [remove, add] = [[...draft.remove].map(rowOf), draft.add.map(rowOf)];
    [this.#selected, this.refusal] = [new Set(draft.select.map(keyOf)), null];
    if (String(remove) === String(add)) return this.onChange();
    this.#session.keep(`notes ${Math.random()}`, { type: "notes", of: this.target, remove, add });
  }

  cancel() {
    this.#draft = null;
    this.onChange();
  }

  #later(tick, beats) {
    return beats ? this.clip.tickOfBeat(this.clip.beat(tick) + beats) : tick;
  }

  #map(change) {
    const notes = this.selection;
    const changed = notes.map((note) => ({ ...note, ...change(note) }));
    if (notes.length) this.#propose(notes, changed);
  }

  /** A voice's other notes give way. If one would vanish, the draft stays as it was. */
  #propose(removed, added, select = added) {
    const remove = new Set(removed);
    const kept = this.editable.filter((note) => !remove.has(note));
    const add = added.map((note) => ({ ...note }));
    const chosen = add.filter((_, i) => select.includes(added[i]));
    const voice = [...kept.filter(isSung), ...add.filter(isSung)].sort(byOnset);
    for (let i = 1; i < voice.length; i++) {
      if (voice[i - 1].end <= voice[i].start) continue;
      const place = add.includes(voice[i - 1]) && !add.includes(voice[i]) ? i : i - 1;
      if (!add.includes(voice[place])) {
        remove.add(voice[place]);
        add.push((voice[place] = { ...voice[place] }));
      }
      const note = voice[place];
      if (place === i) note.start = voice[i - 1].end;
      else note.end = voice[i].start;
      if (note.end < this.#later(note.start, SHORTEST))
        return this.#refuse("There is no room: a voice sings one note at a time.");
    }
    const timed = new Map(add.map((note) => [note, this.clip.timed(note)]));
    this.#draft = { remove, add: [...timed.values()], select: chosen.map((x) => timed.get(x)) };
    this.refusal = null;
    this.onChange();
  }

  #refuse(reason) {
    this.refusal = reason;
    this.onChange();
  }
}

/** The first chord of some notes. */
function hear(notes) {
  const chord = notes.filter(({ start }) => start === notes[0].start).slice(0, MOST_SOUNDED);
  for (const { pitch, velocity } of chord) sound(pitch, velocity, 0.35);
}
