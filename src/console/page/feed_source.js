// The watch behind the feed. Between runs it holds no stream, only its place.

import { call, watch } from "./api.js";
import { childOf, repeat, sleep } from "./tasks.js";

/** Beyond this the server keeps the backlog, so that the page stays responsive. */
const MOST_EVENTS_A_SECOND = 5000;
const KEEPALIVES_IN_A_TIMEOUT = 4;

/**
 * @typedef {object} Listener
 * @property {(changes: Change[]) => void} onChanges Also called with none, when it has attached.
 * @property {(reason: string) => void} onGap
 */

export class FeedSource {
  #selector;
  #listener;
  /** @type {object | undefined} */
  #cursor;
  /** Every change up to this one has been given. */
  revision = 0n;

  /** @param {Selector} selector @param {string} mode @param {Listener} listener */
  constructor(selector, mode, listener) {
    this.#selector = selector;
    this.mode = mode;
    this.#listener = listener;
  }

  /**
   * The next run begins at the present.
   * @param {string} reason
   */
  skip(reason) {
    this.#cursor = undefined;
    this.#listener.onGap(reason);
  }

  /** @param {AbortSignal} signal */
  async run(signal) {
    const isSync = this.mode === "SYNC";
    if (isSync && this.#cursor) this.skip("Changes while it was detached are not shown");
    const request = { selectors: [this.#selector], mode: this.mode, resume: this.#cursor };
    const stream = childOf(signal);
    try {
      for await (const response of watch(request, stream.signal)) {
        const { type, events = [], revision } = response;
        if (type === "RESET") return this.skip("Compaction removed changes that are not shown");
        if (type === "ATTACHED") holdSession(response, stream.signal);
        this.#cursor = response.cursor ?? this.#cursor;
        if (revision) this.revision = BigInt(revision);
        this.#listener.onChanges(events);
        const hold = events.at(-1)?.hold;
        if (hold) await call("/watchkv/v1/acknowledge", { hold }, { signal });
        else if (events.length) await sleep((1000 * events.length) / MOST_EVENTS_A_SECOND, signal);
      }
    } finally {
      stream.abort();
    }
  }
}

/**
 * Keeps a sync session alive, and then detaches it, so that no writer waits out its timeout.
 * Neither failure needs telling: the stream reports an eviction.
 * @param {WatchResponse} attached @param {AbortSignal} signal
 */
function holdSession({ session, ack_timeout_ms = 0 }, signal) {
  const ignore = () => {};
  signal.addEventListener("abort", () => {
    call("/watchkv/v1/detach", { session }, { keepalive: true }).catch(ignore);
  });
  const keepAlive = async () => void (await call("/watchkv/v1/keepalive", { session }, { signal }));
  repeat(signal, keepAlive, ignore, ack_timeout_ms / KEEPALIVES_IN_A_TIMEOUT);
}
