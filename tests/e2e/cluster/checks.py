"""Holds a history to every promise. It takes time in proportion to the history's length.

The store's own changes give the order of the writes. Replaying their authors on a model shows that
each was a legal step, and the model is then what every other answer is compared with.
"""

import bisect
import collections
import functools
import itertools

from delivery.dirty import Claim, DirtyKeys
from delivery.latest import expected_events
from delivery.workers import Outcome
from delivery.writes import leaves
from harness import ops
from harness.model import Model, as_event, selected_by
from harness.protos import native

from .history import HELD, OBSERVER, Fate, packed

_WITH_PREVIOUS = native.WatchRequest(prev_kv=True)


class Violation(AssertionError):
    pass


def _demand(condition, what, *evidence):
    if not condition:
        raise Violation("\n".join([what, *map(str, evidence)]))


def _brief(event):
    return event and f"{event.kv.key} at {event.kv.mod_revision} = {event.kv.value}"


class IndexedModel(Model):
    """Finds an old state without going through every change."""

    def __init__(self):
        super().__init__()
        self._by_key = collections.defaultdict(lambda: ([], []))

    def commit(self, writes):
        first = len(self._changes)
        super().commit(writes)
        for kv, _ in self._changes[first:]:
            revisions, kvs = self._by_key[kv.key]
            revisions.append(self.revision)
            kvs.append(kv)

    def last_change(self, key, revision):
        revisions, kvs = self._by_key[key]
        place = bisect.bisect_right(revisions, revision)
        return kvs[place - 1] if place else None

    def state_at(self, revision, keys=None):
        found = (self.last_change(key, revision) for key in keys or sorted(self._by_key))
        return {kv.key: kv for kv in found if kv and kv.version}


