"""/metrics: that Prometheus accepts it, and that its numbers are the true ones."""

import re

import pytest
from grpc import StatusCode
from harness.client import SMALL_WINDOW, refused
from harness.programs import run
from harness.protos import native
from harness.servers import SEVERAL_THREADS
from harness.settings import KIB, PROMTOOL, ROOT, wait_until
from harness.web import b64, call, events, fetch

pytestmark = pytest.mark.server_flags(SEVERAL_THREADS)

# What etcd's own alerts and dashboard query, apart from the traffic between peers.
IN_ETCDS_MIXIN = """
    etcd_disk_backend_commit_duration_seconds_bucket etcd_disk_wal_fsync_duration_seconds_bucket
    etcd_mvcc_db_total_size_in_bytes etcd_mvcc_db_total_size_in_use_in_bytes
    etcd_network_client_grpc_received_bytes_total etcd_network_client_grpc_sent_bytes_total
    etcd_server_has_leader etcd_server_leader_changes_seen_total etcd_server_proposals_applied_total
    etcd_server_proposals_committed_total etcd_server_proposals_failed_total
    etcd_server_proposals_pending etcd_server_quota_backend_bytes grpc_server_handled_total
    grpc_server_handling_seconds_bucket grpc_server_started_total process_resident_memory_bytes
""".split()
PUT = 'grpc_method="Put",grpc_service="etcdserverpb.KV",grpc_type="unary"'
WATCH = 'grpc_method="Watch",grpc_service="etcdserverpb.Watch",grpc_type="bidi_stream"'


def page(server):
    return fetch(server.port, "/metrics").body


def scrape(server):
    lines = [line for line in page(server).decode().splitlines() if not line.startswith("#")]
    samples = {name: float(value) for name, value in (line.rsplit(" ", 1) for line in lines)}
    assert len(samples) == len(lines)
    return samples


def reaches(server, name, value):
    wait_until(lambda: scrape(server)[name] == value, f"{name} to be {value}")


def test_promtool_accepts_the_page_and_the_manual_lists_it(server, client):
    run([PROMTOOL, "check", "metrics"], page(server))
    call(server.port, "/watchkv/v1/observers/create", {"name": "o", "selectors": [{"key": "aw=="}]})
    client.put(b"k")
    run([PROMTOOL, "check", "metrics"], page(server))
    manual = (ROOT / "docs/metrics.md").read_text()
    names = re.findall(r"^# TYPE (\w+)", page(server).decode(), re.MULTILINE)
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_etcds_dashboards_find_their_names_and_labels(server, client, etcd_server):
    client.put(b"k")
    etcd_server.connect().put(b"k")
    ours, theirs = scrape(server), scrape(etcd_server)
    assert set(IN_ETCDS_MIXIN) <= {sample.partition("{")[0] for sample in ours}
    # Our versions and ids differ, and our buckets start lower.
    shared = [name for name in ours if name.startswith("etcd_") and "{" not in name]
    shared += [name for name in ours if PUT in name and "handling_seconds" not in name]
    assert [name for name in shared if name not in theirs] == []
    assert [name for name in theirs if "wal_fsync" in name and name not in ours] == []
    used = ours["etcd_mvcc_db_total_size_in_bytes"] / ours["etcd_server_quota_backend_bytes"]
    assert 0 < used < 0.95


