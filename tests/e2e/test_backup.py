"""Maintenance.Snapshot and `watchkv snapshot`."""

import base64
import hashlib
import http.client
import json
import random
import stat

import pytest
from delivery.sync import Session, start
from delivery.workers import Outcome, Worker, complete, create, listed
from grpc import StatusCode
from harness import errors, ops
from harness.cli import Cli, Etcdctl
from harness.client import SMALL_WINDOW, refused
from harness.copies import (
    all_keys,
    all_leases,
    failure,
    history,
    stderr_on_a_terminal,
    under_load,
    write_at_random,
)
from harness.model import tree
from harness.programs import asan_options, run
from harness.protos import etcd, mvcc, native
from harness.settings import MIB, TIMEOUT, WATCHKV, wait_until

EXACT = "--bump-revision=0"


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "backups" / "store.backup"


@pytest.fixture(autouse=True)
def folder_for_backups(backup):
    backup.parent.mkdir()


@pytest.fixture
def save(cli, backup):
    return lambda: json.loads(cli("snapshot", "save", backup, "--json").stdout)


@pytest.fixture
def restore(cli, backup, make_server):
    """Gives a running server on the restored backup."""

    def restored(*flags):
        made = make_server()
        assert cli("snapshot", "restore", backup, "--data-dir", made.data_dir, *flags).stderr == b""
        return made.start()

    return restored


def hash_of(client, revision=0):
    answer = client.hash_kv(revision)
    return answer.hash, answer.hash_revision, answer.compact_revision


def snapshot_call(client):
    return client.maintenance.Snapshot(etcd.SnapshotRequest())


def test_a_backup_taken_under_load_restores_to_the_same_hash(server, client, save, restore):
    client.put_many((b"/bulk/%05d" % n, bytes(1_000)) for n in range(10_000))
    with under_load(server) as more:
        compacted = client.revision()
        client.compact(compacted, physical=False)
        more(50)
        saved = save()
        more(10)
    revision = saved["revision"]
    copy = restore(EXACT).connect()
    assert hash_of(copy, revision) == hash_of(client, revision)
    assert copy.revision() == revision < client.revision()
    assert all_keys(copy) == all_keys(client, revision) and saved["keys"] == len(all_keys(copy))
    assert history(copy, compacted, revision) == history(client, compacted, revision)
    assert {kv.lease for kv in all_keys(copy)} <= {0, *copy.lease_ids()}


def test_a_slow_reader_gets_one_moment_and_holds_nothing_up(make_server, backup, restore):
    server = make_server("--cache-bytes=1000000").start(env=asan_options("quarantine_size_mb=1"))
    client = server.connect()
    for n in range(96):
        client.put(b"/big/%02d" % n, bytes([n]) * MIB)
    client = server.restart()
    expected, before = hash_of(client), server.resident_bytes()
    call = snapshot_call(server.connect(SMALL_WINDOW))
    first = next(call)
    for n in range(200):
        client.put(b"/other", b"%d" % n)
    assert server.resident_bytes() - before < 32 * MIB
    client.compact(client.delete(ops.ALL, ops.ALL).header.revision)
    client.maintenance.Defragment(etcd.DefragmentRequest())

    pieces = [first.blob, *(response.blob for response in call)]
    assert first.header.revision == 97 and max(map(len, pieces)) < MIB
    backup.write_bytes(b"".join(pieces))
    assert hash_of(restore(EXACT).connect()) == expected


def test_few_snapshots_run_at_once_and_a_stop_does_not_wait_for_them(server, client):
    for n in range(40):
        client.put(b"%d" % n, bytes(MIB))
    calls = [snapshot_call(server.connect(SMALL_WINDOW)) for _ in range(8)]
    assert all(next(call).blob for call in calls)
    with refused(StatusCode.RESOURCE_EXHAUSTED):
        next(snapshot_call(client))
    calls.pop().cancel()
    wait_until(lambda: run_save(server, server.folder / "b"), "room for a snapshot")
    server.stop()


def run_save(server, file):
    command = [WATCHKV, "snapshot", "save", file, "--endpoints", server.url]
    return run(command, check=False).returncode == 0