class Checker:
    def __init__(self, history):
        self._history = history
        self._store = IndexedModel()
        self._dirty = DirtyKeys(self._store)
        self._dirty.create(OBSERVER)
        self._observer = self._dirty.observers[OBSERVER.name]
        # By key, the revisions at which its completions committed.
        self._completed = collections.defaultdict(list)
        # How often each case came up, so that a test can tell that it was reached.
        self.seen = collections.Counter()

    def check(self):
        history = self._history
        self._replay()
        for write in history.writes:
            self._check_answer(write)
        for read in history.reads:
            self._check_read(read)
        for stream in history.streams:
            self._check_stream(stream)
        for watch in history.latest:
            self._check_latest(watch)
        self._check_sync()
        return self.seen

    def _replay(self):
        writes = self._history.writes
        tagged = {write.tag: write for write in writes if write.tag}
        answered = {write.revision: write for write in writes if write.changed}
        # Deletes carry no tag. Any that could have made a change may be taken for its author.
        doubtful = collections.defaultdict(collections.deque)
        for write in sorted(writes, key=lambda write: write.floor):
            if not write.tag and write.fate is Fate.UNKNOWN:
                doubtful[write.op.request_delete_range.key].append(write)

        self._applied_at = {}
        changes = map(native.Event.FromString, self._history.changes)
        for revision, group in itertools.groupby(changes, lambda event: event.kv.mod_revision):
            events = list(group)
            _demand(revision == self._store.revision + 1, f"the replay jumps to {revision}")
            if tag := max(event.kv.value for event in events):
                author = tagged.get(tag)
            else:
                others = doubtful[events[0].kv.key]
                author = answered.get(revision) or (others and others.popleft())
            _demand(author, "a change that no accepted write made", *events)
            _demand(author.fate is not Fate.REFUSED, "a refused write was applied", author)
            _demand(author not in self._applied_at, "a write was applied twice", revision, author)
            _demand(revision > author.floor, "a write took effect in the past", revision, author)
            self._applied_at[author] = revision
            self.seen["applied, unknown to its writer"] += author.fate is Fate.UNKNOWN
            self._apply(author)
            made = [as_event(_WITH_PREVIOUS, *c) for c in self._store.between(revision, revision)]
            _demand(made == events, "a write had the wrong effect", author, *events)
            if revision == self._history.drained_at:
                _demand(not self._observer.dirty, "an observer lost work", self._observer.dirty)

    def _claim(self, work):
        commits = bisect.bisect_right(self._completed[work.kv.key], work.claim.revision)
        return Claim(self._observer, work, commits)

    def _apply(self, write):
        if not write.work:
            return self._dirty.write(write.op)
        claim = self._claim(write.work)
        _demand(self._dirty.is_current(claim), "two completions committed for one change", write)
        _demand(claim.key in self._observer.dirty, "a clean key was worked on", write)
        assert self._dirty.complete(claim, write.op) == Outcome.COMMITTED
        self._completed[claim.key].append(self._store.revision)
        self.seen["completions"] += 1

    def _check_answer(self, write):
        self.seen[f"{write.fate.name.lower()} writes"] += 1
        self.seen["no leader"] += write.no_leader
        if write.changed:
            _demand(self._applied_at.get(write) == write.revision, "a write was lost", write)
        elif write.fate is Fate.DONE:
            _demand(write not in self._applied_at, "a write that failed was applied", write)
            state = self._state(write)
            for leaf in leaves(write.op, state):
                changes = leaf.HasField("request_put") or leaf.request_delete_range.key in state
                _demand(not changes, "a write should have changed the store", write)
            self.seen["failed comparisons"] += write.op.HasField("request_txn")
        if work := write.work:
            kv = self._store.last_change(work.kv.key, work.claim.revision)
            _demand(kv == work.kv and work.deleted != bool(kv.version), "wrong work", write, kv)
            used_up = not self._dirty.is_current(self._claim(work))
            _demand(used_up or not write.stale, "a good claim was called stale", write)
            self.seen["stale completions"] += write.stale

    def _state(self, call, keys=None):
        _demand(call.revision >= call.floor, "a stale read", call)
        _demand(call.revision <= self._store.revision, "a revision was seen and then lost", call)
        return self._store.state_at(call.revision, keys)

    def _check_read(self, read):
        state = self._state(read, None if read.end else [read.key])
        kvs = [kv for key, kv in state.items() if not read.end or read.key <= key < read.end]
        _demand(read.kvs == packed(kvs), "a read differs from its revision", read, kvs)
        self.seen["reads"] += 1

    def _check_stream(self, stream):
        name, store = stream.name, self._store
        _demand(stream.start >= stream.floor, f"{name} began in the past", stream.start)
        if stream.snapshot is not None:
            expected = packed(store.snapshot(stream.request, stream.start))
            _demand(stream.snapshot == expected, f"{name} has a wrong snapshot", stream.start)
        selected = functools.cache(lambda key: selected_by(stream.request, key))
        due, through, mark = collections.deque(), stream.start, 0
        for piece in stream.pieces:
            events = [native.Event.FromString(blob) for blob in piece.events]
            newest = events[-1].kv.mod_revision if events else 0
            last = max(through, piece.mark, newest)
            _demand(last <= store.revision, f"{name} saw a revision that was then lost", piece)
            changes = (c for c in store.between(through + 1, last) if selected(c[0].key))
            due += filter(None, (as_event(stream.request, *change) for change in changes))
            for event in events:
                expected = due.popleft() if due else None
                fault = event != expected and _difference(event, expected)
                _demand(not fault, f"{name} {fault}", piece.member, _brief(event), _brief(expected))
            if due:
                revision = due[0].kv.mod_revision
                _demand(piece.more or revision > newest, f"{name} got part of a revision", piece)
                _demand(revision > piece.mark, f"{name} lost an event behind a mark", piece, due[0])
            _demand(piece.mark >= mark, f"{name} got a mark that went back from {mark}", piece)
            through, mark = last, piece.mark
            self.seen["events"] += len(events)
            self.seen["bare marks"] += not events
        members = (piece.member for piece in stream.pieces)
        self.seen["moves"] += sum(a != b for a, b in itertools.pairwise(members))

    def _check_latest(self, watch):
        for batch in watch.batches:
            _demand(watch.floor <= batch.through <= self._store.revision, "a wrong mark", batch)
            expected = expected_events(self._store, watch.request, batch)
            _demand(batch.events == expected, f"{watch.name} has a wrong batch", batch, expected)
            self.seen["batches"] += bool(batch.events)

    def _check_sync(self):
        changing = (write for write in self._history.writes if write.changed)
        writes = sorted(changing, key=lambda write: write.answered_at)
        times = [write.answered_at for write in writes]
        for session in self._history.attachments:
            until = session.binding_until
            early_by = until - session.over_at
            _demand(early_by <= 0, "a sync watcher was evicted early", early_by)
            if not session.stream:
                continue
            self.seen["moved sessions"] += len({p.member for p in session.stream.pieces}) > 1
            first, limit = (bisect.bisect(times, moment) for moment in (session.asked_at, until))
            for write in writes[first:limit]:
                if write.revision > session.stream.start:
                    self._check_handled(session, write)
            for (revision, key), (moment, seen) in session.handled.items():
                if seen and moment < until:
                    kv = self._store.last_change(key, seen)
                    _demand(kv.mod_revision == revision, "a held key changed", revision, kv)

    def _check_handled(self, session, write):
        for kv, _ in self._store.between(write.revision, write.revision):
            if kv.key.startswith(HELD):
                moment, _ = session.handled.get((write.revision, kv.key), (None, None))
                handled = moment and moment <= write.answered_at
                _demand(handled, f"a write returned before {session.stream.name} had it", write)
                self.seen["held writes"] += 1


def _difference(event, expected):
    if not expected or event.kv.mod_revision < expected.kv.mod_revision:
        return "got an event again, or out of order"
    same_change = ops.outline([event]) == ops.outline([expected])
    return "got a wrong event" if same_change else "lost an event"
