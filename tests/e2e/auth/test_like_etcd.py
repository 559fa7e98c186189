"""What must be as in etcd. All of it passes with --against-etcd too."""

import random

import grpc
import pytest
from harness import ops
from harness.auth import (
    BAD_TOKEN,
    DENIED,
    LOGIN_FAILED,
    NO_USER,
    QUICK_HASHES,
    READ,
    WRITE,
    Accounts,
    bearing,
    cancel_reason,
    password_of,
    under,
)
from harness.client import refused
from harness.protos import etcd
from harness.servers import Etcd
from harness.settings import seeds, steps


def test_etcdctl_manages_users_and_roles(etcdctl):
    def run(line, user=None, **options):
        result = etcdctl(*line.split(), *([f"--user={user}"] if user else []), **options)
        return (result.stdout + result.stderr).decode()

    def fails(line, user, error):
        assert error[1] in run(line, user, check=False)

    run("user add root:top")
    assert "Authentication Status: false" in run("auth status")
    # It makes the role root by itself, on hearing the right error.
    assert "Authentication Enabled" in run("auth enable")
    fails("get /app/k", None, NO_USER)
    fails("get /app/k", "root:wrong", LOGIN_FAILED)
    root = "root:top"
    run("user add app:one", root)
    run("user add by-certificate --no-password", root)
    run("role add app", root)
    run("role grant-permission app readwrite /app/ --prefix", root)
    run("role grant-permission app read /shared", root)
    run("user grant-role app app", root)
    assert run("user list", root).split() == ["app", "by-certificate", "root"]
    assert run("role list", root).split() == ["app", "root"]
    assert run("user get app", "app:one").split() == ["User:", "app", "Roles:", "app"]
    shown = run("role get app", "app:one")
    assert shown.count("[/app/, /app0) (prefix /app/)") == 2 and shown.count("/shared") == 1

    run("put /app/k v", "app:one")
    assert run("get /app/ --prefix", "app:one").split() == ["/app/k", "v"]
    assert "is healthy" in run("endpoint health", "app:one")
    fails("put /shared v", "app:one", DENIED)
    run("user passwd app --interactive=false", root, stdin=b"two\n")
    fails("get /app/k", "app:one", LOGIN_FAILED)
    run("role revoke-permission app /app/ --prefix", root)
    fails("get /app/k", "app:two", DENIED)
    run("user revoke-role app app", root)
    fails("get /shared", "app:two", DENIED)
    run("role delete app", root)
    run("user delete app", root)
    assert "Authentication Status: true" in run("auth status", root)
    run("auth disable", root)
    assert run("get /app/k").split() == ["/app/k", "v"]


def random_change(rng):
    """Gives a method of Auth and its request's fields."""
    user, role = (rng.choice(["root", "root", "a", "b", ""]) for _ in range(2))
    keys = {"key": rng.choice([b"", b"a", b"b", b"c"])}
    # One end for each key: etcd can list a role's permission twice when several share a key.
    keys["range_end"] = {b"": b"a", b"a": b"", b"b": ops.ALL, b"c": b"b"}[keys["key"]]
    grant = {"name": role, "perm": {**keys, "permType": rng.randrange(3)}}
    no_password = {"no_password": user != "root" and rng.random() < 0.3}
    return rng.choice(
        [
            ("AuthEnable", {}),
            ("AuthDisable", {}),
            ("AuthStatus", {}),
            ("Authenticate", {"name": user, "password": rng.choice(["p", "q"])}),
            *2 * [("UserAdd", {"name": user, "password": "p", "options": no_password})],
            ("UserGet", {"name": user}),
            ("UserList", {}),
            ("UserDelete", {"name": user}),
            ("UserChangePassword", {"name": user.replace("root", "a"), "password": "q"}),
            *2 * [("UserGrantRole", {"user": user, "role": role})],
            ("UserRevokeRole", {"name": user, "role": role}),
            *2 * [("RoleAdd", {"name": role})],
            # As of 3.7, the role root shows everything, whatever it was granted.
            ("RoleGet", {"role": role.replace("root", "a")}),
            ("RoleList", {}),
            ("RoleDelete", {"role": role}),
            *2 * [("RoleGrantPermission", grant)],
            ("RoleGrantPermission", {"name": role}),
            ("RoleRevokePermission", {"role": role, **keys}),
        ]
    )


