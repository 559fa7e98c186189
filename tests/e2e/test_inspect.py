"""The Inspect service: watchers, sessions, counters and a key's history."""

import pytest
from delivery.sync import Session, start
from grpc import StatusCode
from harness import ops, web
from harness.client import SMALL_WINDOW, refused
from harness.model import tree
from harness.native_watch import Follower
from harness.protos import lock, message_class, native, pool
from harness.servers import SEVERAL_THREADS
from harness.settings import MIB, wait_until

Watcher = message_class(pool.FindMessageTypeByName("watchkv.v1.WatchersResponse.Watcher"))
Mode = native.WatchRequest
pytestmark = pytest.mark.server_flags(SEVERAL_THREADS)


def selectors(*each):
    return list(native.WatchRequest(selectors=each).selectors)


def only_watcher(client, key):
    [watcher] = client.watchers(key=key).watchers
    return watcher


def held_keys(session):
    return [(held.key, held.waiting_writers) for held in session.held_keys]


def versions(page):
    return [(event.kv.mod_revision, event.type, event.kv.value) for event in page.versions]


def test_each_kind_of_watcher_is_listed_as_it_was_asked_for(server, client):
    asked = selectors(tree(b"/a", depth=1), {"glob": b"/g/*/x"})
    latest = Follower(server.connect(), *asked, mode="LATEST", interval_ms=3_600_000).attach()
    session = Session(server.connect(), {"key": b"/s"}).synced()
    stream = server.connect().watch_stream()
    stream.attach(b"/e/", b"/e0", watch_id=7)
    stream.attach(b"/r1", b"/r5")
    client.locks.Lock(lock.LockRequest(name=b"/l"))
    [holder] = client.range(b"/l/", b"/l0").kvs
    waiter = client.locks.Lock.future(lock.LockRequest(name=b"/l"))
    wait_until(lambda: client.watchers(key=holder.key).watchers, "the lock's waiter")

    with web.Wire(server.port) as wire:
        wire.send(b"GET /watchkv/v1/watch?prefix=/h HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: client.watchers(key=b"/h").watchers, "the event stream")
        address = "%s:%d" % wire.socket.getsockname()
        assert only_watcher(client, b"/h") == Watcher(
            address=address, http=True, selectors=[{"prefix": b"/h"}]
        )
        everyone = client.watchers()
    assert (everyone.totals.every, everyone.totals.latest, everyone.totals.sync) == (4, 1, 1)
    assert (len(everyone.watchers), everyone.more) == (6, False)
    assert len({watcher.address for watcher in everyone.watchers}) == 5

    found = only_watcher(client, b"/g/1/x")
    assert (list(found.selectors), found.mode, found.state) == (asked, Mode.LATEST, Watcher.LIVE)
    assert not client.watchers(key=b"/a/too/deep").watchers
    client.put(b"/a/b")
    assert only_watcher(client, b"/a").state == Watcher.GATHERING
    found = only_watcher(client, b"/s")
    assert (found.mode, found.session, found.api) == (Mode.SYNC, session.id, Watcher.NATIVE)
    found = only_watcher(client, b"/e/x")
    assert (found.api, found.watch_id, found.selectors[0].prefix) == (Watcher.ETCD, 7, b"/e/")
    assert only_watcher(client, b"/r2").selectors[0].range.end == b"/r5"
    assert only_watcher(client, holder.key).api == Watcher.LOCK

    latest.call.cancel()
    waiter.cancel()
    wait_until(lambda: len(client.watchers().watchers) == 3, "the three that are left")


def test_the_furthest_behind_come_first_among_many(server, client):
    idle = client.watch_stream()
    for number in range(3000):
        idle.create(b"/idle/%d" % number)
    assert all(idle.read().created for _ in range(3000))
    stalled = []
    for name, count in (b"/first", 1), (b"/second", 300):
        stream = server.connect(SMALL_WINDOW).watch_stream()
        for _ in range(count):
            stream.attach(name)
        stalled.append(stream)
        while client.watchers(limit=1).totals.behind < len(stalled) - 1 + count:
            client.put(name, bytes(MIB // 4))
    for _ in range(50):
        client.put(b"/other")

    listed = client.watchers(limit=302)
    lags = [watcher.lag for watcher in listed.watchers]
    assert lags == sorted(lags, reverse=True) and lags[0] == listed.totals.max_lag > lags[1] >= 50
    assert [watcher.state for watcher in listed.watchers] == [Watcher.BEHIND] * 301 + [Watcher.LIVE]
    assert (listed.more, listed.totals.every, listed.totals.behind) == (True, 3301, 301)
    assert client.watchers(limit=1).watchers[0].selectors[0].key == b"/first"
    assert len(client.watchers().watchers) == 100
    assert only_watcher(client, b"/idle/2999").lag == 0

    stalled[0].read_events(client.range(b"/first").kvs[0].version)
    wait_until(lambda: only_watcher(client, b"/first").state == Watcher.LIVE, "its catching up")


def test_a_row_has_a_bounded_size(client):
    long_key = b"k" * 100_000
    many = [{"key": b"/%d" % number} for number in range(1000)]
    kept = [Session(client, {"key": long_key}).synced(), Session(client, *many).synced()]
    start(client, ops.put(long_key))
    for rows in client.watchers().watchers, client.sessions().sessions:
        assert sorted(len(row.selectors) for row in rows) == [1, 8]
        assert all(row.abridged and row.ByteSize() < 1000 for row in rows)
    assert [row.id for row in client.sessions(key=b"/999").sessions] == [kept[1].id]


def test_sessions_say_which_writers_wait_for_which_keys(client):
    idle = Session(client, tree(b"/idle")).synced()
    wide, narrow = Session(client, tree(b"/t")).synced(), Session(client, tree(b"/t/b")).synced()
    keys = [b"/t/c", b"/t/a", b"/t/a", b"/t/b", b"/t/b", b"/t/b", b"/t/b"]
    puts = [start(client, ops.put(key)) for key in keys]

    listed = client.sessions()
    assert listed.totals == type(listed.totals)(sessions=3, held_changes=4, waiting_writers=4)
    assert [
        (row.id, row.held_changes, row.oldest_held_revision, row.waiting_writers, held_keys(row))
        for row in listed.sessions
    ] == [
        (wide.id, 3, 2, 4, [(b"/t/b", 3), (b"/t/a", 1), (b"/t/c", 0)]),
        (narrow.id, 1, 4, 3, [(b"/t/b", 3)]),
        (idle.id, 0, 0, 0, []),
    ]
    assert list(listed.sessions[0].selectors) == [tree(b"/t")]
    first = client.sessions(limit=1)
    assert ([row.id for row in first.sessions], first.more) == ([wide.id], True)
    assert [row.id for row in client.sessions(key=b"/t/a").sessions] == [wide.id]

    wide.detach()
    narrow.acknowledge(narrow.event())
    assert held_keys(client.sessions().sessions[0]) == [(b"/t/b", 2)]
    narrow.detach()
    assert all(put.result() for put in puts)
    assert client.sessions().totals == type(listed.totals)(sessions=1)


def test_stats_count_what_has_happened(server, client):
    streams = [server.connect().watch_stream() for _ in range(3)]
    for stream in streams:
        stream.attach(b"a")
    client.txn(ops.put(b"a"), ops.put(b"b"), ops.put(b"c"))
    client.delete(b"a")
    client.compact(2)
    for stream in streams:
        stream.read_events(2)
    stats, member = client.stats(), client.status().leader
    assert stats.unix_ms > 0
    assert stats == native.StatsResponse(
        member_id=member,
        leader_id=member,
        unix_ms=stats.unix_ms,
        revision=3,
        compacted_revision=2,
        keys=2,
        watchers=3,
        writes=4,
        events=6,
    )


def test_history_agrees_with_a_watch_through_pages_compactions_and_a_restart(server, client):
    for number in range(12):
        client.delete(b"k") if number % 4 == 3 else client.put(b"k", b"%d" % number)
        client.put(b"k2")
    newest = client.revision()
    events = Follower(client, {"key": b"k"}, start_revision=1).read_through(newest).changes[::-1]
    assert list(client.history(b"k").versions) == events and len(events) == 12
    assert list(client.history(b"k", revision=5).versions) == events[-2:]
    bare = client.history(b"k", keys_only=True)
    assert versions(bare) == [(event.kv.mod_revision, event.type, b"") for event in events]

    for compacted in range(1, newest + 1):
        if compacted == 10:
            server.restart()
            client = server.connect()
        # Not physical, so the answer cannot rest on what has been removed so far.
        client.compact(compacted, physical=False)
        current = [kv.mod_revision for kv in client.range(b"k", revision=compacted).kvs]
        kept = [e for e in events if e.kv.mod_revision >= compacted or [e.kv.mod_revision] == current]
        pages = [client.history(b"k", limit=5)]
        while pages[-1].next_revision:
            pages.append(client.history(b"k", limit=5, revision=pages[-1].next_revision))
        assert [event for page in pages for event in page.versions] == kept
        assert len(pages) == max(1, -(-len(kept) // 5))
        assert (pages[-1].compacted_revision, pages[-1].revision) == (compacted, newest)


def test_a_page_of_history_is_bounded_by_bytes_and_marks_an_expiry(client):
    client.put(b"leased", lease=client.grant(1))
    for _ in range(5):
        client.put(b"k", bytes(MIB // 2))
    page = client.history(b"k")
    assert len(page.versions) == 2 and 0 < page.next_revision < page.versions[1].kv.mod_revision
    assert len(client.history(b"k", keys_only=True).versions) == 5
    wait_until(lambda: client.get(b"leased") is None, "the expiry")
    assert [event.expired for event in client.history(b"leased").versions] == [True, False]
    assert not client.history(b"never").versions


def test_bad_requests_are_refused(client):
    for ask, code, text in [
        (lambda: client.history(b""), StatusCode.INVALID_ARGUMENT, "the key is empty"),
        (lambda: client.history(b"k", revision=-1), StatusCode.INVALID_ARGUMENT, "negative"),
        (lambda: client.history(b"k", revision=2), StatusCode.OUT_OF_RANGE, "future"),
        (lambda: client.history(b"k", limit=10_001), StatusCode.INVALID_ARGUMENT, "at most 10000"),
        (lambda: client.watchers(limit=1001), StatusCode.INVALID_ARGUMENT, "at most 1000"),
        (lambda: client.sessions(limit=1001), StatusCode.INVALID_ARGUMENT, "at most 1000"),
    ]:
        with refused(code) as caught:
            ask()
        assert text in caught.value.details()
