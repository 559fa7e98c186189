"""etcd's Maintenance service, MemberList, the quota and automatic compaction."""

import os
import random
import time
from pathlib import Path

import grpc
import pytest
from grpc import StatusCode
from harness import errors, ops
from harness.client import refused
from harness.programs import run
from harness.protos import etcd, lock
from harness.settings import KIB, MIB, wait_until

NOSPACE, CORRUPT = 1, 2


def alarm(client, action="GET", kind=0, member=0):
    request = etcd.AlarmRequest(action=action, alarm=kind, memberID=member)
    return sorted((one.memberID, one.alarm) for one in client.maintenance.Alarm(request).alarms)


def noise(size):
    """Gives bytes that do not compress."""
    return random.Random(size).randbytes(size)


def fill(client, value_size, most):
    """Writes until there is no space. Gives how many keys fitted."""
    with refused(*errors.NO_SPACE):
        for number in range(most):
            client.put(b"/fill/%04d" % number, noise(value_size))
    return number


def free_the_space(client):
    client.compact(client.delete(b"/fill/", b"/fill0").header.revision)
    # The values that the newest compacted revision replaced are still kept.
    client.compact(client.delete(b"last").header.revision)
    client.maintenance.Defragment(etcd.DefragmentRequest())


def test_status_names_the_member_as_leader_and_follows_the_log(server, client):
    before = client.status()
    assert before.version == "3.7.0" and before.watchkvVersion
    assert before.leader == before.header.member_id != 0
    assert before.raftTerm == before.header.raft_term != 0
    assert before.dbSize >= before.dbSizeInUse > 0
    assert not before.errors and not before.isLearner
    client.put(b"k", noise(MIB))
    after = client.status()
    assert after.raftIndex >= after.raftAppliedIndex > before.raftAppliedIndex
    assert after.dbSizeInUse >= before.dbSizeInUse + MIB and after.header.revision == 2
    again = server.restart(kill=True).status()
    assert (again.leader, again.header.cluster_id) == (before.leader, before.header.cluster_id)
    assert again.raftIndex >= after.raftIndex and again.dbSizeInUse == after.dbSizeInUse


def test_member_list_has_the_name_and_the_advertised_urls(make_server):
    urls = ["http://127.0.0.1:1", "http://127.0.0.1:2"]
    named = make_server("--name=first", f"--advertise-client-urls={','.join(urls)}").start()
    listed = named.connect().cluster.MemberList(etcd.MemberListRequest(linearizable=True))
    [member] = listed.members
    assert (member.ID, member.name, member.clientURLs) == (listed.header.member_id, "first", urls)
    assert member.peerURLs and not member.isLearner


def test_member_list_falls_back_on_the_url_listened_on(server, client):
    assert client.cluster.MemberList(etcd.MemberListRequest()).members[0].clientURLs == [server.url]


def test_a_lone_member_hands_over_only_to_itself(client):
    client.maintenance.MoveLeader(etcd.MoveLeaderRequest(targetID=client.status().leader))
    with refused(StatusCode.FAILED_PRECONDITION, "etcdserver: bad leader transferee"):
        client.maintenance.MoveLeader(etcd.MoveLeaderRequest(targetID=1))


def test_an_alarm_stays_until_each_member_that_has_it_is_disarmed(server, client):
    assert alarm(client) == alarm(client, "DEACTIVATE", NOSPACE, 1) == []
    for member in (1, 1, 2):
        assert alarm(client, "ACTIVATE", NOSPACE, member) == [(member, NOSPACE)]
    client = server.restart(kill=True)
    assert alarm(client) == alarm(client, kind=NOSPACE) == [(1, NOSPACE), (2, NOSPACE)]
    assert alarm(client, kind=CORRUPT) == []
    assert sorted(client.status().errors) == [f"memberID:{n} alarm:NOSPACE " for n in (1, 2)]
    assert alarm(client, "DEACTIVATE", NOSPACE, 1) == [(1, NOSPACE)]
    with refused(*errors.NO_SPACE):
        client.put(b"k")
    alarm(client, "DEACTIVATE", NOSPACE, 2)
    assert client.put(b"k") == 2
    assert alarm(server.restart(kill=True)) == []


