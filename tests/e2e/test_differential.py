"""watchkv against the real etcd, on random requests. differential/allowed.py has the exceptions.

For a long run: WATCHKV_E2E_SEEDS=1-200 WATCHKV_E2E_STEPS=10000
"""

import pytest
from differential.run import Run
from harness import errors
from harness.servers import SEVERAL_THREADS
from harness.settings import seeds, steps


def exercise(run, count, restart_every=None):
    for step in range(1, count + 1):
        run.step()
        if restart_every and step % restart_every == 0:
            run.restart_watchkv()
    run.compare_events()
    run.compare_history()
    # A run that only ever got errors, or never got any, would agree for the wrong reason.
    usual = ["Put", "Range", "DeleteRange", "Txn", "Compact", "events"]
    usual += [errors.EMPTY_KEY, errors.DUPLICATE_KEY, errors.FUTURE, errors.LEASE_NOT_FOUND]
    usual += ["LeaseGrant", "LeaseRevoke", "LeaseKeepAlive", "LeaseTimeToLive", "LeaseLeases"]
    usual += [errors.LEASE_EXISTS, errors.LEASE_TOO_LONG]
    assert count < 1500 or all(run.outcomes[outcome] for outcome in usual), run.outcomes


@pytest.mark.parametrize("seed", seeds(3))
def test_same_answers_as_etcd(server, etcd_server, seed):
    exercise(Run(server, etcd_server, seed), steps(1500))


@pytest.mark.server_flags("--cache-bytes=1000", SEVERAL_THREADS)
@pytest.mark.parametrize("seed", seeds(2))
def test_same_answers_from_disk_and_across_restarts(server, etcd_server, seed):
    exercise(Run(server, etcd_server, f"disk {seed}"), steps(1500), restart_every=200)


@pytest.mark.parametrize("seed", seeds(1))
def test_same_answers_through_the_json_gateway(server, etcd_server, seed):
    run = Run(server, etcd_server, f"gateway {seed}", gateway=True)
    run.compare_gateway_replay()
    exercise(run, steps(1500))
    run.compare_gateway_replay()
