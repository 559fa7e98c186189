"""Passwords, tokens, tickets, and what is kept of them."""

import base64
import json
import time
import urllib.parse

import grpc
import pytest
from harness import ops, web
from harness.auth import (
    BAD_TOKEN,
    DENIED,
    LOGIN_FAILED,
    NO_USER,
    QUICK_HASHES,
    Accounts,
    bearing,
    cancel_reason,
    password_of,
    under,
)
from harness.certificates import Authority
from harness.client import refused
from harness.protos import etcd, native
from harness.settings import wait_until
from harness.tls import TlsServer

INVALID = grpc.StatusCode.INVALID_ARGUMENT
# In the $2a$ form that etcd writes.
KNOWN_PASSWORD, KNOWN_HASH = "U*U", b"$2a$05$CCCCCCCCCCCCCCCCCCCCC.E5YPO9kmyuRGyh0XouQYb4YMJKvyOeW"


def test_a_hash_can_be_given_in_place_of_the_password(accounts):
    add = accounts.root.auth.UserAdd
    add(etcd.AuthUserAddRequest(name="u", hashedPassword=web.b64(KNOWN_HASH)))
    accounts.sign_in("u", KNOWN_PASSWORD).status()
    for wrong in "", KNOWN_HASH.decode(), KNOWN_PASSWORD + "\0":
        with refused(*LOGIN_FAILED):
            accounts.sign_in("u", wrong)
    for fields in {"hashedPassword": web.b64(b"plain")}, {"password": "p" * 73}:
        with refused(INVALID):
            add(etcd.AuthUserAddRequest(name="v", **fields))


def test_a_token_is_taken_in_each_usual_way_and_not_if_altered(accounts):
    token = accounts.user("alice", under(b"/a/")).token
    for headers in [
        {"Authorization": token},
        {"Authorization": f"Bearer {token}"},
        {"Grpc-Metadata-Token": token},
    ]:
        web.call(accounts.server.port, "/v3/kv/put", {"key": web.b64(b"/a/k")}, headers)
    status = accounts.nobody.maintenance.Status
    status(etcd.StatusRequest(), metadata=[("authorization", f"Bearer {token}")])
    raw = base64.urlsafe_b64decode(token + "==")
    for at in range(len(raw)):
        altered = raw[:at] + bytes([raw[at] ^ 1]) + raw[at + 1 :]
        with refused(*BAD_TOKEN):
            text = base64.urlsafe_b64encode(altered).decode().rstrip("=")
            status(etcd.StatusRequest(), metadata=[("token", text)])


def test_a_login_writes_nothing_and_its_token_survives_a_crash(accounts):
    accounts.add("alice", under(b"/a/"))
    index = accounts.root.status().raftIndex
    token = accounts.sign_in("alice").token
    assert accounts.root.status().raftIndex == index
    accounts.restart(kill=True)
    accounts.holder(token).put(b"/a/k")
    with refused(*DENIED):
        accounts.holder(token).put(b"/b/k")


def test_a_flood_of_logins_is_refused_past_the_limit_and_holds_up_nothing_else(make_server):
    accounts = Accounts(make_server(QUICK_HASHES, "--network-threads=1").start())
    slow = web.b64(KNOWN_HASH.replace(b"$05$", b"$13$"))
    accounts.root.auth.UserAdd(etcd.AuthUserAddRequest(name="slow", hashedPassword=slow))
    request = etcd.AuthenticateRequest(name="slow", password="p")
    logins = [accounts.nobody.auth.Authenticate.future(request) for _ in range(1200)]
    too_many = "watchkv: too many passwords wait to be checked: the limit is 1024"
    wait_until(lambda: any(each.done() and each.details() == too_many for each in logins), "a refusal")
    accounts.root.put(b"k")
    assert sum(each.cancel() for each in logins) > 0
    wait_until(lambda: logs_in(accounts), "the logins that were given up to be dropped")


def logs_in(accounts):
    try:
        return accounts.sign_in("root")
    except grpc.RpcError as error:
        assert error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        return None


def ticket_for(client, port, **query):
    path = f"/watchkv/v1/ticket?{urllib.parse.urlencode(query)}"
    return web.call(port, path, b"", client.headers)["ticket"]


