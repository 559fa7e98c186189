"""The JSON gateway: etcd's routes with etcd's answers, and watchkv.v1's."""

import base64
import json
import re

import pytest
from harness import ops
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB, MIB
from harness.web import Wire, b64, call, fetch, opened

A, B, C = b64(b"a"), b64(b"b"), b64(b"c")
EVERYTHING = {"key": b64(b"\0"), "range_end": b64(b"\0")}
CHUNKED = "Transfer-Encoding: chunked"

CONVERSATION = [
    ("/v3/kv/put", {"key": A, "value": B}),
    ("/v3beta/kv/put", {"key": A, "value": C, "prevKv": True}),
    ("/v3/kv/put", {"key": "-_8", "unknown": {"x": ["}"]}, "lease": None}),
    ("/v3/kv/range", {**EVERYTHING, "limit": 1, "sort_order": "DESCEND", "sortTarget": 0}),
    ("/v3/kv/range", {"key": A, "revision": "2"}),
    ("/v3/kv/range", {"key": B}),
    ("/v3/kv/range", {"key": A, "revision": 99}),
    ("/v3/kv/range", b""),
    ("/v3/kv/range", b' {"key":"YQ=="}\n{"key":"Yg=="}'),
    (
        "/v3/kv/txn",
        {
            "compare": [{"key": B, "target": "CREATE", "create_revision": 0, "extra": 1}],
            "success": [
                {"requestPut": {"key": B}},
                {"request_txn": {"success": [{"request_range": EVERYTHING}]}},
            ],
        },
    ),
    ("/v3/kv/txn", {"success": [{"request_put": {"key": A}}] * 2}),
    ("/v3/kv/deleterange", {"key": B, "prev_kv": True}),
    ("/v3/kv/compaction", {"revision": 3}),
    ("/v3/kv/range", {"key": A, "revision": 2}),
    ("/v3/lease/grant", {"ID": 7, "TTL": "600"}),
    ("/v3/lease/grant", {"ID": 7, "TTL": 600}),
    ("/v3/lease/grant", {"ID": 8, "TTL": 600}),
    ("/v3/lease/keepalive", b'{"ID":7}{"ID":"9"}'),
    ("/v3/lease/keepalive", b""),
    ("/v3/lease/timetolive", {"ID": 9}),
    ("/v3/kv/lease/timetolive", {"ID": 9}),
    ("/v3/kv/lease/revoke", {"ID": 8}),
    ("/v3/lease/revoke", {"ID": 8}),
    ("/v3/lease/leases", {}),
    ("/v3/kv/lease/leases", {}),
    ("/v3/lock/lock", {"name": A, "lease": 7}),
    ("/v3/lock/unlock", {"key": b64(b"a/7")}),
    ("/v3/election/leader", {"name": C}),
    ("/v3/election/campaign", {"name": C, "lease": 7, "value": A}),
    ("/v3/election/proclaim", {"value": B}),
    ("/v3/election/resign", {}),
    ("/v3/maintenance/alarm", {"action": "GET"}),
    ("/v3/kv/put", {"key": A, "value": b64(bytes(1600 * KIB))}),
    ("/v3/kv/nothing", {}),
    ("/v3/kv/range", None),
]


def comparable(body):
    """Drops what differs between any two servers, and the spaces that Go adds at random."""
    return re.sub(rb'"(cluster_id|member_id|raft_term)":"\d+"', rb"\1", body.replace(b", ", b","))


def test_replies_have_etcds_bytes_and_errors_its_status_and_text(server, etcd_server):
    for path, body in CONVERSATION:
        ours, theirs = fetch(server.port, path, body), fetch(etcd_server.port, path, body)
        assert ours.status == theirs.status, (path, ours, theirs)
        if theirs.status == 200:
            assert comparable(ours.body) == comparable(theirs.body), path
        else:
            # Newer etcd dropped "error", which Patroni needs.
            assert ours.json() == {**theirs.json(), "error": theirs.json()["message"]}, path


def test_a_watch_has_etcds_chunks(server, etcd_server):
    def chunks(port):
        call(port, "/v3/kv/put", {"key": A, "value": B})
        with Wire(port) as wire:
            wire.begin("/v3/watch", CHUNKED)
            wire.send_chunk(b'{"create_request":{"key":"YQ==","prev_kv":true}}')
            wire.send_chunk(b"")
            assert wire.head()[0] == 200
            created = wire.chunk()
            call(port, "/v3/kv/deleterange", {"key": A})
            return comparable(created), comparable(wire.chunk())

    assert chunks(server.port) == chunks(etcd_server.port)


