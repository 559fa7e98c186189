"""/version, /health, /livez and /readyz."""

import resource

import pytest
from grpc import StatusCode
from harness.client import refused
from harness.settings import KIB, MIB
from harness.web import call, fetch

PROBES = [
    "/health",
    "/health?serializable=true",
    "/health?exclude=NOSPACE&serializable=true",
    "/livez",
    "/livez/serializable_read?verbose",
    "/readyz",
    "/readyz?exclude=data_corruption",
    "/readyz/data_corruption",
    "/readyz/linearizable_read",
    "/readyz/non_learner",
    "/readyz/nothing",
]


@pytest.mark.parametrize("alarm", ["NONE", "NOSPACE", "CORRUPT"])
def test_probes_answer_as_etcds_do(server, etcd_server, alarm):
    request = {"action": "ACTIVATE", "alarm": alarm, "memberID": 1}
    for one in (server, etcd_server):
        call(one.port, "/v3/maintenance/alarm", request)
    # A corrupt etcd also refuses to read, which watchkv does not.
    for path in ["/health", "/readyz/data_corruption"] if alarm == "CORRUPT" else PROBES:
        ours, theirs = fetch(server.port, path), fetch(etcd_server.port, path)
        assert (ours.status, ours.body.strip()) == (theirs.status, theirs.body.strip()), path
    assert fetch(server.port, "/health", {}).status == 405


def test_the_version_is_plain_enough_for_patroni(server, client):
    version = fetch(server.port, "/version").json()
    assert version["etcdserver"] == version["etcdcluster"] == client.status().version == "3.7.0"
    assert version["watchkv"] == client.status().watchkvVersion


def test_a_failed_disk_fails_every_probe(server, client):
    resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (2 * MIB, resource.RLIM_INFINITY))
    with refused(StatusCode.UNAVAILABLE):
        for _ in range(100):
            client.put(b"k", bytes(100 * KIB))
    for path in ["/health", "/livez", "/readyz"]:
        answer = fetch(server.port, path)
        assert answer.status == 503 and b"writes have stopped" in answer.body
    assert fetch(server.port, "/livez?exclude=log_write").status == 200
    assert b"\netcd_server_has_leader 0\n" in fetch(server.port, "/metrics").body
    server.kill()
