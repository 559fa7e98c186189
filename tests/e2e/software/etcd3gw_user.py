"""Uses Python's etcd3gw as an application would. Usage: etcd3gw_user.py PORT PART"""

import sys

from etcd3gw.client import Etcd3Client

# Its default prefix is /v3alpha/.
client = Etcd3Client("127.0.0.1", int(sys.argv[1]))
client.session.trust_env = False


def keys():
    assert client.create("/app/a", "1") and not client.create("/app/a", "2")
    assert client.put("/app/b", b"\0\xff")
    assert client.replace("/app/a", "1", "3") and not client.replace("/app/a", "1", "4")
    [(value, meta)] = client.get("/app/a", metadata=True)
    assert (value, meta["version"], meta["mod_revision"]) == (b"3", "2", "4")
    descending = client.get_prefix("/app/", sort_order="descend", sort_target="key")
    assert [value for value, _ in descending] == [b"\0\xff", b"3"]
    assert client.delete("/app/a") and not client.delete("/app/a")
    assert client.delete_prefix("/app/") and client.get("/app/b") == []
    [member] = client.members()
    assert member["ID"] == client.status()["leader"]


def leases():
    lease = client.lease(600)
    client.put("/kept", "1", lease=lease)
    assert 0 < lease.ttl() <= 600 and lease.refresh() == 600 and lease.keys() == [b"/kept"]
    assert lease.revoke() and client.get("/kept") == []
    assert lease.refresh() == lease.ttl() == -1

    events, cancel = client.watch_prefix("/brief/")
    client.put("/brief/k", "2", lease=client.lease(2))
    put, expiry = next(events), next(events)
    assert put["kv"]["value"] == b"2"
    assert (expiry["type"], expiry["kv"]["key"]) == ("DELETE", b"/brief/k")
    cancel()


def locks():
    rival = client.lock("job", ttl=600)
    with client.lock("job", ttl=600) as held:
        assert held.is_acquired() and held.refresh() == 600
        assert not rival.acquire() and not rival.release()
    assert rival.acquire() and not held.is_acquired()


def large_values():
    """It parses each HTTP chunk alone, so a message must be exactly one."""
    values = [bytes([number]) * 1_000_000 for number in range(6)]
    live = client.watch("/big", start_revision=2)
    for value in values:
        client.put("/big", value)
    for events, cancel in (live, client.watch("/big", start_revision=2)):
        assert [next(events)["kv"]["value"] for _ in values] == values
        cancel()


globals()[sys.argv[2]]()
print("done")
