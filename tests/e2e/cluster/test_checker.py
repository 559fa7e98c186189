"""The checker passes a true history, and catches each kind of fault that is planted in it."""

import copy
import dataclasses

import pytest
from harness.cluster import Cluster
from harness.protos import native

from .checks import Checker, Violation
from .history import JOBS, Fate, Piece, packed
from .workload import Workload


@pytest.fixture(scope="module")
def true_history(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("checker"), size=1)
    try:
        with Workload(cluster.start(), seed=1).running() as workload:
            workload.await_progress(300)
        return workload.history
    finally:
        cluster.close()


def some(candidates):
    found = list(candidates)
    return found[len(found) // 2]


def pieces_of(history):
    return next(stream.pieces for stream in history.streams if stream.name == "etcd's of all")


def plain_put(history):
    puts = (write for write in history.writes if write.op.HasField("request_put"))
    return some(write for write in puts if write.fate is Fate.DONE)


def stale_read(history):
    """An answer that was true once, as a deposed leader would give."""
    late, early = next(
        (late, early)
        for late in reversed(history.reads)
        for early in history.reads
        if (early.key, early.end) == (late.key, late.end) and early.revision < late.floor
        if early.kvs != late.kvs
    )
    late.revision, late.kvs = early.revision, early.kvs


def old_value_under_a_new_revision(history):
    revisions = [read.revision for read in history.reads]
    stale_read(history)
    for read, revision in zip(history.reads, revisions):
        read.revision = revision


def lost_event(history):
    pieces = pieces_of(history)
    pieces.remove(some(piece for piece in pieces if len(piece.events) == 1))


def repeated_event(history):
    pieces = pieces_of(history)
    piece = some(piece for piece in pieces if piece.events)
    pieces.insert(pieces.index(piece), piece)


def split_revision(history):
    def within_a_revision(piece):
        return len({native.Event.FromString(e).kv.mod_revision for e in piece.events[:2]}) == 1

    pieces = pieces_of(history)
    piece = some(piece for piece in pieces if len(piece.events) > 1 and within_a_revision(piece))
    pieces.insert(pieces.index(piece), Piece([piece.events.pop(0)], 0, False, piece.member))


def early_mark(history):
    pieces = pieces_of(history)
    piece = some(piece for piece in pieces if piece.events)
    pieces.insert(pieces.index(piece), Piece([], piece.mark, False, piece.member))


def refused_but_applied(history):
    plain_put(history).fate = Fate.REFUSED


def applied_twice(history):
    first, last = plain_put(history), native.Event.FromString(history.changes[-1])
    again = {"key": first.op.request_put.key, "value": first.tag}
    history.changes += packed([native.Event(kv=again | {"mod_revision": last.kv.mod_revision + 1})])


def lost_write(history):
    real = plain_put(history)
    history.writes.append(dataclasses.replace(real, tag=b"lost"))


def batch_without_a_key(history):
    some(batch for watch in history.latest for batch in watch.batches if batch.events).events.pop()


def write_returned_unhandled(history):
    session = max(history.attachments, key=lambda session: len(session.handled))
    answered = {w.revision for w in history.writes if w.answered_at < session.binding_until}
    del session.handled[some(change for change in session.handled if change[0] in answered)]


def held_key_changed(history):
    session = max(history.attachments, key=lambda session: len(session.handled))
    change = min(session.handled)
    session.handled[change] = session.handled[change][0], history.drained_at


def early_eviction(history):
    session = some(s for s in history.attachments if s.binding_until > s.asked_at)
    session.over_at = session.asked_at


def claim_used_twice(history):
    first, *_, last = (w for w in history.writes if w.work and w.changed)
    last.work = first.work


def lost_work(history):
    jobs = (w for w in history.writes if w.changed and w.op.request_put.key.startswith(JOBS))
    history.drained_at = some(jobs).revision


PLANTED = {
    stale_read: "a stale read",
    old_value_under_a_new_revision: "a read differs from its revision",
    lost_event: "lost an event",
    repeated_event: "got an event again",
    split_revision: "got part of a revision",
    early_mark: "lost an event behind a mark",
    refused_but_applied: "a refused write was applied",
    applied_twice: "a write was applied twice",
    lost_write: "a write was lost",
    batch_without_a_key: "has a wrong batch",
    write_returned_unhandled: "a write returned before",
    held_key_changed: "a held key changed",
    early_eviction: "evicted early",
    claim_used_twice: "two completions committed for one change",
    lost_work: "an observer lost work",
}


def test_a_true_history_passes(true_history):
    seen = Checker(true_history).check()
    assert seen["reads"] and seen["events"] and seen["held writes"] and seen["completions"]


@pytest.mark.parametrize("plant", PLANTED, ids=lambda plant: plant.__name__)
def test_a_planted_fault_is_caught(true_history, plant):
    history = copy.deepcopy(true_history)
    plant(history)
    with pytest.raises(Violation, match=PLANTED[plant]):
        Checker(history).check()
