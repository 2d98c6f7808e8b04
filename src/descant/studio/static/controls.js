// Small controls that several panels use. Each has an id, by which a redraw finds it.

import { h } from "./shared/dom.js";

const ICONS = {
  play: "M8 5.5v13l11-6.5z",
  pause: "M7 6h3v12H7zM14 6h3v12h-3z",
  start: "M7 6v12M18 6l-8 6 8 6z",
  undo: "M9 5 4 10l5 5M4 10h10a5 5 0 0 1 0 10h-3",
  redo: "m15 5 5 5-5 5M20 10H10a5 5 0 0 0 0 10h3",
  minus: "M6 12h12",
  plus: "M6 12h12M12 6v12",
  fit: "M4 6v12M20 6v12M8 12h8M10 9l-3 3 3 3M14 9l3 3-3 3",
  loop: "M17 4l3 3-3 3M20 7H9a5 5 0 0 0-5 5M7 20l-3-3 3-3M4 17h11a5 5 0 0 0 5-5",
  click: "M10 4h4l4 16H6zM12 16l7-10",
  midi: "M4 6h16v12H4zM8 6v7M12 6v7M16 6v7",
  pencil: "M5 19l1-4L16 5l3 3L9 18zM14 7l3 3",
  rows: "M6 4h12M6 20h12M12 8v8M9 10l3-3 3 3M9 14l3 3 3-3",
  up: "M12 19V5M7 10l5-5 5 5",
  down: "M12 5v14M7 14l5 5 5-5",
  left: "M19 12H5M10 7l-5 5 5 5",
  right: "M5 12h14M14 7l5 5-5 5",
  shorter: "M4 9h7v6H4zM20 12h-5M17 9l-3 3 3 3",
  longer: "M3 9h11v6H3zM16 12h5M18 9l3 3-3 3",
  bin: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  close: "M7 7l10 10M17 7 7 17",
  mic: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM6 11a6 6 0 0 0 12 0M12 17v4",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.dataset.name = name;
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export function iconButton(name, label, onclick, attributes) {
  const named = { id: name, title: label, "aria-label": label };
  return h("button.plain.round", { ...named, onclick, ...attributes }, icon(name));
}

export function field(label, control) {
  return h("label.stack", {}, h("span.caption", {}, label), control);
}

export function group(label, ...children) {
  return h("div.stack", { role: "group", "aria-label": label }, h("h3", {}, label), children);
}

export function toggle(id, label, isOn, onChange, attributes) {
  const onclick = () => onChange(!isOn);
  return h("button", { id, "aria-pressed": Boolean(isOn), onclick, ...attributes }, label);
}

/** One of several. `labels` has a label for each value. */
export function segments(id, labels, chosen, onChoose) {
  const segment = ([value, label]) =>
    toggle(`${id}-${value}`, label, value === chosen, () => onChoose(value));
  return h("div.segments", {}, Object.entries(labels).map(segment));
}

/** `options` is a list of [value, label]. */
export function menu(id, options, value, onChoose, attributes) {
  const items = options.map(([own, label]) => h("option", { value: own }, label));
  const onchange = (event) => onChoose(event.target.value);
  return h("select", { id, value, onchange, ...attributes }, items);
}

/** An input or a textarea whose text is saved in the session's form, under its id. */
export function typed(tag, id, session, attributes) {
  const oninput = (event) => session.set(id, event.target.value);
  return h(tag, { id, "data-option": id, value: session.form[id] ?? "", oninput, ...attributes });
}

/** As a player shows it: 1:07, or 1:07.4 with one digit. */
export function clock(seconds, digits = 0) {
  const whole = Math.floor(seconds * 10 ** digits) / 10 ** digits;
  const rest = (whole % 60).toFixed(digits).padStart(digits ? 3 + digits : 2, "0");
  return `${Math.floor(whole / 60)}:${rest}`;
}

/** As in F♯3, where C4 is middle C. */
export function pitchName(pitch) {
  return "C C♯ D E♭ E F F♯ G A♭ A B♭ B".split(" ")[pitch % 12] + (Math.floor(pitch / 12) - 1);
}

export function capital(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** A feature's name as it is read: "block-chords" is "block chords". */
export function spoken(name) {
  return name.replaceAll("-", " ");
}
