"""Random writes to a small, crowded tree, and what each does to a model of the store.

A write is a RequestOp: a put, a delete, or a transaction of those, nested up to three deep.
REVOKE stands for the end of the lease that some of the puts name.
"""

from harness import ops
from harness.model import tree
from harness.protos import etcd
from test_native_watch_model import random_selector

KEYS = sorted(b"/a /a/ /a-b /a/x /a/y /a/y/z /ab /b /b/x /b/y /c /c/x /c/x/y /d".split())
VALUES = (b"", b"1", b"2")
LEASE = 7
REVOKE = etcd.RequestOp()


def value_is(key, value):
    return etcd.Compare(key=key, target="VALUE", result="EQUAL", value=value)


def exists(key):
    return etcd.Compare(key=key, target="VERSION", result="GREATER", version=0)


def txn_request(*success, **branches):
    return ops.txn(*success, **branches).request_txn


def grant(client, seconds=86_400):
    client.lease.LeaseGrant(etcd.LeaseGrantRequest(ID=LEASE, TTL=seconds))


def send(client, write, **call_options):
    """Starts the call that makes this write, and gives its future."""
    if write is REVOKE:
        return client.lease.LeaseRevoke.future(etcd.LeaseRevokeRequest(ID=LEASE))
    kind = write.WhichOneof("request")
    method = {"request_put": "Put", "request_delete_range": "DeleteRange", "request_txn": "Txn"}
    return getattr(client.kv, method[kind]).future(getattr(write, kind), **call_options)


def compares_hold(request, current):
    def holds(compare):
        kv = current.get(compare.key)
        return kv is not None and (compare.target == compare.VERSION or kv.value == compare.value)

    return all(map(holds, request.compare))


def leaves(write, current):
    """Gives the puts and deletes on the branches that the write would take now."""
    if write is REVOKE:
        return [ops.delete(key) for key, kv in sorted(current.items()) if kv.lease]
    if not write.HasField("request_txn"):
        return [write]
    request = write.request_txn
    branch = request.success if compares_hold(request, current) else request.failure
    return [leaf for op in branch for leaf in leaves(op, current)]


def span(leaf):
    """Gives the keys that a put or delete names, as (begin, end)."""
    key = leaf.request_put.key or leaf.request_delete_range.key
    return key, leaf.request_delete_range.range_end or key + b"\0"


def commit(store, write):
    """Makes the write to the model, and gives its changes."""
    pairs, leases = [], {}
    for leaf in leaves(write, store.current):
        begin, end = span(leaf)
        if leaf.HasField("request_put"):
            pairs.append((begin, leaf.request_put.value))
            leases[begin] = leaf.request_put.lease
        else:
            pairs += [(key, None) for key in sorted(store.current) if begin <= key < end]
    before = store.revision
    store.commit(pairs)
    for key, lease in leases.items():
        store.current[key].lease = lease
    return store.between(before + 1, store.revision)


class Generator:
    """Makes random writes and watch options.

    With `switch`, a transaction's two branches name the same keys unless it compares that key.
    """

    def __init__(self, random, switch=None):
        self._random = random
        self._switch = switch

    def write(self):
        if self._random.random() < 0.4:
            return self.txn()
        return self._leaf(self._some_parts(1)[0])

    def txn(self):
        return self._txn(self._some_parts(self._random.randint(1, 4)), depth=1)

    def _some_parts(self, count):
        """Gives runs of neighbouring keys that do not overlap, as no key may change twice."""
        starts = sorted(self._random.sample(range(len(KEYS)), count))
        parts = [
            KEYS[start:limit][: self._random.choice([1, 1, 1, 1, 1, 1, 3, 8])]
            for start, limit in zip(starts, [*starts[1:], len(KEYS)])
        ]
        return self._random.sample(parts, count)

    def _leaf(self, part):
        if len(part) > 1:
            return ops.delete(part[0], part[-1] + b"\0")
        if self._random.random() < 0.2:
            return ops.delete(part[0])
        lease = self._random.choice([0, 0, LEASE])
        return ops.put(part[0], self._random.choice(VALUES), lease=lease)

    def _txn(self, parts, depth, may_differ=True):
        key = self._random.choice([*KEYS, *(part[0] for part in parts * 4)])
        if may_differ and self._random.random() < 0.3:
            compare = [exists(self._switch or key)]
            cut = self._random.randint(0, len(parts))
            branches = parts[:cut], parts[cut:]
        else:
            compare = self._random.choice([[], [exists(key)], [value_is(key, b"1")]])
            branches = parts, parts
            may_differ = may_differ and not (compare and self._switch)
        success, failure = (self._branch(branch, depth, may_differ) for branch in branches)
        return ops.txn(*success, compare=compare, failure=failure)

    def _branch(self, parts, depth, may_differ):
        if depth < 3 and parts and self._random.random() < 0.3:
            return [*map(self._leaf, parts[:-2]), self._txn(parts[-2:], depth + 1, may_differ)]
        return [*map(self._leaf, parts)]

    def selectors(self):
        wide = [tree(b"/")] if self._random.random() < 0.2 else []
        count = self._random.choice([1, 2, 3])
        return wide + [random_selector(self._random, KEYS) for _ in range(count)]

    def watch_options(self):
        return {
            "snapshot": self._random.random() < 0.6,
            "filter": self._random.choice(["ALL"] * 4 + ["PUTS_ONLY", "DELETES_ONLY"]),
            "keys_only": self._random.random() < 0.15,
            "prev_kv": self._random.random() < 0.5,
            "skip_unchanged": self._random.random() < 0.3,
        }
