"""What durable observers promise, in the plainest Python."""

import collections
from dataclasses import dataclass

from harness.model import selected_by

from .workers import Outcome
from .writes import commit, compares_hold


class Observer:
    def __init__(self, request):
        self.request = request
        # For each dirty key, the revision of the last change that marked it.
        self.dirty = {}
        # For each key, how many completions have committed.
        self.commits = collections.Counter()


@dataclass(eq=False)
class Claim:
    """Work that a worker was given. It can commit only if nothing has, for its key, since."""

    observer: Observer
    work: object
    commits_before: int

    @property
    def key(self):
        return self.work.kv.key


class DirtyKeys:
    def __init__(self, store):
        self.store = store
        self.observers = {}

    def create(self, request):
        observer = self.observers[request.name] = Observer(request)
        for key, kv in self.store.current.items():
            if request.backfill and selected_by(request, key):
                observer.dirty[key] = kv.mod_revision

    def write(self, op, author=None):
        for kv, _ in commit(self.store, op):
            for observer in self.observers.values():
                if observer != author and selected_by(observer.request, kv.key):
                    observer.dirty[kv.key] = kv.mod_revision

    def is_current(self, claim):
        observer = claim.observer
        exists = observer in self.observers.values()
        return exists and observer.commits[claim.key] == claim.commits_before

    def complete(self, claim, op):
        if not self.is_current(claim):
            return Outcome.STALE
        if not compares_hold(op.request_txn, self.store.current):
            return Outcome.CONFLICT
        observer = claim.observer
        observer.commits[claim.key] += 1
        if observer.dirty[claim.key] <= claim.work.claim.revision:
            del observer.dirty[claim.key]
        self.write(op, author=observer)
        return Outcome.COMMITTED
