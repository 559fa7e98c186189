"""Progress on etcd's Watch service. Clients resume from it, so it must never overstate."""

import pytest
from harness import ops
from harness.client import SMALL_WINDOW
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB


def progress(response):
    """Gives the id and revision of a response that must be nothing but progress."""
    assert not (response.events or response.created or response.canceled), response
    return response.watch_id, response.header.revision


def test_progress_reaches_the_stores_revision_when_only_other_keys_change(client):
    stream = client.watch_stream()
    stream.attach(b"a")
    stream.attach(b"b")
    for _ in range(20):
        revision = client.put(b"other")
        stream.request_progress()
        assert progress(stream.read()) == (-1, revision)


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_progress_never_overtakes_an_event(server, client):
    stream = server.connect().watch_stream()
    stream.attach(b"k")
    for _ in range(200):
        revision = client.put(b"k")
        stream.request_progress()
        assert ops.revisions(stream.read().events) == [revision]
        assert progress(stream.read()) == (-1, revision)


def test_a_future_watch_hears_no_progress_that_would_resume_it_earlier(client):
    stream = client.watch_stream()
    stream.attach(b"k", start_revision=10)
    for _ in range(2, 12):
        stream.request_progress()
        client.put(b"k")
    seen, marks = [], []
    while len(seen) < 2 or not marks:
        response = stream.read()
        seen += ops.revisions(response.events)
        if not response.events:
            marks.append(progress(response)[1])
            assert marks[-1] == max(seen, default=9)
    assert seen == [10, 11]


def test_progress_all_through_a_long_replay_is_neither_ahead_nor_behind(server, client):
    written = [client.put(b"k", bytes(64 * KIB)) for _ in range(300)]
    stream = server.connect(SMALL_WINDOW).watch_stream()
    stream.attach(b"k", start_revision=1)
    seen, mark = [], 0
    while mark < written[-1]:
        stream.request_progress()
        response = stream.read()
        seen += ops.revisions(response.events)
        if not response.events:
            _, mark = progress(response)
            assert mark == max(seen, default=1)
    assert seen == written


def test_one_request_during_a_replay_is_answered_once_every_watch_has_caught_up(client):
    written = [client.put(b"k", bytes(64 * KIB)) for _ in range(100)]
    stream = client.watch_stream()
    stream.attach(b"idle")
    stream.create(b"k", start_revision=1)
    stream.request_progress()
    assert ops.revisions(stream.read_events(len(written))) == written
    assert progress(stream.read()) == (-1, written[-1])


def test_a_stream_without_watches_gets_progress_too(client):
    revision = client.put(b"k")
    stream = client.watch_stream()
    stream.request_progress()
    assert progress(stream.read()) == (-1, revision)


@pytest.mark.server_flags("--watch-progress-notify-interval=100ms")
def test_progress_notify_reaches_only_watches_that_asked_and_have_started(client):
    stream = client.watch_stream()
    stream.attach(b"k")
    stream.attach(b"k", progress_notify=True, start_revision=1000)
    asked = stream.attach(b"k", progress_notify=True)
    for _ in range(3):
        revision = client.put(b"other")
        while (mark := progress(stream.read())) != (asked, revision):
            assert mark == (asked, revision - 1)


def test_an_idle_watcher_hears_progress_before_a_compaction_and_can_resume(client):
    stream = client.watch_stream()
    watch_id = stream.attach(b"k", progress_notify=True)
    revision = [client.put(b"other") for _ in range(5)][-1]
    client.compact(revision)
    assert progress(stream.read()) == (watch_id, revision)
    resumed = client.watch_stream()
    resumed.attach(b"k", start_revision=revision + 1)
    client.put(b"k")
    assert ops.revisions(resumed.read_events(1)) == [revision + 1]


def test_compaction_does_not_cancel_a_watch_that_has_missed_nothing(client):
    stream = client.watch_stream()
    stream.attach(b"k")
    client.compact([client.put(b"other") for _ in range(5)][-1])
    revision = client.put(b"k")
    assert ops.revisions(stream.read_events(1)) == [revision]
