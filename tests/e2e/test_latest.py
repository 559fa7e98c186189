"""Latest-only watches: batches, marks, large trees, slow readers, compaction and bad input."""

import time

import pytest
from delivery.latest import Latest
from delivery.writes import LEASE, grant
from grpc import StatusCode
from harness import ops
from harness.client import SMALL_WINDOW, refused
from harness.model import tree
from harness.native_watch import Follower, Response
from harness.protos import native
from harness.settings import KIB, MIB, wait_until

HOUR_MS = 3_600_000
TREE = tree(b"/t")
MANY_KEYS = [b"/t/%05d" % n for n in range(5_000)]


def stored(client):
    return {kv.key: kv for kv in client.range(b"/t/", b"/t0").kvs}


def paused(client, **options):
    """Gives a watch that gathers until it is resumed, which makes one batch of all it missed."""
    return Latest(client, TREE, interval_ms=HOUR_MS, **options).attach()


def one_batch(watch, client):
    [events] = watch.resume(client, interval_ms=1).read_through(client.revision()).changes()
    return events


def test_a_batch_has_the_newest_change_to_each_key_in_revision_order(client):
    client.put_many([(b"/t/gone", b""), (b"/t/back", b"old")])
    watch = paused(client, snapshot=True)
    client.put(b"/t/a", b"1")
    client.put(b"/t/z", b"1")
    client.delete(b"/t/back")
    client.delete(b"/t/gone")
    client.put(b"/t/back", b"new")
    client.put(b"/t/a", b"2")
    client.put(b"/elsewhere")
    assert ops.outline(one_batch(watch, client)) == [
        ("put", b"/t/z", 4),
        ("delete", b"/t/gone", 6),
        ("put", b"/t/back", 7),
        ("put", b"/t/a", 8),
    ]
    assert watch.view == stored(client)
    mark = watch.read()
    assert (mark.type, mark.revision) == (Response.PROGRESS, 9)


@pytest.mark.parametrize("asked_ms, interval_ms", [(0, 100), (30, 30)])
def test_busy_keys_come_at_most_once_an_interval(client, asked_ms, interval_ms):
    began = time.monotonic()
    watch = Latest(client, TREE, interval_ms=asked_ms, snapshot=True).attach()
    for n in range(400):
        client.put_many((b"/t/%d" % key, b"%d" % n) for key in range(10))
    batches = watch.read_through(client.revision()).changes()
    # A slow machine only raises this bound.
    assert len(batches) <= (time.monotonic() - began) * 1000 / interval_ms + 1
    assert watch.view == stored(client)


def test_previous_and_unchanged_refer_to_the_mark_and_not_to_a_skipped_write(client):
    client.put_many((key, b"marked") for key in [b"/t/back", b"/t/reborn", b"/t/moved", b"/t/gone"])
    watch = paused(client, prev_kv=True, skip_unchanged=True)
    client.put_many((key, b"skipped") for key in [b"/t/back", b"/t/moved", b"/t/gone", b"/t/new"])
    client.delete(b"/t/reborn")
    client.put_many([(b"/t/back", b"marked"), (b"/t/reborn", b"marked")])
    client.txn(ops.put(b"/t/moved", b"skipped"), ops.put(b"/t/new", b"skipped"))
    client.delete(b"/t/gone")
    assert [(e.kv.key, e.prev_kv.value) for e in one_batch(watch, client)] == [
        (b"/t/moved", b"marked"),
        (b"/t/new", b""),
        (b"/t/gone", b"marked"),
    ]


def test_previous_refers_to_a_mark_that_was_sent_also_after_a_batch_that_was_filtered_out(client):
    client.put(b"/t/k", b"1")
    options = {"filter": "PUTS_ONLY", "prev_kv": True, "progress_interval_ms": HOUR_MS}
    watch = Latest(client, TREE, **options).attach()
    slower = Latest(client, TREE, interval_ms=100).attach()
    deleted_at = client.delete(b"/t/k").header.revision
    slower.read_through(deleted_at)
    batch = watch.read_through(client.put(b"/t/k", b"2")).batches[-1]
    assert batch.events[0].prev_kv.value == (b"1" if batch.after < deleted_at else b"")


