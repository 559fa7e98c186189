// Which keys the user may read. The server refuses a read whole, so the page must ask for no more.

import { Code, call, credentials, hasCode } from "./api.js";
import { fromBase64 } from "./bytes.js";
import { ALL_KEYS, fromEtcdRange, merge, toEtcdRange } from "./ranges.js";

/**
 * Gives nothing if that takes a user name, and there is only a client certificate.
 * @param {AbortSignal} signal
 */
export async function findReadableKeys(signal) {
  try {
    await call("/v3/kv/range", { ...toEtcdRange(ALL_KEYS), count_only: true }, { signal });
    return [ALL_KEYS];
  } catch (error) {
    if (!hasCode(error, Code.PERMISSION_DENIED)) throw error;
  }
  const name = credentials.user();
  if (!name) return undefined;
  const roles = (await call("/v3/auth/user/get", { name }, { signal })).roles ?? [];
  const grants = await Promise.all(
    roles.map((role) => call("/v3/auth/role/get", { role }, { signal })),
  );
  return merge(
    grants
      .flatMap(({ perm = [] }) => perm)
      .filter(({ permType }) => permType !== "WRITE")
      .map(({ key, range_end }) => fromEtcdRange(fromBase64(key), fromBase64(range_end))),
  );
}

/**
 * Changes whenever anyone's permissions do.
 * @param {AbortSignal} signal
 */
export async function permissionsStamp(signal) {
  const { enabled, authRevision } = await call("/v3/auth/status", {}, { signal });
  return `${enabled} ${authRevision} ${credentials.user()}`;
}
