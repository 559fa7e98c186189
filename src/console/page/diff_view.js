// The difference between two values, on the screen.

import { isBinary } from "./bytes.js";
import { commonEnds, diffLines } from "./diff.js";
import { h, showBytes } from "./dom.js";
import { countOf, hexDump } from "./format.js";
import { layOutJson } from "./json.js";

/** @typedef {import("./diff.js").DiffLine} DiffLine */

const CONTEXT_LINES = 3;
const MOST_LINES = 1000;
const MOST_LINE_BYTES = 1000;

/**
 * Chooses the form in which the two are best compared.
 * @param {Bytes[]} values
 */
function linesOf(...values) {
  const json = values.map(
    (value) =>
      value &&
      layOutJson(value)
        ?.map(({ text }) => text)
        .join(""),
  );
  // Laid out, values that differ only in their spaces would look the same.
  const isJson = !json.includes(undefined) && (json[0] !== json[1] || values[0] === values[1]);
  const texts = isJson ? json : values.some(isBinary) ? values.map(hexDump) : values;
  return texts.map((text) => (text ? text.split("\n") : []));
}

/**
 * The line that this one replaces or is replaced by.
 * @param {DiffLine[]} lines
 * @param {number} at
 */
function counterpartOf(lines, at) {
  const { kind } = lines[at];
  const step = kind === "removed" ? 1 : -1;
  const other = lines[at + step];
  const isOneForOne = lines[at - step]?.kind !== kind && lines[at + 2 * step]?.kind !== other?.kind;
  const opposite = kind === "removed" ? "added" : "removed";
  return kind !== "same" && other?.kind === opposite && isOneForOne ? other.text : undefined;
}

/**
 * Marks the words that differ, and keeps them in sight.
 * @param {Bytes} text
 * @param {Bytes} other
 */
function showChange(text, other) {
  const [words, others] = [text, other].map((line) => line.split(/([^\w\x80-\xff])/));
  const { head, tail } = commonEnds(words, others);
  const before = words.slice(0, head).join("");
  const lead = before.slice(-MOST_LINE_BYTES / 4);
  const cut = { most: MOST_LINE_BYTES };
  return [
    lead !== before && h("span", { class: "escape" }, "…"),
    showBytes(lead),
    h("mark", {}, showBytes(words.slice(head, words.length - tail).join(""), cut)),
    showBytes(words.slice(words.length - tail).join("")),
  ];
}

/**
 * A key that does not exist counts as empty.
 * @param {Bytes} before
 * @param {Bytes} after
 */
export function showDiff(before, after) {
  const view = h("div", { class: "diff", tabindex: 0, role: "group", "aria-label": "Difference" });
  /** @param {string} text */
  const addGap = (text) => view.append(h("div", { class: "gap" }, text));
  if (before === after) {
    addGap("The values are the same.");
    return view;
  }
  const [a, b] = linesOf(before, after);
  const lines = diffLines(a, b);
  let skipped = 0;
  for (const [at, { kind, text }] of lines.entries()) {
    const near = lines.slice(Math.max(0, at - CONTEXT_LINES), at + CONTEXT_LINES + 1);
    if (near.every((line) => line.kind === "same")) {
      skipped++;
      continue;
    }
    if (skipped) addGap(countOf(skipped, "unchanged line"));
    skipped = 0;
    if (view.childElementCount >= MOST_LINES) {
      addGap(`${countOf(lines.length - at, "more line")}, not shown`);
      break;
    }
    const other = counterpartOf(lines, at);
    const content =
      other === undefined
        ? [showBytes(text, { most: MOST_LINE_BYTES, multiline: true })]
        : showChange(text, other);
    view.append(h(kind === "same" ? "div" : kind === "added" ? "ins" : "del", {}, ...content));
  }
  if (skipped) addGap(countOf(skipped, "unchanged line"));
  return view;
}
