"""What sync watches promise, in the plainest Python: everything is looked at again every time."""

from dataclasses import dataclass, field

from harness.model import as_event, selected_by

from .writes import REVOKE, commit, compares_hold, leaves, span

MAX_CHAIN = 16


@dataclass(eq=False)
class Write:
    op: object
    # Both are set when it runs.
    revision: int | None = None
    succeeded: bool | None = None


@dataclass(eq=False)
class Hold:
    """An event that has not been acknowledged."""

    event: object
    first_writer: Write | None
    depth: int
    stale: bool = False


@dataclass(eq=False)
class Observer:
    request: object
    holds: list = field(default_factory=list)
    # Every hold that it has had, in order.
    history: list = field(default_factory=list)


class Holds:
    def __init__(self, store):
        self.store = store
        self.observers = []
        self.waiters = []

    def _holds(self):
        return [hold for observer in self.observers for hold in observer.holds]

    def is_held(self, key):
        return any(hold.event.kv.key == key for hold in self._holds())

    def is_answered(self, write):
        return write.revision is not None and all(h.first_writer != write for h in self._holds())

    def submit(self, op):
        write = Write(op)
        if op is REVOKE:
            self._run(write, first_writer=write, depth=0)
        else:
            self.waiters.append(write)
            self._run_waiters()
        return write

    def _run_waiters(self):
        in_the_way = []
        for write in [*self.waiters]:
            held = [(hold.event.kv.key, hold.event.kv.key + b"\0") for hold in self._holds()]
            spans = [span(leaf) for leaf in leaves(write.op, self.store.current)]
            if any(a < d and c < b for a, b in spans for c, d in held + in_the_way):
                in_the_way += spans
            else:
                self.waiters.remove(write)
                self._run(write, first_writer=write, depth=0)

    def _run(self, write, first_writer, depth, author=None, token=None):
        write.succeeded = compares_hold(write.op.request_txn, self.store.current)
        for kv, previous in commit(self.store, write.op):
            for hold in self._holds():
                hold.stale |= hold.event.kv.key == kv.key and hold != token
            for observer in self.observers:
                if observer != author and selected_by(observer.request, kv.key):
                    if event := as_event(observer.request, kv, previous):
                        observer.holds.append(Hold(event, first_writer, depth))
                        observer.history.append(observer.holds[-1])
        write.revision = self.store.revision

    def own_write(self, observer, hold, op):
        """Gives the write, which has run, or None if it is refused as stale."""
        if hold not in observer.holds or hold.stale:
            return None
        write = Write(op)
        self._run(write, hold.first_writer, hold.depth + 1, observer, hold)
        return write

    def snapshot_write(self, observer, op):
        """As own_write, with the token of a snapshot's event."""
        spans = [span(leaf) for leaf in leaves(op, self.store.current)]
        if any(a <= hold.event.kv.key < b for hold in observer.holds for a, b in spans):
            return None
        write = Write(op)
        self._run(write, first_writer=None, depth=1, author=observer)
        return write

    def acknowledge(self, observer, hold):
        if hold in observer.holds:
            del observer.holds[: observer.holds.index(hold) + 1]
        self._run_waiters()

    def attach(self, request, replaces=None):
        observer = Observer(request)
        self.observers.append(observer)
        if replaces:
            self.detach(replaces)
        return observer

    def detach(self, observer):
        self.observers.remove(observer)
        self._run_waiters()
