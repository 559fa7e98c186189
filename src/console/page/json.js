// Lays JSON out by its tokens. Parsing and printing it would round numbers and drop repeated names.

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s{}[\],:"]+/g;
const MOST_BYTES = 128 << 10;
const MOST_INDENTS = 32;

/** @typedef {{text: Bytes, kind: "" | "name" | "string" | "literal"}} Token */

/**
 * Gives nothing unless it is an object or an array.
 * @param {Bytes} bytes @returns {Token[] | undefined}
 */
export function layOutJson(bytes) {
  if (bytes.length > MOST_BYTES || !/^\s*[{[]/.test(bytes)) return undefined;
  try {
    JSON.parse(bytes);
  } catch {
    return undefined;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, MOST_INDENTS))}`;
  return [...(bytes.match(TOKENS) ?? [])].map((text, index, all) => {
    if (text === "{" || text === "[") depth++;
    if (text === "}" || text === "]") depth--;
    if (/^[{[,]$/.test(text)) return { text: text + newLine(), kind: "" };
    if (/^[}\]]$/.test(text)) return { text: newLine() + text, kind: "" };
    if (text === ":") return { text: ": ", kind: "" };
    if (text[0] === '"') return { text, kind: all[index + 1] === ":" ? "name" : "string" };
    return { text, kind: /^[{[]/.test(text) ? "" : "literal" };
  });
}
