"""Random writes to a tree of awkward names, made to a server and to a model alike."""

import random

from . import ops
from .model import Model

# Around "/" in byte order are "-", "." and "0".
SEGMENTS = [b"a", b"a", b"b", b"b", b"b-c", b"b.", b"b0", b"ab", b"", b"*", b"\\", b"\xff", b"\0"]


class TreeWriter:
    def __init__(self, client, seed):
        self._client = client
        self._random = random.Random(seed)
        self.model = Model()
        self.keys = sorted({self._new_key() for _ in range(120)})

    def _new_key(self):
        segments = self._random.choices(SEGMENTS, k=self._random.choice([1, 2, 2, 3, 3, 4]))
        return self._random.choice([b"/", b"/", b"/", b""]) + b"/".join(segments) or b"/"

    def write(self, count):
        for _ in range(count):
            self._write_one()

    def _write_one(self):
        choose, live = self._random.choice, self.model.current
        if self._random.random() < 0.05:
            begin = choose(self.keys)
            end = begin + b"\xff"
            writes = [(key, None) for key in sorted(live) if begin <= key < end]
            response = self._client.delete(begin, end)
        else:
            keys = self._random.sample(self.keys, choose([1, 1, 1, 2, 8]))
            writes = [(k, choose([b"", b"1", b"2", None if k in live else b""])) for k in keys]
            response = self._client.txn(
                *(ops.delete(k) if value is None else ops.put(k, value) for k, value in writes)
            )
        self.model.commit(writes)
        assert response.header.revision == self.model.revision


def random_path(generator, keys):
    """Gives one of the keys or a folder above it, at times with a slash at the end."""
    segments = generator.choice(keys).split(b"/")
    path = b"/".join(segments[: generator.randint(1, len(segments))])
    return path + generator.choice([b"", b"", b"/"]) or b"/"
