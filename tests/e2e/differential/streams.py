"""The same watch stream on both servers."""

import collections
import contextlib
import queue
import threading
import time

import grpc

from harness import ops
from harness.protos import etcd
from harness.settings import TIMEOUT

from . import allowed

# Refused for its inverted range, and answered in order: it shows that earlier requests are done.
_FENCE = etcd.WatchCreateRequest(key=b"z", range_end=b"a")


class _Recorder:
    """Reads one stream all the time, and sorts what comes into events and answers."""

    def __init__(self, client):
        self.stream = client.watch_stream(timeout=None)
        self.events = collections.defaultdict(list)
        self.compactions = {}
        self._whole_revisions = {}
        self._inbox = queue.SimpleQueue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self):
        with contextlib.suppress(grpc.RpcError):
            for response in self.stream.call:
                self._inbox.put(response)
        self._inbox.put(None)

    def _take(self, timeout=TIMEOUT):
        response = self._inbox.get(timeout=timeout)
        assert response is not None, f"the stream ended: {self.stream.call.details()}"
        watch_id = response.watch_id
        if response.created:
            self._whole_revisions.pop(watch_id, None)
        if response.compact_revision:
            assert response.canceled
            self.compactions[watch_id] = response.compact_revision
        if response.events:
            first, *_, last = ops.revisions(response.events) * 2
            assert first > self._whole_revisions.get(watch_id, 0), "a revision was split"
            assert response.header.revision >= last or response.fragment
            if not response.fragment:
                self._whole_revisions[watch_id] = last
            self.events[watch_id] += response.events
        return response

    def ask(self, **request):
        """Gives the answers to one request: none or one."""
        self.stream.send(**request)
        self.stream.send(create_request=_FENCE)
        answers = []
        creates = 1 + ("create_request" in request)
        while creates:
            r = self._take()
            creates -= r.created
            if r.created or (r.canceled and not r.compact_revision):
                answers.append(
                    (r.watch_id, r.created, r.canceled, r.cancel_reason, r.header.revision)
                )
        return answers[:-1]

    def await_compaction(self, watch_id):
        while watch_id not in self.compactions:
            self._take()
        return self.compactions.pop(watch_id)

    def catch_up(self, revision, repeat_after=TIMEOUT):
        """Asks for progress, and reads until the answer for `revision`."""
        deadline = time.monotonic() + TIMEOUT
        while time.monotonic() < deadline:
            self.stream.request_progress()
            with contextlib.suppress(queue.Empty):
                while True:
                    r = self._take(repeat_after)
                    if (r.watch_id, r.header.revision) == (-1, revision):
                        return
        raise AssertionError(f"no progress to revision {revision}")


class StreamPair:
    def __init__(self, our_client, their_client):
        self._ours = _Recorder(our_client)
        self._theirs = _Recorder(their_client)
        self.ids = []
        self.latest_start = 0
        self.events_compared = 0
        # Never canceled, because etcd reports no progress on a stream without watches.
        self._ask(create_request=etcd.WatchCreateRequest(key=ops.ALL, range_end=ops.ALL))

    def _ask(self, **request):
        ours, theirs = self._ours.ask(**request), self._theirs.ask(**request)
        assert ours == theirs, request
        return ours

    def create(self, request, compacted):
        [(watch_id, _, was_refused, _, _)] = self._ask(create_request=request)
        if was_refused:
            return
        self.ids.append(watch_id)
        self.latest_start = max(self.latest_start, request.start_revision)
        if 0 < request.start_revision < compacted:
            assert self._ours.await_compaction(watch_id) == self._theirs.await_compaction(watch_id)
            # etcd keeps the dead watch, and reports no progress, until the client cancels it.
            self.cancel(watch_id)

    def cancel(self, watch_id):
        self._ask(cancel_request=etcd.WatchCancelRequest(watch_id=watch_id))
        if watch_id in self.ids:
            self.ids.remove(watch_id)

    def compare_events(self, current, compacted):
        """`current` must be new since the last call, and no watch may start after it."""
        self._ours.catch_up(current)
        self._theirs.catch_up(current, repeat_after=0.02)
        assert self._ours.compactions == self._theirs.compactions
        for watch_id in {*self._ours.events, *self._theirs.events}:
            ours, theirs = (side.events.pop(watch_id, []) for side in (self._ours, self._theirs))
            allowed.assert_same_events(ours, theirs, compacted, f"watch {watch_id}")
            self.events_compared += len(ours)

    def close(self):
        self._ours.stream.close()
        self._theirs.stream.close()
