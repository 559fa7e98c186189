"""One process of a cluster."""

import os
import re
import signal

import grpc

from .programs import Background
from .servers import ReservedPort, Server
from .settings import ETCD, wait_until

# Short, for speed. A busy machine may then hold an election at any time, and tests allow for it.
ELECTION_MS = int(os.environ.get("WATCHKV_E2E_ELECTION_MS", 500))

# A cluster that grows from one member needs no election, and with this never holds one by chance.
NO_ELECTION_MS = 50_000


def patiently(call, also=()):
    """Repeats the call while the cluster is unavailable, so it may take effect more than once."""
    failures = []

    def attempt():
        try:
            return [call()]
        except grpc.RpcError as error:
            if error.code() not in (grpc.StatusCode.UNAVAILABLE, *also):
                raise
            if error.details() not in failures:
                failures.append(error.details())

    return wait_until(attempt, failures, interval=0.03)[0]


class _Patient:
    def __init__(self, member):
        self._member = member

    def __getattr__(self, name):
        return lambda *arguments, **options: patiently(
            lambda: getattr(self._member.client, name)(*arguments, **options)
        )


class Member(Server):
    """`client` is made anew at each start. `patient` has its methods, called `patiently`."""

    def __init__(self, folder, flags=(), network=None, scheme="http", election_ms=ELECTION_MS):
        super().__init__(folder, flags)
        self.name = folder.name
        self.id = None
        self._election_ms = election_ms
        # The --initial-cluster flags.
        self.founding = []
        self.paused = False
        self.client = None
        self.patient = _Patient(self)
        self._peer_ports = [ReservedPort() for _ in range(2 if network else 1)]
        self.peer_port, advertised = self._peer_ports[0].number, self._peer_ports[-1].number
        self._listen_url = f"{scheme}://127.0.0.1:{self.peer_port}"
        self.peer_url = f"{scheme}://127.0.0.1:{advertised}"
        if network:
            network.front(self, advertised, self.peer_port)

    def __repr__(self):
        return self.name

    def identity_flags(self):
        return [f"--name={self.name}", f"--initial-advertise-peer-urls={self.peer_url}"]

    def _common_flags(self):
        return [
            *self.identity_flags(),
            *self.founding,
            f"--listen-peer-urls={self._listen_url}",
            f"--advertise-client-urls={self.url}",
            f"--election-timeout={self._election_ms}",
            f"--heartbeat-interval={ELECTION_MS // 10}",
            *super()._common_flags(),
        ]

    def start(self, under=(), env=None):
        super().start(under, env)
        self.client = self.connect()
        return self

    def launch(self):
        """Starts a member that may be turned away, and so does not wait for it to serve."""
        assert not self._running
        self._running = Background(self.command(), self.folder / f"run{len(self._runs)}")
        self._runs.append(self._running)
        return self

    @property
    def running(self):
        return self._running is not None

    def assert_alive(self):
        status = self._running.process.poll()
        assert status is None, f"{self} ended by itself, status {status}:\n{self.log()[-4000:]}"

    def await_log(self, pattern):
        """Gives the first line of this run's log that matches."""
        line = re.compile(f".*(?:{pattern}).*")
        return self._running.wait_for(lambda: line.search(self.log()), pattern, interval=0.02)[0]

    def await_exit(self):
        """Gives the status of a member that ends by itself."""
        run, self._running = self._running, None
        return run.wait()

    def dismiss(self):
        """Ends a member that may be ending by itself. It must not have crashed."""
        run, self._running = self._running, None
        self.paused = False
        status = run.end()
        assert status >= 0 or status == -signal.SIGKILL, f"status {status}:\n{self.log()}"

    def await_no_leader(self):
        wait_until(lambda: not self.client.status().leader, f"{self} to miss its leader", 0.02)

    def pause(self):
        os.kill(self.pid, signal.SIGSTOP)
        self.paused = True

    def resume(self):
        os.kill(self.pid, signal.SIGCONT)
        self.paused = False

    def _end(self, signal_number, expected_status):
        if self.paused and signal_number != signal.SIGKILL:
            self.resume()
        self.paused = False
        super()._end(signal_number, expected_status)

    def close(self):
        try:
            super().close()
        finally:
            for port in self._peer_ports:
                port.socket.close()


class EtcdMember(Member):
    """The real etcd, to see what it does in a test's place."""

    def command(self):
        # Even alone, it would wait that long before it led.
        self._election_ms = ELECTION_MS
        ours_alone = ("--snapshot-catchup-bytes", "--network-threads", "--cache-bytes")
        return [ETCD, *(f for f in self._common_flags() if not str(f).startswith(ours_alone))]

    def stop(self):
        self.kill()
