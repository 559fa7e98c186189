"""A write or a sync that fails, and a disk that is suddenly full."""

import errno

import pytest
from faults.history import History
from faults.shim import ShimServer
from grpc import StatusCode
from harness import errors, web
from harness.client import refused
from harness.programs import run
from harness.protos import etcd
from harness.settings import wait_until

NOSPACE = 1
LOG_WRITES = "write * */log/*.log"
FLUSHES = "write rocksdb:high* *.sst"


@pytest.fixture
def server(make_server):
    return make_server(kind=ShimServer).start()


@pytest.fixture
def history(client):
    history = History(1)
    for _ in range(5):
        history.write(client)
    return history


def alarms(client):
    return [each.alarm for each in client.maintenance.Alarm(etcd.AlarmRequest()).alarms]


def flush(client):
    """Gives a future."""
    client.compact(client.revision())
    return client.maintenance.Defragment.future(etcd.DefragmentRequest())


@pytest.mark.parametrize(
    "error, operations",
    [
        (errno.EIO, LOG_WRITES),
        (errno.EIO, "sync * */log/*.log"),
        # What the kernel could not write is gone, so room alone would not mend this.
        (errno.ENOSPC, "sync * */log/*.log"),
        (errno.EIO, "sync * */log"),
        (errno.EIO, "write * */log/SYNCED"),
        (errno.EIO, "unlink * */log/*.log"),
        (errno.EIO, "write * *.sst"),
        (errno.EIO, "sync * *.sst"),
        (errno.EIO, "write * */MANIFEST-*"),
        (errno.EIO, "sync * */MANIFEST-*"),
    ],
)
def test_a_failure_stops_writes_until_a_restart(server, client, history, error, operations):
    acknowledged = history.revision
    server.spoil(error, operations)
    with refused(StatusCode.UNAVAILABLE) as caught:
        for _ in range(5000):
            history.write(client)
            acknowledged = history.revision
    assert "writes have stopped until a restart" in caught.value.details()
    if operations.endswith(".log") and not operations.startswith("unlink"):
        assert acknowledged == 6, "a write was acknowledged after the fault began"

    server.mend()
    with refused(StatusCode.UNAVAILABLE):
        client.put(b"k")
    assert history.verify(client, 1, acknowledged) == acknowledged
    client = server.restart()
    revision = history.verify(client, 1, acknowledged)
    assert client.put(b"k") == revision + 1


def write_until_a_flush_waits(client, history):
    with refused(*errors.NO_SPACE):
        for _ in range(5000):
            history.write(client)
    history.retract()


def assert_full(server, client, history):
    assert wait_until(lambda: alarms(client), "the alarm") == [NOSPACE]
    for write in [lambda: client.put(b"k"), lambda: client.delete(b"k"), client.grant]:
        with refused(*errors.NO_SPACE):
            write()
    assert "NOSPACE" in client.status().errors[0]
    assert web.fetch(server.port, "/health").json()["reason"] == "ALARM NOSPACE"
    assert history.verify(client, history.revision, history.revision) == history.revision


def test_a_write_that_meets_a_full_disk_waits_for_room(server, client, history):
    server.spoil(errno.ENOSPC, LOG_WRITES)
    waiting = client.kv.Put.future(etcd.PutRequest(key=b"waited"))
    assert_full(server, client, history)
    assert "No space left on device" in server.log() and not waiting.done()
    server.mend()
    assert waiting.result().header.revision == history.revision + 1
    assert not alarms(client)
    client.put(b"k")
    assert server.restart(kill=True).get(b"waited") == b""


@pytest.mark.parametrize("operations", [FLUSHES, "create * *.sst", "write * */MANIFEST-*"])
def test_a_flush_that_meets_a_full_disk_waits_for_room(server, client, history, operations):
    server.spoil(errno.ENOSPC, operations)
    write_until_a_flush_waits(client, history)
    assert_full(server, client, history)
    server.mend()
    wait_until(lambda: not alarms(client), "the alarm to clear")
    history.write(client)
    history.verify(server.restart(kill=True), 1, history.revision)


def test_a_compaction_that_does_not_fit_gives_way_to_writes(server, client, history):
    for _ in range(20):
        history.write(client)
    server.spoil(errno.ENOSPC, "write rocksdb:low* *.sst")
    assert "No space left on device" in flush(client).exception().details()
    for _ in range(100):
        history.write(client)
    server.mend()
    flush(client).result()
    history.verify(server.restart(), history.revision, history.revision)


def test_a_stop_does_not_wait_for_a_flush_that_has_no_room(server, client, history):
    server.spoil(errno.ENOSPC, FLUSHES)
    write_until_a_flush_waits(client, history)
    server.disconnect()
    server.stop()
    server.mend()
    history.verify(server.start().connect(), 1, history.revision)


def test_on_a_full_disk_it_stops_and_says_why_it_cannot_start(server, client, history):
    server.spoil(errno.ENOSPC, "write * *")
    waiting = client.kv.Put.future(etcd.PutRequest(key=b"never"))
    assert_full(server, client, history)
    server.stop()
    assert waiting.exception().code() == StatusCode.UNAVAILABLE

    result = run(server.command(), env=server.environment, check=False)
    assert result.returncode == 1
    assert b"No space left on device; free some space" in result.stderr.splitlines()[-1]
    server.mend()
    history.verify(server.start().connect(), 1, history.revision)
