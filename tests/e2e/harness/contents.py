"""All that a store holds, as JSON, for comparing it with what a fixture was made with."""

from delivery.workers import Worker, listed
from google.protobuf.json_format import MessageToDict

from .auth import bearing, password_of
from .copies import all_keys, all_leases, history
from .protos import etcd


def sign_in(server, name):
    request = etcd.AuthenticateRequest(name=name, password=password_of(name))
    token = bearing(server.connect(), None).auth.Authenticate(request).token
    return bearing(server.connect(), token)


def _dicts(messages):
    return [MessageToDict(message) for message in messages]


def _observer(root, entry):
    worker = Worker(root, entry.name, batch=entry.backlog)
    backlog = [[work.kv.key.decode(), work.deleted] for work in worker.take(entry.backlog)]
    worker.leave()
    return {"selectors": _dicts(entry.selectors), "backlog": backlog}


def contents(root):
    """`root` is a client that has signed in as root."""
    auth, revision, digest = root.auth, root.revision(), root.hash_kv()
    return {
        "revision": revision,
        "compacted": digest.compact_revision,
        "hash": digest.hash,
        "keys": _dicts(all_keys(root)),
        "keys_when_compacted": _dicts(all_keys(root, digest.compact_revision)),
        "history": _dicts(history(root, digest.compact_revision + 1, revision)),
        "leases": {
            str(lease): [ttl, [key.decode() for key in keys]]
            for lease, (ttl, keys) in all_leases(root).items()
        },
        "users": {
            name: list(auth.UserGet(etcd.AuthUserGetRequest(name=name)).roles)
            for name in auth.UserList(etcd.AuthUserListRequest()).users
        },
        "roles": {
            name: _dicts(auth.RoleGet(etcd.AuthRoleGetRequest(role=name)).perm)
            for name in auth.RoleList(etcd.AuthRoleListRequest()).roles
        },
        "observers": {name: _observer(root, entry) for name, entry in listed(root).items()},
    }
