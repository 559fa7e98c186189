"""Sync watches: attaching, detaching, deadlines and restarts.

The clock gives only lower bounds here, which a slow machine cannot break.
"""

import time

import grpc
import pytest
from delivery.sync import Session, barrier, revision_of, start, waiting
from delivery.writes import send, value_is
from grpc import StatusCode
from harness import ops
from harness.client import SMALL_WINDOW, refused
from harness.model import tree
from harness.native_watch import Follower
from harness.protos import native
from harness.settings import KIB, MIB, wait_until

TREE = tree(b"/t")


def eviction(session):
    """Waits for it, and gives its text."""
    with refused(StatusCode.ABORTED) as caught:
        session.rest()
    return caught.value.details()


class Promises:
    """Until when the server has said that a session will last."""

    def __init__(self, client, timeout_ms, **options):
        self.until = time.monotonic() + timeout_ms / 1000
        self.session = Session(client, TREE, ack_timeout_ms=timeout_ms, **options)

    def renew(self, call):
        """`call` gives a remaining_ms. Tells whether the session lives, and checks it if not."""
        sent = time.monotonic()
        try:
            self.until = max(self.until, sent + call() / 1000)
        except grpc.RpcError as error:
            assert error.code() == StatusCode.NOT_FOUND
            self.check_over()
            return False
        return True

    def check_over(self):
        assert time.monotonic() >= self.until, "evicted before the time promised"

    def keep_alive_until_evicted(self):
        wait_until(lambda: not self.renew(self.session.keep_alive), "the eviction")


def test_the_deadline_is_two_seconds_unless_asked_for(client):
    session = Session(client, TREE, ack_timeout_ms=0)
    assert session.timeout_ms == session.keep_alive() == 2_000


def test_a_clean_detach_releases_the_writers_and_ends_the_stream(client):
    session = Session(client, TREE)
    puts = [start(client, ops.put(b"/t/k")) for _ in range(3)]
    event = session.event()
    session.detach()
    assert client.revision() == 4 and [*map(revision_of, puts)] == [2, 3, 4]
    session.rest()
    assert session.call.code() == StatusCode.OK
    for call in [session.keep_alive, lambda: session.acknowledge(event)]:
        with refused(StatusCode.NOT_FOUND):
            call()
    session.detach()


def test_closing_the_stream_releases_nobody_before_the_deadline(server, client):
    promises = Promises(server.connect(), 300)
    promises.session.client.close()
    client.put(b"/t/k")
    promises.check_over()


def test_a_session_replaces_another_in_one_step(client):
    old = Session(client, TREE)
    first, second = (start(client, ops.put(b"/t/k", value)) for value in [b"1", b"2"])
    new = Session(client, TREE, snapshot=True, replaces_session=old.id).synced()
    assert revision_of(first) == 2 and [event.kv.value for event in new.snapshot] == [b"1"]
    event = new.event()
    assert event.kv.value == b"2" and waiting(client, second)
    with refused(StatusCode.NOT_FOUND):
        old.keep_alive()
    new.acknowledge(event)
    assert revision_of(second) == 3
    # A client cannot know whether its old session is still there.
    assert Session(client, TREE, replaces_session=old.id).synced().synced_at == 3


def test_a_silent_observer_is_evicted_with_nothing_to_acknowledge(client):
    promises = Promises(client, 200)
    assert "silent for 200 ms" in eviction(promises.session)
    promises.check_over()


def test_a_frozen_observer_is_evicted_and_the_writes_go_on(client):
    promises, patient = Promises(client, 300), Session(client, tree(b"/u"))
    for_the_patient = start(client, ops.put(b"/u"))
    puts = [start(client, ops.put(b"/t/k", b"%d" % n)) for n in range(5)]
    assert revision_of(puts[0]) == 3
    promises.check_over()
    assert [*map(revision_of, puts)] == [3, 4, 5, 6, 7]
    assert client.get(b"/t/k", revision=3) == b"0"
    assert "evicted" in eviction(promises.session)
    assert waiting(client, for_the_patient) and patient.keep_alive()


