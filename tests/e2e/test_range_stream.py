"""KV/RangeStream, which etcd 3.7 added. The oracle lacks it, so Range is the reference."""

import pytest
from grpc import StatusCode
from harness import errors, ops
from harness.client import SMALL_WINDOW, refused
from harness.protos import etcd
from harness.settings import KIB, MIB

KEYS = [b"k%03d" % n for n in range(400)]
VALUE = b"v" * (32 * KIB)


def load(client):
    for first in range(0, len(KEYS), 40):
        client.put_many((key, VALUE) for key in KEYS[first : first + 40])


def stream(client, key=b"k", end=b"l", **options):
    call = client.kv.RangeStream(etcd.RangeRequest(key=key, range_end=end, **options))
    return (message.range_response for message in call)


def merge(pieces):
    for piece in pieces[:-1]:
        assert piece.kvs and not (piece.HasField("header") or piece.more or piece.count)
    whole = etcd.RangeResponse()
    for piece in pieces:
        whole.MergeFrom(piece)
    return whole


def test_the_pieces_add_up_to_what_range_gives(client):
    load(client)
    client.delete(b"k100", b"k120")
    for key, end in [(b"k", b"l"), (b"k350", ops.ALL), (b"k007", b""), (b"x", b"y"), (b"l", b"k")]:
        for options in [
            {},
            *({"limit": limit} for limit in (1, 150, 379, 380, 381, -1)),
            {"revision": 5},
            {"revision": 11, "limit": 200, "serializable": True},
            {"keys_only": True, "sort_order": "ASCEND"},
            {"count_only": True, "limit": 3},
        ]:
            whole = merge(list(stream(client, key, end, **options)))
            same = whole == client.range(key, end, **options)
            assert same, (key, end, options)


def test_each_piece_fits_the_usual_message_limit(server, client):
    load(client)
    modest = server.connect({"grpc.max_receive_message_length": 4 * MIB})
    assert [kv.key for kv in merge(list(stream(modest))).kvs] == KEYS


def test_writes_during_the_stream_do_not_show(server, client):
    load(client)
    expected = client.range(b"k", b"l")
    pieces = stream(server.connect(SMALL_WINDOW))
    first = next(pieces)
    client.txn(ops.delete(b"k390"), ops.put(b"k399", b"new"), ops.put(b"k999"))
    same = merge([first, *pieces]) == expected
    assert same


def test_a_compaction_during_the_stream_ends_it_with_an_error(server, client):
    load(client)
    pieces = stream(server.connect(SMALL_WINDOW))
    received = list(next(pieces).kvs)
    client.delete(b"k", b"l")
    client.compact(client.put(b"other"))
    with refused(*errors.COMPACTED):
        for piece in pieces:
            received += piece.kvs
    assert [kv.key for kv in received] == KEYS[: len(received)]


CUSTOM_ORDER = (StatusCode.UNIMPLEMENTED, "RangeStream does not support custom sort orders")
FILTERS = (StatusCode.UNIMPLEMENTED, "RangeStream does not support revision filters")


@pytest.mark.parametrize(
    "options, error",
    [
        ({"key": b""}, errors.EMPTY_KEY),
        ({"sort_order": 9}, errors.INVALID_SORT),
        ({"sort_order": "DESCEND"}, CUSTOM_ORDER),
        ({"sort_order": "ASCEND", "sort_target": "MOD"}, CUSTOM_ORDER),
        ({"min_mod_revision": 1}, FILTERS),
        ({"max_create_revision": 1}, FILTERS),
        ({"revision": 9}, errors.FUTURE),
        ({"revision": 1}, errors.COMPACTED),
    ],
)
def test_refusals(client, options, error):
    client.compact(client.put(b"k"))
    with refused(*error):
        next(stream(client, **options))
