// Reworking the chosen lines, or the whole song. Everything else stays note for note.

import { h, update } from "../shared/dom.js";
import { capital, field, group, iconButton, menu, segments, typed } from "../controls.js";
import { FeatureChips } from "../features.js";
import { sketch } from "../roll/sketch.js";
import { bandControls } from "./chart.js";
import { LineEditor } from "./line-editor.js";
import { lyricistNote, RHYMES, VOICES } from "./write-panel.js";

const KEPT = [
  ["", "Nothing"],
  ["rhythm", "Its rhythm"],
  ["pitches", "Its pitches"],
];
const SLACK = 0.01; // seconds: times come rounded
const HARMONIES = {
  above: "A line that follows the tune, above it",
  below: "A line that follows the tune, below it",
  descant: "A tune of its own, over the top",
};

const notesOf = (lines) => lines.flatMap(({ words }) => words.flat().flatMap(({ notes }) => notes));

export class ReworkPanel {
  #session;
  #actions;
  #chips;
  #editor;
  #chosen; // the `lines`, their `label` and any section's `name`; null for the whole song
  #sketches = new Map();
  #typed = {}; // chords by bar, while they are typed and sent
  #body = h("div.body");
  #footer = h("div.footer");

  /** `actions` can `choose` lines, `hear` an edit by name, and `listen` for the next result. */
  constructor(session, actions) {
    [this.#session, this.#actions] = [session, actions];
    this.#chips = new FeatureChips(session, { "Steer a new tune": session.catalogue.vocal });
    this.#editor = new LineEditor(session, { ...actions, revise: (x) => this.#revise(x) });
    this.element = h("aside.panel", { "aria-label": "What to rework" }, this.#body, this.#footer);
  }

  /** `tried` names what is on the deck in place of the song, if anything is. */
  draw(chosen, tried) {
    const session = this.#session;
    this.#chosen = chosen;
    for (const [bar, { isSent }] of Object.entries(this.#typed))
      if (isSent && !session.isBusy) delete this.#typed[bar];
    const { aspect = "words" } = session.view;
    const takes = this.#takes;
    const count = takes.length ? ` ${takes.length}` : "";
    const aspects = { words: "Words", tune: "Tune", voices: "Voices", takes: `Takes${count}` };
    const [body, buttons = {}] = {
      words: () => this.#words(tried),
      tune: () => this.#tune(),
      voices: () => [this.#voices()],
      takes: () => [this.#takeList(takes, tried)],
    }[aspect]();
    const all = h(
      "button.plain.quiet.pushed",
      { onclick: () => this.#actions.choose(null) },
      "Whole song",
    );
    update(
      this.#body,
      h("div.row.heading", {}, h("h2", {}, chosen?.label ?? "The whole song"), chosen && all),
      segments("aspect", aspects, aspect, (aspect) => session.look({ aspect })),
      body,
    );
    const button = ([label, onclick], i) =>
      h(i ? "button.large" : "button.large.primary", { onclick }, label);
    update(this.#footer, Object.entries(buttons).map(button));
  }

  #words(tried) {
    const [session, chosen] = [this.#session, this.#chosen];
    const { song } = session.work;
    const line = chosen?.lines.length === 1 && chosen.lines[0].number;
    const wish = (id, placeholder, option) =>
      typed("input", id, session, { placeholder, "data-option": option, maxlength: 500 });
    const rhyme = menu("rerhyme", RHYMES, session.form.rerhyme ?? "", (x) =>
      session.set("rerhyme", x),
    );
    const body = [
      chosen && this.#editor.box(chosen),
      line && this.#editor.suggestions(line, tried),
      field("Direction", wish("direction", "angrier", "direction")),
      field(
        "Topic for new words",
        wish("topic", song.about || "whatever the song is about", "about"),
      ),
      h(
        "div.pair",
        {},
        field("Hook", wish("rehook", song.title || "the title to sing", "title")),
        field("Rhyme", rhyme),
      ),
      field("Tone", wish("retone", song.tone || "wry country, in the first person", "tone")),
      chosen && this.#editor.repeats(chosen),
      lyricistNote(session),
    ];
    const suggest = line && { "Suggest ten lines": () => this.#editor.suggest(line, this.#wishes) };
    return [
      body,
      { ...suggest, "New words": () => this.#revise({ redo: "words", ...this.#wishes }) },
    ];
  }

  #tune() {
    const session = this.#session;
    const { resteer: steer = [], kept = "" } = session.form;
    this.#chips.show(steer, (resteer) => session.set("resteer", resteer));
    const keep = menu("kept", KEPT, kept, (x) => session.set("kept", x), { "data-option": "keep" });
    const body = [
      this.#chosen && !session.work.song.waveform && this.#chords(),
      field("Keep", keep),
      this.#chosen && this.#editor.repeats(this.#chosen),
      this.#chips.element,
    ];
    const buttons = {
      "New tune": () => this.#revise({ redo: "tune", steer, keep: kept || null }),
      "New words and tune": () => this.#revise({ redo: "both", steer, ...this.#wishes }),
    };
    return [body, buttons];
  }

  /** Those of the chosen lines' bars. The band moves to new ones, under the same tune. */
  #chords() {
    const { bars, chords } = this.#session.work.song;
    const box = (bar) => {
      const [from, to] = [bars[bar - 1] + SLACK, bars[bar] - SLACK];
      const own = chords.filter(({ start, end }) => start < to && end > from);
      const onchange = ({ target: { value } }) => {
        this.#typed[bar] = { value, isSent: true };
        return this.#ask({ type: "revise", chords: { [bar]: value.trim() || "N.C." } });
      };
      return h("input", {
        id: `chords-${bar}`,
        "aria-label": `Chords in bar ${bar}`,
        spellcheck: "false",
        autocapitalize: "off",
        value: this.#typed[bar]?.value ?? own.map(({ name }) => name).join(" "),
        oninput: ({ target: { value } }) => (this.#typed[bar] = { value }),
        onchange,
      });
    };
    const { start, end } = this.#chosen;
    const own = [...bars.keys()].filter(
      (bar) => bars[bar - 1] < end - SLACK && bars[bar] > start + SLACK,
    );
    return group("Chords under it", h("div.bars", { "data-option": "chords" }, own.map(box)));
  }

  #voices() {
    const session = this.#session;
    const { song } = session.work;
    const revoice = (voice) => voice !== song.voice && session.ask({ type: "revise", voice });
    const reband = (band, swing) => {
      if (song.swing && !swing)
        throw new Error("A swung tune stays swung. Undo it, or write a new song.");
      return session.ask({ type: "revise", band, swing: swing && !song.swing });
    };
    const harmony = ([part, meaning]) => {
      const ask = (remove) => () => this.#ask({ type: "harmonize", part, remove, ...this.#place });
      const isThere = song.voices.some(({ name }) => name.toLowerCase().includes(part));
      return h(
        "li",
        {},
        h("span", {}, capital(part), h("p.quiet.small", {}, meaning)),
        isThere &&
          h("button.plain.quiet", { "aria-label": `Remove ${part}`, onclick: ask(true) }, "Remove"),
        h("button", { "aria-label": `Sing ${part}`, onclick: ask(false) }, "Sing"),
      );
    };
    const where =
      "With no lines chosen, a harmony joins the whole song, and a descant the last chorus.";
    return [
      group("Harmonies", h("ul.options", {}, Object.entries(HARMONIES).map(harmony))),
      !this.#chosen && h("p.quiet.small", {}, where),
      group("Voice of the song", segments("voice", VOICES, song.voice, revoice)),
      song.band !== "" &&
        group("Band", h("div.row", {}, bandControls(session, "song", song, reband))),
    ];
  }

  /** The earlier songs whose chosen lines differ from these and from each other, the latest first. */
  get #takes() {
    const { song, takes } = this.#session.work;
    const all = song.sections.flatMap(({ lines }) => lines);
    const numbers = this.#chosen?.lines.map(({ number }) => number);
    const own = (lines) => lines.filter(({ number }) => numbers?.includes(number) ?? true);
    const seen = new Set([JSON.stringify(own(all))]);
    return takes
      .map(({ clip, lines }, i) => ({ clip, name: `take ${i + 1}`, all: lines, lines: own(lines) }))
      .filter((take) => !numbers || take.all.length === all.length)
      .filter(({ lines }) => seen.size < seen.add(JSON.stringify(lines)).size)
      .reverse();
  }

  #takeList(takes, tried) {
    const session = this.#session;
    const chosen = this.#chosen;
    const numbers = chosen?.lines.map(({ number }) => number) ?? [];
    const standing = chosen?.lines ?? session.work.song.sections.flatMap(({ lines }) => lines);
    const pitches = [standing, ...takes.map(({ lines }) => lines)]
      .flatMap(notesOf)
      .map(({ pitch }) => pitch);
    const frame = [
      { start: standing[0].start - 1, end: standing.at(-1).end + 1 },
      "rose",
      [Math.min(...pitches), Math.max(...pitches)],
    ];
    const old = this.#sketches;
    this.#sketches = new Map();
    const entry = ({ name, clip, lines }) => {
      const edit = clip && { type: "keep", take: clip, lines: numbers };
      const key = JSON.stringify([notesOf(lines), frame, name]);
      this.#sketches.set(key, old.get(key) ?? sketch(notesOf(lines), ...frame));
      const label = name ?? "as it stands";
      return h(
        "li",
        { "aria-current": name === tried },
        iconButton("play", `Play ${label}`, () => this.#actions.hear(name, edit), {
          id: `hear-${clip}`,
        }),
        h(
          "span",
          {},
          h("p.caption", {}, label),
          this.#sketches.get(key),
          h("p.words", {}, lines[0].text, lines[1] && " …"),
        ),
        edit &&
          h(
            "button.plain",
            { "aria-label": `Use ${name}`, onclick: () => session.ask(edit) },
            "Use",
          ),
      );
    };
    if (!takes.length)
      return h(
        "p.quiet",
        {},
        "Each new tune or new words leaves the old as a take. Compare them here, and take any line or section from any of them.",
      );
    return h("ol.options", {}, [{ lines: standing }, ...takes].map(entry));
  }

  get #wishes() {
    const { topic, direction, rehook, retone, rerhyme } = this.#session.form;
    const given = (text) => text?.trim() || null;
    return {
      about: given(topic),
      direction,
      hook: given(rehook),
      tone: given(retone),
      rhyme: given(rerhyme),
    };
  }

  get #place() {
    const { name, lines } = this.#chosen ?? {};
    return name ? { section: name } : { line: lines?.map(({ number }) => number) };
  }

  #revise(request) {
    const repeats = this.#session.form.repeats ?? true;
    return this.#ask({ type: "revise", ...this.#place, repeats, ...request });
  }

  #ask(edit) {
    const asked = this.#session.ask(edit);
    this.#actions.listen();
    return asked;
  }
}
