"""Any member takes any request, and says what became of those that it cannot serve."""

import grpc
import pytest
from grpc import StatusCode
from harness import copies, errors, ops, web
from harness.auth import Accounts, password_of, under
from harness.cli import Cli, Etcdctl
from harness.client import make_stub, refused
from harness.cluster import HAS_LEADER
from harness.cluster_member import patiently
from harness.model import EVERYTHING
from harness.native_watch import Follower
from harness.protos import etcd, lock
from harness.settings import KIB, MAX_REQUEST_BYTES, wait_until


def rotations(members):
    return [members[n:] + members[:n] for n in range(len(members))]


def test_what_one_member_writes_the_next_reads_and_the_third_watches(steady):
    cluster_id = steady.leader().client.status().header.cluster_id
    for writer, reader, watcher in rotations(steady.members):
        stream = watcher.client.watch_stream()
        stream.attach(b"/k", b"/l", start_revision=watcher.client.revision() + 1)
        written = []
        for value in [b"%d" % n for n in range(30)] + [bytes(MAX_REQUEST_BYTES - KIB)]:
            written.append(writer.client.put(b"/k", value))
            assert reader.client.get(b"/k") == value
        assert [entry.name for entry in reader.client.list(b"/").entries] == [b"k"]
        answer = writer.client.txn(ops.delete(b"/k", prev_kv=True), ops.get(b"/k"))
        deleted, found = answer.responses
        assert deleted.response_delete_range.prev_kvs[0].value == value
        assert not found.response_range.kvs
        assert (answer.header.cluster_id, answer.header.member_id) == (cluster_id, writer.id)
        assert answer.header.raft_term == reader.client.status().raftTerm
        assert ops.revisions(stream.read_events(32)) == [*written, answer.header.revision]

        writer.client.compact(answer.header.revision)
        with refused(*errors.COMPACTED):
            reader.client.get(b"/k", revision=written[0])
        with refused(*errors.LEASE_NOT_FOUND):
            writer.client.put(b"/k", lease=404)
        web.call(writer.port, "/v3/kv/put", {"key": web.b64(b"json"), "value": web.b64(b"v")})
        assert reader.client.delete(b"json").deleted == 1
    steady.assert_equal_hashes()


def test_leases_locks_alarms_and_backups_work_through_any_member(steady, background, tmp_path):
    for first, second, third in rotations(steady.members):
        lease = first.client.grant(1000)
        second.client.put(b"leased", lease=lease)
        assert third.client.renew(lease) == 1000
        left = second.client.time_to_live(lease)
        assert 0 < left.TTL <= left.grantedTTL == 1000 and left.keys == [b"leased"]
        assert third.client.lease_ids() == [lease]

        first.client.locks.Lock(lock.LockRequest(name=b"lock", lease=lease))
        rival = second.client.grant()
        waiting = second.client.locks.Lock.future(lock.LockRequest(name=b"lock", lease=rival))
        wait_until(lambda: third.client.range(b"lock/", b"lock0").count == 2, "a queue")
        assert not waiting.done()
        third.client.revoke(lease)
        assert waiting.result().key == b"lock/%x" % rival
        assert first.client.get(b"leased") is None
        assert (first.client.renew(lease), second.client.time_to_live(lease).TTL) == (0, -1)
        first.client.revoke(rival)

        alarm = dict(memberID=first.id, alarm="NOSPACE")
        first.client.maintenance.Alarm(etcd.AlarmRequest(action="ACTIVATE", **alarm))
        with refused(*errors.NO_SPACE):
            second.client.put(b"k")
        third.client.maintenance.Alarm(etcd.AlarmRequest(action="DEACTIVATE", **alarm))
        revision = second.client.put(b"k")
        saved = Cli(third.url, background)("snapshot", "save", tmp_path / "backup", "--json")
        assert b'"revision":%d,' % revision in saved.stdout


def test_a_token_from_one_member_is_good_on_all_until_its_password_changes(steady, background):
    leader, issuer, third = steady.roles()
    etcdctl = Etcdctl(issuer.url, background)
    etcdctl("user", "add", "root:first")
    etcdctl("user", "grant-role", "root", "root")
    etcdctl("auth", "enable")
    auth = make_stub(issuer.client.channel, "etcdserverpb.Auth")
    token = auth.Authenticate(etcd.AuthenticateRequest(name="root", password="first")).token
    as_root = {"metadata": [("token", token)]}
    put, get = etcd.PutRequest(key=b"k"), etcd.RangeRequest(key=b"k")

    def use_everywhere():
        for member in steady.members:
            revision = patiently(lambda: member.client.kv.Put(put, **as_root)).header.revision
            assert member.client.kv.Range(get, **as_root).kvs[0].mod_revision == revision
            lease = member.client.lease.LeaseGrant(etcd.LeaseGrantRequest(TTL=99), **as_root).ID
            request = etcd.LeaseTimeToLiveRequest(ID=lease, keys=True)
            assert member.client.lease.LeaseTimeToLive(request, **as_root).grantedTTL == 99
            for call, request in (member.client.kv.Put, put), (member.client.kv.Range, get):
                with refused(StatusCode.INVALID_ARGUMENT, "etcdserver: user name is empty"):
                    call(request)

    use_everywhere()
    Etcdctl(leader.url, background)("--user=root:first", "move-leader", f"{third.id:x}")
    use_everywhere()
    change = etcd.AuthUserChangePasswordRequest(name="root", password="second")
    auth.UserChangePassword(change, **as_root)
    for member in steady.members:
        for call, request in (member.client.kv.Range, get), (member.client.kv.Put, put):
            with refused(StatusCode.UNAUTHENTICATED):
                call(request, **as_root)


