// The takes on offer, each with a sketch of its notes and the features that hold in it.

import { h } from "../shared/dom.js";
import { spoken } from "../controls.js";
import { Clip } from "../roll/clip.js";
import { sketch } from "../roll/sketch.js";

const sketches = new WeakMap();

/** What is new in a take, with its ending if it was given one. */
export function newStretch({ sections }) {
  const drawn = sections.filter(({ is_new }) => is_new);
  return { ...(drawn[0] ?? sections.at(-1)), end: (drawn.at(-1) ?? sections.at(-1)).end };
}

export function takeCards({ piece, takes }, shown, isBusy, actions) {
  const sing = h("button.plain", { id: "sing", onclick: actions.sing }, "Write a song on this");
  if (!takes.length) {
    const advice = isBusy
      ? "The takes are on their way."
      : "Choose how the piece should go on, then ask for takes. They appear here.";
    return [
      h("div.row", {}, h("h3", {}, "Takes"), h("div.pushed", {}, sing)),
      h("p.empty", {}, advice),
    ];
  }
  const discard = h("button.plain", { id: "discard", onclick: actions.discard }, "Discard all");
  const seed = h("span.quiet.small", {}, `seed ${takes[0].seed}`);
  const cards = takes.map((take, index) => card(take, index, take === shown, actions));
  return [
    h("div.row", {}, h("h3", {}, "Takes"), seed, h("div.pushed", {}, discard, sing)),
    h("ol.takes", {}, standing(piece, newStretch(takes[0]), !shown, actions), cards),
  ];
}

/** Where the takes go on past the piece, its own last notes are sketched. */
function standing(piece, { start, end }, isShown, { hear }) {
  const past = Math.max(end - piece.seconds, 0);
  const stretch = { start: start - past, end: end - past };
  const play = { id: "take-0", title: "Play (A)", "aria-label": "Play the piece as it stands" };
  return h(
    "li.standing.take",
    { "aria-current": isShown },
    h(
      "button.hear",
      { ...play, onclick: () => hear(piece) },
      h("b", {}, "As it stands"),
      sketchOf(piece, stretch, "slate"),
    ),
  );
}

function card(take, index, isShown, { hear, keep }) {
  const number = index + 1;
  const play = {
    id: `take-${number}`,
    "aria-label": `Play take ${number}`,
    title: `Play (${number})`,
  };
  const kept = { id: `keep-${number}`, "aria-label": `Keep take ${number}` };
  const key = isShown && { title: "Keep (K)", "aria-keyshortcuts": "K" };
  return h(
    "li.take",
    { "aria-current": isShown },
    h(
      "button.hear",
      { ...play, onclick: () => hear(take) },
      h("b", {}, `Take ${number}`),
      sketchOf(take, newStretch(take), "gold"),
    ),
    h(
      isShown ? "button.keep.primary" : "button.keep",
      { ...kept, ...key, onclick: () => keep(take) },
      "Keep",
      isShown && h("kbd", {}, "K"),
    ),
    verdicts(take),
  );
}

/** Misses come first, those of the other sections too, and then the features that were asked for. */
function verdicts(take) {
  const { features: asked, holds, misses } = newStretch(take);
  const missed = (name, section = "") => h("li.missed", {}, `${section}misses ${spoken(name)}`);
  const elsewhere = take.sections
    .filter(({ is_new }) => !is_new)
    .flatMap((section) => section.misses.map((name) => missed(name, `${section.name} `)));
  return h(
    "ul.verdicts",
    { "aria-label": "Features that hold" },
    misses.map((name) => missed(name)),
    elsewhere,
    holds.filter((name) => asked.includes(name)).map((name) => h("li.met", {}, spoken(name))),
    holds.filter((name) => !asked.includes(name)).map((name) => h("li", {}, spoken(name))),
  );
}

function sketchOf(picture, { start, end }, ink) {
  if (sketches.get(picture)?.of !== `${start} ${end}`) {
    const notes = new Clip(picture).notes
      .filter(({ from }) => from >= start && from < end)
      .map(({ from, to, pitch }) => ({ start: from, end: to, pitch }));
    sketches.set(picture, { of: `${start} ${end}`, canvas: sketch(notes, { start, end }, ink) });
  }
  return sketches.get(picture).canvas;
}
