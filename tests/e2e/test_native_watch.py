"""watchkv.v1's Watch: cursors, large revisions and snapshots, compaction and bad input."""

import shutil

import pytest
from grpc import StatusCode
from harness import ops
from harness.client import SMALL_WINDOW, refused
from harness.model import EVERYTHING, tree
from harness.native_watch import Follower, Response
from harness.protos import native
from harness.settings import KIB, MIB

BIG_KEYS = [b"/big/%03d" % n for n in range(200)]
BIG_VALUE = b"v" * (64 * KIB)
USUAL_LIMIT = {**SMALL_WINDOW, "grpc.max_receive_message_length": 4 * MIB}


def load_big_tree(client):
    for first in range(0, len(BIG_KEYS), 20):
        client.put_many((key, BIG_VALUE) for key in BIG_KEYS[first : first + 20])
    return client.revision()


def keys(events):
    return [event.kv.key for event in events]


@pytest.mark.parametrize(
    "selector, expected",
    [
        (tree(b"/a"), "/a /a/ /a//x /a/b /a/b/c"),
        (tree(b"/a/"), "/a /a/ /a//x /a/b /a/b/c"),
        (tree(b"/a", depth=1), "/a /a/ /a/b"),
        (tree(b"/a", depth=0), "/a"),
        (tree(b"/"), "/ /a /a-b /a/ /a//x /a/b /a/b/c /a0 /ab"),
        (native.Selector(glob=b"/a/*"), "/a/ /a/b"),
        (native.Selector(glob=b"/a/**/b"), "/a/b"),
        (native.Selector(glob=b"/**/c"), "/a/b/c"),
        (native.Selector(glob=b"/a*"), "/a /a-b /a0 /ab"),
        (native.Selector(glob=b"/a\\*"), ""),
    ],
    ids=lambda value: " ".join(str(value).split()),
)
def test_selectors_by_example(client, selector, expected):
    follower = Follower(client, selector).attach()
    client.put_many((key, b"") for key in b"/ /a /a-b /a/ /a//x /a/b /a/b/c /a0 /ab a".split())
    assert keys(follower.read_through(2).changes) == expected.encode().split()


def test_a_glob_with_many_wildcards_does_not_hold_up_writes(client):
    globs = [b"*a" * 40 + b"*b", b"**/a/" * 40 + b"b"]
    follower = Follower(client, *(native.Selector(glob=glob) for glob in globs)).attach()
    hits = [b"a" * 2000 + b"b", b"a/" * 2000 + b"b"]
    client.put_many((key, b"") for key in [b"a" * 2000, b"a/" * 2000, *hits])
    assert keys(follower.read_through(2).changes) == hits


def test_a_change_that_matches_1024_selectors_arrives_once(client):
    selectors = [native.Selector(prefix=b"k" * n) for n in range(1024)]
    follower = Follower(client, *selectors).attach()
    revision = client.put(b"k" * 1024)
    assert ops.revisions(follower.read_through(revision).changes) == [revision]


def test_progress_marks_come_while_only_other_keys_change(client):
    follower = Follower(client, tree(b"/a")).attach()
    for _ in range(5):
        revision = client.put(b"/b")
        response = follower.read_through(revision).responses[-1]
        assert (response.type, response.revision) == (Response.PROGRESS, revision)
        assert (response.cursor.revision, response.cursor.index) == (revision + 1, 0)


@pytest.mark.parametrize("resume", [False, True], ids=["one call", "resumed at every message"])
def test_a_huge_revision_spans_messages_flagged_more(server, client, resume):
    loaded = load_big_tree(client)
    modest = server.connect(USUAL_LIMIT)
    # The selector leaves keys out, so a place among all changes differs from one among its own.
    selector = native.Selector(range={"begin": BIG_KEYS[30]})
    follower = Follower(modest, selector, prev_kv=True).attach()
    client.delete(b"/big/", b"/big0")
    last = client.put(b"/last")
    while follower.mark < last:
        if follower.read().type == Response.CHANGES and resume:
            follower.resume(modest)
    deletes = [("delete", key, loaded + 1) for key in BIG_KEYS[30:]]
    assert ops.outline(follower.changes) == [*deletes, ("put", b"/last", last)]
    assert all(event.prev_kv.value == BIG_VALUE for event in follower.changes[:-1])
    pieces = [response for response in follower.responses if response.events]
    assert sum(piece.more for piece in pieces) >= 2
    for piece, following in zip(pieces, pieces[1:]):
        goes_on = ops.revisions(piece.events)[-1] == ops.revisions(following.events)[0]
        assert piece.more == goes_on


def test_a_cursor_inside_a_revision_survives_a_crash(server, client):
    load_big_tree(client)
    revision = client.delete(b"/big/", b"/big0").header.revision
    follower = Follower(client, tree(b"/big"), start_revision=revision, prev_kv=True).attach()
    assert follower.read().more
    follower.resume(server.restart(kill=True))
    assert keys(follower.read_through(revision).changes) == BIG_KEYS


def test_a_snapshot_read_slowly_shows_one_revision_and_then_the_changes(server, client):
    loaded = load_big_tree(client)
    follower = Follower(server.connect(USUAL_LIMIT), tree(b"/big"), snapshot=True)
    assert follower.read().revision == loaded
    writes = [ops.delete(BIG_KEYS[-1]), ops.put(BIG_KEYS[-2], b"new"), ops.put(b"/big/x")]
    follower.read_through(client.txn(*writes).header.revision)
    assert follower.synced_at == loaded
    assert keys(follower.snapshot) == BIG_KEYS
    assert all(event.kv.value == BIG_VALUE for event in follower.snapshot)
    assert keys(follower.changes) == [BIG_KEYS[-1], BIG_KEYS[-2], b"/big/x"]


