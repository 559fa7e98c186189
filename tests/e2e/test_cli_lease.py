"""`watchkv lease`, and leases in put, get and watch."""

import json
import os
import re
import signal
import subprocess

import pytest
from harness.programs import run
from harness.settings import ETCDCTL, TIMEOUT, WATCHKV, wait_until

# Seconds. A lease that is being renewed outlasts a busy machine's pauses and a restart.
SAFE_TTL = 15


def grant(cli, ttl="1h"):
    return cli("lease", "grant", ttl).stdout.decode().removesuffix("\n")


def as_json(cli, *arguments):
    return [json.loads(line) for line in cli(*arguments, "--json").stdout.splitlines()]


def keep_alive(cli, *arguments):
    keeper = cli.start("lease", "keep-alive", *arguments)
    keeper.wait_for_lines(1)
    return keeper


def test_grant_put_show_list_and_revoke(cli, client):
    lease = grant(cli, "1h30m")
    assert re.fullmatch("[0-9a-f]{16}", lease) and client.lease_ids() == [int(lease, 16)]
    put = cli("put", "/b", "v", "--lease", lease)
    assert put.stdout.decode() == f"OK (revision 2, lease {lease})\n"
    client.put(b"/a\xff\n", lease=int(lease, 16))
    client.put(b"/free")
    assert [kv.get("lease") for kv in as_json(cli, "get", "/", "--tree")] == [lease, lease, None]

    [shown] = as_json(cli, "lease", "show", lease)
    assert 0 < shown.pop("remaining") <= 5400
    assert shown.pop("keys") == [{"key_base64": "L2H/Cg=="}, {"key": "/b"}]
    assert shown == {"lease": lease, "ttl": 5400}
    head, *keys = cli("lease", "show", lease).stdout.decode().splitlines()
    assert re.fullmatch(rf"{lease} has \w+ left of 1h30m", head) and keys == [r"  /a\xff\n", "  /b"]
    assert as_json(cli, "lease", "list") == [{"lease": lease}]

    assert as_json(cli, "lease", "revoke", lease) == [{"lease": lease, "revision": 5}]
    assert client.get(b"/b") is None and cli("lease", "list").stdout == b""


@pytest.mark.parametrize("number", [0x1F, 2**63 - 1, -0x1F])
def test_ids_are_etcdctls(cli, client, server, number):
    client.grant(lease=number)
    theirs = run([ETCDCTL, "--endpoints", server.url, "lease", "list"]).stdout.split()[-1]
    assert cli("lease", "list").stdout == theirs + b"\n"
    cli("lease", "revoke", "--", theirs)
    assert client.lease_ids() == []


@pytest.mark.parametrize("ttl, seconds", [("90", 90), ("2500ms", 3), ("1s", 2)])
def test_a_ttl_is_never_rounded_down(cli, ttl, seconds):
    assert as_json(cli, "lease", "grant", ttl)[0]["ttl"] == seconds


def test_a_key_with_a_ttl_expires_and_the_watch_says_so(cli, client):
    watch = cli.start("watch", "/", "--prefix", "--json", "--deletes-only", "--count", "2")
    watch.wait_for_lines(1)
    client.put(b"/plain")
    client.delete(b"/plain")
    [put] = as_json(cli, "put", "/brief", "v", "--ttl", "3s")
    assert (put["revision"], put["ttl"]) == (4, 3)
    assert watch.wait() == 0
    assert [json.loads(line) for line in watch.lines()[1:]] == [
        {"type": "delete", "key": "/plain", "revision": 3},
        {"type": "delete", "key": "/brief", "revision": 5, "expired": True},
    ]


@pytest.mark.parametrize("key, more", [("k", ["--if-rev", "9"]), ("", [])])
def test_a_put_that_fails_leaves_no_lease(cli, client, key, more):
    assert cli("put", key, "v", "--ttl", "1h", *more, check=False).returncode == 1
    assert client.lease_ids() == []


@pytest.mark.parametrize(
    "line",
    ["put k v --lease"]
    + [f"lease {action}" for action in ("show", "revoke", "keep-alive", "keep-alive --once")],
)
def test_a_missing_lease_is_a_failure(cli, line):
    result = cli(*line.split(), "1f", check=False)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"lease not found" in result.stderr


@pytest.mark.parametrize(
    "line, cause",
    [
        ("lease", "subcommand"),
        ("lease grant", "TTL"),
        ("lease grant 0", "TTL: expected"),
        ("lease grant inf", "TTL: expected"),
        ("lease show xyz", "hexadecimal"),
        ("lease show 10000000000000000", "hexadecimal"),
        ("lease keep-alive 1 --once --revoke", "--once"),
        ("put k v --lease 0", "--lease"),
        ("put k v --ttl soon", "--ttl"),
        ("put k v --ttl 1s --lease 1", "--ttl"),
    ],
)
def test_a_mistake_is_named(cli, line, cause):
    result = cli(*line.split(), check=False)
    [message] = result.stderr.decode().splitlines()
    assert result.returncode == 2 and cause in message


def test_keep_alive_outlasts_the_ttl_and_a_restart_and_leaves_the_lease(cli, server):
    kept = grant(cli, str(SAFE_TTL))
    keeper = keep_alive(cli, kept)
    unkept = server.connect().grant(SAFE_TTL + 1)
    client = server.restart(kill=True)
    wait_until(lambda: unkept not in client.lease_ids(), "the other lease's end", interval=0.2)
    assert keeper.end(signal.SIGTERM) == 0
    assert as_json(cli, "lease", "keep-alive", kept, "--once") == [{"lease": kept, "ttl": SAFE_TTL}]


def test_keep_alive_can_revoke_at_the_end(cli, client):
    assert keep_alive(cli, grant(cli), "--revoke").end(signal.SIGINT) == 0
    assert client.lease_ids() == []


def test_keep_alive_fails_when_the_server_stays_away(cli, server):
    lease = grant(cli, "4s")
    keeper = keep_alive(cli, lease)
    server.kill()
    assert keeper.wait() == 1
    assert f"lease {lease}: lost: the lease was not renewed" in keeper.stderr().decode()


def test_keep_alive_outlasts_its_reader(cli, server, client):
    kept = grant(cli, "6s")
    reader, writer = os.pipe()
    os.close(reader)
    command = [WATCHKV, "lease", "keep-alive", kept, "--endpoints", server.url]
    with subprocess.Popen(command, stdout=writer) as keeper:
        os.close(writer)
        try:
            unkept = client.grant(8)
            wait_until(lambda: unkept not in client.lease_ids(), "another's end", interval=0.2)
            assert keeper.poll() is None and len(client.lease_ids()) == 1
        finally:
            keeper.terminate()
        assert keeper.wait(TIMEOUT) == 0
