// Work that goes on until its signal is aborted.

const RETRY_MS = 1000;

/** @param {AbortSignal} [parent] Gives a controller that is also aborted with it. */
export function childOf(parent) {
  const child = new AbortController();
  if (parent?.aborted) child.abort();
  parent?.addEventListener("abort", () => child.abort(), { signal: child.signal });
  return child;
}

/**
 * Ends early if aborted.
 * @param {number} ms
 * @param {AbortSignal} signal
 */
export async function sleep(ms, signal) {
  const nap = childOf(signal);
  if (nap.signal.aborted) return;
  const timer = setTimeout(() => nap.abort(), ms);
  await new Promise((wake) => nap.signal.addEventListener("abort", wake));
  clearTimeout(timer);
}

/**
 * Runs a job over and over, one at a time. Each run has a signal that ends with it.
 * @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<void>} job
 * @param {(error: unknown) => void} onError
 */
export async function repeat(signal, job, onError, pauseMs = RETRY_MS) {
  while (!signal.aborted) {
    const run = childOf(signal);
    try {
      await job(run.signal);
    } catch (error) {
      if (!signal.aborted) onError(error);
    }
    run.abort();
    await sleep(pauseMs, signal);
  }
}
