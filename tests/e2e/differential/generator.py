"""Random requests, valid and not, over few enough keys that they often collide."""

import itertools
import random

from harness import ops
from harness.protos import etcd
from harness.settings import LONG_TTL, LONGEST_TTL, MAX_REQUEST_BYTES, MIB

KEYS = [
    *(bytes(letters) for size in (1, 2) for letters in itertools.product(b"abm", repeat=size)),
    *(b"/", b"/a", b"/a/", b"/a/b", b"/a/b/c", b"/a-b", b"/a0", b"/ab", b"//"),
    *(b"\0", b"\0\0", b"a\0", b"a\xff", b"\x7f", b"\x80", b"\xff", b"\xff\xff", "é".encode()),
    b"k" * 300,
]
VALUES = [b"", b"0", b"1", b"10", b"2", b"\0", b"\x80\xff", b"v" * 200, b"w" * 5000]
INT64_MAX = 2**63 - 1
INT64_MIN = -(2**63)
LEASES = [1, 2, 3, -1, INT64_MAX, INT64_MIN]
# How far ahead a watch may start. The test writes up to there before it compares events.
FUTURE_WATCH_REACH = 4

# A transaction risks only one of these failures, since etcd 3.5 and 3.7 look for them in
# different orders. test_kv.py has the order of 3.7.
BAD_REVISION, UNKNOWN_LEASE, MISSING_KEY = RISKS = ("revision", "lease", "key")


