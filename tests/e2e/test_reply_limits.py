"""Requests that are small, but whose replies or stored rows could take the server down."""

from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.protos import etcd, native
from harness.raw import RawConnection, frame

MIB = 1 << 20


def assert_refused_whole(server, client, request):
    revision = client.revision()
    with refused(StatusCode.RESOURCE_EXHAUSTED) as caught:
        client.kv.Txn(request)
    assert "nothing was written" in caught.value.details()
    server.restart(kill=True)
    assert server.connect().revision() == revision


def test_a_write_that_reads_too_much_is_refused_before_it_writes(server, client):
    for number in range(3):
        client.put(b"/%d" % number, bytes(MIB))
    reads = [ops.get(b"/", b"0")] * 127
    assert_refused_whole(server, client, etcd.TxnRequest(success=[ops.put(b"k"), *reads]))


def test_what_a_transaction_puts_counts_when_it_reads_it_back(server, client):
    reads = [ops.txn(*[ops.get(b"k")] * 17)] * 17
    request = etcd.TxnRequest(success=[ops.put(b"k", bytes(MIB)), *reads])
    assert_refused_whole(server, client, request)


def test_the_limit_that_a_write_met_holds_when_the_log_is_replayed(make_server):
    small = "--memory-limit=256MiB"
    server = make_server(small).start()
    client = server.connect()
    for number in range(10):
        client.put(b"/%d" % number, bytes(MIB))
    with refused(StatusCode.RESOURCE_EXHAUSTED) as caught:
        client.delete(b"/", b"0", prev_kv=True)
    assert "would exceed 8 MiB" in caught.value.details()
    server.flags.remove(small)
    client = server.restart(kill=True)
    assert len(client.delete(b"/", b"0", prev_kv=True).prev_kvs) == 10
    server.flags.append(small)
    assert server.restart(kill=True).range(b"/", b"0", count_only=True).count == 0


def test_deep_unknown_fields_do_not_stop_the_next_start(server):
    request = native.CreateObserverRequest(name="o", selectors=[{"key": b"k"}])
    padded = request.SerializeToString() + b"\x7b" * 120 + b"\x7c" * 120
    raw = RawConnection(server.port)
    assert raw.status(raw.call("/watchkv.v1.Observers/Create", frame(padded)))[0] == 0
    server.restart()
    listed = server.connect().observers.List(native.ListObserversRequest())
    assert [observer.name for observer in listed.observers] == ["o"]