def test_heartbeats_do_not_save_an_observer_that_is_late(client):
    promises = Promises(client, 2_000)
    put = start(client, ops.put(b"/t/k"))
    promises.keep_alive_until_evicted()
    assert "unacknowledged for 2000 ms" in eviction(promises.session)
    assert revision_of(put) == 2


def test_repeating_an_acknowledgement_buys_no_time(client):
    promises = Promises(client, 2_000)
    session = promises.session
    txn = start(client, ops.txn(ops.put(b"/t/a"), ops.put(b"/t/b")))
    first = session.event()
    wait_until(
        lambda: not promises.renew(lambda: session.acknowledge(first).remaining_ms), "the eviction"
    )
    assert revision_of(txn) == 2


def test_heartbeats_keep_an_idle_session_past_its_timeout(client):
    promises = Promises(client, 300)
    goal = promises.until + 0.6

    def beat():
        assert promises.session.keep_alive() == 300
        return 300

    # If this machine stalls, the eviction is fair, and `renew` checks that it is.
    wait_until(lambda: not promises.renew(beat) or promises.until > goal, "three timeouts")


def run_down(session, by_ms):
    """Waits until this much of the deadline is gone, and gives what is left."""
    return wait_until(
        lambda: (left := session.keep_alive()) <= session.timeout_ms - by_ms and left, "the clock"
    )


def assert_restarts_the_deadline(session, action):
    run_down(session, 200)
    sent = time.monotonic()
    remaining_ms = action()
    assert remaining_ms + 1 >= session.timeout_ms - (time.monotonic() - sent) * 1000


def test_under_a_backlog_the_deadline_counts_from_the_previous_acknowledgement(client):
    session = Session(client, TREE)
    start(client, ops.txn(ops.put(b"/t/a"), ops.put(b"/t/b")))
    first = session.event()
    assert_restarts_the_deadline(session, lambda: session.acknowledge(first).remaining_ms)
    # More events do not restart it.
    left = run_down(session, 50)
    start(client, ops.put(b"/t/c"))
    assert session.keep_alive() <= left


def test_progress_through_a_snapshot_counts_as_an_acknowledgement(client):
    client.put_many([(b"/t/a", b""), (b"/t/b", b"")])
    session = Session(client, TREE, snapshot=True).synced()
    start(client, ops.put(b"/t/c"))
    assert_restarts_the_deadline(session, lambda: session.keep_alive(snapshot_keys_handled=1))
    left = run_down(session, 50)
    assert session.keep_alive(snapshot_keys_handled=1) <= left
    session.keep_alive(snapshot_keys_handled=2)
    left = run_down(session, 50)
    assert session.keep_alive(snapshot_keys_handled=3) <= left


def test_a_watch_with_no_snapshot_cannot_put_off_its_deadline_by_counting_keys(client):
    session = Session(client, TREE)
    start(client, ops.put(b"/t/k"))
    left = run_down(session, 50)
    assert session.keep_alive(snapshot_keys_handled=1) <= left


def test_a_snapshot_holds_nothing_and_the_changes_behind_it_are_held(client):
    keys = [b"/t/%04d" % n for n in range(2_000)]
    client.put_many((key, bytes(KIB)) for key in keys)
    revision = client.revision()
    session = Session(client, TREE, snapshot=True)
    put = start(client, ops.put(keys[-1], b"new"))
    assert session.synced().synced_at == revision
    assert [(e.kv.key, len(e.kv.value)) for e in session.snapshot] == [(key, KIB) for key in keys]
    event = session.event()
    session.acknowledge(session.snapshot[-1])
    assert event.kv.value == b"new" and waiting(client, put)
    session.acknowledge(event)
    assert revision_of(put) == revision + 1


