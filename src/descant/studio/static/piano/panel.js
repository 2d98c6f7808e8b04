// What to ask for next: to go on from a place in the piece, or to rework a section or some bars.

import { h, update } from "../shared/dom.js";
import { clock, field, group, menu, toggle, typed } from "../controls.js";
import { FeatureChips } from "../features.js";
import { secondsAt } from "../roll/clip.js";

const LENGTHS = { bars: [2, 4, 8, 16, 32], seconds: [10, 20, 30, 60, 120], notes: [25, 50, 100] };
const TEMPERATURES = [
  [0.8, "Careful"],
  [1, "Natural"],
  [1.15, "Daring"],
];
const CLOSES = [
  ["", "Stay open"],
  ["end", "End it"],
];
// Each job's label, what it does, and whether it is of some `bars`, the `whole` piece or either.
const JOBS = {
  "fill-bars": ["Fill", "New notes in these bars, which lead into what follows.", ["bars"]],
  vary: ["Vary", "The same chords and one voice, with the rest played anew.", ["bars"]],
  accompany: ["Accompany", "A piano part under the tune, which stays as it is.", ["bars", "whole"]],
  "bring-back": ["Bring back", "These bars again, after the end of the piece.", ["bars"]],
  develop: ["Develop", "A whole piece, in which this theme is varied and returns.", ["whole"]],
};
const FIRST_BARS = 4; // that are selected for a job that needs some
const VOICES = [
  ["tune", "The tune"],
  ["bass", "The bass"],
];
const MINUTES = [1, 2, 3, 5].map((minutes) => [minutes, `${minutes} min`]);
const HANDS = [
  [2, "Two"],
  [1, "One"],
];
const CHORD_SECONDS = 0.08; // notes struck closer than this are never parted

export class PianoPanel {
  #session;
  #deck;
  #chips;
  #body = h("div.body");
  #footer = h("div.footer");

