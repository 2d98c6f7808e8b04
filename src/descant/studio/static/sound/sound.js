// One clip's sound: the short segments that the server makes of it, fetched as they are needed.
// A segment is named by what it sounds of, so the versions of a work share most of theirs.

import { bytes, call } from "../shared/http.js";
import { runJob } from "../jobs.js";
import { audio } from "./tones.js";

const MOST_KEPT = 48; // decoded, one is about 3 MB
const buffers = new Map(); // by id, the last to be used last
const loading = new Map(); // by stem, so that the band never waits for the voice

export class Sound {
  /** Why it can't be played, if it can't. */
  failure = null;
  segments = null; // each has an id, a stem, a start, an end and a gain
  messages = []; // for a MIDI output, each after its second
  /** Called when more of it has come. */
  onLoad = () => {};
  lacksVoices = false; // which only playing downloads
  #query;

  /** With `midi`, whatever isn't sung comes as messages. `hummed` has nothing sung. */
  constructor(path, { hummed, midi }) {
    this.path = path;
    this.#query = new URLSearchParams({ hummed, midi });
    this.opened = call("GET", `${path}/sound?${this.#query}`).then(
      ({ segments, messages, lacks_voices }) => {
        [this.segments, this.messages, this.lacksVoices] = [segments, messages, lacks_voices];
        this.onLoad();
      },
      (error) => (this.failure = error),
    );
  }

  /** Those that sound between two times. */
  within(from, to) {
    return this.segments?.filter(({ start, end }) => start < to && end > from) ?? [];
  }

  isReady(from, to) {
    return Boolean(this.segments) && this.within(from, to).every(({ id }) => buffers.has(id));
  }

  buffer({ id }) {
    return buffers.get(id);
  }

  /** Go on with fetching those of some stretches, in order. No voice is downloaded for this. */
  fetch(...stretches) {
    for (const segment of stretches.flatMap((stretch) => this.within(...stretch))) {
      const { id, stem } = segment;
      const kept = buffers.get(id);
      if (buffers.delete(id)) buffers.set(id, kept);
      else if (!this.failure && !loading.has(stem) && (stem === "band" || !this.lacksVoices))
        loading.set(
          stem,
          this.#load(id).finally(() => this.onLoad(loading.delete(stem))),
        );
    }
  }

  /** Download any voice that it lacks, unless `signal` aborts first. */
  async fetchVoices(signal) {
    await this.opened;
    if (!this.lacksVoices) return;
    await runJob(`${this.path}/voices`, {}, signal);
    this.lacksVoices = false;
  }

  async #load(id) {
    try {
      const data = await bytes(`${this.path}/sound/${id}?${this.#query}`);
      buffers.set(id, await audio().decodeAudioData(data));
      if (buffers.size > MOST_KEPT) buffers.delete(buffers.keys().next().value);
    } catch (error) {
      this.failure = error;
    }
  }
}
