"""Durable observers: what marks a key, what outlives the server, List, and bad input."""

import time

import pytest
from delivery import workers
from delivery.workers import Outcome, Worker, await_figures, complete, create, listed
from delivery.writes import exists, send
from grpc import StatusCode
from harness import ops
from harness.client import SMALL_WINDOW, refused
from harness.model import tree
from harness.protos import native
from harness.settings import MIB, wait_until

TREE = tree(b"/t")


def backlog(client, name="o"):
    return listed(client)[name].backlog


def dirty_keys(client, name="o"):
    worker = Worker(client, name, batch=4_096)
    work = worker.take(backlog(client, name))
    worker.leave()
    return sorted(one.kv.key for one in work)


def test_changes_to_a_key_collapse_into_its_value_or_its_deletion(client):
    create(client, "o", TREE, tree(b"/t/a"))
    for n in range(5):
        client.put_many((key, b"%d" % n) for key in [b"/t/a", b"/t/b", b"/tb"])
    deleted_at = client.delete(b"/t/b").header.revision
    assert backlog(client) == 2
    a, b = sorted(Worker(client, "o").take(2), key=lambda work: work.kv.key)
    assert (a.kv, a.deleted) == (client.range(b"/t/a").kvs[0], False)
    assert b.deleted and b.kv == type(b.kv)(key=b"/t/b", mod_revision=deleted_at)


def test_a_key_deleted_on_its_way_to_a_slow_worker_has_the_revision_of_the_delete(server, client):
    create(client, "o", TREE)
    for n in range(20):
        client.put(b"/t/%02d" % n, bytes(MIB))
    call = workers.join(server.connect(SMALL_WINDOW), "o", batch=20)
    deleted_at = client.delete(b"/t/19").header.revision
    last = next(work for response in call for work in response.work if work.kv.key == b"/t/19")
    assert (last.deleted, last.kv.mod_revision) == (True, deleted_at)


def test_a_write_that_changes_nothing_marks_nothing(client):
    create(client, "o", TREE)
    client.delete(b"/t/", b"/t0")
    client.txn(ops.put(b"/t/a"), compare=[exists(b"/no")])
    with refused(StatusCode.INVALID_ARGUMENT):
        client.txn(ops.put(b"/t/a"), ops.put(b"/t/b", ignore_value=True))
    assert backlog(client) == 0


def test_marks_are_atomic_with_writes_that_kill_9_cuts_short(server, client):
    create(client, "o", TREE)
    for attempt in range(3):
        pairs = ([b"/t/%d/%d/%d" % (attempt, n, half) for half in (0, 1)] for n in range(500))
        calls = [send(client, ops.txn(*map(ops.put, pair))) for pair in pairs]
        calls[100].result()
        server.kill()
        server.disconnect()
        client = server.start().connect()
        stored = [kv.key for kv in client.range(b"/t/", b"/t0").kvs]
        assert b"/t/%d/100/0" % attempt in stored and dirty_keys(client) == stored


@pytest.mark.parametrize("kill", [True, False], ids=["kill -9", "SIGTERM"])
def test_work_and_its_completion_survive_compaction_and_restarts(server, client, kill):
    create(client, "o", TREE)
    client.put_many((key, b"") for key in [b"/t/done", b"/t/gone", b"/t/kept"])
    work = {one.kv.key: one for one in Worker(client, "o").take(3)}
    assert complete(client, work[b"/t/done"]).outcome == Outcome.COMMITTED
    client.delete(b"/t/gone")
    client.compact(client.put(b"/elsewhere"))
    client = server.restart(kill=kill)
    assert dirty_keys(client) == [b"/t/gone", b"/t/kept"]
    assert complete(client, work[b"/t/done"]).outcome == Outcome.STALE
    assert complete(client, work[b"/t/kept"]).outcome == Outcome.COMMITTED
    gone = Worker(client, "o").next()
    assert (gone.kv.key, gone.deleted, gone.kv.mod_revision) == (b"/t/gone", True, 3)


def test_backfill_marks_the_selected_keys_that_exist(client):
    keys = [b"/t/%04d/x" % n for n in range(3_000)]
    client.put_many((key, b"") for key in [*keys, b"/t/0000/y", b"/t/gone/x"])
    revision = client.delete(b"/t/gone/x").header.revision
    selectors = [native.Selector(glob=b"/t/*/x"), native.Selector(key=keys[0])]
    assert create(client, "o", *selectors, backfill=True) == revision
    assert create(client, "from-now", *selectors) == revision
    assert dirty_keys(client) == keys and backlog(client, "from-now") == 0


