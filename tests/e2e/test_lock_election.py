"""etcd's Lock and Election services. They pass with --against-etcd too."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode
from harness import errors
from harness.client import refused
from harness.protos import election, etcd, lock
from harness.raw import RawConnection, frame
from harness.servers import SEVERAL_THREADS
from harness.settings import wait_until

NAME = b"/n"
# These services give every error the code UNKNOWN.
NO_LEASE = (StatusCode.UNKNOWN, errors.LEASE_NOT_FOUND[1])
NO_LEADER = (StatusCode.UNKNOWN, "election: no leader")
NOT_LEADER = (StatusCode.UNKNOWN, "election: not leader")
EXPIRED = (StatusCode.UNKNOWN, "mutex: session is expired")


def key_for(lease):
    return b"%s/%x" % (NAME, lease)


def contenders(client):
    return client.range(NAME + b"/", NAME + b"0", sort_target="CREATE", sort_order="ASCEND").kvs


def await_contenders(client, count):
    wait_until(lambda: len(contenders(client)) == count, f"{count} contenders")


def queue_up(client, method, request):
    """Gives the call's future once its key is in the queue."""
    future = method.future(request)
    wait_until(lambda: client.get(key_for(request.lease)) is not None, "the contender's key")
    return future


def acquire(client, lease=None):
    request = lock.LockRequest(name=NAME, lease=lease or client.grant())
    return queue_up(client, client.locks.Lock, request)


def release(client, key):
    return client.locks.Unlock(lock.UnlockRequest(key=key)).header.revision


def campaign(client, value, lease=None):
    request = election.CampaignRequest(name=NAME, lease=lease or client.grant(), value=value)
    return queue_up(client, client.elections.Campaign, request)


def leader_of(client):
    return client.elections.Leader(election.LeaderRequest(name=NAME)).kv


def proclaim(client, leader, value):
    return client.elections.Proclaim(election.ProclaimRequest(leader=leader, value=value))


def resign(client, leader):
    return client.elections.Resign(election.ResignRequest(leader=leader)).header.revision


@pytest.mark.parametrize("lease", [0xABC, -0xABC])
def test_a_lock_is_a_key_named_after_its_lease(client, lease):
    won = acquire(client, client.grant(lease=lease)).result()
    assert (won.key, won.header.revision) == (key_for(lease), 2)
    assert [(kv.key, kv.value, kv.lease) for kv in contenders(client)] == [(won.key, b"", lease)]
    assert acquire(client, lease).result().key == won.key
    assert release(client, won.key) == 3 == release(client, won.key)


def test_a_lock_without_a_lease_gets_one_of_a_minute(client):
    key = client.locks.Lock(lock.LockRequest(name=NAME)).key
    [lease] = client.lease_ids()
    assert (key, client.time_to_live(lease).grantedTTL) == (key_for(lease), 60)


def test_a_lock_goes_to_waiters_in_the_order_they_came(client):
    calls = [acquire(client, client.grant(lease=lease)) for lease in (5, 3, 4, 1, 2)]
    for place, call in enumerate(calls):
        key = call.result().key
        assert contenders(client)[0].key == key
        assert not any(later.done() for later in calls[place + 1 :])
        release(client, key)


def test_names_that_share_a_beginning_are_different_locks(client):
    acquire(client).result()
    for name in (NAME + b"x", NAME[:-1] + b"m", NAME + b"0"):
        assert client.locks.Lock(lock.LockRequest(name=name)).key.startswith(name + b"/")


def test_a_waiter_that_gives_up_leaves_the_queue_and_lets_nobody_in(client):
    holder, quitter, patient = acquire(client), acquire(client), acquire(client)
    quitter.cancel()
    await_contenders(client, 2)
    client.compact(client.put(b"other"))
    assert not patient.done()
    released_at = release(client, holder.result().key)
    assert patient.result().header.revision >= released_at


def test_a_waiter_whose_connection_closes_leaves_the_queue(server, client):
    acquire(client).result()
    other = server.connect()
    waiter = acquire(other)
    other.close()
    await_contenders(client, 1)
    assert waiter.exception()


def test_a_holder_that_asks_again_and_gives_up_keeps_the_lock(server, client):
    lease = client.grant()
    key = acquire(client, lease).result().key
    raw = RawConnection(server.port)
    again = frame(lock.LockRequest(name=NAME, lease=lease))
    for _ in range(20):
        raw.h2.reset_stream(raw.call("/v3lockpb.Lock/Lock", again).id)
        put = raw.call("/etcdserverpb.KV/Put", frame(etcd.PutRequest(key=b"k")))
        assert raw.status(put)[0] == 0
    assert [(kv.key, kv.create_revision) for kv in contenders(client)] == [(key, 2)]


def test_the_holders_expiry_passes_the_lock_on(client):
    holder = acquire(client, client.grant(2)).result()
    key = acquire(client).result().key
    assert [kv.key for kv in contenders(client)] == [key] != [holder.key]


