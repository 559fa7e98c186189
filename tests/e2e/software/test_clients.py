"""Node's etcd3, Python's etcd3gw, and the one etcdctl command that takes a minute."""

import re
import sys
from pathlib import Path

import pytest
from harness.programs import run
from harness.settings import ROOT

HERE = Path(__file__).parent
NODE_ENV = {"NODE_PATH": str(ROOT / "build/deps/node/node_modules")}


def node_command(server, part):
    return ["node", HERE / "etcd3_user.js", str(server.port), part]


def test_etcdctl_check_perf(client, etcdctl):
    """Its verdicts on speed depend on the machine, so only its errors count."""
    said = etcdctl("check", "perf", "--auto-compact", "--auto-defrag", check=False).stdout
    assert re.search(rb"(PASS|FAIL): Throughput", said) and b"too many errors" not in said
    assert client.hash_kv().compact_revision == client.revision() > 1


@pytest.mark.parametrize("part", ["keys", "leases", "locks", "elections", "large_values"])
def test_node_etcd3(server, part):
    assert run(node_command(server, part), env=NODE_ENV).stdout == b"done\n"


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_node_etcd3_watches_on_through_a_restart(server, client, background, kill):
    follower = background(node_command(server, "follow"), env=NODE_ENV)
    follower.wait_for_lines(1)
    client.put(b"/before")
    follower.wait_for_lines(2)
    client = server.restart(kill=kill)
    client.put(b"/after")
    client.put(b"/end")
    assert follower.wait_for_lines(5) == [b"watching", b"/before", b"/after", b"/end", b"done"]


@pytest.mark.parametrize("part", ["keys", "leases", "locks", "large_values"])
def test_python_etcd3gw(server, part):
    command = [sys.executable, HERE / "etcd3gw_user.py", str(server.port), part]
    assert run(command).stdout == b"done\n"
