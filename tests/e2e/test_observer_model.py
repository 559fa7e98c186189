"""Durable observers against a model, with workers that race, fail, stall and leave."""

from dataclasses import dataclass, field

from delivery import workers
from delivery.dirty import Claim, DirtyKeys, Observer
from delivery.runs import Run, each_seed_and_server
from delivery.workers import Outcome, Worker
from delivery.writes import Generator, send
from grpc import StatusCode
from harness import ops
from harness.protos import native
from harness.settings import steps, wait_until

NAMES = ["a", "b", "c"]


@dataclass(eq=False)
class Seat:
    """A worker, and the claims that are its own."""

    observer: Observer
    worker: Worker
    batch: int
    claims: list = field(default_factory=list)


class ObserverRun(Run):
    STEPS = dict(
        write=25,
        revoke=2,
        complete=30,
        complete_old_claim=12,
        fail=0.7,
        join=5,
        leave=3,
        lapse=0.5,
        create=4,
        delete=0.7,
        compact=2,
        restart=0.5,
    )

    def __init__(self, server, seed):
        super().__init__(server, seed)
        self.generate = Generator(self.random)
        self.model = DirtyKeys(self.store)
        self.seats = []
        # Claims that are over, which a stalled or repeating worker may still send.
        self.old_claims = []
        self.settled_at = 0
        self.create()

    def create(self):
        name = self.random.choice(NAMES)
        if name not in self.model.observers:
            selectors, backfill = self.generate.selectors(), self.random.random() < 0.5
            request = native.CreateObserverRequest(
                name=name, selectors=selectors, backfill=backfill
            )
            assert self.client.observers.Create(request).revision == self.store.revision
            self.model.create(request)

    def _some_observer(self):
        return self.random.choice([*self.model.observers.values()])

    def _seats_of(self, observer):
        return [seat for seat in self.seats if seat.observer == observer]

    def delete(self):
        if len(self.model.observers) > 1:
            observer = self.model.observers.pop(self._some_observer().request.name)
            workers.delete(self.client, observer.request.name)
            for seat in self._seats_of(observer):
                assert seat.worker.ending()[0] == StatusCode.NOT_FOUND
                self._vacate(seat)

    def write(self):
        self.submit(self.generate.write())

    def submit(self, op):
        self.model.write(op)
        assert send(self.client, op).result().header.revision == self.store.revision

    def _join(self, observer, **options):
        batch = self.random.choice([1, 2, 5])
        worker = Worker(self.client, observer.request.name, batch=batch, **options)
        self.seats.append(Seat(observer, worker, batch))
        return self.seats[-1]

    def join(self):
        observer = self._some_observer()
        if len(self._seats_of(observer)) < 3:
            self._join(observer)

    def _vacate(self, seat):
        self.seats.remove(seat)
        self.old_claims += seat.claims

    def leave(self):
        if self.seats:
            seat = self.random.choice(self.seats)
            seat.worker.leave()
            self._vacate(seat)

    def lapse(self):
        observer = self._some_observer()
        if len(observer.dirty) > sum(seat.batch for seat in self._seats_of(observer)):
            seat = self._join(observer, claim_timeout_ms=100)
            assert seat.worker.ending()[0] == StatusCode.ABORTED
            self._take_arrivals(seat)
            self._vacate(seat)
            self.seen["lapsed"] += 1

    def restart(self):
        super().restart()
        for seat in [*self.seats]:
            seat.worker.ending()
            self._vacate(seat)

    def _give_back(self, most):
        """Takes some claims from one worker."""
        busy = [seat for seat in self.seats if seat.claims]
        if not busy:
            return []
        seat = self.random.choice(busy)
        count = self.random.randint(1, min(most, len(seat.claims)))
        claims = self.random.sample(seat.claims, count)
        seat.claims = [claim for claim in seat.claims if claim not in claims]
        self.old_claims += claims
        return claims

    def _complete(self, claims):
        txns = [self.random.choice([self.generate.txn(), ops.txn()]) for _ in claims]
        completions = [
            native.Completion(claim=claim.work.claim, txn=op.request_txn)
            for claim, op in zip(claims, txns)
        ]
        results = workers.complete_all(self.client, completions)
        for claim, op, result in zip(claims, txns, results, strict=True):
            assert result.outcome == self.model.complete(claim, op), claim.work
            self.seen[Outcome.Outcome.Name(result.outcome)] += 1
            if result.outcome == Outcome.COMMITTED:
                assert result.txn.header.revision == self.store.revision
                self.seen["stayed dirty"] += claim.key in claim.observer.dirty
        # Whoever else has one of these keys has been beaten to it.
        for seat in self.seats:
            beaten = [claim for claim in seat.claims if not self.model.is_current(claim)]
            seat.claims = [claim for claim in seat.claims if claim not in beaten]
            self.old_claims += beaten
            self.seen["beaten"] += len(beaten)

    def complete(self):
        self._complete(self._give_back(most=5))

    def complete_old_claim(self):
        del self.old_claims[:-30]
        current = [claim for claim in self.old_claims if self.model.is_current(claim)]
        if claims := self.random.choice([current, self.old_claims]):
            self._complete([self.random.choice(claims)])

    def fail(self):
        for claim in self._give_back(most=1):
            result = workers.complete(self.client, claim.work, ops.put(b"never"), error="no luck")
            assert (result.outcome, result.error) == (Outcome.FAILED, "no luck")

    def _take_arrivals(self, seat):
        observer = seat.observer
        for work in seat.worker.arrived():
            key = work.kv.key
            assert key == work.claim.key and key in observer.dirty, "this key is clean"
            claimed = [claim.key for other in self._seats_of(observer) for claim in other.claims]
            assert key not in claimed, "two workers have this key"
            assert work.claim.revision >= self.settled_at, "this value is out of date"
            kv = self.store.state_at(work.claim.revision).get(key)
            assert work.deleted == (kv is None) and (work.deleted or work.kv == kv)
            seat.claims.append(Claim(observer, work, observer.commits[key]))
            assert len(seat.claims) <= seat.batch

    def _shared_out(self, observer):
        """Tells whether every dirty key is with a worker, or every worker is full."""
        seats = self._seats_of(observer)
        for seat in seats:
            self._take_arrivals(seat)
        claimed = sum(len(seat.claims) for seat in seats)
        return claimed == min(len(observer.dirty), sum(seat.batch for seat in seats))

    def after_step(self):
        entries = workers.listed(self.client)
        assert [*entries] == sorted(self.model.observers)
        for name, observer in self.model.observers.items():
            assert entries[name].backlog == len(observer.dirty)
            assert entries[name].selectors == observer.request.selectors
            wait_until(lambda: self._shared_out(observer), f"work for {name}")
            seats = self._seats_of(observer)
            claimed = sum(len(seat.claims) for seat in seats)
            entry = workers.await_figures(self.client, name, workers=len(seats), claimed=claimed)
            assert {failing.key for failing in entry.failing_keys} <= observer.dirty.keys()
        self.settled_at = self.store.revision

    def finish(self):
        """Whatever the model says is dirty, and nothing else, is there to be done."""
        self.restart()
        for name, observer in self.model.observers.items():
            worker = Worker(self.client, name, batch=100)
            work = worker.take(len(observer.dirty))
            assert sorted(one.kv.key for one in work) == sorted(observer.dirty)
            workers.complete_all(self.client, map(workers.completion, work))
            assert workers.listed(self.client)[name].backlog == 0


@each_seed_and_server
def test_durable_observers_match_the_model(make_server, seed, flags):
    seen = ObserverRun(make_server(*flags).start(), seed).take(steps(600))
    assert all(seen[case] for case in ["COMMITTED", "STALE", "CONFLICT", "stayed dirty"])
