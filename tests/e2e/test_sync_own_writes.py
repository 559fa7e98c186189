"""Sync watches: the writes that an observer makes while it handles an event."""

import pytest
from delivery.holds import MAX_CHAIN
from delivery.sync import Session, revision_of, start, waiting
from delivery.writes import LEASE, exists, grant, send
from grpc import StatusCode
from harness import errors, ops
from harness.client import SMALL_WINDOW, refused
from harness.model import tree
from harness.native_watch import Follower
from harness.protos import native
from harness.settings import MAX_REQUEST_BYTES, MIB

TREE = tree(b"/t")


@pytest.fixture
def session(client):
    return Session(client, TREE).synced()


@pytest.fixture
def other(client):
    return Session(client, TREE).synced()


@pytest.mark.parametrize(
    "own, value",
    [
        (ops.put(b"/t/k", b"own"), b"own"),
        (ops.delete(b"/t/", b"/t0"), None),
        (ops.txn(ops.put(b"/t/k", b"own"), ops.put(b"/t/more")), b"own"),
    ],
    ids=["put", "delete", "txn"],
)
def test_a_write_with_the_token_overtakes_waiters_and_is_not_echoed(client, session, own, value):
    everyone_else = Follower(client, TREE).attach()
    first, second = (start(client, ops.put(b"/t/k", text)) for text in [b"first", b"second"])
    event = session.event()
    assert session.write(event, own).header.revision == 3
    assert client.get(b"/t/k") == value and waiting(client, first, second)
    assert 3 in ops.revisions(everyone_else.read_through(3).changes)
    session.acknowledge(event)
    assert revision_of(first) == 2
    assert ops.outline([session.event()]) == [("put", b"/t/k", 4)]


def test_a_token_serves_for_several_writes_until_it_is_acknowledged(client, session):
    start(client, ops.put(b"/t/k"))
    event = session.event()
    session.write(event, ops.put(b"/t/k", b"1"))
    session.write(event, ops.put(b"/t/k", b"2"))
    assert not session.acknowledge(event, ops.put(b"/t/k", b"3")).stale
    with refused(StatusCode.ABORTED):
        session.write(event, ops.put(b"/t/k", b"4"))
    assert session.acknowledge(event, ops.put(b"/t/k", b"5")).stale
    assert client.get(b"/t/k") == b"3"


def test_the_acknowledgements_transaction_runs_before_any_waiter(client, session):
    start(client, ops.put(b"/t/k", b"first"))
    start(client, ops.put(b"/t/k", b"second"))
    response = session.acknowledge(session.event(), ops.get(b"/t/k"), ops.put(b"/t/k", b"own"))
    assert response.txn.responses[0].response_range.kvs[0].value == b"first"
    assert response.txn.header.revision == 3
    assert ops.outline([session.event()]) == [("put", b"/t/k", 4)]


def test_a_failed_compare_takes_the_other_branch_and_still_acknowledges(client, session):
    put = start(client, ops.put(b"/t/k"))
    branches = {"compare": [exists(b"/no")], "failure": [ops.put(b"/f")]}
    response = session.acknowledge(session.event(), **branches)
    assert response.HasField("txn") and not response.txn.succeeded
    assert revision_of(put) == 2 and client.get(b"/f") == b""


@pytest.mark.parametrize(
    "txn, error",
    [
        ([ops.put(b"/x"), ops.put(b"/absent", ignore_value=True)], errors.KEY_NOT_FOUND),
        ([ops.put(b"/x"), ops.put(b"/x")], errors.DUPLICATE_KEY),
        ([ops.put(b"/x"), ops.put(b"")], errors.EMPTY_KEY),
        ([ops.put(b"/x", bytes(MAX_REQUEST_BYTES))], errors.TOO_LARGE),
    ],
    ids=["key not found", "duplicate", "empty key", "too large"],
)
def test_a_refused_transaction_acknowledges_nothing(client, session, txn, error):
    put = start(client, ops.put(b"/t/k"))
    event = session.event()
    with refused(*error):
        session.acknowledge(event, *txn)
    assert waiting(client, put) and client.get(b"/x") is None
    # The next write is nobody's own.
    start(client, ops.put(b"/t/next"))
    session.acknowledge(session.event())
    assert revision_of(put) == 2


def test_an_own_write_is_stale_once_another_has_changed_the_delivered_key(client, session, other):
    put = start(client, ops.put(b"/t/k"))
    mine, theirs = session.event(), other.event()
    other.acknowledge(theirs, ops.put(b"/t/k", b"theirs"))
    with refused(StatusCode.ABORTED):
        session.write(mine, ops.put(b"/unrelated"))
    response = session.acknowledge(mine, ops.put(b"/t/k", b"mine"))
    assert response.stale and not response.HasField("txn")
    assert client.revision() == 3 and waiting(client, put)
    assert not session.acknowledge(session.event(), ops.put(b"/unrelated")).stale
    assert revision_of(put) == 2


