"""Sync watches: which writes wait, and in what order they go on."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from delivery.sync import Session, barrier, revision_of, start, waiting
from delivery.writes import exists, send, value_is
from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.model import tree
from harness.servers import SEVERAL_THREADS
from harness.settings import MIB, wait_until

TREE = tree(b"/t")


@pytest.fixture
def session(client):
    return Session(client, TREE).synced()


def test_the_write_commits_at_once_and_its_reply_waits_for_every_observer(client, session):
    other = Session(client, tree(b"/t/k"))
    stream = client.watch_stream()
    stream.attach(b"/t/k")
    put = start(client, ops.put(b"/t/k", b"1"))
    assert client.get(b"/t/k") == b"1" == stream.read_events(1)[0].kv.value
    session.acknowledge(session.event())
    assert waiting(client, put)
    other.acknowledge(other.event())
    assert revision_of(put) == 2


def test_later_writes_wait_and_keep_their_order(client, session):
    puts = [start(client, ops.put(b"/t/k", b"%d" % n)) for n in range(10)]
    for n, put in enumerate(puts):
        event = session.event()
        assert event.kv.value == client.get(b"/t/k") == b"%d" % n
        assert waiting(client, *puts[n:])
        session.acknowledge(event)
        assert revision_of(put) == n + 2


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_with_eight_writers_each_value_is_current_and_no_put_returns_early(server, client, session):
    handled = set()

    def write(number):
        writer = server.connect()
        for n in range(25):
            assert writer.put(b"/t/k", b"%d %d" % (number, n)) in handled

    with ThreadPoolExecutor(8) as pool:
        writers = pool.map(write, range(8))
        for _ in range(8 * 25):
            event = session.event()
            assert client.range(b"/t/k").kvs[0] == event.kv
            handled.add(event.kv.mod_revision)
            session.acknowledge(event)
        list(writers)


def test_reads_and_writes_to_other_keys_do_not_wait(client, session):
    held = [start(client, ops.put(b"/t/k", value)) for value in [b"1", b"2"]]
    assert client.txn(ops.get(b"/t/k")).responses[0].response_range.kvs[0].value == b"1"
    assert [entry.name for entry in client.list(b"/t").entries] == [b"k"]
    assert client.txn(ops.get(b"/t/k"), ops.put(b"/u"), compare=[exists(b"/t/k")]).succeeded
    client.compact(client.revision())
    neighbour = start(client, ops.put(b"/t/k2"))
    assert client.get(b"/t/k2") == b"" and waiting(client, neighbour, *held)


def test_only_the_branch_taken_counts(client, session):
    start(client, ops.put(b"/t/k", b"1"))
    held, free = ops.put(b"/t/k", b"2"), ops.put(b"/free")
    true, false = [value_is(b"/t/k", b"1")], [value_is(b"/t/k", b"0")]
    assert client.txn(free, compare=true, failure=[held]).succeeded
    assert not client.txn(held, compare=false, failure=[free]).succeeded
    assert client.txn(ops.txn(held, compare=false, failure=[free])).succeeded
    assert waiting(
        client,
        start(client, ops.txn(free, compare=false, failure=[held])),
        start(client, ops.txn(ops.txn(held, compare=true))),
    )
    assert client.get(b"/t/k") == b"1"


def test_a_waiter_compares_afresh(client, session):
    start(client, ops.put(b"/t/k", b"0"))
    swaps = [
        start(client, ops.txn(ops.put(b"/t/k", new), compare=[value_is(b"/t/k", b"0")]))
        for new in [b"first", b"second", b"third"]
    ]
    for _ in range(2):
        session.acknowledge(session.event())
    assert [swap.result().succeeded for swap in swaps] == [True, False, False]
    assert client.get(b"/t/k") == b"first"


def test_a_waiter_whose_new_branch_is_held_too_waits_on_and_keeps_its_place(client, session):
    start(client, ops.put(b"/t/a"))
    start(client, ops.put(b"/t/b", b"held"))
    a, b = session.events(2)
    branches = {"compare": [exists(b"/go")], "failure": [ops.put(b"/t/a")]}
    start(client, ops.txn(ops.put(b"/t/b", b"txn"), **branches))
    start(client, ops.put(b"/t/b", b"put"))
    start(client, ops.put(b"/t/a", b"free"))
    client.put(b"/go")
    session.acknowledge(a)
    assert (client.get(b"/t/a"), client.get(b"/t/b")) == (b"free", b"held")
    assert session.event().kv.value == b"free"
    session.acknowledge(b)
    session.acknowledge(event := session.event())
    assert [event.kv.value, session.event().kv.value] == [b"txn", b"put"]


def test_a_waiter_that_is_refused_in_its_turn_lets_the_next_go_on(client, session):
    start(client, ops.put(b"/t/k"))
    start(client, ops.delete(b"/t/k"))
    refused_later = start(client, ops.put(b"/t/k", ignore_value=True))
    start(client, ops.put(b"/t/k", b"last"))
    for _ in range(2):
        session.acknowledge(session.event())
    with refused(StatusCode.INVALID_ARGUMENT, "etcdserver: key not found"):
        refused_later.result()
    assert session.event().kv.value == b"last"


def test_a_delete_of_a_busy_tree_does_not_starve(client, session):
    start(client, ops.put(b"/t/a"))
    delete = start(client, ops.delete(b"/t/", b"/t0"))
    # Nothing holds /t/b. If this ran now, there could always be one more hold in the delete's way.
    put = start(client, ops.put(b"/t/b"))
    assert client.get(b"/t/b") is None
    session.acknowledge(session.event())
    events = session.events(2)
    assert ops.outline(events) == [("delete", b"/t/a", 3), ("put", b"/t/b", 4)]
    session.acknowledge(events[-1])
    assert (delete.result().deleted, revision_of(put)) == (1, 4)


def test_a_write_waits_behind_a_waiter_even_on_a_key_that_nobody_watches(client, session):
    start(client, ops.put(b"/t/k"))
    start(client, ops.txn(ops.put(b"/t/k"), ops.put(b"/unwatched", b"first")))
    put = start(client, ops.put(b"/unwatched", b"second"))
    assert waiting(client, put)
    session.acknowledge(session.event())
    assert revision_of(put) == 4 and client.get(b"/unwatched") == b"second"


def test_each_key_of_a_revision_is_released_in_turn_and_the_reply_with_the_last(client, session):
    txn = start(client, ops.txn(*map(ops.put, [b"/t/c", b"/unwatched", b"/t/a", b"/t/b"])))
    client.put(b"/unwatched")
    c, a, b = session.events(3)
    for key in [b"/t/a", b"/t/b", b"/t/c"]:
        start(client, ops.put(key, b"next"))
    session.acknowledge(a)
    assert [client.get(e.kv.key) for e in [c, a, b]] == [b"next", b"next", b""]
    assert waiting(client, txn)
    session.acknowledge(b)
    assert revision_of(txn) == 2


def test_a_revision_of_many_messages_is_held_to_its_last_event(client):
    keys = [b"/t/%05d" % n for n in range(5_000)]
    client.put_many((key, bytes(100)) for key in keys)
    session = Session(client, TREE, prev_kv=True)
    delete = start(client, ops.delete(b"/t/", b"/t0"))
    events = session.events(len(keys))
    assert [event.prev_kv.key for event in events] == keys
    session.acknowledge(events[-2])
    assert waiting(client, delete)
    session.acknowledge(events[-1])
    assert delete.result().deleted == len(keys)


@pytest.mark.parametrize("cache_bytes", [0, MIB])
@pytest.mark.parametrize(
    "options, unheard, heard",
    [
        ({"filter": "PUTS_ONLY"}, ops.delete(b"/t/k"), ops.put(b"/t/k")),
        ({"filter": "DELETES_ONLY"}, ops.put(b"/t/k", b"2"), ops.delete(b"/t/k")),
        ({"skip_unchanged": True}, ops.put(b"/t/k", b"1"), ops.put(b"/t/k", b"2")),
    ],
    ids=["puts only", "deletes only", "skip unchanged"],
)
def test_only_what_is_delivered_is_held(make_server, cache_bytes, options, unheard, heard):
    client = make_server(f"--cache-bytes={cache_bytes}").start().connect()
    client.put(b"/t/k", b"1")
    session = Session(client, TREE, keys_only=True, **options)
    assert revision_of(send(client, unheard)) == 3
    write = start(client, heard)
    event = session.event()
    assert event.kv.mod_revision == 4 and waiting(client, write)
    session.acknowledge(event)
    assert revision_of(write) == 4


def test_a_waiting_write_that_is_cancelled_does_not_block_those_behind_it(client, session):
    puts = [start(client, ops.put(b"/t/k", value)) for value in [b"held", b"cancelled", b"last"]]
    assert puts[0].cancel() and puts[1].cancel()
    barrier(client)
    assert client.get(b"/t/k") == b"held"
    values = []
    while b"last" not in values:
        session.acknowledge(event := session.event())
        values.append(event.kv.value)
    assert values in ([b"held", b"last"], [b"held", b"cancelled", b"last"])
    assert revision_of(puts[2]) == event.kv.mod_revision


def test_waiting_writes_are_bounded(client, session):
    start(client, ops.put(b"/t/k"))
    puts = [send(client, ops.put(b"/t/k", bytes(MIB))) for _ in range(70)]
    # 64 MiB of them may wait.
    wait_until(lambda: sum(put.done() for put in puts) >= 6, "the refusals")
    with refused(StatusCode.RESOURCE_EXHAUSTED) as caught:
        client.put(b"/t/k")
    assert "wait for sync watchers" in caught.value.details()
    client.put(b"/elsewhere")
    assert session.write(session.event(), ops.delete(b"/elsewhere")).deleted == 1
    session.detach()
    codes = [put.code() for put in puts]
    assert (codes.count(StatusCode.OK), codes.count(StatusCode.RESOURCE_EXHAUSTED)) == (64, 6)
    assert client.range(b"/t/k", keys_only=True).kvs[0].version == 65
