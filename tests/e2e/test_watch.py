"""etcd's Watch service: creating, canceling, replaying and compaction."""

import collections

import pytest
from harness import errors, ops
from harness.client import SMALL_WINDOW
from harness.settings import KIB, MIB


def test_creates_are_answered_in_order_with_ids_from_zero_or_the_clients_own(client):
    for _ in range(2):
        stream = client.watch_stream()
        for wanted in (0, 2, 0, 0, 77, 0):
            stream.create(b"k", watch_id=wanted)
        assert [stream.read().watch_id for _ in range(6)] == [0, 2, 1, 3, 77, 4]


@pytest.mark.parametrize(
    "options, reason",
    [
        ({"end": b"a"}, "mvcc: watcher range is empty"),
        ({"end": b"k"}, "mvcc: watcher range is empty"),
        ({"watch_id": 5}, "mvcc: duplicate watch ID provided on the WatchStream"),
        ({"start_revision": -1}, errors.COMPACTED[1]),
    ],
)
def test_a_refused_create_is_one_message_and_the_stream_goes_on(client, options, reason):
    stream = client.watch_stream()
    stream.attach(b"k", watch_id=5)
    stream.create(b"k", **options)
    r = stream.read()
    assert (r.watch_id, r.created, r.canceled, r.cancel_reason) == (-1, True, True, reason)
    client.put(b"k")
    r = stream.read()
    assert (r.watch_id, ops.outline(r.events)) == (5, [("put", b"k", 2)])


def test_a_compacted_start_is_created_and_then_canceled_and_a_cancel_is_still_confirmed(client):
    client.put(b"k")
    client.compact(client.put(b"k"))
    stream = client.watch_stream()
    watch_id = stream.attach(b"k", start_revision=2)
    r = stream.read()
    assert (r.watch_id, r.created, r.canceled, r.compact_revision) == (watch_id, False, True, 3)
    assert not r.events
    stream.cancel(watch_id)
    stream.create(b"k")
    r = stream.read()
    assert (r.watch_id, r.canceled, r.compact_revision) == (watch_id, True, 0)


def test_nothing_follows_a_confirmed_cancel_even_during_a_replay(server, client):
    for _ in range(40):
        client.put(b"k", bytes(256 * KIB))
    stream = server.connect(SMALL_WINDOW).watch_stream()
    doomed = stream.attach(b"k", start_revision=1)
    stream.cancel(doomed)
    while not (response := stream.read()).canceled:
        assert response.events
    assert response.watch_id == doomed
    survivor = stream.attach(b"k")
    for _ in range(3):
        revision = client.put(b"k")
        response = stream.read()
        assert (response.watch_id, ops.revisions(response.events)) == (survivor, [revision])


def test_an_empty_request_and_a_cancel_of_an_unknown_id_are_ignored(client):
    stream = client.watch_stream()
    stream.send()
    stream.cancel(3)
    assert stream.attach(b"k") == 0


def test_a_watch_goes_on_after_the_client_half_closes(client):
    stream = client.watch_stream()
    stream.create(b"k")
    stream.half_close()
    assert stream.read().created
    for _ in range(3):
        revision = client.put(b"k")
        assert ops.revisions(stream.read().events) == [revision]


def test_during_a_replay_a_header_names_the_last_revision_delivered(client):
    written = [client.put(b"k", bytes(64 * KIB)) for _ in range(100)]
    stream = client.watch_stream()
    stream.attach(b"k", start_revision=1)
    responses = [stream.read()]
    while responses[-1].header.revision < written[-1]:
        responses.append(stream.read())
    assert len(responses) > 1
    assert all(r.header.revision == ops.revisions(r.events)[-1] for r in responses)
    assert [revision for r in responses for revision in ops.revisions(r.events)] == written


def test_updates_and_deletes_carry_the_previous_value_live_and_replayed(client):
    live, replay = client.watch_stream(), client.watch_stream()
    live.attach(b"/r/", b"/r0", prev_kv=True)
    client.put(b"/r/a", b"1")
    client.txn(ops.put(b"/r/a", b"2"), ops.put(b"/r/b", b"3"))
    client.delete(b"/r/", b"/r0")
    client.put(b"/r/a", b"4")
    replay.attach(b"/r/", b"/r0", prev_kv=True, start_revision=2)
    for stream in (live, replay):
        events = stream.read_events(6)
        previous = [e.prev_kv.value if e.HasField("prev_kv") else None for e in events]
        assert previous == [None, b"1", None, b"2", b"3", None]


def test_watchers_share_events_only_where_they_asked_for_the_same(client):
    keys = [b"%d" % number for number in range(8)]
    client.txn(*(ops.put(key, b"old") for key in keys))
    stream = client.watch_stream()
    expected = {}
    for first, prev_kv in [(0, False), (0, True), (1, False)] * 2:
        watch_id = stream.attach(keys[first], keys[first + 6], prev_kv=prev_kv)
        expected[watch_id] = [(key, b"old" if prev_kv else b"") for key in keys[first : first + 6]]
    client.txn(*(ops.put(key, b"new") for key in keys))
    responses = [stream.read() for _ in expected]
    heard = {r.watch_id: [(e.kv.key, e.prev_kv.value) for e in r.events] for r in responses}
    assert heard == expected


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_a_delete_at_the_compaction_revision_is_replayed_after_a_restart(server, client, kill):
    client.put(b"k")
    client.delete(b"k")
    client.put(b"k")
    client.compact(3)
    stream = server.restart(kill=kill).watch_stream()
    stream.attach(b"k", start_revision=3)
    assert ops.outline(stream.read_events(2)) == [("delete", b"k", 3), ("put", b"k", 4)]


