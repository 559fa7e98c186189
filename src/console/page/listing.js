// Reads one page of one folder, at a cost that does not depend on how many keys there are.

import { call } from "./api.js";
import { fromBase64 } from "./bytes.js";
import { clip, compareKeys, keysIn, onlyKey, toEtcdRange } from "./ranges.js";

/** @typedef {import("./ranges.js").KeyRange} KeyRange */
/**
 * A key, or a folder, whose path ends in a slash. "/a" and "/a/" are two entries, so that each is
 * one range of keys and a page can begin anywhere.
 * @typedef {{path: Bytes, isFolder: boolean, revision?: Int64}} Entry
 */
/**
 * @typedef {object} Page
 * @property {Entry[]} entries
 * @property {KeyRange} range What the entries stand for.
 * @property {bigint} revision It shows every change up to this one.
 * @property {bigint} before How many of the folder's keys lie before the range,
 * @property {bigint} after and after it,
 * @property {bigint} total and how many there are in all.
 */

const PAGE_ENTRIES = 100;
/** How many keys to ask for where all but the first are likely to be in one subfolder. */
const PROBE_KEYS = 8;

/**
 * The entry of the folder that is the key, or holds it.
 * @param {Bytes} folder
 * @param {Bytes} key
 */
export function entryFor(folder, key) {
  const slash = key.indexOf("/", folder.length);
  return { path: slash < 0 ? key : key.slice(0, slash + 1), isFolder: slash >= 0 };
}

/**
 * List does a page in one call, but only from a folder's beginning, and only if all is readable.
 * @param {Bytes} folder
 */
async function list(folder) {
  const request = { path: btoa(folder), limit: PAGE_ENTRIES + 1, keys_only: true };
  const reply = await call("/watchkv/v1/list", request);
  /** @type {Entry[]} */
  const entries = [];
  let last = "";
  for (const { name, kv, has_children } of reply.entries ?? []) {
    const path = folder + fromBase64(name);
    if (kv) entries.push({ path, isFolder: false, revision: kv.mod_revision });
    if (has_children) entries.push({ path: `${path}/`, isFolder: true });
    last = kv ? path : `${path}/`;
  }
  // "a/" comes with "a", though "a-b" lies between them and may not have been reached.
  const known = reply.next_page_token ? entries.filter(({ path }) => path <= last) : entries;
  known.sort((a, b) => compareKeys(a.path, b.path));
  return { entries: known, revision: BigInt(reply.revision), more: !!reply.next_page_token };
}

/**
 * Does the same from anywhere, in either direction, by stepping over each subfolder.
 * @param {Bytes} folder @param {KeyRange[]} ranges @param {"ASCEND" | "DESCEND"} sort_order
 */
async function walk(folder, ranges, sort_order) {
  const forward = sort_order === "ASCEND";
  /** @type {Entry[]} */
  const entries = [];
  let revision = 0n;
  for (let { begin, end } of forward ? ranges : [...ranges].reverse()) {
    for (let limit = PAGE_ENTRIES + 1; begin < end && entries.length <= PAGE_ENTRIES;) {
      const request = { ...toEtcdRange({ begin, end }), limit, sort_order, keys_only: true };
      const { header, kvs, more } = await call("/v3/kv/range", request);
      revision ||= BigInt(header.revision);
      const had = entries.length;
      for (const kv of kvs ?? []) {
        const entry = entryFor(folder, fromBase64(kv.key));
        if (entry.path === entries.at(-1)?.path) continue;
        entries.push(entry.isFolder ? entry : { ...entry, revision: kv.mod_revision });
      }
      if (!more) break;
      const { path, isFolder } = entries[entries.length - 1];
      if (forward) begin = (isFolder ? keysIn(path) : onlyKey(path)).end;
      else end = path;
      limit = Math.min(PAGE_ENTRIES, Math.max(1, entries.length - had) * PROBE_KEYS);
    }
  }
  return { entries, revision, more: entries.length > PAGE_ENTRIES };
}

/** @param {KeyRange[]} ranges */
async function countKeys(ranges) {
  let total = 0n;
  for (const range of ranges) {
    const { count } = await call("/v3/kv/range", { ...toEtcdRange(range), count_only: true });
    total += BigInt(count ?? 0);
  }
  return total;
}

/**
 * @param {Bytes} folder @param {Bytes} start @param {KeyRange[]} readable
 * @returns {Promise<Page>}
 */
export async function readPage(folder, start, readable) {
  const whole = keysIn(folder);
  const rest = clip(readable, { begin: start, end: whole.end });
  const isWhole = rest[0]?.begin === whole.begin && rest[0].end === whole.end;
  const { entries, revision, more } = await (isWhole ? list(folder) : walk(folder, rest, "ASCEND"));
  // One entry is kept back, as the start of the next page.
  const shown = Math.min(PAGE_ENTRIES, more ? Math.max(1, entries.length - 1) : entries.length);
  const end = entries[shown]?.path ?? (more ? `${entries[0].path}\0` : whole.end);
  const [before, after, total] = await Promise.all(
    [{ begin: whole.begin, end: start }, { begin: end, end: whole.end }, whole].map((range) =>
      countKeys(clip(readable, range)),
    ),
  );
  const range = { begin: start, end };
  return { entries: entries.slice(0, shown), range, revision, before, after, total };
}

/**
 * Where the page before the one at `start` begins.
 * @param {Bytes} folder @param {Bytes} start @param {KeyRange[]} readable
 */
export async function startOfPageBefore(folder, start, readable) {
  const earlier = clip(readable, { begin: folder, end: start });
  const { entries, more } = await walk(folder, earlier, "DESCEND");
  return more ? entries[PAGE_ENTRIES - 1].path : folder;
}
