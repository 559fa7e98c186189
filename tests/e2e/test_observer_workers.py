"""Durable observers: claims, completions, races and back-off."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from delivery import workers
from delivery.sync import Session, barrier, start, waiting
from delivery.workers import Outcome, Worker, await_figures, complete, completion, create, listed
from delivery.writes import exists
from grpc import StatusCode
from harness import errors, ops
from harness.model import tree
from harness.protos import native
from harness.servers import SEVERAL_THREADS
from harness.settings import MAX_REQUEST_BYTES


@pytest.fixture(autouse=True)
def observer(client):
    create(client, "o", tree(b"/t"))


@pytest.fixture
def worker(client, observer):
    return Worker(client, "o")


def put_keys(client, count):
    client.put_many((b"/t/%04d" % n, b"") for n in range(count))


def backlog(client):
    return listed(client)["o"].backlog


def start_completion(client, *completions):
    future = client.observers.Complete.future(native.CompleteRequest(completions=completions))
    barrier(client)
    return future


def outcomes(future):
    return [result.outcome for result in future.result().results]


def test_work_is_pushed_up_to_the_batch_and_each_completion_makes_room(client):
    worker = Worker(client, "o")
    put_keys(client, 20)
    work = worker.take(16)
    assert listed(client)["o"].claimed == 16
    workers.complete_all(client, map(completion, work[:3]))
    work += worker.take(3)
    assert listed(client)["o"].claimed == 16 and len({one.kv.key for one in work}) == 19


def test_a_claimed_key_that_changes_goes_to_nobody_else_and_stays_dirty(client, worker):
    client.put(b"/t/k", b"1")
    first = worker.next()
    other = Worker(client, "o")
    client.put(b"/t/k", b"2")
    assert listed(client)["o"].claimed == 1
    worker.leave()
    await_figures(client, "o", workers=1)
    second = other.next()
    assert second.kv.value == b"2" and not worker.arrived()
    assert complete(client, first, ops.put(b"/saw", b"1")).outcome == Outcome.COMMITTED
    third = other.next()
    assert third.kv.value == b"2" and third.claim.generation != first.claim.generation
    assert complete(client, second, ops.put(b"/saw", b"twice")).outcome == Outcome.STALE
    assert complete(client, third, ops.put(b"/saw", b"2")).outcome == Outcome.COMMITTED
    assert backlog(client) == 0 and client.get(b"/saw") == b"2"


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_a_stalled_worker_and_its_replacement_commit_once_between_them(server, client):
    count = 300
    put_keys(client, count)
    joined_at = time.monotonic()
    stalled = Worker(client, "o", batch=count, claim_timeout_ms=1_000)
    old = stalled.take(count)
    new = Worker(client, "o", batch=count).take(count)
    assert time.monotonic() - joined_at >= 1
    code, text = stalled.ending()
    assert code == StatusCode.ABORTED and "1000 ms" in text

    def race(work):
        racer = server.connect()
        in_order = sorted(work, key=lambda one: one.kv.key)
        return [complete(racer, one, ops.put(b"/out" + one.kv.key)).outcome for one in in_order]

    with ThreadPoolExecutor(2) as pool:
        pairs = [*zip(*pool.map(race, [old, new]))]
    assert [sorted(pair) for pair in pairs] == [[Outcome.COMMITTED, Outcome.STALE]] * count
    assert [kv.version for kv in client.range(b"/out/", b"/out0").kvs] == [1] * count
    assert backlog(client) == 0


def test_a_generation_is_not_reused_when_the_key_is_dirty_again(server, client, worker):
    client.put(b"/t/k")
    old = worker.next()
    twice = [completion(old, ops.put(b"/out"))] * 2
    assert outcomes(start_completion(client, *twice)) == [Outcome.COMMITTED, Outcome.STALE]
    client = server.restart(kill=True)
    client.put(b"/t/k")
    assert complete(client, old).outcome == Outcome.STALE and backlog(client) == 1


def test_claims_are_released_when_the_connection_closes(server, client):
    put_keys(client, 5)
    connection = server.connect()
    lost = Worker(connection, "o").take(5)
    heir = Worker(client, "o")
    connection.close()
    assert {one.kv.key for one in heir.take(5)} == {one.kv.key for one in lost}


def test_a_late_failure_does_not_take_the_key_from_its_new_worker(client, worker):
    client.put(b"/t/k")
    old = worker.next()
    worker.leave()
    Worker(client, "o").next()
    assert complete(client, old, error="late").outcome == Outcome.FAILED
    entry = listed(client)["o"]
    assert (entry.claimed, entry.failing) == (1, 0)


def test_a_failed_compare_writes_and_acknowledges_nothing(client, worker):
    client.put(b"/t/k")
    txn = {"compare": [exists(b"/go")], "failure": [ops.put(b"/failure")]}
    assert complete(client, worker.next(), ops.put(b"/out"), **txn).outcome == Outcome.CONFLICT
    again = worker.next()
    assert client.revision() == 2 and listed(client)["o"].failing == 0
    client.put(b"/go")
    assert complete(client, again, ops.put(b"/out"), **txn).outcome == Outcome.COMMITTED


def test_a_transaction_is_bounded_by_bytes_and_not_by_operations(client, worker):
    put_keys(client, 2)
    many, large = worker.take(2)
    result = complete(client, many, *(ops.put(b"/out/%d" % n) for n in range(20_000)))
    assert len(result.txn.responses) == client.range(b"/out/", b"/out0", count_only=True).count
    assert len(result.txn.responses) == 20_000 and client.revision() == 3
    result = complete(client, large, ops.put(b"/large", bytes(MAX_REQUEST_BYTES)))
    assert (result.outcome, result.error) == (Outcome.FAILED, errors.TOO_LARGE[1])


def test_completions_in_one_request_stand_or_fall_alone_and_in_order(client, worker):
    put_keys(client, 5)
    a, b, c, d, e = worker.take(5)
    results = workers.complete_all(
        client,
        [
            completion(a, ops.put(b"/first")),
            completion(b, ops.put(b"/no"), ops.put(b"/no")),
            completion(c, ops.put(b"/no"), ops.put(b"/absent", ignore_value=True)),
            completion(d, ops.put(b"/no"), error="é" * 5_000),
            completion(e, ops.put(b"/second"), compare=[exists(b"/first")]),
        ],
    )
    expected = [Outcome.COMMITTED, *[Outcome.FAILED] * 3, Outcome.COMMITTED]
    assert [result.outcome for result in results] == expected
    assert [r.error for r in results[1:3]] == [errors.DUPLICATE_KEY[1], errors.KEY_NOT_FOUND[1]]
    assert set(results[3].error) == {"é"} and client.get(b"/no") is None
    assert {one.kv.key for one in worker.take(3)} == {one.kv.key for one in [b, c, d]}


def test_an_observers_writes_trigger_another_and_never_itself(client, worker):
    create(client, "next", tree(b"/t/derived"))
    client.put(b"/t/k")
    complete(client, worker.next(), ops.put(b"/t/k", b"own"), ops.put(b"/t/derived"))
    assert backlog(client) == 0
    complete(client, Worker(client, "next").next(), ops.put(b"/t/derived", b"back"))
    assert worker.next().kv.value == b"back" and listed(client)["next"].backlog == 0


def test_a_failing_key_is_retried_ever_later_and_blocks_no_other(client):
    worker = Worker(client, "o", batch=1)
    client.put(b"/t/bad")
    work = worker.next()
    for failures, least_wait in enumerate([0.1, 0.2, 0.4], 1):
        client.put(b"/t/good")
        failed_at = time.monotonic()
        complete(client, work, error=f"attempt {failures}")
        good = worker.next()
        assert good.kv.key == b"/t/good" and complete(client, good).outcome == Outcome.COMMITTED
        work = worker.next()
        assert work.kv.key == b"/t/bad" and time.monotonic() - failed_at >= least_wait
        [shown] = listed(client)["o"].failing_keys
        assert (shown.failures, shown.last_error) == (failures, f"attempt {failures}")
    complete(client, work)
    entry = listed(client)["o"]
    assert (entry.backlog, entry.failing) == (0, 0)


def test_a_completions_reply_waits_for_a_sync_observer(client, worker):
    session = Session(client, tree(b"/out"))
    client.put(b"/t/k")
    call = start_completion(client, completion(worker.next(), ops.put(b"/out")))
    assert waiting(client, call) and backlog(client) == 0
    session.acknowledge(session.event())
    assert outcomes(call) == [Outcome.COMMITTED]


def test_racing_completions_that_wait_for_a_hold_commit_once(client, worker):
    session = Session(client, tree(b"/out"))
    start(client, ops.put(b"/out", b"held"))
    client.put(b"/t/k")
    work = worker.next()
    calls = [start_completion(client, completion(work, ops.put(b"/out", v))) for v in [b"1", b"2"]]
    assert waiting(client, *calls) and backlog(client) == 1
    # It changes while the completions wait, so it must stay dirty.
    client.put(b"/t/k", b"changed")
    session.detach()
    assert [*map(outcomes, calls)] == [[Outcome.COMMITTED], [Outcome.STALE]]
    assert client.get(b"/out") == b"1" and worker.next().kv.value == b"changed"


def test_a_waiting_completion_survives_kill_9_as_the_observers_own(server, client, worker):
    session = Session(client, tree(b"/t/k"))
    start(client, ops.put(b"/t/k"))
    start_completion(client, completion(worker.next(), ops.put(b"/t/k", b"own")))
    client = session.client = server.restart(kill=True)
    assert backlog(client) == 1
    session.detach()
    assert client.get(b"/t/k") == b"own" and backlog(client) == 0


def test_a_waiting_completion_of_a_deleted_observer_writes_nothing(client, worker):
    session = Session(client, tree(b"/t/k"))
    start(client, ops.put(b"/t/k"))
    call = start_completion(client, completion(worker.next(), ops.put(b"/t/k", b"own")))
    workers.delete(client, "o")
    session.detach()
    assert outcomes(call) == [Outcome.STALE] and client.revision() == 2


def test_a_sync_observers_own_write_marks_keys_and_a_waiting_write_does_not_yet(client, worker):
    session = Session(client, tree(b"/in"))
    start(client, ops.put(b"/in"))
    start(client, ops.txn(ops.put(b"/in"), ops.put(b"/t/waited")))
    assert backlog(client) == 0
    session.acknowledge(session.event(), ops.put(b"/t/own"))
    assert {one.kv.key for one in worker.take(2)} == {b"/t/own", b"/t/waited"}


def test_a_stopping_server_tells_its_workers(server, worker):
    server.stop()
    assert worker.ending()[0] == StatusCode.UNAVAILABLE