def test_a_member_that_is_cut_off_refuses_what_needs_a_leader(cluster):
    _, alone, _ = cluster.roles()
    alone.patient.put(b"k", b"old")
    client = alone.client
    plain, demanding = client.watch_stream(), client.watch_stream(**HAS_LEADER)
    for stream in plain, demanding:
        stream.attach(b"k")
    native_watch = Follower(client, EVERYTHING).attach()
    leader = cluster.isolate(alone)
    written = leader.patient.put(b"k", b"new")
    with refused(*errors.NO_LEADER):
        demanding.read()
    with refused(*errors.NO_LEADER):
        native_watch.read_through(written)

    put = client.kv.Put.future(etcd.PutRequest(key=b"refused"))
    get = client.kv.Range.future(etcd.RangeRequest(key=b"k"))
    with refused(*errors.NO_LEADER):
        put.result()
    with refused(StatusCode.UNAVAILABLE):
        get.result()
    assert client.get(b"k", serializable=True) == b"old"
    assert client.status().errors == ["etcdserver: no leader"]
    paths = ["/health", "/readyz", "/health?serializable=true", "/livez"]
    assert [web.fetch(alone.port, path).status for path in paths] == [503, 503, 200, 200]

    cluster.network.heal()
    assert plain.read_events(1)[0].kv.value == b"new"
    alone.patient.put(b"afterwards")
    assert alone.patient.get(b"refused") is None
    wait_until(lambda: web.fetch(alone.port, "/health").status == 200, "health")


@pytest.mark.parametrize("through", ["leader", "follower"])
def test_a_write_of_unknown_outcome_says_so_and_happens_at_most_once(cluster, through):
    """The leader's entry gets out, but no answer gets back, so its successor commits it."""
    leader, *followers = cluster.roles()
    member = leader if through == "leader" else followers[0]
    if through == "leader":
        cluster.network.cut(followers, [leader])
    else:
        cluster.network.cut(cluster.members, [member])
    with pytest.raises(grpc.RpcError) as caught:
        member.client.put(b"k")
    cluster.network.heal()
    member.patient.put(b"afterwards")
    versions = [kv.version for kv in member.patient.range(b"k").kvs]
    if (caught.value.code(), caught.value.details()) == errors.NO_LEADER:
        assert versions == []
    else:
        assert caught.value.code() == StatusCode.UNAVAILABLE
        assert caught.value.details().startswith("etcdserver: request timed out")
        assert versions in ([], [1])


def test_all_members_restart_and_keep_what_was_answered(cluster):
    writer = cluster.members[0]
    lease = writer.patient.grant()
    for number in range(50):
        writer.patient.put(b"%d" % number, lease=lease)
    before, ids = patiently(lambda: copies.all_keys(writer.client)), cluster.listed().keys()
    for member in cluster.members:
        member.kill()
        # A member's disk says who its peers are, whatever it is told.
        member.founding = []
    cluster.start()
    for member in cluster.members:
        assert patiently(lambda: copies.all_keys(member.client)) == before
        assert len(member.patient.time_to_live(lease).keys) == 50
    assert cluster.listed().keys() == ids


def test_a_member_that_is_behind_cannot_write_past_a_new_password_or_an_alarm(steady):
    leader, behind, third = steady.roles()
    accounts = Accounts(leader)
    auth = make_stub(leader.client.channel, "etcdserverpb.Auth")

    def bearer(name):
        request = etcd.AuthenticateRequest(name=name, password=password_of(name))
        return {"metadata": [("token", auth.Authenticate(request).token)]}

    accounts.add("writer", under(b"k"))
    as_writer, as_root = bearer("writer"), bearer("root")
    put = etcd.PutRequest(key=b"k")
    revision = behind.client.kv.Put(put, **as_writer).header.revision
    steady.network.cut([leader], [behind])
    accounts.change_password("writer", "another")
    accounts.root.maintenance.Alarm(etcd.AlarmRequest(action="ACTIVATE", alarm="NOSPACE"))
    committed = accounts.root.status().raftIndex
    by_old_token = behind.client.kv.Put.future(put, **as_writer)
    past_the_alarm = behind.client.kv.Put.future(put, **as_root)
    wait_until(lambda: accounts.root.status().raftIndex > committed, "a forwarded write")
    steady.network.heal()
    with refused(StatusCode.UNAUTHENTICATED):
        by_old_token.result()
    with refused(*errors.NO_SPACE):
        past_the_alarm.result()
    assert third.client.kv.Range(etcd.RangeRequest(key=b"k"), **as_root).header.revision == revision
