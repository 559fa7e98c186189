"""Each method that reflection lists, as nobody, as a user without the right and as one with it."""

import dataclasses
import json
from collections.abc import Callable

import grpc
import pytest
from google.protobuf import descriptor_pb2, json_format
from harness import ops, web
from harness.auth import BAD_TOKEN, DENIED, NO_USER, cancel_reason, password_of, under
from harness.client import make_stub
from harness.protos import etcd, message_class, native, pool, reflection

ANYONE, ANY_USER, ALICE, ROOT = "anyone", "any user", "alice", "root"
OK = (grpc.StatusCode.OK, "")
NO_MEMBER = (grpc.StatusCode.NOT_FOUND, "etcdserver: member not found")
BAD_URLS = (grpc.StatusCode.INVALID_ARGUMENT, "etcdserver: given member URLs are invalid")
KEY = {"key": b"/alice/key"}
SELECTORS = {"selectors": [{"prefix": b"/alice/watched/"}]}
PERMISSION = {"key": b"k", "range_end": b"l"}


class World:
    """Alice may use /alice/, and Eve only /eve/. The methods make things of Alice's."""

    def __init__(self, accounts):
        self.accounts = accounts
        self.root = accounts.root
        self.alice = accounts.user("alice", under(b"/alice/"))
        self.eve = accounts.user("eve", under(b"/eve/"))
        self._count = 0
        self._calls = []

    def name(self):
        self._count += 1
        return f"name{self._count}"

    def lease(self):
        lease = self.alice.grant()
        self.alice.put(b"/alice/leased/%d" % lease, lease=lease)
        return lease

    def session(self):
        call = self.alice.native_watch(
            {"key": b"/alice/" + self.name().encode()}, mode="SYNC", ack_timeout_ms=60_000
        )
        self._calls.append(call)
        return next(call).session

    def observer(self):
        name = self.name()
        selectors = [{"prefix": b"/alice/key"}]
        self.alice.put(**KEY)
        request = native.CreateObserverRequest(name=name, selectors=selectors, backfill=True)
        self.alice.observers.Create(request)
        return name

    def claim(self):
        call = self.alice.observers.Work(native.WorkRequest(name=self.observer()))
        self._calls.append(call)
        return next(work.claim for response in call for work in response.work)

    def contest(self):
        return {"name": b"/alice/" + self.name().encode(), "lease": self.alice.grant()}

    def leader(self):
        campaign = message_class(pool.FindMessageTypeByName("v3electionpb.CampaignRequest"))
        return self.alice.elections.Campaign(campaign(**self.contest())).leader

    def account(self):
        """Gives the name of a new user, and of its role."""
        name = self.name()
        self.accounts.add(name, PERMISSION)
        return name


@dataclasses.dataclass
class Case:
    who: str
    path: str | None
    fields: Callable[[World], dict] = lambda _: {}
    outcome: tuple = OK


def fixed(**fields):
    return lambda _: fields


def service(name, prefix, **methods):
    """Each method is the arguments of its Case, with a path that follows `prefix`."""
    return {
        f"{name}.{method}": Case(who, prefix and prefix + path, *rest)
        for method, (who, path, *rest) in methods.items()
    }


