"""The Feed, Watchers and Cluster views."""

import pytest
from harness.web import b64, call
from selenium.webdriver import Keys

pytestmark = pytest.mark.software

VALUES = "#feed-rows td:last-child"


def sessions(server):
    return call(server.port, "/watchkv/v1/inspect/sessions", {}).get("sessions", [])


def test_the_feed_is_bounded_and_pauses_without_a_gap(page, server, client):
    page.open(server, "#feed").select("#feed-kind", "glob")
    page.fill("#feed-pattern", "/a/*", Keys.ENTER)
    page.expect("#feed-state", "Live")
    client.put(b"/a/b/c", b"not selected")
    client.put(b"/a/b", b"<b>1</b>")
    page.expect(VALUES, "<b>1</b>")

    page.push("Pause")
    client.put(b"/a/b", b"2")
    page.expect("#feed-state", "Paused")
    page.push("Resume")
    page.expect(VALUES, "2", "<b>1</b>")

    client.put_many((b"/a/%d" % n, b"%d" % n) for n in range(500))
    page.expect(VALUES, *map(str, range(499, 299, -1)))
    page.expect_within("#feed-count", "502 events")


def test_the_feed_is_not_live_while_the_server_hangs(page, make_cluster):
    [member] = make_cluster(1).start().members
    page.open(member, "#feed").push("Watch")
    page.expect("#feed-state", "Live")
    member.pause()
    page.expect("#connection", "Disconnected")
    assert page.texts("#feed-state") == ["Connecting"]
    member.resume()
    member.connect().put(b"/a", b"1")
    page.expect(VALUES, "1")


def test_a_sync_feed_acknowledges_and_lets_go(page, server, client):
    page.open(server, "#feed").select("#feed-mode", "sync: writers wait")
    page.expect_within("#feed-sync-warning", "waits")
    page.push("Watch")
    page.expect("#feed-state", "Live")
    [session] = sessions(server)
    client.put(b"/a", b"1")
    client.put(b"/a", b"2")
    page.expect(VALUES, "2", "1")
    assert [each["id"] for each in sessions(server)] == [session["id"]]
    page.push("Keys")
    page.wait(lambda: not sessions(server), "the end of the session")


def test_watchers_holders_and_backlogs(page, server, client, cli):
    watches = [
        client.native_watch({"tree": {"path": b"/held"}}, mode="SYNC", ack_timeout_ms=60_000),
        client.native_watch({"glob": b"/<i>/*"}, mode="LATEST"),
    ]
    for watch in watches:
        next(watch)
    cli("observer", "create", "thumbs", "/photos", "--tree")
    client.put_many((b"/photos/%d" % n, b"") for n in range(3))
    for value in "12":
        cli.start("put", "/held/k", value, "--timeout=60s")

    def column(table, title):
        return f"[aria-label='{table}'] [data-title='{title}']"

    page.open(server, "#watchers").expect_within(column("Watchers", "Selects"), "glob /<i>/*")
    page.expect(column("Sync sessions", "State"), "holding writers")
    page.expect(column("Sync sessions", "Held keys"), "/held/k 1 waiting")
    page.expect(column("Durable observers", "Backlog"), "3")
    page.fill("#watchers-key", "/held/k", Keys.ENTER)
    page.expect(column("Watchers", "Selects"), "tree /held")


def test_members_leader_and_rates(page, make_cluster):
    cluster = make_cluster(3).start()
    leader, follower, _ = cluster.roles()
    page.open(follower, "#cluster")
    page.wait(lambda: len(page.texts("[data-title=Role]")) == 3, "three members")
    page.wait(
        lambda: page.texts("tr:has(.accent) [data-title=ID]") == [f"{cluster.leader().id:x}"],
        "the leader's mark",
    )

    def shows_writes():
        call(leader.port, "/v3/kv/put", {"key": b64(b"k")})
        return page.texts("[aria-label=Writes] strong") not in (["0"], ["–"])

    page.wait(shows_writes, "a rate of writes")
    for other in cluster.others(follower):
        other.kill()
    page.expect("#connection", "No leader")
