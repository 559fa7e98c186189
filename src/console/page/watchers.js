// The Watchers view: who watches what, who holds writers, and the observers' backlogs.

import { call } from "./api.js";
import { fromBase64, fromEscaped, toEscaped } from "./bytes.js";
import {
  badge,
  find,
  h,
  messageOf,
  part,
  renderFacts,
  setText,
  showBytes,
  showText,
} from "./dom.js";
import { count, countOf, duration, hexId } from "./format.js";
import { addressOf, keyLink } from "./location.js";
import { Table } from "./table.js";
import { repeat } from "./tasks.js";

const filter = find("watchers-key", HTMLInputElement);
let key = "";
/**
 * Of the sync watchers that use this member.
 * @type {Map<Int64 | undefined, string | undefined>}
 */
let addresses = new Map();

/** @param {import("./dom.js").Child[]} lines */
const stacked = (...lines) => h("div", { class: "lines" }, ...lines);
/** @param {string} text */
const aside = (text) => h("span", { class: "muted" }, text);

/** @param {Selector} selector */
function showSelector({ tree, range, ...plain }) {
  /** @type {(kind: string, bytes?: Base64, ...rest: import("./dom.js").Child[]) => Node} */
  const line = (kind, bytes, ...rest) =>
    h("span", {}, aside(`${kind} `), showBytes(fromBase64(bytes)), ...rest);
  if (tree)
    return line("tree", tree.path, tree.depth !== undefined && aside(` depth ${tree.depth}`));
  if (plain.prefix === "" || (range && !range.begin && !range.end)) return aside("every key");
  if (range) {
    const end = range.end ? showBytes(fromBase64(range.end)) : aside("the end");
    return line("range", range.begin, aside(" up to "), end);
  }
  const [[kind, bytes]] = Object.entries(plain);
  return line(kind, bytes);
}

/** @param {Selecting} item */
const showSelectors = ({ selectors = [], abridged }) =>
  stacked(...selectors.map(showSelector), abridged && aside("and more"));

/** @param {{user?: string, address?: string}} client @param {string} detail */
const showClient = ({ user, address }, detail) =>
  stacked(
    h("span", {}, user && showText(user), user && " ", address && showText(address)),
    aside(detail),
  );

/** @param {Watcher} watcher */
function apiOf({ api, http }) {
  const name = api === "LOCK" ? "lock or election" : api === "ETCD" ? "etcd API" : "watchkv API";
  return `${name}, ${http ? "HTTP" : "gRPC"}`;
}

/** @type {Table<Watcher>} */
const watchersTable = new Table(
  "Watchers",
  "On this member, the furthest behind first",
  "Nobody is watching.",
  [
    ["Client", (watcher) => showClient(watcher, apiOf(watcher))],
    ["Selects", showSelectors],
    ["Mode", ({ mode = "every" }) => badge(mode.toLowerCase(), mode === "SYNC" ? "accent" : "")],
    [
      "State",
      ({ state = "live" }) =>
        badge(state.toLowerCase(), /BEHIND|SNAP/.test(state) ? "warn" : "good"),
    ],
    ["Revisions behind", ({ lag }) => count(lag), "number"],
  ],
);

/** @param {SyncSession} session */
const showHeldKeys = ({ held_keys = [] }) =>
  stacked(
    ...held_keys.map(({ key, waiting_writers }) =>
      h(
        "span",
        {},
        keyLink(fromBase64(key)),
        waiting_writers && aside(` ${count(waiting_writers)} waiting`),
      ),
    ),
  );

