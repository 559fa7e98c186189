"""Reads and leases across a change of leader, where other stores have gone wrong."""

import time

import grpc
from grpc import StatusCode
from harness import ops
from harness.cli import Cli
from harness.cluster_member import ELECTION_MS, patiently
from harness.protos import etcd
from harness.settings import wait_until

# Seconds. A lease that is being renewed outlasts an election and a busy machine's pauses.
TTL = max(4, 8 * ELECTION_MS // 1000)


def unless_unavailable(call):
    try:
        return call()
    except grpc.RpcError as error:
        assert error.code() in (StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED)


def test_a_paused_leader_wakes_to_give_the_new_value_or_an_error(cluster):
    old, *rest = cluster.roles()
    old.patient.put(b"k", b"old")
    old.pause()
    # So it cannot learn of its successor before it answers.
    cluster.isolate(old).patient.put(b"k", b"new")
    read = old.client.kv.Range.future(etcd.RangeRequest(key=b"k"))
    in_txn = old.client.kv.Txn.future(ops.txn(ops.get(b"k")).request_txn)
    old.resume()
    old.await_no_leader()
    cluster.network.heal()
    answers = [
        unless_unavailable(read.result),
        unless_unavailable(lambda: in_txn.result().responses[0].response_range),
    ]
    assert {answer.kvs[0].value for answer in answers if answer} <= {b"new"}
    assert old.patient.get(b"k") == b"new"


def test_a_lease_outlives_a_stall_of_the_leaders_disk(spoilable):
    stalled, *rest = spoilable.roles()
    renewed, forgotten = rest[0].patient.grant(TTL), rest[0].patient.grant(TTL)
    rest[0].patient.put(b"renewed", lease=renewed)
    stream = rest[1].client.watch_stream()
    stream.attach(b"renewed", start_revision=rest[1].patient.revision() + 1)

    def renew(member, lease):
        requests = iter([etcd.LeaseKeepAliveRequest(ID=lease)])
        answers = member.client.lease.LeaseKeepAlive(requests, timeout=0.5)
        return unless_unavailable(lambda: next(answers).TTL)

    def forgotten_has_expired():
        assert renew(rest[0], renewed) in (None, TTL)
        return unless_unavailable(lambda: rest[1].client.lease_ids() == [renewed])

    stalled.spoil("stall", "*")
    try:
        # A write, so that it meets its disk.
        stuck = stalled.client.kv.Put.future(etcd.PutRequest(key=b"stuck"))
        wait_until(forgotten_has_expired, "the other lease's end", interval=0.2)
        assert not renew(stalled, forgotten), "it renewed a lease that is gone"
    finally:
        stalled.mend()
    patiently(lambda: rest[0].client.renew(renewed))
    stuck.exception()
    revision = stalled.patient.put(b"renewed", b"still", lease=renewed)
    assert ops.outline(stream.read_events(1))[0][0] == "put"
    assert rest[1].patient.range(b"renewed").kvs[0].mod_revision >= revision


def test_a_forgotten_lease_expires_though_the_leader_keeps_moving(cluster):
    # No leader would end the lease if each began its TTL, or its grace, afresh.
    ttl, reign = 3, 1
    first = cluster.leader()
    turns = [*cluster.others(first), first]
    began = time.monotonic()
    first.patient.put(b"k", lease=first.patient.grant(ttl))

    def gone():
        cluster.move_leader(turns[int(time.monotonic() - began) // reign % len(turns)])
        return first.patient.get(b"k") is None

    wait_until(gone, "the lease's end", interval=0.1)
    assert time.monotonic() >= began + ttl


def test_a_renewed_lease_survives_the_leaders_death(cluster, background):
    leader, follower, third = cluster.roles()
    lease = follower.patient.grant(TTL)
    follower.patient.put(b"k", lease=lease)
    cli = Cli(f"{leader.url},{follower.url}", background)
    keeper = cli.start("lease", "keep-alive", f"{lease:x}")
    keeper.wait_for_lines(1)
    canary = follower.patient.grant(TTL)
    leader.kill()
    wait_until(lambda: canary not in third.patient.lease_ids(), "the other lease's end", 0.1)
    assert third.patient.get(b"k") == b"" and keeper.process.poll() is None
    follower.patient.revoke(lease)
    assert keeper.wait() == 1
