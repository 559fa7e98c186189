"""Uses Python's etcd3 as an application would. Usage: etcd3_user.py PORT PART

It has a process to itself, so that it meets the server with none of our code loaded.
"""

import io
import queue
import sys

import etcd3
import etcd3.events
import etcd3.exceptions

client = etcd3.client("127.0.0.1", int(sys.argv[1]), grpc_options=[("grpc.enable_http_proxy", 0)])
txn = client.transactions


def keys():
    events, cancel = client.watch_prefix("/app/", prev_kv=True)
    client.put("/app/b", "1")
    assert client.put("/app/b", "2", prev_kv=True).prev_kv.value == b"1"
    value, meta = client.get("/app/b")
    assert (value, meta.version, meta.create_revision, meta.mod_revision) == (b"2", 2, 2, 3)
    assert client.get("/missing") == (None, None)

    assert client.put_if_not_exists("/app/a", "3")
    assert not client.put_if_not_exists("/app/a", "4")
    assert not client.replace("/app/a", "wrong", "5")
    succeeded, responses = client.transaction(
        compare=[txn.value("/app/a") == "3", txn.version("/x") == 0],
        success=[txn.put("/x", "y"), txn.get("/x")],
        failure=[],
    )
    assert succeeded and responses[1][0][0] == b"y"
    assert [value for value, _ in client.get_prefix("/app/", sort_order="descend")] == [b"2", b"3"]
    assert client.delete_prefix("/app/").deleted == 2

    seen = [next(events) for _ in range(5)]
    assert [(isinstance(e, etcd3.events.PutEvent), e.key, e.value, e.prev_value) for e in seen] == [
        (True, b"/app/b", b"1", b""),
        (True, b"/app/b", b"2", b"1"),
        (True, b"/app/a", b"3", b""),
        (False, b"/app/a", b"", b"3"),
        (False, b"/app/b", b"", b"2"),
    ]
    cancel()

    client.compact(5, physical=True)
    replies = queue.SimpleQueue()
    client.add_watch_callback("/x", replies.put, start_revision=5)
    assert replies.get().events[0].value == b"y"
    client.add_watch_callback("/x", replies.put, start_revision=2)
    error = replies.get()
    assert isinstance(error, etcd3.exceptions.RevisionCompactedError), error
    assert error.compacted_revision == 5


def leases():
    lease = client.lease(600)
    client.put("/kept", "1", lease=lease)
    assert (lease.granted_ttl, list(lease.keys)) == (600, [b"/kept"])
    assert 0 < lease.remaining_ttl <= 600
    assert [response.TTL for response in lease.refresh()] == [600]
    assert client.get("/kept")[1].lease_id == lease.id

    events, cancel = client.watch("/brief", prev_kv=True)
    client.put("/brief", "2", lease=client.lease(2))
    _, expiry = next(events), next(events)
    assert isinstance(expiry, etcd3.events.DeleteEvent) and expiry.prev_value == b"2"
    cancel()
    lease.revoke()
    assert list(client.get_all()) == [] and lease.remaining_ttl == -1


def locks():
    with client.lock("job", ttl=600) as held:
        assert held.is_acquired() and held.refresh()[0].TTL == 600
        rival = client.lock("job")
        assert not rival.is_acquired() and not rival.release()
    assert not held.is_acquired()
    assert rival.acquire() and rival.is_acquired()
    rival.lease.revoke()
    assert held.acquire() and not rival.is_acquired()


def large_values():
    """Together they are over the client's limit of 4 MiB for one message."""
    values = [bytes([number]) * 1_000_000 for number in range(6)]
    live, _ = client.watch("/big", prev_kv=True)
    for value in values:
        client.put("/big", value)
    replayed, _ = client.watch("/big", prev_kv=True, start_revision=1)
    for events in (live, replayed):
        for previous, value in zip([b"", *values], values):
            event = next(events)
            assert (event.prev_value, event.value) == (previous, value)


def maintenance():
    [member] = client.members
    status = client.status()
    assert status.leader.id == member.id and status.db_size > 0
    assert member.client_urls == [f"http://127.0.0.1:{sys.argv[1]}"]
    empty = client.hash()
    client.put("/k", "v")
    client.defragment()
    assert client.hash() != empty
    assert len(client.create_alarm()) == len(list(client.list_alarms())) == 1
    client.disarm_alarm()
    assert list(client.list_alarms()) == []
    backup = io.BytesIO()
    client.snapshot(backup)
    assert backup.tell() % 512 == 32


globals()[sys.argv[2]]()
print("done")
