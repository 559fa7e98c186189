"""Past a limit the refusal names it, and falls on whoever went past it."""

import gzip

import pytest
from delivery.sync import PATIENT_MS, Session
from grpc import RpcError, StatusCode
from harness import ops
from harness.burst import Burst
from harness.client import refused
from harness.hogs import PUT, RANGE, Hogs, grpc_bytes, post_bytes, read_to_end, start_of_message
from harness.model import tree
from harness.protos import etcd, native
from harness.raw import RawConnection, frame
from harness.settings import KIB, MIB, wait_until
from harness.web import fetch

DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED = 4, 8
WATCH = "/etcdserverpb.Watch/Watch"
GET = frame(etcd.RangeRequest(key=b"k"))
SMALL_MEMORY = "--memory-limit=128MiB"
IMPATIENT = "--request-idle-timeout=1s"


def words_of(call, *arguments, code=StatusCode.RESOURCE_EXHAUSTED):
    with refused(code) as caught:
        call(*arguments)
    return caught.value.details()


def watching(server):
    raw = RawConnection(server.port)
    call = raw.open(WATCH)
    raw.send(call, frame(etcd.WatchRequest(create_request={"key": b"k"})))
    assert raw.read(call, etcd.WatchResponse).created
    return raw, call


def test_sizes_of_requests(server):
    raw = RawConnection(server.port)
    bomb = frame(gzip.compress(bytes(100 * MIB), 1), compressed=True)
    for data, headers, words in [
        (start_of_message(2 * MIB + 1, 0), None, "(2097153 vs. 2097152)"),
        (bomb, {"grpc-encoding": "gzip"}, "after decompression larger than max"),
        (GET, {f"x{n}": "x" * 20_000 for n in range(4)}, "headers exceed 65536 bytes"),
    ]:
        code, text = raw.status(raw.call(RANGE, data, headers))
        assert code == RESOURCE_EXHAUSTED and words in text
    assert b"exceed 65536" in fetch(server.port, "/version", headers={"x": "x" * 66_000}).body
    assert b"more than 90 deep" in fetch(server.port, "/v3/kv/txn", b'{"a":' * 91).body
    assert b"exceeds 4194304" in fetch(server.port, "/v3/kv/put", b"{" + b" " * 4 * MIB + b"}").body


def test_nesting_and_selectors(client):
    request = etcd.TxnRequest()
    innermost = request
    for _ in range(151):
        innermost = innermost.success.add().request_txn
        innermost.SetInParent()
    assert "300 levels" in words_of(client.kv.Txn, request, code=StatusCode.INTERNAL)
    for selectors, words in [
        ([{"key": b"k"}] * 1025, "1024 selectors"),
        ([{"glob": b"a" * 1025}], "1024 bytes"),
    ]:
        call = client.native.Watch(native.WatchRequest(selectors=selectors))
        assert words in words_of(next, call, code=StatusCode.INVALID_ARGUMENT)


@pytest.mark.server_flags(IMPATIENT)
def test_unfinished_requests_end_and_quiet_streams_do_not(server):
    raw, watch = watching(server)
    unused, silent, partial = raw.open(WATCH), raw.open(RANGE), raw.open(WATCH)
    raw.send(partial, start_of_message(100, 50))
    raw.flush()
    words = "left unfinished for over 1 s"
    with Hogs(server.port) as hogs:
        mute, head = hogs.add(), hogs.add(b"GET /version HTTP/1.1\r\nHo")
        body = hogs.add(post_bytes("/v3/kv/put", b'{"key', length=100))
        block = hogs.add(grpc_bytes(RANGE, b"", end=False)[:-3])
        assert read_to_end(mute) == b""
        for wire in (head, body, block):
            assert words.encode() in read_to_end(wire)
    for call in (silent, partial):
        assert raw.status(call) == (DEADLINE_EXCEEDED, "watchkv: the request was " + words)
    server.connect().put(b"k")
    assert raw.read(watch, etcd.WatchResponse).events and not unused.ended


@pytest.mark.server_flags("--max-connections=3", IMPATIENT)
def test_at_the_connection_limit_the_idle_make_way_and_the_busy_do_not(server):
    busy = [watching(server) for _ in range(3)]
    words = "the server is at its limit of 3 connections"
    assert words in words_of(server.connect().get, b"k")
    assert words.encode() in fetch(server.port, "/version").body
    server.disconnect()

    idle, call = busy.pop()
    idle.h2.reset_stream(call.id)
    idle.flush()
    wait_until(lambda: fetch(server.port, "/version").status == 200, "the idle one to make way")
    assert words.encode() in read_to_end(idle.socket)
    for raw, _ in busy:
        assert raw.status(raw.call(RANGE, GET))[0] == 0


def test_connections_leave_descriptors_for_the_store(make_server):
    server = make_server().start(under=["prlimit", "--nofile=128"])
    client = server.connect()
    stream = client.watch_stream()
    stream.attach(b"k")
    with Hogs(server.port) as hogs:
        for _ in range(300):
            hogs.add(grpc_bytes(WATCH, b"", end=False))
        wait_until(lambda: "limit of 64 connections" in server.log(), "the limit")
        # Enough for new log files and a flush.
        for _ in range(80):
            client.put(b"large", bytes(MIB))
        assert client.put(b"k") == ops.revisions(stream.read_events(1))[0]
    wait_until(lambda: is_served(server), "a newcomer to be served")


def is_served(server):
    try:
        return fetch(server.port, "/health").status == 200
    except ConnectionError:
        return False


