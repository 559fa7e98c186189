// The Cluster view: members, leader, and the rates of writes and events.

import { call } from "./api.js";
import { RateChart } from "./chart.js";
import { badge, h, part, renderFacts, renderList, showText } from "./dom.js";
import { count, hexId, size } from "./format.js";
import { Table } from "./table.js";
import { repeat } from "./tasks.js";

const writes = new RateChart("Writes", "Keys put or deleted, through any member");
const events = new RateChart("Events", "Sent to this member's watchers");

/** @type {Stats | undefined} */
let stats;
/** @type {Replies["/v3/maintenance/status"] | undefined} */
let status;

/** @param {string[]} urls */
const showUrls = (urls = []) => h("div", { class: "lines" }, ...urls.map(showText));

/** @type {Table<Member & {isLeader: boolean, isHere: boolean}>} */
const membersTable = new Table("Members", "", "", [
  [
    "Name",
    ({ name, isHere }) =>
      h(
        "span",
        {},
        name ? showText(name) : h("i", {}, "not started"),
        " ",
        isHere && badge("this one"),
      ),
  ],
  [
    "Role",
    ({ isLeader, isLearner }) =>
      isLeader ? badge("leader", "accent") : badge(isLearner ? "learner" : "follower"),
  ],
  ["ID", ({ ID }) => showText(hexId(ID))],
  ["Client URLs", ({ clientURLs }) => showUrls(clientURLs)],
  ["Peer URLs", ({ peerURLs }) => showUrls(peerURLs)],
]);

function showFacts() {
  if (!stats || !status) return;
  renderFacts(part("cluster-facts"), [
    ["Keys", count(stats.keys)],
    ["Revision", count(stats.revision)],
    ["Compacted", stats.compacted_revision ? count(stats.compacted_revision) : "never"],
    ["Watchers", count(stats.watchers)],
    ["On disk", size(status.dbSize)],
    ["Raft term", count(status.raftTerm)],
    ["Version", status.watchkvVersion],
  ]);
  renderList(part("alarms"), status.errors ?? [], (text) =>
    h("p", { class: "notice bad" }, showText(text)),
  );
}

/** @param {AbortSignal} signal */
async function readMembers(signal) {
  const members = (await call("/v3/cluster/member/list", {}, { signal })).members ?? [];
  members.sort((a, b) => (a.name ?? "").localeCompare(b.name ?? ""));
  membersTable.show(
    members.map((member) => ({
      ...member,
      isLeader: member.ID === stats?.leader_id,
      isHere: member.ID === stats?.member_id,
    })),
  );
  status = await call("/v3/maintenance/status", {}, { signal });
  showFacts();
}

part("charts").append(writes.element, events.element);
part("cluster-view").append(membersTable.element);

/** @type {import("./main.js").View} */
export const cluster = {
  run: (signal) => repeat(signal, readMembers, (error) => membersTable.complain(error)),
  onStats(newest) {
    stats = newest;
    writes.add(Number(stats.unix_ms), BigInt(stats.writes ?? 0));
    events.add(Number(stats.unix_ms), BigInt(stats.events ?? 0));
    showFacts();
  },
};