def test_nospace_refuses_only_what_could_take_space(client):
    lease, brief = client.grant(), client.grant(2)
    client.put(b"expiring", lease=brief)
    client.txn(ops.put(b"a"), ops.put(b"b"), ops.put(b"c", lease=lease))
    alarm(client, "ACTIVATE", NOSPACE)
    for grow in (
        lambda: client.put(b"a"),
        lambda: client.txn(failure=[ops.txn(ops.put(b"a"))]),
        client.grant,
    ):
        with refused(*errors.NO_SPACE):
            grow()
    with refused(StatusCode.UNKNOWN, errors.NO_SPACE[1]):
        client.locks.Lock(lock.LockRequest(name=b"n", lease=lease))
    stream = client.watch_stream()
    stream.attach(ops.ALL, ops.ALL, start_revision=2, filters=["NOPUT"])
    assert client.get(b"a") == b"" and client.renew(lease) > 0
    client.delete(b"a")
    client.txn(ops.get(b"a"), ops.delete(b"b"))
    client.revoke(lease)
    assert {event.kv.key for event in stream.read_events(4)} == {b"a", b"b", b"c", b"expiring"}
    client.compact(client.revision())


def test_the_corrupt_alarm_refuses_every_write(client):
    alarm(client, "ACTIVATE", CORRUPT)
    for write in (lambda: client.put(b"a"), lambda: client.delete(b"a"), client.grant):
        with refused(*errors.CORRUPT):
            write()
    alarm(client, "DEACTIVATE", CORRUPT)
    assert client.put(b"a") == 2


@pytest.mark.server_flags(f"--quota-backend-bytes={4 * MIB}")
def test_the_quota_raises_nospace_and_etcds_recipe_clears_it(server, client):
    client.put(b"last")
    fitted = fill(client, 100 * KIB, most=100)
    assert 35 <= fitted <= 40
    status = client.status()
    assert alarm(client) == [(status.leader, NOSPACE)] and status.dbSizeQuota == 4 * MIB
    client = server.restart(kill=True)
    assert client.range(b"/fill/", b"/fill0", count_only=True).count == fitted
    free_the_space(client)
    assert client.status().dbSize < MIB
    with refused(*errors.NO_SPACE):
        client.put(b"k")
    alarm(client, "DEACTIVATE", NOSPACE, status.leader)
    assert fill(client, 100 * KIB, most=100) == fitted


@pytest.fixture
def server_on_a_small_disk(make_server):
    """Gives a server, and the root of its disk: a tmpfs in a mount namespace that ends with it."""
    server = make_server()
    private = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    script = 'mount -t tmpfs -o size=400m small "$0" && exec "$@"'
    disk = server.folder / "disk"
    disk.mkdir()
    server.data_dir = disk / "data"
    under = [*private, "sh", "-c", script, disk]
    if (attempt := run([*under, "true"], check=False)).returncode:
        pytest.skip(f"cannot mount a tmpfs: {attempt.stderr.decode().strip()}")
    return server.start(under), Path(f"/proc/{server.pid}/root{disk}")


def test_a_nearly_full_disk_raises_nospace_until_there_is_room(server_on_a_small_disk):
    server, disk = server_on_a_small_disk
    client = server.connect()
    client.put_many((b"%d" % n, b"v") for n in range(10))
    (disk / "ballast").write_bytes(bytes(220 * MIB))
    assert wait_until(lambda: alarm(client), "the alarm") == [(client.status().leader, NOSPACE)]
    assert "the disk is nearly full" in server.log()
    with refused(*errors.NO_SPACE):
        client.put(b"k")
    assert client.get(b"1") == b"v"
    client.compact(client.delete(b"1").header.revision)
    (disk / "ballast").unlink()
    wait_until(lambda: not alarm(client), "the alarm to clear")
    assert client.put(b"k") == 4


