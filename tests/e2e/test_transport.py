"""gRPC over HTTP/2: deadlines, cancellation, flow control, pings, framing and compression."""

import contextlib
import gzip
import random
import struct

import grpc
import pytest
from grpc import StatusCode
from h2.errors import ErrorCodes
from h2.settings import SettingCodes
from harness import errors, ops
from harness.client import make_stub, refused
from harness.model import EVERYTHING
from harness.protos import etcd, native, reflection
from harness.raw import RawConnection, frame
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB, MIB, wait_until
from harness.web import fetch

PUT = "/etcdserverpb.KV/Put"
RANGE = "/etcdserverpb.KV/Range"
WATCH = "/etcdserverpb.Watch/Watch"
NATIVE_WATCH = "/watchkv.v1.WatchKV/Watch"
PUT_K = frame(etcd.PutRequest(key=b"k", value=b"v"))
GET_K = frame(etcd.RangeRequest(key=b"k"))
WATCH_K = frame(etcd.WatchRequest(create_request={"key": b"k"}))
OK, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, UNIMPLEMENTED, INTERNAL = 0, 4, 8, 12, 13


@pytest.fixture
def connect(server):
    with contextlib.ExitStack() as cleanup:

        def make(settings=None):
            connection = RawConnection(server.port, settings)
            cleanup.callback(connection.socket.close)
            return connection

        yield make


@pytest.fixture
def raw(connect):
    return connect()


def put_k(connection):
    """Shows that the connection still works. Gives the revision."""
    call = connection.call(PUT, PUT_K)
    assert connection.status(call) == (OK, "")
    return connection.read(call, etcd.PutResponse).header.revision


def open_watches(connection, count):
    calls = [connection.call(WATCH, WATCH_K) for _ in range(count)]
    assert all(connection.read(call, etcd.WatchResponse).created for call in calls)
    return calls


@pytest.mark.parametrize("timeout", ["50m", "50000u", "50000000n", "1S"])
def test_a_deadline_ends_a_stream(raw, timeout):
    header = {"grpc-timeout": timeout}
    native_request = frame(native.WatchRequest(selectors=[EVERYTHING]))
    calls = [raw.call(WATCH, WATCH_K, header), raw.call(NATIVE_WATCH, native_request, header)]
    # This one never gets its request.
    calls.append(raw.open(PUT, header))
    assert [raw.status(call)[0] for call in calls] == [DEADLINE_EXCEEDED] * 3
    assert put_k(raw) == 2


@pytest.mark.parametrize("timeout", ["99999999H", "99999999M", "99999999S"])
def test_the_longest_deadlines_do_not_wrap_around(raw, timeout):
    watch = raw.call(WATCH, WATCH_K, {"grpc-timeout": timeout})
    assert raw.read(watch, etcd.WatchResponse).created
    put_k(raw)
    assert raw.read(watch, etcd.WatchResponse).events


def test_metadata_that_etcds_clients_send_is_accepted(client):
    metadata = [("hasleader", "true"), ("client-api-version", "3.5"), ("trace-bin", b"\0\xff")]
    stream = client.watch_stream(metadata=metadata)
    stream.attach(b"k")
    client.kv.Put(etcd.PutRequest(key=b"k"), metadata=metadata)
    assert ops.revisions(stream.read().events) == [2]


def test_thousands_of_streams_on_one_connection_and_all_canceled_at_once(raw):
    survivor, *watches = open_watches(raw, 2500)
    put_k(raw)
    for call in (survivor, *watches):
        assert ops.revisions(raw.read(call, etcd.WatchResponse).events) == [2]
    for call in watches:
        raw.h2.reset_stream(call.id, ErrorCodes.CANCEL)
    put_k(raw)
    assert ops.revisions(raw.read(survivor, etcd.WatchResponse).events) == [3]


