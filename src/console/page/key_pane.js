// One key: its value, facts and history, and the buttons that change it.

import { Code, call, hasCode } from "./api.js";
import { fromBase64 } from "./bytes.js";
import { button, fill, h, messageOf, renderFacts, showKey } from "./dom.js";
import { Editor } from "./editor.js";
import { count, hexId } from "./format.js";
import { History } from "./history.js";
import { addressOf } from "./location.js";
import { onlyKey } from "./ranges.js";
import { ValueView } from "./value_view.js";
import { deleteIfUnchanged } from "./writes.js";

const MOST_TITLE_BYTES = 4096;

export class KeyPane {
  revision = 0n;
  /** @type {Editor | undefined} */
  editor;
  /** @type {KeyValue | undefined} */
  #kv;
  #readsBegun = 0;
  #readShown = 0;
  #history;
  #value = new ValueView();
  #facts = h("dl", { class: "facts" });
  #message = h("div", { role: "alert" });
  #absence = h("p", { class: "notice", hidden: true }, "This key does not exist.");
  #editorPlace = h("div");
  #edit = button("Edit", () => this.#beginEditing());
  #delete = button("Delete", () => this.#askToDelete());

  /** @param {Bytes} key */
  constructor(key) {
    this.key = key;
    this.range = onlyKey(key);
    this.#history = new History(key);
    this.#edit.hidden = this.#delete.hidden = this.#value.element.hidden = true;
    this.element = h(
      "div",
      { class: "stack" },
      h(
        "div",
        { class: "heading" },
        h("h2", { tabindex: -1 }, showKey(key, MOST_TITLE_BYTES)),
        h(
          "div",
          { class: "actions" },
          h("a", { class: "button quiet", href: addressOf("watchers", key) }, "Who watches it"),
          this.#edit,
          this.#delete,
        ),
      ),
      this.#message,
      this.#facts,
      this.#absence,
      this.#value.element,
      this.#editorPlace,
      this.#history.element,
    );
  }

  async read() {
    const turn = ++this.#readsBegun;
    try {
      const { header, kvs } = await call("/v3/kv/range", { key: btoa(this.key) });
      if (turn < this.#readShown) return;
      this.#readShown = turn;
      if (!this.revision) fill(this.#message);
      this.revision = BigInt(header.revision);
      this.#kv = kvs?.[0];
      this.#render();
      await this.#history.read();
    } catch (error) {
      if (!hasCode(error, Code.PERMISSION_DENIED)) throw error;
      this.revision = 0n;
      this.#kv = undefined;
      this.#history.element.hidden = true;
      this.#render();
      this.#complain("You may not read this key.");
    }
  }

  #render() {
    const kv = this.#kv;
    this.#edit.textContent = kv ? "Edit" : "Create";
    this.#edit.hidden = !!this.editor || !this.revision;
    this.#absence.hidden = !!kv || !this.revision;
    this.#delete.hidden = this.#value.element.hidden = !kv || !!this.editor;
    this.#facts.hidden = !kv;
    if (!kv) return;
    this.#value.show(fromBase64(kv.value));
    renderFacts(this.#facts, [
      ["Revision", kv.mod_revision],
      ["Created at", kv.create_revision ?? ""],
      ["Version", count(kv.version)],
      ["Lease", kv.lease ? hexId(kv.lease) : "none"],
    ]);
  }

  /** @param {string} text */
  #complain(text) {
    fill(this.#message, h("p", { class: "notice bad" }, text));
  }

  /** After a write of the user's own. */
  async #readAgain() {
    await this.read().catch((error) => this.#complain(messageOf(error)));
    this.#edit.focus();
  }

  #beginEditing() {
    this.editor = new Editor(this.key, this.#kv, async (savedKey) => {
      if (savedKey) await this.#readAgain();
      this.editor = undefined;
      fill(this.#editorPlace);
      this.#render();
      this.#edit.focus();
      if (savedKey && savedKey !== this.key) location.hash = addressOf("keys", savedKey);
    });
    fill(this.#message);
    fill(this.#editorPlace, this.editor.element);
    this.#render();
    this.editor.focus();
  }

  #askToDelete() {
    const seen = this.#kv;
    if (!seen) return;
    const dismiss = () => {
      fill(this.#message);
      this.#delete.focus();
    };
    const keep = button("Keep it", dismiss);
    const confirm = button(
      `Delete revision ${seen.mod_revision}`,
      () => this.#deleteIf(seen),
      "danger",
    );
    const question = h("div", { class: "notice warn actions" }, "Delete this key?", confirm, keep);
    question.addEventListener("keydown", (event) => event.key === "Escape" && dismiss());
    fill(this.#message, question);
    keep.focus();
  }

  /** @param {KeyValue} seen */
  async #deleteIf(seen) {
    fill(this.#message);
    try {
      const { current } = await deleteIfUnchanged(this.key, seen);
      if (current)
        this.#complain(`Not deleted: it was written at revision ${current.mod_revision}.`);
    } catch (error) {
      this.#complain(messageOf(error));
    }
    await this.#readAgain();
  }
}