def test_a_disk_without_a_byte_to_spare_is_waited_for(server_on_a_small_disk):
    server, disk = server_on_a_small_disk
    client = server.connect()
    client.put(b"k", b"v")
    with pytest.raises(OSError, match="No space"):
        (disk / "ballast").write_bytes(bytes(400 * MIB))
    # A deletion passes the alarm, and this one makes the log grow.
    waiting = client.kv.DeleteRange.future(etcd.DeleteRangeRequest(key=noise(MIB)))
    wait_until(lambda: "No space left on device" in server.log(), "the log to meet the full disk")
    with refused(*errors.NO_SPACE):
        client.delete(b"k")
    assert client.get(b"k") == b"v" and len(alarm(client)) == 1
    (disk / "ballast").unlink()
    assert waiting.result().deleted == 0
    wait_until(lambda: not alarm(client), "the alarm to clear")
    assert client.put(b"k") == 3


def test_a_store_that_filled_its_disk_recovers_by_deleting(server_on_a_small_disk):
    client = server_on_a_small_disk[0].connect()
    client.put(b"last")
    fill(client, MIB, most=400)
    free_the_space(client)
    wait_until(lambda: not alarm(client), "the alarm to clear")
    client.put(b"k")


def write_history(client, last_value=b"3"):
    client.txn(ops.put(b"a", b"1"), ops.put(b"b", b"1", lease=client.grant(lease=9)))
    client.put(b"a", b"2")
    client.delete(b"b")
    client.put(b"c", last_value)


def test_hash_kv_depends_on_the_history_and_nothing_else(make_server, server, client):
    twin, other = (make_server("--cache-bytes=1").start().connect() for _ in range(2))
    write_history(client)
    write_history(twin)
    write_history(other, b"4")

    def hashes(one):
        return [one.hash_kv(revision).hash for revision in range(1, 6)]

    expected = hashes(client)
    assert len(set(expected)) == 5 and hashes(twin) == expected
    assert hashes(other)[:4] == expected[:4] and hashes(other)[4] != expected[4]
    newest = client.hash_kv()
    assert (newest.hash, newest.hash_revision, newest.compact_revision) == (expected[4], 5, -1)
    whole = [one.maintenance.Hash(etcd.HashRequest()).hash for one in (client, twin, other)]
    assert whole[0] == whole[1] != whole[2]
    client.push_history_to_disk()
    assert hashes(server.restart(kill=True)) == expected


def test_hash_kv_after_a_compaction(make_server, server, client):
    twin = make_server().start().connect()
    write_history(client)
    write_history(twin)
    client.compact(4, physical=False)
    twin.compact(3)
    twin.compact(4)
    hashed = client.hash_kv()
    assert (hashed.hash, hashed.compact_revision) == (twin.hash_kv().hash, 4)
    assert client.hash_kv(4).hash == twin.hash_kv(4).hash
    with refused(*errors.COMPACTED):
        client.hash_kv(3)
    with refused(*errors.FUTURE):
        client.hash_kv(6)
    assert server.restart().hash_kv().hash == hashed.hash


def test_defragment_gives_compacted_space_back_and_changes_nothing(server, client):
    def stored_bytes():
        return sum(path.stat().st_size for path in server.data_dir.rglob("*.sst")) + sum(
            path.stat().st_size for path in server.data_dir.rglob("*.blob")
        )

    for _ in range(40):
        client.put(b"k", noise(MIB))
    client = server.restart()
    assert stored_bytes() > 30 * MIB
    client.compact(client.revision())
    before = client.hash_kv()
    client.maintenance.Defragment(etcd.DefragmentRequest())
    status = client.status()
    assert status.dbSize == status.dbSizeInUse < 3 * MIB
    assert stored_bytes() < 3 * MIB
    assert client.hash_kv() == before and client.get(b"k") == noise(MIB)


def is_compacted(client, revision):
    try:
        client.range(b"k", revision=revision)
    except grpc.RpcError as error:
        assert (error.code(), error.details()) == errors.COMPACTED
        return True
    return False


@pytest.mark.server_flags("--auto-compaction-mode=periodic", "--auto-compaction-retention=1s")
def test_periodic_compaction_keeps_the_retention_and_comes_again(client):
    for _ in range(2):
        old = client.put(b"k", b"old")
        before = time.monotonic()
        client.put(b"k", b"new")
        wait_until(lambda: is_compacted(client, old), "a compaction")
        assert time.monotonic() - before >= 1
        assert client.get(b"k", revision=old + 1) == b"new"