def test_a_stale_token_is_still_stale_after_a_restart(server, client, session, other):
    start(client, ops.put(b"/t/k"))
    event = session.event()
    other.acknowledge(other.event(), ops.put(b"/t/k", b"theirs"))
    # One start replays the log, and the other reads the holds from the disk.
    for kill in [True, False]:
        session.client = server.restart(kill=kill)
        with refused(StatusCode.ABORTED):
            session.write(event, ops.put(b"/t/k", b"mine"))
    assert session.acknowledge(event, ops.put(b"/t/k", b"mine")).stale


def test_a_leases_expiry_overtakes_a_hold_and_makes_it_stale(client, session):
    grant(client, seconds=2)
    put = start(client, ops.put(b"/t/k", lease=LEASE))
    later = start(client, ops.put(b"/t/k", b"later"))
    held, expiry = session.events(2)
    assert (expiry.type, expiry.expired, held.expired) == (expiry.DELETE, True, False)
    assert waiting(client, put, later)
    assert session.acknowledge(held, ops.put(b"/t/k", b"own")).stale
    assert revision_of(put) == 2 and client.get(b"/t/k") is None
    session.acknowledge(expiry)
    assert session.event().kv.value == b"later"


def test_a_snapshots_token_writes_unless_a_change_to_the_key_is_unacknowledged(client):
    client.put_many([(b"/t/a", b""), (b"/t/b", b"")])
    session = Session(client, TREE, snapshot=True).synced()
    a, b = session.snapshot
    put = start(client, ops.put(b"/t/b", b"new"))
    session.write(a, ops.put(b"/t/a", b"own"))
    assert not session.acknowledge(a, ops.put(b"/t/seen")).stale
    with refused(StatusCode.ABORTED):
        session.write(b, ops.put(b"/t/b", b"own"))
    assert session.acknowledge(b, ops.put(b"/t/b", b"own")).stale
    assert waiting(client, put) and client.get(b"/t/b") == b"new"
    start(client, ops.put(b"/t/last"))
    assert [event.kv.key for event in session.events(2)] == [b"/t/b", b"/t/last"]


def test_own_writes_hold_for_other_observers_and_the_first_writer_waits_for_the_chain(client):
    sessions = [Session(client, tree(b"/%d" % n)) for n in range(4)]
    put = start(client, ops.put(b"/0"))
    for n, session in enumerate(sessions[:-1], 1):
        session.acknowledge(session.event(), ops.put(b"/%d" % n, b"chain"))
    behind = start(client, ops.put(b"/3", b"later"))
    assert waiting(client, put, behind) and client.get(b"/3") == b"chain"
    sessions[-1].acknowledge(sessions[-1].event())
    assert revision_of(put) == 2 and waiting(client, behind)


def test_a_loop_between_two_observers_is_cut(client):
    sessions = [Session(client, tree(b"/%d" % n)) for n in range(2)]
    put = start(client, ops.put(b"/0"))
    for n in range(MAX_CHAIN):
        session = sessions[n % 2]
        session.acknowledge(session.event(), ops.put(b"/%d" % ((n + 1) % 2)))
    event = sessions[0].event()
    with refused(StatusCode.FAILED_PRECONDITION) as caught:
        sessions[0].acknowledge(event, ops.put(b"/1"))
    assert "loop" in caught.value.details()
    with refused(StatusCode.FAILED_PRECONDITION):
        sessions[0].write(event, ops.put(b"/1"))
    assert waiting(client, put) and client.revision() == 2 + MAX_CHAIN
    sessions[0].acknowledge(event)
    assert revision_of(put) == 2


def test_own_writes_are_not_echoed_to_an_observer_that_catches_up_from_disk(server, client):
    session = Session(server.connect(SMALL_WINDOW), TREE).synced()
    session.client = client
    start(client, ops.put(b"/t/first"))
    event = session.event()
    stalling = [send(client, ops.put(b"/t/%d" % n, bytes(MIB))) for n in range(12)]
    Follower(client, TREE, start_revision=2, keys_only=True).read_through(2 + len(stalling))
    session.write(event, ops.put(b"/t/own"))
    start(client, ops.put(b"/t/last"))
    client.push_history_to_disk()
    assert session.events(len(stalling) + 1)[-1].kv.key == b"/t/last"


def test_the_token_of_a_session_that_is_over_writes_nothing(client, session):
    start(client, ops.put(b"/t/k"))
    event = session.event()
    session.detach()
    with refused(StatusCode.ABORTED):
        session.write(event, ops.put(b"/x"))
    with refused(StatusCode.NOT_FOUND):
        session.acknowledge(event, ops.put(b"/x"))
    assert client.get(b"/x") is None


@pytest.mark.parametrize("token", ["nonsense", "1.2", "1.2.3.4", "1.2.-3", ".."])
def test_a_token_that_no_event_carried_is_refused(client, token):
    with refused(StatusCode.INVALID_ARGUMENT) as caught:
        client.native.Acknowledge(native.AcknowledgeRequest(hold=token))
    assert "token" in caught.value.details()
    with refused(StatusCode.INVALID_ARGUMENT):
        send(client, ops.put(b"/x"), metadata=[("watchkv-hold", token)]).result()
    assert client.revision() == 1
