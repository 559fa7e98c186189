"""`watchkv watch`: what it selects and prints, what it runs, and how it ends or carries on."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ops
from harness.settings import MIB, TIMEOUT, WATCHKV, wait_until


def attach(cli, *arguments):
    """Starts a watch with --json, and returns once it is synced."""
    watch = cli.start("watch", "--json", *arguments)
    watch.wait_for(lambda: b'"synced"' in watch.stdout(), "it was synced")
    return watch


def changes(lines):
    return [event for event in map(json.loads, lines) if event["type"] in ("put", "delete")]


def replay(cli, *arguments, count):
    """Gives the first changes that a watch finds in the history."""
    result = cli("watch", "--json", "--from", "1", "--count", str(count), *arguments)
    return changes(result.stdout.splitlines())


@pytest.fixture
def piped(server):
    """Starts a watch whose output is read only when the test says so."""
    started = []

    def start(*arguments):
        command = [WATCHKV, "--endpoints", server.url, "watch", "--json", *arguments]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        return started[-1]

    yield start
    for watch in started:
        with watch:
            watch.kill()


def put_big_tree(client):
    """Writes far more than sockets, flow control and a pipe hold."""
    keys = [f"/big/{i:02}" for i in range(40)]
    for key in keys:
        client.put(key.encode(), b"x" * MIB)
    return keys


def test_json_lines_are_exact_and_come_as_they_happen(cli, client):
    watch = attach(cli, "/a", "--tree", "--count", "3")
    client.put(b"/a/b/c", b"1")
    watch.wait_for_lines(2)
    client.put_many([(b"/ab", b""), (b"/a-b", b"")])
    client.delete(b"/a/b/c")
    client.put(b"/a/\xff", b"\xfe")
    assert watch.wait() == 0
    assert watch.lines() == [
        b'{"type":"synced","revision":1}',
        b'{"type":"put","key":"/a/b/c","value":"1","revision":2}',
        b'{"type":"delete","key":"/a/b/c","revision":4}',
        b'{"type":"put","key_base64":"L2Ev/w==","value_base64":"/g==","revision":5}',
    ]
    assert watch.stderr() == b""


def test_text_is_a_line_per_change(cli, client):
    client.put(b"k", b"two\nlines")
    client.delete(b"k")
    assert cli("watch", "k", "--from", "1", "--count", "2", "--prev").stdout.splitlines() == [
        rb"put k = two\nlines (revision 2)",
        rb"delete k (revision 3, was two\nlines at revision 2)",
    ]


@pytest.mark.parametrize(
    "selector, expected",
    [
        (["/a"], ["/a"]),
        (["/a", "--tree"], ["/a/b/c", "/a/b", "/a"]),
        (["/a", "--tree", "--depth", "1"], ["/a/b", "/a"]),
        (["/a", "--tree", "--depth", "0"], ["/a"]),
        (["/a", "--prefix"], ["/ab", "/a/b/c", "/a/b", "/a"]),
        (["/*/b", "--glob"], ["/x/b", "/a/b"]),
        (["/**/c", "--glob"], ["/a/b/c"]),
        (["--prefix", "--", "-"], ["-dash"]),
    ],
)
def test_selectors(cli, client, selector, expected):
    client.put_many((key, b"") for key in b"/x/b /ab /a/b/c /a/b /a -dash".split())
    assert [change["key"] for change in replay(cli, *selector, count=len(expected))] == expected


def test_filters_and_fields(cli, client):
    for value in (b"1", b"1", b"2"):
        client.put(b"k", value)
    client.delete(b"k")
    client.put(b"k", b"3")

    def revisions(*flags, count):
        return [change["revision"] for change in replay(cli, "k", *flags, count=count)]

    assert revisions("--puts-only", count=4) == [2, 3, 4, 6]
    assert revisions("--deletes-only", count=1) == [5]
    assert revisions("--skip-unchanged", count=4) == [2, 4, 5, 6]
    assert replay(cli, "k", "--keys-only", count=1) == [{"type": "put", "key": "k", "revision": 2}]
    deletion = replay(cli, "k", "--prev", count=4)[-1]
    assert (deletion["prev_value"], deletion["prev_revision"]) == ("2", 4)
    assert cli("watch", "k", "--from", "6", "--count", "1").stdout == b"put k = 3 (revision 6)\n"


def test_a_snapshot_comes_before_synced_and_counts(cli, client):
    client.put(b"/a/2", b"")
    client.put(b"/a/1", b"")
    watch = attach(cli, "/a", "--tree", "--snapshot", "--count", "3")
    client.txn(ops.put(b"/a/3"), ops.put(b"/a/4"))
    assert watch.wait() == 0
    seen = [(event.get("key"), event["revision"]) for event in map(json.loads, watch.lines())]
    assert seen == [("/a/1", 3), ("/a/2", 2), (None, 3), ("/a/3", 4)]


@pytest.mark.parametrize("selector", [[""], ["", "--tree"], ["/a\\", "--glob"]])
def test_a_bad_selector_is_an_error(cli, selector):
    result = cli("watch", "--json", *selector, check=False)
    assert (result.returncode, result.stdout) == (1, b"")
    assert len(result.stderr.splitlines()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly(cli, number):
    watch = attach(cli, "k")
    assert (watch.end(number), watch.stderr()) == (0, b"")


def test_a_signal_ends_it_while_its_reader_is_stalled(piped, client):
    client.put(b"k", b"x" * MIB)
    watch = piped("k", "--snapshot")
    watch.stdout.read(1)
    watch.terminate()
    assert watch.wait(TIMEOUT) == 0


@pytest.mark.parametrize("size", [0, MIB])
def test_it_ends_quietly_when_its_reader_goes(piped, client, size):
    client.put(b"k", b"x" * size)
    watch = piped("k", "--snapshot")
    watch.stdout.read(1)
    watch.stdout.close()
    assert (watch.wait(TIMEOUT), watch.stderr.read()) == (0, b"")


def test_it_resumes_across_restarts_with_no_gap_or_repeat(cli, server, client):
    watch = attach(cli, "/a", "--tree", "--count", "120")
    for restart in range(6):
        client = server.restart(kill=restart % 2 == 0)
        for i in range(20):
            client.put(b"/a/%d" % i, b"v")
        if restart % 3 == 0:
            watch.wait_for_lines(20 * restart + 2)
    assert watch.wait() == 0
    assert [json.loads(line)["revision"] for line in watch.lines()] == list(range(1, 122))
    assert b"reconnecting" in watch.stderr()


def test_it_resumes_inside_a_revision(piped, server, client):
    keys = put_big_tree(client)
    revision = client.delete(b"/big/", b"/big0").header.revision
    watch = piped("/big", "--tree", "--prev", "--from", str(revision), "--count", "40")
    lines = [watch.stdout.readline(), watch.stdout.readline()]
    server.restart(kill=True)
    assert [change["key"] for change in changes([*lines, *watch.stdout])] == keys
    assert b"reconnected" in watch.stderr.read()


def test_an_interrupted_snapshot_starts_over_after_a_reset(piped, server, client):
    keys = put_big_tree(client)
    watch = piped("/big", "--tree", "--snapshot")
    watch.stdout.readline()
    server.restart(kill=True)
    while (line := watch.stdout.readline()) != b'{"type":"reset"}\n':
        assert json.loads(line)["type"] == "put"
    assert [json.loads(watch.stdout.readline())["key"] for _ in keys] == keys
    assert watch.stdout.readline() == b'{"type":"synced","revision":41}\n'


def test_a_wiped_store_ends_it(cli, server):
    watch = attach(cli, "k")
    server.stop()
    shutil.rmtree(server.data_dir)
    server.start().connect().put(b"k", b"from another store")
    assert watch.wait() == 1
    assert changes(watch.lines()) == []
    assert b"the watch ended" in watch.stderr() and b"store" in watch.stderr()


def test_compaction_that_overtakes_it_ends_it_with_no_gap(piped, client):
    watch = piped("/big", "--tree")
    watch.stdout.readline()
    keys = put_big_tree(client)
    client.compact(client.revision())
    output, errors = watch.communicate(timeout=TIMEOUT)
    seen = [change["key"] for change in changes(output.splitlines())]
    assert seen == keys[: len(seen)]
    assert watch.returncode == 1 and b"compact" in errors


def test_starting_before_a_compaction_is_an_error(cli, client):
    client.put(b"k")
    client.compact(client.put(b"k"))
    result = cli("watch", "k", "--from", "2", check=False)
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"compact" in result.stderr


def run_for_each(cli, count, *command, env=None):
    watch = ["watch", "/", "--tree", "--from", "1", "--count", str(count)]
    return cli(*watch, "--", *command, env=env)


def test_a_command_gets_the_event(cli, client):
    client.put(b"/$(echo no) k", b"\0\xff")
    client.delete(b"/$(echo no) k")
    script = 'printf "%s|" "$WATCHKV_TYPE" "$WATCHKV_KEY" "$WATCHKV_REVISION"; cat; echo'
    result = run_for_each(cli, 2, "sh", "-c", script, env={"WATCHKV_KEY": "stale"})
    assert result.stdout == b"put|/$(echo no) k|2|\0\xff\ndelete|/$(echo no) k|3|\n"


def test_a_commands_arguments_meet_no_shell_and_no_parser(cli, client):
    client.put(b"/k")
    words = ["$HOME;", "*", "[a,b]", "--json", "--", "++", "", "get"]
    result = run_for_each(cli, 1, sys.executable, "-c", "import sys; print(sys.argv[1:])", *words)
    assert result.stdout.decode() == f"{words}\n"


def test_a_command_reaches_the_same_server(cli, server, client):
    client.put(b"k", b"v")
    arguments = ["--endpoints", server.url, "watch", "k", "--snapshot", "--count", "1"]
    cli(*arguments, "--", WATCHKV, "put", "copy", env={"WATCHKV_ENDPOINTS": "not an endpoint"})
    assert client.get(b"copy") == b"v"


def test_a_command_need_not_read_a_big_value(cli, client):
    client.put(b"/a", b"x" * MIB)
    client.put(b"/b", b"x" * MIB)
    assert run_for_each(cli, 2, "echo", "ran").stdout == b"ran\nran\n"
    assert run_for_each(cli, 1, "wc", "-c").stdout == b"%d\n" % MIB


@pytest.mark.parametrize(
    "command, cause",
    [
        (["sh", "-c", "exit 7"], b"exited with status 7"),
        (["sh", "-c", "kill -PIPE $$"], b"killed by signal 13"),
        (["no-such-program"], b"cannot run no-such-program: No such file"),
    ],
)
def test_a_failing_command_is_reported_and_the_watch_goes_on(cli, client, command, cause):
    client.put_many([(b"/a", b""), (b"/b", b"")])
    assert run_for_each(cli, 2, *command).stderr.count(cause) == 2


def test_a_key_with_a_nul_is_reported_and_skipped(cli, client):
    client.put_many([(b"/a\0b", b""), (b"/c", b"")])
    result = run_for_each(cli, 2, "printenv", "WATCHKV_KEY")
    assert result.stdout == b"/c\n"
    assert rb"/a\x00b" in result.stderr and b"NUL" in result.stderr


def test_a_signal_ends_a_running_command_too(cli, client):
    watch = attach(cli, "k", "--", "sh", "-c", "echo $$; exec sleep 1000")
    client.put(b"k")
    pid = int(watch.wait_for_lines(3)[2])
    assert watch.end(signal.SIGTERM) == 0
    assert not Path(f"/proc/{pid}").exists()


@pytest.mark.parametrize("prelude", ["", "trap '' TERM;"])
def test_a_signal_ends_the_commands_children(cli, client, prelude):
    def has_ended():
        try:
            return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            return True

    child = f"{prelude} echo $$; exec sleep 200"
    watch = attach(cli, "k", "--", "sh", "-c", 'sh -c "$0" && true', child)
    client.put(b"k")
    pid = int(watch.wait_for_lines(3)[2])
    assert watch.end(signal.SIGTERM) == 0
    wait_until(has_ended, "the child's end")
