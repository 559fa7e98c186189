// Ranges of keys.

/** @typedef {{begin: Bytes, end: Bytes}} KeyRange From `begin` up to, not including, `end`. */

/** No byte is this high, so it sorts after every key. */
export const END = "\u0100";

/** @type {KeyRange} */
export const ALL_KEYS = { begin: "", end: END };

/** @param {Bytes} key @returns {KeyRange} */
export const onlyKey = (key) => ({ begin: key, end: `${key}\0` });

/** @param {Bytes} folder Empty, or ending in a slash. @returns {KeyRange} */
export const keysIn = (folder) =>
  folder ? { begin: folder, end: `${folder.slice(0, -1)}0` } : ALL_KEYS;

/** @param {KeyRange} range @param {Bytes} key */
export const contains = (range, key) => range.begin <= key && key < range.end;

/** @param {Bytes} a @param {Bytes} b */
export const compareKeys = (a, b) => Number(a > b) - Number(a < b);

/** @param {KeyRange[]} ranges @param {KeyRange} bounds @returns {KeyRange[]} */
export const clip = (ranges, bounds) =>
  ranges
    .map(({ begin, end }) => ({
      begin: begin > bounds.begin ? begin : bounds.begin,
      end: end < bounds.end ? end : bounds.end,
    }))
    .filter(({ begin, end }) => begin < end);

/** @param {KeyRange[]} ranges @returns {KeyRange[]} In order, and none touching another. */
export function merge(ranges) {
  /** @type {KeyRange[]} */
  const merged = [];
  for (const range of [...ranges].sort((a, b) => compareKeys(a.begin, b.begin))) {
    const last = merged.at(-1);
    if (!last || last.end < range.begin) merged.push({ ...range });
    else if (last.end < range.end) last.end = range.end;
  }
  return merged;
}

/** @param {KeyRange} range As etcd's requests have it. No key is empty. */
export const toEtcdRange = ({ begin, end }) => ({
  key: btoa(begin || "\0"),
  range_end: btoa(end === END ? "\0" : end),
});

/** @param {Bytes} key @param {Bytes} end @returns {KeyRange} */
export function fromEtcdRange(key, end) {
  if (!end) return onlyKey(key);
  return { begin: key === "\0" ? "" : key, end: end === "\0" ? END : end };
}

/** @param {KeyRange} range @returns {Selector} */
export const toSelector = ({ begin, end }) => ({
  range: { begin: btoa(begin), end: end === END ? "" : btoa(end) },
});
