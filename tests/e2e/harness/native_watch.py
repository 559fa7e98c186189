"""Reads a watchkv.v1 watch, and checks what every such stream promises."""

from . import ops
from .protos import native

Response = native.WatchResponse


class Follower:
    """What a client knows from one watch, over any number of calls."""

    def __init__(self, client, *selectors, **options):
        self.request = native.WatchRequest(selectors=selectors, progress_interval_ms=10, **options)
        self.snapshot = []
        self.changes = []
        self.responses = []
        # The revision of the first SYNCED, and the highest one promised.
        self.synced_at = None
        self.mark = 0
        self._call(client)

    def _call(self, client):
        self.call = client.native.Watch(self.request)
        self._call_synced = False

    def resume(self, client):
        """Drops the call and goes on from the last cursor."""
        self.call.cancel()
        self.request.resume.CopyFrom(self.responses[-1].cursor)
        self._call(client)

    def read(self):
        response = next(self.call)
        assert response.cursor.store_id
        in_snapshot = response.type in (Response.SNAPSHOT, Response.RESET)
        assert response.cursor.in_snapshot == in_snapshot
        assert self._call_synced == (not in_snapshot and response.type != Response.SYNCED)
        assert not response.events or response.type in (Response.SNAPSHOT, Response.CHANGES)
        if in_snapshot:
            assert self.synced_at is None, "a snapshot came after it was through"
            self.snapshot = [] if response.type == Response.RESET else self.snapshot
            self.snapshot += response.events
        else:
            self._take_changes(response)
        self.responses.append(response)
        return response

    def _take_changes(self, response):
        if response.type == Response.SYNCED:
            self._call_synced = True
            if self.synced_at is None:
                self.synced_at = response.revision
        if response.type == Response.CHANGES:
            first, *_, last = ops.revisions(response.events) * 2
            assert first > self.mark, "an event came after a mark that covers it"
            assert response.revision < last if response.more else response.revision >= last
            self.changes += response.events
        assert response.revision >= self.mark, "a mark went back"
        self.mark = response.revision

    def attach(self):
        while not self._call_synced:
            self.read()
        return self

    def read_through(self, revision):
        while self.synced_at is None or self.mark < revision:
            self.read()
        return self