def test_etcdctl_saves_a_backup_that_restores(client, etcdctl, backup, restore):
    rng = random.Random(1)
    for _ in range(200):
        write_at_random(client, rng)
    etcdctl("snapshot", "save", backup)
    copy = restore(EXACT).connect()
    assert hash_of(copy) == hash_of(client) and all_leases(copy) == all_leases(client)


def test_the_gateway_streams_a_backup_too(server, client, backup, restore):
    client.put(b"k", bytes(MIB))
    connection = http.client.HTTPConnection(server.address, timeout=TIMEOUT)
    connection.request("POST", "/v3/maintenance/snapshot")
    results = [json.loads(line)["result"] for line in connection.getresponse()]
    connection.close()
    backup.write_bytes(b"".join(base64.b64decode(result["blob"]) for result in results))
    assert hash_of(restore(EXACT).connect()) == hash_of(client)


def test_an_empty_store(client, save, restore):
    assert save()["keys"] == 0
    copy = restore(EXACT).connect()
    assert hash_of(copy) == hash_of(client) and copy.put(b"k") == 2


def test_status_says_what_is_there(client, cli, backup, save):
    create(client, "o", tree(b"/t"))
    client.put(b"/t/a", lease=client.grant())
    client.put_many([(b"/t/a", b"2"), (b"/t/b", b""), (b"/u", b"")])
    client.compact(client.delete(b"/u").header.revision - 1)
    saved = save()
    assert json.loads(cli("snapshot", "status", backup, "--json").stdout) == saved
    counts = dict(revision=4, compacted=3, keys=2, changes=5, leases=1, observers=1, dirty_keys=2)
    assert saved.items() >= counts.items()
    assert saved["sha256"] == hashlib.sha256(backup.read_bytes()[:-32]).hexdigest()
    assert b"keys       2\n" in cli("snapshot", "status", backup).stdout
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert list(backup.parent.iterdir()) == [backup]


def test_by_default_old_watchers_must_reload(client, save, restore):
    client.put(b"k", b"kept")
    kept = all_keys(client)
    save()
    lost = client.put(b"k", b"lost")
    copy = restore().connect()
    jumped = copy.revision()
    assert jumped > 10**9 and all_keys(copy) == kept
    assert copy.status().header.cluster_id != client.status().header.cluster_id
    stream = copy.watch_stream()
    stream.create(b"k", start_revision=lost + 1)
    assert stream.read().created and stream.read().compact_revision == jumped
    with refused(*errors.COMPACTED):
        copy.get(b"k", revision=2)
    assert copy.put(b"k") == jumped + 1
    # So must those of a store restored from the same backup before.
    assert restore().connect().revision() > jumped + 1
    assert restore("--bump-revision=50").connect().revision() == 52


def test_leases_get_their_whole_ttl_again_and_still_expire(server, client, save, restore):
    long = client.grant(1_000)
    client.put(b"long", lease=long)
    # After a restart, the store also holds how much of each lease has been used up.
    client = server.restart()
    wait_until(lambda: client.time_to_live(long).TTL < 997, "the lease aged")
    short = client.grant(2)
    client.put(b"short", lease=short)
    save()
    restored = restore()
    copy = restored.connect()
    assert copy.time_to_live(long).grantedTTL == 1_000
    assert copy.time_to_live(long).TTL > client.time_to_live(long).TTL
    wait_until(lambda: copy.get(b"short") is None, "the short lease expired")
    assert all_leases(restored.restart()) == {long: (1_000, [b"long"])}


@pytest.mark.parametrize("flags", [[], [EXACT]])
def test_observers_keep_their_work_and_old_claims_are_stale(client, save, restore, flags):
    create(client, "o", tree(b"/t"))
    client.put_many([(b"/t/a", b"1"), (b"/t/b", b"1")])
    client.delete(b"/t/b")
    save()
    client.put(b"/t/a", b"lost")
    old_claims = Worker(client, "o").take(2)

    copy = restore(*flags).connect()
    assert listed(copy)["o"].backlog == 2
    for old in old_claims:
        assert complete(copy, old, ops.put(b"/wrong")).outcome == Outcome.STALE
    worker = Worker(copy, "o")
    a, b = sorted(worker.take(2), key=lambda work: work.kv.key)
    assert (a.kv.value, b.deleted) == (b"1", True)
    # The new log soon passes every ticket of the old one.
    for n in range(10):
        copy.put(b"/t/a", b"%d" % n)
        assert complete(copy, a).outcome == Outcome.COMMITTED
        assert complete(copy, a).outcome == Outcome.STALE
        a = worker.next()
    assert copy.get(b"/wrong") is None


