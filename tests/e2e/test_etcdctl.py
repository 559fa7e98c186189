"""Every etcdctl command for one node. Those for users and roles are in auth/.

test_lock_election.py has more of `lock` and `elect`, and software/ has the slow `check perf`.
"""

import hashlib
import re
import signal

import pytest
from harness import errors
from harness.protos import etcd
from harness.settings import MIB, wait_until


def test_put_get_and_del(etcdctl):
    assert etcdctl("put", "/a/1", "one").stdout == b"OK\n"
    assert etcdctl("put", "/a/1", "uno", "--prev-kv").stdout == b"OK\n/a/1\none\n"
    etcdctl("put", "/a/2", stdin=b"two")
    assert etcdctl("get", "/a/", "--prefix").stdout == b"/a/1\nuno\n/a/2\ntwo\n"
    assert etcdctl("get", "/a/1", "--rev=2", "--print-value-only").stdout == b"one\n"
    newest = etcdctl("get", "", "--from-key", "--sort-by=MODIFY", "--order=DESCEND", "--limit=1")
    assert newest.stdout == b"/a/2\ntwo\n"
    assert etcdctl.json("get", "/a/1")["header"]["revision"] == 4
    assert etcdctl("del", "/a/", "--prefix").stdout == b"2\n"
    assert etcdctl("get", "/a/1").stdout == b""


def test_txn(etcdctl):
    etcdctl("put", "k", "old")
    script = b'value("k") = "old"\n\nput k new\n\nget k\n\n'
    assert etcdctl("txn", stdin=script).stdout.split() == [b"SUCCESS", b"OK"]
    assert etcdctl("txn", stdin=script).stdout.split() == [b"FAILURE", b"k", b"new"]


def test_compaction(etcdctl):
    for value in "123":
        etcdctl("put", "k", value)
    assert etcdctl("compaction", "3", "--physical").stdout == b"compacted revision 3\n"
    for arguments, (_, text) in [
        (["get", "k", "--rev=2"], errors.COMPACTED),
        (["watch", "k", "--rev=2"], errors.COMPACTED),
        (["compaction", "3"], errors.COMPACTED),
        (["compaction", "9"], errors.FUTURE),
    ]:
        result = etcdctl(*arguments, check=False)
        assert result.returncode and text.encode() in result.stderr


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_watch_goes_on_through_a_restart(server, client, etcdctl, kill):
    client.put(b"/a/1", b"one")
    watch = etcdctl.start("watch", "/a/", "--prefix", "--rev=2")
    watch.wait_for_lines(3)
    client.put(b"/b", b"unseen")
    client.put(b"/a/2", b"two")
    watch.wait_for_lines(6)
    server.restart(kill=kill).delete(b"/a/1")
    assert watch.wait_for_lines(9) == b"PUT,/a/1,one,PUT,/a/2,two,DELETE,/a/1,".split(b",")


def test_watch_on_large_values(client, etcdctl):
    values = [b"%d" % number * MIB for number in range(6)]
    for value in values:
        client.put(b"k", value)
    assert etcdctl.start("watch", "k", "--rev=2").wait_for_lines(18)[2::3] == values


def test_lease(client, etcdctl):
    granted = etcdctl("lease", "grant", "600").stdout.decode()
    lease = re.fullmatch(r"lease (\w{16}) granted with TTL\(600s\)\n", granted)[1]
    etcdctl("put", "k", "v", f"--lease={lease}")

    def said(*arguments):
        return etcdctl("lease", *arguments).stdout.decode().replace(lease, "ID")

    assert said("list") == "found 1 leases\nID\n"
    left = r"lease ID granted with TTL\(600s\), remaining\(\d+s\), attached keys\(\[k\]\)\n"
    assert re.fullmatch(left, said("timetolive", lease, "--keys"))
    assert said("keep-alive", lease, "--once") == "lease ID keepalived with TTL(600)\n"
    assert said("revoke", lease) == "lease ID revoked\n"
    assert said("timetolive", lease) == "lease ID already expired\n"
    assert client.get(b"k") is None
    again = etcdctl("lease", "revoke", lease, check=False)
    assert again.returncode and errors.LEASE_NOT_FOUND[1].encode() in again.stderr


def test_lease_keep_alive_goes_on_through_a_restart_until_the_lease_ends(server, client, etcdctl):
    lease = client.grant(6)
    keeper = etcdctl.start("lease", "keep-alive", f"{lease:x}")
    keeper.wait_for_lines(1)
    client = server.restart(kill=True)
    assert keeper.wait_for_lines(len(keeper.lines()) + 1)[-1].endswith(b"keepalived with TTL(6)")
    client.revoke(lease)
    assert keeper.wait() == 0 and keeper.lines()[-1].endswith(b"expired or revoked.")