def test_previous_survives_a_compaction_right_after_the_mark_or_the_watch_is_reset(client):
    client.put(b"/t/k", b"1")
    watch = paused(client, prev_kv=True)
    client.compact(client.put(b"/t/k", b"2"))
    watch.resume(client, interval_ms=1).read_through(3)
    assert watch.resets or watch.changes()[0][0].prev_kv.value == b"1"
    assert watch.view == stored(client)


@pytest.mark.parametrize(
    "only, expected",
    [("PUTS_ONLY", ("put", b"/t/back", 4)), ("DELETES_ONLY", ("delete", b"/t/gone", 4))],
)
def test_a_filter_looks_at_the_newest_change(client, only, expected):
    client.put_many([(b"/t/back", b""), (b"/t/gone", b"")])
    watch = paused(client, filter=only)
    client.txn(ops.delete(b"/t/back"), ops.put(b"/t/gone"))
    client.txn(ops.put(b"/t/back"), ops.delete(b"/t/gone"))
    assert ops.outline(one_batch(watch, client)) == [expected]


def test_a_delete_says_that_it_was_an_expiry_also_after_a_restart(server, client):
    watch = paused(client)
    grant(client, seconds=2)
    client.txn(ops.put(b"/t/expires", lease=LEASE), ops.put(b"/t/deleted", lease=LEASE))
    client.delete(b"/t/deleted")
    wait_until(lambda: not stored(client), "the expiry")
    events = one_batch(watch, server.restart())
    assert [(e.kv.key, e.type, e.expired) for e in events] == [
        (b"/t/deleted", native.Event.DELETE, False),
        (b"/t/expires", native.Event.DELETE, True),
    ]


def test_an_idle_watch_sends_nothing(client):
    idle = Latest(client, TREE).attach()
    # With the store at rest, time passes: a frozen sync watcher's timeout, ten progress intervals.
    clock = client.native_watch(tree(b"/other"), mode="SYNC", ack_timeout_ms=100)
    with refused(StatusCode.ABORTED):
        list(clock)
    client.put(b"/t/k")
    assert ops.outline(idle.read().events) == [("put", b"/t/k", 2)]


def test_writes_elsewhere_bring_no_batch(client):
    watch = Latest(client, TREE, progress_interval_ms=HOUR_MS).attach()
    busy = Latest(client, tree(b"/other")).attach()
    for _ in range(10):
        busy.read_through(client.put(b"/other"))
    revision = client.put(b"/t/k")
    assert ops.outline(watch.read().events) == [("put", b"/t/k", revision)]


def test_two_watches_of_one_key_do_not_clear_each_other(client):
    slow, fast = paused(client), Latest(client, TREE).attach()
    for value in [b"1", b"2"]:
        fast.read_through(client.put(b"/t/k", value))
    assert [events[0].kv.value for events in fast.changes()] == [b"1", b"2"]
    assert [event.kv.value for event in one_batch(slow, client)] == [b"2"]


def begin_large_batch(client):
    """Gives a watch that has read one message of a batch."""
    client.put_many((key, b"marked") for key in MANY_KEYS)
    watch = paused(client, snapshot=True, prev_kv=True)
    client.put_many((key, b"skipped") for key in MANY_KEYS)
    client.put_many((key, bytes(200)) for key in reversed(MANY_KEYS))
    # One revision that is larger than a message.
    client.put_many((key, bytes(12 * KIB)) for key in MANY_KEYS[:100])
    client.delete(MANY_KEYS[-1000], b"/t0")
    watch.resume(client, interval_ms=1)
    while not watch.unmarked:
        watch.read()
    return watch


@pytest.mark.parametrize("server_restarts", [False, True])
def test_a_large_batch_resumed_after_every_message_has_each_key_once(server, server_restarts):
    client = server.connect()
    watch = begin_large_batch(client)
    at_batch_end = stored(client)
    # Some of these have been sent and some have not. All belong to the next batch.
    client.put_many((key, b"later") for key in MANY_KEYS[::50])
    if server_restarts:
        client = server.restart(kill=True)
    messages = []
    while watch.unmarked:
        assert watch.resume(client).read().type == Response.SYNCED
        messages.append(watch.read())
    assert len(messages) > 3 and any(message.more for message in messages)
    assert watch.view == at_batch_end
    [first, second] = watch.read_through(client.revision()).changes()
    assert len(first) == len(MANY_KEYS) and len(second) == len(MANY_KEYS[::50])
    assert {event.prev_kv.value for event in first} == {b"marked"}
    assert watch.view == stored(client)


