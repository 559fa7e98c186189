"""Sync watches against a model: after each step, who has been answered, sent what, and stored what.

When a waiting transaction changes its mind about which keys to write, the promises leave open
how soon that is noticed. So here its keys depend only on SWITCH, which never changes while a write
waits. test_sync_holds.py has the other cases.
"""

from delivery.holds import MAX_CHAIN, Holds
from delivery.runs import Run, each_seed_and_server
from delivery.sync import Session, barrier, revision_of
from delivery.writes import Generator, send
from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.model import EVERYTHING
from harness.protos import native
from harness.settings import steps

SWITCH = b"switch"


class SyncRun(Run):
    STEPS = dict(
        write=30,
        acknowledge=30,
        acknowledge_with_txn=8,
        own_write=8,
        snapshot_write=3,
        revoke=2,
        flip_switch=4,
        attach=3,
        replace=2,
        detach=2,
        disconnect=0.7,
        evict=0.3,
        compact=2,
        restart=0.5,
    )

    def __init__(self, server, seed):
        super().__init__(server, seed)
        self.generate = Generator(self.random, switch=SWITCH)
        self.model = Holds(self.store)
        # By the model's observers: their sessions, and the events that came for their holds.
        self.sessions = {}
        self.delivered = {}
        self.disconnected = set()
        self.calls = {}
        for _ in range(3):
            self.attach()

    def submit(self, op):
        write = self.model.submit(op)
        self.calls[write] = send(self.client, op)
        self.seen["waited"] += write.revision is None
        self.seen["passed a waiter"] += bool(write.revision and self.model.waiters)
        barrier(self.client)

    def write(self):
        if len(self.model.waiters) < 8:
            self.submit(self.generate.write())

    def flip_switch(self):
        if not self.model.waiters and not self.model.is_held(SWITCH):
            self.submit(ops.delete(SWITCH) if SWITCH in self.store.current else ops.put(SWITCH))

    def _some_event(self):
        """Gives an observer, a hold and its event. At times the hold is over."""
        choices = [(o, h) for o in self.sessions for h in o.holds if h in self.delivered[o]]
        if self.random.random() < 0.1:
            choices = [(o, h) for o in self.sessions for h in [*self.delivered[o]][-5:]]
        if not choices:
            return None, None, None
        observer, hold = self.random.choice(choices)
        return observer, hold, self.delivered[observer][hold]

    def acknowledge(self):
        observer, hold, event = self._some_event()
        if observer:
            response = self.sessions[observer].acknowledge(event)
            assert not response.HasField("txn")
            self.model.acknowledge(observer, hold)

    def _own_write(self, observer, hold, op):
        write = self.model.own_write(observer, hold, op)
        self.seen["own write" if write else "stale" if hold.stale else "too late"] += 1
        self.seen["chained"] += bool(write and hold.depth)
        return write

    def acknowledge_with_txn(self):
        observer, hold, event = self._some_event()
        if not observer or hold.depth >= MAX_CHAIN:
            return
        op = self.generate.txn()
        write = self._own_write(observer, hold, op)
        request = native.AcknowledgeRequest(hold=event.hold, txn=op.request_txn)
        response = self.client.native.Acknowledge(request)
        assert response.stale == (write is None) != response.HasField("txn")
        if write:
            self._check_reply(write, response.txn)
        self.model.acknowledge(observer, hold)

    def own_write(self):
        observer, hold, event = self._some_event()
        if not observer or hold.depth >= MAX_CHAIN:
            return
        op = self.generate.write()
        if event.kv.key != SWITCH and self.random.random() < 0.5:
            op = ops.put(event.kv.key, b"own")
        self._write_with_token(observer, event, op, self._own_write(observer, hold, op))

    def snapshot_write(self):
        observer, session = self.random.choice([*self.sessions.items()])
        if session.snapshot:
            op = self.generate.write()
            write = self.model.snapshot_write(observer, op)
            self._write_with_token(observer, self.random.choice(session.snapshot), op, write)

    def _write_with_token(self, observer, event, op, write):
        if write:
            self._check_reply(write, self.sessions[observer].write(event, op))
        else:
            with refused(StatusCode.ABORTED):
                self.sessions[observer].write(event, op)

    def attach(self, replaces=None):
        if len(self.sessions) >= 4 and not replaces:
            return
        options = self.generate.watch_options()
        if replaces:
            options["replaces_session"] = self.sessions[replaces].id
        session = Session(self.client, *self.generate.selectors(), **options).synced()
        assert session.synced_at == self.store.revision
        snapshot = self.store.snapshot(session.request, session.synced_at)
        for expected, event in zip(snapshot, session.snapshot):
            expected.hold = event.hold
        assert session.snapshot == (snapshot if options["snapshot"] else [])
        if replaces:
            self._see_off(replaces)
        observer = self.model.attach(session.request, replaces)
        self.sessions[observer], self.delivered[observer] = session, {}

    def _some_observer(self):
        # One with no stream cannot acknowledge what is new, and would stall the run.
        streamless = [observer for observer in self.sessions if observer in self.disconnected]
        return self.random.choice(streamless or [*self.sessions])

    def replace(self):
        self.attach(replaces=self._some_observer())

    def detach(self):
        if len(self.sessions) > 1:
            self._detach(self._some_observer())

    def _detach(self, observer):
        self.sessions[observer].detach()
        self._see_off(observer)
        self.model.detach(observer)

    def _see_off(self, observer):
        session = self.sessions.pop(observer)
        if observer not in self.disconnected:
            # The writes that its end releases may reach it before the end of its stream does.
            assert all(event.kv.mod_revision > self.store.revision for event in session.rest())
        with refused(StatusCode.NOT_FOUND):
            session.keep_alive()

    def disconnect(self):
        observer = self._some_observer()
        self.sessions[observer].call.cancel()
        self.disconnected.add(observer)

    def evict(self):
        """An observer that never answers comes and goes, and leaves no trace."""
        frozen = Session(self.client, EVERYTHING, ack_timeout_ms=100)
        self.write()
        with refused(StatusCode.ABORTED):
            frozen.rest()

    def restart(self):
        self.seen["waiters restarted"] += len(self.model.waiters)
        super().restart()
        self.calls.clear()
        self.disconnected.update(self.sessions)
        for session in self.sessions.values():
            session.client = self.client
            session.keep_alive()

    def after_step(self):
        if self.disconnected.intersection(self.sessions) and self.random.random() < 0.2:
            self._check_everything()
            self.replace()
        self._check_everything()
        if self.random.random() < 0.05:
            for session in self.sessions.values():
                session.keep_alive()

    def _check_everything(self):
        assert barrier(self.client) == self.store.revision
        for write, call in [*self.calls.items()]:
            if self.model.is_answered(write):
                self._check_reply(write, self.calls.pop(write).result())
            else:
                assert not call.done(), f"answered early, at {revision_of(call)}: {write}"
        for observer, session in self.sessions.items():
            if observer not in self.disconnected:
                self._check_events(observer, session)
        self.check_store()

    def _check_reply(self, write, response):
        assert response.header.revision == write.revision
        assert not write.op.HasField("request_txn") or response.succeeded == write.succeeded

    def _check_events(self, observer, session):
        delivered = self.delivered[observer]
        for hold in observer.history[len(delivered) :]:
            event = delivered[hold] = session.event()
            hold.event.hold = event.hold
            assert event == hold.event, observer.request

    def finish(self):
        for observer in [*self.sessions]:
            self._detach(observer)
            self._check_everything()
        assert not self.calls and not self.model.waiters


@each_seed_and_server
def test_sync_watches_match_the_model(make_server, seed, flags):
    seen = SyncRun(make_server(*flags).start(), seed).take(steps(800))
    assert seen["waited"] and seen["passed a waiter"] and seen["own write"] and seen["chained"]
