"""Watchers of every kind, which go on at another member whenever their stream ends."""

import contextlib
import time

import grpc
from delivery.latest import Latest
from delivery.sync import Session
from grpc import StatusCode
from harness import copies, ops
from harness.client import Client
from harness.cluster import HAS_LEADER
from harness.model import tree
from harness.native_watch import Follower, Response
from harness.protos import native

from .actors import Actor
from .history import HELD, PLAIN, Attachment, Batches, Fate, Piece, Stream, packed


class Watcher(Actor):
    """It has everything up to `mark`. Each step is one call, which it also leaves at random."""

    mark = 0

    def responses(self):
        return range(self.random.randint(1, 400))

    def note(self, stream, member, events, mark, more=False):
        stream.pieces.append(Piece(packed(events), mark, more, member.name))
        self.floor.lift(mark)
        self.mark = mark


class EtcdWatcher(Watcher):
    def __init__(self, stage, name, prefix):
        super().__init__(stage, name)
        self._prefix = prefix
        self.mark = 1
        request = native.WatchRequest(selectors=[{"prefix": prefix}], prev_kv=True)
        self._stream = Stream(name, request, floor=1, start=1)
        self.history.streams.append(self._stream)

    def step(self):
        member = self.any_member()
        watch = member.client.watch_stream(**self.random.choice([{}, HAS_LEADER]))
        self.call = watch.call
        with contextlib.closing(watch):
            span = self._prefix, ops.prefix_end(self._prefix)
            watch.attach(*span, start_revision=self.mark + 1, prev_kv=True)
            for _ in self.responses():
                if self.random.random() < 0.3:
                    watch.request_progress()
                response = watch.read()
                assert not response.canceled, response
                self.note(self._stream, member, response.events, response.header.revision)


class NativeWatcher(Watcher):
    def __init__(self, stage, name, *selectors, **options):
        super().__init__(stage, name)
        self._begin = lambda client: Follower(client, *selectors, **options)
        self._follower = self._stream = None

    def step(self):
        member = self.any_member()
        if self._follower and self._follower.responses:
            self._follower.resume(member.client)
        else:
            self._first_floor = self.floor.value
            self._follower = self._begin(member.client)
        follower = self._follower
        self.call = follower.call
        for _ in self.responses():
            response = follower.read()
            if response.type == Response.SYNCED and not self._stream:
                snapshot = packed(follower.snapshot) if follower.request.snapshot else None
                self._stream = Stream(
                    self.name, follower.request, self._first_floor, follower.synced_at, snapshot
                )
                self.history.streams.append(self._stream)
            if self._stream:
                self.note(self._stream, member, response.events, response.revision, response.more)
            del follower.responses[:-1], follower.changes[:]


class LatestWatcher(Watcher):
    def __init__(self, stage, name, *selectors, **options):
        super().__init__(stage, name)
        self._begin = lambda client: Latest(client, *selectors, **options)
        self._watch = None

    def step(self):
        client = self.any_member().client
        if self._watch and self._watch.last:
            self._watch.resume(client)
        else:
            floor, self._watch = self.floor.value, self._begin(client)
            self.history.latest.append(
                Batches(self.name, self._watch.request, floor, self._watch.batches)
            )
        self.call = self._watch.call
        for _ in self.responses():
            self._watch.read()
            self.mark = self._watch.mark


