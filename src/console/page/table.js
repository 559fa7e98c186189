// A titled table that is refreshed in place.

import { h, messageOf, renderList, setText } from "./dom.js";

/**
 * @template T
 * @typedef {[title: string, cell: (item: T) => import("./dom.js").Child, kind?: "number"]} Column
 */

/** @template T */
export class Table {
  #columns;
  #emptyText;
  #body = h("tbody");
  #note = h("p", { class: "table-note" });

  /** @param {string} title @param {string} about @param {string} emptyText @param {Column<T>[]} columns */
  constructor(title, about, emptyText, columns) {
    this.#columns = columns;
    this.#emptyText = emptyText;
    const heads = columns.map(([name, , kind = ""]) =>
      h("th", { scope: "col", class: kind }, name),
    );
    this.element = h(
      "section",
      { class: "card", "aria-label": title },
      h("div", { class: "heading" }, h("h2", {}, title), h("span", { class: "muted" }, about)),
      h("table", { class: "stacking" }, h("thead", {}, h("tr", {}, ...heads)), this.#body),
      this.#note,
    );
  }

  /** @param {T[]} items */
  show(items, more = false) {
    renderList(this.#body, items, (item) =>
      h(
        "tr",
        {},
        ...this.#columns.map(([name, cell, kind = ""]) =>
          h("td", { class: kind, "data-title": name }, cell(item)),
        ),
      ),
    );
    const cut = `These are the first ${items.length}. Name a key to narrow them down.`;
    setText(this.#note, more ? cut : items.length ? "" : this.#emptyText);
  }

  /** @param {unknown} error */
  complain(error) {
    setText(this.#note, `Not up to date. ${messageOf(error)}`);
  }
}
