"""Streams and waiting writes, when what they rested on is taken away."""

import grpc
import pytest
from harness import ops, web
from harness.auth import BAD_TOKEN, DENIED, NO_USER, READ, Accounts, cancel_reason, under
from harness.client import SMALL_WINDOW, refused
from harness.protos import election, etcd, lock, native
from harness.settings import KIB, wait_until

MINE = under(b"/a/")
PREFIX = {"prefix": b"/a/"}
SYNC = {"mode": "SYNC", "ack_timeout_ms": 60_000}


def ending_of(call):
    """Reads a stream to its end, and gives the responses and the error."""
    responses = []
    with pytest.raises(grpc.RpcError) as caught:
        responses.extend(call)
    return responses, (caught.value.code(), caught.value.details())


def attach_sync(client, selector=PREFIX):
    call = client.native_watch(selector, **SYNC)
    session = next(call).session
    assert next(call).type == native.WatchResponse.SYNCED
    return call, session


def create_observer(client, name="o", selector=PREFIX):
    client.observers.Create(native.CreateObserverRequest(name=name, selectors=[selector]))


@pytest.mark.parametrize("then_write", [True, False])
@pytest.mark.parametrize("cause", ["permission", "role", "user", "password", "enable"])
def test_every_stream_ends_and_hears_of_nothing_later(server, cause, then_write):
    accounts = Accounts(server, enable=cause != "enable")
    accounts.add("alice", MINE)
    alice = accounts.nobody if cause == "enable" else accounts.sign_in("alice")
    create_observer(alice, selector={"key": b"/a/later"})
    alice.elections.Campaign(election.CampaignRequest(name=b"/a/vote", lease=alice.grant()))
    calls = [
        alice.native_watch(PREFIX),
        alice.native_watch(PREFIX, mode="LATEST", interval_ms=1),
        alice.native_watch({"key": b"/a/later"}, **SYNC),
        alice.observers.Work(native.WorkRequest(name="o")),
        alice.elections.Observe(election.LeaderRequest(name=b"/a/vote")),
    ]
    for call in calls:
        next(call)
    waiter = alice.locks.Lock.future(lock.LockRequest(name=b"/a/vote", lease=alice.grant()))
    wait_until(lambda: alice.range(b"/a/vote/", b"/a/vote0").count == 2, "the lock's queue")
    stream = alice.watch_stream()
    watch = stream.attach(b"/a/later")

    delete_role = etcd.AuthRoleDeleteRequest(role="alice")
    take_away, error = {
        "permission": (lambda: accounts.revoke("alice", MINE), DENIED),
        "role": (lambda: accounts.root.auth.RoleDelete(delete_role), DENIED),
        "user": (lambda: accounts.delete("alice"), BAD_TOKEN),
        "password": (lambda: accounts.change_password("alice", "new"), BAD_TOKEN),
        "enable": (accounts.enable, NO_USER),
    }[cause]
    take_away()
    if then_write:
        leader = accounts.root.elections.Leader(election.LeaderRequest(name=b"/a/vote")).kv
        writes = [ops.put(b"/a/later", b"too late"), ops.put(leader.key, b"too late")]
        # Its session outlives a password, so this write's reply may wait for the deadline.
        writing = accounts.root.kv.Txn.future(etcd.TxnRequest(success=writes))

    for call in calls:
        responses, ending = ending_of(call)
        assert ending == error and "too late" not in str(responses)
    with refused(*error):
        waiter.result()
    last = stream.read()
    assert (last.watch_id, last.canceled, last.cancel_reason) == (watch, True, cancel_reason(error))
    wait_until(lambda: accounts.root.range(b"/a/vote/", b"/a/vote0").count == 1, "it to leave")
    if then_write and cause != "password":
        assert writing.result().succeeded


def test_one_key_is_no_permission_for_all_that_follow_it(accounts):
    stream = accounts.user("reader", {"key": b"a"}).watch_stream()
    stream.create(b"a", ops.ALL)
    assert stream.read().cancel_reason == cancel_reason(DENIED)


def test_only_the_watches_that_rested_on_it_end(accounts):
    alice = accounts.user("alice", MINE, under(b"/b/"))
    stream = alice.watch_stream()
    lost, kept = stream.attach(b"/a/k"), stream.attach(b"/b/k")
    other, _ = attach_sync(alice, {"key": b"/b/j"})
    accounts.revoke("alice", MINE)
    accounts.root.txn(ops.put(b"/a/k"), ops.put(b"/b/k"))
    heard = {r.watch_id: (r.canceled, len(r.events)) for r in (stream.read(), stream.read())}
    assert heard == {lost: (True, 0), kept: (False, 1)}
    writing = accounts.root.kv.Put.future(etcd.PutRequest(key=b"/b/j"))
    hold = next(event.hold for response in other for event in response.events)
    alice.native.Acknowledge(native.AcknowledgeRequest(hold=hold))
    writing.result()


