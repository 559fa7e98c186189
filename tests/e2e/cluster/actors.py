"""Clients that write, read and work, each in a thread, and note it all in the history."""

import itertools
import random
import threading
import time

import grpc
from delivery import workers
from delivery.workers import Outcome
from delivery.writes import send, value_is
from grpc import StatusCode
from harness import errors, ops
from harness.protos import etcd, native

from .history import JOBS, OBSERVER, Fate, Floor, History, Read, Write, packed

# How a call ends when its member is down, paused or cut off.
_INTERRUPTED = (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.CANCELLED)
_KEYS_PER_TREE = 5


class Stage:
    """What the actors share."""

    def __init__(self, cluster, seed, lenient):
        self.cluster = cluster
        self.seed = seed
        # etcd has more ways to say that it has no leader.
        self.tolerated = _INTERRUPTED + (StatusCode.UNKNOWN,) * lenient
        self.history = History()
        self.floor = Floor()
        self.tags = (b"w%d" % number for number in itertools.count())
        self.lock = threading.Lock()
        self.failures = []


class Actor:
    """Repeats `step`. One with a seat keeps to that member, and the others roam."""

    # Seconds between steps, which keeps a long run's history within memory.
    PAUSE = 0.02

    def __init__(self, stage, name, seat=None):
        self.stage, self.history, self.floor = stage, stage.history, stage.floor
        self.name = name
        self.random = random.Random(f"{stage.seed} {name}")
        self.stopping = threading.Event()
        # The stream that it may be blocked on.
        self.call = None
        self._seat = seat
        self._member = None
        self.thread = threading.Thread(target=self._run, name=name, daemon=True)

    def any_member(self):
        return self.random.choice([m for m in self.stage.cluster.members if m.client])

    def member(self):
        members = [m for m in self.stage.cluster.members if m.client]
        if self._seat is not None:
            return members[self._seat % len(members)]
        if not self._member or self.random.random() < 0.05:
            self._member = self.random.choice(members)
        return self._member

    def patience(self):
        """Some calls give up soon, so that fresh ones await a member when it comes back."""
        return self.random.choice([0.3, 0.3, 1, 3])

    def _run(self):
        try:
            while not self.stopping.wait(self.random.random() * 2 * self.PAUSE):
                try:
                    self.step()
                except grpc.RpcError as error:
                    self.tolerate(error)
        except BaseException as failure:
            failure.add_note(f"in {self.name}")
            self.stage.failures.append(failure)

    def tolerate(self, error):
        if error.code() not in self.stage.tolerated:
            raise error
        self._member = None
        self.stopping.wait(0.03)

    def stop(self):
        self.stopping.set()
        while self.thread.is_alive():
            if self.call:
                self.call.cancel()
            self.thread.join(0.02)

    def new_tag(self):
        with self.stage.lock:
            return next(self.stage.tags)

    def attempt(self, member, op, tag, call, work=None):
        """Gives the note of a write, and what `call` returned."""
        write = Write(op, tag, member.name, self.floor.value, work=work)
        self.history.writes.append(write)
        try:
            return write, call()
        except grpc.RpcError as error:
            if (error.code(), error.details()) == errors.NO_LEADER:
                write.fate, write.no_leader = Fate.REFUSED, True
            raise

    def answered(self, write, response, changed=True):
        write.answered_at = time.monotonic()
        write.revision, write.changed = response.header.revision, changed
        write.fate = Fate.DONE
        self.floor.lift(write.revision)

    def read(self, member, key, end=b"", serializable=False):
        floor = 0 if serializable else self.floor.value
        request = etcd.RangeRequest(key=key, range_end=end, serializable=serializable)
        response = member.client.kv.Range(request, timeout=self.patience())
        revision, kvs = response.header.revision, packed(response.kvs)
        self.history.reads.append(Read(key, end, member.name, floor, revision, kvs))
        self.floor.lift(revision)
        return response


def keys_of(trees):
    return [root + b"%d" % number for root in trees for number in range(_KEYS_PER_TREE)]


class Writer(Actor):
    def __init__(self, stage, name, trees, seat=None):
        super().__init__(stage, name, seat)
        self._keys = keys_of(trees)

    def step(self):
        member, tag = self.member(), self.new_tag()
        key, second, third = self.random.sample(self._keys, 3)
        match self.random.choice(["put", "put", "delete", "swap", "swap", "several"]):
            case "put":
                op = ops.put(key, tag)
            case "delete":
                op, tag = ops.delete(key), None
            case "swap":
                found = self.read(member, key, serializable=self.random.random() < 0.5).kvs
                unchanged = value_is(key, found[0].value if found else b"")
                op = ops.txn(ops.put(key, tag), compare=[unchanged])
            case "several":
                op = ops.txn(ops.put(key, tag), ops.delete(second), ops.put(third, tag))
        self.write(member, op, tag)

    def write(self, member, op, tag):
        write, response = self.attempt(
            member, op, tag, lambda: send(member.client, op, timeout=self.patience()).result()
        )
        changed = getattr(response, "succeeded", getattr(response, "deleted", True))
        self.answered(write, response, bool(changed))
        return write


class Reader(Actor):
    def __init__(self, stage, name, trees, seat):
        super().__init__(stage, name, seat)
        self._spans = [(key, b"") for key in keys_of(trees)]
        self._spans += [(root, ops.prefix_end(root)) for root in trees]

    def patience(self):
        return 0.3

    def step(self):
        self.read(self.member(), *self.random.choice(self._spans), self.random.random() < 0.1)


class Worker(Actor):
    """Completes work through any member, and repeats old completions as a stalled one would."""

    def __init__(self, stage, name):
        super().__init__(stage, name)
        self._old = []

    def step(self):
        request = native.WorkRequest(name=OBSERVER.name, batch=2, claim_timeout_ms=1500)
        self.call = self.any_member().client.observers.Work(request)
        try:
            for response in self.call:
                for work in response.work:
                    self._old = [*self._old[-3:], work]
                    self._complete(work)
                    if self.random.random() < 0.2:
                        self._complete(self.random.choice(self._old))
                if self.random.random() < 0.01:
                    break
        except grpc.RpcError as error:
            # ABORTED is a claim that ran out.
            if error.code() != StatusCode.ABORTED:
                raise
        finally:
            self.call.cancel()

    def _complete(self, work):
        member, tag = self.member(), self.new_tag()
        # Within the observer's tree, where its own writes must not make more work.
        put = ops.put(JOBS + b"done", tag)
        request = native.CompleteRequest(completions=[workers.completion(work, put)])
        complete = member.client.observers.Complete
        write, response = self.attempt(
            member, ops.txn(put), tag, lambda: complete(request, timeout=self.patience()), work
        )
        [result] = response.results
        if result.outcome == Outcome.COMMITTED:
            self.answered(write, result.txn)
        else:
            assert result.outcome == Outcome.STALE, result
            write.fate, write.stale = Fate.REFUSED, True