/** @type {Table<SyncSession & {address?: string}>} */
const sessionsTable = new Table(
  "Sync sessions",
  "In the whole cluster",
  "No watcher can hold writers.",
  [
    ["Client", (session) => showClient(session, `session ${hexId(session.id)}`)],
    ["Selects", showSelectors],
    [
      "State",
      ({ held_changes }) =>
        held_changes ? badge("holding writers", "bad") : badge("clear", "good"),
    ],
    ["Held keys", showHeldKeys],
    ["Timeout", ({ ack_timeout_ms }) => duration(ack_timeout_ms), "number"],
    ["Held", ({ held_changes }) => count(held_changes), "number"],
    ["Waiting", ({ waiting_writers }) => count(waiting_writers), "number"],
  ],
);

/** @param {Observer} observer */
const showFailing = ({ failing, failing_keys = [] }) =>
  stacked(
    failing ? badge(countOf(failing, "key"), "bad") : aside("none"),
    ...failing_keys.map(({ key, failures, last_error = "" }) =>
      h("span", {}, keyLink(fromBase64(key)), aside(` ×${count(failures)} `), showText(last_error)),
    ),
  );

/** @type {Table<Observer>} */
const observersTable = new Table(
  "Durable observers",
  "In the whole cluster, whatever key is named",
  "There are none.",
  [
    ["Name", ({ name }) => showText(name)],
    [
      "Selects",
      (observer) =>
        showSelectors({
          selectors: observer.selectors?.slice(0, 8),
          abridged: (observer.selectors?.length ?? 0) > 8,
        }),
    ],
    ["Failing", showFailing],
    [
      "Workers",
      ({ workers, backlog }) => (backlog && !workers ? badge("none", "warn") : count(workers)),
      "number",
    ],
    ["Claimed", ({ claimed }) => count(claimed), "number"],
    ["Oldest", ({ backlog, oldest_age_ms }) => (backlog ? duration(oldest_age_ms) : "–"), "number"],
    ["Backlog", ({ backlog }) => count(backlog), "number"],
  ],
);

/** @param {AbortSignal} signal */
async function readWatchers(signal) {
  const reply = await call("/watchkv/v1/inspect/watchers", { key }, { signal });
  const { totals = {}, watchers = [], more } = reply;
  addresses = new Map(watchers.map(({ session, address }) => [session, address]));
  watchersTable.show(watchers, more);
  renderFacts(part("watcher-totals"), [
    ["Every", count(totals.every)],
    ["Latest", count(totals.latest)],
    ["Sync", count(totals.sync)],
    ["Behind", count(totals.behind), totals.behind && "warn"],
  ]);
}

/** @param {AbortSignal} signal */
async function readSessions(signal) {
  const reply = await call("/watchkv/v1/inspect/sessions", { key }, { signal });
  const { totals = {}, sessions = [], more } = reply;
  sessionsTable.show(
    sessions.map((each) => ({ ...each, address: addresses.get(each.id) })),
    more,
  );
  renderFacts(part("session-totals"), [
    ["Held changes", count(totals.held_changes), totals.held_changes && "warn"],
    ["Waiting writers", count(totals.waiting_writers), totals.waiting_writers && "bad"],
  ]);
}

/** @param {AbortSignal} signal */
async function readObservers(signal) {
  observersTable.show((await call("/watchkv/v1/observers/list", {}, { signal })).observers ?? []);
}

part("watchers-view").append(watchersTable.element, sessionsTable.element, observersTable.element);
part("watchers-form").addEventListener("submit", (event) => {
  event.preventDefault();
  try {
    location.hash = addressOf("watchers", fromEscaped(filter.value));
    setText(part("watchers-problem"));
  } catch (error) {
    setText(part("watchers-problem"), messageOf(error));
  }
});

/** @type {import("./main.js").View} */
export const watchers = {
  goTo(chosen = "") {
    key = btoa(chosen);
    filter.value = toEscaped(chosen);
  },
  // Apart, since only the last needs a leader.
  run(signal) {
    repeat(signal, readWatchers, (error) => watchersTable.complain(error));
    repeat(signal, readSessions, (error) => sessionsTable.complain(error));
    repeat(signal, readObservers, (error) => observersTable.complain(error));
  },
};
