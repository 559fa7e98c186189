"""Every promise, while members are killed, paused, cut apart and replaced.

Each fault comes once. For a long run with overlapping faults, set WATCHKV_E2E_FAULT_SECONDS.
"""

import os

import pytest
from harness.cluster import INSTALLED, KEEP_NO_LOG
from harness.servers import SEVERAL_THREADS
from harness.settings import seeds

from .checks import Checker
from .nemesis import Nemesis
from .workload import Workload

SECONDS = float(os.environ.get("WATCHKV_E2E_FAULT_SECONDS", 0))


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("size", [3, 5], ids=["three", "five"])
def test_promises_hold_under_faults(make_cluster, request, size, seed):
    etcd_only = request.config.getoption("against_etcd")
    cluster = make_cluster(size, KEEP_NO_LOG, SEVERAL_THREADS, proxied=True).start()
    first_term = cluster.leader().client.status().raftTerm
    with Workload(cluster, seed, etcd_only).running() as workload:
        nemesis = Nemesis(cluster, workload, seed)
        nemesis.run(SECONDS)
    seen = Checker(workload.history).check()
    cluster.assert_equal_hashes()
    print(nemesis.dealt, seen, sep="\n")

    assert cluster.leader().client.status().raftTerm >= first_term + len(Nemesis.SURVIVABLE)
    assert cluster.listed().keys() == {member.id for member in cluster.members}
    assert seen["done writes"] > 100 and seen["reads"] > 100 and seen["events"] > 100
    cases = ["unknown writes", "failed comparisons", "bare marks", "moves"]
    if not etcd_only:
        cases += ["no leader", "moved sessions", "batches"]
        cases += ["held writes", "completions", "stale completions"]
        logs = (path for member in cluster.everyone for path in member.folder.glob("*.stderr"))
        assert any(INSTALLED in path.read_text() for path in logs)
    assert all(seen[case] for case in cases), seen