def test_long_backlogs_are_whole_and_in_order(client, save, restore):
    create(client, "a", tree(b"/t"))
    create(client, "b", tree(b"/t"))
    keys = [b"/t/%05d" % n for n in reversed(range(20_000))]
    client.put_many((key, b"") for key in keys)
    save()
    restored = restore()
    restored.connect().put(b"/t/new")
    copy = restored.restart()
    assert [observer.backlog for observer in listed(copy).values()] == [20_001, 20_001]
    assert [work.kv.key for work in Worker(copy, "b", batch=3).take(3)] == keys[:3]


def test_sessions_holds_waiting_writes_and_alarms_are_dropped(client, save, restore):
    session = Session(client, tree(b"/t")).synced()
    puts = [start(client, ops.put(b"/t/k", value)) for value in [b"held", b"waiting"]]
    assert session.event().kv.value == b"held"
    client.maintenance.Alarm(etcd.AlarmRequest(action="ACTIVATE", alarm="NOSPACE", memberID=1))
    save()
    assert not any(put.done() for put in puts)
    copy = restore(EXACT).connect()
    assert not copy.maintenance.Alarm(etcd.AlarmRequest()).alarms
    assert copy.get(b"/t/k") == b"held" and copy.put(b"/t/k") == 3


def varint(number):
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def entry(tag, *numbers, rest=b""):
    body = b"".join(map(varint, numbers)) + rest
    return tag + varint(len(body)) + body


def sealed(*entries, version=1):
    """Makes a backup by the words of docs/backup.md."""
    data = b"watchkv backup format %d\n" % version + b"".join(entries)
    data += bytes(-len(data) % 512)
    return data + hashlib.sha256(data).digest()


RECORD = mvcc.KeyValue(key=b"/k", value=b"v", create_revision=2, mod_revision=5, version=3, lease=9)
HEADER, END = entry(b"H", 77, 6, -1, 1, 0), entry(b"E")
CHANGE = entry(b"C", 0, 0, rest=RECORD.SerializeToString())


def test_format_1_opens_for_ever(backup, restore):
    request = native.CreateObserverRequest(name="o", selectors=[tree(b"/k")]).SerializeToString()
    rows = [entry(b"L", 9, 600), entry(b"O", 4, rest=request), entry(b"D", 4, 5, 1, rest=b"/k")]
    backup.write_bytes(sealed(HEADER, CHANGE, *rows, END))
    copy = restore(EXACT).connect()
    assert (copy.revision(), all_keys(copy)) == (6, [RECORD])
    assert all_leases(copy) == {9: (600, [b"/k"])} and Worker(copy, "o").next().kv == RECORD


