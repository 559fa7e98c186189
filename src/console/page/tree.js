// Which folders are open, and the one page of each that is in memory.

import { entryFor, readPage, startOfPageBefore } from "./listing.js";
import { contains } from "./ranges.js";

/** @typedef {import("./ranges.js").KeyRange} KeyRange */

const MOST_OPEN_FOLDERS = 64;

class Folder {
  /** @type {import("./listing.js").Page | undefined} */
  page;
  revision = 0n;
  #tree;
  #readsBegun = 0;
  #readShown = 0;

  /** @param {Tree} tree @param {Bytes} path */
  constructor(tree, path) {
    this.#tree = tree;
    this.path = path;
    this.start = path;
  }

  get range() {
    return this.page?.range ?? { begin: this.path, end: this.path };
  }

  async read() {
    const turn = ++this.#readsBegun;
    const page = await readPage(this.path, this.start, this.#tree.readable);
    if (turn < this.#readShown) return;
    this.#readShown = turn;
    this.page = page;
    this.revision = page.revision;
    this.#tree.onChange();
  }
}

export class Tree {
  /** @type {KeyRange[]} */
  readable = [];
  /** The least recently opened first. The root's path is empty, and it is always open. */
  #open = new Map([["", new Folder(this, "")]]);

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
  }

  /**
   * If it is open.
   * @param {Bytes} path
   */
  folder(path) {
    return this.#open.get(path);
  }

  /**
   * The open folders that are on their parents' pages.
   * @returns {Folder[]}
   */
  shown(path = "") {
    const folder = this.folder(path);
    if (!folder) return [];
    const inner = (folder.page?.entries ?? []).filter((entry) => entry.isFolder);
    return [folder, ...inner.flatMap((entry) => this.shown(entry.path))];
  }

  /** @param {Bytes} path */
  async open(path) {
    const folder = this.folder(path) ?? new Folder(this, path);
    this.#open.delete(path);
    if (this.#open.size >= MOST_OPEN_FOLDERS) {
      const spare = [...this.#open.keys()].find((other) => !path.startsWith(other));
      if (spare === undefined)
        throw new Error(`The tree shows ${MOST_OPEN_FOLDERS} levels at most.`);
      this.close(spare);
    }
    this.#open.set(path, folder);
    this.onChange();
    await folder.read();
    return folder;
  }

  /**
   * Opens a folder, and goes on while there is nothing to choose.
   * @param {Bytes} path
   */
  async openThrough(path) {
    const [only, second] = (await this.open(path)).page?.entries ?? [];
    if (only?.isFolder && !second) await this.openThrough(only.path);
    else if (!path && this.folder("")?.page?.entries.some((entry) => entry.path === "/")) {
      await this.openThrough("/");
    }
  }

  /** @param {Bytes} path */
  close(path) {
    for (const other of this.#open.keys()) if (other.startsWith(path)) this.#open.delete(other);
    this.onChange();
  }

  /** @param {Bytes} path @param {"earlier" | "later"} direction */
  async turnPage(path, direction) {
    const folder = this.folder(path);
    if (!folder) return;
    const { begin, end } = folder.range;
    folder.start =
      direction === "later" ? end : await startOfPageBefore(path, begin, this.readable);
    await folder.read();
  }

  /**
   * Opens the way to a key or a prefix, and gives the nearest entry: the key's if it exists.
   * @param {Bytes} target
   */
  async reveal(target) {
    for (let path = ""; ;) {
      const folder = await this.open(path);
      const wanted = entryFor(path, target);
      if (!contains(folder.range, wanted.path)) {
        folder.start = wanted.path;
        await folder.read();
      }
      const entries = folder.page?.entries ?? [];
      const nearest = entries.find((entry) => entry.path >= wanted.path) ?? entries.at(-1);
      if (!wanted.isFolder || nearest?.path !== wanted.path) return nearest;
      path = wanted.path;
    }
  }
}
