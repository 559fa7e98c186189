"""A member that is too far behind for the log gets a checkpoint."""

import os
import random
import re
from pathlib import Path

import pytest
from delivery import workers
from harness import copies, ops
from harness.cluster import INSTALLED, KEEP_NO_LOG
from harness.cluster_member import NO_ELECTION_MS, patiently
from harness.model import tree
from harness.settings import KIB, MIB, TIMEOUT, wait_until

STORE_MIB = int(os.environ.get("WATCHKV_E2E_JOIN_MIB", 256))


def put_bulk(member, mebibytes):
    """Values that do not compress, so that a checkpoint is as large as they are."""
    value = random.Random(1).randbytes(MIB)
    for number in range(mebibytes):
        member.patient.put(b"~bulk/%d" % number, value)


@pytest.mark.parametrize("compacted", [False, True], ids=["kept", "compacted"])
def test_a_watch_on_it_has_no_gap_or_repeat_or_else_hears_of_the_compaction(cluster, compacted):
    _, behind, _ = cluster.roles()
    first = behind.patient.put(b"/k", b"first")
    stream = behind.client.watch_stream()
    stream.attach(b"/k", start_revision=first, prev_kv=True)
    assert ops.revisions(stream.read_events(1)) == [first]

    leader = cluster.isolate(behind, close=True)
    lease = leader.patient.grant()
    patiently(lambda: workers.create(leader.client, "index", tree(b"/")))
    for number in range(50):
        last = leader.patient.put(b"/k", b"%d" % number, lease=lease)
    if compacted:
        leader.patient.compact(last)
    cluster.outrun(leader)
    cluster.network.heal()
    behind.await_log(INSTALLED)

    if compacted:
        response = stream.read()
        assert (response.canceled, response.compact_revision) == (True, last)
        assert not response.events
    else:
        last = behind.patient.put(b"/k", b"last", lease=lease)
        events = stream.read_events(last - first)
        assert ops.revisions(events) == [*range(first + 1, last + 1)]
        assert [event.prev_kv.mod_revision for event in events] == [*range(first, last)]
    # All the rest came too, as it shows when it leads.
    cluster.move_leader(behind)
    assert behind.patient.time_to_live(lease).keys == [b"/k"]
    assert patiently(lambda: workers.Worker(behind.client, "index")).next().kv.key == b"/k"
    cluster.assert_equal_hashes()


@pytest.mark.parametrize("victim", ["receiver", "sender", "connection"])
def test_an_interrupted_catch_up_is_made_good(cluster, victim):
    _, behind, _ = cluster.roles()
    behind.patient.put(b"old")
    behind.stop()
    put_bulk(cluster.leader(), 64)
    cluster.network.ration(behind, 8 * MIB)
    behind.start()
    assert cluster.network.stalled.wait(TIMEOUT)
    assert INSTALLED not in behind.log()

    if victim == "connection":
        cluster.isolate(behind, close=True)
    else:
        killed = behind if victim == "receiver" else cluster.leader(cluster.others(behind))
        killed.kill()
        killed.start()
    assert behind.client.get(b"old", serializable=True) == b""
    cluster.network.heal()
    behind.await_log(INSTALLED)
    assert behind.patient.range(b"~bulk/", b"~bulk0", count_only=True).count == 64
    behind.kill()
    cluster.start().assert_equal_hashes()

    def tidy():
        """The log and one store are all that is left."""
        folders = ([p for p in m.data_dir.iterdir() if p.is_dir()] for m in cluster.members)
        return all(len(found) == 2 for found in folders)

    wait_until(tidy, "every copy to be removed", interval=0.05)


def peak_bytes(member):
    status = Path(f"/proc/{member.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * KIB


@pytest.mark.release_build
def test_a_new_member_joins_a_large_store_under_load_in_bounded_memory(make_cluster):
    """WATCHKV_E2E_JOIN_MIB=2048 makes it large."""
    quota = f"--quota-backend-bytes={4 * STORE_MIB * MIB}"
    flags = [KEEP_NO_LOG, f"--cache-bytes={8 * MIB}", quota]
    cluster = make_cluster(1, *flags, election_ms=NO_ELECTION_MS).start()
    [first] = cluster.members
    put_bulk(first, STORE_MIB)
    sender_before = peak_bytes(first)
    with copies.under_load(first) as more:
        new = cluster.add(learner=True)
        cluster.promote(new)
        more(100)
    assert INSTALLED in new.log()
    sender, receiver = peak_bytes(first), peak_bytes(new)
    print(f"peak MiB: sender {sender_before // MIB} to {sender // MIB}, receiver {receiver // MIB}")
    assert receiver < 160 * MIB and sender < sender_before + 96 * MIB
    assert new.client.range(b"~bulk/", b"~bulk0", count_only=True).count == STORE_MIB
    cluster.assert_equal_hashes()
