"""`latest`, `sync` and observers, with the writer, the watcher and the leader on three members."""

import pytest
from delivery import workers
from delivery.latest import Latest
from delivery.sync import Session, bearing, revision_of, start, waiting
from delivery.workers import Outcome, Worker
from delivery.writes import send
from grpc import StatusCode
from harness import copies, errors, ops
from harness.client import refused
from harness.cluster_member import patiently
from harness.model import tree
from harness.protos import native
from harness.settings import wait_until

KEY = native.Selector(key=b"k")


def test_latest_converges_across_a_new_leader_and_on_another_member(steady):
    leader, writer, watcher = steady.roles()
    writer.client.put(b"/a/old")
    watch = Latest(watcher.client, tree(b"/a"), snapshot=True, interval_ms=20).attach()

    def churn_and_compare():
        for number in range(40):
            key = b"/a/%d" % (number % 3)
            writer.patient.txn(ops.put(key, b"%d" % number), ops.delete(b"/a/old"))
        watch.read_through(writer.client.revision())
        assert watch.view == {kv.key: kv for kv in copies.all_keys(writer.client)}

    churn_and_compare()
    steady.move_leader(writer)
    churn_and_compare()
    watcher.kill()
    watch.resume(leader.client)
    churn_and_compare()
    assert watch.resets == 0


def test_sync_holds_a_writer_on_another_member_across_a_new_leader(steady):
    leader, writer, watcher = steady.roles()
    session = Session(watcher.client, KEY).synced()
    first = start(writer.client, ops.put(b"k", b"1"))
    second = start(leader.client, ops.put(b"k", b"2"))
    event = session.event()
    assert waiting(writer.client, first, second)

    steady.move_leader(writer)
    for member in steady.members:
        session.client = member.client
        assert patiently(session.keep_alive) > 0
        assert member.client.get(b"k") == b"1"
    own = send(leader.client, ops.put(b"k", b"own"), **bearing(event))
    assert revision_of(own) == event.kv.mod_revision + 1
    assert waiting(writer.client, first, second)
    session.acknowledge(event)
    assert revision_of(first) == event.kv.mod_revision

    event = session.event()
    assert event.kv.value == b"2" and waiting(leader.client, second)
    session.client = writer.client
    session.detach()
    assert revision_of(second) == event.kv.mod_revision and session.rest() == []


def test_a_sync_session_and_its_waiting_writes_survive_the_leaders_death(cluster):
    leader, writer, watcher = cluster.roles()
    session = Session(watcher.client, KEY).synced()
    first = start(writer.client, ops.put(b"k", b"1"))
    start(leader.client, ops.put(b"k", b"2"))
    event = session.event()
    leader.kill()
    cluster.leader()
    assert patiently(session.keep_alive) > 0
    assert writer.patient.get(b"k") == b"1"
    assert not first.done() or first.exception()
    patiently(lambda: session.acknowledge(event))
    # A waiting write is in the log, and happens though its member has died.
    wait_until(lambda: writer.patient.get(b"k") == b"2", "the second write")


@pytest.mark.parametrize("role", ["leader", "follower"])
def test_a_sync_watcher_that_is_cut_off_is_promised_nothing_and_evicted(cluster, role):
    watcher = cluster.roles()[role == "follower"]
    session = Session(watcher.client, KEY, ack_timeout_ms=1000).synced()
    leader = cluster.isolate(watcher)
    heartbeat = watcher.client.native.KeepAlive.future(native.KeepAliveRequest(session=session.id))
    assert leader.patient.put(b"k")
    with refused(*errors.NO_LEADER):
        session.rest()
    cluster.network.heal()
    assert heartbeat.exception().code() in (StatusCode.UNAVAILABLE, StatusCode.NOT_FOUND)
    with refused(StatusCode.NOT_FOUND):
        patiently(session.keep_alive)


def test_workers_on_different_members_share_the_keys(steady):
    leader, writer, third = steady.roles()
    workers.create(writer.client, "jobs", tree(b"/jobs"))
    team = [Worker(member.client, "jobs", batch=2) for member in steady.members]
    for number in range(6):
        writer.client.put(b"/jobs/%d" % number)
    work = [one for worker in team for one in worker.take(2)]
    assert sorted(one.kv.key for one in work) == [b"/jobs/%d" % number for number in range(6)]
    for member in steady.members:
        workers.await_figures(member.client, "jobs", backlog=6, workers=3, claimed=6)

    # A worker's leaving is noticed through the member that relayed its stream.
    team[steady.members.index(third)].leave()
    workers.await_figures(writer.client, "jobs", workers=2, claimed=4)
    for one, member in zip(work, steady.members * 2):
        result = workers.complete(member.client, one, ops.put(one.kv.key, b"done"))
        assert result.outcome == Outcome.COMMITTED
    assert workers.listed(third.client)["jobs"].backlog == 0


def test_work_outlives_the_leader_and_commits_once(cluster):
    leader, writer, third = cluster.roles()
    patiently(lambda: workers.create(writer.client, "jobs", KEY))
    writer.patient.put(b"k", b"v")
    old = Worker(third.client, "jobs")
    stalled = old.next()
    leader.kill()
    assert old.ending()[0] == StatusCode.UNAVAILABLE

    cluster.leader()
    fresh = patiently(lambda: Worker(writer.client, "jobs")).next()
    assert fresh.kv == stalled.kv
    for member, work in (third, stalled), (writer, fresh):
        patiently(lambda: workers.complete(member.client, work, ops.put(b"result")))
    assert writer.patient.range(b"result").kvs[0].version == 1
    assert patiently(lambda: workers.listed(third.client))["jobs"].backlog == 0
