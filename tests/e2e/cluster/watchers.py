"""Watchers of every kind, which go on at another member whenever their stream ends."""

import contextlib

from delivery.latest import Latest
from harness import copies, ops
from harness.client import Client
from harness.cluster import HAS_LEADER
from harness.native_watch import Follower, Response
from harness.protos import native

from .actors import Actor
from .history import Batches, Piece, Stream, packed


class Watcher(Actor):
    """It has everything up to `mark`. Each step is one call, which it also leaves at random."""

    mark = 0

    def responses(self):
        return range(self.random.randint(1, 400))

    def note(self, stream, member, events, mark, more=False):
        stream.pieces.append(Piece(packed(events), mark, more, member.name))
        self.floor.lift(mark)
        self.mark = mark


class EtcdWatcher(Watcher):
    def __init__(self, stage, name, prefix):
        super().__init__(stage, name)
        self._prefix = prefix
        self.mark = 1
        request = native.WatchRequest(selectors=[{"prefix": prefix}], prev_kv=True)
        self._stream = Stream(name, request, floor=1, start=1)
        self.history.streams.append(self._stream)

    def step(self):
        member = self.any_member()
        watch = member.client.watch_stream(**self.random.choice([{}, HAS_LEADER]))
        self.call = watch.call
        with contextlib.closing(watch):
            span = self._prefix, ops.prefix_end(self._prefix)
            watch.attach(*span, start_revision=self.mark + 1, prev_kv=True)
            for _ in self.responses():
                if self.random.random() < 0.3:
                    watch.request_progress()
                response = watch.read()
                assert not response.canceled, response
                self.note(self._stream, member, response.events, response.header.revision)


class NativeWatcher(Watcher):
    def __init__(self, stage, name, *selectors, **options):
        super().__init__(stage, name)
        self._begin = lambda client: Follower(client, *selectors, **options)
        self._follower = self._stream = None

    def step(self):
        member = self.any_member()
        if self._follower and self._follower.responses:
            self._follower.resume(member.client)
        else:
            self._first_floor = self.floor.value
            self._follower = self._begin(member.client)
        follower = self._follower
        self.call = follower.call
        for _ in self.responses():
            response = follower.read()
            if response.type == Response.SYNCED and not self._stream:
                snapshot = packed(follower.snapshot) if follower.request.snapshot else None
                self._stream = Stream(
                    self.name, follower.request, self._first_floor, follower.synced_at, snapshot
                )
                self.history.streams.append(self._stream)
            if self._stream:
                self.note(self._stream, member, response.events, response.revision, response.more)
            del follower.responses[:-1], follower.changes[:]


class LatestWatcher(Watcher):
    def __init__(self, stage, name, *selectors, **options):
        super().__init__(stage, name)
        self._begin = lambda client: Latest(client, *selectors, **options)
        self._watch = None

    def step(self):
        client = self.any_member().client
        if self._watch and self._watch.last:
            self._watch.resume(client)
        else:
            floor, self._watch = self.floor.value, self._begin(client)
            self.history.latest.append(
                Batches(self.name, self._watch.request, floor, self._watch.batches)
            )
        self.call = self._watch.call
        for _ in self.responses():
            self._watch.read()
            self.mark = self._watch.mark


class Archivist(Actor):
    """Replays the store's changes in instalments, and compacts those that nobody still needs."""

    PAUSE = 1.5

    def __init__(self, stage, watchers):
        super().__init__(stage, "the archivist")
        self._watchers = watchers
        self._archived = self._compacted = 1

    def archive(self, member):
        with contextlib.closing(Client(member.address)) as client:
            if (revision := client.revision()) > self._archived:
                self.history.changes += packed(copies.history(client, self._archived + 1, revision))
                self._archived = revision

    def step(self):
        self.archive(self.any_member())
        revision = min(self._archived, *(watcher.mark for watcher in self._watchers))
        if revision > self._compacted:
            self._compacted = revision
            self.any_member().client.compact(revision, physical=False)
