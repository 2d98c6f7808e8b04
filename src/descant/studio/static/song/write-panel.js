// What to ask of a new song: a topic or words, a voice, and features for the song or its sections.

import { h, update } from "../shared/dom.js";
import { field, group, menu, segments, spoken, toggle, typed } from "../controls.js";
import { FeatureChips } from "../features.js";
import { showError } from "../notices.js";
import { BriefExchange } from "./brief.js";
import { bandControls } from "./chart.js";

export const VOICES = { female: "Female", male: "Male" };
const SOURCES = { topic: "From a topic", assistant: "An assistant", words: "My words" };
export const RHYMES = [
  ["", "As it suits"],
  ...["AABB", "ABAB", "XAXA", "ABBA"].map((scheme) => [scheme, scheme]),
  ["none", "None"],
];
const SONG_DRAFT = "draft song";
const WORDS_HELP = "[Verse]\nOne line to a line\n...\n\nA line of three dots is left to descant.";

/** Who gets the request, which only `descant config` and the studio's own options can change. */
export function lyricistNote(session) {
  return h("p.lyricist.quiet.small", {}, session.catalogue.lyricist);
}

export class WritePanel {
  #session;
  #chips;
  #exchange;
  #body = h("div.body");
  #footer = h("div.footer");

  constructor(session) {
    this.#session = session;
    this.#chips = new FeatureChips(session, { Features: session.catalogue.vocal });
    this.#exchange = new BriefExchange(session);
    this.element = h("aside.panel", { "aria-label": "What to write" }, this.#body, this.#footer);
  }

  draw() {
    const session = this.#session;
    const { source: chosen = "topic", voice = "female", keeps_words } = session.form;
    const source = keeps_words && session.work.song ? "song" : chosen;
    const { steered = "song" } = session.view;
    const kinds = ["song", ...session.catalogue.sung_kinds];
    const steer = Object.fromEntries(
      kinds.map((kind) => [kind, session.form[`steer ${kind}`] ?? []]),
    );
    const choose = (source) => session.fill({ source, keeps_words: null });
    const keep = (isOn) => session.set("keeps_words", isOn);
    const edit = this.#edit(source, voice, steer);
    const order = typed("input", "order", session, {
      "data-option": "form",
      placeholder: "as it is",
      title: "As in: verse, chorus, verse, chorus",
    });
    const onChoose = (names) => session.set(`steer ${steered}`, names);
    this.#chips.show(steer[steered], onChoose);
    update(
      this.#body,
      h("h2", {}, "Write the song"),
      h(
        "div.stack",
        {},
        segments("source", SOURCES, source, choose),
        session.work.song && toggle("keeps-words", "The song's words", source === "song", keep),
        source === "song" ? this.#songWords() : source === "words" ? this.#words() : this.#wishes(),
        source === "assistant"
          ? this.#exchange.draw(edit)
          : (source === "topic" || edit.lyrics.includes("...")) && lyricistNote(session),
      ),
      h(
        "div.pair",
        {},
        group(
          "Voice",
          segments("voice", VOICES, voice, (voice) => session.set("voice", voice)),
        ),
        edit.melody === null && field("Form", order),
      ),
      this.#tune(edit),
      edit.melody === null && [this.#steeredMenu(steer, steered), this.#chips.element],
    );
    const objection = this.#chips.objection(steer[steered]);
    const isBarred = session.isWaitingFor("write") || Boolean(objection);
    const ask = {
      id: "write",
      "aria-disabled": isBarred,
      onclick: () => isBarred || this.#write(edit),
    };
    update(
      this.#footer,
      objection && h("p.objection", {}, objection),
      session.form.is_drawn &&
        h("button.large", { onclick: () => this.#drawChords(edit) }, "New chords"),
      h("button.primary.large", ask, session.work.song ? "Write a new song" : "Write the song"),
    );
  }

  /** Any part can be the tune. One that is alone gets chords and a band. */
  #tune({ melody, band, swing }) {
    const session = this.#session;
    const { parts, is_melody, band: players } = session.work.backing;
    const own = parts.map(({ part, name }) => [
      part,
      parts[1] ? `The notes of ${name}` : "Your notes, as they are",
    ]);
    const tunes = [...(is_melody ? [] : [["", "A new one"]]), ...own];
    const choose = (part) => session.set("melody", part === "" ? null : Number(part));
    const under = (band, swing) => session.fill({ band, swing });
    return [
      !players && own.length > 0 && field("Tune", menu("melody", tunes, melody ?? "", choose)),
      melody !== null &&
        !parts[1] &&
        group(
          "Band",
          h(
            "div.row",
            {},
            bandControls(session, "tune", { band: band ?? "", swing }, under, [
              ["", "As it suits"],
            ]),
          ),
        ),
    ];
  }

  #drawChords({ lyrics, about, tone, hook }) {
    const { band, swing } = this.#session.work.backing;
    return this.#session.ask({
      type: "draw-chords",
      lyrics: lyrics?.trim() || null,
      about,
      tone,
      hook,
      band,
      swing,
    });
  }

