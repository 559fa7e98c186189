"""A watch that is dropped as soon as it is made, as when a client reconnects in a hurry."""

from harness.model import tree


def test_cancelling_a_call_that_has_not_left_the_client_spares_the_connection(client):
    """gRPC's C core then resets a stream that it never opened. etcd lets that pass."""
    stream = client.watch_stream()
    stream.attach(b"/k")
    for _ in range(200):
        calls = [client.native_watch(tree(b"/t"), mode="LATEST") for _ in range(10)]
        for call in reversed(calls):
            call.cancel()
        revision = client.put(b"/k")
        assert stream.read_events(1)[0].kv.mod_revision == revision
