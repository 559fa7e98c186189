// The form that creates or edits one key.

import { Code, hasCode } from "./api.js";
import { fromBase64, fromEscaped, fromText, isBinary, toEscaped, toPlainText } from "./bytes.js";
import { showDiff } from "./diff_view.js";
import { button, fill, h, messageOf } from "./dom.js";
import { putIfUnchanged } from "./writes.js";

/**
 * Each gives back exactly the bytes that it was given, or declines to show them.
 * @type {Record<string, {show: (value: Bytes) => string | undefined, read: (text: string) => Bytes}>}
 */
const FORMATS = {
  Text: { show: toPlainText, read: fromText },
  Escaped: { show: (value) => toEscaped(value, true), read: fromEscaped },
  Base64: { show: (value) => btoa(value), read: readBase64 },
};

/** @param {string} text */
function readBase64(text) {
  try {
    return atob(text);
  } catch {
    throw new Error("This is not valid base64.");
  }
}

export class Editor {
  #seen;
  #onClose;
  #format = "";
  #saving = false;
  #key = h("input", { name: "key", required: true, autocomplete: "off", spellcheck: "false" });
  #text = h("textarea", { name: "value", rows: 12, spellcheck: "false", "aria-label": "Value" });
  #hint = h("span", { class: "muted" });
  #problem = h("div", { role: "alert" });
  #formats = Object.keys(FORMATS).map((name) => button(name, () => this.#convertTo(name)));

  /**
   * @param {Bytes} key For a new key, what to begin its name with.
   * @param {KeyValue | undefined} seen What is being edited. Nothing for a new key.
   * @param {(savedKey?: Bytes) => void} onClose
   */
  constructor(key, seen, onClose) {
    this.#seen = seen;
    this.#onClose = onClose;
    this.#key.value = toEscaped(key);
    this.#key.addEventListener("input", () => fill(this.#problem));
    const value = fromBase64(seen?.value);
    if (!this.#show("Text", value)) this.#show(isBinary(value) ? "Base64" : "Escaped", value);
    this.element = h(
      "form",
      { class: "editor" },
      !seen && h("label", { class: "field" }, "Key", this.#key),
      h(
        "div",
        { class: "panel" },
        h(
          "div",
          { class: "panel-bar" },
          h("div", { class: "segments", role: "group", "aria-label": "Edit as" }, ...this.#formats),
          this.#hint,
        ),
        this.#text,
      ),
      this.#problem,
      h(
        "div",
        { class: "actions" },
        h("button", { class: "primary" }, seen ? "Save" : "Create"),
        button("Cancel", () => onClose()),
        h(
          "span",
          { class: "muted" },
          seen
            ? `Only if it is still at revision ${seen.mod_revision}`
            : "Only if it does not exist",
        ),
      ),
    );
    this.element.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#save(this.#seen);
    });
    this.element.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) this.element.requestSubmit();
      if (event.key === "Escape" && !this.hasChanges) onClose();
    });
  }

  get hasChanges() {
    return this.#text.value !== FORMATS[this.#format].show(fromBase64(this.#seen?.value));
  }

  focus() {
    (this.#seen ? this.#text : this.#key).focus();
  }

  /** @param {string} format @param {Bytes} value */
  #show(format, value) {
    const text = FORMATS[format].show(value);
    if (text === undefined) return false;
    this.#format = format;
    this.#text.value = text;
    for (const choice of this.#formats) choice.ariaPressed = String(choice.textContent === format);
    this.#hint.textContent = format === "Escaped" ? String.raw`\\  \r  \xFF  \u{202E}` : "";
    return true;
  }

  /** @param {string} format */
  #convertTo(format) {
    fill(this.#problem);
    try {
      if (this.#show(format, FORMATS[this.#format].read(this.#text.value))) return;
      this.#complain("This value has bytes that plain text would hide or change.");
    } catch (error) {
      this.#complain(messageOf(error));
    }
  }

  /** @param {string} message */
  #complain(message) {
    fill(this.#problem, h("p", { class: "notice bad" }, message));
  }

  /** @param {KeyValue | undefined} seen */
  async #save(seen) {
    if (this.#saving) return;
    this.#saving = this.#text.readOnly = true;
    fill(this.#problem, h("p", { class: "muted" }, "Saving…"));
    try {
      const key = fromEscaped(this.#key.value);
      const value = FORMATS[this.#format].read(this.#text.value);
      const { done, current } = await putIfUnchanged(key, seen, value);
      // The second case is a retry of a save whose answer was lost.
      if (done || (current && fromBase64(current.value) === value)) this.#onClose(key);
      else this.#showConflict(current, value);
    } catch (error) {
      const doubt = hasCode(error, Code.UNAVAILABLE)
        ? ". It may have been saved; it is safe to try again."
        : "";
      this.#complain(messageOf(error) + doubt);
    }
    this.#saving = this.#text.readOnly = false;
  }

  /** @param {KeyValue | undefined} current @param {Bytes} value */
  #showConflict(current, value) {
    const news = current
      ? `Not saved: this key was written at revision ${current.mod_revision}. ` +
        "Saving your text over it would make these changes:"
      : "Not saved: this key has been deleted.";
    const insist = current ? `Overwrite revision ${current.mod_revision}` : "Create it again";
    fill(
      this.#problem,
      h(
        "div",
        { class: "notice warn conflict" },
        h("p", {}, news),
        current && h("div", { class: "panel" }, showDiff(fromBase64(current.value), value)),
        button(insist, () => this.#save(current), "danger"),
      ),
    );
  }
}
