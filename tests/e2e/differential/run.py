"""One seeded run: each step sends something to both servers and compares."""

import collections
import functools

from google.protobuf import text_format

from harness import errors, ops
from harness.protos import etcd

from . import allowed
from .generator import Generator
from .streams import StreamPair
from .transports import Gateway, over_grpc

_MAX_WATCHES_PER_STREAM = 10


def _call(transport, method, request):
    """Gives the response without the server's identity, or an error as (code, text)."""
    response = transport(method, request)
    if isinstance(response, tuple):
        return response
    allowed.settle_lease_answer(method, response)
    for field in ("cluster_id", "member_id", "raft_term"):
        assert getattr(response.header, field), f"{method} left {field} out of its header"
        response.header.ClearField(field)
    return response


def _show(message):
    if isinstance(message, tuple):
        return message
    words = text_format.MessageToString(message, as_one_line=True).split(" ")
    return " ".join(word if len(word) < 40 else f"{word[:8]}...({len(word)})" for word in words)


class Run:
    def __init__(self, server, etcd_server, seed, gateway=False):
        self._server = server
        self._ours = server.connect()
        self._theirs = etcd_server.connect()
        self._make = Generator(seed)
        self._streams = self._open_streams()
        both = (server, etcd_server) if gateway else ()
        self._gateways = [Gateway(one.port, self._make.random) for one in both]
        self.outcomes = collections.Counter()

    def _transports(self):
        """Gives ours, then etcd's."""
        clients = (self._ours, self._theirs)
        return [one.call for one in self._gateways] or [
            functools.partial(over_grpc, client) for client in clients
        ]

    def _open_streams(self):
        return [StreamPair(self._ours, self._theirs) for _ in range(2)]

    def step(self):
        make = self._make
        weighted = [
            (25, lambda: self._both("Put", make.put())),
            (25, lambda: self._both("Range", make.range())),
            (4, lambda: self._both("DeleteRange", make.delete())),
            (30, lambda: self._txn(make.txn())),
            (1, lambda: self._both("Txn", make.long_txn())),
            (3, self._grant),
            (1.5, self._revoke),
            (6, lambda: self._both(*make.lease_question())),
            (0.4, self._large_request),
            (0.5, self._bad_sort),
            (1.2, self._compact),
            (5, self._create_watch),
            (1, self._cancel_watches),
            (0.5, self.compare_events),
        ]
        weights, actions = zip(*weighted)
        make.random.choices(actions, weights)[0]()

    def _both(self, method, request, expected=None):
        """Compares our answer with etcd's, or with `expected` where etcd is not to be asked."""
        our_way, their_way = self._transports()
        theirs = expected or _call(their_way, method, request)
        ours = _call(our_way, method, request)
        failed = isinstance(theirs, tuple)
        if not failed and not isinstance(ours, tuple):
            self._make.current = theirs.header.revision
            if method == "Range":
                allowed.settle_ties(request, ours, theirs)
            elif method == "Txn":
                allowed.settle_txn_ties(request, ours, theirs)
        if ours != theirs:
            raise AssertionError(
                f"at revision {self._make.current}, compacted {self._make.compacted}\n"
                f"{method}: {_show(request)}\nwatchkv: {_show(ours)}\netcd:    {_show(theirs)}"
            )
        self.outcomes[theirs if failed else method] += 1
        return not failed

    def _txn(self, request):
        expected = None
        if allowed.overlaps(request):
            # In a branch not taken, etcd checks it without running it. Other flaws come first.
            unused = ops.txn(failure=[etcd.RequestOp(request_txn=request)]).request_txn
            verdict = over_grpc(self._theirs, "Txn", unused)
            expected = verdict if isinstance(verdict, tuple) else errors.DUPLICATE_KEY
        self._both("Txn", request, expected)

    def _grant(self):
        request = self._make.grant()
        if self._both("LeaseGrant", request):
            self._make.leases.add(request.ID)

    def _revoke(self):
        lease = self._make.lease()
        self._both("LeaseRevoke", etcd.LeaseRevokeRequest(ID=lease))
        self._make.leases.discard(lease)

    def _bad_sort(self):
        request = self._make.badly_sorted_range()
        self._both("Range", request, errors.INVALID_SORT)
        nested = ops.txn(failure=[etcd.RequestOp(request_range=request)])
        self._both("Txn", ops.txn(ops.put(b"a"), nested).request_txn, errors.INVALID_SORT)

    def _large_request(self):
        self._both(*self._make.large_request())
        # Left in place, a huge value would slow every later step.
        self._both("Put", etcd.PutRequest(key=b"a", prev_kv=True))

    def _compact(self):
        # Whether a compaction overtakes a lagging watch is a matter of timing.
        self.compare_events()
        request = self._make.compaction()
        if self._both("Compact", request):
            self._make.compacted = request.revision

    def _create_watch(self):
        stream = self._make.pick(*self._streams)
        if len(stream.ids) >= _MAX_WATCHES_PER_STREAM:
            self._cancel_watches()
        stream.create(self._make.watch(), self._make.compacted)

    def _cancel_watches(self):
        # So is whether events in flight get ahead of a cancel.
        self.compare_events()
        for stream in self._streams:
            for watch_id in [*stream.ids, 7, 999, -1]:
                if self._make.chance(0.4):
                    stream.cancel(watch_id)

    def compare_events(self):
        make = self._make
        target = max(make.current + 1, *(stream.latest_start for stream in self._streams))
        while make.current < target:
            self._both("Put", make.put(risks=()))
        for stream in self._streams:
            stream.compare_events(make.current, make.compacted)
            self.outcomes["events"] += stream.events_compared
            stream.events_compared = 0

    def compare_history(self):
        """Reads the whole store at the oldest revision kept, at the newest, and between."""
        make = self._make
        for revision in (make.compacted, make.retained_revision(), make.current):
            everything = ops.get(ops.ALL, ops.ALL, revision=revision).request_range
            assert self._both("Range", everything)
        for lease in sorted(make.leases):
            assert self._both("LeaseTimeToLive", etcd.LeaseTimeToLiveRequest(ID=lease, keys=True))

    def compare_gateway_replay(self):
        """Watches all the history that is kept, through both gateways."""
        self.compare_events()
        make = self._make
        create = etcd.WatchCreateRequest(
            key=ops.ALL, range_end=ops.ALL, start_revision=max(make.compacted, 1), prev_kv=True
        )
        ours, theirs = (one.replay(create, make.current) for one in self._gateways)
        allowed.assert_same_events(ours, theirs, make.compacted, "through the gateway")

    def restart_watchkv(self):
        self.compare_events()
        for stream in self._streams:
            stream.close()
        self._ours = self._server.restart(kill=self._make.chance(0.5))
        self._streams = self._open_streams()
        self.compare_history()