def test_a_waiter_whose_lease_ends_does_not_get_the_lock(client):
    holder, lease = acquire(client), client.grant()
    waiter = acquire(client, lease)
    client.revoke(lease)
    release(client, holder.result().key)
    with refused(*EXPIRED):
        waiter.result()


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_a_lock_keeps_a_counter_exact(server, client):
    def add(_):
        own = server.connect()
        request = lock.LockRequest(name=NAME, lease=own.grant())
        for _ in range(20):
            key = own.locks.Lock(request).key
            own.put(b"count", b"%d" % (int(own.get(b"count") or 0) + 1))
            release(own, key)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(8)))
    assert client.get(b"count") == b"160"


def test_a_lock_is_still_held_after_a_kill(server, client):
    key = acquire(client).result().key
    client = server.restart(kill=True)
    waiter = acquire(client)
    assert contenders(client)[0].key == key and not waiter.done()
    assert release(client, key) <= waiter.result().header.revision


def test_etcdctl_lock_and_the_service_share_a_queue(client, etcdctl):
    first = acquire(client).result()
    second = etcdctl.start("lock", NAME)
    await_contenders(client, 2)
    third = acquire(client)
    assert not second.lines()
    release(client, first.key)
    assert second.wait_for_lines(1)[0] == contenders(client)[0].key
    assert not third.done()
    assert second.end(signal.SIGINT) == 0
    assert third.result().key == contenders(client)[0].key


def test_bad_requests(client):
    with refused(*NO_LEASE):
        client.locks.Lock(lock.LockRequest(name=NAME, lease=404))
    with refused(*NO_LEASE):
        client.elections.Campaign(election.CampaignRequest(name=NAME, lease=404))
    with refused(StatusCode.UNKNOWN, errors.EMPTY_KEY[1]):
        release(client, b"")
    with refused(StatusCode.UNKNOWN, '"leader" field must be provided'):
        proclaim(client, None, b"")
    with refused(StatusCode.UNKNOWN, '"leader" field must be provided'):
        resign(client, None)
    with refused(*NO_LEADER):
        leader_of(client)
    assert client.revision() == 1


def test_a_leader_proclaims_until_it_resigns(client):
    lease = client.grant()
    first = campaign(client, b"one", lease).result().leader
    assert first == election.LeaderKey(name=NAME, key=key_for(lease), rev=2, lease=lease)
    second = campaign(client, b"two")
    assert proclaim(client, first, b"uno").header.revision == 4
    assert leader_of(client) == client.range(first.key).kvs[0]
    assert (leader_of(client).value, leader_of(client).lease) == (b"uno", lease)
    assert not second.done()
    assert resign(client, first) == 5
    assert (second.result().leader.rev, leader_of(client).value) == (3, b"two")
    with refused(*NOT_LEADER):
        proclaim(client, first, b"late")


def test_an_old_term_cannot_act_on_a_new_one_with_the_same_key(client):
    lease = client.grant()
    old = campaign(client, b"old", lease).result().leader
    resign(client, old)
    new = campaign(client, b"new", lease).result().leader
    assert new.key == old.key
    with refused(*NOT_LEADER):
        proclaim(client, old, b"late")
    assert resign(client, old) == new.rev
    assert leader_of(client).value == b"new"


def test_campaigning_again_keeps_the_term_and_changes_only_a_new_value(client):
    lease = client.grant()
    terms = [campaign(client, value, lease).result().leader for value in (b"a", b"a", b"b")]
    assert terms[0] == terms[1] == terms[2]
    assert (leader_of(client).value, client.revision()) == (b"b", 3)


def test_an_observer_hears_each_leader_and_each_proclamation(client):
    first = campaign(client, b"one").result().leader
    observed = client.elections.Observe(election.LeaderRequest(name=NAME))
    assert next(observed).kv.value == b"one"
    second = campaign(client, b"two")
    for value in (b"uno", b"uno", b"eins"):
        proclaim(client, first, value)
    assert [next(observed).kv.value for _ in range(3)] == [b"uno", b"uno", b"eins"]
    client.revoke(first.lease)
    assert next(observed).kv.value == b"two"
    resign(client, second.result().leader)
    third = campaign(client, b"three").result().leader
    heard = next(observed)
    assert (heard.kv, heard.header.revision) == (client.range(third.key).kvs[0], third.rev)


def test_etcdctl_elect_and_the_service_share_an_election(client, etcdctl):
    listener = etcdctl.start("elect", "--listen", NAME)
    first = etcdctl.start("elect", NAME, "from etcdctl")
    assert first.wait_for_lines(2) == [leader_of(client).key, b"from etcdctl"]
    listener.wait_for_lines(2)
    second = campaign(client, b"from the service")
    assert not second.done()
    assert first.end(signal.SIGINT) == 0
    key = second.result().leader.key
    assert listener.wait_for_lines(4) == [*first.lines(), key, b"from the service"]


def test_a_call_given_up_does_not_take_away_what_its_retry_won(server, client):
    raw = RawConnection(server.port)
    for _ in range(30):
        request = frame(lock.LockRequest(name=NAME, lease=(lease := client.grant())))
        raw.h2.reset_stream(raw.call("/v3lockpb.Lock/Lock", request).id)
        assert raw.status(raw.call("/v3lockpb.Lock/Lock", request))[0] == 0
        put = raw.call("/etcdserverpb.KV/Put", frame(etcd.PutRequest(key=b"k")))
        assert raw.status(put)[0] == 0
        assert [kv.key for kv in contenders(client)] == [key_for(lease)]
        release(client, key_for(lease))