def test_a_watcher_that_is_behind_gets_nothing_from_after_the_revocation(accounts):
    alice = accounts.user("alice", MINE, options=SMALL_WINDOW)
    stream = alice.watch_stream()
    stream.attach(b"/a/k")
    call = alice.native_watch(PREFIX)
    next(call)
    for _ in range(16):
        last_allowed = accounts.root.put(b"/a/k", bytes(512 * KIB))
    accounts.revoke("alice", MINE)
    accounts.root.put(b"/a/k")
    responses, ending = ending_of(call)
    while not (response := stream.read()).canceled:
        responses.append(response)
    assert ending == DENIED and response.cancel_reason == cancel_reason(DENIED)
    assert max(ops.revisions(e for r in responses for e in r.events)) <= last_allowed


def test_a_write_that_waited_behind_a_hold_is_checked_when_its_turn_comes(accounts):
    alice, root = accounts.user("alice", MINE), accounts.root
    call, session = attach_sync(root)
    first = alice.kv.Put.future(etcd.PutRequest(key=b"/a/k", value=b"first"))
    next(call)
    index = root.status().raftIndex
    second = alice.kv.Put.future(etcd.PutRequest(key=b"/a/k", value=b"second"))
    wait_until(lambda: root.status().raftIndex > index, "the second write to be in the log")
    accounts.revoke("alice", MINE)
    root.native.Detach(native.DetachRequest(session=session))
    first.result()
    with refused(*DENIED):
        second.result()
    accounts.restart(kill=True)
    assert accounts.root.get(b"/a/k") == b"first"


def test_holding_up_writes_or_taking_work_needs_write_permission(accounts):
    alice, reader = accounts.user("alice", MINE), accounts.user("reader", under(b"/a/", READ))
    create_observer(alice)
    create_observer(accounts.root, "wider", {"prefix": b"/"})
    for forbidden in [
        lambda: attach_sync(reader),
        lambda: create_observer(reader, "p"),
        lambda: next(reader.observers.Work(native.WorkRequest(name="o"))),
        lambda: reader.observers.Delete(native.DeleteObserverRequest(name="o")),
        lambda: next(alice.observers.Work(native.WorkRequest(name="wider"))),
    ]:
        with refused(*DENIED):
            forbidden()
    for client, names in (reader, []), (alice, ["o"]), (accounts.root, ["o", "wider"]):
        listed = client.observers.List(native.ListObserversRequest()).observers
        assert [each.name for each in listed] == names
    assert b"wider" not in web.fetch(accounts.server.port, "/metrics").body


def test_a_session_is_its_users_alone_even_with_the_same_permissions(accounts):
    alice, bob = accounts.user("alice", MINE), accounts.user("bob", MINE)
    call, session = attach_sync(alice)
    writing = bob.kv.Put.future(etcd.PutRequest(key=b"/a/k"))
    hold = next(call).events[0].hold

    def own_write(client):
        metadata = [*client.metadata, ("watchkv-hold", hold)]
        client.kv.Put(etcd.PutRequest(key=b"/a/k", value=b"own"), metadata=metadata)

    outside = native.AcknowledgeRequest(hold=hold, txn={"success": [ops.put(b"/b/k")]})
    for forbidden in [
        lambda: own_write(bob),
        lambda: bob.native.Acknowledge(native.AcknowledgeRequest(hold=hold)),
        lambda: bob.native.KeepAlive(native.KeepAliveRequest(session=session)),
        lambda: bob.native.Detach(native.DetachRequest(session=session)),
        lambda: next(bob.native_watch(PREFIX, replaces_session=session, **SYNC)),
        lambda: alice.native.Acknowledge(outside),
    ]:
        with refused(*DENIED):
            forbidden()
    assert not writing.done()
    again = accounts.sign_in("alice")
    own_write(again)
    again.native.Acknowledge(native.AcknowledgeRequest(hold=hold))
    writing.result()


def test_a_worker_writes_only_what_it_may_and_lends_nobody_its_token(accounts):
    alice, eve = accounts.user("alice", MINE), accounts.user("eve", {"key": b"/a/k", "permType": 2})
    create_observer(alice)
    alice.put(b"/a/k")
    call = alice.observers.Work(native.WorkRequest(name="o"))
    work = next(work for response in call for work in response.work)
    with refused(*DENIED):
        metadata = [*eve.metadata, ("watchkv-hold", work.hold)]
        eve.kv.Put(etcd.PutRequest(key=b"/a/k"), metadata=metadata)
    completion = {"claim": work.claim, "txn": {"success": [ops.put(b"/b/k")]}}
    [result] = alice.observers.Complete(native.CompleteRequest(completions=[completion])).results
    assert (result.outcome, result.error) == (native.CompleteResponse.FAILED, DENIED[1])
    assert accounts.root.get(b"/b/k") is None


def test_a_corrupt_alarm_lets_a_bare_acknowledgement_through(accounts):
    root = accounts.root
    call, _ = attach_sync(root)
    writing = root.kv.Put.future(etcd.PutRequest(key=b"/a/k"))
    hold = next(call).events[0].hold
    root.maintenance.Alarm(etcd.AlarmRequest(action="ACTIVATE", alarm="CORRUPT"))
    with refused(grpc.StatusCode.DATA_LOSS):
        txn = {"success": [ops.delete(b"k")]}
        root.native.Acknowledge(native.AcknowledgeRequest(hold=hold, txn=txn))
    root.native.Acknowledge(native.AcknowledgeRequest(hold=hold))
    writing.result()
