// A piano piece: the roll, the takes on offer beneath it, and beside it what to ask for next.

import { h, update } from "../shared/dom.js";
import { Deck } from "../deck.js";
import { open } from "../home.js";
import { onKeys } from "../keys.js";
import { ListenAgain } from "../listen.js";
import { Clip, keyOf } from "../roll/clip.js";
import { PianoPanel } from "./panel.js";
import { newStretch, takeCards } from "./takes.js";

const LEAD_IN_SECONDS = 3; // of the music before a take, heard first
const CONTEXT = 3; // times the length of some new notes, that is shown around them

const keys = new WeakMap(); // of each picture's notes

function keysOf(picture) {
  if (!keys.has(picture)) keys.set(picture, new Set(new Clip(picture).notes.map(keyOf)));
  return keys.get(picture);
}

export class PianoView {
  #session;
  #panel;
  #listening;
  #takes = h("section.lower", { "aria-label": "Takes" });

  constructor(session) {
    this.#session = session;
    this.deck = new Deck(session);
    this.#panel = new PianoPanel(session, this.deck);
    this.#listening = new ListenAgain(session, this.deck);
    this.element = h("div.desk", {}, this.deck.element, this.#takes, this.#panel.element);
    this.deck.roll.onPrimeEnd = (seconds) => this.#panel.endPrimeNear(seconds);
    this.deck.roll.onSection = (section) => this.#chooseSection(section);
    this.deck.onBars = () => session.look({ section: null });
    const hear = (number) => [number, () => this.#hear(session.work.takes[number - 1])];
    const actions = {
      ...Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map(hear)),
      a: () => session.work.takes.length > 0 && this.#hear(session.work.piece),
      k: () => this.#take && this.#keep(this.#take),
    };
    onKeys(actions, session.signal);
    session.onChange(() => this.#draw());
  }

  /** The take on the deck. There is none while the user is looking at the piece itself. */
  get #take() {
    return this.#session.work.takes.find(({ clip }) => clip === this.#session.view.take);
  }

  #draw() {
    const { deck } = this;
    const session = this.#session;
    const { work } = session;
    // An edit of the notes gives the takes new clips, but they are the same takes.
    const offered = work.takes.map((take) => take.drawing).join();
    if (offered !== (session.view.offered ?? "")) {
      // Takes that an Undo brings back aren't new: it is the piece that the user wants to see.
      const first = work.redo ? undefined : work.takes[0];
      session.look({ offered, take: first?.clip });
      if (first) queueMicrotask(() => this.#turnTo(newStretch(first)));
    }
    const take = this.#take;
    const bars = deck.selectedBars(take ?? work.piece);
    if (take) {
      const onclick = () => this.#keep(take, bars);
      const actions = bars && h("button.primary", { id: "keep-bars", onclick }, "Keep these bars");
      const note = "Keep this take to edit it, or select bars to keep only those.";
      deck.show(take, { focus: bars ?? newStretch(take), actions, note, old: keysOf(work.piece) });
    } else {
      const { focus, primeEnd } = this.#panel.marks;
      const compared = work.takes[0] && newStretch(work.takes[0]);
      deck.show(work.piece, { focus: focus ?? compared, primeEnd, isLockable: true }, "music");
    }
    this.#panel.draw();
    update(deck.extras, this.#listening.draw(!work.piece.waveform));
    const actions = {
      hear: (chosen) => this.#hear(chosen),
      keep: (chosen) => this.#keep(chosen),
      discard: () => this.#keep(null),
      sing: () => session.saved().then(() => open(`${deck.path}/song`)),
    };
    update(this.#takes, takeCards(work, take, this.#panel.isBusy, actions));
  }

  /** New notes that would be lost in a long piece are brought closer. */
  #turnTo({ start, end }) {
    const { roll } = this.deck;
    const length = end - start;
    if (roll.view.seconds > 2 * CONTEXT * length) roll.frame(start - length, CONTEXT * length);
    this.deck.seek(start - LEAD_IN_SECONDS);
  }

  /** One of descant's sections is there to be redone; in a take, or the prime, its bars are. */
  #chooseSection(section) {
    this.deck.seek(section.start);
    if (this.#take || section.name === "prime")
      this.deck.selectBars(this.deck.editor.clip.barsOf(section));
    else this.#panel.aimAt(section.name);
  }

  /** A take, or the piece as it stands. Within the new notes, playing goes on where it is. */
  #hear(music) {
    const { deck } = this;
    if (!music) return;
    const { start, end } = newStretch(this.#session.work.takes[0]);
    const isSwitch = music !== (this.#take ?? this.#session.work.piece) && deck.isPlaying;
    const isInside = start - LEAD_IN_SECONDS <= deck.position && deck.position < end;
    this.#session.look({ take: music.clip });
    if (!(isSwitch && isInside))
      deck.seek(this.#session.view.isLooping ? deck.marks.focus.start : start - LEAD_IN_SECONDS);
    return deck.play();
  }

  async #keep(take, bars) {
    const { clip } = this.deck.editor;
    const ticks = bars && [clip.tick(bars.start), clip.tick(bars.end)];
    await this.#session.ask({ type: "keep", take: take?.clip ?? null, ticks });
    if (take) this.#panel.aimAt(null);
    document.querySelector("#ask")?.focus({ preventScroll: true });
  }
}
