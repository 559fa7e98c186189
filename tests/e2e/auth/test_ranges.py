"""Random permissions, against a model that tries every key."""

import itertools
import random

import grpc
import pytest
from harness import ops
from harness.auth import DENIED, READ, WRITE
from harness.protos import etcd
from harness.settings import seeds, steps


def words(letters, longest):
    lengths = range(1, longest + 1)
    return [bytes(word) for n in lengths for word in itertools.product(letters, repeat=n)]


BOUNDS = sorted(words(b"\0ab", 2) + [b"a/", b"a0", b"b/"])
# Between any two of the bounds that a request can have, there is one of these.
KEYS = sorted({key + tail for key in words(b"\0\1/0abc", 3) for tail in (b"", b"\0")})


def keys_of(key, end):
    return {k for k in KEYS if (k == key if not end else key <= k and (end == ops.ALL or k < end))}


def keys_under(prefix):
    return {key for key in KEYS if key.startswith(prefix)}


def random_range(rng):
    key = rng.choice(BOUNDS)
    later = [end for end in BOUNDS if end > key]
    return key, rng.choice([b"", b"", ops.ALL, *later[:4]])


def first_response(call):
    next(call)
    call.cancel()


def random_request(rng, user):
    """Gives the keys that it reads, those that it writes, and a function that makes it."""
    key, end = random_range(rng)
    keys, none = keys_of(key, end), set()
    below = keys_under(key.removesuffix(b"/") + b"/")
    tree = below | {key.removesuffix(b"/")}
    bounds = {"begin": key, "end": {b"": key + b"\0", ops.ALL: b""}.get(end, end)}

    def watch(selector):
        return lambda: first_response(user.native_watch(selector))

    return rng.choice(
        [
            (keys, none, lambda: user.range(key, end, count_only=True)),
            (none, {key}, lambda: user.put(key)),
            (none, keys, lambda: user.delete(key, end)),
            (keys, keys, lambda: user.txn(ops.txn(ops.delete(key, end, prev_kv=True)))),
            (below, none, lambda: user.list(key)),
            (keys, none, watch({"range": bounds})),
            (tree, none, watch({"tree": {"path": key}})),
            (keys_under(key), none, watch({"prefix": key})),
            (keys_under(key), none, watch({"glob": key + b"*"})),
            (set(KEYS), none, watch({"prefix": b""})),
        ]
    )


@pytest.mark.parametrize("seed", seeds(2))
def test_a_request_passes_exactly_when_all_its_keys_are_permitted(accounts, seed):
    rng = random.Random(seed)
    user = accounts.user("user")
    accounts.root.auth.RoleAdd(etcd.AuthRoleAddRequest(name="other"))
    accounts.root.auth.UserGrantRole(etcd.AuthUserGrantRoleRequest(user="user", role="other"))
    granted = {}
    answers = []
    for step in range(steps(600)):
        if step % 6 == 0:
            if len(granted) > rng.randrange(3, 9):
                role, key, end = rng.choice(sorted(granted))
                accounts.revoke(role, {"key": key, "range_end": end})
                del granted[role, key, end]
            else:
                role, (key, end) = rng.choice(["user", "other"]), random_range(rng)
                granted[role, key, end] = kind = rng.randrange(3)
                accounts.grant(role, {"key": key, "range_end": end, "permType": kind})
            readable, writable = (
                set().union(*(keys_of(*at[1:]) for at, kind in granted.items() if kind != without))
                for without in (WRITE, READ)
            )
        reads, writes, request = random_request(rng, user)
        try:
            request()
            answers.append(True)
        except grpc.RpcError as error:
            assert (error.code(), error.details()) == DENIED
            answers.append(False)
        assert answers[-1] == (reads <= readable and writes <= writable), (step, granted)
    assert len(set(answers)) == 2