@pytest.mark.server_flags("--auth-token-ttl=4")
def test_use_keeps_a_token_alive_even_across_a_restart_and_disuse_ends_it(accounts):
    port, busy = accounts.server.port, accounts.root
    ticket = ticket_for(busy, port, key="k")
    with web.events(port, key="k", ticket=ticket):
        idle = accounts.sign_in("root")
        stream = idle.watch_stream()
        watch = stream.attach(b"k")
        # Asking whether it is over would keep it alive.
        over = time.time() + 4.5
        wait_until(lambda: busy.status() and time.time() > over, "the TTL to pass", interval=0.2)
    with refused(*BAD_TOKEN):
        idle.status()
    stream.create(b"j")
    assert stream.read().cancel_reason == cancel_reason(BAD_TOKEN)
    busy.auth.RoleAdd(etcd.AuthRoleAddRequest(name="any change"))
    revision = busy.put(b"k")
    response = stream.read()
    assert (response.watch_id, ops.revisions(response.events)) == (watch, [revision])
    with web.events(port, key="k", ticket=ticket) as events:
        assert events.next()["type"] == "synced"

    accounts.restart(kill=True)
    accounts.root.status()
    with refused(*BAD_TOKEN):
        accounts.holder(idle.token).status()


def test_a_ticket_opens_one_event_stream_and_nothing_else(accounts):
    port, alice = accounts.server.port, accounts.user("alice", under(b"/a/"))
    ticket = ticket_for(alice, port, glob="/a/*.json")
    for query, status in [
        ({"glob": "/a/*.json"}, 400),
        ({"glob": "/a/*.json", "ticket": alice.token}, 400),
        ({"glob": "/a/*", "ticket": ticket}, 403),
        ({"glob": "/a/*.json", "key": "/a/k", "ticket": ticket}, 403),
    ]:
        assert web.fetch(port, f"{web.WATCH}?{urllib.parse.urlencode(query)}").status == status
    assert web.fetch(port, "/watchkv/v1/ticket?prefix=/", b"", alice.headers).status == 403
    holder = accounts.holder(ticket)
    for forbidden in [
        lambda: holder.get(b"/a/x.json"),
        holder.grant,
        lambda: next(holder.native_watch(native.Selector(glob=b"/a/*.json"), mode="SYNC")),
    ]:
        with refused(*DENIED):
            forbidden()
    again = web.fetch(port, "/watchkv/v1/ticket?glob=/a/*.json", b"", holder.headers)
    assert again.status == 403

    with web.opened(port, f"{web.WATCH}?prefix=/a/", headers=alice.headers) as response:
        assert web.Events(response).next()["type"] == "synced"
    with web.events(port, glob="/a/*.json", ticket=ticket) as events:
        assert events.next()["type"] == "synced"
        alice.put(b"/a/x.json")
        assert events.next()["key"] == "/a/x.json"
        accounts.revoke("alice", under(b"/a/"))
        accounts.root.put(b"/a/y.json")
        assert events.next() == {"type": "ended", "code": 7, "reason": DENIED[1]}


def test_probes_need_no_login(accounts):
    for path in "/health", "/livez", "/readyz", "/version", "/metrics":
        assert web.fetch(accounts.server.port, path).status == 200


def test_a_backup_has_the_users_and_roles_but_no_token_outlives_it(accounts, make_server, cli):
    alice = accounts.user("alice", under(b"/a/"))
    alice.put(b"/a/k", b"v")
    pieces = accounts.root.maintenance.Snapshot(etcd.SnapshotRequest())
    file = accounts.server.folder / "backup"
    file.write_bytes(b"".join(piece.blob for piece in pieces))
    restored = make_server(QUICK_HASHES)
    cli("snapshot", "restore", file, "--data-dir", restored.data_dir)
    accounts.server = restored.start()
    accounts.nobody = accounts.holder(None)
    with refused(*NO_USER):
        accounts.nobody.get(b"/a/k")
    accounts.root = accounts.sign_in("root")
    with refused(*BAD_TOKEN):
        accounts.holder(alice.token).get(b"/a/k")
    bob = accounts.user("bob")
    assert accounts.sign_in("alice").get(b"/a/k") == b"v"
    with refused(*DENIED):
        bob.get(b"/a/k")
    accounts.restart(kill=True)
    accounts.root.status()


