"""gRPC frame by frame on h2, for what a gRPC library will not do or will not show."""

import dataclasses
import socket
import struct
import urllib.parse

import h2.config
import h2.connection
import h2.events

from .settings import TIMEOUT


def frame(payload, compressed=False):
    """Puts gRPC's prefix before a message or its bytes."""
    data = payload if isinstance(payload, bytes) else payload.SerializeToString()
    return struct.pack(">BI", compressed, len(data)) + data


@dataclasses.dataclass
class RawCall:
    id: int
    # Trailers too.
    headers: dict = dataclasses.field(default_factory=dict)
    data: bytearray = dataclasses.field(default_factory=bytearray)
    ended: bool = False

    def take_message(self):
        """Removes and gives the first whole message, or gives None."""
        if len(self.data) >= 5:
            end = 5 + int.from_bytes(self.data[1:5], "big")
            if len(self.data) >= end:
                message = bytes(self.data[5:end])
                del self.data[:end]
                return message
        return None


class RawConnection:
    """Sends only on flush() or while waiting, and fails if the server says GOAWAY."""

    def __init__(self, port, settings=None):
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.h2 = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf-8"))
        self.h2.initiate_connection()
        if settings:
            self.h2.update_settings(settings)
        self.ping_replies = []
        self._calls = {}

    def open(self, path, headers=None):
        call = RawCall(self.h2.get_next_available_stream_id())
        self._calls[call.id] = call
        usual = {":method": "POST", ":scheme": "http", ":path": path, ":authority": "127.0.0.1"}
        usual |= {"content-type": "application/grpc", "te": "trailers"}
        self.h2.send_headers(call.id, list((usual | (headers or {})).items()))
        return call

    def send(self, call, data, end=False):
        while data and not call.ended:
            size = min(self.h2.local_flow_control_window(call.id), self.h2.max_outbound_frame_size)
            if size:
                self.h2.send_data(call.id, data[:size])
                data = data[size:]
            else:
                self._receive()
        if end and not call.ended:
            self.h2.end_stream(call.id)

    def call(self, path, data, headers=None):
        call = self.open(path, headers)
        self.send(call, data, end=True)
        return call

    def flush(self):
        self.socket.sendall(self.h2.data_to_send())

    def _receive(self):
        self.flush()
        data = self.socket.recv(1 << 16)
        assert data, "the server closed the connection"
        for event in self.h2.receive_data(data):
            match event:
                case h2.events.ResponseReceived() | h2.events.TrailersReceived():
                    self._calls[event.stream_id].headers.update(event.headers)
                case h2.events.DataReceived():
                    self._calls[event.stream_id].data += event.data
                    self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                case h2.events.StreamEnded() | h2.events.StreamReset():
                    self._calls[event.stream_id].ended = True
                case h2.events.PingAckReceived():
                    self.ping_replies.append(event.ping_data)
                case h2.events.ConnectionTerminated():
                    raise AssertionError(event)

    def wait(self, condition):
        while not condition():
            self._receive()

    def read(self, call, message_class):
        while (message := call.take_message()) is None:
            assert not call.ended, call.headers
            self._receive()
        return message_class.FromString(message)

    def status(self, call):
        """Waits for the call's end, and gives gRPC's code and text."""
        self.wait(lambda: call.ended)
        text = urllib.parse.unquote(call.headers.get("grpc-message", ""))
        return int(call.headers["grpc-status"]), text
