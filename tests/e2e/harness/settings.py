"""Where the programs under test are, and how long to wait for them."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WATCHKV = Path(os.environ.get("WATCHKV_BINARY", ROOT / "build/release/watchkv")).resolve()
ETCD = ROOT / "build/deps/etcd/usr/bin/etcd"
ETCDCTL = ROOT / "build/deps/etcd/usr/bin/etcdctl"
PROMTOOL = ROOT / "build/deps/prometheus/usr/bin/promtool"
GRPCURL = ROOT / "build/deps/grpcurl/bin/grpcurl"

# Seconds. It only turns a hang into a failure, so it suits a sanitizer build on a busy machine.
TIMEOUT = float(os.environ.get("WATCHKV_E2E_TIMEOUT", 120))

# Seconds. A lease that outlasts any test.
LONG_TTL = 3600
LONGEST_TTL = 9_000_000_000

KIB = 1 << 10
MIB = 1 << 20
MAX_REQUEST_BYTES = 3 * MIB // 2
# More than the server keeps of the newest changes in memory, where compaction does not reach.
BEYOND_RECENT_BYTES = 32 * MIB


def seeds(default_count):
    """For a long run, set WATCHKV_E2E_SEEDS to a range such as 1-500, or to one seed."""
    first, _, last = os.environ.get("WATCHKV_E2E_SEEDS", f"1-{default_count}").partition("-")
    return range(int(first), int(last or first) + 1)


def steps(default):
    """How many random steps to take per seed. WATCHKV_E2E_STEPS overrides it."""
    return int(os.environ.get("WATCHKV_E2E_STEPS", default))


def wait_until(condition, what, interval=0.005):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(interval)
    return result
