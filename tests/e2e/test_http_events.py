"""The watch as Server-Sent Events."""

import json

import pytest
from harness import ops
from harness.settings import KIB
from harness.web import CURL, WATCH, events, fetch


def put(key, value, revision):
    return {"type": "put", "key": key, "value": value, "revision": revision}


def changes_until(stream, last_key):
    """Gives each change with its id."""
    seen = []
    while not seen or seen[-1][0]["key"] != last_key:
        if "key" in (data := stream.next()):
            seen.append((data, stream.last_id))
    return seen


@pytest.mark.parametrize("version", ["--http1.1", "--http1.0", "--http2-prior-knowledge"])
def test_one_line_of_curl_watches_a_tree(server, client, background, version):
    watcher = background([*CURL, version, "-N", f"{server.url}{WATCH}?tree=/a"])
    watcher.wait_for(lambda: b"synced" in watcher.stdout(), "the watch was attached")
    for key in [b"/ab", b"/a-b", b"/a/b/c"]:
        client.put(key, b"1")
    watcher.wait_for(lambda: watcher.stdout().count(b"\n\n") >= 2, "the event")
    assert [line for line in watcher.lines() if line.startswith(b"data")] == [
        b'data: {"type":"synced","revision":1}',
        b'data: {"type":"put","key":"/a/b/c","value":"1","revision":4}',
    ]


@pytest.mark.parametrize("options", [[], ["prev"], ["prev", "keys_only"], ["deletes_only"]])
def test_the_data_is_what_the_command_prints(server, client, cli, options):
    client.put("/a/é \n".encode(), b'"\r\n\ndata: forged\x1b')
    client.put(b"/a/\xff", b"\xfe")
    client.put(b"/a/\xff", b"")
    client.delete(b"/a/", b"/a0")
    count = 2 if "deletes_only" in options else 5
    flags = ["--" + option.replace("_", "-") for option in options]
    printed = cli("watch", "/a", "--tree", "--from=1", f"--count={count}", "--json", *flags)
    with events(server.port, tree="/a", **dict.fromkeys(options, ""), **{"from": 1}) as stream:
        assert stream.take(count + 1) == [json.loads(line) for line in printed.stdout.splitlines()]


@pytest.mark.parametrize(
    "query, keys",
    [
        ({"key": ["/a", "/a b+c"]}, ["/a", "/a b+c"]),
        ({"tree": "/a", "depth": 1}, ["/a", "/a/b"]),
        ({"glob": "/*/*/c"}, ["/a/b/c"]),
        ({"prefix": "/a/"}, ["/a/b", "/a/b/c"]),
    ],
)
def test_selectors(server, client, query, keys):
    client.put_many((key, b"v") for key in [b"/a", b"/a b+c", b"/a/b", b"/a/b/c"])
    with events(server.port, snapshot="true", **query) as stream:
        expected = [put(key, "v", 2) for key in keys] + [{"type": "synced", "revision": 2}]
        assert stream.take(len(expected)) == expected


@pytest.mark.parametrize("mode", ["every", "latest"])
@pytest.mark.parametrize("value_bytes", [1, 200 * KIB])
def test_every_id_resumes_exactly(server, client, mode, value_bytes):
    keys = [b"/t/%02d" % number for number in range(12)]
    for key in keys:
        client.put(key, b"v" * value_bytes)
    # With large previous values, one revision spans several messages.
    client.txn(*(ops.put(prefix + key, b"w") for key in keys for prefix in (b"", b"/other")))
    client.put(keys[0], b"x")
    client.delete(keys[3], keys[9])
    client.put(b"/t/last")
    query = {"tree": "/t", "mode": mode, "prev": "", "from": 13}
    with events(server.port, **query) as stream:
        whole = changes_until(stream, "/t/last")
    assert len(whole) == (21 if mode == "every" else 13)

    for count, (_, event_id) in enumerate(whole[:-1], 1):
        with events(server.port, event_id, **query) as stream:
            rest = changes_until(stream, "/t/last")
        assert [data for data, _ in rest] == [data for data, _ in whole[count:]]

    # Cut after every single event, the marks included.
    last_id, received = whole[0][1], [whole[0][0]]
    while len(received) < len(whole):
        with events(server.port, last_id, **query) as stream:
            assert stream.next()["type"] == "synced"
            last_id = stream.last_id
        with events(server.port, resume=last_id, **query) as stream:
            received.append(stream.take(2)[1])
            last_id = stream.last_id
    assert received == [data for data, _ in whole]


