"""Every workload of the benchmark runs and passes its own checks, at a tiny scale."""

import re

import pytest
from harness.programs import run
from harness.settings import ETCD, WATCHKV

pytestmark = pytest.mark.release_build

BENCH = WATCHKV.with_name("watchkv-bench")
TINY = ["--duration", "0.1", "--scale", "0.001", "--seed", "1"]
# The rows of the workloads that etcd cannot run.
WITH_BASELINE = {
    "latest": ["latest", "none", "ratio"],
    "latest-tick": ["large", "small", "growth"],
    "sync-one": ["sync", "none", "ratio"],
    "sync-eight": ["sync", "none", "ratio"],
    "sync-held": ["held", "none", "ratio"],
    "observe": ["workers", "plain", "ratio"],
    "observe-big": ["workers", "plain", "ratio"],
    "batched": ["workers", "plain", "ratio"],
    "batched-big": ["workers", "plain", "ratio"],
}


def bench(*arguments, check=True):
    return run([BENCH, "--watchkv", WATCHKV, "--etcd", ETCD, *TINY, *arguments], check=check)


def table(*arguments):
    """Gives the labels of each workload's rows."""
    _conditions, _heading, *blocks = bench(*arguments).stdout.decode().split("\n\n")
    return {
        block.split()[0]: re.findall(r"^.{12}(\w+) +(?:[\d.]+k?M?(?:/s|x)|-) ", block, re.M)
        for block in blocks
    }


def listed(group):
    section = bench("--help").stdout.decode().split(f"{group} workloads")[1].split("\n\n")[0]
    return re.findall(r"^  (\S+)", section, re.M)


def test_every_usual_workload_in_the_help_passes_its_checks():
    expected = {name: ["watchkv"] for name in listed("Usual")} | WITH_BASELINE
    assert table("--only", "watchkv") == expected


def test_every_wide_and_long_workload_in_the_help_passes_its_checks():
    rows = table("--only", "watchkv", "wide", *listed("Long"))
    assert list(rows) == listed("Wide") + listed("Long")
    assert all(rows.values())


@pytest.mark.parametrize(
    "name",
    ["txn", "list", "lease-grant", "lease-renew", "http-put", "http-get", "http-range"]
    + ["tls-put", "3-failover"],
)
def test_etcd_passes_the_same_checks(name):
    assert table("--only", "etcd", name) == {name: ["etcd"]}


def test_a_list_is_read_to_its_end_at_both_sizes():
    output = bench("--only", "watchkv", "list").stdout.decode()
    assert re.findall(r"time per key of (\d+): ", output) == ["10000", "1000"]
    assert re.findall(r"read in time: watchkv (\d+)%", output) == ["100", "100"]


def test_etcd_runs_only_what_it_has():
    assert table("put", "latest") == {
        "put": ["watchkv", "etcd", "ratio"],
        "latest": WITH_BASELINE["latest"],
    }


@pytest.mark.parametrize("name", WITH_BASELINE)
def test_asking_etcd_for_what_it_lacks_is_an_error(name):
    result = bench("--only", "etcd", name, check=False)
    assert result.returncode != 0
    assert f"{name}: runs only on watchkv".encode() in result.stderr