@pytest.mark.server_flags(SMALL_MEMORY)
def test_calls_and_watches_are_shared_out(server, client):
    words = "its share of the 16 MiB for open calls and watches"
    create = frame(etcd.WatchRequest(create_request={"key": bytes(8 * KIB)}))
    held = []
    for _ in range(3):
        raw, call = watching(server)
        made = 0
        while True:
            raw.send(call, create)
            if (response := raw.read(call, etcd.WatchResponse)).canceled:
                break
            made += 1
        assert words in response.cancel_reason
        assert words in raw.status(raw.call(RANGE, GET))[1]
        held.append((made, raw))
    assert held[0][0] > held[1][0] > held[2][0] > 0
    assert client.put(b"other", bytes(MIB))

    for watch_id in range(1, 5):
        raw.send(call, frame(etcd.WatchRequest(cancel_request={"watch_id": watch_id})))
        assert raw.read(call, etcd.WatchResponse).canceled
    raw.send(call, create)
    while not (response := raw.read(call, etcd.WatchResponse)).created:
        pass
    assert not response.canceled


@pytest.mark.server_flags(SMALL_MEMORY, IMPATIENT)
def test_whoever_sits_on_memory_is_shed_for_a_read_that_waits(server, client):
    for number in range(10):
        client.put(b"k%d" % number, bytes(MIB))
    everything = etcd.RangeRequest(key=b"k", range_end=b"l")
    with Hogs(server.port) as hogs:
        hog = hogs.add(grpc_bytes(RANGE, frame(everything), calls=2, window=0))

        def read_once_more():
            assert len(client.kv.Range(everything).kvs) == 10
            return "closing a connection" in server.log()

        # The three replies together are within the limit, but past where reads wait.
        wait_until(read_once_more, "the hog to be shed")
        assert b"all connections together may hold 32 MiB" in read_to_end(hog)


@pytest.mark.server_flags(SMALL_MEMORY)
def test_unfinished_requests_count_against_the_same_memory(server, client):
    with Hogs(server.port) as hogs:
        for _ in range(50):
            hogs.add(grpc_bytes(PUT, start_of_message(MIB, 900 * KIB), end=False))
        wait_until(lambda: "together may hold 32 MiB" in server.log(), "the first to be shed")
        assert client.put(b"k", bytes(MIB)) == 2


def fill_until_alarm(client):
    for number in range(10_000):
        try:
            client.put(b"/%d" % number + bytes(100 * KIB))
        except RpcError as error:
            assert error.details() == "etcdserver: mvcc: database space exceeded"
            return
    pytest.fail("no alarm")


def wait_for_no_alarm(client):
    wait_until(lambda: not client.maintenance.Alarm(etcd.AlarmRequest()).alarms, "no alarm")
    assert client.put(b"again")


@pytest.mark.server_flags(SMALL_MEMORY)
def test_keys_that_fill_the_memory_raise_nospace_until_they_go(server, client):
    client.put(b"spare")
    fill_until_alarm(client)
    assert "nearly fill the memory" in server.log()
    client.kv.DeleteRange(etcd.DeleteRangeRequest(key=b"/", range_end=b"0"))
    # Compaction keeps the deletions of its own revision.
    client.compact(client.kv.DeleteRange(etcd.DeleteRangeRequest(key=b"spare")).header.revision)
    wait_for_no_alarm(client)


@pytest.mark.server_flags(SMALL_MEMORY)
def test_dirty_keys_count_towards_nospace(client):
    names = [f"o{number}" for number in range(20)]
    for name in names:
        client.observers.Create(native.CreateObserverRequest(name=name, selectors=[tree(b"/")]))
    for number in range(10):
        client.put(b"/%d" % number + bytes(80 * KIB))
    wait_until(lambda: client.maintenance.Alarm(etcd.AlarmRequest()).alarms, "the alarm")
    for name in names:
        client.observers.Delete(native.DeleteObserverRequest(name=name))
    wait_for_no_alarm(client)


def test_observers(server, client):
    def create(number):
        return native.CreateObserverRequest(name=f"o{number}", selectors=[{"key": b"k"}])

    burst = Burst(server.port, "/watchkv.v1.Observers/Create")
    burst.call([create(number) for number in range(1024)])
    burst.close()
    assert "observers: the limit is 1024" in words_of(client.observers.Create, create(1024))


def attach(hogs, count, selector):
    """Sync watchers that never acknowledge, and are sent nothing."""
    request = native.WatchRequest(mode="SYNC", selectors=[selector], ack_timeout_ms=PATIENT_MS)
    hogs.add(grpc_bytes("/watchkv.v1.WatchKV/Watch", frame(request), calls=count, window=0))


def sync_watchers(server):
    lines = fetch(server.port, "/metrics").body.decode().splitlines()
    name = 'watchkv_watchers{mode="sync"} '
    return next(float(line.removeprefix(name)) for line in lines if line.startswith(name))


@pytest.mark.release_build
def test_sync_watchers(server, client):
    with Hogs(server.port) as hogs:
        attach(hogs, 16_384, {"key": b"k"})
        wait_until(lambda: sync_watchers(server) == 16_384, "all to attach", interval=0.1)
        assert "sync watchers: the limit is 16384" in words_of(Session, client, tree(b"/"))


@pytest.mark.release_build
@pytest.mark.server_flags("--max-txn-ops=1024")
def test_holds(server, client):
    with Hogs(server.port) as hogs:
        attach(hogs, 1024, tree(b"/t"))
        wait_until(lambda: sync_watchers(server) == 1024, "all to attach", interval=0.1)
        puts = etcd.TxnRequest(success=[ops.put(b"/t/%d" % n) for n in range(1024)])
        held = client.kv.Txn.future(puts)
        wait_until(lambda: client.range(b"/t/0").count, "the write to commit")
        assert "acknowledge: the limit is 1048576" in words_of(client.put, b"/t/more")
        assert client.put(b"unwatched") and not held.done()
