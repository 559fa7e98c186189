"""Nothing acknowledged is lost, and nothing is shown before it is on the disk."""

import base64
import contextlib
import itertools
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from harness import ops
from harness.model import EVERYTHING
from harness.native_watch import Follower
from harness.programs import asan_options
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB, MIB, wait_until


def printed_events(watch):
    """Gives the puts that `watch --json` has printed, as (revision, key, value)."""

    def field(line, name):
        return line[name].encode() if name in line else base64.b64decode(line[f"{name}_base64"])

    lines = [line for line in map(json.loads, watch.lines()) if line["type"] != "synced"]
    assert all(line["type"] == "put" for line in lines)
    return [(line["revision"], field(line, "key"), field(line, "value")) for line in lines]


def wait_until_printed(watch, key):
    watch.wait_for(lambda: b'"%s"' % key in watch.stdout(), f"the event for {key}")


def write_until_cut_off(client, name, acknowledged):
    generator = random.Random(name)
    with contextlib.suppress(grpc.RpcError):
        for number in itertools.count():
            key = b"/load/%s/%d" % (name, number)
            value = key * generator.choice([1, 1, 1, 1, 10, 10, 10, 400])
            # A pair shows whether a transaction survives whole.
            keys = generator.choice([[key], [key + b"/first", key + b"/second"]])
            revision = client.txn(*(ops.put(each, value) for each in keys)).header.revision
            acknowledged += [(revision, each, value) for each in keys]


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_100_kills_under_load_lose_no_write_and_a_watcher_sees_each_once(server, cli):
    watch = cli.start("watch", "/load", "--tree", "--json")
    watch.wait_for_lines(1)
    generator, acknowledged = random.Random(1), []
    with ThreadPoolExecutor(6) as pool:
        for number in range(100):
            clients = [server.connect(), server.connect()]
            try:
                if number % 10 == 0:
                    # Otherwise the watcher might sleep through every kill in one long back-off.
                    key = b"/load/%d/attached" % number
                    revision = clients[0].put(key)
                    wait_until_printed(watch, key)
                    clients[0].compact(revision, physical=False)
                enough = len(acknowledged) + generator.randint(1, 150)
                writers = [
                    pool.submit(write_until_cut_off, client, b"%d/%d" % (number, n), acknowledged)
                    for n, client in enumerate(clients * 3)
                ]
                wait_until(lambda: len(acknowledged) >= enough, "writes to be acknowledged")
            finally:
                server.kill()
            for writer in writers:
                writer.result()
            server.disconnect()
            server.start()

    client = server.connect()
    last = client.put(b"/load/last")
    stored = sorted((kv.mod_revision, kv.key, kv.value) for kv in client.range(b"/", b"0").kvs)
    assert not set(acknowledged) - set(stored)
    assert {revision for revision, _, _ in stored} == set(range(2, last + 1))
    firsts, seconds = (
        [(revision, key.removesuffix(end)) for revision, key, _ in stored if key.endswith(end)]
        for end in (b"/first", b"/second")
    )
    assert firsts == seconds
    wait_until_printed(watch, b"/load/last")
    assert printed_events(watch) == stored


def system_calls(trace):
    """Gives each call in strace's output as (line it began on, line it ended on, text)."""
    calls, unfinished = [], {}
    for number, line in enumerate(trace.splitlines()):
        thread, text = line.split(maxsplit=1)
        if text.endswith("<unfinished ...>"):
            unfinished[thread] = (number, text)
        else:
            began, head = unfinished.pop(thread) if text.startswith("<...") else (number, "")
            calls.append((began, number, head + text))
    return sorted(calls)


def test_no_reply_or_event_leaves_before_the_log_is_synced(make_server, tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "--daemonize", "-f", "-y", "-s", str(64 * KIB), "-o", trace]
    strace += ["-e", "trace=/write|send|sync", "-e", "inject=fdatasync,fsync:delay_enter=2ms"]
    # The leak check needs ptrace for itself.
    server = make_server().start(under=strace, env=asan_options("detect_leaks=0"))
    client = server.connect()
    follower = Follower(client, EVERYTHING).attach()
    values = [b"marker-%03d" % n for n in range(100)]
    for first in range(0, len(values), 5):
        requests = [ops.txn(ops.put(b"k", value), ops.get(b"k")) for value in values[first:][:5]]
        for call in [client.kv.Txn.future(request.request_txn) for request in requests]:
            call.result()
    follower.read_through(1 + len(values))
    exited = re.compile(rf"^{server.pid} +\+\+\+ exited", re.MULTILINE)
    server.disconnect()
    server.stop()
    wait_until(lambda: exited.search(trace.read_text()), "strace to finish")

    calls = system_calls(trace.read_text())
    log_file = rf"\(\d+<({re.escape(str(server.data_dir))}/log/[^>]+)>"
    for value in map(bytes.decode, values):
        carrying = [call for call in calls if value in call[2]]
        written, path = next(
            (ended, match[1]) for _, ended, text in carrying if (match := re.search(log_file, text))
        )
        sync = re.compile(rf"f(data)?sync\(\d+<{re.escape(path)}>.*= 0")
        synced = [ended for began, ended, text in calls if began > written and sync.match(text)]
        sent = [began for began, _, text in carrying if re.match(r"\w+\(\d+<socket:", text)]
        assert sent and synced and min(synced) < min(sent), value


def test_a_real_tree_is_watched_by_folder_and_reads_back_after_a_restart(server, client, cli):
    paths = [path for path in Path("/usr/include").rglob("*") if path.is_file()]
    files = {bytes(path): path for path in sorted(paths) if path.stat().st_size <= MIB}
    in_net = [key for key, path in files.items() if path.is_relative_to("/usr/include/net")]
    assert in_net and any(key.startswith(b"/usr/include/netinet/") for key in files)

    watch = cli.start("watch", "/usr/include/net", "--tree", "--json")
    watch.wait_for_lines(1)
    with ThreadPoolExecutor(8) as pool:
        revisions = pool.map(lambda key: client.put(key, files[key].read_bytes()), files)
    revision_of = dict(zip(files, revisions))
    # Events come in order, so once this one is printed no other is on its way.
    client.put(b"/usr/include/net/~end")
    wait_until_printed(watch, b"/usr/include/net/~end")
    expected = sorted((revision_of[key], key, files[key].read_bytes()) for key in in_net)
    assert printed_events(watch)[:-1] == expected
    client.delete(b"/usr/include/net/~end")

    client = server.restart()
    unread, start = dict(files), ops.ALL
    while kvs := client.range(start, ops.ALL, limit=500).kvs:
        for kv in kvs:
            assert kv.value == unread.pop(kv.key).read_bytes(), kv.key
        start = kvs[-1].key + b"\0"
    assert not unread