def test_the_other_routes_answer(server):
    port = server.port
    assert call(port, "/v3alpha/maintenance/status", {})["version"] == "3.7.0"
    [member] = call(port, "/v3/cluster/member/list", b"")["members"]
    assert member["clientURLs"] == [server.url]
    assert call(port, "/v3/maintenance/transfer-leadership", {"targetID": member["ID"]}) == {}
    for name in ["hash", "hashkv", "defragment"]:
        assert "header" in call(port, f"/v3/maintenance/{name}", {})
    assert fetch(port, "/v3/maintenance/downgrade", {}).json()["code"] == 12
    call(port, "/v3/lease/grant", {"ID": 1, "TTL": 600})
    call(port, "/v3/election/campaign", {"name": C, "lease": 1, "value": A})
    with opened(port, "/v3/election/observe", {"name": C}) as stream:
        assert json.loads(stream.readline())["result"]["kv"]["value"] == A


def test_a_snapshot_streams(server):
    lines = fetch(server.port, "/v3/maintenance/snapshot", {}).body.splitlines()
    blobs = [base64.b64decode(json.loads(line)["result"]["blob"]) for line in lines]
    assert len(b"".join(blobs)) % 512 == 32


@pytest.mark.parametrize(
    "body, words",
    [
        ({"compare": [{"key": A, "target": "create"}]}, "create"),
        ({"unknown": 1, "compare": [{"key": A, "result": "SAME", "also": 2}]}, "SAME"),
        ({"failure": [{"request_range": {"key": A, "sort_order": "up"}}]}, "up"),
        ({"compare": [{"key": "not base64!"}]}, "not base64!"),
        ({"compare": [{"key": A, "version": "many"}]}, "many"),
        (b'{"success": [', "ends in the middle"),
        (b'{"success": nothing}', "not JSON"),
        (b'{"\xff": 1}', "not JSON"),
        (b'{"x": 1e999}', "not JSON"),
        (b"[]", "JSON object"),
        (b'{"a":' * 10_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_is_refused_with_its_cause_and_writes_nothing(server, client, body, words):
    if isinstance(body, dict):
        body = {"success": [{"request_put": {"key": A}}], **body}
    answer = fetch(server.port, "/v3/kv/txn", body)
    assert (answer.status, answer.json()["code"]) == (400, 3)
    assert words in answer.json()["message"]
    assert client.revision() == 1


def test_a_transaction_either_has_a_reply_or_does_not_run(server, client):
    request = {"success": [{"request_put": {"key": A, "prev_kv": True}}]}
    statuses = []
    for _ in range(40):
        statuses.append(fetch(server.port, "/v3/kv/txn", request).status)
        request = {"success": [{"request_txn": request}]}
    assert statuses == [200] * 29 + [400] * 11
    assert client.revision() == 30


def test_a_watch_takes_requests_while_it_streams(server, client):
    with Wire(server.port) as wire:
        wire.begin("/v3/watch", CHUNKED)
        wire.send_chunk(b'{"create_request":{"key":"YQ=="}} {"create_req')
        assert wire.head()[0] == 200
        assert wire.result()["created"]
        wire.send_chunk(b'uest":{"key":"Yg=="}}{"cancel_request":{}}')
        assert wire.result()["watch_id"] == "1"
        assert wire.result()["canceled"]
        client.put(b"a")
        client.put(b"b", bytes(MIB))
        client.put(b"b", b"c")
        values = []
        while len(values) < 2:
            values += [event["kv"]["value"] for event in wire.result()["events"]]
        assert values == [b64(bytes(MIB)), C]
        wire.send_chunk(b"nonsense")
        error = json.loads(wire.chunk())["error"]
        assert (error["code"], error["grpc_code"], error["http_code"]) == (3, 3, 400)
        assert wire.chunk() == b""


def test_large_and_small_requests_of_a_stream_stay_in_order(server):
    padding = ["x" * (40 * KIB if number % 3 else 0) for number in range(300)]
    body = "".join(json.dumps({"ID": n + 1, "pad": pad}) for n, pad in enumerate(padding))
    lines = fetch(server.port, "/v3/lease/keepalive", body).body.splitlines()
    assert [int(json.loads(line)["result"]["ID"]) for line in lines] == list(range(1, 301))


@pytest.mark.server_flags(SEVERAL_THREADS)
def test_a_large_reply_arrives_whole(server, client):
    pairs = [(b"%06d" % number, bytes([number % 256]) * 300) for number in range(30_000)]
    client.put_many(pairs)
    expected = [(b64(key), b64(value)) for key, value in pairs]
    whole = call(server.port, "/v3/kv/range", EVERYTHING)["kvs"]
    assert [(kv["key"], kv["value"]) for kv in whole] == expected
    lines = fetch(server.port, "/v3/kv/rangestream", EVERYTHING).body.splitlines()
    pieces = [json.loads(line)["result"]["range_response"].get("kvs", []) for line in lines]
    assert len(pieces) > 1 and sum(pieces, []) == whole


def test_a_deadline_or_a_departure_ends_the_wait_for_a_lock(server, client):
    for lease in (1, 2):
        client.grant(lease=lease)
    call(server.port, "/v3/lock/lock", {"name": A, "lease": 1})
    answer = fetch(server.port, "/v3/lock/lock", {"name": A, "lease": 2}, {"Grpc-Timeout": "50m"})
    assert (answer.status, answer.json()["code"]) == (504, 4)
    assert fetch(server.port, "/v3/kv/range", {}, {"Grpc-Timeout": "soon"}).status == 400

    client.grant(lease=3)
    stream = client.watch_stream()
    stream.attach(b"a/3")
    with Wire(server.port) as wire:
        wire.begin("/v3/lock/lock", CHUNKED)
        wire.send_chunk(b'{"name":"YQ==","lease":3}')
        [joined] = stream.read_events(1)
    [left] = stream.read_events(1)
    assert (joined.type, left.type) == (joined.PUT, left.DELETE)


@pytest.mark.parametrize("header", ["Watchkv-Hold", "Grpc-Metadata-Watchkv-Hold"])
def test_a_sync_watcher_can_live_on_json_alone(server, client, header):
    port = server.port
    client.put(b"a")
    request = {"selectors": [{"key": A}], "mode": "SYNC", "ack_timeout_ms": 60_000}
    with opened(port, "/watchkv/v1/watch", request) as stream:
        attached, synced = (json.loads(stream.readline())["result"] for _ in range(2))
        assert (attached["type"], synced["type"]) == ("ATTACHED", "SYNCED")
        write = client.kv.Put.future(ops.put(b"a", b"b").request_put)
        [event] = json.loads(stream.readline())["result"]["events"]
        call(port, "/v3/kv/put", {"key": A, "value": C}, {header: event["hold"]})
        assert not write.done()
        call(port, "/watchkv/v1/keepalive", {"session": attached["session"]})
        call(port, "/watchkv/v1/acknowledge", {"hold": event["hold"]})
        assert write.result().header.revision == 3 and client.get(b"a") == b"c"
        call(port, "/watchkv/v1/detach", {"session": attached["session"]})
        assert stream.read() == b""


def test_trees_and_observers_have_routes(server, client):
    port, base = server.port, "/watchkv/v1/observers"
    call(port, f"{base}/create", {"name": "o", "selectors": [{"tree": {"path": b64(b"/t")}}]})
    client.put(b"/t/a/b")
    entries = call(port, "/watchkv/v1/list", {"path": b64(b"/t")})["entries"]
    assert entries == [{"name": A, "has_children": True}]
    with opened(port, f"{base}/work", {"name": "o"}) as stream:
        while b64(b"/t/a/b").encode() not in (line := stream.readline()):
            assert line
    assert call(port, f"{base}/list", {})["observers"][0]["backlog"] == "1"
    call(port, f"{base}/complete", {})
    call(port, f"{base}/delete", {"name": "o"})
    answer = fetch(port, f"{base}/work", {"name": "o"})
    assert (answer.status, answer.json()["error"]["grpc_code"]) == (404, 5)


@pytest.mark.server_flags("--enable-grpc-gateway=false")
def test_the_gateway_can_be_turned_off(server):
    assert fetch(server.port, "/v3/kv/range", {"key": A}).status == 404
    assert fetch(server.port, "/watchkv/v1/watch?key=a").status == 404
    assert fetch(server.port, "/health").status == 200
