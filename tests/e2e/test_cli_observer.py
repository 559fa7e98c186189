"""`watchkv observer`."""

import json
import signal

import pytest
from harness.settings import WATCHKV, wait_until

KEY = ["printenv", "WATCHKV_KEY"]


def info(cli):
    (line,) = cli("observer", "list", "--json").stdout.splitlines()
    return json.loads(line)


def wait_for(cli, **fields):
    wait_until(lambda: fields.items() <= info(cli).items(), f"an observer with {fields}")


def join(cli, *arguments):
    worker = cli.start("observer", "run", "o", *arguments)
    worker.wait_for(lambda: b"working for o" in worker.stderr(), "it had joined")
    return worker


@pytest.fixture
def observer(cli):
    cli("observer", "create", "o", "/a", "--tree")


@pytest.mark.parametrize(
    "flags, selector, backlog",
    [
        (["/a"], {"key": "/a"}, 1),
        (["/a", "--tree"], {"tree": "/a"}, 3),
        (["/a", "--tree", "--depth", "1"], {"tree": "/a", "depth": 1}, 2),
        (["/*/b", "--glob"], {"glob": "/*/b"}, 1),
        (["/a", "--prefix"], {"prefix": "/a"}, 4),
        (["--prefix", "--", "-"], {"prefix": "-"}, 0),
    ],
)
def test_backfill_marks_the_selected_keys(cli, client, flags, selector, backlog):
    client.put_many((key, b"") for key in b"/a /a/b /a/b/c /ab".split())
    created = cli("observer", "--json", "create", "o", "--backfill", *flags)
    assert created.stdout == b'{"name":"o","revision":2}\n'
    assert (info(cli)["selectors"], info(cli)["backlog"]) == ([selector], backlog)


def test_list_is_a_table(cli, client):
    client.put(b"/a/old")
    assert cli("observer", "create", "thumbs", "/a\x1b", "--tree").stdout.startswith(b"created")
    assert cli("observer", "list").stdout.splitlines() == [
        b"NAME    BACKLOG  OLDEST  WORKERS  CLAIMED  FAILING  KEYS",
        rb"thumbs  0        -       0        0        0        tree /a\x1b",
    ]
    assert cli("observer", "delete", "thumbs").stdout == b"deleted thumbs\n"
    assert cli("observer", "list", "--json").stdout == b""


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["create", "o", "k"], b"already"),
        (["create", "a b", "k"], b"name"),
        (["create", b"\xff", "k"], b"name"),
        (["create", "p", ""], b"empty"),
        (["delete", "p"], b"no observer"),
        (["run", "p", "--", "true"], b"no observer"),
        (["run", "o", "--claim-timeout", "1ms", "--", "true"], b"at least 100"),
    ],
)
def test_a_refusal_names_its_cause(cli, observer, arguments, cause):
    result = cli("observer", *arguments, check=False)
    (message,) = result.stderr.splitlines()
    assert result.returncode == 1 and cause in message


def test_run_gets_each_key_as_it_is_now_and_stops_at_the_count(cli, client, observer):
    client.put(b"/a/1", b"old")
    client.put(b"/a/1", b"\0\xff")
    client.put(b"/a/2")
    client.delete(b"/a/2")
    client.put(b"/a/3", b"v")
    script = 'printf "%s|" "$WATCHKV_TYPE" "$WATCHKV_KEY" "$WATCHKV_REVISION"; cat; echo'
    result = cli("observer", "run", "o", "--count", "2", "--", "sh", "-c", script)
    assert result.stdout == b"put|/a/1|3|\0\xff\ndelete|/a/2|5|\n"
    assert (info(cli)["backlog"], info(cli)["failing"]) == (1, 0)
    result = cli("observer", "run", "o", "--count", "1", "--json", "--", "true")
    assert result.stdout == b'{"type":"put","key":"/a/3","value":"v","revision":6}\n'


def test_a_failing_key_is_listed_and_retried_and_blocks_no_other(cli, client, observer, tmp_path):
    client.put_many([(b"/a/bad\xff", b"bad"), (b"/a/good", b"good")])
    script = '[ "$(cat)" = good ] || [ -e "$0" ] || exit 7'
    worker = join(cli, "--count", "2", "--", "sh", "-c", script, tmp_path / "fixed")
    wait_for(cli, backlog=1, failing=1, workers=1)
    wait_until(lambda: info(cli)["failing_keys"][0]["failures"] > 1, "a retry")
    (failing,) = info(cli)["failing_keys"]
    assert failing["key_base64"] == "L2EvYmFk/w=="
    assert failing["last_error"] == "sh exited with status 7"
    assert info(cli)["oldest_age_ms"] > 0
    assert rb"o: /a/bad\xff failed" in cli("observer", "list").stdout
    (tmp_path / "fixed").touch()
    assert worker.wait() == 0
    wait_for(cli, backlog=0, failing=0, workers=0)


def test_a_busy_worker_keeps_one_key_and_a_signal_hands_it_back(cli, client, observer):
    keys = [b"/a/%d" % i for i in range(10)]
    client.put_many((key, b"") for key in keys)
    busy = join(cli, "--claim-timeout", "10m", "--", "sh", "-c", "echo; exec sleep 1000")
    busy.wait_for_lines(1)
    assert cli("observer", "run", "o", "--count", "9", "--", *KEY).stdout.split() == keys[1:]
    assert busy.end(signal.SIGTERM) == 0
    wait_for(cli, backlog=1, claimed=0, failing=0)


def test_a_frozen_worker_loses_its_key_and_rejoins(cli, client, observer):
    frozen = join(cli, "--claim-timeout", "1s", "--", *KEY)
    frozen.process.send_signal(signal.SIGSTOP)
    client.put(b"/a/1")
    assert cli("observer", "run", "o", "--count", "1", "--", *KEY).stdout == b"/a/1\n"
    frozen.process.send_signal(signal.SIGCONT)
    client.put(b"/a/2")
    frozen.wait_for(lambda: b"/a/2" in frozen.lines(), "it worked again")
    assert b"a claim was not completed within 1000 ms; rejoining" in frozen.stderr()


def test_run_outlasts_a_crash_and_ends_with_its_observer(cli, server, observer):
    worker = join(cli, "--", *KEY)
    server.restart(kill=True).put(b"/a/1")
    wait_for(cli, backlog=0)
    cli("observer", "delete", "o")
    assert (worker.wait(), worker.lines()) == (1, [b"/a/1"])
    assert b"no observer" in worker.stderr()


def test_the_commands_own_writes_do_not_trigger_it(cli, client, observer):
    join(cli, "--", "sh", "-c", '"$0" put "$WATCHKV_KEY" mine', WATCHKV)
    client.put(b"/a/k")
    wait_for(cli, backlog=0)
    [kv] = client.range(b"/a/k").kvs
    assert (kv.value, kv.version) == (b"mine", 2)
