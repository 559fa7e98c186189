"""For tests that copy a store: all that it holds, writers to keep it busy, and a terminal."""

import contextlib
import os
import pty
import random
import subprocess
import threading

from . import ops
from .settings import TIMEOUT, WATCHKV, wait_until


def all_keys(client, revision=0):
    return list(client.range(ops.ALL, ops.ALL, revision=revision).kvs)


def all_leases(client):
    """Gives each lease's granted TTL and its keys, by id."""
    answers = map(client.time_to_live, client.lease_ids())
    return {lease.ID: (lease.grantedTTL, sorted(lease.keys)) for lease in answers}


def history(client, first, last):
    """Gives every event of these revisions, with previous values."""
    stream = client.watch_stream()
    stream.attach(ops.ALL, ops.ALL, start_revision=first, prev_kv=True)
    events = []
    while not events or events[-1].kv.mod_revision < last:
        events += stream.read_events(1)
    return [event for event in events if event.kv.mod_revision <= last]


def write_at_random(client, rng):
    keys = [b"/load/%03d" % n for n in rng.sample(range(300), 3)]
    value = rng.randbytes(rng.choice([0, 10, 3_000]))
    choice = rng.randrange(10)
    if choice < 5:
        client.put(keys[0], value)
    elif choice < 8:
        client.txn(ops.put(keys[0], value), ops.delete(keys[1]), ops.put(keys[2]))
    else:
        lease = client.grant(1_000 + rng.randrange(1_000))
        client.txn(*(ops.put(key, value, lease=lease) for key in keys))
        if choice == 9:
            client.revoke(lease)


@contextlib.contextmanager
def under_load(server, write=write_at_random):
    """Writes without pause during the block. Gives a function that waits for more writes."""
    client, rng = server.connect(), random.Random(1)
    stop, writes, failures = threading.Event(), [0], []

    def run():
        try:
            while not stop.is_set():
                write(client, rng)
                writes[0] += 1
        except Exception as failure:
            failures.append(failure)

    def more(count):
        goal = writes[0] + count
        wait_until(lambda: writes[0] >= goal or failures, "more writes")

    thread = threading.Thread(target=run)
    thread.start()
    try:
        more(50)
        yield more
    finally:
        stop.set()
        thread.join()
    assert not failures


def stderr_on_a_terminal(*arguments):
    """Runs watchkv to success, and gives what it showed there."""
    ours, theirs = pty.openpty()
    command = [WATCHKV, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        # Linux ends a terminal's output with an error.
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
        os.close(ours)
        assert process.wait(TIMEOUT) == 0, shown
    return shown


def failure(result):
    """Gives the one line of a command that failed."""
    assert (result.returncode, result.stdout) == (1, b""), result
    [line] = result.stderr.decode().splitlines()
    return line
