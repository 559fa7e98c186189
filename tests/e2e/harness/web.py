"""Plain HTTP: Python's own client, real curl, and a reader of Server-Sent Events."""

import base64
import contextlib
import dataclasses
import http.client
import json
import socket
import urllib.parse

from .programs import run
from .settings import TIMEOUT

CURL = ["curl", "--disable", "--silent", "--show-error", "--noproxy", "*"]
WATCH = "/watchkv/v1/watch"


def b64(data):
    return base64.b64encode(data).decode()


def curl(*arguments, **options):
    return run([*CURL, *arguments], **options)


@dataclasses.dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        return json.loads(self.body)


@contextlib.contextmanager
def opened(port, path, body=None, headers=None, method=None):
    """Gives the response with its body unread. A request with a body is a POST."""
    connection = http.client.HTTPConnection("127.0.0.1", port, TIMEOUT)
    with contextlib.closing(connection):
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers or {})
        with connection.getresponse() as response:
            yield response


def fetch(port, path, body=None, headers=None, method=None):
    with opened(port, path, body, headers, method) as response:
        return Answer(response.status, response.headers, response.read())


def call(port, path, body, headers=None):
    """Demands success, and gives the reply."""
    answer = fetch(port, path, body, headers)
    assert answer.status == 200, answer
    return answer.json()


class Wire:
    """HTTP/1.1 byte by byte, for what a library will not send or will not show."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), TIMEOUT)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.file = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(data)

    def begin(self, path, *headers):
        lines = [f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]
        self.send("\r\n".join(lines).encode())

    def send_chunk(self, data):
        self.send(b"%x\r\n%s\r\n" % (len(data), data))

    def head(self):
        return int(self.file.readline().split()[1]), http.client.parse_headers(self.file)

    def answer(self):
        status, headers = self.head()
        return Answer(status, headers, self.file.read(int(headers["Content-Length"])))

    def chunk(self):
        data = self.file.read(int(self.file.readline(), 16))
        assert self.file.read(2) == b"\r\n"
        return data

    def result(self):
        """Demands that the next chunk be one whole line, and gives its result."""
        line = self.chunk()
        assert line.endswith(b"\n") and line.count(b"\n") == 1
        return json.loads(line)["result"]

    def closed(self):
        try:
            return self.file.read() == b""
        except ConnectionResetError:
            return True


class Events:
    """Reads a stream as EventSource does."""

    def __init__(self, response):
        assert response.status == 200, response.read()
        assert response.headers["Content-Type"] == "text/event-stream"
        self._response = response
        self.last_id = None
        self.comments = []

    def block(self):
        """Reads up to an empty line, and gives the data, if there was any."""
        data = None
        while (line := self._response.readline()) != b"\n":
            assert line, "the stream has ended"
            field, _, value = line.rstrip(b"\n").decode().partition(": ")
            if field == "data":
                data = json.loads(value)
            elif field == "id":
                self.last_id = value
            else:
                assert field == ""
                self.comments.append(value)
        return data

    def next(self):
        while (data := self.block()) is None:
            pass
        return data

    def take(self, count):
        return [self.next() for _ in range(count)]

    def rest(self):
        return self._response.read()


@contextlib.contextmanager
def events(port, last_id=None, **query):
    path = f"{WATCH}?{urllib.parse.urlencode(query, doseq=True)}"
    with opened(port, path, headers={"Last-Event-ID": last_id} if last_id else {}) as response:
        yield Events(response)
