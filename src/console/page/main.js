// Starts the page, minds the connection, and runs whichever view is on the screen.
//
// Over HTTP/1.1 a browser has six connections to a host, for all its tabs. So a view has one stream
// at most, only the view on the screen runs, and a hidden tab does nothing.

import { call, needsLogin } from "./api.js";
import { cluster } from "./cluster.js";
import { messageOf, part, setText } from "./dom.js";
import { feed } from "./feed.js";
import { keys } from "./keys.js";
import { currentPlace } from "./location.js";
import { askForLogin, setUpLogin, showLoggedIn } from "./login.js";
import { childOf, repeat } from "./tasks.js";
import { watchers } from "./watchers.js";

/**
 * @typedef {object} View
 * @property {(signal: AbortSignal) => unknown} run Keeps it current until the signal is aborted.
 * @property {(key: Bytes | undefined) => void} [goTo] Given the key that the address names.
 * @property {(stats: Stats) => void} [onStats] Each second, also while another view is shown.
 */

const HEARTBEAT_TIMEOUT_MS = 5000;

/** @type {Record<string, View>} */
const views = { keys, feed, watchers, cluster };
let shown = keys;
let connected = false;
let beating = new AbortController();
let running = new AbortController();

function restartView() {
  running.abort();
  running = childOf(beating.signal);
  if (connected) shown.run(running.signal);
}

/** @param {boolean} now @param {string} state @param {string} tone */
function setConnected(now, state, tone, trouble = "") {
  setText(part("connection"), state);
  part("connection").className = tone;
  setText(part("trouble"), trouble);
  document.body.classList.toggle("stale", !now);
  if (connected === now) return;
  connected = now;
  restartView();
}

/** @param {AbortSignal} signal */
async function beat(signal) {
  const options = { signal, timeoutMs: HEARTBEAT_TIMEOUT_MS };
  const stats = await call("/watchkv/v1/inspect/stats", {}, options);
  for (const view of Object.values(views)) view.onStats?.(stats);
  setText(part("revision"), `revision ${stats.revision}`);
  showLoggedIn();
  if (stats.leader_id) return setConnected(true, "Connected", "good");
  setConnected(
    true,
    "No leader",
    "warn",
    "This member has no leader, so it can neither read nor write.",
  );
}

/** @param {unknown} error */
function onMissedBeat(error) {
  if (needsLogin(error)) {
    setConnected(false, "Logged out", "warn");
    return askForLogin();
  }
  const trouble = `Connection lost. ${messageOf(error)}. What is shown may be out of date. Trying again…`;
  setConnected(false, "Disconnected", "bad", trouble);
}

function disconnect() {
  beating.abort();
  connected = false;
}

function reconnect() {
  disconnect();
  if (document.hidden) return;
  beating = new AbortController();
  repeat(beating.signal, beat, onMissedBeat);
}

function route() {
  const place = currentPlace();
  const name = Object.hasOwn(views, place.view) ? place.view : "keys";
  for (const each of Object.keys(views)) {
    part(`${each}-view`).hidden = each !== name;
    part(`to-${each}`).setAttribute("aria-current", each === name ? "page" : "false");
  }
  document.title = `${part(`to-${name}`).textContent} · watchkv`;
  shown = views[name];
  shown.goTo?.(place.key);
  restartView();
}

addEventListener("keydown", (event) => {
  const isTyping =
    event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey) return;
  const box = document.querySelector("main > :not([hidden]) input");
  if (!(box instanceof HTMLInputElement)) return;
  event.preventDefault();
  box.focus();
  box.select();
});
addEventListener("hashchange", route);
document.addEventListener("visibilitychange", reconnect);
addEventListener("pagehide", disconnect);
setUpLogin(reconnect);
route();
reconnect();