def test_an_observer_made_again_under_its_name_is_another(server, client):
    create(client, "o", TREE)
    client.put_many([(b"/t/a", b""), (b"/t/b", b"")])
    worker = Worker(client, "o", batch=1)
    old = worker.next()
    workers.delete(client, "o")
    assert worker.ending()[0] == StatusCode.NOT_FOUND and not listed(client)
    create(client, "o", TREE)
    assert backlog(client) == 0
    client.put(old.kv.key)
    assert Worker(client, "o").next().claim.observer_id != old.claim.observer_id
    assert complete(client, old, ops.put(b"/x")).outcome == Outcome.STALE
    client = server.restart()
    assert dirty_keys(client) == [old.kv.key] and client.get(b"/x") is None


def test_list_gives_each_observers_figures(client):
    for name in ["z", "o", "a/b:c.d_e-F9"]:
        create(client, name, TREE if name == "o" else tree(b"/u"))
    client.put_many((b"/t/%02d" % n, b"") for n in range(40))
    failing, _ = Worker(client, "o", batch=12), Worker(client, "o", batch=3)
    failed = failing.take(12)
    workers.complete_all(client, [workers.completion(work, error="broken") for work in failed])
    entries = listed(client)
    assert [*entries] == ["a/b:c.d_e-F9", "o", "z"]
    assert entries["z"] == type(entries["z"])(name="z", selectors=[tree(b"/u")])
    entry = entries["o"]
    assert (entry.backlog, entry.workers, entry.claimed, entry.failing) == (40, 2, 15, 12)
    assert [(key.failures, key.last_error) for key in entry.failing_keys] == [(1, "broken")] * 10
    assert {shown.key for shown in entry.failing_keys} < {work.kv.key for work in failed}
    failing.leave()
    await_figures(client, "o", backlog=40, workers=1, claimed=3)


def test_the_age_is_that_of_the_oldest_dirty_key_also_after_a_restart(server, client):
    create(client, "o", TREE)
    client.put(b"/t/old")
    wait_until(lambda: listed(client)["o"].oldest_age_ms >= 300, "the key to age")
    newer_at = time.time()
    client.put_many([(b"/t/old", b"again"), (b"/t/new", b"")])
    client = server.restart(kill=True)
    assert listed(client)["o"].oldest_age_ms >= 300
    work = {one.kv.key: one for one in Worker(client, "o").take(2)}
    complete(client, work[b"/t/old"])
    assert listed(client)["o"].oldest_age_ms <= (time.time() - newer_at) * 1000 + 1
    complete(client, work[b"/t/new"])
    assert listed(client)["o"].oldest_age_ms == 0


def test_a_name_is_taken_once_and_an_unknown_one_is_not_found(client):
    create(client, "o" * 128, TREE)
    with refused(StatusCode.ALREADY_EXISTS):
        create(client, "o" * 128, tree(b"/u"))
    for name in ["o", ""]:
        for call in [workers.delete, workers.join]:
            with refused(StatusCode.NOT_FOUND):
                call(client, name)
    assert [[*entry.selectors] for entry in listed(client).values()] == [[TREE]]


def test_the_number_of_observers_is_bounded(client):
    requests = (native.CreateObserverRequest(name=str(n), selectors=[TREE]) for n in range(1_025))
    codes = [call.code() for call in [*map(client.observers.Create.future, requests)]]
    assert (codes.count(StatusCode.OK), codes.count(StatusCode.RESOURCE_EXHAUSTED)) == (1_024, 1)


def test_bad_input_names_its_cause(client):
    create(client, "o", TREE)
    bad_names = ["", "x" * 129, "a b", "é", "a\n", "\x1b[2J"]
    cases = [
        *(("name", create, [name, TREE], {}) for name in bad_names),
        ("selector", create, ["p"], {}),
        ("selector", create, ["p", native.Selector()], {}),
        ("selector", create, ["p", *[TREE] * 1_025], {}),
        ("batch", workers.join, ["o"], {"batch": 4_097}),
        ("claim timeout", workers.join, ["o"], {"claim_timeout_ms": 99}),
        ("completions", workers.complete_all, [[native.Completion()] * 4_097], {}),
    ]
    for cause, call, arguments, options in cases:
        with refused(StatusCode.INVALID_ARGUMENT) as caught:
            call(client, *arguments, **options)
        assert cause in caught.value.details()
    assert [*listed(client)] == ["o"]
    assert workers.complete_all(client, []) == []
    [result] = workers.complete_all(client, [native.Completion(txn={"success": [ops.put(b"/x")]})])
    assert result.outcome == Outcome.STALE and client.revision() == 1