def test_many_calls_are_cleared_away_when_their_connection_drops_or_is_cut_off(server, connect):
    dropped, *lingering = connect(), connect(), connect()
    open_watches(dropped, 600)
    for connection in lingering:
        for _ in range(600):
            connection.send(connection.open(PUT), PUT_K[:7])
        put_k(connection)
    (survivor,) = open_watches(lingering[0], 1)
    dropped.socket.close()
    revision = put_k(lingering[0])
    assert ops.revisions(lingering[0].read(survivor, etcd.WatchResponse).events) == [revision]
    one_left = b"\netcd_debugging_mvcc_watcher_total 1\n"
    wait_until(lambda: one_left in fetch(server.port, "/metrics").body, "the watchers to go")
    # The unfinished requests outlast the time that it gives them.
    server.stop()


def test_grpcio_cancels_1200_watches_and_keeps_its_connection(client):
    survivor, *calls = [client.native_watch(EVERYTHING) for _ in range(1201)]
    for call in (survivor, *calls):
        next(call)
    for call in calls:
        call.cancel()
    client.put(b"k")
    assert ops.revisions(next(survivor).events) == [2]


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_calls_canceled_or_cut_off_while_under_way_harm_no_other(connect, client):
    stream = client.watch_stream()
    stream.attach(b"k")
    requests = [(PUT, PUT_K), (RANGE, GET_K), (WATCH, WATCH_K), (PUT, PUT_K[:7])] * 10
    for _ in range(20):
        connection = connect()
        for path, request in requests:
            call = connection.call(path, request)
            if call.id % 3:
                connection.flush()
                connection.h2.reset_stream(call.id, ErrorCodes.CANCEL)
        put_k(connection)
        connection.call(PUT, PUT_K)
        connection.flush()
        connection.socket.close()
    last = client.put(b"k")
    assert ops.revisions(stream.read_events(last - 1))[: last - 1] == list(range(2, last + 1))


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_80_connections_as_kubernetes_opens(server):
    clients = [server.connect() for _ in range(80)]
    streams = [client.watch_stream() for client in clients]
    for stream in streams:
        stream.attach(b"k")
    written = [client.put(b"k") for client in clients]
    assert all(ops.revisions(stream.read_events(80)) == written for stream in streams)


def test_pings_with_no_call_open_are_all_answered(raw):
    pings = [struct.pack(">Q", n) for n in range(3000)]
    for first in range(0, len(pings), 100):
        for ping in pings[first : first + 100]:
            raw.h2.ping(ping)
        raw.wait(lambda: len(raw.ping_replies) == first + 100)
    assert raw.ping_replies == pings
    assert put_k(raw) == 2


def test_a_ping_for_every_reply_as_grpc_go_sends(raw):
    calls = []
    for number in range(1500):
        calls.append(raw.call(RANGE, GET_K))
        raw.h2.ping(struct.pack(">Q", number))
    assert all(raw.status(call) == (OK, "") for call in calls)
    raw.wait(lambda: len(raw.ping_replies) == len(calls))


def test_an_unknown_setting_is_ignored(connect):
    assert put_k(connect({0xFE03: 1})) == 2


@pytest.mark.parametrize("window", [1, 7, 1000])
def test_a_reply_gets_through_a_tiny_window(connect, client, window):
    value = random.Random(window).randbytes(500 * window)
    client.put(b"k", value)
    raw = connect({SettingCodes.INITIAL_WINDOW_SIZE: window})
    call = raw.call(RANGE, GET_K)
    assert raw.read(call, etcd.RangeResponse).kvs[0].value == value
    assert raw.status(call) == (OK, "")


def test_a_window_opened_in_mid_connection_releases_what_was_held(connect):
    raw = connect({SettingCodes.INITIAL_WINDOW_SIZE: 0})
    request = etcd.WatchRequest(create_request={"key": b"k", "start_revision": 1})
    held = raw.call(WATCH, frame(request))
    other = raw.call(PUT, PUT_K)
    raw.h2.increment_flow_control_window(KIB, other.id)
    assert raw.status(other) == (OK, "")
    assert not held.data
    raw.h2.update_settings({SettingCodes.INITIAL_WINDOW_SIZE: MIB})
    assert raw.read(held, etcd.WatchResponse).created
    assert ops.revisions(raw.read(held, etcd.WatchResponse).events) == [2]


