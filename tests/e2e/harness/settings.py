"""Where the programs under test are, and how long to wait for them."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WATCHKV = Path(os.environ.get("WATCHKV_BINARY", ROOT / "build/release/watchkv")).resolve()
ETCD = ROOT / "build/deps/etcd/usr/bin/etcd"
ETCDCTL = ROOT / "build/deps/etcd/usr/bin/etcdctl"
GRPCURL = ROOT / "build/deps/grpcurl/bin/grpcurl"

# Seconds. It only turns a hang into a failure, so it suits a sanitizer build on a busy machine.
TIMEOUT = float(os.environ.get("WATCHKV_E2E_TIMEOUT", 120))

KIB = 1 << 10
MIB = 1 << 20


def wait_until(condition, what):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return result
