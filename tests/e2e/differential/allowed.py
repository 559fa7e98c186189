"""How watchkv's answers may differ from those of etcd 3.5. Anything else fails the test.

On purpose:
- `overlaps`: etcd misses some transactions that both put and delete a key. We refuse them all.
- `assert_same_events`: we still have the previous value at the compaction revision.
- `settle_ties`: etcd leaves ties in a sort in no set order. We keep them in key order.
- The gateway's errors repeat `message` as `error`, which Patroni needs and newer etcd dropped.
- A progress request that etcd drops is answered later, so the test repeats it for etcd alone.

Not specified:
- `settle_lease_answer`: the order of leases and of their keys, and the exact time left.

As etcd 3.7 does:
- A sort option outside its enum is refused. It can crash 3.5, which is never sent one.
"""

import itertools

from harness import ops
from harness.protos import mvcc
from harness.settings import LONG_TTL

_SORT_FIELDS = {1: "version", 2: "create_revision", 3: "mod_revision", 4: "value"}
# Go sorts this many or fewer by insertion, which keeps ties in order.
_STABLE_SORT_SIZE = 12


def _writes(operation):
    """Gives the keys that an operation may put, and the deletes it may run."""
    kind = operation.WhichOneof("request")
    if kind == "request_put":
        return [operation.request_put.key], []
    if kind == "request_delete_range":
        return [], [operation.request_delete_range]
    nested = [*map(_writes, [*operation.request_txn.success, *operation.request_txn.failure])]
    return sum((puts for puts, _ in nested), []), sum((deletes for _, deletes in nested), [])


def _deletes(request, key):
    if not request.range_end:
        return key == request.key
    return request.key <= key and (request.range_end == ops.ALL or key < request.range_end)


def overlaps(txn):
    """Tells whether some path through the transaction both puts and deletes one key."""
    for branch in (txn.success, txn.failure):
        for (puts, _), (_, deletes) in itertools.permutations(map(_writes, branch), 2):
            if any(_deletes(request, key) for request in deletes for key in puts):
                return True
        if any(overlaps(op.request_txn) for op in branch if op.HasField("request_txn")):
            return True
    return False


def assert_same_events(ours, theirs, compacted, where):
    assert ops.outline(ours) == ops.outline(theirs), where
    for our_event, their_event in zip(ours, theirs):
        if our_event.kv.mod_revision == compacted and not their_event.HasField("prev_kv"):
            our_event.ClearField("prev_kv")
        assert our_event == their_event, where


def _replace_kvs(response, kvs):
    copies = [mvcc.KeyValue.FromString(kv.SerializeToString()) for kv in kvs]
    del response.kvs[:]
    response.kvs.extend(copies)


def settle_ties(request, ours, theirs):
    """Rewrites two answers to a Range so that only what the sort specifies is left."""
    field = _SORT_FIELDS.get(request.sort_target)
    if not field or theirs.count <= _STABLE_SORT_SIZE or not (ours.kvs and theirs.kvs):
        return

    def rank(kv):
        return getattr(kv, field)

    # A sort by values that were left out looks like one long tie, in both answers.
    hidden = field == "value" and request.keys_only
    for response in (ours, theirs):
        ties = [list(tie) for _, tie in itertools.groupby(response.kvs, rank)]
        if response is theirs or hidden:
            ties = [sorted(tie, key=lambda kv: kv.key) for tie in ties]
        if response.more:
            # The limit may have cut the last tie anywhere.
            ties[-1] = [mvcc.KeyValue(**{field: rank(kv)}) for kv in ties[-1]]
        _replace_kvs(response, itertools.chain(*ties))


def settle_txn_ties(request, ours, theirs):
    branch = request.success if theirs.succeeded else request.failure
    for op, our_op, their_op in zip(branch, ours.responses, theirs.responses):
        if op.HasField("request_range"):
            settle_ties(op.request_range, our_op.response_range, their_op.response_range)
        elif op.HasField("request_txn"):
            settle_txn_ties(op.request_txn, our_op.response_txn, their_op.response_txn)


def settle_lease_answer(method, response):
    if method == "LeaseLeases":
        response.leases.sort(key=lambda lease: lease.ID)
    elif method == "LeaseTimeToLive":
        response.keys.sort()
        if response.grantedTTL - LONG_TTL < response.TTL <= response.grantedTTL != 0:
            response.TTL = response.grantedTTL
