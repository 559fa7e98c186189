"""Growing, shrinking and handing over."""

import itertools

import pytest
from grpc import StatusCode
from harness import copies, ops
from harness.client import refused
from harness.cluster_member import NO_ELECTION_MS, patiently
from harness.model import EVERYTHING
from harness.native_watch import Follower
from harness.protos import etcd
from harness.settings import wait_until

_PRECONDITION = StatusCode.FAILED_PRECONDITION
NOT_A_LEARNER = (_PRECONDITION, "etcdserver: can only promote a learner member")
NOT_READY = (_PRECONDITION, f"{NOT_A_LEARNER[1]} which is in sync with leader")
URL_TAKEN = (_PRECONDITION, "etcdserver: Peer URLs already exists")
BAD_TRANSFEREE = (_PRECONDITION, "etcdserver: bad leader transferee")
NO_SUCH_MEMBER = (StatusCode.NOT_FOUND, "etcdserver: member not found")
BAD_URLS = (StatusCode.INVALID_ARGUMENT, "etcdserver: given member URLs are invalid")
WOULD_LOSE_QUORUM = (StatusCode.UNAVAILABLE, "etcdserver: unhealthy cluster")
LAST_ONE = (_PRECONDITION, "etcdserver: re-configuration failed due to not enough started members")


def ask_to_add(member, url, **options):
    return member.client.cluster.MemberAdd(etcd.MemberAddRequest(peerURLs=[url], **options))


def ask_to_promote(member, id):
    return member.client.cluster.MemberPromote(etcd.MemberPromoteRequest(ID=id))


def ask_to_remove(member, id):
    return member.client.cluster.MemberRemove(etcd.MemberRemoveRequest(ID=id))


@pytest.mark.parametrize("as_learners", [True, False], ids=["learners", "voters"])
def test_a_lone_server_grows_to_three_and_no_write_fails(make_cluster, as_learners):
    cluster = make_cluster(1, election_ms=NO_ELECTION_MS)
    [first] = cluster.members
    first.founding = []
    cluster.start()
    watch = Follower(first.client, EVERYTHING, prev_kv=True).attach()
    with copies.under_load(first) as more:
        for _ in range(2):
            new = cluster.add(learner=as_learners)
            more(20)
            cluster.promote(new)
            more(20)
    revision = first.client.revision()
    assert {*ops.revisions(watch.read_through(revision).changes)} == {*range(2, revision + 1)}
    keys, leases = copies.all_keys(first.client), copies.all_leases(first.client)
    history = copies.history(first.client, 2, revision)
    for member in cluster.members:
        entry = cluster.listed(member)[member.id]
        assert (entry.name, entry.clientURLs, entry.isLearner) == (member.name, [member.url], False)
    cluster.assert_equal_hashes()

    first.stop()
    for member in cluster.others(first):
        assert patiently(lambda: copies.all_keys(member.client)) == keys
        assert copies.all_leases(member.client) == leases
        assert copies.history(member.client, 2, revision) == history
    assert member.client.put(b"k") == revision + 1


def test_a_learner_serves_everything_and_counts_only_once_promoted(make_cluster):
    cluster = make_cluster(2).start()
    leader, voter = cluster.roles()
    learner = cluster.announce(cluster.make_member(), learner=True, through=voter)
    with refused(*NOT_READY):
        patiently(lambda: ask_to_promote(voter, learner.id))
    with refused(*NOT_A_LEARNER):
        patiently(lambda: ask_to_promote(leader, voter.id))

    lease = learner.start().patient.grant(1000)
    watch = Follower(learner.client, EVERYTHING).attach()
    revision = learner.patient.put(b"k", b"v", lease=lease)
    assert (learner.patient.get(b"k"), learner.patient.renew(lease)) == (b"v", 1000)
    assert watch.read_through(revision).changes[0].kv.value == b"v"
    assert learner.client.status().isLearner
    with refused(*BAD_TRANSFEREE):
        cluster.leader().client.maintenance.MoveLeader(etcd.MoveLeaderRequest(targetID=learner.id))

    voter.kill()
    leader.await_no_leader()
    voter.start()
    cluster.promote(learner, through=learner)
    wait_until(lambda: not learner.client.status().isLearner, "the learner to hear of it")
    voter.kill()
    assert learner.patient.put(b"k") > revision
    cluster.move_leader(learner)