@pytest.mark.parametrize("restart", [False, True], ids=["running", "restarted"])
def test_the_previous_value_is_still_there_at_the_compaction_revision(server, client, restart):
    client.put_many([(b"k", b"old"), (b"gone", b"last")])
    client.txn(ops.put(b"k", b"new"), ops.delete(b"gone"))
    client.compact(3)
    stream = (server.restart() if restart else client).watch_stream()
    stream.attach(ops.ALL, ops.ALL, start_revision=3, prev_kv=True)
    assert [event.prev_kv.value for event in stream.read_events(2)] == [b"old", b"last"]


def test_unread_watches_see_everything_or_a_gapless_run_and_a_compaction(server, client):
    stream = server.connect(SMALL_WINDOW).watch_stream()
    unfinished = {stream.attach(b"k") for _ in range(300)}
    written = [client.put(b"k", bytes(2 * KIB)) for _ in range(100)]
    client.push_history_to_disk()
    client.compact(written[-10])
    seen = collections.defaultdict(list)
    compacted = 0
    while unfinished:
        response = stream.read()
        assert response.watch_id in unfinished
        so_far = seen[response.watch_id]
        so_far += ops.revisions(response.events)
        assert so_far == written[: len(so_far)]
        if response.canceled:
            assert response.compact_revision == written[-10] > written[len(so_far)]
            compacted += 1
        if response.canceled or so_far == written:
            unfinished.remove(response.watch_id)
    assert compacted, "the stream never fell behind, so this tested nothing"


def test_a_replay_is_split_between_revisions_to_fit_the_usual_message_limit(server, client):
    written = [client.put(b"k", bytes(1_000_000)) for _ in range(6)]
    modest = server.connect({"grpc.max_receive_message_length": 4 * MIB})
    for prev_kv in (False, True):
        stream = modest.watch_stream()
        stream.attach(b"k", start_revision=2, prev_kv=prev_kv)
        assert ops.revisions(stream.read_events(6)) == written


HUGE_KEYS = [b"h%02d" % n for n in range(24)]


def delete_huge_range(client):
    """Makes a revision that comes to 6 MiB with its previous values, and gives its number."""
    for key in HUGE_KEYS:
        client.put(key, bytes(256 * KIB))
    return client.delete(b"h", b"i").header.revision


@pytest.mark.parametrize("replayed", [False, True], ids=["live", "replayed"])
def test_a_revision_is_never_split_without_fragment(client, replayed):
    stream = client.watch_stream()
    options = {"prev_kv": True, "filters": ["NOPUT"]}
    if replayed:
        stream.attach(b"h", b"i", start_revision=delete_huge_range(client), **options)
    else:
        stream.attach(b"h", b"i", **options)
        delete_huge_range(client)
    response = stream.read()
    assert [event.kv.key for event in response.events] == HUGE_KEYS
    assert not response.fragment


@pytest.mark.server_flags("--watch-progress-notify-interval=100ms")
def test_fragments_fit_the_message_limit_and_nothing_comes_between_them(server, client):
    # Go's client merges whatever follows a fragment into it, without looking at the id.
    modest = server.connect({**SMALL_WINDOW, "grpc.max_receive_message_length": 4 * MIB})
    stream = modest.watch_stream()
    options = {"prev_kv": True, "filters": ["NOPUT"], "fragment": True}
    huge = [stream.attach(b"h", b"i", **options) for _ in range(3)]
    stream.attach(b"small", progress_notify=True)
    revision = delete_huge_range(client)
    stream.create(b"h", b"i", start_revision=revision, watch_id=1000, **options)
    keys = {watch_id: [] for watch_id in [*huge, 1000]}
    unfinished = None
    while any(len(received) < len(HUGE_KEYS) for received in keys.values()):
        response = stream.read()
        if unfinished is not None:
            assert response.watch_id == unfinished and response.events
        unfinished = response.watch_id if response.fragment else None
        if response.events and response.watch_id in keys:
            keys[response.watch_id] += [event.kv.key for event in response.events]
            assert response.fragment == (keys[response.watch_id] != HUGE_KEYS)
            # Give the server every reason to say something else.
            client.put(b"small")
            stream.request_progress()
            stream.create(b"small")
    assert all(received == HUGE_KEYS for received in keys.values())


def test_a_busy_replay_does_not_starve_another_watch_on_the_stream(server, client):
    written = [client.put(b"busy", bytes(256 * KIB)) for _ in range(120)]
    stream = server.connect(SMALL_WINDOW).watch_stream()
    quiet = stream.attach(b"quiet")
    stream.attach(b"busy", start_revision=1)
    client.put(b"quiet")
    while (response := stream.read()).watch_id != quiet:
        assert written[-1] not in ops.revisions(response.events)
    assert ops.outline(response.events) == [("put", b"quiet", written[-1] + 1)]
