"""Clients that ask and never read, or begin and never finish. Each is a bare socket."""

import contextlib
import resource
import socket
import ssl
import struct

import hpack
from hyperframe.frame import DataFrame, HeadersFrame, SettingsFrame, WindowUpdateFrame

from .settings import KIB, TIMEOUT

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
RANGE = "/etcdserverpb.KV/Range"
PUT = "/etcdserverpb.KV/Put"


def grpc_bytes(path, data, calls=1, window=1 << 30, end=True):
    """A whole conversation. With a window of 0, the server may send no reply."""
    headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "127.0.0.1"}
    headers |= {"content-type": "application/grpc", "te": "trailers"}
    encoder = hpack.Encoder()
    frames = [
        SettingsFrame(0, {SettingsFrame.INITIAL_WINDOW_SIZE: window}),
        # Without it, the server's own large window would not count.
        SettingsFrame(0, flags=["ACK"]),
        WindowUpdateFrame(0, 1 << 30),
    ]
    for stream in range(1, 2 * calls, 2):
        frames.append(HeadersFrame(stream, encoder.encode(headers), flags=["END_HEADERS"]))
        frames += [DataFrame(stream, data[i : i + 16 * KIB]) for i in range(0, len(data), 16 * KIB)]
        if end:
            frames[-1].flags.add("END_STREAM")
    return PREFACE + b"".join(each.serialize() for each in frames)


def post_bytes(path, body, length=None):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length or len(body)}"
    return head.encode() + b"\r\n\r\n" + body


def start_of_message(size, sent):
    return struct.pack(">BI", 0, size) + bytes(sent)


def read_to_end(wire):
    return b"".join(iter(lambda: wire.recv(1 << 16), b""))


class Hogs(contextlib.ExitStack):
    def __init__(self, port, tls=None):
        super().__init__()
        self._tls = tls
        self._port = port
        _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))

    def add(self, data=b""):
        wire = self.enter_context(socket.socket())
        wire.settimeout(TIMEOUT)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * KIB)
        wire.connect(("127.0.0.1", self._port))
        if self._tls:
            wire = self.enter_context(self._tls.wrap_socket(wire, server_hostname="localhost"))
        # It may be shed before it has said everything.
        with contextlib.suppress(ConnectionError, ssl.SSLEOFError):
            wire.sendall(data)
        return wire
