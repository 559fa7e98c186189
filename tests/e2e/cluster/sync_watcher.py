"""A sync watcher, which notes when it handled each event and what it had been promised."""

import contextlib
import time

import grpc
from delivery.sync import Session
from grpc import StatusCode
from harness import ops
from harness.model import tree
from harness.protos import native

from .actors import Actor
from .history import HELD, PLAIN, Attachment, Fate, Piece, Stream, packed


class SyncWatcher(Actor):
    """Each step is a session, whose stream moves about. All its other calls go to any member."""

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
        for _ in range(self.random.randint(1, 200)):
            member, event = self._next_event(member, session)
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

    def _next_event(self, member, session):
        """Gives it with the member that it came from."""
        moving = self.random.random() < 0.05
        while True:
            try:
                if moving:
                    member = self.any_member()
                    self.call = session.move(member.client)
                return member, session.event()
            except grpc.RpcError as error:
                if self.stopping.is_set() or self.random.random() < 0.2:
                    raise
                self.tolerate(error)
                moving = True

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
