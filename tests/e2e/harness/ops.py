"""Short ways to write the parts of etcd's requests and to read its events."""

from .protos import etcd

# As key and range_end together, every key. As range_end alone, every key from `key` on.
ALL = b"\0"


def prefix_end(prefix):
    return prefix[:-1] + bytes([prefix[-1] + 1])


def put(key, value=b"", **options):
    return etcd.RequestOp(request_put=etcd.PutRequest(key=key, value=value, **options))


def get(key, end=b"", **options):
    return etcd.RequestOp(request_range=etcd.RangeRequest(key=key, range_end=end, **options))


def delete(key, end=b"", **options):
    request = etcd.DeleteRangeRequest(key=key, range_end=end, **options)
    return etcd.RequestOp(request_delete_range=request)


def txn(*success, compare=(), failure=()):
    request = etcd.TxnRequest(compare=compare, success=success, failure=failure)
    return etcd.RequestOp(request_txn=request)


def outline(events):
    """Gives etcd's or watchkv.v1's events as ("put" or "delete", key, revision)."""
    return [(("put", "delete")[e.type], e.kv.key, e.kv.mod_revision) for e in events]


def revisions(events):
    return [event.kv.mod_revision for event in events]
