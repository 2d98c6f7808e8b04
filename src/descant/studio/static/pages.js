// The score view: the clip's engraved pages, to read and to print.

import { h, held, update } from "./shared/dom.js";
import { Cancelled, runJob } from "./jobs.js";

export class Pages {
  element = held("div.pages", { tabindex: 0, role: "region", "aria-label": "Score" });
  #session;
  #shown;
  #engraving = new AbortController();

  constructor(session) {
    this.#session = session;
  }

  /** The old pages stay until the new ones are ready. An image can run no script. */
  async show(path) {
    const session = this.#session;
    const query = new URLSearchParams({ title: session.work.title });
    if (this.#shown === `${path} ${query}`) return;
    this.#shown = `${path} ${query}`;
    this.#engraving.abort();
    const { signal } = (this.#engraving = new AbortController());
    this.element.ariaBusy = true;
    const page = (_, i) =>
      h("img", { src: `api/${path}/pages/${i + 1}?${query}`, alt: `Page ${i + 1}` });
    const pages = await runJob(`${path}/pages`, {}, AbortSignal.any([signal, session.signal])).then(
      (length) => Array.from({ length }, page),
      (error) => h("p.empty", {}, error instanceof Cancelled ? "Not engraved." : error.message),
    );
    if (signal.aborted) return;
    update(this.element, pages);
    this.element.ariaBusy = false;
  }

  async print() {
    await Promise.all([...this.element.querySelectorAll("img")].map((image) => image.decode()));
    print();
  }
}
