// A small picture of some notes, for a card or a list.

import { held } from "../shared/dom.js";
import { Pen } from "./pen.js";

const [WIDTH, HEIGHT] = [240, 64];

/** `notes` each have a `start` and an `end`, in the stretch's units, and a `pitch`. */
export function sketch(notes, { start, end }, ink, [low, high] = [48, 72]) {
  const pitches = notes.map(({ pitch }) => pitch);
  const [lowest, highest] = [Math.min(low, ...pitches), Math.max(high, ...pitches)];
  const thickness = Math.max(Math.min(HEIGHT / (highest - lowest + 1), 6), 2);
  const [across, down] = [WIDTH / (end - start), (HEIGHT - thickness) / (highest - lowest || 1)];
  // A pen reads its colours from the stylesheet, which reaches only what is in the page.
  const canvas = document.body.appendChild(held("canvas.sketch"));
  const pen = new Pen(canvas, WIDTH, HEIGHT);
  for (const note of notes) {
    const [left, top] = [(note.start - start) * across, (highest - note.pitch) * down];
    pen.box(ink, 0.9, left, top, Math.max((note.end - note.start) * across - 1, 2), thickness, 1);
  }
  canvas.remove();
  return canvas;
}
