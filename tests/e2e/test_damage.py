"""Damage to any file gives right answers or a clear refusal, from the server and from `check`."""

import copy
import json
import random
import stat

import pytest
from faults.folders import read_tree, write_tree
from faults.history import History
from faults.shim import SMALL_LOG_FILES, FragileServer
from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.programs import run
from harness.protos import etcd
from harness.settings import WATCHKV, seeds

COMPACTED = 10
LEASE = 7


def check(folder, *flags):
    return run([WATCHKV, "check", folder, *flags], check=False)


def fill(server, seed, kill):
    """Leaves some writes in the store only, and after a kill some in the log only."""
    history = History(seed)
    client = server.start(env=SMALL_LOG_FILES).connect()
    client.grant(lease=LEASE)
    for _ in range(30):
        history.write(client)
    client.compact(COMPACTED)
    server.disconnect()
    server.stop()
    client = server.start(env=SMALL_LOG_FILES).connect()
    for _ in range(12):
        history.write(client)
    # Batches that change nothing, so that the newest file has several, and the last is no loss.
    while not newest_log_file(server).read_bytes().count(b"absent") > 2:
        client.delete(b"absent")
    server.disconnect()
    server.kill() if kill else server.stop()
    return history


def newest_log_file(server):
    return max((server.data_dir / "log").glob("*.log"))


def files_of_each_kind(tree):
    logs = sorted(name for name in tree["log"] if name.endswith(".log"))
    names = [("FORMAT",), ("log", "SYNCED")] + [("log", name) for name in {logs[0], *logs[-2:]}]
    return sorted(names + [("store", name) for name in tree["store"]])


def flipped(data, at, generator):
    return data[:at] + bytes([data[at] ^ 1 << generator.randrange(8)]) + data[at + 1 :]


def harms(data, generator):
    """Gives (what was done, the file afterwards)."""
    yield "removed", None
    if used := len(data.rstrip(b"\0")):
        yield f"cut at {(size := generator.randrange(used))}", data[:size]
        # A log file begins with a header, and the ends of RocksDB's files are the least guarded.
        head, tail = range(used)[:24], range(used)[-48:]
        for at in [generator.choice(part) for part in (head, range(used), tail)]:
            yield f"flipped at {at}", flipped(data, at, generator)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    "kill", [pytest.param(False, marks=pytest.mark.release_build), True], ids=["stopped", "killed"]
)
def test_a_damaged_file_gives_right_answers_or_is_refused_by_name(make_server, kill, seed):
    server, generator = make_server(kind=FragileServer), random.Random(seed)
    history = fill(server, seed, kill)
    sound, refused_kinds = read_tree(server.data_dir), set()
    for *parents, name in files_of_each_kind(sound):
        tree = copy.deepcopy(sound)
        folder = tree[parents[0]] if parents else tree
        for harm, folder[name] in harms(folder[name], generator):
            write_tree(server.data_dir, tree)
            checked, refusal = check(server.data_dir), server.try_start()
            case = f"{name} {harm}: {checked.stderr.decode()} {refusal}"
            assert checked.returncode == bool(refusal), case
            if not refusal:
                client = server.connect()
                history.verify(client, COMPACTED, history.revision)
                assert client.lease_ids() == [LEASE], case
                server.disconnect()
                server.kill()
                continue
            # Nothing remembers the names of older log files, so a neighbour stands for one.
            named = ".log" if harm == "removed" and name.endswith(".log") else name
            for words in [refusal.splitlines()[-1], checked.stderr.decode()]:
                assert named in words, case
                assert "restore a backup" in words or "use a newer watchkv" in words, case
            refused_kinds.add(name.split(".")[-1].split("-")[0])
    assert refused_kinds == {"FORMAT", "log", "sst", "MANIFEST", "CURRENT"}


@pytest.mark.parametrize("kill", [False, True], ids=["stopped", "killed"])
def test_a_log_that_has_lost_its_end_is_refused(make_server, kill):
    server = make_server(kind=FragileServer)
    fill(server, 1, kill)
    path = newest_log_file(server)
    data = path.read_bytes()
    # After a kill, only the very last batch may be taken for one that was being written.
    end = data.rindex(b"absent", 0, data.rindex(b"absent") if kill else None)
    for damaged in [data[:end], data[:end].ljust(len(data), b"\0")]:
        path.write_bytes(damaged)
        assert str(path) in server.try_start()
    path.unlink()
    assert f'"{path}" cannot be used: it is missing' in server.try_start()