class Generator:
    """The test keeps `current`, `compacted` and `leases` up to date, so that requests fit them."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.current = 1
        self.compacted = 0
        self.leases = set()

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice(choices)

    def key(self):
        return b"" if self.chance(0.01) else self.pick(*KEYS)

    def span(self, wide=0.5):
        """Gives a key and a range end, at times empty or inverted."""
        key = self.key()
        if not self.chance(wide):
            return key, b""
        if self.chance(0.2):
            return ops.ALL, ops.ALL
        return key, self.pick(ops.ALL, key, key + b"\0", key + b"\xff", self.key(), self.key())

    def retained_revision(self):
        oldest = max(self.compacted, 1)
        return self.pick(oldest, self.current, *[self.random.randint(oldest, self.current)] * 3)

    def any_revision(self):
        edges = (self.compacted - 1, self.compacted + 1, self.current + 1, 0, 1, -1, -2)
        if self.chance(0.5):
            return self.retained_revision()
        return self.pick(*edges, INT64_MAX, INT64_MIN)

    def range(self, risks=RISKS):
        key, end = self.span(wide=0.8)
        request = etcd.RangeRequest(
            key=key,
            range_end=end,
            limit=self.pick(0, 0, 0, 0, 1, 2, 5, 15, -1, INT64_MAX - 1),
            serializable=self.chance(0.3),
            keys_only=self.chance(0.2),
            count_only=self.chance(0.1),
        )
        if self.chance(0.4):
            risky = BAD_REVISION in risks
            request.revision = self.any_revision() if risky else self.retained_revision()
        if self.chance(0.5):
            request.sort_order = self.random.randrange(3)
            request.sort_target = self.random.randrange(5)
        for bound in ("min_mod", "max_mod", "min_create", "max_create"):
            if self.chance(0.08):
                setattr(request, f"{bound}_revision", self.any_revision())
        return request

    def badly_sorted_range(self):
        request = self.range()
        request.key = self.pick(*KEYS)
        setattr(request, self.pick("sort_order", "sort_target"), self.pick(5, 99, -1))
        return request

    def put(self, risks=RISKS):
        request = etcd.PutRequest(key=self.key(), value=self.pick(*VALUES))
        request.prev_kv = self.chance(0.4)
        if self.leases and self.chance(0.3):
            request.lease = self.pick(*sorted(self.leases))
        if UNKNOWN_LEASE in risks and self.chance(0.1):
            request.lease = self.pick(*LEASES)
            request.ignore_lease = self.chance(0.3)
        if MISSING_KEY in risks and self.chance(0.2):
            request.ignore_lease = self.chance(0.5)
            request.ignore_value = self.chance(0.7)
            if self.chance(0.8):
                request.value = b""
        return request

    def delete(self):
        key, end = self.span(wide=0.25)
        return etcd.DeleteRangeRequest(key=key, range_end=end, prev_kv=self.chance(0.5))

    def compare(self):
        key, end = self.span(wide=0.3)
        operands = [
            {"version": self.pick(0, 1, 2, 3, -1)},
            {"create_revision": self.any_revision()},
            {"mod_revision": self.any_revision()},
            {"value": self.pick(*VALUES)},
            {"lease": self.pick(0, 0, *LEASES)},
        ]
        target = self.random.randrange(len(operands))
        operand = operands[target] if self.chance(0.9) else self.pick({}, *operands)
        return etcd.Compare(
            key=key,
            range_end=end,
            target=9 if self.chance(0.03) else target,
            result=9 if self.chance(0.03) else self.random.randrange(4),
            **operand,
        )

    def txn(self, risks=None, depth=0):
        risks = risks or (self.pick(*RISKS),)

        def branch():
            return [self._operation(risks, depth) for _ in range(self.pick(0, 1, 2, 2, 3, 5))]

        compares = [self.compare() for _ in range(self.pick(0, 1, 1, 2))]
        return etcd.TxnRequest(compare=compares, success=branch(), failure=branch())

    def _operation(self, risks, depth):
        if self.chance(0.003):
            return etcd.RequestOp()
        if depth < 3 and self.chance(0.15):
            return etcd.RequestOp(request_txn=self.txn(risks, depth + 1))
        if self.chance(0.45):
            return etcd.RequestOp(request_put=self.put(risks))
        if self.chance(0.3):
            return etcd.RequestOp(request_delete_range=self.delete())
        return etcd.RequestOp(request_range=self.range(risks))

    def long_txn(self):
        """Gives a transaction at or around the limit of 128, which nested ones share."""
        outer = self.pick(0, 1, 60)
        inner = 128 - outer + self.pick(-1, 0, 1)
        field = self.pick("compare", "success", "failure")
        part = etcd.Compare(key=b"a") if field == "compare" else ops.get(b"a", count_only=True)
        request = etcd.TxnRequest(**{field: [part] * inner})
        if outer:
            padding = [ops.get(b"b", count_only=True)] * (outer - 1)
            request = ops.txn(etcd.RequestOp(request_txn=request), *padding).request_txn
        return request

    def large_request(self):
        """Gives a method and a request near a size limit.

        etcd measures the request inside its Raft envelope, so these stay 100 bytes clear.
        """
        blob = b"x" * self.pick(MAX_REQUEST_BYTES - 150, MAX_REQUEST_BYTES + 100, 2 * MIB + 100)
        return self.pick(
            ("Put", etcd.PutRequest(key=b"a", value=blob)),
            ("Txn", ops.txn(ops.put(b"a", blob)).request_txn),
            ("Txn", ops.txn(ops.get(blob)).request_txn),
            ("DeleteRange", etcd.DeleteRangeRequest(key=blob)),
            ("Range", etcd.RangeRequest(key=blob)),
        )

    def grant(self):
        """No lease runs out during a test: when it would is a matter of timing."""
        ttl = self.pick(24 * LONG_TTL, 25 * LONG_TTL, LONGEST_TTL, LONGEST_TTL + 1, INT64_MAX)
        return etcd.LeaseGrantRequest(ID=self.pick(*LEASES), TTL=ttl)

    def lease(self):
        return self.pick(0, *LEASES, *sorted(self.leases))

    def lease_question(self):
        """Gives a method and a request that change no key."""
        time_to_live = etcd.LeaseTimeToLiveRequest(ID=self.lease(), keys=self.chance(0.8))
        return self.pick(
            *[("LeaseTimeToLive", time_to_live)] * 2,
            ("LeaseKeepAlive", etcd.LeaseKeepAliveRequest(ID=self.lease())),
            ("LeaseLeases", etcd.LeaseLeasesRequest()),
        )

    def compaction(self):
        return etcd.CompactionRequest(revision=self.any_revision(), physical=self.chance(0.5))

    def watch(self):
        key, end = self.span(wide=0.7)
        start = self.pick(
            0,
            0,
            self.retained_revision(),
            self.retained_revision(),
            self.current + self.random.randint(1, FUTURE_WATCH_REACH),
            min(self.any_revision(), self.current),
        )
        return etcd.WatchCreateRequest(
            key=key,
            range_end=end,
            start_revision=start,
            filters=self.pick([], [], [], [0], [1], [0, 1], [1, 1], [7]),
            prev_kv=self.chance(0.5),
            watch_id=self.pick(0, 0, 0, self.random.randint(1, 12), -5, INT64_MAX),
            fragment=self.chance(0.2),
            progress_notify=self.chance(0.1),
        )
