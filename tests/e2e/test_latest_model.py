"""Latest-only watches against a model, among random writes, disconnects and restarts."""

from delivery.latest import Latest, expected_events
from delivery.runs import Run, each_seed_and_server
from delivery.writes import KEYS, VALUES, Generator, commit, send
from harness import ops
from harness.model import selected_by
from harness.native_watch import Response
from harness.settings import KIB, steps

# A few of these make a batch or a snapshot span messages.
LARGE = bytes(70 * KIB)
# A batch with many keys is found in another way than one with few.
MORE_KEYS = [key + b"/%d" % n for key in KEYS for n in range(3)]


class LatestRun(Run):
    STEPS = dict(
        write=45,
        write_large=2,
        write_many=3,
        revoke=2,
        attach=8,
        read=30,
        resume=10,
        compact=4,
        restart=0.5,
    )

    def __init__(self, server, seed):
        super().__init__(server, seed)
        self.generate = Generator(self.random)
        self.watches = []
        for _ in range(6):
            self.attach()

    def submit(self, write):
        commit(self.store, write)
        assert send(self.client, write).result().header.revision == self.store.revision

    def write(self):
        for _ in range(self.random.choice([1, 1, 2, 6])):
            self.submit(self.generate.write())

    def write_large(self):
        self.submit(ops.txn(*(ops.put(key, LARGE) for key in self.random.sample(KEYS, 6))))

    def write_many(self):
        for _ in range(2):
            keys = self.random.sample(MORE_KEYS, 25)
            self.submit(ops.txn(*(ops.put(key, self.random.choice(VALUES)) for key in keys)))

    def attach(self):
        options = self.generate.watch_options()
        if not options["snapshot"] and self.random.random() < 0.5:
            options["start_revision"] = self.random.randint(1, self.store.revision)
        interval_ms = self.random.choice([1, 2, 5, 15])
        watch = Latest(self.client, *self.generate.selectors(), interval_ms=interval_ms, **options)
        self._read(watch)
        assert watch.request.start_revision or watch.last.revision == self.store.revision
        self.watches.append(watch)
        if len(self.watches) > 10:
            self._retire(self.watches.pop(0))

    def _behind(self, watch):
        return watch.in_snapshot or watch.mark < self.store.revision

    def _read(self, watch):
        interrupted, batches = watch.in_snapshot, len(watch.batches)
        if watch.read().type == Response.RESET:
            assert interrupted or watch.mark < self.compacted, "a reset with no cause"
            self.seen["reset"] += 1
        for batch in watch.batches[batches:]:
            assert batch.through <= self.store.revision
            assert batch.events == expected_events(self.store, watch.request, batch), watch.request
            self._check_view(watch)
            self.seen["events"] += len(batch.events)
            if batch.after is not None:
                keys = [kv.key for kv, _ in self.store.between(batch.after + 1, batch.through)]
                self.seen["coalesced"] += sum(keys.count(e.kv.key) > 1 for e in batch.events)

    def _check_view(self, watch):
        request = watch.request
        filtered = request.filter or request.skip_unchanged or request.keys_only
        if (request.snapshot or watch.resets) and not filtered:
            state = self.store.state_at(watch.mark)
            assert watch.view == {k: kv for k, kv in state.items() if selected_by(request, k)}
            self.seen["views"] += 1

    def read(self):
        watch = self.random.choice(self.watches)
        for _ in range(self.random.randint(1, 12)):
            if self._behind(watch):
                self._read(watch)

    def resume(self):
        watch = self.random.choice(self.watches)
        # Given the chance, stop within a batch or a snapshot.
        for _ in range(5):
            if self._behind(watch) and not watch.unmarked:
                self._read(watch)
        self.seen["resumed midway"] += bool(watch.unmarked)
        watch.resume(self.client)

    def restart(self):
        super().restart()
        for watch in self.watches:
            watch.resume(self.client)

    def _retire(self, watch):
        while self._behind(watch):
            self._read(watch)
        watch.call.cancel()

    def finish(self):
        self.restart()
        for watch in self.watches:
            self._retire(watch)


@each_seed_and_server
def test_latest_watches_match_the_model(make_server, seed, flags):
    seen = LatestRun(make_server(*flags).start(), seed).take(steps(500))
    assert seen["coalesced"] and seen["views"] and seen["reset"]
