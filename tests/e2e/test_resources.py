"""Disk space comes back, and clients that stall or leave do not pile up memory."""

import contextlib
import random

from harness import ops
from harness.client import SMALL_WINDOW
from harness.model import tree
from harness.native_watch import Follower
from harness.programs import asan_options
from harness.settings import KIB, MIB, wait_until

# AddressSanitizer would otherwise keep freed memory resident.
NO_QUARANTINE = asan_options("quarantine_size_mb=0")


def disk_bytes(folder):
    total = 0
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_blocks * 512
    return total


def test_the_log_is_trimmed_and_compaction_gives_disk_space_back(server, client):
    written = 400 * MIB
    generator, latest = random.Random(1), {}
    for number in range(written // MIB):
        key = b"k%d" % (number % 5)
        latest[key] = generator.randbytes(MIB)
        revision = client.put(key, latest[key])
    store, log = server.data_dir / "store", server.data_dir / "log"
    wait_until(lambda: disk_bytes(store) > written / 2, "the store to flush")
    wait_until(lambda: disk_bytes(log) < written / 2, "the log to be trimmed")

    client.compact(revision, physical=False)
    wait_until(lambda: disk_bytes(store) < written / 10, "the store to shrink")
    wait_until(lambda: disk_bytes(server.data_dir) < written / 3, "the data folder to shrink")
    kvs = server.restart(kill=True).range(ops.ALL, ops.ALL).kvs
    same = {kv.key: kv.value for kv in kvs} == latest
    assert same


def test_100_stalled_watchers_hold_little_memory_and_then_get_everything(make_server):
    control, server = (make_server().start(env=NO_QUARANTINE) for _ in range(2))
    readers = [server.connect(SMALL_WINDOW) for _ in range(10)] * 5
    streams = [reader.watch_stream() for reader in readers]
    for stream in streams:
        stream.attach(b"/k")
    followers = [Follower(reader, tree(b"/k")).attach() for reader in readers]

    # Each watcher is owed 8 MiB.
    for each in (control, server):
        writer = each.connect()
        written = [writer.put(b"/k", bytes(16 * KIB)) for _ in range(512)]
    assert server.resident_bytes() - control.resident_bytes() < 100 * 512 * KIB

    for stream in streams:
        assert ops.revisions(stream.read_events(len(written))) == written
    while followers:
        assert ops.revisions(followers.pop().read_through(written[-1]).changes) == written