class Administrator:
    """Signs in as root whenever it has turned auth on."""

    def __init__(self, server):
        self.auth = bearing(server.connect(), None).auth
        self.metadata = []

    def do(self, method, fields):
        request = getattr(etcd, f"Auth{method.removeprefix('Auth')}Request")(**fields)
        try:
            reply = getattr(self.auth, method)(request, metadata=self.metadata)
        except grpc.RpcError as error:
            return error.code(), error.details()
        if method == "AuthEnable":
            login = self.auth.Authenticate(etcd.AuthenticateRequest(name="root", password="p"))
            self.metadata = [("token", login.token)]
        if method == "AuthDisable":
            self.metadata = []
        reply.ClearField("header")
        return bool(reply.token) if method == "Authenticate" else str(reply)


@pytest.mark.parametrize("seed", seeds(1))
def test_random_changes_get_the_answers_that_etcd_gives(server, make_server, seed):
    ours, theirs = Administrator(server), Administrator(make_server(QUICK_HASHES, kind=Etcd).start())
    rng = random.Random(seed)
    for step in range(steps(600)):
        change = random_change(rng)
        assert ours.do(*change) == theirs.do(*change), (step, change)


def test_old_values_and_comparisons_need_read_permission(accounts):
    writer = accounts.user("writer", under(b"/w/", WRITE), under(b"/r/", READ))
    writer.put(b"/w/k")
    writer.txn(ops.put(b"/w/k"), ops.get(b"/r/k"), compare=[{"key": b"/r/k"}])
    for forbidden in [
        lambda: writer.put(b"/w/k", prev_kv=True),
        lambda: writer.delete(b"/w/k", prev_kv=True),
        lambda: writer.txn(ops.delete(b"/w/k", prev_kv=True)),
        lambda: writer.txn(ops.put(b"/w/k"), compare=[{"key": b"/w/k"}]),
        lambda: writer.txn(compare=[{"key": b"/r/k", "range_end": b"/s"}]),
        lambda: writer.txn(ops.put(b"/w/k"), failure=[ops.put(b"/r/k")]),
        lambda: writer.txn(ops.txn(ops.txn(ops.get(b"/w/k")))),
        lambda: writer.txn(ops.txn(ops.put(b"/w/k", prev_kv=True))),
    ]:
        with refused(*DENIED):
            forbidden()
    assert writer.delete(b"/w/k").deleted == 1


def test_a_lease_with_someone_elses_key_is_out_of_reach(accounts):
    alice = accounts.user("alice", under(b"/alice/"))
    lease = alice.grant()
    alice.put(b"/alice/k", lease=lease)
    assert alice.renew(lease) > 0 and alice.time_to_live(lease).keys == [b"/alice/k"]
    accounts.root.put(b"/secret", lease=lease)
    for forbidden in [
        lambda: alice.revoke(lease),
        lambda: alice.renew(lease),
        lambda: alice.time_to_live(lease),
        lambda: alice.put(b"/alice/j", lease=lease),
        lambda: alice.txn(ops.put(b"/alice/j", lease=lease)),
        alice.lease_ids,
    ]:
        with refused(*DENIED):
            forbidden()
    assert alice.time_to_live(lease, keys=False).TTL > 0
    accounts.root.delete(b"/secret")
    alice.revoke(lease)
    assert alice.get(b"/alice/k") is None


def test_a_watch_past_the_permission_is_refused_and_the_stream_goes_on(accounts):
    stream = accounts.user("reader", {"key": b"a"}).watch_stream()
    stream.attach(b"a")
    stream.create(b"a", b"b")
    refusal = stream.read()
    assert (refusal.watch_id, refusal.created, refusal.canceled) == (-1, True, True)
    assert refusal.cancel_reason == cancel_reason(DENIED)
    revision = accounts.root.put(b"a")
    assert ops.revisions(stream.read_events(1)) == [revision]


def test_what_ends_a_token(server):
    accounts = Accounts(server)
    changed, deleted, kept = (accounts.user(name, under(b"/")) for name in "abc")
    accounts.change_password("a", password_of("a"))
    accounts.delete("b")
    accounts.root.auth.UserAdd(etcd.AuthUserAddRequest(name="b", password=password_of("b")))
    for client in changed, deleted:
        with refused(*BAD_TOKEN):
            client.get(b"/k")
    kept.put(b"/k")
    accounts.root.auth.AuthDisable(etcd.AuthDisableRequest())
    accounts.root = accounts.nobody
    accounts.enable()
    with refused(*BAD_TOKEN):
        kept.get(b"/k")
