"""HTTP/1.1 and plain HTTP/2 beside gRPC, and the listeners."""

import json

import pytest
from grpc import StatusCode
from harness.client import Client, refused
from harness.programs import asan_options, run
from harness.raw import RawConnection
from harness.servers import ReservedPort
from harness.settings import KIB, MIB
from harness.web import WATCH, Wire, b64, call, curl, fetch

CHUNKED_PUT = b"POST /v3/kv/put HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
PUT = b'{"key":"aw==","value":"dg=="}'


def request(path, body):
    return b"POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s" % (
        path,
        len(body),
        body,
    )


def test_pipelined_requests_are_answered_in_order_errors_and_all(server):
    three = request(b"/v3/kv/put", PUT) + request(b"/none", PUT) + request(b"/v3/kv/range", PUT)
    with Wire(server.port) as wire:
        wire.send(three * 100)
        for revision in range(2, 102):
            written, missing, read = wire.answer(), wire.answer(), wire.answer()
            assert written.json()["header"]["revision"] == str(revision)
            assert missing.status == 404
            assert read.json()["kvs"][0]["mod_revision"] == str(revision)


def test_a_chunked_request_may_come_a_byte_at_a_time(server, client):
    body = b"5;a=b\r\n%s\r\n%x\r\n%s\r\n0\r\nTrailer: 1\r\n\r\n" % (PUT[:5], len(PUT) - 5, PUT[5:])
    with Wire(server.port) as wire:
        for byte in (CHUNKED_PUT + body) * 2:
            wire.send(bytes([byte]))
        assert [wire.answer().status for _ in range(2)] == [200, 200]
    assert client.get(b"k") == b"v" and client.revision() == 3


def test_a_body_is_asked_for_only_if_it_is_wanted(server):
    headers = [f"Content-Length: {len(PUT)}", "Expect: 100-continue"]
    with Wire(server.port) as wire:
        wire.begin("/v3/kv/put", *headers)
        assert wire.head()[0] == 100
        wire.send(PUT)
        assert wire.answer().status == 200
        wire.begin("/none", *headers)
        assert wire.answer().status == 404 and wire.closed()


@pytest.mark.parametrize("ending", [b"HTTP/1.0\r\n\r\n", b"HTTP/1.1\r\nConnection: close\r\n\r\n"])
def test_the_connection_closes_when_the_client_says_so(server, ending):
    with Wire(server.port) as wire:
        wire.send(b"GET /health " + ending)
        assert wire.answer().status == 200 and wire.closed()


def test_head_has_no_body_and_get_may_carry_one(server):
    with Wire(server.port) as wire:
        wire.send(b"HEAD /version HTTP/1.1\r\n\r\n")
        wire.send(b"GET /version HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}" * 2)
        length = int(wire.head()[1]["Content-Length"])
        assert [len(wire.answer().body) for _ in range(2)] == [length] * 2


@pytest.mark.parametrize(
    "data, status",
    [
        (b"hello there\r\n\r\n", 400),
        (b"PRI * HTTP/2.0\r\n\r\nXX\r\n\r\n", 400),
        (b"POST /v3/kv/put HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST /v3/kv/put HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", 400),
        (CHUNKED_PUT + b"zz\r\n", 400),
        (CHUNKED_PUT + b"1;" + b"x" * 65 * KIB, 431),
        (b"GET /health HTTP/1.1\r\n" + b"Name: value\r\n" * 5100 + b"\r\n", 431),
    ],
    ids=range(7),
)
def test_what_is_not_http_gets_an_error_and_a_close(server, data, status):
    with Wire(server.port) as wire:
        wire.send(data)
        assert wire.answer().status == status and wire.closed()


@pytest.mark.parametrize("version", ["--http1.1", "--http2", "--http2-prior-knowledge"])
def test_curl_writes_and_reads_a_large_value(server, version):
    value = b64(bytes(range(256)) * 5 * KIB)
    body = json.dumps({"key": "aw==", "value": value}).encode()
    curl(version, "--fail", f"{server.url}/v3/kv/put", "--data-binary", "@-", stdin=body)
    read = curl(version, f"{server.url}/v3/kv/range", "-d", '{"key":"aw=="}')
    assert json.loads(read.stdout)["kvs"][0]["value"] == value
    assert curl(version, f"{server.url}/readyz").stdout == b"ok\n"


def test_one_http2_connection_carries_grpc_and_json(server):
    raw = RawConnection(server.port)
    plain = {"content-type": "application/json"}
    stream = raw.open("/v3/watch", plain)
    raw.send(stream, b'{"create_request":{"key":"aw=="}}')
    raw.wait(lambda: b"created" in stream.data)
    assert raw.status(raw.call("/etcdserverpb.KV/Put", b"\0\0\0\0\3\x0a\x01k")) == (0, "")
    raw.wait(lambda: b"events" in stream.data)
    rebound = raw.call("/v3/kv/put", PUT, {**plain, ":authority": "rebound.example"})
    raw.wait(lambda: rebound.ended)
    assert rebound.headers[":status"] == "421"
    raw.socket.close()