def test_messages_may_be_split_across_frames_anywhere(raw):
    data = WATCH_K * 3
    for cut in range(1, len(data)):
        call = raw.open(WATCH)
        for piece in (data[:cut], b"", data[cut:]):
            raw.h2.send_data(call.id, piece, pad_length=cut % 3 or None)
            raw.flush()
        assert [raw.read(call, etcd.WatchResponse).watch_id for _ in range(3)] == [0, 1, 2]


def test_a_connection_may_arrive_a_byte_at_a_time(raw):
    call = raw.call(PUT, PUT_K)
    for byte in raw.h2.data_to_send():
        raw.socket.sendall(bytes([byte]))
    assert raw.status(call) == (OK, "")


def test_gzip_requests(client):
    value = b"squeeze me " * 100_000
    client.kv.Put(etcd.PutRequest(key=b"k", value=value), compression=grpc.Compression.Gzip)
    assert client.get(b"k") == value
    assert client.watch_stream(compression=grpc.Compression.Gzip).attach(b"k" * 1000) == 0


@pytest.mark.parametrize(
    "size, error", [(7 * MIB // 4, errors.TOO_LARGE), (8 * MIB, [StatusCode.RESOURCE_EXHAUSTED])]
)
def test_size_limits_count_a_gzip_request_once_inflated(client, size, error):
    request = etcd.PutRequest(key=b"k", value=bytes(size))
    with refused(*error):
        client.kv.Put(request, compression=grpc.Compression.Gzip)


@pytest.mark.parametrize("path", ["/etcdserverpb.KV/Nope", "/no.Such/Put", "/nope"])
def test_an_unknown_method_is_unimplemented(raw, path):
    assert raw.status(raw.call(path, PUT_K))[0] == UNIMPLEMENTED
    assert put_k(raw) == 2


GZIP = {"grpc-encoding": "gzip"}
ZIPPED_PUT = gzip.compress(PUT_K[5:])
BAD_CALLS = {
    "not protobuf": (PUT, frame(b"\xff\xff\xff"), {}, INTERNAL),
    "not protobuf on a stream": (WATCH, frame(b"\xff\xff\xff"), {}, INTERNAL),
    "no message": (PUT, b"", {}, INTERNAL),
    "cut short": (PUT, PUT_K[:-1], {}, INTERNAL),
    "cut short on a stream": (WATCH, WATCH_K[:-1], {}, INTERNAL),
    "4 GiB announced": (PUT, b"\0\xff\xff\xff\xff", {}, RESOURCE_EXHAUSTED),
    "compressed with no encoding": (PUT, frame(ZIPPED_PUT, True), {}, INTERNAL),
    "not gzip": (PUT, frame(b"plain", True), GZIP, INTERNAL),
    "gzip cut short": (PUT, frame(ZIPPED_PUT[:-6], True), GZIP, INTERNAL),
    "unknown encoding": (PUT, frame(b"x", True), {"grpc-encoding": "zip"}, UNIMPLEMENTED),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_a_malformed_call_fails_alone_and_writes_nothing(raw, name):
    path, data, headers, expected = BAD_CALLS[name]
    code, text = raw.status(raw.call(path, data, headers))
    assert code == expected and text
    assert put_k(raw) == 2


def test_a_request_that_is_not_grpc_gets_an_http_error(raw):
    call = raw.call(PUT, PUT_K, {"content-type": "text/plain"})
    raw.wait(lambda: call.ended)
    assert call.headers[":status"] == "415"
    assert put_k(raw) == 2


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_answers_under_both_names_and_ends_at_half_close(client, version):
    stub = make_stub(client.channel, f"grpc.reflection.{version}.ServerReflection")
    requests = [
        reflection.ServerReflectionRequest(list_services="*"),
        reflection.ServerReflectionRequest(file_containing_symbol="no.Such"),
        reflection.ServerReflectionRequest(file_by_filename="etcd/kv.proto"),
    ]
    services, unknown, file = stub.ServerReflectionInfo(iter(requests))
    assert "etcdserverpb.KV" in [each.name for each in services.list_services_response.service]
    assert unknown.error_response.error_code == StatusCode.NOT_FOUND.value[0]
    assert b"RangeStream" in file.file_descriptor_response.file_descriptor_proto[0]