  constructor(session, deck) {
    [this.#session, this.#deck] = [session, deck];
    this.#chips = new FeatureChips(session, session.catalogue.piano);
    this.element = h("aside.panel", { "aria-label": "What to play" }, this.#body, this.#footer);
  }

  get isBusy() {
    return this.#session.isWaitingFor("continue", "redo-section", ...Object.keys(JOBS));
  }

  /** What the roll draws over the piece. */
  get marks() {
    const section = this.#section && { ...this.#section, label: `Section ${this.#section.name}` };
    const focus = this.#bars ?? section;
    return focus || this.#job ? { focus } : { primeEnd: this.#primeEnd };
  }

  endPrimeNear(seconds) {
    const distance = (time) => Math.abs(time - seconds);
    const nearest = this.#endings.reduce((a, b) => (distance(b) < distance(a) ? b : a));
    if (this.#session.view.take) this.#session.look({ take: null });
    if (nearest !== this.#primeEnd)
      this.#session.set("prime", { clip: this.#piece.clip, seconds: nearest });
  }

  /** Redo the section of that name, or do a job to the whole piece. With neither, go on. */
  aimAt(section, job = null) {
    this.#session.look({ section, job, take: null, bars: null });
  }

  draw() {
    const session = this.#session;
    const [section, steer, bars, job] = [this.#section, this.#steer, this.#bars, this.#job];
    const { takes: wanted = 4, kept_back, then } = session.form;
    const takes = job === "bring-back" && !kept_back && !then ? 1 : wanted; // All would be alike.
    const aim = (name, label) =>
      toggle(`aim-${name ?? "on"}`, label, !job && section?.name === name, () => this.aimAt(name));
    const aimJob = ([name, [label]]) =>
      toggle(`aim-${name}`, label, job === name, () => this.#choose(name));
    const aims = [
      aim(undefined, "Go on"),
      Object.entries(JOBS).map(aimJob),
      this.#redoable.map(({ name }) => aim(name, `Redo ${name}`)),
    ];
    const onChoose = (names) => session.set(this.#steerField, names);
    this.#chips.show(steer, onChoose, this.#region);
    update(
      this.#body,
      h(
        "div.stack",
        {},
        h("h2", {}, bars?.label ?? "What comes next"),
        h("div.aims", {}, aims),
        job && h("p.quiet.small", {}, JOBS[job][1]),
      ),
      !section && !job && this.#primeControls(),
      job === "accompany" &&
        !bars &&
        field(
          "Chords, if you have them",
          typed("textarea", "chords", session, {
            rows: 2,
            placeholder: "| Am | F | C G |",
            spellcheck: "false",
          }),
        ),
      h("div.settings", {}, this.#settings(takes)),
      this.#isSteered && this.#chips.element,
    );
    const objection = this.#chips.objection(steer);
    const isBarred = this.isBusy || Boolean(objection);
    const ask = {
      id: "ask",
      "aria-disabled": isBarred,
      onclick: () => isBarred || this.#ask(takes),
    };
    const label = `${takes} ${section ? "new " : ""}take${takes > 1 ? "s" : ""}`;
    update(
      this.#footer,
      objection && h("p.objection", {}, objection),
      h("button.primary.large", ask, `Get ${label}${section ? ` of ${section.name}` : ""}`),
    );
  }

  #choose(job) {
    const [session, deck, scopes] = [this.#session, this.#deck, JOBS[job][2]];
    if (this.#bars && scopes.includes("bars")) return session.look({ job });
    this.aimAt(null, job);
    if (scopes.includes("whole")) return;
    const first = deck.editor.clip.barAt(deck.position);
    deck.selectBars([first, first + FIRST_BARS]);
  }

  get #isSteered() {
    const isExact = this.#job === "bring-back" && !this.#session.form.kept_back;
    return !isExact && this.#job !== "develop" && this.#section?.name !== "ending";
  }

  get #piece() {
    return this.#session.work.piece;
  }

  get #bars() {
    return this.#deck.selectedBars(this.#piece);
  }

  /** One of `JOBS`, unless the piece is to go on or a section is to be redone. */
  get #job() {
    const { job } = this.#session.view;
    const suits = (scope) => JOBS[job]?.[2].includes(scope);
    if (this.#bars) return suits("bars") ? job : "fill-bars";
    return suits("whole") && !this.#section ? job : null;
  }

  /** A section's features are its own, so that aiming at it changes none that were chosen. */
  get #steerField() {
    return this.#section ? `steer ${this.#section.name} ${this.#piece.clip}` : "steer";
  }

  get #steer() {
    const { form, catalogue } = this.#session;
    if (!this.#isSteered) return [];
    const known = Object.values(catalogue.piano)
      .flat()
      .flatMap((each) => [each.name, each.opposite]);
    return form[this.#steerField] ?? this.#section?.features.filter((x) => known.includes(x)) ?? [];
  }

  get #redoable() {
    return this.#piece.sections.filter(({ name }) => name !== "prime");
  }

  get #section() {
    return this.#redoable.find(({ name }) => name === this.#session.view.section);
  }

  /** A place that was chosen in another version of the piece doesn't count. */
  get #primeEnd() {
    const { prime } = this.#session.form;
    return prime?.clip === this.#piece.clip ? prime.seconds : this.#piece.seconds;
  }

  /** How many bars the prime has, if it ends at a bar line. Times come rounded. */
  get #primeBars() {
    const end = this.#primeEnd;
    const bars = this.#piece.bars.findIndex((time) => Math.abs(time - end) < 0.001);
    return end < this.#piece.seconds && bars > 0 ? bars : null;
  }

  /** Where the prime can end: at a bar line or, if the user wants, before any chord. */
  get #endings() {
    const { bars, notes, seconds } = this.#piece;
    const onsets = notes.map(([start]) => secondsAt(this.#piece, start));
    const isBetween = (start, i) =>
      start - onsets[i - 1] > CHORD_SECONDS &&
      bars.every((line) => Math.abs(line - start) > CHORD_SECONDS);
    const places = [...bars, ...(this.#session.form.mid_bar ? onsets.filter(isBetween) : [])];
    const isInside = (time) => time > onsets[0] + CHORD_SECONDS && time < seconds - CHORD_SECONDS;
    return [...places.filter(isInside).sort((a, b) => a - b), seconds];
  }

  /** The edit that is to be asked for, less its features and how its takes are drawn. */
  get #region() {
    const { clip: piece, seconds } = this.#piece;
    const { form } = this.#session;
    if (this.#job === "develop") return { type: "develop", piece, minutes: form.minutes ?? 2 };
    const ending = form.then === "end";
    if (this.#job === "bring-back") {
      const repeat = `${this.#bars.first + 1}-${this.#bars.stop}`;
      return { type: "continue", piece, repeat, keep: form.kept_back || null, ending };
    }
    if (this.#job) {
      const { editor } = this.#deck;
      const bars = this.#bars && [this.#bars.first + 1, this.#bars.stop];
      const under = this.#job === "accompany" && {
        hands: form.hands ?? 2,
        chords: (!bars && form.chords?.trim()) || null,
      };
      const part = editor.part !== "all" && editor.parts[1] ? editor.part : null;
      const kept = this.#job === "vary" && { keep: form.voice_kept ?? "tune" };
      return { type: this.#job, piece, bars, part, ...under, ...kept };
    }
    if (this.#section) return { type: "redo-section", piece, section: this.#section.name };
    const [amount, unit] = this.#length.split(" ");
    const [bars, end] = [this.#primeBars, this.#primeEnd];
    const place = bars ? { from_bar: bars + 1 } : end < seconds ? { from_seconds: end } : {};
    return { type: "continue", piece, ...place, [unit]: Number(amount), ending };
  }

  get #length() {
    const { length } = this.#session.form;
    return this.#lengths.includes(length) ? length : this.#piece.steady ? "8 bars" : "20 seconds";
  }

  get #lengths() {
    const units = this.#piece.steady ? ["bars", "notes"] : ["seconds", "bars", "notes"];
    return units.flatMap((unit) => LENGTHS[unit].map((amount) => `${amount} ${unit}`));
  }

  #primeControls() {
    const session = this.#session;
    const [endings, end, bars] = [this.#endings, this.#primeEnd, this.#primeBars];
    const isWhole = end === this.#piece.seconds;
    const name = isWhole ? "at its end" : bars ? `after bar ${bars}` : `at ${clock(end, 1)}`;
    const slider = h("input", {
      id: "prime-end",
      type: "range",
      "aria-label": "Prime ends",
      "aria-valuetext": name,
      min: 0,
      max: endings.length - 1,
      value: endings.findIndex((time) => time > end - 0.001),
      oninput: ({ target }) => this.endPrimeNear(endings[target.valueAsNumber]),
    });
    const midBar = toggle(
      "mid-bar",
      "Mid-bar",
      session.form.mid_bar,
      (isOn) => session.set("mid_bar", isOn),
      {
        class: "chip",
        title: "Let it end before any chord, and not only at a bar line",
      },
    );
    return group("Prime ends", h("div.slider", {}, slider, h("span.small", {}, name), midBar));
  }

  #settings(takes) {
    const session = this.#session;
    const { then = "", temperature = 1 } = session.form;
    const named = (values) => values.map((value) => [value, value]);
    const setting = (id, options, value, parse = String) =>
      menu(id, options, value, (text) => session.set(id, parse(text)));
    const seed = typed("input", "seed", session, { inputmode: "numeric", placeholder: "any" });
    const { voice_kept = "tune", kept_back = "", minutes = 2 } = session.form;
    return [
      this.#job === "vary" && field("Keep", setting("voice_kept", VOICES, voice_kept)),
      this.#job === "bring-back" && [
        field("Keep", setting("kept_back", [["", "All of it"], ...VOICES], kept_back)),
        field("Then", setting("then", CLOSES, then)),
      ],
      this.#job === "develop" && field("Length", setting("minutes", MINUTES, minutes, Number)),
      this.#job === "accompany" &&
        field("Hands", setting("hands", HANDS, session.form.hands ?? 2, Number)),
      !this.#section &&
        !this.#job && [
          field("Length", setting("length", named(this.#lengths), this.#length)),
          field("Then", setting("then", CLOSES, then)),
        ],
      field("Takes", setting("takes", named([1, 2, 3, 4, 6, 8]), takes, Number)),
      field("Manner", setting("temperature", TEMPERATURES, temperature, Number)),
      field("Seed", seed),
    ];
  }

  #ask(takes) {
    const { seed, temperature } = this.#session.form;
    const drawn = { steer: this.#steer, takes, temperature, seed: seed?.trim() || null };
    const asked = this.#session.ask({ ...this.#region, ...drawn });
    if (this.#job === "bring-back") this.aimAt(null); // Its takes are elsewhere.
    return asked;
  }
}