  #wishes() {
    const session = this.#session;
    const line = (id, attributes) => typed("input", id, session, { maxlength: 500, ...attributes });
    const rhyme = menu("rhyme", RHYMES, session.form.rhyme ?? "", (x) => session.set("rhyme", x));
    return [
      line("about", { "aria-label": "Topic", placeholder: "leaving a small town" }),
      h(
        "div.pair",
        {},
        field("Hook", line("hook", { "data-option": "title", placeholder: "the title to sing" })),
        field("Rhyme", rhyme),
      ),
      field("Tone", line("tone", { placeholder: "wry country, in the first person" })),
    ];
  }

  #words() {
    const session = this.#session;
    const borrow = () => session.set("lyrics", session.catalogue.example_words);
    return [
      typed("textarea.words", "lyrics", session, {
        "aria-label": "Words",
        rows: 8,
        placeholder: WORDS_HELP,
      }),
      !session.form.lyrics &&
        h("button.plain.quiet.pushed", { onclick: borrow }, "Use example words"),
    ];
  }

  /** As they are sung now, with every rework. They follow Undo, and leave My words as typed. */
  #songWords() {
    const session = this.#session;
    const { sheet } = session.work.song;
    const draft = session.form[SONG_DRAFT];
    const keep = (text) => session.set(SONG_DRAFT, text === sheet ? null : text);
    return [
      typed("textarea.words", "song-words", session, {
        "aria-label": "Words",
        "data-option": "lyrics",
        rows: 8,
        value: draft ?? sheet,
        oninput: ({ target }) => keep(target.value),
      }),
      draft != null && h("button.plain.quiet.pushed", { onclick: () => keep(sheet) }, "Revert"),
    ];
  }

  /** Each entry shows the features that it has, so that none is asked for unseen. */
  #steeredMenu(steer, steered) {
    const entry = (kind) => {
      const name = kind === "song" ? "The whole song" : `Every ${kind}`;
      return [kind, steer[kind].length ? `${name}: ${steer[kind].map(spoken).join(", ")}` : name];
    };
    return field(
      "Steer",
      menu("steered", Object.keys(steer).map(entry), steered, (steered) =>
        this.#session.look({ steered }),
      ),
    );
  }

  /** Only what the panel shows for this source of words is asked for. */
  #edit(source, voice, steer) {
    const { form, work } = this.#session;
    const { about = "", lyrics = "", answer = "", hook, tone, rhyme, order } = form;
    const wishes = { about, hook: hook?.trim(), tone, rhyme };
    const words = {
      topic: wishes,
      assistant: { ...wishes, lyrics: answer },
      words: { lyrics },
      song: {
        about: work.song?.about,
        lyrics: form[SONG_DRAFT] ?? work.song?.sheet,
        drafts: this.#session.filled([SONG_DRAFT]),
      },
    };
    const { parts, is_melody } = work.backing;
    const tune = parts.find(({ part }) => part === form.melody) ?? (is_melody ? parts[0] : null);
    const band = tune && !parts[1] && { band: form.band || null, swing: form.swing ?? false };
    const shape = tune
      ? { melody: tune.part, ...band }
      : { melody: null, steer, form: order?.trim() || null };
    return { type: "write", ...words[source], voice, ...shape };
  }

  #write(edit) {
    const session = this.#session;
    if (edit.lyrics?.trim() === "") {
      const error = new Error("Type or paste some words first, or write from a topic.");
      return showError(Object.assign(error, { option: "lyrics" }));
    }
    const asked = session.ask(edit);
    session.look({ awaited: session.work.song?.clip ?? "the first" });
    return asked;
  }
}
