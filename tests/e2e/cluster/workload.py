"""Starts all the clients of a fault test, and winds them up so that the history is complete."""

import contextlib

from delivery import workers
from harness import ops
from harness.cluster_member import patiently
from harness.model import EVERYTHING, tree
from harness.settings import wait_until

from .actors import Reader, Stage, Worker, Writer
from .history import HELD, JOBS, OBSERVER, PLAIN, Fate
from .sync_watcher import Heartbeat, SyncWatcher
from .watchers import Archivist, EtcdWatcher, LatestWatcher, NativeWatcher


class Workload:
    """With `etcd_only`, it keeps to etcd's API."""

    def __init__(self, cluster, seed, etcd_only=False):
        self._cluster, self._etcd_only = cluster, etcd_only
        stage = self._stage = Stage(cluster, seed, lenient=etcd_only)
        self.history = stage.history
        seats = range(len(cluster.members))
        # Held keys have writers of their own, so that a lost sync watcher stalls no others.
        self._writers = [Writer(stage, f"writer {n}", [PLAIN, JOBS], seat=n) for n in seats]
        self._writers += [Writer(stage, f"held writer {n}", [HELD]) for n in range(2)]
        self._readers = [Reader(stage, f"reader {n}", [PLAIN, HELD, JOBS], n) for n in seats]
        every = [EtcdWatcher(stage, "etcd's of all", b"/"), EtcdWatcher(stage, "etcd's", HELD)]
        self._workers, latest, self._sync = [], [], []
        if not etcd_only:
            cluster.leader().client.observers.Create(OBSERVER)
            self._workers = [Worker(stage, f"worker {n}") for n in range(2)]
            every += [
                NativeWatcher(stage, "native of all", EVERYTHING, snapshot=True, prev_kv=True),
                NativeWatcher(stage, "native", tree(HELD), filter="PUTS_ONLY"),
            ]
            options = dict(snapshot=True, prev_kv=True, interval_ms=40)
            latest = [LatestWatcher(stage, "latest", tree(PLAIN), tree(HELD), **options)]
            self._sync = [SyncWatcher(stage, f"sync {n}") for n in range(2)]
        self._watchers = every + latest
        self._archivist = Archivist(stage, every)
        heartbeats = [Heartbeat(stage, watcher) for watcher in self._sync]
        self._cast = [*self._watchers, *self._sync, *heartbeats, *self._workers]
        self._cast += [*self._writers, *self._readers, self._archivist]

    def wait_until(self, condition, what):
        def check():
            if self._stage.failures:
                raise self._stage.failures[0]
            for member in self._cluster.members:
                if member.running:
                    member.assert_alive()
            return condition()

        return wait_until(check, what, interval=0.02)

    def await_progress(self, count=10):
        """Waits until so many writes that begin from now on have changed the store."""
        writes, first = self.history.writes, len(self.history.writes)
        self.wait_until(
            lambda: sum(w.fate is Fate.DONE and w.changed for w in writes[first:]) >= count,
            "more writes",
        )

    def await_refusal(self):
        """Waits until a member says that it has no leader. etcd only lets a write time out."""
        writes, first = self.history.writes, len(self.history.writes)
        if not self._etcd_only:
            self.wait_until(lambda: any(w.no_leader for w in writes[first:]), "a refusal")

    @contextlib.contextmanager
    def running(self):
        """The cluster must be whole again by the end of the block."""
        for actor in self._cast:
            actor.thread.start()
        try:
            self.await_progress()
            yield self
            self._wind_up()
        finally:
            for actor in self._cast:
                actor.stopping.set()
            if self._cluster.network:
                self._cluster.network.heal()
            for member in self._cluster.members:
                if member.paused:
                    member.resume()
            for actor in self._cast:
                actor.stop()
        self.wait_until(lambda: True, "the last failures")
        patiently(lambda: self._archivist.archive(self._cluster.leader()))

    def _wind_up(self):
        self.await_progress()
        for actor in [*self._writers, *self._readers, self._archivist]:
            actor.stop()
        if self._workers:
            self.history.drained_at = self.wait_until(self._drained, "an empty backlog")
        for worker in self._workers:
            worker.stop()
        last = self.wait_until(self._write_last, "the last write")
        for watcher in self._watchers:
            self.wait_until(lambda: watcher.mark >= last, f"{watcher.name} to reach {last}")

    def _drained(self):
        leader = self._cluster.leader()
        before = leader.patient.revision()
        backlog = patiently(lambda: workers.listed(leader.client))[OBSERVER.name].backlog
        return backlog == 0 and leader.patient.revision() == before and before

    def _write_last(self):
        """Gives the revision of a write that every watcher selects."""
        writer = self._writers[0]

        def write():
            tag = writer.new_tag()
            return writer.write(self._cluster.leader(), ops.put(HELD + b"last", tag), tag)

        return patiently(write, also=self._stage.tolerated).revision
