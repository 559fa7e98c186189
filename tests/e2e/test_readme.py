"""The README's commands, as they stand there. Only the port and the data folder are ours."""

import os
import re
import shlex
import signal

import pytest
from harness.programs import run
from harness.servers import READY, ReservedPort
from harness.settings import ROOT, WATCHKV

pytestmark = [
    pytest.mark.release_build,
    pytest.mark.skipif(
        WATCHKV != (ROOT / "build/release/watchkv").resolve(), reason="they use the release build"
    ),
]

README = (ROOT / "README.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


COMMANDS = [line for block in blocks("sh") for line in block.splitlines() if line]


def starting(words):
    return [line for line in COMMANDS if line.startswith(words)]


def in_a_shell(line):
    return ["bash", "-c", f"exec {line}"]


def test_no_command_is_left_out_here():
    known = ("scripts/run", "scripts/test", "build/release/watchkv ")
    assert starting(known) == COMMANDS


def test_a_tree_watch_prints_what_is_shown(background, tmp_path):
    port = ReservedPort()
    env = {"WATCHKV_ENDPOINTS": port.url}
    [serve] = starting("scripts/run")
    [session] = blocks("console")
    watch, *shown = session.removeprefix("$ ").encode().splitlines()
    [curl] = re.findall(r"`(curl .*?)`", README)
    assert "localhost:2379" in curl and shown

    with port.socket:
        settings = {"ETCD_LISTEN_CLIENT_URLS": port.url, "ETCD_DATA_DIR": str(tmp_path / "data")}
        server = background(in_a_shell(serve), env=settings, cwd=ROOT)
        server.wait_for(lambda: READY in server.stderr(), "the server was ready")
    watcher = background(in_a_shell(watch.decode()), env=env, cwd=ROOT)
    watcher.wait_for(watcher.stderr, "the watch was attached")
    at_our_port = curl.replace("localhost:2379", f"localhost:{port.number}")
    stream = background(in_a_shell(at_our_port), env={"no_proxy": "*"}, cwd=ROOT)
    stream.wait_for(stream.stdout, "the stream was attached")

    for line in starting("build/release/watchkv "):
        run(in_a_shell(line), env=env, cwd=ROOT)
    # Once this has come, so has everything before it.
    last = shlex.split(watch.decode())[2] + "/last"
    run([WATCHKV, "put", last, ""], env=env)
    for program in (watcher, stream):
        program.wait_for(lambda: last.encode() in program.stdout(), "the last change")
    assert watcher.stdout().splitlines()[:-1] == shown
    keys = [line.split()[1] for line in shown] + [last.encode()]
    assert re.findall(rb'"key":"(.*?)"', stream.stdout()) == keys
    assert server.end(signal.SIGINT) == 0


def test_the_tests_run(tmp_path):
    [line] = starting("scripts/test")
    # All of them would include this one.
    few = f"-o python_files=test_cli_usage.py -k test_version --basetemp={tmp_path / 'inner'}"
    outer = [word for name in os.environ if name.startswith("PYTEST_") for word in ("-u", name)]
    narrowed = ["env", *outer, f"PYTEST_ADDOPTS={few}", "GTEST_FILTER=-*"]
    assert b"1 passed" in run([*narrowed, *in_a_shell(line)], cwd=ROOT).stdout