@pytest.mark.server_flags("--log-level=debug")
def test_no_secret_is_in_the_log_and_no_password_or_token_on_the_disk(accounts):
    server, alice = accounts.server, accounts.user("alice", under(b"/a/"))
    ticket = ticket_for(alice, server.port, key="/a/k")
    alice.put(b"/a/k", b"a private value")
    with refused(*DENIED):
        alice.put(b"/b/k", b"a private value")
    for name, password in ("alice", "a wrong guess"), ("typed in the wrong field", ""):
        with refused(*LOGIN_FAILED):
            accounts.sign_in(name, password)
    assert web.fetch(server.port, "/v3/auth/authenticate", b'{"password": "cut short').status == 400
    accounts.change_password("alice", "the next one")
    with refused(*BAD_TOKEN):
        alice.get(b"/a/k")
    assert web.fetch(server.port, f"{web.WATCH}?key=/a/k&ticket={ticket}").status == 401
    server.kill()
    log = server.log()
    assert 'change_password "alice" by "root"' in log and 'a login failed for "alice"' in log
    disk = b"".join(path.read_bytes() for path in server.data_dir.rglob("*") if path.is_file())
    assert b"$2b$04$" in disk
    passwords = [password_of("root"), password_of("alice"), "a wrong guess", "the next one"]
    for secret in *passwords, "wrong field", "cut short", alice.token, accounts.root.token, ticket:
        assert secret not in log and secret.encode() not in disk
    assert "private value" not in log and "$2b$" not in log


def test_jwt_is_accepted_unless_another_service_signs_the_tokens(make_server, cli):
    server = make_server("--auth-token=jwt,pub-key=a,priv-key=b,sign-method=RS256,ttl=10m")
    Accounts(server.start()).root.status()
    assert "not JWTs" in server.log()
    for value, why in ("jwt,pub-key=a", b"priv-key"), ("other", b"simple or jwt"):
        result = cli("serve", f"--auth-token={value}", check=False, cwd=server.folder)
        assert result.returncode != 0 and why in result.stderr


def test_a_certificates_name_is_the_user_unless_there_is_a_token(make_server, tmp_path):
    authority = Authority(tmp_path)
    flags = authority.server().server_flags(client_cert_auth=True)
    server = make_server(QUICK_HASHES, *flags, kind=TlsServer).start()
    identities = {name: authority.client(name) for name in ("root", "app", "unknown")}
    root, app, unknown = (
        bearing(server.connect(credentials=authority.grpc_credentials(identity)), None)
        for identity in identities.values()
    )
    root.auth.UserAdd(etcd.AuthUserAddRequest(name="root", password="p"))
    root.auth.UserGrantRole(etcd.AuthUserGrantRoleRequest(user="root", role="root"))
    root.auth.UserAdd(etcd.AuthUserAddRequest(name="app", options={"no_password": True}))
    root.auth.RoleAdd(etcd.AuthRoleAddRequest(name="app"))
    root.auth.RoleGrantPermission(etcd.AuthRoleGrantPermissionRequest(name="app", perm=under(b"/a/")))
    root.auth.UserGrantRole(etcd.AuthUserGrantRoleRequest(user="app", role="app"))
    call = app.native_watch(native.Selector(prefix=b"/a/"))
    next(call)
    root.auth.AuthEnable(etcd.AuthEnableRequest())

    revision = app.put(b"/a/k")
    assert ops.revisions(next(call).events) == [revision]
    for client, key in (app, b"/b/k"), (unknown, b"/a/k"):
        with refused(*DENIED):
            client.put(key)
    for key, status in (b"/a/k", 200), (b"/b/k", 403):
        with server.https(authority.ssl_context(identities["app"])) as connection:
            connection.request("POST", "/v3/kv/put", json.dumps({"key": web.b64(key)}))
            assert connection.getresponse().status == status
    token = app.auth.Authenticate(etcd.AuthenticateRequest(name="root", password="p")).token
    bearing(app, token).put(b"/b/k")
