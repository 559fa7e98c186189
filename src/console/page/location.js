// The part of the address after "#": a view, and perhaps a key. It never reaches the server.

import { fromEscaped, toEscaped } from "./bytes.js";
import { h, showKey } from "./dom.js";

/** @param {string} view @param {Bytes} key */
export const addressOf = (view, key) =>
  `#${view}:${encodeURIComponent(toEscaped(key)).replaceAll("%2F", "/")}`;

/** @param {Bytes} key */
export const keyLink = (key) => h("a", { href: addressOf("keys", key) }, showKey(key));

/** @returns {{view: string, key?: Bytes}} */
export function currentPlace() {
  const [view, ...rest] = location.hash.slice(1).split(":");
  try {
    return { view, key: fromEscaped(decodeURIComponent(rest.join(":"))) || undefined };
  } catch {
    return { view }; // Typed by hand, or cut short.
  }
}
