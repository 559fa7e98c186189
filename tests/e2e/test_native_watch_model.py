"""watchkv.v1's Watch against a model, with random selectors, options and writes."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.model import tree
from harness.native_watch import Follower
from harness.protos import native
from harness.servers import SEVERAL_THREADS
from harness.settings import seeds, steps
from harness.trees import TreeWriter, random_path


def random_glob(generator, key):
    def escape(text):
        return re.sub(rb"([*\\])", rb"\\\1", text)

    def pattern(segment):
        literal, head, tail = escape(segment), escape(segment[:1]), escape(segment[-1:])
        wild = [b"*", b"**", head + b"*", b"*" + tail, b"*a*", b"**/" + literal]
        return literal if generator.random() < 0.55 else generator.choice(wild)

    return b"/".join(map(pattern, key.split(b"/")))


def random_selector(generator, keys):
    key = generator.choice(keys)
    begin, end = sorted(generator.sample(keys, 2))
    return generator.choice(
        [
            native.Selector(key=key),
            tree(random_path(generator, keys)),
            tree(random_path(generator, keys), depth=generator.randrange(4)),
            native.Selector(glob=random_glob(generator, key)),
            native.Selector(glob=random_glob(generator, key)),
            native.Selector(prefix=key[: generator.randint(0, len(key))]),
            native.Selector(range={"begin": begin, "end": generator.choice([end, end, b""])}),
        ]
    )


def random_follower(generator, client, keys, revision):
    selectors = [random_selector(generator, keys) for _ in range(generator.choice([1, 1, 2, 5]))]
    start = {"start_revision": generator.randint(1, revision + 5)}
    return Follower(
        client,
        *selectors,
        **generator.choice([{}, {"snapshot": True}, start]),
        filter=generator.choice(["ALL", "ALL", "PUTS_ONLY", "DELETES_ONLY"]),
        keys_only=generator.random() < 0.25,
        prev_kv=generator.random() < 0.5,
        skip_unchanged=generator.random() < 0.3,
    )


def check(follower, model):
    """Gives the number of events compared."""
    request = follower.read_through(model.revision).request
    follower.call.cancel()
    snapshot = model.snapshot(request, follower.synced_at) if request.snapshot else []
    changes = model.changes(request, request.start_revision or follower.synced_at + 1)
    assert follower.snapshot == snapshot, request
    assert follower.changes == changes, request
    return len(snapshot) + len(changes)


@pytest.mark.parametrize("cache_bytes", [0, 1 << 28])
@pytest.mark.parametrize("seed", seeds(2))
def test_watches_begun_and_resumed_among_writes_match_the_model(make_server, seed, cache_bytes):
    server = make_server(f"--cache-bytes={cache_bytes}", SEVERAL_THREADS).start()
    generator = random.Random(f"{seed} {cache_bytes}")
    writer, client = TreeWriter(server.connect(), seed), server.connect()
    followers = []
    with ThreadPoolExecutor(1) as pool:
        for _ in range(steps(400) // 10):
            revision = writer.model.revision
            writing = pool.submit(writer.write, 10)
            for _ in range(3):
                follower = random_follower(generator, client, writer.keys, revision).attach()
                assert follower.request.start_revision or follower.synced_at >= revision
                followers.append(follower)
            interrupted = generator.choice(followers)
            interrupted.read_through(generator.randint(1, revision)).resume(client)
            writing.result()
            while len(followers) > 150:
                check(followers.pop(0), writer.model)
    writer.write(20)
    compared = [check(follower, writer.model) for follower in followers[::2]]

    # The rest catch up from the disk, since a restarted server has no changes in memory.
    client = server.restart()
    for follower in followers[1::2]:
        follower.resume(client)
        compared.append(check(follower, writer.model))
    assert sum(count > 0 for count in compared) > len(compared) / 2