def test_lock_runs_a_command_and_lets_go(client, etcdctl):
    said = etcdctl("lock", "job", "--", "printenv", "ETCD_LOCK_KEY", "ETCD_LOCK_REV").stdout
    key, revision = said.split()
    assert client.get(key, revision=int(revision)) == b"" and client.get(key) is None


def test_elect(etcdctl):
    first = etcdctl.start("elect", "boss", "one")
    assert first.wait_for_lines(2)[1] == b"one"
    second = etcdctl.start("elect", "boss", "two")
    wait_until(lambda: etcdctl.json("get", "boss/", "--prefix")["count"] == 2, "two candidates")
    assert not second.lines() and first.end(signal.SIGINT) == 0
    assert second.wait_for_lines(2)[1] == b"two"


@pytest.mark.parametrize("cluster", [[], ["--cluster"]], ids=["endpoints", "cluster"])
def test_endpoint_and_defrag(server, client, etcdctl, cluster):
    client.put(b"k")
    [health] = etcdctl.json("endpoint", "health", *cluster)
    assert (health["endpoint"], health["health"]) == (server.url, True)
    [status] = etcdctl.json("endpoint", "status", *cluster)
    assert status["Status"]["leader"] == client.status().leader
    assert b" true " in etcdctl("endpoint", "status", "--write-out=table", *cluster).stdout
    hashed = etcdctl("endpoint", "hashkv", *cluster).stdout.decode()
    assert hashed.strip().split(", ")[:2] == [server.url, str(client.hash_kv().hash)]
    finished = f"Finished defragmenting etcd member[{server.url}]"
    assert etcdctl("defrag", *cluster).stdout.decode().startswith(finished)


def test_alarm(client, etcdctl):
    assert etcdctl("alarm", "list").stdout == b""
    member = client.status().leader
    client.maintenance.Alarm(etcd.AlarmRequest(action="ACTIVATE", alarm="NOSPACE", memberID=member))
    line = b"memberID:%d alarm:NOSPACE \n" % member
    assert etcdctl("alarm", "list").stdout == line
    unhealthy = etcdctl("endpoint", "health", check=False)
    assert unhealthy.returncode and b"NOSPACE" in unhealthy.stderr
    assert etcdctl("alarm", "disarm").stdout == line
    assert etcdctl("put", "k", "v").stdout == b"OK\n"


def test_member_list_and_move_leader(server, client, etcdctl):
    member = f"{client.status().leader:x}"
    listed = etcdctl("member", "list").stdout.decode().strip().split(", ")
    assert listed[:3] + listed[4:] == [member, "started", "default", server.url, "false"]
    moved = etcdctl("move-leader", member).stdout.decode()
    assert moved.split() == ["Leadership", "transferred", "from", member, "to", member]


def test_member_update(server, client, etcdctl):
    etcdctl("member", "update", f"{client.status().leader:x}", "--peer-urls=http://127.0.0.1:1")
    server.restart(kill=True)
    assert etcdctl.json("member", "list")["members"][0]["peerURLs"] == ["http://127.0.0.1:1"]


def test_a_lone_member_cannot_be_removed_or_promoted(client, etcdctl):
    member = f"{client.status().leader:x}"
    for arguments, text in [
        (["remove", "1"], b"etcdserver: member not found"),
        (["remove", member], b"etcdserver: re-configuration failed due to not enough started"),
        (["promote", member], b"etcdserver: can only promote a learner member"),
    ]:
        result = etcdctl("member", *arguments, check=False)
        assert result.returncode and text in result.stderr


def test_snapshot_save(client, etcdctl, tmp_path):
    client.put(b"k", b"v")
    etcdctl("snapshot", "save", tmp_path / "backup")
    saved = (tmp_path / "backup").read_bytes()
    assert len(saved) % 512 == 32 and saved[-32:] == hashlib.sha256(saved[:-32]).digest()


def test_make_mirror_copies_and_follows(make_server, client, etcdctl):
    target = make_server().start()
    mirror = target.connect()
    client.put_many((b"/a/%04d" % number, b"v") for number in range(1100))
    client.put(b"/b")
    copier = etcdctl.start("make-mirror", "--prefix=/a/", "--dest-prefix=/z/", target.url)
    copier.wait_for(lambda: mirror.get(b"/z/1099"), "the copy")
    client.delete(b"/a/0000")
    copier.wait_for(lambda: mirror.get(b"/z/0000") is None, "the delete")
    assert mirror.range(b"/", b"0", count_only=True).count == 1099


def test_check_datascale(client, etcdctl):
    said = etcdctl("check", "datascale", "--load=s", "--auto-compact", "--auto-defrag").stdout
    assert b"PASS: Approximate system memory used" in said
    assert client.revision() == 1 + 10_000 + 1