CASES = {
    **service(
        "etcdserverpb.KV",
        "/v3/kv/",
        Range=(ALICE, "range", fixed(**KEY)),
        RangeStream=(ALICE, "rangestream", fixed(**KEY)),
        Put=(ALICE, "put", fixed(**KEY)),
        DeleteRange=(ALICE, "deleterange", fixed(**KEY)),
        Txn=(ALICE, "txn", fixed(success=[ops.put(**KEY)])),
        Compact=(ROOT, "compaction", lambda w: {"revision": w.alice.put(**KEY)}),
    ),
    **service("etcdserverpb.Watch", "/v3/", Watch=(ALICE, "watch", fixed(create_request=KEY))),
    **service(
        "etcdserverpb.Lease",
        "/v3/lease/",
        LeaseGrant=(ANY_USER, "grant", fixed(TTL=600)),
        LeaseRevoke=(ALICE, "revoke", lambda w: {"ID": w.lease()}),
        LeaseKeepAlive=(ALICE, "keepalive", lambda w: {"ID": w.lease()}),
        LeaseTimeToLive=(ALICE, "timetolive", lambda w: {"ID": w.lease(), "keys": True}),
        LeaseLeases=(ALICE, "leases", lambda w: w.lease() and {}),
    ),
    **service(
        "etcdserverpb.Maintenance",
        "/v3/maintenance/",
        Alarm=(ROOT, "alarm", fixed(action="DEACTIVATE", alarm="NOSPACE")),
        Status=(ANY_USER, "status"),
        Defragment=(ROOT, "defragment"),
        Hash=(ROOT, "hash"),
        HashKV=(ROOT, "hashkv"),
        Snapshot=(ROOT, "snapshot"),
        MoveLeader=(ROOT, "transfer-leadership", lambda w: {"targetID": w.root.status().leader}),
    ),
    **service(
        "etcdserverpb.Cluster",
        "/v3/cluster/member/",
        MemberList=(ANY_USER, "list"),
        MemberAdd=(ROOT, "add", fixed(peerURLs=[]), BAD_URLS),
        MemberUpdate=(ROOT, "update", fixed(ID=1, peerURLs=["http://127.0.0.1:1"]), NO_MEMBER),
        MemberRemove=(ROOT, "remove", fixed(ID=1), NO_MEMBER),
        MemberPromote=(ROOT, "promote", fixed(ID=1), NO_MEMBER),
    ),
    **service(
        "v3lockpb.Lock",
        "/v3/lock/",
        Lock=(ALICE, "lock", World.contest),
        Unlock=(ALICE, "unlock", lambda w: {"key": w.leader().key}),
    ),
    **service(
        "v3electionpb.Election",
        "/v3/election/",
        Campaign=(ALICE, "campaign", World.contest),
        Proclaim=(ALICE, "proclaim", lambda w: {"leader": w.leader(), "value": b"new"}),
        Leader=(ALICE, "leader", lambda w: {"name": w.leader().name}),
        Observe=(ALICE, "observe", lambda w: {"name": w.leader().name}),
        Resign=(ALICE, "resign", lambda w: {"leader": w.leader()}),
    ),
    **service(
        "watchkv.v1.WatchKV",
        "/watchkv/v1/",
        Watch=(ALICE, "watch", fixed(**SELECTORS)),
        List=(ALICE, "list", fixed(path=b"/alice")),
        Acknowledge=(ALICE, "acknowledge", lambda w: {"hold": f"{w.session():x}.1.0"}),
        KeepAlive=(ALICE, "keepalive", lambda w: {"session": w.session()}),
        Detach=(ALICE, "detach", lambda w: {"session": w.session()}),
    ),
    **service("watchkv.v1.Tickets", "/watchkv/v1/", Create=(ALICE, "ticket", fixed(**SELECTORS))),
    **service(
        "watchkv.v1.Observers",
        "/watchkv/v1/observers/",
        Create=(ALICE, "create", lambda w: {"name": w.name(), **SELECTORS}),
        Delete=(ALICE, "delete", lambda w: {"name": w.observer()}),
        List=(ANY_USER, "list"),
        Work=(ALICE, "work", lambda w: {"name": w.observer()}),
        Complete=(ALICE, "complete", lambda w: {"completions": [{"claim": w.claim()}]}),
    ),
    **service(
        "watchkv.v1.Inspect",
        "/watchkv/v1/inspect/",
        Stats=(ANY_USER, "stats"),
        Watchers=(ALICE, "watchers", fixed(**KEY)),
        Sessions=(ALICE, "sessions", fixed(**KEY)),
        History=(ALICE, "history", fixed(**KEY)),
    ),
    **service("grpc.health.v1.Health", None, Check=(ANYONE, None), Watch=(ANYONE, None)),
    **service("grpc.reflection.v1.ServerReflection", None, ServerReflectionInfo=(ANYONE, None)),
    **service(
        "grpc.reflection.v1alpha.ServerReflection", None, ServerReflectionInfo=(ANYONE, None)
    ),
    **service(
        "etcdserverpb.Auth",
        "/v3/auth/",
        AuthStatus=(ANYONE, "status"),
        Authenticate=(ANYONE, "authenticate", fixed(name="eve", password=password_of("eve"))),
        UserAdd=(ROOT, "user/add", lambda w: {"name": w.name(), "password": "p"}),
        UserGet=(ALICE, "user/get", fixed(name="alice")),
        UserList=(ROOT, "user/list"),
        UserDelete=(ROOT, "user/delete", lambda w: {"name": w.account()}),
        UserChangePassword=(ROOT, "user/changepw", lambda w: {"name": w.account(), "password": "p"}),
        UserGrantRole=(ROOT, "user/grant", lambda w: {"user": w.account(), "role": "eve"}),
        UserRevokeRole=(ROOT, "user/revoke", lambda w: dict.fromkeys(["name", "role"], w.account())),
        RoleAdd=(ROOT, "role/add", lambda w: {"name": w.name()}),
        RoleGet=(ALICE, "role/get", fixed(role="alice")),
        RoleList=(ROOT, "role/list"),
        RoleDelete=(ROOT, "role/delete", lambda w: {"role": w.account()}),
        RoleGrantPermission=(ROOT, "role/grant", lambda w: {"name": w.account(), "perm": KEY}),
        RoleRevokePermission=(ROOT, "role/revoke", lambda w: {"role": w.account(), **PERMISSION}),
        AuthEnable=(ROOT, "enable"),
        # Last, for what it does.
        AuthDisable=(ROOT, "disable"),
    ),
}


