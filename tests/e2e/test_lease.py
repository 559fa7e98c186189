"""etcd's Lease service: granting, attaching, renewing and revoking."""

import queue

import pytest
from grpc import StatusCode
from harness import errors, ops
from harness.client import refused
from harness.protos import etcd
from harness.settings import LONG_TTL, LONGEST_TTL


def keys_of(client, lease):
    return sorted(client.time_to_live(lease).keys)


def test_a_grant_makes_no_revision_and_gives_a_new_positive_id(client):
    granted = [client.lease.LeaseGrant(etcd.LeaseGrantRequest(TTL=LONG_TTL)) for _ in range(50)]
    assert {(one.TTL, one.header.revision, one.error) for one in granted} == {(LONG_TTL, 1, "")}
    ids = sorted({one.ID for one in granted})
    assert len(ids) == 50 and ids[0] > 0
    assert client.lease_ids() == ids


@pytest.mark.parametrize("lease", [1, -1, 2**63 - 1, -(2**63)])
def test_a_chosen_id_is_taken_until_it_is_revoked(client, lease):
    assert client.grant(lease=lease) == lease
    client.put(b"k", lease=lease)
    with refused(*errors.LEASE_EXISTS):
        client.grant(7, lease)
    assert client.time_to_live(lease).grantedTTL == LONG_TTL
    client.revoke(lease)
    assert client.grant(lease=lease) == lease
    assert keys_of(client, lease) == []


@pytest.mark.parametrize("asked", [1, 0, -1, -(2**63)])
def test_the_shortest_ttl_is_two_seconds(client, asked):
    assert client.lease.LeaseGrant(etcd.LeaseGrantRequest(TTL=asked)).TTL == 2


def test_the_longest_ttl_works_and_one_more_is_out_of_range(server, client):
    lease = client.grant(LONGEST_TTL)
    client.put(b"k", lease=lease)
    for too_long in (LONGEST_TTL + 1, 2**63 - 1):
        with refused(*errors.LEASE_TOO_LONG):
            client.grant(too_long)
    assert client.renew(lease) == LONGEST_TTL
    client = server.restart()
    assert LONGEST_TTL - LONG_TTL < client.time_to_live(lease).TTL <= LONGEST_TTL
    assert keys_of(client, lease) == [b"k"]


def test_a_lease_that_is_not_there(client):
    with refused(*errors.LEASE_NOT_FOUND):
        client.revoke(5)
    with refused(*errors.LEASE_NOT_FOUND):
        client.txn(ops.put(b"a"), ops.put(b"b", lease=5))
    assert client.renew(5) == 0
    left = client.time_to_live(5)
    assert (left.ID, left.TTL, left.grantedTTL, left.header.revision) == (5, -1, 0, 1)


def test_a_key_belongs_to_the_lease_of_its_last_put(client):
    first, second = client.grant(), client.grant()
    for key in (b"moved", b"freed", b"deleted", b"kept", b"relet"):
        client.put(key, b"old", lease=first)
    client.put(b"moved", lease=second)
    client.put(b"freed")
    client.delete(b"deleted")
    client.put(b"deleted")
    client.put(b"kept", b"new", ignore_lease=True)
    client.put(b"relet", lease=second, ignore_value=True)
    assert (keys_of(client, first), keys_of(client, second)) == ([b"kept"], [b"moved", b"relet"])
    assert not client.time_to_live(first, keys=False).keys
    assert client.txn(compare=[etcd.Compare(key=b"relet", target="LEASE", lease=second)]).succeeded
    client.revoke(first)
    assert [(kv.key, kv.lease) for kv in client.range(ops.ALL, ops.ALL).kvs] == [
        (b"deleted", 0),
        (b"freed", 0),
        (b"moved", second),
        (b"relet", second),
    ]


def test_a_revoke_deletes_all_its_keys_in_one_revision(client):
    lease = client.grant()
    keys = [b"k%03d" % n for n in range(300)]
    for first in (200, 0, 100):
        client.txn(*(ops.put(key, key, lease=lease) for key in keys[first : first + 100]))
    stream = client.watch_stream()
    stream.attach(ops.ALL, ops.ALL, prev_kv=True)
    assert client.revoke(lease) == 5
    events = stream.read().events
    assert ops.outline(events) == [("delete", key, 5) for key in keys]
    assert [(e.prev_kv.value, e.prev_kv.lease) for e in events] == [(key, lease) for key in keys]
    assert client.range(keys[0], revision=4).kvs[0].lease == lease
    assert client.lease_ids() == []


def test_revoking_a_lease_without_keys_makes_no_revision(client):
    assert client.revoke(client.grant()) == 1


def test_one_stream_answers_renewals_in_order_and_ends_after_a_half_close(client):
    ttls = {client.grant(LONG_TTL + n): LONG_TTL + n for n in range(3)} | {404: 0}
    asked = [*ttls] * 600
    answers = client.lease.LeaseKeepAlive(etcd.LeaseKeepAliveRequest(ID=one) for one in asked)
    assert [(one.ID, one.TTL) for one in answers] == [(one, ttls[one]) for one in asked]
    assert client.revision() == 1


def test_the_server_stops_under_an_open_keep_alive_stream(server, client):
    requests = queue.SimpleQueue()
    requests.put(etcd.LeaseKeepAliveRequest(ID=client.grant()))
    answers = client.lease.LeaseKeepAlive(iter(requests.get, None))
    assert next(answers).TTL == LONG_TTL
    server.stop()
    with refused(StatusCode.UNAVAILABLE):
        next(answers)
    requests.put(None)


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_leases_and_their_keys_survive_a_restart(server, client, kill):
    kept, empty, revoked = client.grant(), client.grant(LONG_TTL + 1), client.grant()
    client.txn(ops.put(b"a", lease=kept), ops.put(b"b", lease=kept), ops.put(b"c", lease=revoked))
    client.put(b"b")
    client.compact(client.revoke(revoked))
    for _ in range(2):
        client = server.restart(kill=kill)
        assert client.lease_ids() == sorted([kept, empty])
        assert keys_of(client, kept) == [b"a"]
        assert client.renew(empty) == LONG_TTL + 1
    assert client.grant() not in (kept, empty, revoked)
    client.revoke(kept)
    assert [kv.key for kv in client.range(ops.ALL, ops.ALL).kvs] == [b"b"]
