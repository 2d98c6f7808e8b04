// The frame of the piano roll: sections and bars along the top, and a keyboard down the side.

import { capital, spoken } from "../controls.js";
import { KEYS_WIDTH, RULER_HEIGHT } from "./view.js";

const LABEL_PIXELS = 46;
const BEAT_PIXELS = 14;

/** The upright lines in view: bars, and beats where there is room. */
export function rulings(view, { bars, beats }) {
  const isInView = ({ seconds }) => seconds >= view.start && seconds <= view.end;
  const pixelsApart = (times) =>
    ((times.at(-1) - times[0]) / (times.length - 1)) * view.pixelsPerSecond;
  const every = 2 ** Math.max(Math.ceil(Math.log2(LABEL_PIXELS / pixelsApart(bars))), 0);
  const numbered = bars.map((seconds, bar) => ({ seconds, label: `${bar + 1}` }));
  const lesser = pixelsApart(beats) > BEAT_PIXELS ? beats : bars;
  return [
    ...lesser.map((seconds) => ({ seconds })),
    ...numbered.filter((_, bar) => bar % every === 0),
  ].filter(isInView);
}

export function paintRuler(pen, view, lines, sections, { focus, locks = [] }) {
  pen.box("desk", 1, 0, 0, view.width, RULER_HEIGHT);
  pen.box("rule", 1, 0, RULER_HEIGHT - 1, view.width, 1);
  const strip = (ink, strength, { start, end }, top, height) => {
    const left = Math.max(view.x(start), KEYS_WIDTH);
    if (view.x(end) > left) pen.box(ink, strength, left, top, view.x(end) - left, height);
  };
  if (focus) strip("accent", 0.22, focus, RULER_HEIGHT - 19, 18);
  for (const lock of locks) strip("slate", 1, lock, RULER_HEIGHT - 3, 3);
  for (const { seconds, label } of lines.filter((line) => line.label)) {
    pen.box("rule-strong", 1, view.x(seconds), RULER_HEIGHT - 15, 1, 15);
    pen.text("quiet", label, view.x(seconds) + 5, RULER_HEIGHT - 10, "10px sans");
  }
  for (const { start, end } of locks) {
    const right = Math.min(view.x(end), view.width);
    if (right - Math.max(view.x(start), KEYS_WIDTH) > 52)
      pen.text("slate", "Locked", right - 44, view.height - 18, "600 11px sans");
  }
  for (const section of sections) {
    const left = Math.max(view.x(section.start), KEYS_WIDTH);
    const width = Math.min(view.x(section.end), view.width) - left - 2;
    if (width <= 0) continue;
    const isChosen = focus && focus.name === section.name;
    const verdicts = (section.features ?? []).map((name) =>
      section.misses.includes(name) ? `misses ${spoken(name)}` : spoken(name),
    );
    const asked = verdicts.length ? `  ·  ${verdicts.join(", ")}` : "";
    const ink = section.misses?.length ? "alarm" : isChosen ? "accent" : "text";
    pen.box("desk", 1, left - 2, 6, width + 4, 22);
    pen.box(isChosen ? "accent" : "slate", isChosen ? 0.2 : 0.13, left, 6, width, 22, 5);
    const name = [capital(section.name) + asked, capital(section.name)].find(
      (text) => pen.width(text, "600 11px sans") < width - 12,
    );
    if (name) pen.text(ink, name, left + 8, 17.5, "600 11px sans");
  }
}

export function paintKeys(pen, view) {
  const [left, width] = [KEYS_WIDTH - 18, 17];
  pen.box("desk", 1, 0, 0, KEYS_WIDTH, view.height);
  pen.box("text", 0.62, left, RULER_HEIGHT, width, view.height);
  for (let pitch = view.lowest; pitch <= view.highest; pitch++) {
    const [y, step] = [view.y(pitch), pitch % 12];
    if ([1, 3, 6, 8, 10].includes(step)) {
      pen.box("night", 1, left, y, 11, view.rowHeight);
      pen.box("night", 0.5, left, y + view.rowHeight / 2, width, 1);
    } else if (step === 4 || step === 11) {
      pen.box("night", 0.5, left, y, width, 1);
    }
    if (step === 0) pen.text("quiet", `C${pitch / 12 - 1}`, 6, y + view.rowHeight / 2, "10px sans");
  }
}
