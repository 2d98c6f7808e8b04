// What the user has typed or switched, kept in the browser until the server has it.
//
// Every tab shares the outbox, shows what is in it, and sends it. An entry is an edit that sets
// fields or notes, so sending it twice does no harm.

import { call, OfflineError } from "./shared/http.js";

const PREFIX = "unsent ";
const RETRY_MS = 1000;
const TURN_MS = 5000; // the longest that a tab waits for another to finish sending

const entries = new Map(); // by their keys in localStorage
let sending = Promise.resolve();
let isOnlyInMemory = false; // when the browser's storage is full

export const outbox = {
  /** The open work. It sends its own edits with `post`, and hears of them with `announce`. */
  session: null,

  /** A work's entries, the oldest first. */
  of(work) {
    return ordered().filter((entry) => entry.work === work);
  },

  /** Keep an edit in place of any of the same name. One that `isHeld` is still being typed. */
  put(work, name, edit, isHeld = false) {
    const earlier = ordered();
    const time = Math.max(Date.now(), (earlier.at(-1)?.time ?? 0) + 1);
    store({ key: `${PREFIX}${time} ${Math.random()}`, work, name, edit, time, isHeld });
    earlier.filter((old) => old.work === work && old.name === name).forEach(this.remove);
    if (!isHeld) this.flush().catch(() => {});
  },

  remove({ key }) {
    entries.delete(key);
    localStorage.removeItem(key);
  },

  /** Let go of what was being typed. */
  release() {
    for (const entry of ordered())
      if (entry.isHeld && !entry.isSent) store({ ...entry, isHeld: false });
    this.flush().catch(() => {});
  },

  /** Resolves when the server has answered every entry. One tab sends at a time, to keep order. */
  flush() {
    return (sending = sending.then(sendInTurn, sendInTurn));
  },
};

function ordered() {
  return [...entries.values()].sort((a, b) => a.time - b.time);
}

function store(entry) {
  entries.set(entry.key, entry);
  try {
    localStorage.setItem(entry.key, JSON.stringify(entry));
  } catch {
    isOnlyInMemory = true;
  }
}

function next() {
  return ordered().find(({ isHeld, isSent, refusal }) => !isHeld && !isSent && !refusal);
}

/** A tab that the browser has frozen may never give up its turn. */
async function sendInTurn() {
  if (!next()) return;
  if (!navigator.locks) return sendAll();
  const signal = AbortSignal.timeout(TURN_MS);
  await navigator.locks.request(PREFIX, { signal }, sendAll).catch((error) => {
    if (!(error instanceof DOMException)) throw error;
    return sendAll();
  });
}

/**
 * An entry that the server refuses stays, with the reason, until it is typed over. It is tried again
 * after each other correction, which may have removed that reason.
 */
async function sendAll() {
  for (let entry; (entry = next());) {
    const { work, edit, key } = entry;
    const session = outbox.session?.work.id === work ? outbox.session : null;
    try {
      await (session ? session.post(edit) : call("POST", `works/${work}/edits`, edit));
      outbox.remove(entry);
      for (const other of edit.type === "correct" ? outbox.of(work) : [])
        if (other.refusal) store({ ...other, refusal: null });
    } catch (error) {
      if (error instanceof OfflineError) throw error;
      if (entries.has(key)) store({ ...entry, refusal: error.message });
    } finally {
      session?.announce();
    }
  }
}

// Each page load tries everything once more: a refusal may have been a full disk.
for (const [key, stored] of Object.entries(localStorage))
  if (key.startsWith(PREFIX)) entries.set(key, { ...JSON.parse(stored), refusal: null });
outbox.release();
setInterval(() => next() && outbox.flush().catch(() => {}), RETRY_MS);

addEventListener("storage", async ({ key, newValue }) => {
  if (!key?.startsWith(PREFIX)) return;
  if (newValue) entries.set(key, JSON.parse(newValue));
  else {
    // It is shown until this tab has the work that holds it, and not sent again meanwhile.
    if (entries.has(key)) entries.get(key).isSent = true;
    await outbox.session?.refresh().catch(() => {});
    entries.delete(key);
  }
  outbox.session?.announce();
});
addEventListener("beforeunload", (event) => {
  if (isOnlyInMemory && entries.size) event.preventDefault();
});
