"""Each queue has an end, where more is refused and what is in it is still served."""

import contextlib
import os

import pytest
from delivery.sync import Session, start
from delivery.writes import send
from faults.shim import ShimServer
from harness import ops
from harness.burst import Burst
from harness.hogs import PUT
from harness.model import tree
from harness.protos import etcd
from harness.raw import RawConnection, frame
from harness.settings import MIB, wait_until

TIME_TO_LIVE = "/etcdserverpb.Lease/LeaseTimeToLive"
TOO_MANY = "etcdserver: too many requests"
TOO_MANY_WAITERS = (
    "watchkv: too many writes wait for sync watchers: "
    "the limit is 65536 writes, 64 MiB or 1024 ranges"
)
MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE")


def test_writes_waiting_for_the_disk(make_server):
    server = make_server("--memory-limit=128MiB", kind=ShimServer).start()
    client = server.connect()
    client.put(b"first")
    server.spoil("stall", "sync *")
    requests = [etcd.PutRequest(key=b"/%d" % n, value=bytes(MIB)) for n in range(12)]
    puts = {request.key: server.connect().kv.Put.future(request) for request in requests}
    wait_until(lambda: any(put.done() for put in puts.values()), "a refusal")
    server.mend()
    assert {put.exception().details() for put in puts.values() if put.exception()} == {TOO_MANY}
    taken = sorted(key for key, put in puts.items() if not put.exception())
    assert len(taken) >= 8
    assert [kv.key for kv in client.range(b"/", b"0", keys_only=True).kvs] == taken


@pytest.mark.release_build
def test_reads_waiting_for_the_disk(server, client):
    lease = client.grant()
    for first in range(0, 50_000, 125):
        client.txn(*[ops.put(b"%d" % n, lease=lease) for n in range(first, first + 125)])
    # It is quick to accept, and slow to answer.
    slow = etcd.LeaseTimeToLiveRequest(ID=lease, keys=True)
    with contextlib.closing(Burst(server.port, TIME_TO_LIVE, window=0)) as burst:
        burst.send([slow] * 70_000)
        assert burst.first_refusal() == TOO_MANY
        assert client.put(b"k") and client.get(b"k") == b""


@pytest.mark.release_build
@pytest.mark.skipif(MEMORY < 10_000 * MIB, reason="the connection's share of memory ends first")
def test_watches_on_one_stream(server):
    raw = RawConnection(server.port)
    call = raw.open("/etcdserverpb.Watch/Watch")
    create = frame(etcd.WatchRequest(create_request={"key": b"k"}))
    for _ in range(1024):
        raw.send(call, create * 1024)
    raw.send(call, create)
    words = b"a stream holds at most 1048576 watches"
    raw.wait(lambda: words in call.data[-200:])
    assert call.data.count(words) == 1


@pytest.mark.release_build
def test_writes_waiting_for_sync_watchers(server, client):
    session = Session(client, tree(b"/t")).synced()
    first = start(client, ops.put(b"/t/k"))
    with contextlib.closing(Burst(server.port, PUT)) as burst:
        burst.send([etcd.PutRequest(key=b"/t/k")] * (65_536 + 1))
        assert burst.first_refusal() == TOO_MANY_WAITERS
        assert client.put(b"unwatched") and not first.done()
        session.detach()
        assert client.put(b"/t/k")
    assert client.range(b"/t/k").kvs[0].version == 1 + 65_536 + 1


@pytest.mark.parametrize(
    "write, count",
    [(ops.put(b"/t/k", bytes(MIB)), 64), (ops.delete(b"/t/", b"/t0"), 1024)],
    ids=["bytes", "ranges"],
)
def test_large_or_wide_writes_waiting_for_sync_watchers(client, write, count):
    session = Session(client, tree(b"/t")).synced()
    first = start(client, ops.put(b"/t/k"))
    writes = [send(client, write) for _ in range(count + 1)]
    wait_until(lambda: any(each.done() for each in writes), "a refusal")
    assert client.put(b"unwatched") and not first.done()
    session.detach()
    assert [each.exception().details() for each in writes if each.exception()] == [TOO_MANY_WAITERS]
