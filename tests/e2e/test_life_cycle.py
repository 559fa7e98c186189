"""Starting, refusing to start, and stopping."""

import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode
from harness import ops
from harness.client import SMALL_WINDOW, Client, refused
from harness.model import EVERYTHING
from harness.native_watch import Follower
from harness.programs import run
from harness.protos import health
from harness.servers import READY, SEVERAL_THREADS, ReservedPort
from harness.settings import KIB, WATCHKV, wait_until

Health = health.HealthCheckResponse


def refusal(command):
    """Runs a server that must not start, and gives its one line of complaint."""
    result = run(command, check=False)
    assert result.returncode != 0 and result.stdout == b""
    [line] = result.stderr.decode().splitlines()
    return line


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name, folder", [([], "default.watchkv"), (["--name=n1"], "n1.watchkv")])
@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT])
def test_port_zero_and_a_data_folder_named_after_the_member(
    background, tmp_path, name, folder, signal_number
):
    command = [WATCHKV, "serve", *name, "--listen-client-urls=http://127.0.0.1:0"]
    program = background(command, cwd=tmp_path)
    ready = re.compile(READY + rb" on http://(127\.0\.0\.1:\d+)\s")
    client = Client(program.wait_for(lambda: ready.search(program.stderr()), "ready")[1].decode())
    assert client.put(b"k") == 2
    client.close()
    assert program.end(signal_number) == 0
    assert (tmp_path / folder / "FORMAT").read_text() == "watchkv data format 1\n"


def test_it_takes_etcds_flags_and_serves_on_every_client_url(make_server):
    second, peer = ReservedPort(), ReservedPort()
    server = make_server("--name=n1", f"--listen-peer-urls={peer.url}")
    server.flags.append(f"--advertise-client-urls={server.url}")
    server.url += f",{second.url}"
    server.start().connect().put(b"k", b"v")
    client = Client(f"127.0.0.1:{second.number}")
    assert client.get(b"k") == b"v"
    client.close()


def test_a_locked_data_folder_is_refused(server, client, make_server):
    intruder = make_server()
    intruder.data_dir = server.data_dir
    line = refusal(intruder.command())
    assert str(server.data_dir) in line and re.search("in use|locked", line)
    assert client.put(b"k") == 2


@pytest.mark.parametrize(
    "name, text",
    [("notes.txt", "mine"), ("member/snap/db", "etcd's"), ("FORMAT", "something else\n")],
)
def test_a_foreign_data_folder_is_refused_and_left_alone(make_server, name, text):
    server = make_server()
    path = server.data_dir / name
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert str(server.data_dir) in refusal(server.command())
    assert contents(server.data_dir) == {path: text.encode()}


def test_a_data_folder_of_a_newer_format_is_refused_and_left_alone(server, client):
    client.put(b"k")
    server.stop()
    (server.data_dir / "FORMAT").write_text("watchkv data format 2\n")
    before = contents(server.data_dir)
    line = refusal(server.command())
    assert str(server.data_dir) in line and "format 2" in line
    assert contents(server.data_dir) == before


def test_a_file_in_place_of_the_data_folder_is_refused(make_server):
    server = make_server()
    server.data_dir.write_text("mine")
    assert str(server.data_dir) in refusal(server.command())


def test_a_busy_port_is_refused(server, client, make_server):
    second = make_server()
    second.url = server.url
    line = refusal(second.command())
    assert str(server.port) in line and "in use" in line
    assert client.put(b"k") == 2


@pytest.mark.parametrize("flag", ["listen-client", "advertise-client", "listen-peer"])
@pytest.mark.parametrize(
    "url", ["127.0.0.1:0", "ftp://127.0.0.1:0", "http://127.0.0.1:65536", "http://127.0.0.1:x"]
)
def test_a_bad_url_is_refused(make_server, flag, url):
    server = make_server()
    if flag == "listen-client":
        server.url = url
    else:
        server.flags.append(f"--{flag}-urls={url}")
    assert url in refusal(server.command())
    assert not server.data_dir.exists()


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_sigterm_answers_the_writes_it_took_and_ends_watches_as_unavailable(server, client):
    stream, follower = client.watch_stream(), Follower(client, EVERYTHING).attach()
    stream.attach(ops.ALL, ops.ALL)
    acknowledged = set()

    def write(name):
        for number in range(1_000_000):
            key = b"%d/%d" % (name, number)
            try:
                client.put(key)
            except grpc.RpcError as error:
                return error.code()
            acknowledged.add(key)

    with ThreadPoolExecutor(10) as pool:
        writers = pool.map(write, range(8))
        readers = [pool.submit(list, call) for call in (stream.call, follower.call)]
        try:
            wait_until(lambda: len(acknowledged) > 300, "writes to be acknowledged")
        finally:
            server.stop()
    assert set(writers) == {StatusCode.UNAVAILABLE}
    for reader in readers:
        with refused(StatusCode.UNAVAILABLE):
            reader.result()
    stored = server.start().connect().range(ops.ALL, ops.ALL).kvs
    assert {kv.key for kv in stored} == acknowledged


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_sigterm_does_not_wait_for_ever_on_stalled_or_silent_clients(server, client):
    server.connect(SMALL_WINDOW).watch_stream().attach(b"k")
    with socket.create_connection(("127.0.0.1", server.port)):
        written = [client.put(b"k", bytes(256 * KIB)) for _ in range(20)]
        server.stop()
    assert server.start().connect().revision() == written[-1]


def test_health_check(client):
    for service in ("", "etcdserverpb.KV", "watchkv.v1.WatchKV"):
        response = client.health.Check(health.HealthCheckRequest(service=service))
        assert response.status == Health.SERVING
    with refused(StatusCode.NOT_FOUND):
        client.health.Check(health.HealthCheckRequest(service="no.Such"))


def test_health_watch_tells_of_the_stop(server, client):
    unknown = client.health.Watch(health.HealthCheckRequest(service="no.Such"))
    assert next(unknown).status == Health.SERVICE_UNKNOWN
    whole = client.health.Watch(health.HealthCheckRequest())
    assert next(whole).status == Health.SERVING
    with ThreadPoolExecutor(1) as pool:
        change = pool.submit(next, whole)
        server.stop()
    assert change.result().status == Health.NOT_SERVING
