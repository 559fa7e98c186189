"""A client on grpcio, with stubs made from the descriptors."""

import contextlib
import functools
import queue
from types import SimpleNamespace

import grpc
import pytest
from google.protobuf import descriptor_pb2

from . import ops
from .protos import etcd, message_class, native, pool
from .settings import BEYOND_RECENT_BYTES, LONG_TTL, MIB, TIMEOUT

_CHANNEL_OPTIONS = {
    "grpc.enable_http_proxy": 0,
    "grpc.enable_retries": 0,
    "grpc.max_receive_message_length": -1,
    # Otherwise clients of one address share a connection.
    "grpc.use_local_subchannel_pool": 1,
}

# A client with these takes in little more than it is asked to read, so the server feels the stall.
SMALL_WINDOW = {"grpc.http2.bdp_probe": 0}


def make_stub(channel, service_name):
    """Gives an object with a callable per method. Calls have a deadline unless told otherwise."""
    service = pool.FindServiceByName(service_name)
    description = descriptor_pb2.ServiceDescriptorProto()
    service.CopyToProto(description)
    stub = SimpleNamespace()
    for method, shape in zip(service.methods, description.method):
        sides = (shape.client_streaming, shape.server_streaming)
        make_call = getattr(channel, "_".join("stream" if side else "unary" for side in sides))
        call = make_call(
            f"/{service_name}/{method.name}",
            request_serializer=lambda request: request.SerializeToString(),
            response_deserializer=message_class(method.output_type).FromString,
        )
        with_deadline = functools.partial(call, timeout=TIMEOUT)
        if hasattr(call, "future"):
            with_deadline.future = functools.partial(call.future, timeout=TIMEOUT)
        setattr(stub, method.name, with_deadline)
    return stub


@contextlib.contextmanager
def refused(code, text=None):
    """Asserts that the block fails with this gRPC status and, if given, exactly this text."""
    with pytest.raises(grpc.RpcError) as caught:
        yield caught
    assert caught.value.code() == code, caught.value.details()
    if text is not None:
        assert caught.value.details() == text


class WatchStream:
    """One call of etcd's Watch. Nothing is read until the test asks."""

    def __init__(self, stub, **call_options):
        self._requests = queue.SimpleQueue()
        self.call = stub.Watch(iter(self._requests.get, None), **call_options)

    def send(self, **request):
        self._requests.put(etcd.WatchRequest(**request))

    def create(self, key, end=b"", **options):
        self.send(create_request=etcd.WatchCreateRequest(key=key, range_end=end, **options))

    def attach(self, key, end=b"", **options):
        """Creates a watch on a stream that has nothing else to say, and gives its id."""
        self.create(key, end, **options)
        response = self.read()
        assert response.created and not response.canceled, response
        return response.watch_id

    def cancel(self, watch_id):
        self.send(cancel_request=etcd.WatchCancelRequest(watch_id=watch_id))

    def request_progress(self):
        self.send(progress_request=etcd.WatchProgressRequest())

    def read(self):
        return next(self.call)

    def read_events(self, count):
        """Reads until at least `count` events have come."""
        events = []
        while len(events) < count:
            response = self.read()
            assert not response.canceled, response
            events += response.events
        return events

    def half_close(self):
        self._requests.put(None)

    def close(self):
        self.half_close()
        self.call.cancel()


