"""Stand-ins for a cluster's members, all in front of one real server, that fail on demand."""

import collections
import contextlib
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

from .settings import KIB


class Relay:
    """Passes TCP on, until it is closed as a killed member is, or silent as a paused one."""

    def __init__(self, server):
        self._port = server.port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets = [self._listener]
        self.silent = False
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self._listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self._port))
                self._sockets += [near, far]
                for ends in [(near, far), (far, near)]:
                    threading.Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(64 * KIB):
                if not self.silent:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


class Front(grpc.GenericRpcHandler):
    """Passes calls on, counts them by method, and answers UNAVAILABLE when told to."""

    def __init__(self, server):
        self.calls = collections.Counter()
        self._refusals = collections.defaultdict(list)
        self._leaderless = False
        self._open = []
        self._channel = grpc.insecure_channel(server.address)
        self._server = grpc.server(ThreadPoolExecutor(16), [self])
        self.url = f"http://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def refuse(self, method, text, times=1, applied=False):
        """With `applied`, the server gets the call all the same."""
        self._refusals[method] += [(text, applied)] * times

    def lose_leader(self):
        self._leaderless = True
        for replies in self._open:
            replies.cancel()

    def service(self, call):
        return grpc.unary_stream_rpc_method_handler(lambda *both: self._answer(call.method, *both))

    def _answer(self, path, request, context):
        def refuse(text):
            context.abort(grpc.StatusCode.UNAVAILABLE, f"etcdserver: {text}")

        method = path.rpartition("/")[2]
        self.calls[method] += 1
        if self._leaderless:
            refuse("no leader")
        text, applied = self._refusals[method].pop() if self._refusals[method] else (None, True)
        if not applied:
            refuse(text)
        replies = self._channel.unary_stream(path)(request)
        self._open.append(replies)
        context.add_callback(replies.cancel)
        try:
            yield from (reply for reply in replies if not text)
        except grpc.RpcError as error:
            if not self._leaderless:
                context.abort(error.code(), error.details())
            refuse("no leader")
        if text:
            refuse(text)

    def close(self):
        self._server.stop(None).wait()
        self._channel.close()
