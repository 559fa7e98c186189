// Keeps what is on the screen current, with one watch.
//
// An event is only a reason to read again, so the work follows the size of the screen and not the
// rate of writes. When events are too many to look at, it drops the watch and reads everything.

import { watch } from "./api.js";
import { fromBase64 } from "./bytes.js";
import { clip, contains, merge, toSelector } from "./ranges.js";
import { childOf, sleep } from "./tasks.js";

/** @typedef {import("./ranges.js").KeyRange} KeyRange */
/**
 * @typedef {object} Shown
 * @property {KeyRange} range
 * @property {bigint} revision It shows every change up to this one. Zero: it has yet to be read.
 * @property {() => Promise<void>} read
 */

const INTERVAL_MS = 200;
const MOST_EVENTS_IN_A_BATCH = 500;
const FLOOD_PAUSE_MS = 1000;
const MOST_SELECTORS = 1024;

export class Follower {
  #shown;
  #watching = new AbortController();

  /** @param {() => Shown[]} shown */
  constructor(shown) {
    this.#shown = shown;
  }

  /** Call this once something else is shown. */
  reconsider() {
    this.#watching.abort();
  }

  /** @param {KeyRange[]} readable @param {AbortSignal} signal @param {() => void} onCurrent */
  async follow(readable, signal, onCurrent) {
    for (let flooded = true; !signal.aborted;) {
      const watching = (this.#watching = childOf(signal));
      if (flooded) await readAtLeisure(this.#shown(), signal, onCurrent);
      flooded = await this.#watch(readable, watching.signal).catch((error) => {
        if (watching.signal.aborted) return false;
        throw error;
      });
      watching.abort();
      if (flooded) await sleep(FLOOD_PAUSE_MS, signal);
    }
  }

  /**
   * Goes on until other keys are shown, or there is a flood, and tells which.
   * @param {KeyRange[]} readable @param {AbortSignal} signal
   */
  async #watch(readable, signal) {
    const watched = () =>
      this.#shown().filter(({ revision, range }) => revision && clip(readable, range).length);
    const selectorsNow = () =>
      merge(watched().flatMap(({ range }) => clip(readable, range)))
        .slice(0, MOST_SELECTORS)
        .map(toSelector);
    const [parts, selectors] = [watched(), selectorsNow()];
    if (!parts.length) return true;
    const oldest = parts.map(({ revision }) => revision).reduce((a, b) => (a < b ? a : b));
    const request = {
      selectors,
      mode: "LATEST",
      interval_ms: INTERVAL_MS,
      keys_only: true,
      start_revision: String(oldest + 1n),
    };
    let batchEvents = 0;
    for await (const { type, events = [], revision = "0" } of watch(request, signal)) {
      batchEvents = type === "PROGRESS" ? 0 : batchEvents + events.length;
      if (type === "RESET" || batchEvents > MOST_EVENTS_IN_A_BATCH) return true;
      const changes = events.map(({ kv }) => ({
        key: fromBase64(kv.key),
        at: BigInt(kv.mod_revision),
      }));
      const stale = parts.filter((part) =>
        changes.some(({ key, at }) => at > part.revision && contains(part.range, key)),
      );
      await readAtLeisure(stale, signal);
      if (signal.aborted || JSON.stringify(selectorsNow()) !== JSON.stringify(selectors)) break;
      for (const part of parts)
        if (part.revision < BigInt(revision)) part.revision = BigInt(revision);
    }
    return false;
  }
}

/**
 * Rests for as long as the reading took, so that a slow server or page is never kept busy.
 * @param {Shown[]} parts @param {AbortSignal} signal
 */
async function readAtLeisure(parts, signal, onRead = () => {}) {
  if (!parts.length) return;
  const began = performance.now();
  await Promise.all(parts.map((part) => part.read()));
  onRead();
  await sleep(Math.min(performance.now() - began, FLOOD_PAUSE_MS), signal);
}
