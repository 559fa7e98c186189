"""The real binary's file operations are journalled, and it is started on what a cut would leave."""

import collections
import contextlib
import random

import grpc
import pytest
from faults.folders import read_tree, write_tree
from faults.history import History
from faults.power import Disk
from faults.shim import FragileServer, ShimServer
from harness import errors, ops
from harness.client import refused
from harness.programs import run
from harness.protos import etcd
from harness.settings import WATCHKV, seeds

CUTS_PER_PHASE = 20
PHASES = {
    "first start",
    "append",
    "new log file",
    "log reuse",
    "log trim",
    "flush",
    "file compaction",
    "history compaction",
    "stop",
    "recovery",
}
LOG_PHASES = {"create": "new log file", "rename": "log reuse", "unlink": "log trim"}


class Life:
    """Takes a server through every phase, and notes when it promised what."""

    def __init__(self, server, seed):
        self.server, self.history = server, History(seed)
        self._spans = []
        # Each is (position in the journal, revision).
        self.acknowledged = [(0, 1)]
        self.compacting = [(0, 1)]
        self.compacted = [(0, 1)]
        with self._during("first start"):
            self._client = server.start().connect()

    def write(self, count):
        for _ in range(count):
            self.history.write(self._client)
            self._note(self.acknowledged, self.history.revision)

    def compact(self):
        revision = self.history.revision - 5
        self._note(self.compacting, revision)
        with self._during("history compaction"):
            self._client.compact(revision)
            self._note(self.compacted, revision)
            self._client.maintenance.Defragment(etcd.DefragmentRequest())

    def restart(self):
        self.stop()
        self._recover()

    def die_before_a_sync(self):
        """The next run shows a write that was only in the kernel, so it has to sync it."""
        self.server.spoil("kill", "sync * */log/*.log")
        with pytest.raises(grpc.RpcError):
            self.history.write(self._client)
        self.server.await_kill()
        self._recover()

    def stop(self):
        self.server.disconnect()
        with self._during("stop"):
            self.server.stop()

    def phases(self, operations):
        """Gives the operations' positions, by phase."""
        found = collections.defaultdict(list)
        for operation in operations:
            found[self._phase_of(operation)].append(operation.position)
        return found

    def _phase_of(self, operation):
        for begin, end, phase in self._spans:
            if begin < operation.position <= end:
                return phase
        if "log" in operation.path:
            return LOG_PHASES.get(operation.kind, "append")
        return "file compaction" if operation.thread.startswith("rocksdb:low") else "flush"

    def _recover(self):
        with self._during("recovery"):
            self._client = self.server.start().connect()
        assert self._client.revision() == self.history.revision
        self._note(self.acknowledged, self.history.revision)

    def _note(self, promises, revision):
        promises.append((self.server.position(), revision))

    @contextlib.contextmanager
    def _during(self, phase):
        begin = self.server.position()
        yield
        self._spans.append((begin, self.server.position(), phase))


def latest(promises, position):
    return max(revision for made, revision in promises if made <= position)


def cuts(server, positions, seed):
    """Gives (position, the data folder after a cut there), once for each mention of a position."""
    disk, generator, wanted = Disk(), random.Random(seed), collections.Counter(positions)
    for operation in server.operations():
        disk.apply(operation)
        for _ in range(wanted[operation.position]):
            yield operation.position, disk.after_cut(generator).get("data")
    assert disk.in_full() == read_tree(server.root), "the journal has missed an operation"


def verify_cut(life, survivor, position):
    refusal = survivor.try_start()
    assert not refusal, f"refused to start: {refusal}"
    try:
        client = survivor.connect()
        first = latest(life.compacting, position)
        revision = life.history.verify(client, first, latest(life.acknowledged, position))
        if (compacted := latest(life.compacted, position)) > 1:
            with refused(*errors.COMPACTED):
                client.range(ops.ALL, revision=compacted - 1)
        assert client.put(b"after") == revision + 1
    finally:
        survivor.disconnect()
        survivor.kill()


