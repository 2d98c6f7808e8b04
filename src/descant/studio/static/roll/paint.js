// Painting a clip: rows and bar lines, notes, the voices with their syllables, then the frame.

import { isSung, keyOf } from "./clip.js";
import { paintKeys, paintRuler, rulings } from "./rulers.js";
import { Pen } from "./pen.js";
import { KEYS_WIDTH, RULER_HEIGHT } from "./view.js";

const SLACK = 0.002; // seconds: times come rounded
const THICKEST_NOTE = 14;
const LEGIBLE_PIXELS = 40; // a second: with fewer, syllables would be a thicket
const NUDGE_PIXELS = 8; // how far a syllable will shift to stay above its note
const SYLLABLE_FONT = "14px serif";
const CHORD_FONT = "600 12px sans";
const CHORD_PIXELS = 40; // that the usual chord must last, for any to be named
const LEAD = -1;

/** Beside the roll's own, `marks` has the `notes`, the `selected`, the edited `part` and a `box`. */
export function paint(canvas, view, picture, marks) {
  const pen = new Pen(canvas, view.width, view.height);
  const lines = rulings(view, picture);
  const notes = marks.notes.filter(({ from, to }) => to > view.start && from < view.end);
  const inkOf = noteInk(picture, marks);
  paintGrid(pen, view, lines, marks);
  if (picture.waveform) paintWaveform(pen, view, picture.waveform, picture.voices ? 0.14 : 0.45);
  for (const note of notes.toSorted((a, b) => isSung(a) - isSung(b) || a.part - b.part))
    paintNote(pen, view, ...(marks.selected.has(keyOf(note)) ? ["text", 1] : inkOf(note)), note);
  const worded = marks.part < 0 ? marks.part : LEAD;
  if (view.pixelsPerSecond >= LEGIBLE_PIXELS)
    paintSyllables(
      pen,
      view,
      notes.filter(({ part, text }) => text && part === worded),
    );
  paintChords(pen, view, picture.chords);
  if (marks.box) paintBox(pen, view, marks.box);
  paintKeys(pen, view);
  paintRuler(pen, view, lines, picture.sections, marks);
  if (marks.primeEnd !== undefined) paintPrimeEnd(pen, view, marks.primeEnd);
  paintScrollbar(pen, view);
}

/** A note's ink and its strength. Parts that aren't being edited stand back. */
function noteInk(picture, { primeEnd = Infinity, focus, old, part: edited }) {
  const drawn = picture.parts.filter(({ is_drawn }) => is_drawn).map(({ part }) => part);
  const behind = picture.voices ? 0.15 : 0.3;
  return (note) => {
    const { from, velocity, part } = note;
    const holds = (stretch) => from + SLACK >= stretch.start && from + SLACK < stretch.end;
    const isInFront = edited === "all" ? !picture.voices || part === LEAD : edited === part;
    const strength = 0.42 + 0.58 * Math.min(velocity / 96, 1);
    if (part < 0) return [part === LEAD ? "rose" : "gold", isInFront ? strength : 0.5];
    if (from + SLACK >= primeEnd) return ["slate", 0.14];
    const ink = drawn.includes(part) || (old && !old.has(keyOf(note))) ? "gold" : "slate";
    if (!isInFront) return [ink, behind * strength];
    return [ink, ink === "slate" || !focus || holds(focus) ? strength : 0.55 * strength];
  };
}

function paintGrid(pen, view, lines, { focus, locks = [] }) {
  for (let pitch = view.lowest; pitch <= view.highest; pitch++) {
    const y = view.y(pitch);
    if (![1, 3, 6, 8, 10].includes(pitch % 12))
      pen.box("text", 0.018, 0, y, view.width, view.rowHeight);
    if (pitch % 12 === 11) pen.box("rule", 0.8, 0, y, view.width, 1);
  }
  for (const { seconds, label } of lines) {
    pen.box("rule", label ? 1 : 0.4, view.x(seconds), RULER_HEIGHT, 1, view.height);
  }
  const shade = (ink, strength, { start, end }) =>
    pen.box(ink, strength, view.x(start), RULER_HEIGHT, view.x(end) - view.x(start), view.height);
  for (const lock of locks) shade("slate", 0.08, lock);
  if (focus) shade("accent", 0.055, focus);
}

