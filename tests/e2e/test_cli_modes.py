"""`watchkv watch --mode latest` and `--mode sync`."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ops
from harness.programs import run
from harness.settings import ETCDCTL, TIMEOUT, WATCHKV
from test_cli_watch import attach, piped  # noqa: F401 (a fixture)

# Its deadline is never the reason that a test fails.
SYNC = ["--mode", "sync", "--ack-timeout", "60s"]
# Too short for a write to outlast that deadline.
HASTY = ["--timeout", "40s"]
# A command that says it has started, and ends once the file named after it exists.
UNTIL_FILE = ["sh", "-c", 'echo {}; until [ -e "$0" ]; do sleep 0.01; done']


def plain_put(server, key, value):
    flags = [f"--endpoints={server.url}", f"--command-timeout={TIMEOUT}s"]
    return [ETCDCTL, *flags, "put", key, value]


def events(watch):
    return [json.loads(line) for line in watch.lines()]


def types(watch):
    return [event.get("type") for event in events(watch)]


def view(watch):
    """Gives the keys and values that a reader of the output would hold."""
    held = {}
    for event in events(watch):
        if event["type"] == "reset":
            held.clear()
        elif event["type"] == "put":
            held[event["key"].encode()] = event["value"].encode()
        elif event["type"] == "delete":
            held.pop(event["key"].encode(), None)
    return held


def wait_for_mark(watch, revision):
    def reached():
        marks = [event for event in events(watch) if event["type"] in ("progress", "synced")]
        return marks[-1]["revision"] >= revision

    watch.wait_for(reached, f"a mark at {revision}")


def tree(client):
    return {kv.key: kv.value for kv in client.range(b"/a/", b"/a0").kvs}


def test_latest_gives_100000_writes_to_10_keys_as_at_most_10_events_a_batch(cli, client):
    watch = attach(cli, "/a", "--tree", "--mode", "latest", "--interval", "100ms")

    def write(number):
        client.put_many((b"/a/%d" % key, b"%d" % number) for key in range(10))

    with ThreadPoolExecutor(8) as writers:
        list(writers.map(write, range(10_000)))
    wait_for_mark(watch, 10_001)
    printed = types(watch)[1:]
    assert printed == (["put"] * 10 + ["progress"]) * (len(printed) // 11)
    assert len(printed) < 100_000
    assert view(watch) == tree(client)


@pytest.mark.parametrize("count, marked", [(1, False), (2, True)])
def test_latest_with_a_count_prints_the_mark_of_a_whole_batch(cli, client, count, marked):
    watch = attach(cli, "/a", "--tree", "--mode", "latest", "--count", str(count))
    client.txn(ops.put(b"/a/1"), ops.put(b"/a/2"))
    assert watch.wait() == 0
    assert watch.lines()[1 + count :] == [b'{"type":"progress","revision":2}'] * marked


def test_latest_marks_a_batch_that_its_filter_left_empty(cli, client):
    watch = attach(cli, "k", "--mode", "latest", "--deletes-only")
    client.put(b"k")
    assert watch.wait_for_lines(2)[1:] == [b'{"type":"progress","revision":2}']


def test_latest_converges_from_behind_a_compaction(cli, server, client):
    client.put_many([(b"/a/gone", b"1"), (b"/a/kept", b"1")])
    watch = attach(cli, "/a", "--tree", "--mode", "latest", "--snapshot")
    watch.process.send_signal(signal.SIGSTOP)
    client = server.restart(kill=True)
    client.delete(b"/a/gone")
    client.compact(client.put(b"/a/new", b"2"))
    watch.process.send_signal(signal.SIGCONT)
    wait_for_mark(watch, 4)
    assert types(watch)[3:] == ["reset", "put", "put", "synced"]
    assert view(watch) == tree(client) == {b"/a/kept": b"1", b"/a/new": b"2"}


def test_sync_with_8_writers_finds_each_value_current_before_its_put_returns(cli, client, tmp_path):
    script = '"$0" get k > "$1/$WATCHKV_REVISION"'
    attach(cli, "k", *SYNC, "--", "sh", "-c", script, WATCHKV, tmp_path)

    def write(number):
        revision = client.put(b"k", b"%d" % number)
        assert (tmp_path / str(revision)).read_bytes() == b"%d" % number

    with ThreadPoolExecutor(8) as writers:
        list(writers.map(write, range(48)))


def test_sync_holds_a_plain_etcdctl_put_and_no_other(cli, server, client, background, tmp_path):
    watch = attach(cli, "k", *SYNC, "--", *UNTIL_FILE, tmp_path / "go")
    put = background(plain_put(server, "k", "v"))
    watch.wait_for_lines(3)
    for _ in range(5):
        run(plain_put(server, "elsewhere", "v"))
    assert client.get(b"k") == b"v"
    assert put.process.poll() is None
    (tmp_path / "go").touch()
    assert (put.wait(), put.stdout()) == (0, b"OK\n")


def test_sync_acknowledges_a_printed_line_and_detaches_after_the_count(cli):
    watch = attach(cli, "k", *SYNC, "--count", "2")
    for printed in (2, 3):
        cli("put", "k", "v", *HASTY)
        assert len(watch.lines()) == printed
    assert (watch.wait(), watch.stderr()) == (0, b"")
    cli("put", "k", "v", *HASTY)


def test_sync_lets_a_commands_own_writes_through(cli, client):
    client.put(b"/a/old")
    script = '"$0" put "$WATCHKV_KEY" fixed && "$0" del /a/old && "$0" put hold "$WATCHKV_HOLD"'
    watch = attach(cli, "/a", "--tree", *SYNC, "--", "sh", "-c", f"({script}) >&2; false", WATCHKV)
    cli("put", "/a/k", "raw", *HASTY)
    assert tree(client) == {b"/a/k": b"fixed"}
    cli("put", "/a/next", "raw", *HASTY)
    assert [event["key"] for event in events(watch)[1:]] == ["/a/k", "/a/next"]

    released = client.get(b"hold").decode()
    for hold, cause in [(released, b"stale"), ("é\n", b"token"), ("x", b"token")]:
        late = cli("put", "/a/k", "late", env={"WATCHKV_HOLD": hold}, check=False)
        assert late.returncode == 1 and cause in late.stderr
    assert cli("get", "/a/k", env={"WATCHKV_HOLD": "x"}).stdout == b"fixed"


def test_sync_lets_a_commands_own_writes_through_in_a_snapshot(cli, client):
    client.put(b"/a/k", b"raw")
    command = ["sh", "-c", '"$0" put --timeout 20s /a/seen >&2', WATCHKV]
    watch = attach(cli, "/a", "--tree", "--snapshot", *SYNC, "--", *command)
    assert b"command failed" not in watch.stderr()
    assert tree(client) == {b"/a/k": b"raw", b"/a/seen": b"raw"}


def test_a_command_inherits_no_other_watchs_hold(cli, client):
    client.put(b"k")
    command = ["sh", "-c", "echo ${WATCHKV_HOLD-unset}"]
    result = cli("watch", "k", "--from=1", "--count=1", "--", *command, env={"WATCHKV_HOLD": "x"})
    assert result.stdout == b"unset\n"


def test_a_frozen_sync_watcher_is_evicted_and_learns_why(cli, server, client):
    watch = attach(cli, "k", "--mode", "sync")
    watch.process.send_signal(signal.SIGSTOP)
    for value in "123":
        run(plain_put(server, "k", value))
    assert server.log().count("evicting") == 1
    watch.process.send_signal(signal.SIGCONT)
    wait_for_mark(watch, 4)
    assert types(watch) == ["synced", "lost", "reset", "put", "synced"]
    reason = events(watch)[1]["reason"]
    assert "evicted" in reason and "2000 ms" in reason and reason.encode() in watch.stderr()
    client.put(b"k", b"4")
    assert view(watch) == {b"k": b"4"}


def test_sync_reports_a_loss_while_its_command_is_stuck(cli, client, tmp_path):
    watch = attach(cli, "k", "--mode=sync", "--ack-timeout=3s", "--", *UNTIL_FILE, tmp_path / "go")
    client.put(b"k")
    assert types(watch) == ["synced", "put", None, "lost"]
    assert "unacknowledged" in events(watch)[-1]["reason"]
    (tmp_path / "go").touch()
    watch.wait_for_lines(8)
    assert types(watch)[4:] == ["reset", "put", None, "synced"]


@pytest.mark.parametrize("kill", [True, False], ids=["killed", "stopped"])
def test_sync_attaches_again_after_a_restart(cli, server, kill):
    watch = attach(cli, "k", *SYNC)
    server.restart(kill=kill)
    watch.wait_for_lines(4)
    cli("put", "k", "v", *HASTY)
    assert types(watch) == ["synced", "lost", "reset", "synced", "put"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_releases_a_sync_watchers_writers(cli, tmp_path, number):
    watch = attach(cli, "k", *SYNC, "--", *UNTIL_FILE, tmp_path / "never")
    put = cli.start("put", "k", "v", *HASTY)
    watch.wait_for_lines(3)
    assert (watch.end(number), watch.stderr()) == (0, b"")
    assert put.wait() == 0


def test_a_closed_output_detaches_a_sync_watcher(cli, piped):
    watch = piped("k", *SYNC)
    watch.stdout.readline()
    watch.stdout.close()
    assert watch.wait(TIMEOUT) == 0
    cli("put", "k", "v", *HASTY)
