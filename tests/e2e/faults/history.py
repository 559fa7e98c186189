"""Seeded writes from one client, and what the store must hold at each revision."""

import random

from harness import ops


def contents(client, revision=0):
    kvs = client.range(ops.ALL, ops.ALL, revision=revision).kvs
    return {kv.key: (kv.mod_revision, kv.value) for kv in kvs}


class History:
    def __init__(self, seed):
        self._generator = random.Random(seed)
        self.states = {1: {}}
        self.events = []

    @property
    def revision(self):
        return len(self.states)

    def write(self, client):
        """Makes one revision, which is in the model even if the call fails."""
        revision, state, requests = self.revision + 1, dict(self.states[self.revision]), []
        for number in self._generator.sample(range(12), self._generator.choice([1, 1, 3])):
            key = b"/key/%d" % number
            if key in state and self._generator.random() < 0.25:
                del state[key]
                requests.append(ops.delete(key))
                self.events.append((revision, key, b""))
            else:
                value = self._generator.randbytes(self._generator.choice([10, 300, 2000]))
                state[key] = (revision, value)
                requests.append(ops.put(key, value))
                self.events.append((revision, key, value))
        self.states[revision] = state
        assert client.txn(*requests).header.revision == revision

    def retract(self):
        """Forgets the last write, which was refused."""
        self.events = [event for event in self.events if event[0] < self.revision]
        del self.states[self.revision]

    def verify(self, client, first, at_least):
        """The store must be at `at_least` or later, and right at every revision from `first`."""
        revision = client.revision()
        assert revision >= at_least, f"lost writes: at revision {revision}, not {at_least}"
        assert contents(client) == self.states[revision], f"wrong keys at revision {revision}"
        assert contents(client, first) == self.states[first], f"wrong keys at revision {first}"
        expected = [event for event in self.events if first <= event[0] <= revision]
        stream = client.watch_stream()
        stream.attach(ops.ALL, ops.ALL, start_revision=first)
        events = stream.read_events(len(expected))
        seen = [(event.kv.mod_revision, event.kv.key, event.kv.value) for event in events]
        assert seen == expected, f"wrong events from revision {first}"
        return revision
