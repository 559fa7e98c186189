"""Leases that run out. Times are only ever lower bounds, which a slow machine cannot break."""

import contextlib
import os
import signal
import time

import pytest
from delivery import workers
from delivery.sync import Session, barrier, revision_of, start, waiting
from harness import errors, ops
from harness.burst import Burst
from harness.client import refused
from harness.model import tree
from harness.native_watch import Follower
from harness.protos import etcd
from harness.settings import TIMEOUT, wait_until

TREE = tree(b"/t")
SHORT_TTL = 2


def attach_briefly(client, *keys, ttl=SHORT_TTL):
    """Puts keys on a new lease. Gives it, the revision, and a time from before the grant."""
    before = time.monotonic()
    lease = client.grant(ttl)
    puts = client.txn(*(ops.put(key, b"was " + key, lease=lease) for key in keys))
    return lease, puts.header.revision, before


def await_delete(client, key, after_revision):
    stream = client.watch_stream()
    stream.attach(key, start_revision=after_revision + 1, filters=["NOPUT"])
    stream.read_events(1)


def test_an_expiry_is_one_revision_that_every_kind_of_reader_sees(client):
    stream = client.watch_stream()
    stream.attach(ops.ALL, ops.ALL, prev_kv=True, filters=["NOPUT"])
    follower = Follower(client, TREE, prev_kv=True, filter="DELETES_ONLY").attach()
    keys = [b"/t/a", b"/t/b", b"/t/c"]
    lease, put_at, before = attach_briefly(client, *reversed(keys))
    workers.create(client, "o", TREE)

    events = stream.read().events
    assert time.monotonic() - before >= SHORT_TTL
    assert ops.outline(events) == [("delete", key, put_at + 1) for key in keys]
    previous = [event.prev_kv for event in events]
    assert [(kv.value, kv.lease) for kv in previous] == [(b"was " + key, lease) for key in keys]
    changes = follower.read_through(put_at + 1).changes
    assert [(event.expired, event.prev_kv) for event in changes] == [(True, kv) for kv in previous]
    work = workers.Worker(client, "o").take(3)
    assert sorted((one.kv.key, one.deleted) for one in work) == [(key, True) for key in keys]

    assert (client.renew(lease), client.time_to_live(lease).TTL, client.lease_ids()) == (0, -1, [])
    with refused(*errors.LEASE_NOT_FOUND):
        client.put(b"k", lease=lease)


def test_only_an_expiry_is_marked_expired_also_when_read_from_disk(server, client):
    lease = client.grant()
    client.txn(ops.put(b"/t/deleted", lease=lease), ops.put(b"/t/revoked", lease=lease))
    client.delete(b"/t/deleted")
    client.revoke(lease)
    _, put_at, _ = attach_briefly(client, b"/t/expired")
    await_delete(client, b"/t/expired", put_at)
    client.push_history_to_disk()
    follower = Follower(server.restart(kill=True), TREE, start_revision=2, filter="DELETES_ONLY")
    assert [(e.kv.key, e.expired) for e in follower.read_through(put_at + 1).changes] == [
        (b"/t/deleted", False),
        (b"/t/revoked", False),
        (b"/t/expired", True),
    ]


def renew_until_gone(client, lease, other_key):
    """Renews until another lease's key expires. Gives a time from before the last renewal."""
    deadline = time.monotonic() + TIMEOUT
    while (before := time.monotonic()) < deadline:
        is_last = client.get(other_key) is None
        assert client.renew(lease) > 0
        if is_last:
            return before
        time.sleep(0.05)
    raise AssertionError("the lease that was not renewed did not expire")


def test_a_renewal_gives_the_whole_ttl_again(client):
    lease, put_at, _ = attach_briefly(client, b"renewed", ttl=3)
    attach_briefly(client, b"left", ttl=3)
    last_renewal = renew_until_gone(client, lease, b"left")
    await_delete(client, b"renewed", put_at)
    assert time.monotonic() - last_renewal >= 3


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may attach strace to a running server")
def test_a_renewed_lease_outlasts_a_disk_that_stalls_for_longer(server, client, background):
    lease, _, _ = attach_briefly(client, b"k", ttl=3)
    stall = ["-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:delay_enter=5s"]
    strace = background(["strace", "-f", "-p", str(server.pid), *stall])
    strace.wait_for(lambda: client.renew(lease) and b"attached" in strace.stderr(), "strace")
    before = time.monotonic()
    put = client.kv.Put.future(etcd.PutRequest(key=b"slow"))
    while not put.done():
        assert client.renew(lease) == 3
        time.sleep(0.05)
    assert time.monotonic() - before >= 5
    strace.end(signal.SIGINT)
    assert barrier(client) == revision_of(put) and client.get(b"k")


