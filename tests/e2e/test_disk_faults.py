"""A disk that fills up or changes bytes never costs an acknowledged write in silence."""

import resource
import shutil

import pytest
from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.programs import run
from harness.settings import KIB, MIB


def log_file_holding(server, text):
    [path] = [path for path in server.data_dir.glob("log/*.log") if text in path.read_bytes()]
    return path


def test_when_the_log_cannot_grow_writes_fail_and_reads_go_on(server, client):
    stream = client.watch_stream()
    stream.attach(ops.ALL, ops.ALL)
    no_limit = resource.RLIM_INFINITY
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2 * MIB, no_limit))
    written = []
    with refused(StatusCode.UNAVAILABLE) as caught:
        for number in range(100):
            written.append(client.put(b"%03d" % number, bytes(100 * KIB)))
    assert "File too large" in caught.value.details()
    assert client.range(ops.ALL, ops.ALL).count == len(written) > 0
    assert ops.revisions(stream.read_events(len(written))) == written

    # What the failed write left on the disk is unknown, so room alone is not enough.
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (no_limit, no_limit))
    with refused(StatusCode.UNAVAILABLE):
        client.put(b"k")
    client = server.restart()
    assert [kv.mod_revision for kv in client.range(ops.ALL, ops.ALL).kvs] == written
    assert client.put(b"k") == written[-1] + 1
    assert server.restart(kill=True).revision() == written[-1] + 1


def test_a_changed_byte_within_the_log_is_refused_at_start(server, client):
    for number in range(100):
        client.put(b"k", b"value-%03d" % number)
    server.kill()
    path = log_file_holding(server, b"value-050")
    path.write_bytes(path.read_bytes().replace(b"value-050", b"valuE-050"))
    result = run(server.command(), check=False)
    assert result.returncode != 0 and bytes(path) in result.stderr


def test_a_last_write_that_power_loss_cut_short_is_dropped(server, client):
    client.put(b"k", b"whole")
    client.put(b"k", b"begun" + b"x" * 1000)
    server.kill()
    path = log_file_holding(server, b"begun")
    data = path.read_bytes()
    path.write_bytes(data[: data.index(b"begun")].ljust(len(data), b"\0"))
    client = server.start().connect()
    assert client.get(b"k") == b"whole"
    assert f'half-written batch from the end of the log file "{path}"' in server.log()
    assert client.put(b"k", b"next") == 3
    assert server.restart(kill=True).get(b"k") == b"next"


@pytest.mark.parametrize("part", ["log", "store"])
def test_a_data_folder_that_lost_a_part_is_not_taken_for_a_new_one(server, client, part):
    client.put(b"k")
    server.kill()
    shutil.rmtree(server.data_dir / part)
    (server.data_dir / part).mkdir()
    result = run(server.command(), check=False)
    assert result.returncode != 0 and part.encode() in result.stderr
