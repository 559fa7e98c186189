// Numbers for people.

import { hex } from "./bytes.js";

/**
 * Exact.
 * @param {Int64 | bigint | number | undefined} number
 */
export const count = (number) => BigInt(number ?? 0).toLocaleString("en");

/** @param {Int64 | bigint | number | undefined} number @param {string} noun */
export const countOf = (number, noun) =>
  `${count(number)} ${noun}${BigInt(number ?? 0) === 1n ? "" : "s"}`;

/**
 * Rounded, as in 1.2K.
 * @param {number} number
 */
export const roughly = (number) =>
  number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });

/**
 * As the command line has leases, members and sessions.
 * @param {Int64} id
 */
export const hexId = (id) => BigInt.asUintN(64, BigInt(id)).toString(16);

/** @param {number} amount @param {[unit: string, size: number][]} units Largest first. */
function inLargestUnit(amount, units) {
  const [unit, each] = units.find(([, each]) => amount >= each) ?? units[units.length - 1];
  return `${(amount / each).toLocaleString("en", { maximumFractionDigits: 1 })} ${unit}`;
}

/** @param {Int64 | number | undefined} bytes */
export const size = (bytes) =>
  inLargestUnit(Number(bytes ?? 0), [
    ["GiB", 2 ** 30],
    ["MiB", 2 ** 20],
    ["KiB", 2 ** 10],
    ["B", 1],
  ]);

/** @param {Int64 | number | undefined} ms */
export const duration = (ms) =>
  inLargestUnit(Number(ms ?? 0), [
    ["h", 3_600_000],
    ["min", 60_000],
    ["s", 1000],
    ["ms", 1],
  ]);

/**
 * Sixteen bytes to a line.
 * @param {Bytes} bytes
 */
export const hexDump = (bytes) =>
  (bytes.match(/[^]{1,16}/g) ?? [])
    .map((line, index) => {
      const codes = [...line].map((byte) => hex(byte.charCodeAt(0))).join(" ");
      return `${hex(index * 16, 6)}  ${codes.padEnd(47)}  ${line.replace(/[^ -~]/g, ".")}`;
    })
    .join("\n");
