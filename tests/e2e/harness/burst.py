"""Unary calls by the hundred thousand, which grpcio and h2 would take a minute to send."""

import itertools
import socket
import struct

import hpack

from .raw import frame
from .settings import TIMEOUT

_DATA, _HEADERS, _SETTINGS, _WINDOW_UPDATE = 0, 1, 4, 8
_END_STREAM, _END_HEADERS = 1, 4
_INITIAL_WINDOW_SIZE = 4
_FRAME_HEAD = struct.Struct(">BHBBI")


def _frame(kind, flags, stream, payload):
    return _FRAME_HEAD.pack(0, len(payload), kind, flags, stream) + payload


class Burst:
    """One method on one connection. Answers are only counted, so check the effect afterwards."""

    def __init__(self, port, path, window=65_535):
        """With a window of 0, only refusals are answered."""
        self._socket = socket.create_connection(("127.0.0.1", port), TIMEOUT)
        self._input = self._socket.makefile("rb")
        self._streams = itertools.count(1, 2)
        headers = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "127.0.0.1"}
        headers |= {"content-type": "application/grpc", "te": "trailers"}
        # Sensitive fields stay out of HPACK's table, so the same bytes serve every call.
        self._headers = hpack.Encoder().encode([(*field, True) for field in headers.items()])
        self._socket.sendall(
            b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
            + _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, window))
            + _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", 1 << 30))
        )

    def call(self, requests):
        """Returns once all are answered. Together they must be under 32 KiB, half a window."""
        self.send(requests)
        unanswered = len(requests)
        while unanswered:
            kind, flags, _ = self._read_frame()
            unanswered -= kind == _HEADERS and flags & _END_STREAM

    def first_refusal(self):
        """Gives the words of the first call that fails. Use it before any `call`."""
        decoder = hpack.Decoder()
        while True:
            kind, _, payload = self._read_frame()
            if kind == _HEADERS and (words := dict(decoder.decode(payload)).get("grpc-message")):
                return words

    def _read_frame(self):
        _, size, kind, flags, _ = _FRAME_HEAD.unpack(self._input.read(_FRAME_HEAD.size))
        return kind, flags, self._input.read(size)

    def send(self, requests):
        self._socket.sendall(
            b"".join(
                _frame(_HEADERS, _END_HEADERS, stream, self._headers)
                + _frame(_DATA, _END_STREAM, stream, frame(request))
                for request, stream in zip(requests, self._streams)
            )
        )

    def close(self):
        self._input.close()
        self._socket.close()
