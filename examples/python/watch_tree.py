"""Prints a tree and then each change to it, and resumes when the connection breaks.

    examples/python/make_stubs build/python
    PYTHONPATH=build/python /usr/bin/python3 examples/python/watch_tree.py 127.0.0.1:2379 /a
"""

import os
import sys
import time
from collections.abc import Iterator

import grpc
from watchkv.v1.watchkv_pb2 import Event, Selector, WatchRequest, WatchResponse
from watchkv.v1.watchkv_pb2_grpc import WatchKVStub


def watch_tree(stub: WatchKVStub, path: bytes) -> Iterator[WatchResponse]:
    request = WatchRequest(selectors=[Selector(tree=Selector.Tree(path=path))], snapshot=True)
    while True:
        try:
            for response in stub.Watch(request):
                yield response
                request.resume.CopyFrom(response.cursor)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE or not request.HasField("resume"):
                sys.exit(f"the watch ended: {error.details()}")
        time.sleep(0.2)


def describe(response: WatchResponse) -> Iterator[str]:
    if response.type == WatchResponse.RESET:
        yield "reset"
    for event in response.events:
        if event.type == Event.DELETE:
            yield f"delete {event.kv.key!r}"
        else:
            yield f"put {event.kv.key!r} = {event.kv.value!r}"
    if response.type == WatchResponse.SYNCED:
        yield f"synced at revision {response.revision}"


def main(arguments: list[str]) -> None:
    if len(arguments) != 2:
        sys.exit("usage: watch_tree.py HOST:PORT PATH")
    address, path = arguments
    with grpc.insecure_channel(address) as channel:
        for response in watch_tree(WatchKVStub(channel), os.fsencode(path)):
            for line in describe(response):
                print(line, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