/** The recording's loudest sample in each column, about the middle of the roll. */
function paintWaveform(pen, view, { peaks, rate }, strength) {
  const half = (view.height - RULER_HEIGHT) / 2;
  const place = (x) => Math.max(Math.floor(view.secondsAt(x) * rate), 0);
  for (let x = KEYS_WIDTH; x < view.width; x += 2) {
    const peak = Math.max(0, ...peaks.slice(place(x), Math.max(place(x + 2), place(x) + 1)));
    const height = (0.9 * half * peak) / 100;
    pen.box("slate", strength, x, RULER_HEIGHT + half - height, 1.5, 2 * height);
  }
}

function paintNote(pen, view, ink, strength, { from, to, pitch }) {
  const height = Math.min(Math.max(view.rowHeight - 1, 2), THICKEST_NOTE);
  const [left, right] = [view.x(from), view.x(to)];
  const top = view.y(pitch) + (view.rowHeight - height) / 2;
  pen.box(ink, strength, left, top, Math.max(right - left - 1, 2), height, 2);
}

/** A syllable goes above its note or, if it can start sooner there, below. */
function paintSyllables(pen, view, notes) {
  const written = [];
  for (const { from, pitch, text } of notes) {
    const middle = view.y(pitch) + view.rowHeight / 2;
    const [above, below] = [middle - 15, middle + 17].map((y) => {
      const inTheWay = written.slice(-4).filter((other) => Math.abs(other.y - y) <= 12);
      return { x: Math.max(view.x(from), ...inTheWay.map(({ right }) => right)), y };
    });
    const { x, y } = below.x < above.x - NUDGE_PIXELS ? below : above;
    pen.text("text", text, x, y, SYLLABLE_FONT);
    written.push({ y, right: x + pen.width(text, SYLLABLE_FONT) + 3 });
  }
}

/** The one that is in force at the left edge stays in view. */
function paintChords(pen, view, chords) {
  const shown = chords.filter(({ start, end }) => end > view.start && start < view.end);
  if (shown.length * CHORD_PIXELS > view.width) return;
  for (const { start, end, name } of shown) {
    const left = Math.max(view.x(start), KEYS_WIDTH) + 4;
    if (left + pen.width(name, CHORD_FONT) <= view.x(end) + 2)
      pen.text("quiet", name, left, RULER_HEIGHT + 11, CHORD_FONT);
  }
}

function paintBox(pen, view, { start, end, low, high }) {
  const [left, top] = [view.x(start), view.y(high)];
  pen.box("text", 0.1, left, top, view.x(end) - left, view.y(low - 1) - top, 2);
}

function paintPrimeEnd(pen, view, seconds) {
  const x = view.x(seconds);
  const width = 74;
  const left = x - width < KEYS_WIDTH ? x : x - width + 1;
  if (x < KEYS_WIDTH) return;
  pen.box("gold", 1, x - 1, RULER_HEIGHT, 2, view.height);
  pen.box("gold", 1, left, RULER_HEIGHT, width, 19, 3);
  pen.text("night", "Prime ends", left + 7, RULER_HEIGHT + 10, "600 11px sans");
}

function paintScrollbar(pen, view) {
  const [from, to] = [view.start / view.whole, view.end / view.whole];
  const width = view.width - KEYS_WIDTH;
  if (to - from < 0.999) {
    pen.box("quiet", 0.6, KEYS_WIDTH + from * width, view.height - 7, (to - from) * width, 4, 2);
  }
}
