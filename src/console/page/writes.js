// Writes that happen only if the key is still as the user saw it.

import { call } from "./api.js";

/**
 * @param {Bytes} key @param {KeyValue | undefined} seen Nothing if it did not exist.
 * @param {object} operation
 * @returns {Promise<{done: boolean, current?: KeyValue}>} If not done, what the key is now.
 */
async function writeIfUnchanged(key, seen, operation) {
  const { succeeded = false, responses } = await call("/v3/kv/txn", {
    compare: [{ key: btoa(key), target: "MOD", mod_revision: seen?.mod_revision ?? "0" }],
    success: [operation],
    failure: [{ request_range: { key: btoa(key) } }],
  });
  return { done: succeeded, current: responses[0].response_range?.kvs?.[0] };
}

/**
 * The key keeps its lease.
 * @param {Bytes} key
 * @param {KeyValue | undefined} seen
 * @param {Bytes} value
 */
export const putIfUnchanged = (key, seen, value) =>
  writeIfUnchanged(key, seen, {
    request_put: { key: btoa(key), value: btoa(value), ignore_lease: !!seen },
  });

/** @param {Bytes} key @param {KeyValue} seen */
export const deleteIfUnchanged = (key, seen) =>
  writeIfUnchanged(key, seen, { request_delete_range: { key: btoa(key) } });
