"""The cases of etcd's KV service that clients depend on, or that other servers got wrong."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode
from harness import errors, ops
from harness.client import refused
from harness.protos import etcd
from harness.servers import SEVERAL_THREADS
from harness.settings import MAX_REQUEST_BYTES, MIB


def version_is(key, version):
    return etcd.Compare(key=key, target=etcd.Compare.VERSION, version=version)


def test_an_empty_store_is_at_revision_one(client):
    response = client.range(ops.ALL, ops.ALL)
    assert (response.header.revision, response.count, len(response.kvs)) == (1, 0, 0)


def test_ids_in_the_header_survive_a_restart(server, client):
    before = client.range(b"k").header
    after = server.restart().range(b"k").header
    assert before.cluster_id and before.member_id
    assert (after.cluster_id, after.member_id) == (before.cluster_id, before.member_id)
    assert after.raft_term >= before.raft_term > 0


def test_a_request_over_the_size_limit_is_refused(client):
    with refused(*errors.TOO_LARGE):
        client.put(b"k", bytes(MAX_REQUEST_BYTES + 100))
    with refused(*errors.TOO_LARGE):
        client.txn(ops.put(b"a", bytes(MIB)), ops.put(b"b", bytes(MIB // 2 + 100)))
    with refused(StatusCode.RESOURCE_EXHAUSTED):
        client.put(b"k", bytes(8 * MIB))
    assert client.put(b"k", bytes(MAX_REQUEST_BYTES - 100)) == 2


def test_a_txn_may_have_128_operations_and_no_more(client):
    puts = [ops.put(b"%d" % n) for n in range(129)]
    with refused(*errors.TOO_MANY_OPS):
        client.txn(*puts)
    assert client.txn(*puts[:128]).header.revision == 2


def test_replies_have_no_size_limit(client):
    values = [bytes([n]) * MIB for n in range(20)]
    for value in values:
        client.put(b"k" + value[:1], value)
    assert [kv.value for kv in client.range(b"k", b"l").kvs] == values


def test_count_is_the_whole_ranges_whatever_the_limit_or_filters(client):
    client.put_many((b"/pods/%05d" % n, b"") for n in range(5000))
    client.put_many([(b"/pods", b""), (b"/pods0", b"")])
    pinned = client.revision()
    client.delete(b"/pods/01000", b"/pods/01500")
    client.put(b"/pods/new")
    for revision, count in ((0, 4501), (pinned, 5000), (2, 128)):
        for options in ({"limit": 1}, {"min_mod_revision": pinned}, {"count_only": True}):
            assert client.range(b"/pods/", b"/pods0", revision=revision, **options).count == count


def test_pages_at_a_pinned_revision_count_down_while_others_write(client):
    keys = [b"/pods/%04d" % n for n in range(1000)]
    client.put_many((key, b"old") for key in keys)
    pinned, start = client.revision(), b"/pods/"
    for first in range(0, 1000, 100):
        client.txn(ops.delete(keys[first + 50]), ops.put(keys[first] + b"x"), ops.put(keys[-1]))
        page = client.range(start, b"/pods0", limit=100, revision=pinned)
        assert [(kv.key, kv.value) for kv in page.kvs] == [(k, b"old") for k in keys[first:][:100]]
        assert (page.count, page.more) == (1000 - first, first < 900)
        start = page.kvs[-1].key + b"\0"


@pytest.mark.parametrize("order", ["ASCEND", "DESCEND"])
def test_ties_in_a_sort_stay_in_key_order(client, order):
    keys = [b"%03d" % n for n in range(100)]
    client.put_many((key, b"same") for key in reversed(keys))
    response = client.range(ops.ALL, ops.ALL, sort_target="VALUE", sort_order=order, limit=60)
    assert [kv.key for kv in response.kvs] == keys[:60]


@pytest.mark.parametrize("option", [{"sort_target": 5}, {"sort_order": 3}, {"sort_order": -1}])
def test_a_sort_option_outside_its_enum_is_refused(client, option):
    client.put_many([(b"a", b""), (b"b", b"")])
    with refused(*errors.INVALID_SORT):
        client.range(b"a", b"z", **option)
    with refused(*errors.INVALID_SORT):
        client.txn(ops.get(b"a", b"z", **option))


def test_in_a_txn_ranges_see_its_writes_and_compares_do_not(client):
    nested = ops.txn(ops.get(b"k"), compare=[version_is(b"k", 0)])
    _, seen, inner = client.txn(ops.put(b"k", b"new"), ops.get(b"k"), nested).responses
    assert seen.response_range.kvs[0].value == b"new"
    assert inner.response_txn.succeeded
    assert inner.response_txn.responses[0].response_range.kvs[0].value == b"new"


def test_a_txn_that_reads_a_compacted_revision_writes_nothing_even_after_a_crash(server, client):
    client.put(b"k")
    client.put(b"k")
    client.compact(3)
    with refused(*errors.COMPACTED):
        client.txn(ops.put(b"x"), ops.get(b"k", revision=2))
    assert (client.get(b"x"), client.revision()) == (None, 3)
    client = server.restart(kill=True)
    assert (client.get(b"x"), client.revision()) == (None, 3)


def test_a_txn_reports_its_first_failing_operation_as_etcd_3_7_does(client):
    future, missing = ops.get(b"k", revision=99), ops.put(b"k", ignore_value=True)
    with refused(*errors.FUTURE):
        client.txn(future, missing)
    with refused(*errors.KEY_NOT_FOUND):
        client.txn(missing, future)
    with refused(*errors.LEASE_NOT_FOUND):
        client.txn(ops.put(b"k", ignore_value=True, lease=7))


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_the_revision_goes_on_rising_after_compacting_at_a_delete(server, client, kill):
    client.put(b"k")
    client.compact(client.delete(b"k").header.revision)
    client = server.restart(kill=kill)
    assert client.put(b"k") == 4
    with refused(*errors.COMPACTED):
        client.range(b"k", revision=2)


@pytest.mark.parametrize(
    "operations",
    [
        [ops.delete(b"m", ops.ALL), ops.put(b"p")],
        [ops.put(b"p"), ops.delete(b"m", ops.ALL)],
        [ops.txn(ops.put(b"k")), ops.txn(ops.delete(b"k"))],
        [ops.txn(ops.delete(b"k")), ops.txn(ops.put(b"k"))],
        [ops.put(b"k"), ops.put(b"k")],
    ],
)
def test_every_overlap_in_a_txn_is_refused(client, operations):
    with refused(*errors.DUPLICATE_KEY):
        client.txn(*operations)
    assert client.revision() == 1


def test_the_two_branches_of_a_txn_may_write_one_key(client):
    either = ops.txn(ops.put(b"k", b"then"), failure=[ops.put(b"k", b"else"), ops.delete(b"x")])
    client.txn(either, ops.delete(b"x"))
    assert client.get(b"k") == b"then"


def test_concurrent_compare_and_swaps_have_one_winner(client):
    for version in range(20):
        swaps = [
            ops.txn(ops.put(b"k", b"%d" % n), compare=[version_is(b"k", version)])
            for n in range(16)
        ]
        calls = [client.kv.Txn.future(swap.request_txn) for swap in swaps]
        winners = [b"%d" % n for n, call in enumerate(calls) if call.result().succeeded]
        assert winners == [client.get(b"k")]


@pytest.mark.server_flags("--cache-bytes=2000", SEVERAL_THREADS)
def test_a_read_among_writes_and_compactions_shows_one_whole_revision(server, client):
    keys = [b"k%04d" % n for n in range(3000)]
    client.put_many((key, b"") for key in keys)
    loaded = client.revision()

    def write():
        generator = random.Random(1)
        for _ in range(300):
            # Each revision touches both ends of the range, so a torn read cannot hide.
            touched = [keys[0], *generator.sample(keys[1:-1], 10), keys[-1]]
            revision = client.txn(*(ops.put(key, b"v" * 100) for key in touched)).header.revision
            if revision % 10 == 0:
                client.compact(revision, physical=False)

    reader = server.connect()
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            response = reader.range(b"k", b"l")
            assert len(response.kvs) == response.count == len(keys)
            writes = response.header.revision - loaded
            assert response.kvs[0].version == response.kvs[-1].version == 1 + writes
            assert sum(kv.version for kv in response.kvs) == len(keys) + 12 * writes
        writing.result()