@pytest.mark.parametrize("seed", seeds(1))
def test_every_acknowledged_write_survives_a_power_cut(make_server, seed):
    life = Life(make_server(kind=ShimServer), seed)
    for interruption in [life.die_before_a_sync, life.restart]:
        life.write(60)
        life.compact()
        life.write(10)
        interruption()
    # Flushes and what follows from them come in their own time.
    for _ in range(100):
        phases = life.phases(life.server.operations())
        if all(len(phases[phase]) >= CUTS_PER_PHASE for phase in PHASES - {"stop"}):
            break
        life.write(50)
    life.stop()

    phases, generator = life.phases(life.server.operations()), random.Random(seed)
    assert set(phases) == PHASES
    positions = []
    for phase, each in phases.items():
        # A stop with nothing to flush is short, so its points are cut several ways.
        each = each * CUTS_PER_PHASE if phase == "stop" else each
        assert len(each) >= CUTS_PER_PHASE, phase
        positions += generator.sample(each, CUTS_PER_PHASE)
    survivor = make_server(kind=FragileServer)
    for number, (position, folder) in enumerate(cuts(life.server, positions, seed)):
        write_tree(survivor.data_dir, folder)
        if number % 10 == 0 and "FORMAT" in (folder or {}):
            run([WATCHKV, "check", survivor.data_dir])
        verify_cut(life, survivor, position)


@pytest.mark.parametrize(
    "synced, failure",
    [
        ("*/log*", "lost writes"),
        ("*/log/*.log", "refused to start"),
        ("*/log", "refused to start"),
        ("*.sst", "refused to start"),
        ("*/MANIFEST-*", "refused to start"),
    ],
)
def test_that_fails_when_a_sync_is_taken_out(make_server, synced, failure):
    life = Life(make_server(kind=ShimServer), 1)
    life.server.spoil("skip", f"sync * {synced}")
    life.write(20)
    # A flush makes the store's syncs matter, and would cover for some of the log's.
    if "log" not in synced:
        life.compact()
    end = life.server.operations()[-1].position
    life.stop()
    survivor, failures = make_server(kind=FragileServer), []
    for position, folder in cuts(life.server, [end] * 30, 1):
        write_tree(survivor.data_dir, folder)
        try:
            verify_cut(life, survivor, position)
        except AssertionError as caught:
            failures.append(str(caught))
            if failures[-1].startswith(failure):
                return
    pytest.fail(f"no cut ended in {failure}: {failures}")


@pytest.mark.parametrize("seed", seeds(1))
def test_a_restore_that_is_cut_off_is_whole_or_refused(make_server, client, cli, tmp_path, seed):
    history, backup = History(seed), tmp_path / "backup"
    for _ in range(30):
        history.write(client)
    cli("snapshot", "save", backup)
    restore = [WATCHKV, "snapshot", "restore", backup, "--bump-revision=0", "--data-dir"]
    restored, survivor = make_server(kind=ShimServer), make_server(kind=FragileServer)
    run([*restore, restored.data_dir], env=restored.environment)

    positions = [operation.position for operation in restored.operations()]
    chosen = random.Random(seed).sample(positions, 25) + positions[-6:] + positions[-1:] * 3
    outcomes = collections.Counter()
    for position, folder in cuts(restored, chosen, seed):
        if not folder:
            # As if it had never begun.
            assert position != positions[-1]
            continue
        write_tree(survivor.data_dir, folder)
        refusal = survivor.try_start()
        outcomes[bool(refusal)] += 1
        if refusal:
            assert "unfinished restore" in refusal and position != positions[-1]
            if outcomes[True] % 4:
                continue
            run([*restore, survivor.data_dir])
            survivor.start()
        history.verify(survivor.connect(), 1, history.revision)
        survivor.disconnect()
        survivor.kill()
    assert outcomes[True] >= 15 and outcomes[False] >= 4
