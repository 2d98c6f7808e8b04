// Settling the beats of a recording or a memo, where descant heard them wrongly.

import { h, held, update } from "./shared/dom.js";
import { field, menu, typed } from "./controls.js";

const METERS = [["", "As heard"], ...["4/4", "3/4", "6/8"].map((meter) => [meter, meter])];
const PICKUPS = [
  ["", "As heard"],
  [0, "None"],
  ...[0.5, 1, 1.5, 2, 3].map((beats) => [beats, `${beats} ♩`]),
];

export class ListenAgain {
  #session;
  #deck;
  #form = held("div.menu.listen", { id: "listening", popover: "auto" });

  constructor(session, deck) {
    [this.#session, this.#deck] = [session, deck];
  }

  /** Its button and its form, if the work was made from audio. */
  draw(isTune) {
    const session = this.#session;
    if (!session.work.audio) return null;
    const { bpm, offset, meter, pickup } = session.form;
    const number = (id) =>
      typed("input", id, session, { inputmode: "decimal", placeholder: "as heard" });
    const choice = (id, options) =>
      menu(id, options, session.form[id] ?? "", (value) => session.set(id, value));
    const mark = () => session.set("offset", this.#deck.position.toFixed(2));
    const listen = () => {
      const given = Object.entries(isTune ? { bpm, meter, pickup } : { bpm, offset });
      const typedIn = given.filter(([, text]) => text?.trim());
      this.#form.hidePopover();
      return session.ask({ type: "listen", ...Object.fromEntries(typedIn) });
    };
    update(
      this.#form,
      field("Tempo", number("bpm")),
      isTune
        ? [field("Time", choice("meter", METERS)), field("Pickup", choice("pickup", PICKUPS))]
        : [
            field("A bar starts at second", number("offset")),
            h("button", { onclick: mark }, "At the playhead"),
          ],
      h("p.quiet.small", {}, `This starts the ${isTune ? "notes" : "chart"} afresh.`),
      h("button.primary", { onclick: listen }, "Listen"),
    );
    return [h("button", { popovertarget: "listening" }, "Listen again"), this.#form];
  }
}
