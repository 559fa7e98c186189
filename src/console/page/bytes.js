// Between bytes and text, with nothing lost either way.

/** Controls, and what is invisible or reorders its neighbours. Stray bytes are surrogates here. */
const UNSAFE = /([\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}])/u;
/** A well-formed UTF-8 sequence beyond ASCII, or else one stray byte. */
const NON_ASCII = new RegExp(
  String.raw`[\xc2-\xdf][\x80-\xbf]` +
    String.raw`|(?:\xe0[\xa0-\xbf]|\xed[\x80-\x9f]|[\xe1-\xec\xee\xef][\x80-\xbf])[\x80-\xbf]` +
    String.raw`|(?:\xf0[\x90-\xbf]|\xf4[\x80-\x8f]|[\xf1-\xf3][\x80-\xbf])[\x80-\xbf]{2}` +
    String.raw`|[\x80-\xff]`,
  "g",
);
const STRAY_BASE = 0xdc00;
const NAMED = Object.entries({ "\\n": "\n", "\\r": "\r", "\\t": "\t", "\\\\": "\\" });

/** @param {Base64 | undefined} base64 @returns {Bytes} */
export const fromBase64 = (base64) => atob(base64 ?? "");

/** @param {Bytes} bytes */
export const toArray = (bytes) => Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));

/** @param {string} text @returns {Bytes} */
export const fromText = (text) =>
  text.replace(/[^\0-\x7f]/gu, (each) => String.fromCharCode(...new TextEncoder().encode(each)));

/**
 * TextDecoder would turn every stray byte into the same character.
 * @param {Bytes} bytes
 */
function decode(bytes) {
  return bytes.replace(NON_ASCII, (sequence) =>
    sequence.length === 1
      ? String.fromCharCode(STRAY_BASE + sequence.charCodeAt(0))
      : decodeURIComponent([...sequence].map((byte) => `%${hex(byte.charCodeAt(0))}`).join("")),
  );
}

/** @param {number} number */
export const hex = (number, digits = 2) => number.toString(16).padStart(digits, "0");

/** @param {string} character */
function escapeOne(character) {
  const named = NAMED.find(([, meaning]) => meaning === character);
  if (named) return named[0];
  const code = character.codePointAt(0) ?? 0;
  if (code < 0x80) return `\\x${hex(code)}`;
  return /\p{Cs}/u.test(character) ? `\\x${hex(code - STRAY_BASE)}` : `\\u{${hex(code)}}`;
}

/**
 * Cuts bytes into runs of plain text and runs of escapes.
 * @param {Bytes} bytes
 * @param {boolean} multiline Newlines and tabs are plain.
 */
export function runsOf(bytes, multiline) {
  /** @type {{text: string, escaped: boolean}[]} */
  const runs = [];
  for (const [index, piece] of decode(bytes).split(UNSAFE).entries()) {
    const escaped = index % 2 === 1 && !(multiline && (piece === "\n" || piece === "\t"));
    const text = escaped ? escapeOne(piece) : piece;
    const last = runs.at(-1);
    if (last?.escaped === escaped) last.text += text;
    else if (text) runs.push({ text, escaped });
  }
  return runs;
}

/** @param {Bytes} bytes */
export const isBinary = (bytes) => /[\0\p{Cs}]/u.test(decode(bytes));

/**
 * Gives nothing unless a text box would show it all, and give the same bytes back.
 * @param {Bytes} bytes
 */
export function toPlainText(bytes) {
  const text = decode(bytes);
  return UNSAFE.test(text.replace(/[\n\t]/g, "")) ? undefined : text;
}

/** @param {Bytes} bytes */
export const toEscaped = (bytes, multiline = false) =>
  runsOf(bytes, multiline)
    .map(({ text, escaped }) => (escaped ? text : text.replaceAll("\\", "\\\\")))
    .join("");

/** @param {string} text @returns {Bytes} */
export function fromEscaped(text) {
  const escapes = /\\(?:x([\da-fA-F]{2})|u\{([\da-fA-F]{1,5}|10[\da-fA-F]{4})\}|[^]?)/g;
  return fromText(text).replace(escapes, (whole, byte, code) => {
    if (byte) return String.fromCharCode(parseInt(byte, 16));
    if (code) return fromText(String.fromCodePoint(parseInt(code, 16)));
    const named = NAMED.find(([escape]) => escape === whole);
    if (named) return named[1];
    throw new Error(String.raw`A backslash must begin \\, \n, \r, \t, \xFF or \u{202E}.`);
  });
}
