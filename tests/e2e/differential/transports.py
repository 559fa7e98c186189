"""Two ways to call a method. Each gives the response, or an error as (code, text)."""

import json

import grpc
from google.protobuf import json_format

from harness import web
from harness.protos import etcd

_ROUTES = {
    "Put": ["kv/put"],
    "Range": ["kv/range"],
    "DeleteRange": ["kv/deleterange"],
    "Txn": ["kv/txn"],
    "Compact": ["kv/compaction"],
    "LeaseGrant": ["lease/grant"],
    "LeaseRevoke": ["lease/revoke", "kv/lease/revoke"],
    "LeaseKeepAlive": ["lease/keepalive"],
    "LeaseTimeToLive": ["lease/timetolive", "kv/lease/timetolive"],
    "LeaseLeases": ["lease/leases", "kv/lease/leases"],
}
_CODES = {code.value[0]: code for code in grpc.StatusCode}
_HTTP_STATUSES = {3: 400, 5: 404, 8: 429, 9: 400, 11: 400}


def over_grpc(client, method, request):
    try:
        if method == "LeaseKeepAlive":
            [response] = client.lease.LeaseKeepAlive(iter([request]))
            return response
        return getattr(client.lease if method.startswith("Lease") else client.kv, method)(request)
    except grpc.RpcError as error:
        return error.code(), error.details()


def _parse(found, response_class):
    """Demands the one way to write that response, so equal responses mean equal JSON."""
    response = json_format.ParseDict(found, response_class())
    assert found == json_format.MessageToDict(response, preserving_proto_field_name=True)
    return response


class Gateway:
    """One server's JSON gateway. It spells a request in any of the ways that etcd accepts."""

    def __init__(self, port, random):
        self._port = port
        self._random = random

    def _post(self, route, request):
        choose = self._random.choice
        body = json_format.MessageToDict(
            request,
            preserving_proto_field_name=choose([True, False]),
            use_integers_for_enums=choose([True, False]),
            including_default_value_fields=choose([True, False]),
        )
        return web.opened(self._port, f"/{choose(['v3', 'v3beta'])}/{route}", body)

    def call(self, method, request):
        with self._post(self._random.choice(_ROUTES[method]), request) as answer:
            found = json.load(answer)
        if answer.status != 200:
            assert found.pop("error", found["message"]) == found["message"]
            assert found.keys() == {"message", "code"}
            assert answer.status == _HTTP_STATUSES[found["code"]], found
            return _CODES[found["code"]], found["message"]
        if method == "LeaseKeepAlive":
            found = found["result"]
        return _parse(found, getattr(etcd, request.DESCRIPTOR.name.replace("Request", "Response")))

    def replay(self, create, last):
        """Gives a watch's events, which must include one at revision `last`."""
        events = []
        with self._post("watch", etcd.WatchRequest(create_request=create)) as answer:
            responses = (_parse(json.loads(line)["result"], etcd.WatchResponse) for line in answer)
            assert next(responses).created
            while not events or events[-1].kv.mod_revision < last:
                events += next(responses).events
        return events
