"""The programs in examples/."""

import collections
import random
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ops
from harness.programs import run
from harness.protos import native
from harness.settings import KIB, ROOT, TIMEOUT, WATCHKV, seeds, wait_until
from test_cli_observer import info, wait_for

INDEX = WATCHKV.with_name("example_inverted_index")


def test_live_config(server, client, background):
    client.put(b"/config/port", b"1")
    program = background([WATCHKV.with_name("example_live_config"), server.url])
    program.wait_for(lambda: b"starting on port 1\n" in program.stderr(), "it had started")
    client.put_many([(b"/config/host", b"h"), (b"/config/port", b"2")])
    server.restart(kill=True).delete(b"/config/port")
    assert program.wait_for_lines(3) == [
        b"revision 2: /config/port=1",
        b"revision 3: /config/host=h /config/port=2",
        b"revision 4: /config/host=h",
    ]


def test_the_cache_never_serves_an_old_value(server, client):
    command = [WATCHKV.with_name("example_cache"), server.url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as cache:

        def expect(value):
            """Demands the value from the first look-up on, and waits until it is cached."""

            def is_hit():
                outcome, served = cache.stdout.readline().split()
                assert served == value
                if outcome == "miss":
                    cache.stdin.write("k\n")
                return outcome == "hit"

            wait_until(is_hit, "a hit")

        try:
            cache.stdin.write("k\n")
            expect("(none)")
            for number in range(50):
                client.put(b"/data/k", b"%d" % number)
                cache.stdin.write("k\n")
                expect(str(number))

            # The question is there the moment it thaws, before it can hear of its eviction.
            cache.send_signal(signal.SIGSTOP)
            client.put(b"/data/k", b"unseen")
            cache.stdin.write("k\n")
            cache.send_signal(signal.SIGCONT)
            expect("unseen")
            cache.stdin.close()
            assert cache.wait(TIMEOUT) == 0
        finally:
            cache.kill()


def test_the_python_watch(server, client, background, tmp_path):
    folder = ROOT / "examples/python"
    run([folder / "make_stubs", tmp_path / "stubs"])
    client.put_many([(b"/a/1", b"x"), (b"/ab", b"")])
    program = background(
        [sys.executable, folder / "watch_tree.py", server.address, "/a"],
        env={"PYTHONPATH": str(tmp_path / "stubs"), "no_grpc_proxy": "127.0.0.1"},
    )
    assert program.wait_for_lines(2) == [b"put b'/a/1' = b'x'", b"synced at revision 2"]
    server.restart(kill=True).delete(b"/a/1")
    assert program.wait_for_lines(4)[2:] == [b"synced at revision 2", b"delete b'/a/1'"]


def words(text):
    return set(re.findall(rb"[a-z]+", text.lower()))


class Library:
    """The documents under /docs, and the record of the runs that were committed for them."""

    def __init__(self, server, seed):
        self.server = server
        self.client = server.connect()
        self.dice = random.Random(seed)
        paths = sorted(Path("/usr/include/linux").rglob("*.h"))
        paths = [path for path in paths if path.stat().st_size < 16 * KIB][:300]
        assert len(paths) == 300
        self.originals = {b"/docs" + bytes(path): path.read_bytes() for path in paths}
        self.documents = {}
        self.runs = collections.Counter()
        self._counted_through = 0
        for key, text in self.originals.items():
            self._put(key, text)

    def _put(self, key, text):
        self.documents[key] = text
        self.client.put(key, text)

    def edit(self, count):
        keys = list(self.originals)
        for _ in range(count):
            # Half go to a few keys, so that they change while they are being indexed.
            key = self.dice.choice(keys[: self.dice.choice([5, len(keys)])])
            if self.dice.random() < 0.2:
                self.documents.pop(key, None)
                self.client.delete(key)
            else:
                ours, theirs = self.originals[key], self.originals[self.dice.choice(keys)]
                self._put(key, ours[: self.dice.randrange(len(ours))] + theirs[len(theirs) // 2 :])

    def count_runs(self):
        """Reads the history of /index/last as far as it goes, and gives that revision."""
        (last,) = self.client.range(b"/index/last").kvs
        if last.mod_revision > self._counted_through:
            selector = native.Selector(key=b"/index/last")
            call = self.client.native_watch(selector, start_revision=self._counted_through + 1)
            while self._counted_through < last.mod_revision:
                for event in next(call).events:
                    self.runs[event.kv.value] += 1
                    self._counted_through = event.kv.mod_revision
            call.cancel()
        assert self.runs.total() >= last.version
        return self._counted_through


@pytest.mark.parametrize("seed", seeds(1))
def test_four_workers_keep_an_inverted_index_through_faults(server, cli, background, seed):
    library = Library(server, seed)
    dice = library.dice

    def start():
        return background([INDEX, server.url, "work", "1500"])

    def freeze_past_a_claim(worker):
        """Edits until the server has dismissed the worker, which then wakes up to old claims."""
        library.edit(20)
        worker.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: library.edit(10) or info(cli)["workers"] < 4, "a lapse")
        wait_for(cli, backlog=0)
        library.edit(20)
        worker.process.send_signal(signal.SIGCONT)

    workers = [start() for _ in range(4)]
    wait_until(lambda: library.client.get(b"/index/last"), "the first run")
    for _ in range(3):
        wait_for(cli, workers=4)
        library.edit(60)
        victim = dice.randrange(4)
        workers[victim].end()
        workers[victim] = start()
        library.edit(60)

        library.client = server.restart(kill=True)
        library.client.compact(library.count_runs())
        wait_for(cli, workers=4)
        freeze_past_a_claim(dice.choice(workers))

    wait_for(cli, backlog=0, workers=4)
    assert any(b"a claim was not completed" in worker.stderr() for worker in workers)
    assert [worker.end(signal.SIGTERM) for worker in workers] == [0] * 4

    expected = {
        b"/index/words/" + word + key
        for key, text in library.documents.items()
        for word in words(text)
    }
    postings = library.client.range(b"/index/words/", ops.prefix_end(b"/index/words/")).kvs
    assert {kv.key for kv in postings} == expected
    library.count_runs()
    assert len(library.runs) > 300
    assert [change for change, runs in library.runs.items() if runs > 1] == []
    found = run([INDEX, server.url, "search", "Struct"]).stdout.split()
    assert found == sorted(k for k, text in library.documents.items() if b"struct" in words(text))