def served_methods(client):
    """Gives their descriptions by full name, as the server tells them."""
    ask = make_stub(client.channel, "grpc.reflection.v1.ServerReflection").ServerReflectionInfo
    [listed] = ask(iter([reflection.ServerReflectionRequest(list_services="*")]))
    names = [each.name for each in listed.list_services_response.service]
    requests = [reflection.ServerReflectionRequest(file_containing_symbol=name) for name in names]
    methods = {}
    for name, response in zip(names, ask(iter(requests)), strict=True):
        encoded = response.file_descriptor_response.file_descriptor_proto[0]
        services = descriptor_pb2.FileDescriptorProto.FromString(encoded).service
        [found] = [each for each in services if name.endswith(f".{each.name}")]
        methods |= {f"{name}.{method.name}": method for method in found.method}
    return methods


def outcome_of_reason(reason):
    return next((each for each in (NO_USER, DENIED, BAD_TOKEN) if cancel_reason(each) == reason), OK)


def over_grpc(client, name, shape, request):
    service_name, _, method = name.rpartition(".")
    call = getattr(make_stub(client.channel, service_name), method)
    try:
        reply = call(iter([request]) if shape.client_streaming else request, metadata=client.metadata)
        if shape.server_streaming:
            stream, reply = reply, next(reply)
            stream.cancel()
    except grpc.RpcError as error:
        return error.code(), error.details()
    return outcome_of_reason(getattr(reply, "cancel_reason", ""))


def over_json(client, name, shape, request):
    body = json_format.MessageToDict(request)
    with web.opened(client.port, CASES[name].path, body, client.headers) as response:
        reply = json.loads(response.readline())
    if "error" not in reply:
        assert response.status == 200
        return outcome_of_reason(reply.get("result", {}).get("cancel_reason"))
    error = reply["error"] if shape.server_streaming else reply
    [code] = [each for each in grpc.StatusCode if each.value[0] == error["code"]]
    assert response.status == {3: 400, 5: 404, 7: 403, 16: 401}[error["code"]]
    return code, error["message"]


def test_each_method_that_is_answered_has_a_case(accounts):
    shapes = served_methods(accounts.nobody)
    for name in shapes.keys() - CASES.keys():
        request = message_class(pool.FindMethodByName(name).input_type)()
        code, _ = over_grpc(accounts.nobody, name, shapes[name], request)
        assert code == grpc.StatusCode.UNIMPLEMENTED, f"{name} needs a case"


@pytest.mark.parametrize("attempt", [over_grpc, over_json])
def test_only_those_with_the_right_get_through(accounts, attempt):
    world = World(accounts)
    nobody, stranger = accounts.nobody, accounts.holder("not.a.token")
    for client in nobody, stranger, world.eve, world.alice, world.root:
        client.port = accounts.server.port
    anonymous = [(nobody, NO_USER), (stranger, BAD_TOKEN)]
    expectations = {
        ANYONE: ([], [nobody, stranger, world.eve]),
        ANY_USER: (anonymous, [world.eve]),
        ALICE: ([*anonymous, (world.eve, DENIED)], [world.alice]),
        ROOT: ([*anonymous, (world.eve, DENIED), (world.alice, DENIED)], [world.root]),
    }

    def state():
        status = world.root.auth.AuthStatus(etcd.AuthStatusRequest())
        return status.header.revision, status.authRevision, status.enabled

    shapes = served_methods(nobody)
    for name, case in CASES.items():
        if attempt is over_json and not case.path:
            continue
        request = message_class(pool.FindMethodByName(name).input_type)(**case.fields(world))
        refused, admitted = expectations[case.who]
        before = state()
        for client, error in refused:
            assert attempt(client, name, shapes[name], request) == error, name
        assert state() == before, name
        for client in admitted:
            assert attempt(client, name, shapes[name], request) == case.outcome, name
