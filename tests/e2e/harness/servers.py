"""Real servers, each on a loopback port and in a folder of its own."""

import re
import shutil
import signal
import socket
from pathlib import Path

from .client import Client
from .programs import Background
from .settings import ETCD, KIB, WATCHKV

READY = b"ready to serve client requests"
# On two cores the default is one, which would leave the hand-offs between them untested.
SEVERAL_THREADS = "--network-threads=3"


class ReservedPort:
    """Keeps a free port from other tests, also while its server is down.

    A server that sets SO_REUSEADDR can listen on it, because this socket never does.
    """

    def __init__(self):
        self.socket = socket.socket()
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.bind(("127.0.0.1", 0))
        self.number = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.number}"


class Server:
    """`watchkv serve`. Every start uses the same port and data folder."""

    def __init__(self, folder, flags=()):
        self.folder = folder
        self.data_dir = folder / "data"
        self.flags = list(flags)
        self._reserved = ReservedPort()
        self.port = self._reserved.number
        self.address = f"127.0.0.1:{self.port}"
        self.url = self._reserved.url
        self._runs = []
        self._running = None
        self._clients = []
        folder.mkdir(parents=True)

    def command(self):
        return [WATCHKV, "serve", *self._common_flags()]

    def _common_flags(self):
        return ["--data-dir", self.data_dir, "--listen-client-urls", self.url, *self.flags]

    def start(self, under=(), env=None):
        """Returns once it serves. `under` is a program to run it with, which keeps its pid."""
        assert not self._running
        stem = self.folder / f"run{len(self._runs)}"
        run = self._running = Background([*under, *self.command()], stem, env)
        self._runs.append(run)
        run.wait_for(lambda: READY in run.stderr(), "the server was ready")
        return self

    def connect(self, options=None):
        """Gives a client on a new connection. Make another after a restart."""
        self._clients.append(Client(self.address, options))
        return self._clients[-1]

    def disconnect(self):
        while self._clients:
            self._clients.pop().close()

    def _end(self, signal_number, expected_status):
        run, self._running = self._running, None
        early = run.process.poll()
        status = run.end(signal_number)
        assert early is None, f"the server had ended by itself, status {early}:\n{self.log()}"
        assert status == expected_status, f"the server's status was {status}:\n{self.log()}"

    def stop(self):
        """Sends SIGTERM, and demands status 0 and no sanitizer report."""
        self._end(signal.SIGTERM, 0)

    def kill(self):
        self._end(signal.SIGKILL, -signal.SIGKILL)

    def restart(self, kill=False):
        """Closes this server's clients, restarts it, and gives a new one."""
        self.disconnect()
        if kill:
            self.kill()
        else:
            self.stop()
        return self.start().connect()

    def close(self):
        self.disconnect()
        try:
            if self._running:
                self.stop()
        finally:
            self._reserved.socket.close()
            shutil.rmtree(self.data_dir, ignore_errors=True)

    @property
    def pid(self):
        return self._running.process.pid

    def log(self):
        """Gives what the latest run has written to stderr."""
        return self._runs[-1].stderr().decode(errors="replace")

    def resident_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) * KIB


class Etcd(Server):
    """The real etcd, as the oracle."""

    def __init__(self, folder, flags=()):
        # Of the flags we share, etcd 3.5 still calls this one experimental.
        renamed = [re.sub("^--(?=watch-progress)", "--experimental-", flag) for flag in flags]
        super().__init__(folder, [flag for flag in renamed if flag != SEVERAL_THREADS])
        self._peer = ReservedPort()

    def command(self):
        return [
            ETCD,
            *self._common_flags(),
            f"--advertise-client-urls={self.url}",
            f"--listen-peer-urls={self._peer.url}",
            f"--initial-advertise-peer-urls={self._peer.url}",
            f"--initial-cluster=default={self._peer.url}",
            "--heartbeat-interval=10",
            "--election-timeout=50",
        ]

    def stop(self):
        # Its manners are not under test, and it lingers over open streams.
        self.kill()

    def close(self):
        self._peer.socket.close()
        super().close()
