// A clip as the roll has it: the server's picture with any unsent edits, in ticks and in seconds.

const ROUNDING = 1e-6;

/** A note's part, start and pitch identify it. */
export const keyOf = ({ part, start, pitch }) => `${part} ${start} ${pitch}`;
export const isSung = ({ part }) => part < 0;
export const byOnset = (a, b) => a.start - b.start || a.pitch - b.pitch;

/** A note as the server takes it. */
export function rowOf({ start, end, pitch, velocity, part, isSlurred }) {
  return [start, end, pitch, velocity, part, isSlurred];
}

export function secondsAt(picture, tick) {
  return along(tick, ...picture.tempo);
}

function noteOf([start, end, pitch, velocity, part, isSlurred = false]) {
  return { start, end, pitch, velocity, part, isSlurred };
}

export class Clip {
  #beatTicks;
  #beatNumbers;

  /** `edits` each have the rows to `remove` and to `add`. */
  constructor(picture, edits = []) {
    this.picture = picture;
    this.#beatTicks = picture.beats.map((seconds) => this.tick(seconds));
    this.#beatNumbers = [...picture.beats.keys()];
    const notes = new Map();
    for (const { remove = [], add } of [{ add: picture.notes }, { add: picture.sung }, ...edits]) {
      for (const row of remove) notes.delete(keyOf(noteOf(row)));
      for (const note of add?.map(noteOf) ?? []) notes.set(keyOf(note), this.timed(note));
    }
    this.notes = [...notes.values()].sort(byOnset);
    for (const { part, syllables } of picture.voices ?? []) {
      const heads = this.notes.filter((note) => note.part === part && !note.isSlurred);
      heads.forEach((note, i) => (note.text = syllables[i]));
    }
  }

  /** The note with its start and end in seconds too, as `from` and `to`. */
  timed(note) {
    return { ...note, from: this.seconds(note.start), to: this.seconds(note.end) };
  }

  seconds(tick) {
    return secondsAt(this.picture, tick);
  }

  tick(seconds) {
    const [ticks, times] = this.picture.tempo;
    return Math.round(along(seconds, times, ticks));
  }

  /** Beats since the first, with a fraction. */
  beat(tick) {
    return along(tick, this.#beatTicks, this.#beatNumbers);
  }

  tickOfBeat(beat) {
    return Math.round(along(beat, this.#beatNumbers, this.#beatTicks));
  }

  /** From 0. */
  barAt(seconds) {
    return placeAmong(seconds + ROUNDING, this.picture.bars);
  }

  /** The whole bars that a stretch of seconds touches: the first, and the one after the last. */
  barsOf({ start, end }) {
    const first = this.barAt(start + 0.01);
    return [first, Math.max(this.barAt(end - 0.01), first) + 1];
  }

  /** Those bars as a stretch of seconds. */
  stretch([first, stop]) {
    const { bars } = this.picture;
    return { start: bars[Math.min(first, bars.length - 2)], end: bars[stop] ?? bars.at(-1) };
  }
}

/** The index of the interval that `x` is in, or of the nearest. */
function placeAmong(x, xs) {
  let [low, high] = [0, xs.length - 1];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    if (xs[middle] <= x) low = middle;
    else high = middle;
  }
  return low;
}

/** Follow the line through the points (xs, ys), running its end segments on. */
function along(x, xs, ys) {
  const i = placeAmong(x, xs);
  return ys[i] + ((x - xs[i]) * (ys[i + 1] - ys[i])) / (xs[i + 1] - xs[i]);
}
