"""Uses Python's etcd3 as an application would. test_real_clients.py runs it, with the port.

It has a process to itself, so that it meets the server with none of our code loaded.
"""

import queue
import sys

import etcd3
import etcd3.events
import etcd3.exceptions

client = etcd3.client("127.0.0.1", int(sys.argv[1]), grpc_options=[("grpc.enable_http_proxy", 0)])

events, cancel = client.watch_prefix("/app/", prev_kv=True)
client.put("/app/b", "1")
assert client.put("/app/b", "2", prev_kv=True).prev_kv.value == b"1"
value, meta = client.get("/app/b")
assert (value, meta.version, meta.create_revision, meta.mod_revision) == (b"2", 2, 2, 3)
assert client.get("/missing") == (None, None)

assert client.put_if_not_exists("/app/a", "3")
assert not client.put_if_not_exists("/app/a", "4")
assert not client.replace("/app/a", "wrong", "5")
succeeded, responses = client.transaction(
    compare=[client.transactions.value("/app/a") == "3", client.transactions.version("/x") == 0],
    success=[client.transactions.put("/x", "y"), client.transactions.get("/x")],
    failure=[],
)
assert succeeded and responses[1][0][0] == b"y"
assert [value for value, _ in client.get_prefix("/app/", sort_order="descend")] == [b"2", b"3"]
assert client.delete_prefix("/app/").deleted == 2

seen = [next(events) for _ in range(5)]
assert [(isinstance(e, etcd3.events.PutEvent), e.key, e.value, e.prev_value) for e in seen] == [
    (True, b"/app/b", b"1", b""),
    (True, b"/app/b", b"2", b"1"),
    (True, b"/app/a", b"3", b""),
    (False, b"/app/a", b"", b"3"),
    (False, b"/app/b", b"", b"2"),
]
cancel()

client.compact(5, physical=True)
replies = queue.SimpleQueue()
client.add_watch_callback("/x", replies.put, start_revision=5)
assert replies.get().events[0].value == b"y"
client.add_watch_callback("/x", replies.put, start_revision=2)
error = replies.get()
assert isinstance(error, etcd3.exceptions.RevisionCompactedError), error
assert error.compacted_revision == 5
print("done")
