"""Users, roles, and clients that are signed in."""

import functools
from types import SimpleNamespace

from grpc import StatusCode

from . import ops
from .client import make_stub
from .protos import etcd

QUICK_HASHES = "--bcrypt-cost=4"
READ, WRITE, READWRITE = range(3)

NO_USER = (StatusCode.INVALID_ARGUMENT, "etcdserver: user name is empty")
DENIED = (StatusCode.PERMISSION_DENIED, "etcdserver: permission denied")
BAD_TOKEN = (StatusCode.UNAUTHENTICATED, "etcdserver: invalid auth token")
LOGIN_FAILED = (
    StatusCode.INVALID_ARGUMENT,
    "etcdserver: authentication failed, invalid user ID or password",
)


def cancel_reason(error):
    """How etcd's Watch words an error."""
    code, text = error
    return f"rpc error: code = {code.name.title().replace('_', '')} desc = {text}"


def password_of(name):
    return f"{name}'s password"


def under(prefix, kind=READWRITE):
    return {"key": prefix, "range_end": ops.prefix_end(prefix), "permType": kind}


def bearing(client, token):
    """Makes each call of the client carry the token, unless it is given other metadata."""
    client.auth = make_stub(client.channel, "etcdserverpb.Auth")
    client.token = token
    client.metadata = [("token", token)] if token else []
    client.headers = {"Authorization": token} if token else {}
    for stub in [each for each in vars(client).values() if isinstance(each, SimpleNamespace)]:
        for name, call in vars(stub).items():
            signed = functools.partial(call, metadata=client.metadata)
            if hasattr(call, "future"):
                signed.future = functools.partial(call.future, metadata=client.metadata)
            setattr(stub, name, signed)
    return client


class Accounts:
    """Sets up a server's root, and then acts as root. Each user has a role of the same name."""

    def __init__(self, server, enable=True):
        self.server = server
        self.root = self.nobody = self.holder(None)
        self.add("root")
        if enable:
            self.enable()

    def holder(self, token, options=None):
        return bearing(self.server.connect(options), token)

    def enable(self):
        self.root.auth.AuthEnable(etcd.AuthEnableRequest())
        self.root = self.sign_in("root")

    def sign_in(self, name, password=None, options=None):
        password = password_of(name) if password is None else password
        request = etcd.AuthenticateRequest(name=name, password=password)
        return self.holder(self.nobody.auth.Authenticate(request).token, options)

    def add(self, name, *permissions):
        self.root.auth.UserAdd(etcd.AuthUserAddRequest(name=name, password=password_of(name)))
        self.root.auth.RoleAdd(etcd.AuthRoleAddRequest(name=name))
        self.root.auth.UserGrantRole(etcd.AuthUserGrantRoleRequest(user=name, role=name))
        for permission in permissions:
            self.grant(name, permission)

    def user(self, name, *permissions, options=None):
        self.add(name, *permissions)
        return self.sign_in(name, options=options)

    def grant(self, role, permission):
        request = etcd.AuthRoleGrantPermissionRequest(name=role, perm=permission)
        self.root.auth.RoleGrantPermission(request)

    def revoke(self, role, permission):
        keys = {"key": permission["key"], "range_end": permission.get("range_end", b"")}
        self.root.auth.RoleRevokePermission(etcd.AuthRoleRevokePermissionRequest(role=role, **keys))

    def delete(self, name):
        self.root.auth.UserDelete(etcd.AuthUserDeleteRequest(name=name))

    def change_password(self, name, password):
        request = etcd.AuthUserChangePasswordRequest(name=name, password=password)
        self.root.auth.UserChangePassword(request)

    def restart(self, kill=False):
        """Root goes on with the token that it had."""
        self.server.restart(kill)
        self.nobody, self.root = self.holder(None), self.holder(self.root.token)
