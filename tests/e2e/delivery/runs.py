"""What the three model tests share: their servers, and their loop of random steps."""

import collections
import random

import pytest
from harness.model import Model
from harness.ops import ALL
from harness.servers import SEVERAL_THREADS
from harness.settings import seeds

from .writes import REVOKE, grant

each_seed_and_server = pytest.mark.parametrize(
    "seed, flags",
    [
        pytest.param(seed, flags, id=f"{name}-{seed}")
        for seed in seeds(2)
        for name, flags in [("usual", []), ("threads", [SEVERAL_THREADS, "--cache-bytes=64"])]
    ],
)


class Run:
    """Takes random steps. A subclass names its methods and their weights in STEPS."""

    STEPS = {}

    def __init__(self, server, seed):
        self.server = server
        self.client = server.connect()
        grant(self.client)
        self.random = random.Random(f"{seed} {server.flags}")
        self.store = Model()
        self.compacted = 0
        # How often each case came up, so that a test can tell that it was reached.
        self.seen = collections.Counter()

    def take(self, count):
        for number in range(count):
            [name] = self.random.choices([*self.STEPS], [*self.STEPS.values()])
            # pytest shows this if the test fails.
            print(f"step {number}: {name} at revision {self.store.revision}")
            getattr(self, name)()
            self.after_step()
        self.finish()
        self.check_store()
        print(self.seen)
        return self.seen

    def submit(self, write):
        """Makes the write to the server and to the model."""
        raise NotImplementedError

    def revoke(self):
        self.submit(REVOKE)
        grant(self.client)

    def after_step(self):
        pass

    def finish(self):
        pass

    def check_store(self):
        response = self.client.range(ALL, ALL)
        assert response.header.revision == self.store.revision
        assert {kv.key: kv for kv in response.kvs} == self.store.current

    def compact(self):
        if self.compacted < self.store.revision:
            oldest = max(self.compacted + 1, self.store.revision - 5)
            self.compacted = self.random.randint(oldest, self.store.revision)
            self.client.compact(self.compacted, physical=self.random.random() < 0.5)

    def restart(self):
        self.client = self.server.restart(kill=self.random.random() < 0.7)
        self.check_store()