def test_a_table_is_named_even_where_rocksdb_blames_the_manifest(make_server):
    server = make_server(kind=FragileServer)
    fill(server, 1, kill=False)
    path = max(server.data_dir.glob("store/*.sst"))
    data = path.read_bytes()
    # The footer's checksum type and its format version.
    for at in [len(data) - 53, len(data) - 12]:
        path.write_bytes(data[:at] + b"\x7f" + data[at + 1 :])
        assert f'"{path}" cannot be used' in server.try_start()


def test_a_damaged_manifest_costs_no_other_file(make_server):
    server = make_server(kind=FragileServer)
    history = fill(server, 1, kill=False)
    [manifest] = (server.data_dir / "store").glob("MANIFEST-*")
    data = manifest.read_bytes()
    manifest.write_bytes(data[:-1])
    assert "is cut short" in server.try_start()
    # What follows the last sync is an edit that a crash tore.
    manifest.write_bytes(data + data[:40].ljust(600, b"\0"))
    history.verify(server.start().connect(), COMPACTED, history.revision)


def test_damage_under_a_running_server_fails_the_reads_that_meet_it(server, client):
    revision = client.put(b"k", b"precious" * 100)
    client.put(b"k", b"newer")
    client = server.restart()
    [path] = [p for p in server.data_dir.glob("store/*.sst") if b"precious" in p.read_bytes()]
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"precious"))
        file.write(b"P")

    stream = client.watch_stream()
    stream.attach(b"k", start_revision=revision)
    for read in [
        lambda: client.range(b"k", revision=revision),
        stream.read,
        client.hash_kv,
        lambda: list(client.maintenance.Snapshot(etcd.SnapshotRequest())),
    ]:
        with refused(StatusCode.DATA_LOSS) as caught:
            read()
        assert path.name in caught.value.details()
    assert client.get(b"k") == b"newer"


def test_a_damaged_backup_is_refused_by_name(client, cli, tmp_path):
    backup, folder, generator = tmp_path / "the.backup", tmp_path / "restored", random.Random(1)
    client.put_many((b"%d" % n, b"v") for n in range(100))
    cli("snapshot", "save", backup)
    for harm, damaged in harms(backup.read_bytes(), generator):
        backup.unlink() if damaged is None else backup.write_bytes(damaged)
        result = run([WATCHKV, "snapshot", "restore", backup, "--data-dir", folder], check=False)
        assert result.returncode == 1 and bytes(backup) in result.stderr, harm
        assert not folder.exists()


@pytest.mark.parametrize("kill", [False, True], ids=["stopped", "killed"])
def test_check_says_what_is_there_and_changes_nothing(make_server, kill):
    server = make_server()
    history = fill(server, 1, kill)

    def facts():
        paths = [server.data_dir, *server.data_dir.rglob("*")]
        return read_tree(server.data_dir), {path: path.stat().st_ctime_ns for path in paths}

    before = facts()
    result = check(server.data_dir)
    assert (result.returncode, result.stderr) == (0, b"")
    assert result.stdout.endswith(bytes(server.data_dir) + b" is sound\n")
    found = json.loads(check(server.data_dir, "--json").stdout)
    assert facts() == before
    assert (found["compacted"], found["log_files"] > 0) == (COMPACTED, True)
    if kill:
        assert found["unapplied_entries"] >= history.revision - found["revision"] >= 0
    else:
        assert (found["revision"], found["unapplied_entries"]) == (history.revision, 0)


def test_check_refuses_what_is_not_a_stopped_store(server, client, tmp_path):
    (tmp_path / "empty").mkdir()
    for folder, cause in [
        (server.data_dir, b"another watchkv is using it"),
        (tmp_path / "absent", b"No such file"),
        (tmp_path / "empty", b"holds no store"),
        (tmp_path, b"is not a watchkv data folder"),
    ]:
        result = check(folder)
        assert (result.returncode, result.stdout) == (1, b"") and cause in result.stderr
    assert not (tmp_path / "absent").exists() and not read_tree(tmp_path / "empty")
    client.put(b"k")


def test_check_finds_a_log_that_is_older_than_the_store(server, client):
    client.put(b"k")
    old_log = read_tree(server.data_dir / "log")
    client.put(b"k")
    server.stop()
    write_tree(server.data_dir / "log", old_log)
    result = check(server.data_dir)
    assert result.returncode == 1 and b"does not lead up to" in result.stderr


@pytest.mark.parametrize("made_beforehand", [False, True])
def test_the_data_folder_is_private_whatever_the_umask(make_server, made_beforehand):
    server = make_server()
    if made_beforehand:
        server.data_dir.mkdir()
        server.data_dir.chmod(0o777)
    server.start(under=["sh", "-c", 'umask 0 && exec "$@"', "sh"]).connect().put(ops.ALL)
    server.stop()
    assert list(server.data_dir.glob("store/*.sst"))
    for path in [server.data_dir, *server.data_dir.rglob("*")]:
        assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600), path
