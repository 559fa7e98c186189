// The key tree on the screen, as an ARIA tree.

import { h, renderList, showKey } from "./dom.js";
import { countOf, count } from "./format.js";

/**
 * @typedef {object} Row
 * @property {"key" | "folder" | "earlier" | "later"} kind The last two turn a folder's page.
 * @property {Bytes} path
 * @property {Bytes} parent
 * @property {number} level
 * @property {string} [note]
 * @property {Int64} [revision]
 * @property {boolean} [open]
 */
/**
 * @typedef {object} Actions
 * @property {(job: Promise<unknown>) => Promise<void>} attempt Sees a change of the tree through.
 * @property {(key: Bytes) => void} select
 * @property {(prefix: Bytes) => void} typeAhead
 */

const ROWS_IN_A_LEAP = 15;

/** @param {Pick<Row, "kind" | "path">} row */
const idOf = ({ kind, path }) => `${kind}:${btoa(path)}`;

export class TreeView {
  #element;
  #tree;
  #actions;
  /** @type {Row[]} */
  #rows = [];
  #activeId = "";
  #selectedId = "";

  /** @param {HTMLElement} element @param {import("./tree.js").Tree} tree @param {Actions} actions */
  constructor(element, tree, actions) {
    this.#element = element;
    this.#tree = tree;
    this.#actions = actions;
    element.addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** The folder that the cursor is on, or in. */
  get currentFolder() {
    const row = this.#rows[this.#activeIndex()];
    return row?.kind === "folder" ? row.path : (row?.parent ?? "/");
  }

  /** @param {Bytes | undefined} key */
  markSelected(key) {
    this.#selectedId = key === undefined ? "" : idOf({ kind: "key", path: key });
    this.#markRows();
  }

  /** @param {import("./listing.js").Entry} entry */
  moveToEntry({ path, isFolder }) {
    this.#moveTo({ kind: isFolder ? "folder" : "key", path });
  }

  render() {
    const place = this.#activeIndex();
    const before = new Map(this.#rows.map((row) => [idOf(row), row.revision]));
    const newest = this.#rows.reduce((most, { revision = "0" }) => {
      return BigInt(revision) > most ? BigInt(revision) : most;
    }, 0n);
    const parents = new Set(this.#rows.map((row) => row.parent));
    this.#rows = this.#rowsOf("", 1);
    renderList(this.#element, this.#rows, (row) => {
      const isNews = before.has(idOf(row))
        ? before.get(idOf(row)) !== row.revision
        : parents.has(row.parent) && BigInt(row.revision ?? 0) > newest;
      return this.#build(row, isNews);
    });
    if (this.#activeIndex() < 0) {
      const heir = this.#rows[Math.max(0, place)] ?? this.#rows.at(-1);
      this.#activeId = heir ? idOf(heir) : "";
    }
    this.#markRows();
  }

  /** @param {Bytes} parent @param {number} level @returns {Row[]} */
  #rowsOf(parent, level) {
    const page = this.#tree.folder(parent)?.page;
    if (!page) return [];
    /** @type {(kind: "earlier" | "later", keys: bigint) => Row[]} */
    const pager = (kind, keys) =>
      keys ? [{ kind, path: parent, parent, level, note: countOf(keys, `${kind} key`) }] : [];
    const rows = page.entries.flatMap(({ path, isFolder, revision }) => {
      if (!isFolder) return /** @type {Row} */ ({ kind: "key", path, parent, level, revision });
      const folder = this.#tree.folder(path);
      const note = folder && (folder.page ? count(folder.page.total) : "…");
      /** @type {Row} */
      const row = { kind: "folder", path, parent, level, note, open: !!folder };
      return [row, ...this.#rowsOf(path, level + 1)];
    });
    return [...pager("earlier", page.before), ...rows, ...pager("later", page.after)];
  }

  /** @param {Row} row @param {boolean} isNews */
  #build(row, isNews) {
    const name = row.path.slice(row.parent.length);
    const isPager = row.kind === "earlier" || row.kind === "later";
    const item = h(
      "div",
      {
        id: idOf(row),
        role: "treeitem",
        class: `${row.kind}${isNews ? " news" : ""}`,
        "aria-level": row.level,
        "aria-expanded": row.kind === "folder" && String(row.open),
        onclick: () => this.#activate(row),
      },
      h(
        "span",
        { class: "name" },
        isPager ? row.note : name ? showKey(name) : h("i", {}, "no name"),
      ),
      !isPager && row.note && h("span", { class: "note" }, row.note),
    );
    item.style.setProperty("--level", String(row.level - 1));
    return item;
  }

  #activeIndex() {
    return this.#rows.findIndex((row) => idOf(row) === this.#activeId);
  }

  #markRows() {
    for (const item of this.#element.children) {
      item.classList.toggle("active", item.id === this.#activeId);
      item.ariaSelected = String(item.id === this.#selectedId);
    }
    this.#element.setAttribute("aria-activedescendant", this.#activeId);
  }

  /** @param {Pick<Row, "kind" | "path"> | undefined} row */
  #moveTo(row) {
    if (!row) return;
    this.#activeId = idOf(row);
    this.#markRows();
    document.getElementById(this.#activeId)?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Row} row */
  async #activate(row) {
    this.#moveTo(row);
    const { kind, path } = row;
    if (kind === "key") return this.#actions.select(path);
    if (row.open) return this.#actions.attempt(Promise.resolve(this.#tree.close(path)));
    if (kind === "folder") return this.#actions.attempt(this.#tree.openThrough(path));
    await this.#actions.attempt(this.#tree.turnPage(path, kind));
    const entry = this.#tree.folder(path)?.page?.entries.at(kind === "later" ? 0 : -1);
    if (entry) this.moveToEntry(entry);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const index = this.#activeIndex();
    const row = this.#rows[index];
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
    /** @param {number} rows */
    const step = (rows) => () =>
      this.#moveTo(this.#rows[Math.max(0, index + rows)] ?? this.#rows.at(-1));
    const activate = () => this.#activate(row);
    const toParent = () => row.parent && this.#moveTo({ kind: "folder", path: row.parent });
    /** @type {Record<string, () => unknown>} */
    const moves = {
      ArrowDown: step(1),
      ArrowUp: step(-1),
      PageDown: step(ROWS_IN_A_LEAP),
      PageUp: step(-ROWS_IN_A_LEAP),
      Home: step(-index),
      End: step(this.#rows.length),
      ArrowRight: row.open ? step(1) : () => row.kind === "folder" && activate(),
      ArrowLeft: row.open ? activate : toParent,
      Enter: activate,
      " ": activate,
    };
    const move = moves[event.key];
    if (move) {
      event.preventDefault();
      move();
    } else if (event.key.length === 1 && event.key !== "/") {
      // The character lands in the box that this gives the focus to.
      this.#actions.typeAhead(row.parent);
    }
  }
}
