"""Two Patroni nodes, which use the JSON gateway."""

import contextlib
import json

import pytest

from .patroni import Node, workplace

LEADER_KEY = b"/service/test/leader"


@pytest.fixture
def nodes(server, background):
    with workplace() as folder, contextlib.ExitStack() as cleanup:
        yield [
            cleanup.enter_context(contextlib.closing(Node(name, folder, server, background)))
            for name in ("one", "two")
        ]


def write_and_replicate(leader, replica, number):
    leader.await_role("primary")
    insert = f"CREATE TABLE IF NOT EXISTS t (n int); INSERT INTO t VALUES ({number}) RETURNING n"
    leader.wait_for(lambda: leader.sql(insert), "took a write")
    replica.await_role("replica")
    replica.wait_for(lambda: replica.sql("SELECT max(n) FROM t") == [number], "had the row")
    # The row may have come with the base backup. A switchover to a replica that is not yet
    # streaming would fork the history.
    streaming = "SELECT state FROM pg_stat_replication"
    leader.wait_for(lambda: leader.sql(streaming) == ["streaming"], "streamed to its replica")


def test_two_nodes_elect_a_leader_switch_over_and_fail_over(server, client, nodes):
    nodes[0].wait_for(lambda: client.get(LEADER_KEY), "or its peer led")
    first, second = sorted(nodes, key=lambda node: node.name.encode() != client.get(LEADER_KEY))
    write_and_replicate(first, second, 1)

    # The lease outlives the store's crash, so the leader stays, and both watch again.
    term = client.range(LEADER_KEY).kvs[0]
    client = server.restart(kill=True)
    large = {"note": "x" * 500_000}
    first.wait_for(lambda: first.rest("PATCH", "/config", large)[0] == 200, "took a setting")
    second.wait_for(lambda: large["note"].encode() in second.rest("GET", "/config")[1], "saw it")
    assert client.range(LEADER_KEY).kvs[0] == term

    first.patronictl("switchover", "--leader", first.name, "--candidate", second.name, "--force")
    write_and_replicate(second, first, 2)
    members = json.loads(first.patronictl("list", "--format=json"))
    assert {member["Member"]: member["Role"] for member in members} == {
        first.name: "Replica",
        second.name: "Leader",
    }

    term = client.range(LEADER_KEY).kvs[0]
    second.crash()
    first.await_role("primary")
    assert client.get(LEADER_KEY) == first.name.encode()
    assert client.time_to_live(term.lease).TTL == -1
    first.wait_for(lambda: first.sql("INSERT INTO t VALUES (3) RETURNING n"), "took a write")
    assert first.sql("SELECT n FROM t ORDER BY n") == [1, 2, 3]
