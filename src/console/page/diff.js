// The difference between two lists of lines.

/** @typedef {{kind: "same" | "removed" | "added", text: string}} DiffLine */

/** Past this, what lies between the common beginning and end counts as replaced whole. */
const MOST_CELLS = 4_000_000;

/** @param {DiffLine["kind"]} kind @param {string[]} lines @returns {DiffLine[]} */
const all = (kind, lines) => lines.map((text) => ({ kind, text }));

/**
 * How much two sequences share at their beginning, and then at their end.
 * @param {string[] | string} a @param {string[] | string} b
 */
export function commonEnds(a, b) {
  const most = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}

/**
 * By the longest common subsequence.
 * @param {string[]} a
 * @param {string[]} b
 */
function align(a, b) {
  const width = b.length + 1;
  if ((a.length + 1) * width > MOST_CELLS) return [...all("removed", a), ...all("added", b)];
  // At i * width + j: how many lines a.slice(i) and b.slice(j) share.
  const shared = new Uint16Array((a.length + 1) * width);
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1, at = i * width + j; j >= 0; j--, at--) {
      shared[at] =
        a[i] === b[j] ? shared[at + width + 1] + 1 : Math.max(shared[at + width], shared[at + 1]);
    }
  }
  /** @type {DiffLine[]} */
  const lines = [];
  let [i, j] = [0, 0];
  while (i < a.length && j < b.length) {
    if (a[i] === b[j]) {
      lines.push({ kind: "same", text: a[i++] });
      j++;
    } else if (shared[(i + 1) * width + j] >= shared[i * width + j + 1]) {
      lines.push({ kind: "removed", text: a[i++] });
    } else {
      lines.push({ kind: "added", text: b[j++] });
    }
  }
  return [...lines, ...all("removed", a.slice(i)), ...all("added", b.slice(j))];
}

/** @param {string[]} before @param {string[]} after */
export function diffLines(before, after) {
  const { head, tail } = commonEnds(before, after);
  return [
    ...all("same", before.slice(0, head)),
    ...align(before.slice(head, before.length - tail), after.slice(head, after.length - tail)),
    ...all("same", before.slice(before.length - tail)),
  ];
}
