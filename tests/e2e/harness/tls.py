"""Servers that listen on https."""

import contextlib
import http.client

from .client import Client
from .servers import Server
from .settings import TIMEOUT


class TlsServer(Server):
    """Give it the flags of a certificate, and its clients credentials."""

    def __init__(self, folder, flags=()):
        super().__init__(folder, flags)
        self.url = self.url.replace("http:", "https:")

    def connect(self, options=None, credentials=None):
        self._clients.append(Client(self.address, options, credentials))
        return self._clients[-1]

    @contextlib.contextmanager
    def https(self, context):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port, timeout=TIMEOUT, context=context
        )
        with contextlib.closing(connection):
            connection.connect()
            yield connection
