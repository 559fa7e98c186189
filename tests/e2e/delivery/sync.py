"""A sync observer that a test drives by hand, and writes that may have to wait for one."""

from harness import ops
from harness.native_watch import Response
from harness.protos import native

from .writes import send, txn_request

# The most that the server allows. A test that is not about eviction ends long before.
PATIENT_MS = 60_000


def barrier(client):
    """Returns once the server has applied, or queued, what this connection has sent so far.

    It goes through the log and changes nothing. Any reply that was due has arrived before its own.
    """
    return send(client, ops.delete(b"~barrier")).result().header.revision


def start(client, write, **call_options):
    """Gives the future of a write that has taken its place in the log."""
    # Calls made while the channel is still connecting go out in no set order.
    barrier(client)
    future = send(client, write, **call_options)
    barrier(client)
    return future


def waiting(client, *futures):
    barrier(client)
    return not any(future.done() for future in futures)


def revision_of(future):
    return future.result().header.revision


def bearing(event):
    """Gives the call options that make a write the observer's own."""
    return {"metadata": [("watchkv-hold", event.hold)]}


class Session:
    """One attachment. It sends no heartbeat unless told to."""

    def __init__(self, client, *selectors, ack_timeout_ms=PATIENT_MS, **options):
        self.client = client
        self.request = native.WatchRequest(
            mode="SYNC", selectors=selectors, ack_timeout_ms=ack_timeout_ms, **options
        )
        self.call = client.native.Watch(self.request)
        attached = next(self.call)
        assert attached.type == Response.ATTACHED and attached.session
        self.id = attached.session
        self.timeout_ms = attached.ack_timeout_ms
        self.snapshot = []
        self.synced_at = None
        self._unread = []
        self._moved = False

    def move(self, client):
        """Goes on with the same session in a new call, which it gives."""
        self.call.cancel()
        self.request.resume.CopyFrom(self._cursor)
        self.request.replaces_session = self.id
        self.client, self.call, self._moved = client, client.native.Watch(self.request), True
        return self.call

    def _receive(self):
        response = next(self.call)
        self._cursor = response.cursor
        if self._moved:
            assert response.type == Response.SYNCED
            self._moved = False
        elif self.synced_at is not None:
            assert response.type in (Response.CHANGES, Response.PROGRESS)
            self._unread += response.events
        elif response.type == Response.SNAPSHOT:
            self.snapshot += response.events
        else:
            assert response.type == Response.SYNCED
            self.synced_at = response.revision

    def synced(self):
        while self.synced_at is None:
            self._receive()
        return self

    def events(self, count):
        while len(self._unread) < count:
            self._receive()
        taken, self._unread = self._unread[:count], self._unread[count:]
        assert all(e.hold and e.hold.isascii() and e.hold.isprintable() for e in taken)
        return taken

    def event(self):
        return self.events(1)[0]

    def rest(self):
        """Reads until the stream ends, and gives the events not yet taken."""
        try:
            while True:
                self._receive()
        except StopIteration:
            return self._unread

    def acknowledge(self, event, *success, **branches):
        txn = txn_request(*success, **branches) if success or branches else None
        return self.client.native.Acknowledge(native.AcknowledgeRequest(hold=event.hold, txn=txn))

    def write(self, event, write):
        return send(self.client, write, **bearing(event)).result()

    def keep_alive(self, **fields):
        request = native.KeepAliveRequest(session=self.id, **fields)
        return self.client.native.KeepAlive(request).remaining_ms

    def detach(self):
        self.client.native.Detach(native.DetachRequest(session=self.id))
