"""Clients that know nothing of watchkv: Python's etcd3 and grpcurl."""

import base64
import json
import sys
from pathlib import Path

import pytest
from harness.programs import run
from harness.settings import GRPCURL

SERVICES = [
    *(f"etcdserverpb.{name}" for name in ("Cluster", "KV", "Lease", "Maintenance", "Watch")),
    "grpc.health.v1.Health",
    "v3electionpb.Election",
    "v3lockpb.Lock",
    "watchkv.v1.Observers",
    "watchkv.v1.WatchKV",
]


@pytest.mark.parametrize("part", ["keys", "leases", "locks", "large_values", "maintenance"])
def test_python_etcd3(server, part):
    script = Path(__file__).with_name("etcd3_user.py")
    assert run([sys.executable, script, str(server.port), part]).stdout == b"done\n"


needs_grpcurl = pytest.mark.skipif(
    not GRPCURL.exists(), reason="no grpcurl: `scripts/setup test` needs micromamba to get it"
)


def encoded(data):
    return base64.b64encode(data).decode()


def grpcurl_command(server, *arguments, request=None):
    data = [] if request is None else ["-d", json.dumps(request)]
    return [GRPCURL, "-plaintext", *data, server.address, *arguments]


@pytest.fixture
def grpcurl(server):
    return lambda *words, **request: run(grpcurl_command(server, *words, **request)).stdout.decode()


@needs_grpcurl
def test_grpcurl_lists_and_describes_every_service(server, grpcurl):
    listed = grpcurl("list").split()
    assert set(SERVICES) <= set(listed)
    for service in listed:
        assert f"{service} is a service" in grpcurl("describe", service)
    assert "etcdserverpb.KV.RangeStream" in grpcurl("list", "etcdserverpb.KV").split()
    assert "bytes glob = 3;" in grpcurl("describe", "watchkv.v1.Selector")
    assert "rpc Put" in grpcurl("describe", "etcdserverpb.KV.Put")
    unknown = run(grpcurl_command(server, "describe", "no.Such"), check=False)
    assert unknown.returncode and b"not found" in unknown.stderr


@needs_grpcurl
def test_grpcurl_calls(grpcurl):
    grpcurl("etcdserverpb.KV/Put", request={"key": encoded(b"/a/b"), "value": encoded(b"1")})
    found = json.loads(grpcurl("etcdserverpb.KV/Range", request={"key": encoded(b"/a/b")}))
    assert found["kvs"][0]["value"] == encoded(b"1")
    listed = json.loads(grpcurl("watchkv.v1.WatchKV/List", request={"path": encoded(b"/")}))
    assert listed["entries"][0]["name"] == encoded(b"a")
    assert json.loads(grpcurl("grpc.health.v1.Health/Check")) == {"status": "SERVING"}


@needs_grpcurl
def test_grpcurl_watches_a_tree(server, client, background):
    request = {"selectors": [{"tree": {"path": encoded(b"/a")}}]}
    watch = background(grpcurl_command(server, "watchkv.v1.WatchKV/Watch", request=request))
    watch.wait_for(lambda: b"SYNCED" in watch.stdout(), "the watch was attached")
    client.put(b"/ab/outside")
    client.put(b"/a/b/c")
    watch.wait_for(lambda: encoded(b"/a/b/c").encode() in watch.stdout(), "the event")
    assert watch.stdout().count(b'"key"') == 1
