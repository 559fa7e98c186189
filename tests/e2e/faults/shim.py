"""A server under tests/faults/disk_shim.cc, which journals and spoils its file operations."""

import os
import signal
from typing import NamedTuple

from harness.programs import Background, asan_options
from harness.servers import READY, Server
from harness.settings import KIB, WATCHKV, wait_until

SHIM = WATCHKV.with_name("libwatchkv_disk_shim.so")
# A few dozen writes then go through every stage of a log file's life, and force flushes.
SMALL_LOG_FILES = {"ETCD_WAL_FILE_BYTES": str(4 * KIB)}


class Operation(NamedTuple):
    kind: str
    thread: str
    inode: int
    offset: int
    data: bytes
    # Both are tuples of names below the root.
    path: tuple
    second_path: tuple
    # How long the journal was once it had this.
    position: int


class FragileServer(Server):
    """One that may refuse to start, or die."""

    def try_start(self):
        """Gives None if it serves, and otherwise its refusal."""
        run = Background(self.command(), self.folder / "attempt")
        self._runs.append(run)
        self._running = run
        wait_until(lambda: run.process.poll() is not None or READY in run.stderr(), "a start")
        if READY in run.stderr():
            return None
        self.await_exit(1)
        return self.log()

    def await_exit(self, expected_status):
        run, self._running = self._running, None
        assert run.wait() == expected_status, self.log()


class ShimServer(FragileServer):
    def __init__(self, folder, flags=()):
        super().__init__(folder.resolve(), flags)
        self.root = self.folder / "disk"
        self.root.mkdir()
        self.data_dir = self.root / "data"
        self._journal = self.folder / "journal"
        self._journal.touch()
        self._rule = self.folder / "rule"
        assert SHIM.exists(), "build the target watchkv_disk_shim"
        self.environment = {
            "LD_PRELOAD": str(SHIM),
            "DISK_SHIM_ROOT": str(self.root),
            "DISK_SHIM_JOURNAL": str(self._journal),
            "DISK_SHIM_RULE": str(self._rule),
            **SMALL_LOG_FILES,
            **asan_options("verify_asan_link_order=0"),
        }

    def start(self):
        return super().start(env=self.environment)

    def spoil(self, action, glob):
        """`action` is an errno, "skip", "kill" or "stall". `glob` matches "kind thread path"."""
        draft = self._rule.with_suffix(".new")
        draft.write_text(f"{action} {glob}")
        draft.rename(self._rule)

    def mend(self):
        self._rule.unlink()

    def await_kill(self):
        self.await_exit(-signal.SIGKILL)
        self.disconnect()
        self.mend()

    def position(self):
        """Places an event, such as an acknowledgement, among the operations."""
        return self._journal.stat().st_size

    def operations(self):
        def names(path):
            relative = os.path.relpath(path or self.root, self.root)
            return () if relative == "." else tuple(relative.split("/"))

        found = []
        with self._journal.open("rb") as journal:
            while (line := journal.readline().decode()).endswith("\n"):
                kind, thread, inode, offset, size, *paths = line[:-1].split("|")
                fields = (kind, thread, int(inode), int(offset), journal.read(int(size)))
                found.append(Operation(*fields, *map(names, paths), journal.tell()))
        return found