def test_a_stream_that_compaction_overtakes_is_ended_and_its_holds_remain(server, client):
    session = Session(server.connect(SMALL_WINDOW), TREE).synced()
    puts = [send(client, ops.put(b"/t/%d" % n, bytes(MIB))) for n in range(20)]
    wait_until(lambda: client.revision() == 1 + len(puts), "the writes")
    client.compact(client.push_history_to_disk())
    revisions = []
    with refused(StatusCode.OUT_OF_RANGE):
        while True:
            revisions.append(session.event().kv.mod_revision)
    assert revisions == [*range(2, 2 + len(revisions))] and waiting(client, *puts)
    new = Session(client, TREE, snapshot=True, keys_only=True, replaces_session=session.id)
    assert len(new.synced().snapshot) == len({*map(revision_of, puts)}) == len(puts)


@pytest.mark.parametrize("kill", [True, False], ids=["kill -9", "SIGTERM"])
def test_sessions_holds_and_waiters_outlive_the_server(server, client, kill):
    session = Session(client, TREE)
    start(client, ops.put(b"/t/k", b"0"))
    for n in range(1, 6):
        put, in_turn = ops.put(b"/t/k", b"%d" % n), [value_is(b"/t/k", b"%d" % (n - 1))]
        start(client, ops.txn(put, compare=in_turn, failure=[ops.put(b"/t/k", b"out of turn")]))
        start(client, put)
        client.put(b"/between")
    for _ in range(3):
        session.acknowledge(session.event())
    event = session.event()
    session.write(event, ops.put(b"/t/own"))

    def history():
        follower = Follower(client, tree(b"/"), start_revision=2)
        return follower.read_through(client.revision()).changes

    before = history()
    # The second start finds on the disk what the first one had to replay.
    for _ in range(2):
        client = session.client = server.restart(kill=kill)
        assert history() == before
    late = start(client, ops.put(b"/t/k", b"late"))
    assert waiting(client, late) and session.keep_alive()
    assert not session.acknowledge(event, ops.put(b"/t/own")).stale
    assert barrier(client) == before[-1].kv.mod_revision + 2
    session.detach()
    late.result()
    values = b" ".join(event.kv.value for event in history() if event.kv.key == b"/t/k")
    assert values == b"0 1 1 2 2 3 3 4 4 5 5 late"


def test_a_restart_gives_a_session_a_whole_deadline_and_then_evicts_it(server, client):
    session = Session(client, TREE, ack_timeout_ms=2_000)
    start(client, ops.put(b"/t/k", b"1"))
    start(client, ops.put(b"/t/k", b"2"))
    run_down(session, 300)
    server.kill()
    down_at = time.monotonic()
    client = server.start().connect()
    assert client.put(b"/t/k", b"3") == 4
    assert time.monotonic() - down_at >= 2
    # The eviction is in the log, too.
    client = session.client = server.restart(kill=True)
    with refused(StatusCode.NOT_FOUND):
        session.keep_alive()
    assert client.revision() == 4


def test_stopping_the_server_fails_held_writes_and_does_not_call_them_handled(server, client):
    session = Session(client, TREE)
    puts = [start(client, ops.put(b"/t/k")) for _ in range(2)]
    server.stop()
    assert [put.code() for put in puts] == [StatusCode.UNAVAILABLE] * 2
    with refused(StatusCode.UNAVAILABLE):
        session.rest()


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"ack_timeout_ms": 99}, "at least 100"),
        ({"ack_timeout_ms": 60_001}, "at most 60000"),
        ({"start_revision": 1}, "start revision"),
        ({"resume": {"revision": 1}}, "cursor"),
        ({"interval_ms": 5}, "latest mode"),
        ({"selectors": []}, "selector"),
        ({"selectors": [TREE, {}]}, "selector"),
    ],
    ids=lambda value: " ".join(str(value).split()),
)
def test_a_bad_request_names_its_cause_and_leaves_no_session(client, options, cause):
    request = native.WatchRequest(mode="SYNC", **{"selectors": [TREE], **options})
    with refused(StatusCode.INVALID_ARGUMENT) as caught:
        next(client.native.Watch(request))
    assert cause in caught.value.details()
    put = send(client, ops.put(b"/t/k"))
    assert not waiting(client, put)