def test_compaction_within_a_batch_starts_over(client):
    watch = begin_large_batch(client)
    client.compact(client.revision())
    watch.resume(client).read_through(client.revision())
    assert watch.resets == 1 and watch.view == stored(client)


@pytest.mark.parametrize("snapshot", [False, True])
def test_resumed_from_behind_a_compaction_it_converges_deletes_included(client, snapshot):
    client.put_many((b"/t/%d" % n, b"") for n in range(10))
    watch = paused(client, snapshot=snapshot)
    client.delete(b"/t/3", b"/t/7")
    client.compact(client.put(b"/t/new"))
    assert watch.resume(client, interval_ms=1).read().type == Response.RESET
    assert watch.read_through(4).view == stored(client)
    assert watch.read_through(client.put(b"/t/after")).view == stored(client)


def test_a_start_revision_that_is_compacted_gives_a_snapshot(client):
    client.put(b"/t/a")
    client.compact(client.put(b"/t/b"))
    watch = Latest(client, TREE, start_revision=2).read_through(3)
    assert watch.resets == 1 and watch.view == stored(client)


def test_a_start_revision_in_the_future_skips_what_comes_before(client):
    call = client.native_watch(TREE, mode="LATEST", start_revision=4, interval_ms=1)
    assert next(call).type == Response.SYNCED
    for key in [b"/t/2", b"/t/3", b"/t/4"]:
        client.put(key)
    assert ops.outline(next(call).events) == [("put", b"/t/4", 4)]


@pytest.mark.parametrize("compacts", [False, True])
def test_a_reader_that_stalls_skips_writes_and_never_fails(server, client, compacts):
    watch = Latest(server.connect(SMALL_WINDOW), TREE, snapshot=True).attach()
    keys, rounds = [b"/t/%d" % n for n in range(4)], 200
    client.put(b"/t/gone")
    for n in range(rounds):
        client.put_many((key, bytes([n]) * (64 * KIB)) for key in keys)
    revision = client.delete(b"/t/gone").header.revision
    if compacts:
        client.compact(revision)
    assert watch.read_through(revision).view == stored(client)
    assert watch.resets == compacts
    assert sum(map(len, watch.changes())) < len(keys) * rounds / 2


def test_an_interrupted_snapshot_starts_over(client):
    client.put_many((key, bytes(MIB // len(MANY_KEYS))) for key in MANY_KEYS)
    watch = Latest(client, TREE, snapshot=True)
    assert watch.read().type == Response.SNAPSHOT
    revision = client.delete(MANY_KEYS[0]).header.revision
    assert watch.resume(client).read().type == Response.RESET
    assert watch.read_through(revision).view == stored(client)


def test_a_cursor_from_another_store_is_refused(client, make_server):
    watch = paused(make_server().start().connect())
    with refused(StatusCode.FAILED_PRECONDITION):
        watch.resume(client).read()


@pytest.mark.parametrize(
    "options, cursor, cause",
    [
        ({"mode": "LATEST", "interval_ms": HOUR_MS + 1}, {}, "interval"),
        ({"mode": "LATEST", "ack_timeout_ms": 500}, {}, "sync mode"),
        ({"mode": "LATEST", "replaces_session": 1}, {}, "sync mode"),
        ({"mode": "EVERY", "interval_ms": 5}, {}, "latest mode"),
        ({"mode": "EVERY"}, {"batch_first": 2, "batch_last": 2}, "latest mode"),
        ({"mode": "LATEST"}, {"batch_first": 3, "batch_last": 2}, "cursor"),
        ({"mode": "LATEST"}, {"batch_first": -1, "batch_last": 2}, "cursor"),
    ],
    ids=str,
)
def test_bad_input_names_its_cause(client, options, cursor, cause):
    resume = Follower(client, TREE).read().cursor
    resume.MergeFrom(native.Cursor(**cursor))
    client.put(b"/t/k")
    with refused(StatusCode.INVALID_ARGUMENT) as caught:
        next(client.native_watch(TREE, resume=resume, **options))
    assert cause in caught.value.details()