def test_calls_and_writes_are_counted_across_threads_and_the_gateway(server, client):
    syncs_at_start = scrape(server)["etcd_disk_wal_fsync_duration_seconds_count"]
    for number in range(6):
        server.connect().put(b"%d" % number, bytes(KIB))
    call(server.port, "/v3/kv/put", {"key": b64(b"k")})
    with refused(StatusCode.INVALID_ARGUMENT):
        client.put(b"")
    client.compact(client.delete(b"0", b"2").header.revision)
    samples = scrape(server)
    expected = {
        f"grpc_server_started_total{{{PUT}}}": 8,
        f"grpc_server_msg_received_total{{{PUT}}}": 8,
        f"grpc_server_msg_sent_total{{{PUT}}}": 7,
        f'grpc_server_handled_total{{grpc_code="OK",{PUT}}}': 7,
        f'grpc_server_handled_total{{grpc_code="InvalidArgument",{PUT}}}': 1,
        f'grpc_server_handling_seconds_bucket{{{PUT},le="+Inf"}}': 8,
        "etcd_disk_wal_fsync_duration_seconds_count": syncs_at_start + 9,
        "etcd_mvcc_put_total": 7,
        "etcd_mvcc_delete_total": 2,
        "etcd_debugging_mvcc_keys_total": 5,
        "etcd_debugging_mvcc_current_revision": 9,
        "etcd_debugging_mvcc_compact_revision": 9,
        "etcd_server_proposals_pending": 0,
        "etcd_server_has_leader": 1,
    }
    assert {name: samples[name] for name in expected} == expected
    assert 6 * KIB < samples["etcd_network_client_grpc_received_bytes_total"] < 7 * KIB


def test_watchers_are_counted_by_mode_until_they_leave(server, client):
    stream = client.watch_stream()
    stream.attach(b"a")
    stream.attach(b"b")
    with events(server.port, key="a", mode="latest") as latest:
        latest.next()
        client.put(b"a")
        stream.read_events(1)
        latest.next()
        samples = scrape(server)
    modes = [f'watchkv_watchers{{mode="{mode}"}}' for mode in ["every", "latest", "sync"]]
    assert [samples[mode] for mode in modes] == [2, 1, 0]
    assert samples["etcd_debugging_mvcc_watch_stream_total"] == 2
    assert samples["etcd_debugging_mvcc_events_total"] == 2
    stream.close()
    reaches(server, "etcd_debugging_mvcc_watcher_total", 0)
    reaches(server, f'grpc_server_handled_total{{grpc_code="Canceled",{WATCH}}}', 1)


def test_a_watcher_that_does_not_read_shows_as_lag(server, client):
    stream = server.connect(SMALL_WINDOW).watch_stream()
    stream.attach(b"~filler")
    client.push_history_to_disk()
    samples = scrape(server)
    assert samples["etcd_debugging_mvcc_slow_watcher_total"] == 1
    assert 16 < samples["watchkv_watch_max_lag_revisions"] < 32
    stream.read_events(32)
    reaches(server, "watchkv_watch_max_lag_revisions", 0)


def test_sync_watchers_and_their_evictions(server, client):
    patient = client.native_watch(native.Selector(key=b"k"), mode="SYNC", ack_timeout_ms=60_000)
    session = next(patient).session
    reaches(server, 'watchkv_watchers{mode="sync"}', 1)
    client.native.Detach(native.DetachRequest(session=session))
    with refused(StatusCode.ABORTED):
        list(client.native_watch(native.Selector(key=b"k"), mode="SYNC", ack_timeout_ms=100))
    assert scrape(server)["watchkv_sync_evictions_total"] == 1
    reaches(server, 'watchkv_watchers{mode="sync"}', 0)


def test_observer_backlog_and_leases(server, client):
    call(server.port, "/watchkv/v1/observers/create", {"name": "o", "selectors": [{"prefix": ""}]})
    client.put_many([(b"a", b""), (b"b", b"")])
    reaches(server, 'watchkv_observer_backlog{observer="o"}', 2)
    client.grant()
    client.revoke(client.grant())
    client.grant(ttl=1)
    reaches(server, "etcd_debugging_lease_revoked_total", 2)
    samples = scrape(server)
    assert samples["etcd_debugging_lease_granted_total"] == 3
    assert samples["etcd_debugging_server_lease_expired_total"] == 1
    assert samples["watchkv_leases"] == 1
    assert samples['watchkv_observer_oldest_age_seconds{observer="o"}'] > 0
