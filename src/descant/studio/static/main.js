// Shows the page that the address names: a work by its id, or else the home page.

import { showHome } from "./home.js";
import { Cancelled, patiently } from "./jobs.js";
import { noticesOf, showError } from "./notices.js";
import { outbox } from "./outbox.js";
import { PianoView } from "./piano/view.js";
import { Session } from "./session.js";
import { SongView } from "./song/view.js";
import { showToolbar } from "./toolbar.js";

const main = document.querySelector("main");
const toolbar = document.querySelector("#toolbar");
let visit = new AbortController(); // aborted when its page is left

async function route() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const id = location.hash.slice(1);
  noticesOf(null);
  main.replaceChildren();
  toolbar.replaceChildren();
  const opening = id && patiently(`works/${encodeURIComponent(id)}`, signal);
  const work = opening && (await opening.catch(report));
  if (signal.aborted) return;
  document.body.dataset.kind = work?.kind ?? "";
  if (work) return showWork(new Session(work, catalogue, signal));
  document.title = "descant";
  await showHome(main, catalogue, signal);
}

function showWork(session) {
  const view = session.work.kind === "piano" ? new PianoView(session) : new SongView(session);
  main.replaceChildren(view.element);
  showToolbar(toolbar, session, view.deck);
  noticesOf(session);
  return session.follow();
}

/**
 * A browser keeps unsent edits by port. Just after the studio has moved, the page goes once to the
 * former port, sends what is there, and comes back. Resolves to whether it is on its way.
 */
async function fetchUnsent({ ports: [port, former], is_just_moved }) {
  const here = Number(location.port);
  if (!former || ![port, former].includes(here)) return false;
  const hasBeen = sessionStorage.getItem("moved from") === String(former);
  if (here === port && (hasBeen || !is_just_moved)) return false;
  sessionStorage.setItem("moved from", former);
  await outbox.flush();
  location.replace(Object.assign(new URL(location), { port: here === port ? former : port }));
  return true;
}

function report(error) {
  if (!(error instanceof Cancelled)) showError(error);
}

// Handlers don't catch: whatever fails ends up here, and is shown in the page.
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  report(event.reason);
});
// A file that is dropped outside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(
    type,
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
}

const catalogue = await patiently("catalogue");
if (!(await fetchUnsent(catalogue))) {
  addEventListener("hashchange", route);
  route();
}
