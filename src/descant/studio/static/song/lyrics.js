// The song's words, which light up as they are sung.

import { h, held, update } from "../shared/dom.js";
import { capital } from "../controls.js";

/** A new song's lines, as far as they are written. */
export function writtenSoFar(lines) {
  return h(
    "ol.written",
    { "aria-label": "The words so far" },
    lines.map((text) => h("li", {}, text || "…")),
  );
}

export class LyricSheet {
  element = held("div.lyrics");
  #onChoose;
  #syllables = []; // each with its element, its start, and the end of its line
  #singing; // the line's element

  /** `onChoose` is given {line: 3} or {section: "verse 2"}. */
  constructor(onChoose) {
    this.#onChoose = onChoose;
  }

  /** `locks` are stretches of seconds. `written` has each line's text, while new words come. */
  draw(song, chosen, locks = [], written = []) {
    const lineOf = (line) => {
      const middle = (line.start + line.end) / 2;
      const isLocked = locks.some(({ start, end }) => start <= middle && middle < end);
      const isChosen = !chosen?.name && chosen?.lines.some(({ number }) => number === line.number);
      const text = written[line.number - 1] ?? line.text;
      return this.#line(line, Boolean(isChosen), isLocked, text === line.text ? null : text || "…");
    };
    const stanza = (section) => {
      const onclick = () => this.#onChoose({ section: section.name });
      const id = `section-${section.name.replaceAll(" ", "-")}`;
      const name = h(
        "button.plain.caption",
        { id, "aria-pressed": section.name === chosen?.name, onclick },
        capital(section.name),
      );
      return h("div.stanza", {}, name, section.lines.map(lineOf));
    };
    const sung = song.sections.filter(({ lines }) => lines.length);
    update(this.element, sung.map(stanza));
    const elements = this.element.querySelectorAll(".line span");
    this.#syllables = sung
      .flatMap(({ lines }) => lines)
      .flatMap(({ words, end }) => words.flat().map(({ notes }) => [notes[0]?.start, end + 0.3]))
      .map(([start, lineEnd], index) => ({ element: elements[index], start, lineEnd }));
  }

  light(seconds) {
    let singing;
    for (const { element, start, lineEnd } of this.#syllables) {
      if (element.classList.toggle("sung", start <= seconds && seconds < lineEnd))
        singing = element.closest(".line");
    }
    if (singing && singing.id !== this.#singing?.id) keepInView(singing);
    this.#singing = singing ?? this.#singing;
  }

  #line(line, isChosen, isLocked, draft) {
    const syllable = ({ text }) => h("span", {}, text);
    const words = line.words.map((word, i) => [i > 0 && " ", word.map(syllable)]);
    const onclick = () => this.#onChoose({ line: line.number });
    return h(
      "button.plain.line",
      {
        id: `line-${line.number}`,
        "aria-pressed": isChosen,
        "data-locked": isLocked,
        title: isLocked && "Locked",
        onclick,
      },
      draft && h("i", {}, draft),
      words,
    );
  }
}

/** Scrolls the sheet alone, where scrollIntoView would move the whole page on a tablet. */
function keepInView(line) {
  const paper = line.closest(".paper");
  if (!paper) return;
  const [own, frame] = [line, paper].map((element) => element.getBoundingClientRect());
  if (own.top < frame.top || own.bottom > frame.bottom) {
    paper.scrollBy({ top: own.top - frame.top - 32, behavior: "smooth" });
  }
}
