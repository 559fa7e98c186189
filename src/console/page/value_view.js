// A value, to be read as text, JSON or hexadecimal.

import { isBinary, toArray } from "./bytes.js";
import { button, fill, h, showBytes } from "./dom.js";
import { hexDump, size } from "./format.js";
import { layOutJson } from "./json.js";

const MOST_SHOWN_BYTES = 128 << 10;

/** @param {Bytes} value */
function download(value) {
  const href = URL.createObjectURL(
    new Blob([toArray(value)], { type: "application/octet-stream" }),
  );
  h("a", { href, download: "value" }).click();
  URL.revokeObjectURL(href);
}

export class ValueView {
  #body = h("pre", { class: "value", tabindex: 0, role: "group", "aria-label": "Value" });
  #note = h("span", { class: "muted" });
  #formats = ["Text", "JSON", "Hex"].map((name) =>
    button(name, () => {
      this.#preferred = name;
      this.#render();
    }),
  );
  /** @type {Bytes | undefined} */
  #value;
  #preferred = "";

  element = h(
    "div",
    { class: "panel" },
    h(
      "div",
      { class: "panel-bar" },
      h("div", { class: "segments", role: "group", "aria-label": "Show as" }, ...this.#formats),
      this.#note,
      button("Download", () => download(this.#value ?? ""), "quiet"),
    ),
    this.#body,
  );

  /** @param {Bytes} value */
  show(value) {
    if (value === this.#value) return;
    this.#value = value;
    this.#render();
  }

  #render() {
    const value = this.#value ?? "";
    const shown = value.slice(0, MOST_SHOWN_BYTES);
    const json = layOutJson(value);
    const natural = json ? "JSON" : isBinary(value) ? "Hex" : "Text";
    const format = this.#preferred === "JSON" ? natural : this.#preferred || natural;
    for (const choice of this.#formats) {
      choice.ariaPressed = String(choice.textContent === format);
      choice.hidden = choice.textContent === "JSON" && !json;
    }
    this.#note.textContent =
      shown === value
        ? size(value.length)
        : `The first ${size(shown.length)} of ${size(value.length)}`;
    this.#body.classList.toggle("unwrapped", format === "Hex");
    const whole = { most: MOST_SHOWN_BYTES, multiline: true };
    if (!value) return fill(this.#body, h("i", {}, "empty"));
    if (format === "Hex") return fill(this.#body, hexDump(shown));
    if (format === "Text" || !json) return fill(this.#body, showBytes(value, whole));
    fill(this.#body);
    for (const { text, kind } of json) {
      this.#body.append(kind ? h("span", { class: `json-${kind}` }, showBytes(text, whole)) : text);
    }
  }
}
