"""One member is up but unwell: its disk stalls or fills, or its link is slow or one-way."""

import pytest
from grpc import StatusCode
from harness import errors
from harness.client import refused
from harness.cluster_member import patiently
from harness.model import EVERYTHING
from harness.native_watch import Follower
from harness.protos import etcd, health
from harness.settings import KIB, wait_until


def serving(member):
    answer = member.client.health.Check(health.HealthCheckRequest())
    return answer.status == answer.SERVING


def assert_it_sends_clients_away(member, watch):
    with refused(*errors.NO_LEADER):
        while True:
            watch.read()
    wait_until(lambda: not serving(member), "it to say that it does not serve")


def test_a_follower_whose_disk_stalls_sends_its_clients_away(spoilable):
    leader, stalled, _ = spoilable.roles()
    watch = Follower(stalled.client, EVERYTHING).attach()
    stalled.spoil("stall", "*")
    try:
        waiting = stalled.client.kv.Put.future(etcd.PutRequest(key=b"waiting"))
        revision = leader.patient.put(b"k")
        assert_it_sends_clients_away(stalled, watch)
        assert stalled.client.status().errors == [errors.NO_LEADER[1]]
        assert waiting.exception().code() == StatusCode.UNAVAILABLE
    finally:
        stalled.mend()
    wait_until(lambda: serving(stalled), "it to serve again")
    assert stalled.patient.revision() >= revision


def test_a_follower_that_hears_its_leader_but_cannot_answer_sends_its_clients_away(cluster):
    _, mute, _ = cluster.roles()
    watch = Follower(mute.client, EVERYTHING).attach()
    cluster.network.cut([mute], cluster.members)
    assert_it_sends_clients_away(mute, watch)
    with refused(*errors.NO_LEADER):
        mute.client.put(b"refused")
    cluster.network.heal()
    mute.patient.put(b"afterwards")
    assert mute.patient.get(b"refused") is None


def test_a_learner_gets_an_entry_that_takes_longer_than_a_silent_link_is_given(make_cluster):
    cluster = make_cluster(1, proxied=True).start()
    [leader] = cluster.members
    learner = cluster.add(learner=True)
    learner.patient.revision()
    cluster.network.speeds[learner] = 400 * KIB
    value = bytes(1400 * KIB)
    leader.client.put(b"k", value)
    wait_until(lambda: learner.client.get(b"k", serializable=True) == value, "the entry", 0.1)


@pytest.mark.release_build
def test_one_members_lack_of_space_stops_writes_until_it_is_removed(make_cluster):
    cluster = make_cluster(3)
    roomy, _, full = cluster.members
    full.flags.append("--memory-limit=128MiB")
    cluster.start()

    def alarms():
        found = patiently(lambda: roomy.client.maintenance.Alarm(etcd.AlarmRequest())).alarms
        return [alarm.memberID for alarm in found]

    # Keys are what must fit in memory.
    with refused(*errors.NO_SPACE):
        for number in range(2000):
            roomy.patient.put(b"%d" % number + bytes(100 * KIB))
    assert alarms() == [full.id]
    cluster.remove(full)
    wait_until(lambda: not alarms(), "the alarm to be cleared", interval=0.05)
    assert roomy.patient.put(b"k")
    assert "there is room again" not in roomy.log(), "it cleared an alarm that was not its own"
