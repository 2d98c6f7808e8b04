// The backing as a chart, in which the key, the parts, the sections and the chords can be corrected.

import { h } from "../shared/dom.js";
import { capital, menu, toggle } from "../controls.js";
import { outbox } from "../outbox.js";

/** Which of descant's bands plays, and whether it swings. `onChoose` is given both. */
export function bandControls(session, id, { band, swing }, onChoose, more = []) {
  const bands = [...more, ...session.catalogue.bands.map((name) => [name, capital(name)])];
  return [
    menu(`${id}-band`, bands, band, (name) => onChoose(name, swing), {
      "aria-label": "Band",
      "data-option": "band",
    }),
    toggle(`${id}-swing`, "Swing", swing, (isOn) => onChoose(band, isOn)),
  ];
}

/** The chart as it stands, with the corrections that the server doesn't have yet. */
export class Chart {
  #session;
  #key; // "" leaves it as heard
  #chords; // those that were typed, by bar
  #parts; // whether each is on, by number
  #sections; // each with its first bar and its kind, in order
  #refused;

  constructor(session) {
    this.#session = session;
    const { chart, corrections } = session.work;
    const unsent = session.unsent.filter(({ edit }) => edit.type === "correct");
    const merged = (name, stored) => Object.assign(stored, ...unsent.map(({ edit }) => edit[name]));
    const starts = Object.fromEntries(chart.sections.map((each) => [each.first_bar, each.name]));
    this.#key = unsent.findLast(({ edit }) => "key" in edit)?.edit.key ?? corrections.key ?? "";
    this.#chords = merged("chords", { ...corrections.chords });
    this.#parts = merged("parts", Object.fromEntries(corrections.mute.map((x) => [x, false])));
    this.#sections = Object.entries(merged("sections", starts))
      .filter(([, kind]) => kind)
      .map(([bar, kind]) => ({ first: Number(bar), kind }));
    this.#refused = unsent.filter(({ refusal }) => refusal).map(({ name }) => name);
  }

  /** Length, meter, tempo and key, for the heading. */
  facts() {
    const { work, catalogue } = this.#session;
    const { key, meter, bpm, chords } = work.chart;
    const keys = [
      ["", work.corrections.key ? "As heard" : key ? `${key}, as heard` : "None heard"],
      ...[...new Set([...catalogue.keys, this.#key])].filter(Boolean).map((name) => [name, name]),
    ];
    const choose = (name) => this.#correct("key", { key: name });
    const tempo = h("input", {
      id: "tempo",
      "data-option": "tempo",
      type: "number",
      step: "any",
      value: Math.round(bpm),
      disabled: Boolean(work.backing.waveform),
      title: work.backing.waveform ? "If this is misheard, use Listen again" : "♩ a minute",
      onchange: ({ target }) => this.#session.ask({ type: "retime", bpm: Number(target.value) }),
    });
    return [
      h("span.quiet.small.pushed", {}, `${chords.length} bars of ${meter}`),
      h("label.row.key", {}, h("span.caption", {}, "Tempo"), tempo),
      h(
        "label.row.key",
        {},
        h("span.caption", {}, "Key"),
        menu("key", keys, this.#key, choose, { "data-option": "key" }),
      ),
    ];
  }

  draw() {
    const parts = this.#session.work.chart.parts.map((part) => this.#part(part));
    const { backing } = this.#session.work;
    const arrange = (band, swing) => this.#session.ask({ type: "arrange", band, swing });
    const band = backing.band !== "" && bandControls(this.#session, "chart", backing, arrange);
    const row = h("div.row", { "data-option": "mute" }, band, parts);
    return h(
      "div.chart",
      {},
      parts.length > 0 && h("div.chart-section", {}, h("h3", {}, band ? "Band" : "Parts"), row),
      this.#sections.map((_, index) => this.#section(index)),
    );
  }

  #correct(name, changes, isHeld) {
    this.#session.keep(name, { type: "correct", ...changes }, isHeld);
  }

  #part({ number, name, is_guide }) {
    const change = (isOn) => this.#correct(`part ${number}`, { parts: { [number]: isOn } });
    const label = is_guide ? `${name} (guide melody?)` : name;
    const isOn = this.#parts[number] ?? true;
    return toggle(`part-${number}`, label, isOn, change, { class: "chip part" });
  }

  /** Each letter is kept as it is typed, and the bar is sent when it is left. */
  #bar(bar) {
    const name = `bar ${bar}`;
    const typed = this.#chords[bar];
    const value = typed ?? this.#session.work.chart.chords[bar - 1];
    return h(typed ? "input.corrected" : "input", {
      id: `bar-${bar}`,
      "aria-label": `Chords in bar ${bar}`,
      "aria-invalid": this.#refused.includes(name),
      title: `Bar ${bar}${value ? `: ${value}` : ""}`, // in full, where the box cuts them short
      spellcheck: "false",
      autocapitalize: "off",
      value,
      oninput: ({ target }) => this.#correct(name, { chords: { [bar]: target.value } }, true),
      onblur: () => outbox.release(),
      onkeydown: ({ key }) => void (key === "Enter" && outbox.release()),
    });
  }

  /** A section runs from its first bar up to the next one's. */
  #section(index) {
    const { work, catalogue } = this.#session;
    const { first, kind } = this.#sections[index];
    const stop = this.#sections[index + 1]?.first ?? work.chart.chords.length + 1;
    const middle = Math.ceil((first + stop) / 2);
    const of = `section ${index + 1}`;
    const change = (sections) => this.#correct(`sections ${Object.keys(sections)}`, { sections });
    const kinds = catalogue.section_kinds.map((each) => [each, capital(each)]);
    const start = h("input", {
      id: `first-bar-${index}`,
      "aria-label": `First bar of ${of}`,
      title: "Its first bar",
      type: "number",
      required: true,
      disabled: index === 0,
      min: (this.#sections[index - 1]?.first ?? 0) + 1,
      max: stop - 1,
      value: first,
      onchange: ({ target }) =>
        target.reportValidity() && change({ [first]: null, [target.valueAsNumber]: kind }),
    });
    const action = (label, title, disabled, sections) => {
      const named = { id: `${label}-${index}`, title, "aria-label": `${label} ${of}` };
      const onclick = ({ detail }) => void (detail < 2 && change(sections));
      return h("button.plain.quiet", { ...named, disabled, onclick }, label);
    };
    const heading = h(
      "div.section-heading",
      {},
      menu(`kind-${index}`, kinds, kind, (name) => change({ [first]: name }), {
        "aria-label": `Kind of ${of}`,
      }),
      start,
      action("Split", "Split it in two", middle >= stop, { [middle]: kind }),
      action("Join", "Join it to the section before", index === 0, { [first]: null }),
    );
    const bars = Array.from({ length: stop - first }, (_, i) => this.#bar(first + i));
    return h("div.chart-section", {}, heading, h("div.bars", {}, bars));
  }
}
