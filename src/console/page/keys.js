// The Keys view: the tree, and beside it the chosen key.

import { findReadableKeys, permissionsStamp } from "./access.js";
import { credentials } from "./api.js";
import { fromEscaped, toEscaped } from "./bytes.js";
import { fill, find, h, messageOf, part, setText } from "./dom.js";
import { Editor } from "./editor.js";
import { Follower } from "./follower.js";
import { KeyPane } from "./key_pane.js";
import { addressOf } from "./location.js";
import { ALL_KEYS } from "./ranges.js";
import { repeat, sleep } from "./tasks.js";
import { Tree } from "./tree.js";
import { TreeView } from "./tree_view.js";

const PERMISSIONS_CHECK_MS = 3000;

const jump = find("jump", HTMLInputElement);
const problem = part("tree-problem");
const place = part("key-pane");
const welcome = part("welcome");

/** @type {KeyPane | undefined} */
let pane;
/** Panes with an open editor, which is still there when the user comes back. */
const drafts = /** @type {Map<Bytes, KeyPane>} */ (new Map());
/** @type {Editor | undefined} */
let newKey;
/**
 * A key that the address named, and the tree has yet to open the way to.
 * @type {Bytes | undefined}
 */
let toReveal;
let isFirstRun = true;

const tree = new Tree(() => {
  view.render();
  part("no-keys").hidden = tree.folder("")?.page?.total !== 0n;
});
const follower = new Follower(() => [...tree.shown(), ...(pane ? [pane] : [])]);
const view = new TreeView(part("tree"), tree, {
  attempt,
  select,
  typeAhead(prefix) {
    jump.value = toEscaped(prefix);
    jump.focus();
  },
});

/** @param {unknown} error */
const complain = (error) => setText(problem, messageOf(error));

/** @param {Promise<unknown>} job */
async function attempt(job) {
  await job.then(() => setText(problem), complain);
  follower.reconsider();
}

/** @param {Bytes | undefined} key */
function showPane(key) {
  if (pane?.editor) drafts.set(pane.key, pane);
  pane = key === undefined ? undefined : (drafts.get(key) ?? new KeyPane(key));
  if (pane) drafts.delete(pane.key);
  fill(place, pane?.element ?? welcome);
  view.markSelected(key);
}

/** @param {Bytes} key */
function select(key) {
  if (pane?.key !== key) history.pushState(null, "", addressOf("keys", key));
  showPane(key);
  if (pane) attempt(pane.read());
}

/** @param {Bytes} target */
async function reveal(target) {
  const nearest = await tree.reveal(target);
  if (nearest) view.moveToEntry(nearest);
  return nearest;
}

/** @param {string} text */
async function jumpTo(text) {
  const target = fromEscaped(text);
  const nearest = await reveal(target);
  if (nearest?.path === target && !nearest.isFolder) select(target);
  if (!nearest?.path.startsWith(target)) throw new Error("No key begins with that.");
  part("tree").focus();
}

function beginNewKey() {
  newKey ??= new Editor(view.currentFolder, undefined, (savedKey) => {
    newKey = undefined;
    showPane(undefined);
    part("tree").focus();
    if (savedKey) location.hash = addressOf("keys", savedKey);
  });
  history.pushState(null, "", "#keys");
  showPane(undefined);
  fill(place, h("div", { class: "stack" }, h("h2", {}, "New key"), newKey.element));
  newKey.focus();
}

/**
 * Goes on until the user's permissions change.
 * @param {AbortSignal} signal
 */
async function followKeys(signal) {
  const stamp = await permissionsStamp(signal);
  const readable = await findReadableKeys(signal);
  part("certificate-form").hidden = !!readable;
  tree.readable = readable ?? [];
  part("partial").hidden =
    !readable || (readable[0]?.begin === ALL_KEYS.begin && readable[0].end === ALL_KEYS.end);
  if (isFirstRun && readable) await tree.openThrough("").catch(complain);
  isFirstRun &&= !readable;
  if (toReveal !== undefined) await reveal(toReveal).catch(complain);
  toReveal = undefined;
  const awaitNewPermissions = async () => {
    do await sleep(PERMISSIONS_CHECK_MS, signal);
    while (stamp === (await permissionsStamp(signal)));
  };
  await Promise.race([
    follower.follow(tree.readable, signal, () => setText(problem)),
    awaitNewPermissions(),
  ]);
}

/** @param {AbortSignal} signal */
async function run(signal) {
  await repeat(signal, followKeys, (error) => {
    complain(error);
    // A name that the server does not take for the certificate's is asked for again.
    if (!credentials.token() && isFirstRun && credentials.user()) credentials.set("", "");
  });
}

/** @param {Bytes | undefined} key */
function goTo(key) {
  toReveal = key;
  if (key !== undefined && key !== pane?.key) showPane(key);
}

part("jump-form").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(jumpTo(jump.value));
});
jump.addEventListener("keydown", (event) => {
  if (event.key === "Escape" || event.key === "ArrowDown") part("tree").focus();
});
part("new-key").addEventListener("click", beginNewKey);
part("certificate-form").addEventListener("submit", (event) => {
  event.preventDefault();
  credentials.set(find("certificate-user", HTMLInputElement).value, "");
});
addEventListener("beforeunload", (event) => {
  const editors = [newKey, ...[pane, ...drafts.values()].map((each) => each?.editor)];
  if (editors.some((editor) => editor?.hasChanges)) event.preventDefault();
});

/** @type {import("./main.js").View} */
export const keys = { run, goTo };