def test_a_latest_batch_cut_in_two_is_finished_before_the_next(server, client):
    with events(server.port, tree="/t", mode="latest", interval="10ms") as stream:
        stream.next()
        client.txn(ops.put(b"/t/a", b"1"), ops.put(b"/t/b", b"1"))
        assert stream.next() == put("/t/a", "1", 2)
    client.txn(ops.put(b"/t/a", b"2"), ops.put(b"/t/b", b"2"))
    with events(server.port, stream.last_id, tree="/t", mode="latest") as stream:
        assert stream.take(6)[1:] == [
            put("/t/b", "1", 2),
            {"type": "progress", "revision": 2},
            put("/t/a", "2", 3),
            put("/t/b", "2", 3),
            {"type": "progress", "revision": 3},
        ]


def test_a_snapshot_that_is_cut_starts_over_and_one_that_is_through_does_not(server, client):
    client.put(b"/t/a", b"1")
    with events(server.port, tree="/t", snapshot="") as stream:
        stream.next()
    with events(server.port, stream.last_id, tree="/t", snapshot="") as stream:
        synced = {"type": "synced", "revision": 2}
        assert stream.take(3) == [{"type": "reset"}, put("/t/a", "1", 2), synced]
    client.put(b"/t/b", b"2")
    with events(server.port, stream.last_id, tree="/t", snapshot="") as stream:
        assert stream.take(2) == [synced, put("/t/b", "2", 3)]


def test_an_idle_stream_has_comments_and_an_id_that_outlives_a_compaction(server, client):
    with events(server.port, key="k", progress="10ms") as stream:
        stream.next()
        first_id = stream.last_id
        client.put_many([(b"other", b"")])
        while stream.last_id == first_id or not stream.comments:
            assert stream.block() is None
    client.compact(client.put(b"other"))
    client.put(b"k", b"v")
    with events(server.port, stream.last_id, key="k") as stream:
        assert stream.take(2)[1] == put("k", "v", 4)


def test_a_compacted_watch_says_why_and_then_stops_the_reconnecting(server, client):
    with events(server.port, key="k") as stream:
        stream.next()
    client.put(b"k")
    client.compact(client.put(b"k"))
    with events(server.port, stream.last_id, key="k") as stream:
        ending = stream.next()
        assert (ending["type"], ending["code"]) == ("ended", 11) and "compacted" in ending["reason"]
        assert stream.rest() == b""
    again = fetch(server.port, f"{WATCH}?key=k", None, {"Last-Event-ID": stream.last_id})
    assert again.status == 410
    answer = fetch(server.port, f"{WATCH}?key=k&from=2")
    assert (answer.status, answer.json()["code"]) == (400, 11)


def test_a_restart_ends_the_stream_in_a_way_that_resumes(server):
    with events(server.port, key="k") as stream:
        stream.next()
        client = server.restart()
        assert stream.rest() == b": etcdserver: server stopped\n\n"
    client.put(b"k", b"v")
    with events(server.port, stream.last_id, key="k") as stream:
        assert stream.take(2)[1] == put("k", "v", 2)


@pytest.mark.parametrize(
    "query, words",
    [
        ("", "say what to watch"),
        ("key=/a&tree", "tree=/a"),
        ("key=a&depth=1", "only for a tree"),
        ("tree=/a&depth=-1", "depth takes"),
        ("key=a&mode=sync", "every or latest"),
        ("key=a&interval=1s", "only for the latest"),
        ("key=a&mode=latest&interval=100", "duration"),
        ("key=a&from=2&snapshot", "no start revision"),
        ("key=a&snapshot=perhaps", "true, false"),
        ("key=a&puts_only&deletes_only", "one of"),
        ("key=a&snapshto", "snapshto"),
        ("key=%zz", "%-escape"),
        ("key=a&resume=7", "not the id"),
    ],
)
def test_a_bad_query_is_refused_with_its_cause(server, query, words):
    answer = fetch(server.port, f"{WATCH}?{query}")
    assert answer.status == 400 and words in answer.json()["message"]