class SyncWatcher(Watcher):
    """Its stream is on one member. Its reads, acknowledgements and heartbeats go through any."""

    TIMEOUT_MS = 1500

    def __init__(self, stage, name):
        super().__init__(stage, name)
        # Each is a session's id and its note: the one to keep alive, and the one to replace.
        self.current = self._previous = None

    def step(self):
        member, replaces, asked_at, floor = self.any_member(), 0, time.monotonic(), self.floor.value
        if self._previous:
            replaces, previous = self._previous
            previous.let_go_at = min(previous.let_go_at, asked_at)
        session = Session(
            member.client,
            tree(HELD),
            ack_timeout_ms=self.TIMEOUT_MS,
            snapshot=True,
            replaces_session=replaces,
        )
        self.call = session.call
        noted = Attachment(asked_at, promised_until=asked_at + self.TIMEOUT_MS / 1000)
        self.history.attachments.append(noted)
        self.current = self._previous = session.id, noted
        try:
            with noting_the_end(noted):
                self._serve(member, session.synced(), noted, floor)
        finally:
            self.current = None
            session.call.cancel()
            # Now and then it is left to be evicted.
            if self.random.random() < 0.1:
                self._previous = None

    def _serve(self, member, session, noted, floor):
        for event in session.snapshot:
            event.ClearField("hold")
        snapshot = packed(session.snapshot)
        noted.stream = Stream(self.name, session.request, floor, session.synced_at, snapshot)
        self.history.streams.append(noted.stream)
        self.mark = session.synced_at
        for _ in self.responses():
            event = session.event()
            hold, change = event.hold, (event.kv.mod_revision, event.kv.key)
            event.ClearField("hold")
            noted.stream.pieces.append(Piece(packed([event]), 0, True, member.name))
            seen = None
            try:
                seen = self.read(self.member(), event.kv.key).header.revision
            except grpc.RpcError as error:
                self.tolerate(error)
            noted.handled[change] = time.monotonic(), seen
            self._acknowledge(hold, noted)
            self.mark = change[0]

    def _acknowledge(self, hold, noted):
        while not self.stopping.is_set():
            member, sent_at = self.member(), time.monotonic()
            try:
                response = self._send_acknowledgement(member, native.AcknowledgeRequest(hold=hold))
                return promise(noted, sent_at, response)
            except grpc.RpcError as error:
                self.tolerate(error)

    def _send_acknowledgement(self, member, request):
        def call():
            return member.client.native.Acknowledge(request, timeout=0.5)

        if self.random.random() < 0.7:
            return call()
        tag = self.new_tag()
        op = ops.txn(ops.put(PLAIN + b"handled", tag))
        request.txn.CopyFrom(op.request_txn)
        write, response = self.attempt(member, op, tag, call)
        if response.stale:
            write.fate = Fate.REFUSED
        else:
            self.answered(write, response.txn)
        return response


def promise(noted, sent_at, response):
    noted.promised_until = max(noted.promised_until, sent_at + response.remaining_ms / 1000)


@contextlib.contextmanager
def noting_the_end(noted):
    try:
        yield
    except grpc.RpcError as error:
        if error.code() in (StatusCode.ABORTED, StatusCode.NOT_FOUND):
            noted.over_at = min(noted.over_at, time.monotonic())
        # Compaction does not wait for a sync watcher whose member is far behind.
        elif error.code() != StatusCode.OUT_OF_RANGE:
            raise


class Heartbeat(Actor):
    PAUSE = 0.1

    def __init__(self, stage, watcher):
        super().__init__(stage, f"the heartbeat of {watcher.name}")
        self._watcher = watcher

    def step(self):
        if current := self._watcher.current:
            session, noted = current
            keep_alive, sent_at = self.any_member().client.native.KeepAlive, time.monotonic()
            with noting_the_end(noted):
                request = native.KeepAliveRequest(session=session)
                promise(noted, sent_at, keep_alive(request, timeout=0.3))


class Archivist(Actor):
    """Replays the store's changes in instalments, and compacts those that nobody still needs."""

    PAUSE = 1.5

    def __init__(self, stage, watchers):
        super().__init__(stage, "the archivist")
        self._watchers = watchers
        self._archived = self._compacted = 1

    def archive(self, member):
        with contextlib.closing(Client(member.address)) as client:
            if (revision := client.revision()) > self._archived:
                self.history.changes += packed(copies.history(client, self._archived + 1, revision))
                self._archived = revision

    def step(self):
        self.archive(self.any_member())
        revision = min(self._archived, *(watcher.mark for watcher in self._watchers))
        if revision > self._compacted:
            self._compacted = revision
            self.any_member().client.compact(revision, physical=False)