def test_an_id_that_is_granted_again_does_not_inherit_the_old_deadline(client):
    client.revoke(client.grant(SHORT_TTL, lease=7))
    client.put(b"k", b"alive", lease=client.grant(lease=7))
    _, put_at, _ = attach_briefly(client, b"later")
    await_delete(client, b"later", put_at)
    assert client.get(b"k") == b"alive"


def test_a_renewal_outlasts_a_kill(server, client):
    """The first restart fixes the time that is left; the renewal must undo that on disk."""
    lease, put_at, _ = attach_briefly(client, b"k", ttl=8)
    client = server.restart()
    wait_until(lambda: client.time_to_live(lease).TTL <= 4, "the lease to age")
    before = time.monotonic()
    assert client.renew(lease) == 8
    await_delete(server.restart(kill=True), b"k", put_at)
    assert time.monotonic() - before >= 8


def test_a_lease_expires_though_the_server_never_stays_up_for_its_ttl(server, client):
    ttl, each_run = 10, 6
    _, put_at, before = attach_briefly(client, b"k", ttl=ttl)
    for kill in (True, False, True, False, True):
        client = server.restart(kill=kill)
        until = time.monotonic() + each_run
        wait_until(lambda: client.get(b"k") is None or time.monotonic() > until, "the run's end")
        if client.get(b"k") is None:
            break
    assert client.get(b"k") is None
    assert time.monotonic() - before >= ttl
    assert client.revision() == put_at + 1


def test_an_expiry_overtakes_a_sync_hold_and_the_writes_behind_it(client):
    session = Session(client, TREE).synced()
    lease = client.grant(3)
    held = start(client, ops.put(b"/t/k", b"held", lease=lease))
    queued = start(client, ops.put(b"/t/k", b"queued"))
    put, expiry = session.events(2)
    assert ops.outline([put, expiry]) == [("put", b"/t/k", 2), ("delete", b"/t/k", 3)]
    assert expiry.expired and client.get(b"/t/k") is None
    assert waiting(client, held, queued)
    session.acknowledge(put)
    assert revision_of(held) == 2 and waiting(client, queued)
    session.acknowledge(expiry)
    session.acknowledge(session.event())
    assert revision_of(queued) == 4


def test_a_revoke_overtakes_a_sync_hold_and_a_waiting_put_on_its_lease_fails(client):
    session = Session(client, TREE).synced()
    lease = client.grant()
    held = start(client, ops.put(b"/t/k", lease=lease))
    queued = start(client, ops.put(b"/t/k", lease=lease))
    revoke = client.lease.LeaseRevoke.future(etcd.LeaseRevokeRequest(ID=lease))
    put, delete = session.events(2)
    assert barrier(client) == delete.kv.mod_revision == 3 and not delete.expired
    assert waiting(client, revoke)
    session.acknowledge(put)
    session.acknowledge(delete)
    assert (revision_of(held), revision_of(revoke)) == (2, 3)
    with refused(*errors.LEASE_NOT_FOUND):
        queued.result()


def test_requests_are_answered_while_100_000_leases_expire_together(server, client):
    count, batch = 100_000, 1000
    survivor = client.grant()
    with contextlib.closing(Burst(server.port, "/etcdserverpb.Lease/LeaseGrant")) as grants:
        for first in range(1, count, batch):
            ids = range(first, first + batch)
            grants.call([etcd.LeaseGrantRequest(ID=lease, TTL=12) for lease in ids])
            puts = [ops.put(b"/t/%d" % lease, lease=lease) for lease in ids]
            for part in range(0, batch, 125):
                client.txn(*puts[part : part + 125])
    # A restart starts every lease's time anew, so they all end at the same moment.
    client = server.restart()

    def keys_left():
        return client.range(b"/t/", b"/t0", count_only=True).count

    at_first = client.range(b"/t/", b"/t0", count_only=True)
    wait_until(lambda: keys_left() < at_first.count, "the first expiry")
    counts = []

    def all_gone_after_other_requests():
        client.put(b"other")
        assert client.renew(survivor) > 0
        counts.append(keys_left())
        return counts[-1] == 0

    wait_until(all_gone_after_other_requests, "the last expiry")
    assert len(set(counts)) > 5, "the other requests waited for the expiries"
    assert client.revision() == at_first.header.revision + at_first.count + len(counts)
    assert client.lease_ids() == [survivor]