@pytest.mark.server_flags(f"--max-request-bytes={4 * MIB}")
def test_the_message_limit_follows_the_request_limit(server, client):
    def put(size):
        return fetch(server.port, "/v3/kv/put", {"key": "aw==", "value": b64(bytes(size))})

    client.put(b"k", bytes(4 * MIB - KIB))
    assert put(4 * MIB - KIB).status == 200
    assert put(4 * MIB + KIB).json()["message"] == "etcdserver: request is too large"
    with refused(StatusCode.RESOURCE_EXHAUSTED) as caught:
        client.put(b"k", bytes(5 * MIB))
    assert f"vs. {4 * MIB + 512 * KIB}" in caught.value.details()
    assert put(5 * MIB).json()["message"] == caught.value.details()
    assert "JSON exceeds" in put(8 * MIB).json()["message"]


@pytest.mark.server_flags("--max-concurrent-streams=7")
def test_the_stream_limit_is_announced(server):
    raw = RawConnection(server.port)
    raw.status(raw.call("/etcdserverpb.KV/Range", bytes(5)))
    assert raw.h2.remote_settings.max_concurrent_streams == 7
    raw.socket.close()


def test_a_stream_that_is_not_read_costs_no_memory_and_misses_nothing(make_server):
    server = make_server().start(env=asan_options("quarantine_size_mb=1"))
    client = server.connect()
    for _ in range(5):
        client.push_history_to_disk()
    before = server.resident_bytes()
    wires = [Wire(server.port) for _ in range(4)]
    create = json.dumps({"create_request": {"key": b64(b"~filler"), "start_revision": 1}})
    for wire in wires:
        wire.send(request(b"/v3/watch", create.encode()))
        assert wire.head()[0] == 200
    revisions = []
    while len(revisions) < 160:
        revisions += [int(one["kv"]["mod_revision"]) for one in wires[0].result().get("events", [])]
    assert revisions == list(range(2, 162))
    # Each of the other three is owed over 200 MiB.
    assert server.resident_bytes() - before < 200 * MIB
    for wire in wires:
        wire.__exit__()


def test_stopping_ends_streams_and_closes_idle_connections(server):
    with Wire(server.port) as silent, Wire(server.port) as idle, Wire(server.port) as watching:
        idle.send(request(b"/v3/kv/put", PUT))
        idle.answer()
        watching.send(request(b"/v3/watch", b'{"create_request":{"key":"aw=="}}'))
        watching.head()
        watching.result()
        server.stop()
        assert json.loads(watching.chunk())["error"]["grpc_code"] == 14
        assert watching.chunk() == b""
        assert silent.closed() and idle.closed() and watching.closed()


def test_each_kind_of_listener_serves_only_its_own(make_server):
    web, metrics = ReservedPort(), ReservedPort()
    flags = [f"--listen-client-http-urls={web.url}", f"--listen-metrics-urls={metrics.url}"]
    server = make_server(*flags).start()
    server.connect().put(b"k")

    def served(port):
        paths = ["/metrics", "/health", "/livez", "/readyz", "/version", f"{WATCH}?", "/v3/kv/put"]
        return [path for path in paths if fetch(port, path).status != 404]

    assert served(server.port) == []
    assert served(metrics.number) == ["/metrics", "/health", "/livez", "/readyz"]
    assert len(served(web.number)) == 7
    assert call(web.number, "/v3/kv/range", PUT)["count"] == "1"
    for port in (web, metrics):
        client = Client(f"127.0.0.1:{port.number}")
        with refused(StatusCode.UNIMPLEMENTED):
            client.put(b"k")
        client.close()
        port.socket.close()


@pytest.mark.parametrize("absolute", [False, True])
def test_a_unix_socket_serves_all_and_survives_a_kill(make_server, tmp_path_factory, absolute):
    folder = tmp_path_factory.mktemp("u")
    path = folder / "name:2379"
    server = make_server()
    server.url = f"unix://{path if absolute else path.name}"
    in_folder = ["env", f"--chdir={folder}"]
    server.start(in_folder).kill()
    assert path.is_socket()
    server.start(in_folder)

    second = make_server()
    second.url = f"unix://{path}"
    assert b"already in use" in run(second.command(), check=False).stderr
    client = Client(f"unix:{path}")
    client.put(b"k", b"v")
    client.close()
    read = curl("--unix-socket", path, "http://any-name/v3/kv/range", "-d", '{"key":"aw=="}')
    assert json.loads(read.stdout)["kvs"][0]["value"] == "dg=="
    server.stop()
    assert not path.exists()


def test_a_socket_never_replaces_another_file(make_server, tmp_path_factory):
    path = tmp_path_factory.mktemp("u") / "precious"
    path.write_text("data")
    server = make_server()
    for url, words in [(path, b"no socket"), ("/" + "x" * 200, b"107 bytes")]:
        server.url = f"unix://{url}"
        result = run(server.command(), check=False)
        assert result.returncode != 0 and words in result.stderr
    assert path.read_text() == "data"
