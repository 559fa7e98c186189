"""Watchers are each member's own; sessions and observers are the cluster's."""

import json

from delivery.sync import Session, start
from harness import ops
from harness.cli import Cli
from harness.model import tree
from harness.settings import wait_until


def of_type(result, kind):
    return [row for row in map(json.loads, result.stdout.splitlines()) if row["type"] == kind]


def test_any_member_tells_of_the_whole_cluster_and_a_lone_one_of_itself(cluster, background):
    leader, follower, third = cluster.roles()
    cli = Cli(third.url, background)
    cli("observer", "create", "jobs", "/t", "--tree")
    session = Session(follower.client, tree(b"/t")).synced()
    third.client.watch_stream().attach(b"/t/k")
    puts = [start(leader.client, ops.put(b"/t/k")) for _ in range(3)]

    for member in cluster.members:
        [held] = member.client.sessions().sessions
        assert (held.id, held.held_changes, held.waiting_writers) == (session.id, 1, 2)
        assert [event.kv.version for event in member.client.history(b"/t/k").versions] == [1]
        listed = member.client.watchers()
        assert (listed.member_id, len(listed.watchers)) == (member.id, member is not leader)

    result = cli("watchers", "--json")
    modes = {row["member"]: row["mode"] for row in of_type(result, "watcher")}
    assert modes == {follower.name: "sync", third.name: "every"}
    assert of_type(result, "session")[0]["address"] == follower.client.watchers().watchers[0].address
    assert of_type(result, "observer")[0]["backlog"] == 1
    status = map(json.loads, cli("status", "--cluster", "--json").stdout.splitlines())
    assert {row["name"]: (row["watchers"], row["keys"]) for row in status} == {
        member.name: (member is not leader, 1) for member in cluster.members
    }
    session.detach()
    assert all(put.result() for put in puts)

    leader.kill()
    follower.kill()
    wait_until(lambda: third.client.stats().leader_id == 0, "the loss of the quorum")
    result = cli("watchers", "--json", "--timeout=2s", check=False)
    assert result.returncode == 1 and f"member {leader.name}: ".encode() in result.stderr
    assert [row["member"] for row in of_type(result, "watcher")] == [third.name]
    assert b"sessions and observers: " in result.stderr
