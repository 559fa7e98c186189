"""Clients that know nothing of watchkv: etcdctl, Python's etcd3 and grpcurl."""

import base64
import json
import sys
from pathlib import Path

import pytest
from harness import errors
from harness.programs import run
from harness.settings import ETCDCTL, GRPCURL, TIMEOUT

SERVICES = ["etcdserverpb.KV", "etcdserverpb.Watch", "grpc.health.v1.Health", "watchkv.v1.WatchKV"]


def etcdctl_command(server, *arguments):
    patience = [f"--dial-timeout={TIMEOUT}s", f"--command-timeout={TIMEOUT}s"]
    return [ETCDCTL, f"--endpoints={server.url}", *patience, *arguments]


@pytest.fixture
def etcdctl(server):
    return lambda *arguments, **options: run(etcdctl_command(server, *arguments), **options)


def test_etcdctl_put_get_and_del(etcdctl):
    assert etcdctl("put", "/a/1", "one").stdout == b"OK\n"
    assert etcdctl("put", "/a/1", "uno", "--prev-kv").stdout == b"OK\n/a/1\none\n"
    etcdctl("put", "/a/2", stdin=b"two")
    assert etcdctl("get", "/a/", "--prefix").stdout == b"/a/1\nuno\n/a/2\ntwo\n"
    assert etcdctl("get", "/a/1", "--rev=2", "--print-value-only").stdout == b"one\n"
    newest = etcdctl("get", "", "--from-key", "--sort-by=MODIFY", "--order=DESCEND", "--limit=1")
    assert newest.stdout == b"/a/2\ntwo\n"
    assert json.loads(etcdctl("get", "/a/1", "-w", "json").stdout)["header"]["revision"] == 4
    assert etcdctl("del", "/a/", "--prefix").stdout == b"2\n"
    assert etcdctl("get", "/a/1").stdout == b""


def test_etcdctl_txn(etcdctl):
    etcdctl("put", "k", "old")
    script = b'value("k") = "old"\n\nput k new\n\nget k\n\n'
    assert etcdctl("txn", stdin=script).stdout.split() == [b"SUCCESS", b"OK"]
    assert etcdctl("txn", stdin=script).stdout.split() == [b"FAILURE", b"k", b"new"]


def test_etcdctl_compaction(etcdctl):
    for value in "123":
        etcdctl("put", "k", value)
    assert etcdctl("compaction", "3", "--physical").stdout == b"compacted revision 3\n"
    for arguments, (_, text) in [
        (["get", "k", "--rev=2"], errors.COMPACTED),
        (["watch", "k", "--rev=2"], errors.COMPACTED),
        (["compaction", "3"], errors.COMPACTED),
        (["compaction", "9"], errors.FUTURE),
    ]:
        result = etcdctl(*arguments, check=False)
        assert result.returncode and text.encode() in result.stderr


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_etcdctl_watch_goes_on_through_a_restart(server, client, background, kill):
    client.put(b"/a/1", b"one")
    watch = background(etcdctl_command(server, "watch", "/a/", "--prefix", "--rev=2"))
    watch.wait_for_lines(3)
    client.put(b"/b", b"unseen")
    client.put(b"/a/2", b"two")
    watch.wait_for_lines(6)
    server.restart(kill=kill).delete(b"/a/1")
    assert watch.wait_for_lines(9) == b"PUT,/a/1,one,PUT,/a/2,two,DELETE,/a/1,".split(b",")


def test_python_etcd3(server):
    script = Path(__file__).with_name("etcd3_user.py")
    assert run([sys.executable, script, str(server.port)]).stdout == b"done\n"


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
