// Builds the page from elements and text nodes. Nothing is ever parsed as markup.

import { fromText, runsOf } from "./bytes.js";

const MOST_BYTES = 256;

/** @typedef {Node | string | false | undefined} Child */
/** @typedef {Record<string, string | number | boolean | ((event: Event) => unknown)>} Attributes */

/**
 * A function among the attributes is a listener, as in `{onclick: save}`.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children) if (child) element.append(child);
}

/** @param {string} label @param {() => unknown} onclick */
export const button = (label, onclick, kind = "") =>
  h("button", { type: "button", class: kind, onclick }, label);

/** @param {string} text @param {"" | "good" | "warn" | "bad" | "accent"} tone */
export const badge = (text, tone = "") => h("span", { class: `badge ${tone}` }, text);

/**
 * @template {Element} T
 * @param {string} id @param {new () => T} type
 */
export function find(id, type) {
  const element = document.getElementById(id);
  if (element instanceof type) return element;
  throw new Error(`The page has no ${type.name} #${id}`);
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);

/**
 * A screen reader reads a live region out whenever it is set.
 * @param {Element} element
 */
export function setText(element, text = "") {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {unknown} error */
export function messageOf(error) {
  const message = error instanceof Error ? error.message : String(error);
  const runs = runsOf(fromText(message.replace(/^(etcdserver|watchkv): /, "")), false);
  return runs
    .map((run) => run.text)
    .join("")
    .replace(/^./, (first) => first.toUpperCase());
}

/**
 * Shows bytes as text. Escapes are marked, so a backslash in the data cannot pass for one.
 * @param {Bytes} bytes
 */
export function showBytes(bytes, { most = MOST_BYTES, multiline = false } = {}) {
  let end = Math.min(most, bytes.length);
  for (let spare = 3; spare > 0 && /[\x80-\xbf]/.test(bytes.charAt(end)); spare--) end++;
  const shown = h("bdi", { class: "bytes", dir: "ltr" });
  for (const { text, escaped } of runsOf(bytes.slice(0, end), multiline)) {
    shown.append(escaped ? h("span", { class: "escape" }, text) : text);
  }
  if (end < bytes.length) shown.append(h("span", { class: "escape" }, "…"));
  return shown;
}

/**
 * A space at the end is an escape too, or two keys would look the same.
 * @param {Bytes} key
 */
export function showKey(key, most = MOST_BYTES) {
  if (!key.endsWith(" ") || key.length > most) return showBytes(key, { most });
  const shown = showBytes(key.slice(0, -1), { most });
  shown.append(h("span", { class: "escape" }, "\\x20"));
  return shown;
}

/**
 * For a name or a message that someone else chose.
 * @param {string} text
 */
export const showText = (text) => showBytes(fromText(text));

/** @type {WeakMap<Element, string>} */
const sources = new WeakMap();

/**
 * Gives the parent one child for each item. The child of an item that has not changed stays where
 * it is, and so keeps the focus and the selected text.
 * @template T
 * @param {Element} parent @param {T[]} items Plain data. @param {(item: T) => Element} build
 */
export function renderList(parent, items, build) {
  const spare = new Map([...parent.children].map((child) => [sources.get(child), child]));
  const wanted = items.map((item) => {
    const source = JSON.stringify(item);
    const child = spare.get(source) ?? build(item);
    spare.delete(source);
    sources.set(child, source);
    return child;
  });
  const kept = new Set(wanted);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstElementChild;
  for (const child of wanted) {
    if (child === next) next = next.nextElementSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {Element} list A dl. @param {[label: string, value: string, tone?: string][]} facts */
export const renderFacts = (list, facts) =>
  renderList(list, facts, ([label, value, tone = ""]) =>
    h("div", { class: tone }, h("dt", {}, label), h("dd", {}, value)),
  );