def test_changes_that_would_lose_the_quorum_are_refused(make_cluster):
    cluster = make_cluster(3).start()
    leader, up, down = cluster.roles()
    down.kill()
    # The old leader heard from it a moment ago, and a new one never has.
    cluster.move_leader(up)
    # Nobody might answer at a new URL, and it would take a majority to put the old one back.
    elsewhere = cluster.make_member().peer_url
    for through, voter in itertools.product([leader, up], repeat=2):
        update = etcd.MemberUpdateRequest(ID=voter.id, peerURLs=[elsewhere])
        with refused(*WOULD_LOSE_QUORUM):
            ask_to_remove(through, voter.id)
        with refused(*WOULD_LOSE_QUORUM):
            through.client.cluster.MemberUpdate(update)
    assert len(cluster.listed()) == 3
    # A new voter does not count until it has caught up, so two of these four are still enough.
    newcomer = cluster.announce(cluster.make_member())
    assert leader.patient.put(b"k")
    cluster.remove(down, through=leader)
    assert newcomer.start().patient.put(b"k")
    assert cluster.listed().keys() == {leader.id, up.id, newcomer.id}


def test_changes_that_make_no_sense_are_refused(steady):
    leader, follower, _ = steady.roles()
    for member in leader, follower:
        with refused(*URL_TAKEN):
            ask_to_add(member, leader.peer_url, isLearner=True)
        with refused(*BAD_URLS):
            ask_to_add(member, "not a url")
        for ask in ask_to_promote, ask_to_remove:
            with refused(*NO_SUCH_MEMBER):
                ask(member, 404)
    with refused(*BAD_TRANSFEREE):
        leader.client.maintenance.MoveLeader(etcd.MoveLeaderRequest(targetID=404))
    assert len(steady.listed()) == 3


def test_a_cluster_shrinks_to_one_leader_first_and_keeps_its_last_member(steady):
    revision = steady.leader().client.put(b"k")
    while len(steady.members) > 1:
        steady.remove(steady.leader())
    [last] = steady.members
    with refused(*LAST_ONE):
        ask_to_remove(last, last.id)
    assert last.restart(kill=True).put(b"k") == revision + 1
    assert steady.listed().keys() == {last.id}


def test_a_member_moves_to_a_new_peer_url(make_cluster):
    cluster = make_cluster(3).start()
    _, mover, _ = cluster.roles()
    moved = cluster.make_member()
    request = etcd.MemberUpdateRequest(ID=mover.id, peerURLs=[moved.peer_url])
    mover.stop()
    patiently(lambda: cluster.leader().client.cluster.MemberUpdate(request))
    mover.data_dir.rename(moved.data_dir)
    moved.name, moved.id = mover.name, mover.id
    cluster.members = [*cluster.others(mover), moved.start()]
    assert moved.patient.put(b"k")
    wait_until(lambda: cluster.listed()[moved.id].clientURLs == [moved.url], "its new client URL")
    cluster.move_leader(moved)


def test_a_rolling_restart_hands_over_and_no_write_fails(steady):
    for _ in steady.members:
        leader, follower, third = steady.roles()
        term = leader.client.status().raftTerm
        with copies.under_load(follower, lambda client, _: client.put(b"k")) as more:
            leader.stop()
            assert max(member.client.status().raftTerm for member in (follower, third)) > term
            more(20)
        leader.start().patient.revision()
    [kv] = leader.client.range(b"k").kvs
    assert kv.version == kv.mod_revision - 1 > 200
    steady.assert_equal_hashes()
