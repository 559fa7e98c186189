"""What the client does when a member fails, shown with stand-ins in front of one real server."""

import contextlib
import json

import grpc
import pytest
from harness.cli import Cli
from harness.client import refused
from harness.copies import failure
from harness.fronts import Front, Relay
from harness.model import tree
from harness.protos import native
from harness.settings import TIMEOUT, wait_until

PATIENT = ["--timeout", f"{TIMEOUT}s"]
FAULTS = ["killed", "paused", "cut off"]


@pytest.fixture
def through(server, background):
    """Gives stand-ins of one kind, and then a command line that has them as its endpoints."""
    with contextlib.ExitStack() as cleanup:

        def make(kind, count):
            made = [cleanup.enter_context(contextlib.closing(kind(server))) for _ in range(count)]
            return *made, Cli(",".join(each.url for each in made), background)

        yield make


@pytest.fixture(params=FAULTS)
def doomed(request, through):
    """A command line with two endpoints, and a function that makes the first one fail."""
    first, _, cli = through(Front if request.param == "cut off" else Relay, 2)
    faults = {
        "killed": lambda: first.close(),
        "paused": lambda: setattr(first, "silent", True),
        "cut off": lambda: first.lose_leader(),
    }
    return cli, faults[request.param]


def seen(watch, count):
    events = map(json.loads, watch.wait_for_lines(count))
    return [event.get("value", event["type"]) for event in events]


def test_a_write_that_met_no_leader_goes_to_the_next_member(client, through):
    first, second, cli = through(Front, 2)
    first.lose_leader()
    cli("put", "k", "v", *PATIENT)
    assert (first.calls["Put"], second.calls["Put"], client.range(b"k").kvs[0].version) == (1, 1, 1)


def test_a_write_waits_out_an_election(client, through):
    only, cli = through(Front, 1)
    only.refuse("Put", "no leader", times=3)
    cli("put", "k", "v", *PATIENT)
    assert (only.calls["Put"], client.range(b"k").kvs[0].version) == (4, 1)


@pytest.mark.parametrize(
    "text",
    ["request timed out", "request timed out, possibly due to connection lost", "leader changed"],
)
def test_a_write_whose_outcome_is_unknown_is_not_sent_again(client, through, text):
    first, second, cli = through(Front, 2)
    first.refuse("Put", text, applied=True)
    result = cli("put", "k", "v", *PATIENT, check=False)
    assert result.returncode == 3 and b"outcome unknown" in result.stderr
    assert (first.calls["Put"], second.calls["Put"], client.range(b"k").kvs[0].version) == (1, 0, 1)


def test_a_read_is_repeated(client, through):
    client.put(b"k", b"v")
    first, second, cli = through(Front, 2)
    first.refuse("Txn", "leader changed", times=2)
    assert cli("get", "k", *PATIENT).stdout == b"v"
    assert (first.calls["Txn"], second.calls["Txn"]) == (3, 0)
    first.refuse("Txn", "request timed out")
    assert cli("get", "k", *PATIENT).stdout == b"v"
    assert second.calls["Txn"] == 1


def test_with_no_leader_anywhere_a_read_says_so(through):
    first, second, cli = through(Front, 2)
    first.lose_leader()
    second.lose_leader()
    assert "no answer in time" in failure(cli("get", "k", "--timeout", "1s", check=False))


def test_watches_of_each_mode_a_worker_and_a_lease_move_on(client, doomed):
    cli, fail = doomed
    cli("observer", "create", "o", "k", *PATIENT)
    watch = ["watch", "k", "--json", *PATIENT, "--mode"]
    every, latest = cli.start(*watch, "every"), cli.start(*watch, "latest")
    sync = cli.start(*watch, "sync", "--ack-timeout", "60s")
    worker = cli.start("observer", "run", "o", "--json", *PATIENT, "--", "true")
    lease = client.grant(9)
    keeper = cli.start("lease", "keep-alive", f"{lease:x}", *PATIENT)
    for program in (every, latest, sync, keeper):
        program.wait_for_lines(1)
    client.put(b"k", b"1")
    latest.wait_for_lines(3)
    wait_until(lambda: b'"backlog":0' in cli("observer", "list", "--json").stdout, "the worker")

    fail()
    client.put(b"k", b"2")
    # The writer was held throughout, and the session was never lost.
    assert len(sync.lines()) == 3
    assert seen(sync, 3) == seen(every, 3) == ["synced", "1", "2"]
    latest.wait_for(lambda: "2" in seen(latest, 0), "the second value")
    assert [value for value in seen(latest, 0) if value != "progress"] == ["synced", "1", "2"]
    assert seen(worker, 2)[:2] == ["1", "2"]
    lowest = [client.time_to_live(lease).TTL]

    def renewed():
        lowest.append(min(lowest[-1], left := client.time_to_live(lease).TTL))
        return left > lowest[-1]

    keeper.wait_for(renewed, "a renewal", interval=0.05)


def test_a_sync_session_outlasts_a_change_of_leader(client, through):
    only, cli = through(Front, 1)
    watch = cli.start("watch", "k", "--json", "--mode", "sync", "--ack-timeout", "60s", *PATIENT)
    watch.wait_for_lines(1)
    only.refuse("Acknowledge", "leader changed", times=2)
    only.refuse("Acknowledge", "no leader")
    client.put(b"k", b"1")
    client.put(b"k", b"2")
    assert seen(watch, 3) == ["synced", "1", "2"]
    assert only.calls["Watch"] == 1 and only.calls["Acknowledge"] == 5


def test_only_a_session_that_lasts_can_be_resumed(client):
    request = native.WatchRequest(selectors=[tree(b"/t")], mode="SYNC", ack_timeout_ms=60_000)
    first = client.native.Watch(request)
    request.replaces_session = next(first).session
    request.resume.CopyFrom(next(first).cursor)
    first.cancel()
    second = client.native.Watch(request)
    assert next(second).type == native.WatchResponse.SYNCED
    client.native.Detach(native.DetachRequest(session=request.replaces_session))
    assert list(second) == []
    with refused(grpc.StatusCode.ABORTED):
        list(client.native.Watch(request))
    request.resume.in_snapshot = True
    with refused(grpc.StatusCode.INVALID_ARGUMENT):
        list(client.native.Watch(request))
