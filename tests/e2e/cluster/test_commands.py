"""`etcdctl`, `watchkv` and `scripts/run` on a cluster."""

import contextlib
import json
import random
import shlex
import shutil
import signal
import socket

import pytest
from harness.cli import Cli, Etcdctl
from harness.client import Client
from harness.cluster_member import Member, patiently
from harness.protos import etcd
from harness.servers import READY
from harness.settings import ROOT, WATCHKV, wait_until
from test_cli_watch import attach, changes


def records(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_etcdctl_endpoint_and_move_leader(steady, background):
    leader, target, third = steady.roles()
    etcdctl = Etcdctl(third.url, background)
    revision = third.client.put(b"k")
    for member in steady.members:
        member.client.revision()

    def by_endpoint(*command):
        return {row["Endpoint"]: row for row in etcdctl.json("endpoint", *command, "--cluster")}

    for member in steady.members:
        status = by_endpoint("status")[member.url]["Status"]
        assert (status["header"]["member_id"], status["leader"]) == (member.id, leader.id)
        assert status["header"]["revision"] == revision
    hashes = [row["HashKV"]["hash"] for row in by_endpoint("hashkv").values()]
    assert hashes == [third.client.hash_kv().hash] * 3
    assert [row["health"] for row in etcdctl.json("endpoint", "health", "--cluster")] == [True] * 3

    moved = Etcdctl(steady.url, background)("move-leader", f"{target.id:x}")
    assert moved.stdout.decode() == f"Leadership transferred from {leader.id:x} to {target.id:x}\n"
    assert leader.client.status().leader == steady.leader().id == target.id


def test_etcdctl_member_commands(steady, background):
    etcdctl = Etcdctl(steady.roles()[1].url, background)
    new = steady.make_member()
    added = etcdctl("member", "add", new.name, f"--peer-urls={new.peer_url}", "--learner")
    # It prints the new member's settings, as variables.
    words = shlex.split(added.stdout.decode())
    settings = dict(word.split("=", 1) for word in words if word.startswith("ETCD_INITIAL_CLUSTER"))
    [entry] = [m for m in etcdctl.json("member", "list")["members"] if "name" not in m]
    assert (entry["peerURLs"], entry["isLearner"]) == ([new.peer_url], True)
    new.id = entry["ID"]
    new.start(env=settings)
    steady.members.append(new)

    id = f"{new.id:x}"
    wait_until(lambda: etcdctl("member", "promote", id, check=False).returncode == 0, "promotion")
    started = f"{id}, started, {new.name}, {new.peer_url}, {new.url}, false"
    wait_until(lambda: started in etcdctl("member", "list").stdout.decode(), "its name")
    etcdctl("member", "update", id, f"--peer-urls={new.peer_url},{steady.make_member().peer_url}")
    assert len(steady.listed()[new.id].peerURLs) == 2
    etcdctl("member", "remove", id)
    steady.members.pop().dismiss()
    assert len(etcdctl.json("member", "list")["members"]) == 3


def test_watchkv_member_status_and_move_leader(steady, background):
    leader, follower, third = steady.roles()
    cli = Cli(follower.url, background)
    new = steady.make_member()
    add = ["member", "add", new.name, "--peer-urls", new.peer_url, "--learner", "--json"]
    [added] = records(cli(*add))
    new.founding = [flag for flag in added["flags"] if flag.startswith("--initial-cluster")]
    new.id = int(added["id"], 16)
    steady.members.append(new.start())
    wait_until(lambda: steady.listed()[new.id].name, "its name")
    listed = {row["name"]: row["learner"] for row in records(cli("member", "list", "--json"))}
    assert listed == {member.name: member is new for member in steady.members}

    wait_until(lambda: cli("member", "promote", new.name, check=False).returncode == 0, "promotion")
    cli("move-leader", new.name)
    assert steady.leader() is new
    rows = {row["name"]: row for row in records(cli("status", "--cluster", "--json"))}
    assert {name for name, row in rows.items() if row["leader"]} == {new.name} < rows.keys()

    third.kill()
    result = cli("status", "--cluster", "--json", "--timeout=2s", check=False)
    assert result.returncode == 1
    assert [row["name"] for row in records(result) if not row["answered"]] == [third.name]
    cli("member", "remove", third.name)
    assert len(records(cli("status", "--cluster", "--json"))) == 3


@pytest.mark.parametrize("fault", ["kill", "pause", "isolate"])
def test_watches_and_workers_move_when_their_member_fails(cluster, background, fault):
    failing, *rest = cluster.roles()
    cli = Cli(",".join(member.url for member in [failing, *rest]), background)
    cli("observer", "create", "jobs", "/", "--tree")
    every, latest = attach(cli, "/", "--tree"), attach(cli, "/", "--tree", "--mode", "latest")
    sync = attach(cli, "/", "--tree", "--mode", "sync", "--ack-timeout", "60s")
    worker = cli.start("observer", "run", "jobs", "--json", "--", "true")
    cli("put", "/before", "1")
    worker.wait_for_lines(1)

    {"kill": Member.kill, "pause": Member.pause, "isolate": cluster.isolate}[fault](failing)
    writer = cluster.leader(rest)
    for number in range(5):
        last = writer.patient.put(b"/after", b"%d" % number)
        # The write has returned, so the sync watcher has it, or knows that it is out of date.
        assert b'"revision":%d' % last in sync.stdout() or b'"lost"' in sync.stdout()
    for watch in every, latest, sync, worker:
        watch.wait_for(lambda: last in [e["revision"] for e in changes(watch.lines())], "the last")
    assert [event["revision"] for event in changes(every.lines())] == [*range(2, last + 1)]
    # A new command gets past the failed member too.
    assert cli("get", "/after", "--timeout=60s").stdout == b"4"


def free_run_of_ports(count):
    """Gives the first of so many free ports. They are below those that the kernel hands out."""
    while True:
        first = random.SystemRandom().randrange(20_000, 30_000)
        with contextlib.suppress(OSError):
            for port in range(first, first + count):
                socket.create_server(("127.0.0.1", port)).close()
            return first


def test_scripts_run_starts_a_cluster_and_ends_it(tmp_path, background):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "scripts/build").write_text("#!/bin/sh\n")
    (tmp_path / "build/release").mkdir(parents=True)
    (tmp_path / "build/release/watchkv").symlink_to(WATCHKV)
    first = free_run_of_ports(6)
    addresses = [f"127.0.0.1:{first + 2 * n}" for n in range(3)]
    command = [tmp_path / "scripts/run", "--cluster", "3", "--first-port", str(first)]

    for attempt in range(2):
        script = background(command, cwd=tmp_path)
        try:
            script.wait_for(lambda: script.stderr().count(READY) == 3, "three members")
            assert all(address.encode() in script.stdout() for address in addresses)
            for address in addresses:
                with contextlib.closing(Client(address)) as client:
                    patiently(lambda: client.put(address.encode()))
                    found = patiently(lambda: client.range(address.encode()))
                    assert found.kvs[0].version > attempt
                    assert len(client.cluster.MemberList(etcd.MemberListRequest()).members) == 3
        finally:
            script.end(signal.SIGTERM)
        for address in addresses:
            with pytest.raises(ConnectionRefusedError):
                socket.create_connection(address.split(":"))