GOOD = sealed(HEADER, CHANGE, END)
BAD_FILES = {
    "empty": (b"", "is not a watchkv backup"),
    "text": (b'{"key":"/a"}\n', "is not a watchkv backup"),
    "newer": (sealed(HEADER, END, version=2), "use a newer watchkv"),
    "cut short": (GOOD[:-1], "cut short"),
    "added to": (GOOD + b"\n", "added to"),
    "one bit": (GOOD[:40] + bytes([GOOD[40] ^ 1]) + GOOD[41:], "checksum does not match"),
    "no header": (sealed(CHANGE, END), "header makes no sense"),
    "no end": (sealed(HEADER, CHANGE), "makes no sense"),
    "overrun": (sealed(HEADER, b"C" + varint(1 << 62)), "runs past the end"),
    "repeat": (sealed(HEADER, CHANGE, CHANGE, END), "out of order"),
    "bad record": (sealed(HEADER, entry(b"C", 0, 0, rest=b"\xff"), END), "change makes no sense"),
    "orphan": (sealed(HEADER, entry(b"D", 4, 5, 1, rest=b"/k"), END), "has no observer"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_and_makes_no_store(name, backup, tmp_path):
    contents, cause = BAD_FILES[name]
    backup.write_bytes(contents)
    folder = tmp_path / "restored"
    for words in [["status"], ["restore", "--data-dir", folder]]:
        assert cause in failure(run([WATCHKV, "snapshot", *words, backup], check=False))
    assert not (folder / "FORMAT").exists()


def test_a_real_etcd_and_its_snapshots_are_pointed_to_migrate(etcd_server, background, backup):
    cli = Cli(etcd_server.url, background)
    assert "watchkv migrate" in failure(cli("snapshot", "save", backup, check=False))
    assert not list(backup.parent.iterdir())
    Etcdctl(etcd_server.url, background)("snapshot", "save", backup)
    restored = cli("snapshot", "restore", backup, "--data-dir", backup.parent / "d", check=False)
    assert "is etcd's snapshot" in failure(restored) and b"watchkv migrate" in restored.stderr


def test_restore_never_overwrites(server, client, cli, backup, save):
    save()
    client.put(b"k", b"mine")

    def refusal(folder):
        return failure(cli("snapshot", "restore", backup, "--data-dir", folder, check=False))

    assert "is locked" in refusal(server.data_dir)
    server.stop()
    assert "already holds a store" in refusal(server.data_dir)
    assert "is not empty" in refusal(backup.parent)
    assert list(backup.parent.iterdir()) == [backup]
    assert server.start().connect().get(b"k") == b"mine"


def with_small_files(command):
    """The kernel kills it when a file passes 1 MiB."""
    return ["sh", "-c", 'ulimit -c 0; ulimit -f 2048; "$@"; exit $?', "sh", WATCHKV, *command]


def test_a_killed_restore_is_not_served_and_can_run_again(client, cli, backup, save, make_server):
    client.put_many((b"%d" % n, bytes(1_000)) for n in range(3_000))
    save()
    target = make_server()
    command = ["snapshot", "restore", backup, "--data-dir", target.data_dir, EXACT]
    assert run(with_small_files(command), check=False).returncode != 0
    assert b"unfinished restore" in run(target.command(), check=False).stderr
    cli(*command)
    assert hash_of(target.start().connect()) == hash_of(client)


def test_a_killed_save_leaves_the_last_backup_alone(server, client, backup, save):
    save()
    last = backup.read_bytes()
    client.put_many((b"%d" % n, bytes(1_000)) for n in range(3_000))
    command = ["snapshot", "save", backup, "--endpoints", server.url]
    assert run(with_small_files(command), check=False).returncode != 0
    assert backup.read_bytes() == last
    assert save()["keys"] == 3_000 and list(backup.parent.iterdir()) == [backup]


def test_save_names_a_bad_destination(cli, backup):
    assert "not a regular file" in failure(cli("snapshot", "save", backup.parent, check=False))
    assert "No such file" in failure(cli("snapshot", "save", backup / "x", check=False))


def test_progress_shows_on_a_terminal_only(server, cli, backup):
    shown = stderr_on_a_terminal("snapshot", "save", backup, "--endpoints", server.url)
    assert b"saving: " in shown
    assert cli("snapshot", "save", backup).stderr == b""


def test_save_replaces_only_an_empty_file_or_a_backup(client, cli, backup, save):
    backup.write_bytes(b"notes")
    assert "not a watchkv backup" in failure(cli("snapshot", "save", backup, check=False))
    assert backup.read_bytes() == b"notes"
    backup.write_bytes(b"")
    assert save()["keys"] == 0
    client.put(b"k")
    assert save()["keys"] == 1


def test_save_follows_a_link(client, cli, backup, save):
    backup.symlink_to("real")
    save()
    client.put(b"k")
    save()
    status = cli("snapshot", "status", backup.parent / "real", "--json")
    assert backup.is_symlink() and json.loads(status.stdout)["keys"] == 1
    loop = backup.parent / "loop"
    loop.symlink_to("loop")
    assert "symbolic links" in failure(cli("snapshot", "save", loop, check=False))


def test_a_path_in_an_error_is_escaped_once(cli, tmp_path):
    odd = tmp_path / "a\n\\\x1b"
    odd.write_bytes(b"notes")
    for action in ["status", "save"]:
        assert r'/a\n\\\x1b"' in failure(cli("snapshot", action, odd, check=False))
