// The Feed view: the newest events of one watch.

import { Code, hasCode, needsLogin } from "./api.js";
import { fromBase64, fromEscaped, fromText } from "./bytes.js";
import { badge, find, h, messageOf, part, setText, showBytes } from "./dom.js";
import { FeedSource } from "./feed_source.js";
import { countOf } from "./format.js";
import { keyLink } from "./location.js";
import { childOf, repeat } from "./tasks.js";

const MOST_ROWS = 200;
const DRAW_INTERVAL_MS = 200;
/** The store's revision and an idle watch's mark are each a moment old, so less is no news. */
const NOTABLE_LAG = 1000n;

const kind = find("feed-kind", HTMLSelectElement);
const pattern = find("feed-pattern", HTMLInputElement);
const mode = find("feed-mode", HTMLSelectElement);
const rows = part("feed-rows");
const problem = part("feed-problem");
const pause = part("feed-pause");
const skip = part("feed-skip");

/** @type {FeedSource | undefined} */
let source;
let paused = false;
let attached = false;
let received = 0;
let receivedAtLastBeat = 0;
let lag = 0n;
/**
 * Rows are made only when drawn, since most of a flood never is.
 * @type {(() => Element)[]}
 */
let pending = [];
/** @type {AbortSignal | undefined} */
let viewSignal;
let running = new AbortController();

/** @param {Change} change @param {Date} time */
function rowOf({ type, kv, expired }, time) {
  return h(
    "tr",
    {},
    h("td", { class: "muted time" }, time.toLocaleTimeString("en-GB")),
    h("td", { class: "number" }, kv.mod_revision),
    h("td", {}, type ? badge(expired ? "expired" : "delete", "bad") : badge("put", "good")),
    h("td", {}, keyLink(fromBase64(kv.key))),
    h("td", {}, showBytes(fromBase64(kv.value))),
  );
}

/** @param {(() => Element)[]} more */
function enqueue(more) {
  if (more.length && !pending.length) setTimeout(draw, DRAW_INTERVAL_MS);
  pending = [...pending, ...more].slice(-MOST_ROWS);
}

function draw() {
  for (const makeRow of pending.splice(0)) rows.prepend(makeRow());
  while (rows.childElementCount > MOST_ROWS) rows.lastElementChild?.remove();
  showState();
}

function showState() {
  const state = paused
    ? "Paused"
    : !attached
      ? "Connecting"
      : lag
        ? `${countOf(lag, "revision")} behind`
        : "Live";
  part("feed-bar").hidden = !source;
  part("feed-state").className = `badge ${state === "Live" ? "good" : "warn"}`;
  setText(part("feed-state"), state);
  setText(
    part("feed-count"),
    countOf(received, "event") + (received > MOST_ROWS ? `, the newest ${MOST_ROWS} shown` : ""),
  );
  setText(pause, paused ? "Resume" : "Pause");
  skip.hidden = !paused && !lag;
}

function restart() {
  running.abort();
  attached = false;
  lag = 0n;
  showState();
  const current = source;
  if (!current || paused) return;
  running = childOf(viewSignal);
  repeat(
    running.signal,
    (signal) => current.run(signal),
    (error) => {
      setText(problem, messageOf(error));
      paused = !hasCode(error, Code.UNAVAILABLE) && !needsLogin(error);
      attached = false;
      if (paused) running.abort();
      showState();
    },
  );
}

/** @returns {Selector} */
function chosenSelector() {
  // A glob has its own use for the backslash.
  if (kind.value === "glob") return { glob: btoa(fromText(pattern.value)) };
  const path = btoa(fromEscaped(pattern.value));
  return kind.value === "tree" ? { tree: { path } } : { [kind.value]: path };
}

function clear() {
  pending = [];
  received = receivedAtLastBeat = 0;
  rows.replaceChildren();
  showState();
}

function start() {
  source = new FeedSource(chosenSelector(), mode.value, {
    onChanges(changes) {
      const now = new Date();
      received += changes.length;
      enqueue(changes.slice(-MOST_ROWS).map((change) => () => rowOf(change, now)));
      if (attached) return;
      attached = true;
      setText(problem);
      showState();
    },
    onGap: (reason) => enqueue([() => h("tr", {}, h("td", { colspan: 5, class: "gap" }, reason))]),
  });
  paused = false;
  clear();
  restart();
}

part("feed-form").addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    start();
  } catch (error) {
    setText(problem, messageOf(error));
  }
});
mode.addEventListener("change", () => (part("feed-sync-warning").hidden = mode.value !== "SYNC"));
pause.addEventListener("click", () => {
  paused = !paused;
  restart();
});
skip.addEventListener("click", () => {
  source?.skip("Skipped to the present");
  paused = false;
  pause.focus();
  restart();
});
part("feed-clear").addEventListener("click", clear);

/** @type {import("./main.js").View} */
export const feed = {
  run(signal) {
    viewSignal = signal;
    // A server that hangs breaks no stream, so only this tells the feed that it is not live.
    signal.addEventListener("abort", restart);
    restart();
  },
  onStats({ revision }) {
    const behind =
      source && received > receivedAtLastBeat ? BigInt(revision) - source.revision : 0n;
    lag = behind > NOTABLE_LAG ? behind : 0n;
    receivedAtLastBeat = received;
    showState();
  },
};
