"""Told that it has 1 GiB, the server stays within that and goes on serving those who behave."""

import json
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from grpc import RpcError, StatusCode
from harness import ops
from harness.client import refused
from harness.hogs import PUT, RANGE, Hogs, grpc_bytes, post_bytes, start_of_message
from harness.protos import etcd
from harness.raw import frame
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB, MIB, wait_until
from harness.web import b64, fetch

pytestmark = pytest.mark.release_build

KEYS = 100_000
TXN = "/etcdserverpb.KV/Txn"
EVERYTHING = etcd.RangeRequest(key=b"/k/", range_end=b"/k0")


def socket_bytes(server):
    """What the kernel holds for the server's sockets, closed ones too."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    queues = [row[4] for row in rows if row[1].endswith(f":{server.port:04X}")]
    return sum(int(size, 16) for pair in queues for size in pair.split(":"))


@pytest.fixture
def server(make_server):
    server = make_server("--memory-limit=1GiB", "--max-txn-ops=1000", SEVERAL_THREADS).start()
    yield server
    status = Path(f"/proc/{server.pid}/status").read_text()
    peak = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB
    print(f"peak resident memory: {peak // MIB} MiB")
    # The rest is for the kernel's side of the sockets, which a control group also counts.
    assert peak < 768 * MIB


@pytest.fixture
def keys(client):
    for first in range(0, KEYS, 1000):
        puts = [ops.put(b"/k/%06d" % n, bytes(300)) for n in range(first, first + 1000)]
        client.kv.Txn(etcd.TxnRequest(success=puts))


def test_5000_connections_that_never_read(server, client, keys):
    client.put(b"big", bytes(300 * KIB))
    big = frame(etcd.RangeRequest(key=b"big"))
    watch = frame(etcd.WatchRequest(create_request={"key": b"big", "start_revision": 1}))
    kinds = [
        grpc_bytes(RANGE, big, calls=3),
        grpc_bytes(RANGE, big, calls=3, window=0),
        grpc_bytes(RANGE, frame(EVERYTHING)),
        grpc_bytes("/etcdserverpb.Watch/Watch", watch, calls=2, end=False),
        grpc_bytes(PUT, start_of_message(MIB, 300 * KIB), end=False),
        post_bytes("/v3/kv/range", json.dumps({"key": b64(b"big")}).encode()) * 2,
    ]
    stream = client.watch_stream()
    stream.attach(b"mine")
    with Hogs(server.port) as hogs:
        for number in range(5000):
            hogs.add(kinds[number % len(kinds)])
            if number % 100 == 0:
                revision = client.put(b"mine", bytes(100 * KIB))
                assert ops.revisions(stream.read_events(1)) == [revision]
        assert socket_bytes(server) < 256 * MIB
        newcomer = server.connect()
        assert len(newcomer.get(b"big")) == 300 * KIB
        assert len(newcomer.kv.Range(EVERYTHING).kvs) == KEYS
        assert newcomer.put(b"mine") == ops.revisions(stream.read_events(1))[0]
    assert "all connections together may hold 256 MiB" in server.log()


def test_unread_replies_that_fit_in_their_sockets_count_too(server, client):
    client.put(b"k", bytes(200 * KIB))
    request = grpc_bytes(RANGE, frame(etcd.RangeRequest(key=b"k")))
    with Hogs(server.port) as hogs:
        for _ in range(5000):
            wire = hogs.add(request)
        wire.recv(1, socket.MSG_PEEK)
        assert len(client.get(b"k")) == 200 * KIB
        assert socket_bytes(server) < 320 * MIB


@pytest.mark.parametrize("size", [100 * KIB, MIB])
def test_one_large_event_for_5000_watchers_that_never_read(server, client, size):
    watch = frame(etcd.WatchRequest(create_request={"key": b"big"}))
    request = grpc_bytes("/etcdserverpb.Watch/Watch", watch, window=0, end=False)
    stream = client.watch_stream()
    with Hogs(server.port) as hogs:
        for _ in range(5000):
            hogs.add(request)
        watching = b'watchkv_watchers{mode="every"} 5000\n'
        wait_until(lambda: watching in fetch(server.port, "/metrics").body, "all", interval=0.1)
        stream.attach(b"big")
        revisions = [client.put(b"big", bytes(size)) for _ in range(3)]
        assert ops.revisions(stream.read_events(3)) == revisions


def test_writes_with_large_replies(server, client, keys):
    def write(count):
        ranges = [{"request_range": {"key": b"/k/", "range_end": b"/k/05"}}] * count
        request = etcd.TxnRequest(success=[ops.put(b"k"), *ranges]).SerializeToString()
        try:
            return len(server.connect().channel.unary_unary(TXN)(request, timeout=120)) // MIB
        except RpcError as error:
            assert error.code() == StatusCode.RESOURCE_EXHAUSTED
            return error.details()

    with ThreadPoolExecutor(8) as pool:
        assert all("would exceed 32 MiB" in str(each) for each in pool.map(write, [15] * 8))
        assert set(pool.map(write, [1] * 32)) - {"etcdserver: too many requests"} == {15}


def test_32_unpaged_reads_are_answered_in_turn(server, client, keys):
    def read_raw(reader):
        # Parsed, 32 replies would take the test more memory than the server.
        return len(reader.channel.unary_unary(RANGE)(EVERYTHING.SerializeToString(), timeout=120))

    whole = client.kv.Range(EVERYTHING)
    assert len(whole.kvs) == KEYS
    for readers in ([server.connect() for _ in range(32)], [client] * 32):
        with ThreadPoolExecutor(32) as pool:
            sizes = pool.map(read_raw, readers)
            assert server.connect().get(b"/k/000007") == bytes(300)
            assert list(sizes) == [whole.ByteSize()] * 32
    assert "closing a connection" not in server.log()


def test_a_read_that_could_never_fit_is_refused(server, client, keys):
    for number in range(140):
        client.put(b"/z/%d" % number, bytes(MIB))
    large = {"key": b"/z/", "range_end": b"/z0"}
    for call, request in [
        (client.kv.Range, etcd.RangeRequest(**large)),
        (client.kv.Range, etcd.RangeRequest(**large, min_mod_revision=1)),
        (client.kv.Range, etcd.RangeRequest(**large, keys_only=True, sort_target="VALUE")),
        (client.kv.Txn, etcd.TxnRequest(success=[{"request_range": EVERYTHING}] * 100)),
    ]:
        with refused(StatusCode.RESOURCE_EXHAUSTED) as caught:
            call(request)
        assert "would exceed 128 MiB" in caught.value.details()
    answer = fetch(server.port, "/v3/kv/range", {name: b64(key) for name, key in large.items()})
    assert "would exceed 32 MiB" in answer.json()["message"]
    newest = etcd.RangeRequest(**large, min_mod_revision=client.revision())
    assert [kv.key for kv in client.kv.Range(newest).kvs] == [b"/z/139"]
    best = etcd.RangeRequest(**large, limit=2, sort_target="VALUE", sort_order="DESCEND")
    assert len(client.kv.Range(best).kvs) == 2
