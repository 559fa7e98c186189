"""A cluster that has lost its quorum, rebuilt from a backup or from one survivor."""

from delivery import workers
from grpc import StatusCode
from harness import copies, ops
from harness.cli import Cli
from harness.client import refused
from harness.cluster import together
from harness.cluster_member import patiently
from harness.model import tree
from harness.native_watch import Follower
from harness.programs import run
from harness.settings import WATCHKV


def fill(member):
    patiently(lambda: workers.create(member.client, "index", tree(b"/")))
    lease = member.patient.grant()
    for number in range(20):
        member.patient.put(b"/%d" % number, b"v", lease=lease * (number % 2))


def contents(member):
    def read():
        backlog = workers.listed(member.client)["index"].backlog
        return copies.all_keys(member.client), copies.all_leases(member.client), backlog

    return patiently(read)


def test_a_backup_restores_a_whole_cluster(steady, make_cluster, tmp_path, background):
    source = steady.roles()[1]
    fill(source)
    kept = contents(source)
    Cli(source.url, background)("snapshot", "save", tmp_path / "backup")
    lost = source.client.put(b"/lost")
    old_watch = Follower(source.client, tree(b"/")).attach()

    new = make_cluster(3)
    for member in new.members:
        restore = [WATCHKV, "snapshot", "restore", tmp_path / "backup"]
        run([*restore, "--data-dir", member.data_dir, *member.identity_flags(), *member.founding])
    new.start()
    # Each restored it at another moment, and yet they must agree.
    [jumped] = {member.patient.revision() for member in new.members}
    assert jumped > 10**9
    [cluster_id] = {member.client.status().header.cluster_id for member in new.members}
    assert cluster_id != source.client.status().header.cluster_id
    for member in new.members:
        assert contents(member) == kept
        stream = member.client.watch_stream()
        stream.create(ops.ALL, ops.ALL, start_revision=lost + 1)
        assert stream.read().created and stream.read().compact_revision == jumped
        old_watch.resume(member.client)
        with refused(StatusCode.FAILED_PRECONDITION):
            old_watch.read()

    leader, follower, third = new.roles()
    watch = Follower(leader.client, tree(b"/")).attach()
    revision = follower.patient.put(b"/new")
    watch.resume(third.client)
    assert watch.read_through(revision).changes[0].kv.key == b"/new"
    assert contents(new.add(learner=True)) == contents(leader)
    new.assert_equal_hashes()


def test_one_survivor_is_forced_into_a_new_cluster_and_grows_again(make_cluster):
    cluster = make_cluster(3).start()
    leader, survivor, third = cluster.roles()
    fill(survivor)
    kept, revision = contents(survivor), survivor.patient.revision()
    together(lambda member: member.kill(), cluster.members)

    cluster.members = [survivor]
    survivor.flags.append("--force-new-cluster")
    cluster.start()
    assert contents(survivor) == kept and cluster.listed().keys() == {survivor.id}
    assert survivor.client.put(b"/new") > revision
    survivor.flags.pop()
    survivor.restart(kill=True)
    for _ in range(2):
        cluster.promote(cluster.add(learner=True))

    # The old two come back with a quorum of their own, and must not reach into the new cluster.
    for member in leader, third:
        member.launch()
    survivor.await_log("refused a peer")
    for member in leader, third:
        member.dismiss()
    assert survivor.patient.get(b"/new") == b""
    assert cluster.listed().keys() == {member.id for member in cluster.members}
    cluster.assert_equal_hashes()


def test_a_member_forced_by_mistake_does_not_stop_a_working_majority(steady):
    leader, follower, forced = steady.roles()
    forced.kill()
    revision = leader.client.put(b"k")
    forced.flags.append("--force-new-cluster")
    forced.start()
    for member in leader, follower:
        member.await_log("has been removed")
    assert follower.client.put(b"k") == revision + 1
    assert forced.client.get(b"k") is None
    forced.stop()
    for member in leader, follower:
        member.assert_alive()