class Client:
    """One connection. Its attributes are plain stubs; the methods are shorthand."""

    def __init__(self, address, options=None, credentials=None):
        options = {**_CHANNEL_OPTIONS, **(options or {})}
        if credentials:
            self.channel = grpc.secure_channel(address, credentials, list(options.items()))
        else:
            self.channel = grpc.insecure_channel(address, list(options.items()))
        self.kv = make_stub(self.channel, "etcdserverpb.KV")
        self.lease = make_stub(self.channel, "etcdserverpb.Lease")
        self.maintenance = make_stub(self.channel, "etcdserverpb.Maintenance")
        self.cluster = make_stub(self.channel, "etcdserverpb.Cluster")
        self.locks = make_stub(self.channel, "v3lockpb.Lock")
        self.elections = make_stub(self.channel, "v3electionpb.Election")
        self.native = make_stub(self.channel, "watchkv.v1.WatchKV")
        self.observers = make_stub(self.channel, "watchkv.v1.Observers")
        self.inspect = make_stub(self.channel, "watchkv.v1.Inspect")
        self.health = make_stub(self.channel, "grpc.health.v1.Health")
        self._watch = make_stub(self.channel, "etcdserverpb.Watch")
        self._streams = []

    def put(self, key, value=b"", **options):
        """Gives the revision of the write."""
        return self.kv.Put(etcd.PutRequest(key=key, value=value, **options)).header.revision

    def put_many(self, pairs):
        """Writes (key, value) pairs in order, 128 to a revision. Values must be small."""
        puts = [ops.put(key, value) for key, value in pairs]
        for first in range(0, len(puts), 128):
            self.txn(*puts[first : first + 128])

    def push_history_to_disk(self):
        """Writes to a key of its own until earlier changes must be read from the disk."""
        for _ in range(BEYOND_RECENT_BYTES // MIB):
            revision = self.put(b"~filler", bytes(MIB))
        return revision

    def range(self, key, end=b"", **options):
        return self.kv.Range(etcd.RangeRequest(key=key, range_end=end, **options))

    def get(self, key, **options):
        """Gives the key's value, or None."""
        return next((kv.value for kv in self.range(key, **options).kvs), None)

    def delete(self, key, end=b"", **options):
        return self.kv.DeleteRange(etcd.DeleteRangeRequest(key=key, range_end=end, **options))

    def txn(self, *success, **branches):
        return self.kv.Txn(ops.txn(*success, **branches).request_txn)

    def compact(self, revision, physical=True):
        return self.kv.Compact(etcd.CompactionRequest(revision=revision, physical=physical))

    def revision(self):
        return self.range(ops.ALL, count_only=True).header.revision

    def grant(self, ttl=LONG_TTL, lease=0):
        """Gives the lease's id."""
        return self.lease.LeaseGrant(etcd.LeaseGrantRequest(TTL=ttl, ID=lease)).ID

    def revoke(self, lease):
        return self.lease.LeaseRevoke(etcd.LeaseRevokeRequest(ID=lease)).header.revision

    def renew(self, lease):
        """Gives the lease's new time to live, which is 0 if it is gone."""
        [response] = self.lease.LeaseKeepAlive(iter([etcd.LeaseKeepAliveRequest(ID=lease)]))
        return response.TTL

    def time_to_live(self, lease, keys=True):
        return self.lease.LeaseTimeToLive(etcd.LeaseTimeToLiveRequest(ID=lease, keys=keys))

    def lease_ids(self):
        return sorted(one.ID for one in self.lease.LeaseLeases(etcd.LeaseLeasesRequest()).leases)

    def status(self):
        return self.maintenance.Status(etcd.StatusRequest())

    def hash_kv(self, revision=0):
        return self.maintenance.HashKV(etcd.HashKVRequest(revision=revision))

    def watch_stream(self, **call_options):
        self._streams.append(WatchStream(self._watch, **call_options))
        return self._streams[-1]

    def native_watch(self, *selectors, **options):
        return self.native.Watch(native.WatchRequest(selectors=selectors, **options))

    def list(self, path, **options):
        return self.native.List(native.ListRequest(path=path, **options))

    def stats(self):
        return self.inspect.Stats(native.StatsRequest())

    def watchers(self, **options):
        return self.inspect.Watchers(native.WatchersRequest(**options))

    def sessions(self, **options):
        return self.inspect.Sessions(native.SessionsRequest(**options))

    def history(self, key, **options):
        return self.inspect.History(native.HistoryRequest(key=key, **options))

    def close(self):
        for stream in self._streams:
            stream.close()
        self.channel.close()
