// Web MIDI: the user's keyboards and instruments, and what was played as a MIDI file.

const [NOTE_OFF, NOTE_ON, CONTROL, PEDAL] = [0x80, 0x90, 0xb0, 64];
const TICKS = 960; // a quarter note

let access;

/** The browser asks the user the first time. */
export async function midiAccess() {
  if (!navigator.requestMIDIAccess)
    throw new Error("This browser has no MIDI here. Use Chrome, Edge or Firefox, on localhost.");
  return (access ??= await navigator.requestMIDIAccess().catch(() => {
    throw new Error(
      "The browser didn't allow MIDI. Plug in the device, and allow it for this page.",
    );
  }));
}

export const isStrike = ([status, , velocity]) => (status & 0xf0) === NOTE_ON && velocity > 0;
export const isNote = ([status]) => status < 0xa0;
export const isPedal = ([status, control]) => (status & 0xf0) === CONTROL && control === PEDAL;

/** An instrument. It is never left with a key or a pedal down. Times are the page's, in ms. */
export class MidiOutput {
  #down = new Map(); // the message that lets go of each
  #latest = 0;

  constructor(port) {
    this.port = port;
  }

  send(message, time) {
    const [status, key] = message;
    const release = isNote(message) ? [NOTE_OFF | (status & 15), key, 0] : [status, key, 0];
    if (isStrike(message) || isPedal(message)) this.#down.set(String(release), release);
    else if (isNote(message) && !this.#down.delete(String(release))) return;
    this.#latest = Math.max(time, this.#latest);
    if (this.port.state !== "disconnected") this.port.send(message, this.#latest);
  }

  /** Set the programs and controllers that are in force at `seconds`. */
  chase(messages, seconds, time) {
    const settings = new Map();
    for (const [at, ...message] of messages) {
      const key = String(message.slice(0, (message[0] & 0xf0) === CONTROL ? 2 : 1));
      if (at < seconds - 0.001 && !isNote(message)) settings.set(key, message);
    }
    for (const message of settings.values()) this.send(message, time);
  }

  /** After all that has been sent. */
  silence(time = 0) {
    for (const release of [...this.#down.values()]) this.send(release, time);
    this.#down.clear();
  }
}

/** `messages` each follow their second. `meter` is as in [6, 8], and `bpm` counts quarter notes. */
export function midiFile(messages, bpm, [beats, unit]) {
  const digits = (value, count) =>
    [...Array(count).keys()].map((i) => (value >> (8 * (count - 1 - i))) & 255);
  const wait = (ticks, more = 0) => [
    ...(ticks > 127 ? wait(ticks >> 7, 128) : []),
    (ticks & 127) | more,
  ];
  const track = [0, 0xff, 0x51, 3, ...digits(Math.round(60e6 / bpm), 3)];
  track.push(0, 0xff, 0x58, 4, beats, Math.log2(unit), 24, 8);
  let now = 0;
  for (const [seconds, status, ...data] of messages) {
    const tick = Math.max(Math.round((seconds * bpm * TICKS) / 60), now);
    track.push(...wait(tick - now), status & 0xf0, ...data);
    now = tick;
  }
  track.push(0, 0xff, 0x2f, 0);
  const head = new Uint8Array([0, 0, 0, 6, 0, 0, 0, 1, ...digits(TICKS, 2)]);
  return new Blob(["MThd", head, "MTrk", new Uint8Array([...digits(track.length, 4), ...track])]);
}
