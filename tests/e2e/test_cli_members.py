"""`watchkv status`, `member` and `move-leader`, and failing over, against a cluster of real etcd."""

import contextlib
import json
import shlex

import pytest
from harness.cli import Cli, Etcdctl
from harness.cluster import Cluster
from harness.cluster_member import EtcdMember
from harness.copies import failure
from harness.protos import etcd
from harness.settings import TIMEOUT, wait_until

PATIENT = ["--timeout", f"{TIMEOUT}s"]


@pytest.fixture
def three(tmp_path):
    with contextlib.closing(Cluster(tmp_path / "three", 3, kind=EtcdMember)) as cluster:
        yield cluster.start()


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def once_allowed(cli, *arguments):
    """etcd refuses a change until its members have been connected for a while, and in step."""

    def attempt():
        result = cli(*arguments, *PATIENT, check=False)
        assert result.returncode == 0 or b"unhealthy" in result.stderr or b"sync" in result.stderr
        return result.returncode == 0 and result

    return wait_until(attempt, arguments, interval=0.3)


def test_status_of_a_lone_watchkv(server, client, cli):
    client.put(b"k", b"v")
    status = client.status()
    alarm = etcd.AlarmRequest(action="ACTIVATE", memberID=status.leader, alarm="NOSPACE")
    client.maintenance.Alarm(alarm)
    [row] = rows(cli("status", "--json"))
    assert row["version"].startswith("watchkv ") and row["bytes"] > 0
    assert row["index"] >= status.raftIndex
    assert {name: row[name] for name in row if name not in ("version", "bytes", "index")} == {
        "endpoint": server.url,
        "answered": True,
        "id": f"{status.leader:x}",
        "name": "default",
        "learner": False,
        "leader": True,
        "leader_id": f"{status.leader:x}",
        "term": status.raftTerm,
        "revision": 2,
        "alarms": ["NOSPACE"],
        "compacted_revision": 0,
        "keys": 1,
        "watchers": 0,
        "writes": 1,
        "events": 0,
        "errors": [],
    }
    heading, line = (text.split() for text in cli("status").stdout.decode().splitlines())
    assert (heading[3], line[3], line[-1]) == ("ROLE", "leader", "NOSPACE")


def test_a_member_is_added_started_promoted_updated_and_removed(three, background):
    cli = Cli(three.url, background)
    new = three.make_member()
    assert "called m0 already" in failure(
        cli("member", "add", "m0", "--peer-urls", new.peer_url, check=False)
    )
    added = once_allowed(cli, "member", "add", "d", "--peer-urls", new.peer_url, "--learner")
    [waiting] = [row for row in rows(cli("member", "list", "--json")) if not row["started"]]
    assert (waiting["peer_urls"], waiting["learner"]) == ([new.peer_url], True)
    assert waiting["id"].encode() in added.stderr
    assert b"has not been started" in cli("status", "--cluster", check=False).stderr

    new.identity_flags = lambda: shlex.split(added.stdout.decode())
    new.start()
    wait_until(lambda: b" d " in cli("member", "list").stdout, "its name")
    statuses = rows(cli("status", "--cluster", "--json", *PATIENT))
    assert [(row["name"], row["learner"]) for row in statuses][:2] == [("d", True), ("m0", False)]
    assert once_allowed(cli, "member", "promote", "d").stdout.endswith(b" (d)\n")
    assert "only promote a learner" in failure(cli("member", "promote", "d", check=False))
    cli("member", "update", waiting["id"], "--peer-urls", f"{new.peer_url},http://127.0.0.1:1")

    theirs = Etcdctl(three.url, background).json("member", "list")["members"]
    assert {
        (row["id"], row["name"], *row["peer_urls"], *row["client_urls"], row["learner"])
        for row in rows(cli("member", "list", "--json"))
    } == {(f"{m['ID']:x}", m["name"], *m["peerURLs"], *m["clientURLs"], False) for m in theirs}
    assert sorted(len(member["peerURLs"]) for member in theirs) == [1, 1, 1, 2]

    new.kill()
    assert rows(once_allowed(cli, "member", "remove", "d", "--json"))[0]["removed"]
    assert len(three.listed()) == 3
    assert "no member has the id or name d" in failure(cli("member", "remove", "d", check=False))


def test_the_leader_is_moved_and_then_members_fail(three, background):
    _, entry, target = three.roles()
    # The leader is not among the endpoints.
    Cli(entry.url, background)("move-leader", target.name, *PATIENT)
    assert three.leader() is target

    cli = Cli(",".join(m.url for m in [target, *three.others(target)]), background)
    cli("put", "k", "1", *PATIENT)
    target.pause()
    assert cli("get", "k", *PATIENT).stdout == b"1"
    target.kill()
    three.leader()
    cli("put", "k", "2", *PATIENT)
    assert entry.patient.range(b"k").kvs[0].version == 2
    result = cli("status", "--json", *PATIENT, check=False)
    assert result.returncode == 1 and target.address.encode() in result.stderr
    assert [row["answered"] for row in rows(result)] == [False, True, True]
    assert sum(row.get("leader", False) for row in rows(result)) == 1

    three.others(target, entry)[0].kill()
    wait_until(lambda: entry.client.status().leader == 0, "the loss of the quorum")
    assert rows(Cli(entry.url, background)("status", "--json", check=False))[0]["errors"] == [
        "no leader"
    ]
    assert len(rows(cli("member", "list", "--local", "--json", *PATIENT))) == 3
    line = failure(cli("put", "k", "3", "--timeout", "2s", check=False))
    assert "nothing was written" in line and "no leader" in line
