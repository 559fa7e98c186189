// A key's revisions, and the difference between any two of them.

import { call } from "./api.js";
import { fromBase64 } from "./bytes.js";
import { showDiff } from "./diff_view.js";
import { badge, button, fill, h, messageOf, renderList } from "./dom.js";
import { ValueView } from "./value_view.js";

const PAGE_VERSIONS = 50;
const HISTORY = "/watchkv/v1/inspect/history";

export class History {
  #key;
  /** @type {Change[]} */
  #versions = [];
  /** The newest revision of the page, and of the next. Zero: the newest of all; none. */
  #top = "0";
  #next = "0";
  #compacted = "0";
  /** Empty until the user chooses, and so following the newest. */
  #chosen = "";
  #compared = "";

  #list = h("div", { class: "revisions", role: "radiogroup", "aria-label": "Revisions" });
  #newest = button("Newest", () => this.#turnTo("0"), "quiet");
  #older = button("Older", () => this.#turnTo(this.#next), "quiet");
  #title = h("strong");
  /** @type {HTMLSelectElement} */
  #base = h("select", { onchange: () => this.#choose(this.#revision, this.#base.value) });
  #difference = h("div");
  #note = h("span", { class: "muted" });

  element = h(
    "section",
    { class: "history", hidden: true },
    h("div", { class: "heading" }, h("h3", {}, "History"), this.#note, this.#newest, this.#older),
    h(
      "div",
      { class: "history-body" },
      this.#list,
      h(
        "div",
        { class: "panel" },
        h("div", { class: "panel-bar" }, this.#title, h("label", {}, "against ", this.#base)),
        this.#difference,
      ),
    ),
  );

  /** @param {Bytes} key */
  constructor(key) {
    this.#key = btoa(key);
  }

  get #revision() {
    return this.#chosen || this.#versions[0]?.kv.mod_revision;
  }

  async read() {
    const top = this.#top;
    const request = { key: this.#key, revision: top, limit: PAGE_VERSIONS, keys_only: true };
    const reply = await call(HISTORY, request);
    if (top !== this.#top) return;
    this.#versions = reply.versions ?? [];
    this.#next = reply.next_revision ?? "0";
    this.#compacted = reply.compacted_revision ?? "0";
    await this.#render();
  }

  /** @param {Int64} top */
  async #turnTo(top) {
    this.#top = top;
    this.#chosen = this.#base.value = "";
    await this.read().catch((error) => this.#complain(error));
    // The button that had the focus may be gone.
    this.#list.querySelector("input")?.focus();
  }

  /** @param {Int64} revision @param {string} base */
  #choose(revision, base) {
    this.#chosen = revision;
    this.#base.value = base;
    this.#render();
  }

  /** @param {unknown} error */
  #complain(error) {
    this.#compared = "";
    fill(this.#difference, h("p", { class: "notice bad" }, messageOf(error)));
  }

  async #render() {
    this.element.hidden = !this.#versions.length && this.#top === "0";
    this.#newest.hidden = this.#top === "0" && !this.#chosen;
    this.#older.hidden = this.#next === "0";
    this.#note.textContent =
      this.#compacted === "0" ? "" : `Compacted before revision ${this.#compacted}`;
    renderList(this.#list, this.#versions, ({ type, kv: { mod_revision: value } }) =>
      h(
        "label",
        {},
        h("input", {
          type: "radio",
          name: "revision",
          value,
          onchange: () => this.#choose(value, ""),
        }),
        value,
        type ? badge("delete", "bad") : badge("put"),
      ),
    );
    for (const radio of this.#list.querySelectorAll("input")) {
      radio.checked = radio.value === this.#revision;
    }
    const base = this.#base.value;
    const bases = [
      ["", "the one before"],
      ["none", "nothing: whole value"],
      ...this.#versions.map(({ kv }) => [kv.mod_revision, `revision ${kv.mod_revision}`]),
    ];
    if (!bases.some(([value]) => value === base)) bases.push([base, `revision ${base}`]);
    renderList(this.#base, bases, ([value, label]) => h("option", { value }, label));
    this.#base.value = base;
    if (this.#revision)
      await this.#compare(this.#revision, base).catch((error) => this.#complain(error));
  }

  /** @param {Int64} revision @param {string} base */
  async #compare(revision, base) {
    const pair = `${revision} ${base}`;
    if (pair === this.#compared) return;
    this.#compared = pair;
    const [after, before] = await Promise.all([
      this.#versionAt(revision),
      base === "none" ? undefined : this.#versionAt(base || String(BigInt(revision) - 1n)),
    ]);
    if (pair !== this.#compared) return;
    this.#title.textContent = `Revision ${revision}`;
    const isLost = !after || (base !== "none" && !before && (base || after.kv.version !== "1"));
    const value = fromBase64(after?.kv.value);
    const whole = new ValueView();
    if (base === "none" || isLost) whole.show(value);
    fill(
      this.#difference,
      isLost && h("p", { class: "notice" }, "Compaction has removed a side of this comparison."),
      after?.type &&
        h("p", { class: "notice" }, after.expired ? "Its lease expired." : "It was deleted."),
      base === "none" || isLost
        ? after && !after.type && whole.element
        : showDiff(fromBase64(before?.kv.value), value),
    );
  }

  /** @param {Int64} revision @returns {Promise<Change | undefined>} */
  async #versionAt(revision) {
    return (await call(HISTORY, { key: this.#key, revision, limit: 1 })).versions?.[0];
  }
}
