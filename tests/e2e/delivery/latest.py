"""Reads a LATEST watch, and compares its batches with a model of the store."""

from dataclasses import dataclass

from harness import ops
from harness.model import as_event, selected_by
from harness.native_watch import Response
from harness.protos import native


@dataclass
class Batch:
    """What came between two marks. With no `after`, it is a snapshot."""

    after: int | None
    through: int
    events: list


class Latest:
    """What a client knows from one latest-only watch, over any number of calls."""

    def __init__(self, client, *selectors, interval_ms=1, progress_interval_ms=10, **options):
        self.request = native.WatchRequest(
            mode="LATEST",
            selectors=selectors,
            interval_ms=interval_ms,
            progress_interval_ms=progress_interval_ms,
            **options,
        )
        self.batches = []
        self.view = {}
        self.resets = 0
        # The events since the last mark.
        self.unmarked = []
        self.mark = max(self.request.start_revision - 1, 0)
        self.in_snapshot = self.request.snapshot
        self._has_start = self.request.start_revision > 0
        self.last = None
        self._call(client)

    def _call(self, client):
        self.call = client.native.Watch(self.request)
        self._progress_due = False

    def resume(self, client, **changed):
        """Drops the call and goes on from the last cursor."""
        self.call.cancel()
        self.request.resume.CopyFrom(self.last.cursor)
        self.request.MergeFrom(native.WatchRequest(**changed))
        self._call(client)
        return self

    def read(self):
        response = self.last = next(self.call)
        if self._progress_due:
            assert (response.type, response.revision) == (Response.PROGRESS, self.mark)
            self._progress_due = False
        if response.type == Response.RESET:
            self.resets += 1
            self.in_snapshot, self.unmarked, self.view = True, [], {}
        elif response.type == Response.SNAPSHOT:
            assert self.in_snapshot, "a snapshot came with no reset"
            self.unmarked += response.events
        elif self.in_snapshot:
            assert response.type == Response.SYNCED
            self.in_snapshot, self._has_start = False, True
            self._close(None, response.revision)
        else:
            self._take_changes(response)
        return response

    def _take_changes(self, response):
        if not self._has_start:
            assert response.type == Response.SYNCED
            self.mark, self._has_start = response.revision, True
        assert response.revision >= self.mark, "a mark went back"
        self.unmarked += response.events
        if self.unmarked and response.revision < self.unmarked[0].kv.mod_revision:
            assert response.type != Response.PROGRESS, "a mark came within a batch"
            return
        self._progress_due = response.type == Response.CHANGES
        self._close(self.mark, response.revision)

    def _close(self, after, through):
        events, self.unmarked = self.unmarked, []
        assert len({event.kv.key for event in events}) == len(events), "a key came twice"
        if after is not None:
            revisions = [after + 1, *ops.revisions(events), through]
            assert not events or revisions == sorted(revisions)
        for event in events:
            self.view[event.kv.key] = event.kv
            if event.type == event.DELETE:
                del self.view[event.kv.key]
        self.batches.append(Batch(after, through, events))
        self.mark = through

    def read_through(self, revision):
        while self.in_snapshot or not self.batches or self.mark < revision:
            self.read()
        return self

    def attach(self):
        return self.read_through(0)

    def changes(self):
        """Gives the events of each batch that had any."""
        return [b.events for b in self.batches if b.events and b.after is not None]


def expected_events(store, request, batch):
    """Gives each key's newest change in the batch, measured against the mark before it."""
    if batch.after is None:
        return store.snapshot(request, batch.through)
    at_mark, newest = {}, {}
    for kv, previous in store.between(batch.after + 1, batch.through):
        at_mark.setdefault(kv.key, previous)
        newest.pop(kv.key, None)
        newest[kv.key] = kv
    selected = (kv for key, kv in newest.items() if selected_by(request, key))
    events = (as_event(request, kv, at_mark[kv.key]) for kv in selected)
    return [event for event in events if event]