def test_a_snapshot_interrupted_after_any_message_starts_over_with_reset(client):
    load_big_tree(client)
    whole = Follower(client, tree(b"/big"), snapshot=True).attach()
    snapshot_messages = len(whole.responses) - 1
    assert snapshot_messages >= 3
    for deleted, read in enumerate((1, 2, snapshot_messages // 2), start=1):
        follower = Follower(client, tree(b"/big"), snapshot=True)
        assert all(follower.read().type == Response.SNAPSHOT for _ in range(read))
        revision = client.delete(BIG_KEYS[deleted - 1]).header.revision
        client.compact(revision)
        for _ in range(2):
            follower.resume(client)
            assert follower.read().type == Response.RESET
        assert keys(follower.attach().snapshot) == BIG_KEYS[deleted:]
        assert follower.synced_at == revision


def test_a_compaction_during_a_snapshot_never_leaves_a_silent_gap(server, client):
    load_big_tree(client)
    follower = Follower(server.connect(SMALL_WINDOW), tree(b"/big"), snapshot=True)
    follower.read()
    client.delete(BIG_KEYS[1], b"/big0")
    revision = client.put(b"/other")
    client.compact(revision)
    follower.read_through(revision)
    assert Response.RESET in [response.type for response in follower.responses]
    assert (keys(follower.snapshot), follower.changes) == (BIG_KEYS[:1], [])


def test_a_slow_reader_gets_every_change(server, client):
    follower = Follower(server.connect(USUAL_LIMIT), tree(b"/big")).attach()
    load_big_tree(client)
    assert keys(follower.read_through(client.push_history_to_disk()).changes) == BIG_KEYS


def test_a_slow_reader_overtaken_by_compaction_is_told_so(server, client):
    follower = Follower(server.connect(SMALL_WINDOW), tree(b"/big")).attach()
    load_big_tree(client)
    revision = client.push_history_to_disk()
    client.compact(revision)
    with refused(StatusCode.OUT_OF_RANGE):
        follower.read_through(revision)
    assert keys(follower.changes) == BIG_KEYS[: len(follower.changes)]
    follower.resume(client)
    with refused(StatusCode.OUT_OF_RANGE):
        follower.read_through(revision)


def test_an_idle_watch_survives_compaction_with_a_cursor_that_can_resume(client):
    call = client.native_watch(tree(b"/a"), progress_interval_ms=3_600_000)
    assert next(call).type == Response.SYNCED
    revision = [client.put(b"/b") for _ in range(5)][-1]
    client.compact(revision)
    mark = next(call)
    assert (mark.type, mark.revision) == (Response.PROGRESS, revision)
    resumed = Follower(client, tree(b"/a"), resume=mark.cursor)
    assert keys(resumed.read_through(client.put(b"/a")).changes) == keys(next(call).events)
    assert keys(resumed.changes) == [b"/a"]


def test_a_watch_may_start_at_the_compaction_revision_and_no_earlier(client):
    client.put(b"k", b"old")
    client.compact(client.put(b"k", b"new"))
    [event] = Follower(client, EVERYTHING, start_revision=3, prev_kv=True).read_through(3).changes
    assert (event.prev_kv.value, event.kv.value) == (b"old", b"new")
    with refused(StatusCode.OUT_OF_RANGE):
        Follower(client, EVERYTHING, start_revision=2).read_through(3)


def test_a_cursor_is_refused_by_a_wiped_store_and_by_an_older_copy(server, client, tmp_path):
    server.stop()
    shutil.copytree(server.data_dir, tmp_path / "copy")
    client = server.start().connect()
    client.put(b"k")
    client.put(b"k")
    follower = Follower(client, EVERYTHING).attach()
    for replacement, puts in ((tmp_path / "copy", 0), (None, 5)):
        server.stop()
        shutil.rmtree(server.data_dir)
        if replacement:
            replacement.rename(server.data_dir)
        client = server.start().connect()
        for _ in range(puts):
            client.put(b"k")
        follower.resume(client)
        with refused(StatusCode.FAILED_PRECONDITION):
            follower.read()


@pytest.mark.parametrize(
    "flaw, word",
    [
        ({"selectors": []}, "selector"),
        ({"selectors": [EVERYTHING] * 1025}, "selector"),
        ({"selectors": [EVERYTHING, {}]}, "selector"),
        ({"selectors": [{"key": b""}]}, "key"),
        ({"selectors": [tree(b"")]}, "path"),
        ({"selectors": [{"glob": b"/a\\"}]}, "backslash"),
        ({"selectors": [{"range": {"begin": b"b", "end": b"a"}}]}, "range"),
        ({"mode": 9}, "mode"),
        ({"filter": 9}, "filter"),
        ({"start_revision": -1}, "revision"),
        ({"start_revision": 1, "snapshot": True}, "snapshot"),
        ({"progress_interval_ms": 9}, "progress"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(client, flaw, word):
    request = native.WatchRequest(**{"selectors": [EVERYTHING], **flaw})
    with refused(StatusCode.INVALID_ARGUMENT) as caught:
        next(client.native.Watch(request))
    assert word in caught.value.details()
