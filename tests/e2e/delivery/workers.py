"""Durable observers, and workers that a test drives by hand."""

import queue
import threading

import grpc
from harness.protos import native
from harness.settings import TIMEOUT, wait_until

from .writes import txn_request

Outcome = native.CompleteResponse
# Longer than any test, so that a claim lapses only where a test asks for it.
PATIENT_MS = 3_600_000


def create(client, name, *selectors, **options):
    request = native.CreateObserverRequest(name=name, selectors=selectors, **options)
    return client.observers.Create(request).revision


def delete(client, name):
    client.observers.Delete(native.DeleteObserverRequest(name=name))


def listed(client):
    """Gives List's entries by name."""
    return {o.name: o for o in client.observers.List(native.ListObserversRequest()).observers}


def await_figures(client, name, **expected):
    """Waits until List shows these figures, and gives the entry."""

    def entry_if_so():
        entry = listed(client)[name]
        return all(getattr(entry, field) == n for field, n in expected.items()) and entry

    return wait_until(entry_if_so, f"{expected} for {name}")


def completion(work, *success, error="", **branches):
    return native.Completion(claim=work.claim, txn=txn_request(*success, **branches), error=error)


def complete_all(client, completions):
    return [*client.observers.Complete(native.CompleteRequest(completions=completions)).results]


def complete(client, work, *success, **options):
    return complete_all(client, [completion(work, *success, **options)])[0]


def join(client, name, claim_timeout_ms=PATIENT_MS, **options):
    """Gives the call of a worker that has joined."""
    request = native.WorkRequest(name=name, claim_timeout_ms=claim_timeout_ms, **options)
    call = client.observers.Work(request, timeout=None)
    assert not next(call).work
    return call


class Worker:
    """Work is read as it arrives, and kept until the test takes it."""

    def __init__(self, client, name, **options):
        self._call = join(client, name, **options)
        self._arrived = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        try:
            for response in self._call:
                for work in response.work:
                    self._arrived.put(work)
        except grpc.RpcError:
            pass  # `ending` gives the status.

    def take(self, count):
        return [self._arrived.get(timeout=TIMEOUT) for _ in range(count)]

    def next(self):
        return self.take(1)[0]

    def arrived(self):
        """Takes what is there, without waiting."""
        return self.take(self._arrived.qsize())

    def ending(self):
        """Waits for the stream to end, and gives its code and text."""
        self._reader.join(TIMEOUT)
        assert not self._reader.is_alive(), "the worker's stream did not end"
        return self._call.code(), self._call.details()

    def leave(self):
        self._call.cancel()
        self.ending()
