"""The logging flags."""

import json
import os
import re
import signal
import time

import grpc
import pytest
from harness.configured import mistake
from harness.programs import run
from harness.servers import READY
from harness.settings import MIB, TIMEOUT

TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z"


@pytest.fixture
def serve_once(make_server, background):
    """Runs a server, whose log may go anywhere, until it has served. Gives the ended program."""

    def serve(*flags):
        server = make_server(*flags)
        program = background(server.command())
        options = {"grpc.initial_reconnect_backoff_ms": 100, "grpc.max_reconnect_backoff_ms": 100}
        grpc.channel_ready_future(server.connect(options).channel).result(TIMEOUT)
        server.disconnect()
        assert program.end(signal.SIGTERM) == 0
        return program

    return serve


@pytest.mark.parametrize("flags, gap", [([], " "), (["--log-format=console"], "\t")])
def test_text_formats(make_server, flags, gap):
    log = make_server(*flags).start().log()
    assert re.search(f"^{TIME}{gap}info{gap}{READY.decode()}", log, re.M)


def test_json_stays_json_whatever_the_name_holds(make_server):
    server = make_server("--log-format=json", "--max-wals=1", '--name=a"\\\n%v{}é').start()
    lines = [json.loads(line) for line in server.log().splitlines()]
    assert all(list(line) == ["level", "ts", "msg"] for line in lines)
    assert all(re.fullmatch(TIME, line["ts"]) for line in lines)
    assert [line["level"] for line in lines if "--max-wals" in line["msg"]] == ["warn"]
    assert any(r'"a\"\\\n%v{}é"' in line["msg"] for line in lines)


@pytest.mark.parametrize("level, shown", [("warn", [b"warning"]), ("error", [])])
def test_level(serve_once, level, shown):
    log = serve_once("--log-level", level, "--max-wals=1").stderr()
    assert [line.split()[1] for line in log.splitlines()] == shown


def test_outputs_replace_stderr_and_a_file_is_appended_to(serve_once, tmp_path):
    path = tmp_path / "server.log"
    path.write_bytes(b"earlier\n")
    program = serve_once(f"--log-outputs=stdout,{path}")
    assert READY in program.stdout() and program.stderr() == b""
    assert path.read_bytes() == b"earlier\n" + program.stdout()


def test_a_log_that_cannot_be_opened_stops_the_server(make_server, tmp_path):
    server = make_server(f"--log-outputs={tmp_path}")
    result = run(server.command(), check=False)
    [line] = result.stderr.decode().splitlines()
    assert result.returncode == 1 and str(tmp_path) in line and not server.data_dir.exists()


@pytest.mark.parametrize(
    "rule, kept", [({}, 3), ({"maxbackups": 2}, 2), ({"maxage": 7}, 2), ({"MaxAge": 30}, 3)]
)
def test_rotation(serve_once, tmp_path, rule, kept):
    folder = tmp_path / "logs"
    folder.mkdir()
    texts = [b"x" * MIB, b"recent", b"ten days old"]
    for name, text in zip(["a.log", "a.1.log", "a.2.log"], texts):
        (folder / name).write_bytes(text)
    os.utime(folder / "a.2.log", (time.time() - 10 * 86400,) * 2)
    serve_once(
        f"--log-outputs={folder}/a.log",
        "--enable-log-rotation",
        "--log-rotation-config-json=" + json.dumps({"maxsize": 1, **rule}),
    )
    assert READY in (folder / "a.log").read_bytes()
    assert [path.read_bytes() for path in sorted(folder.glob("a.*.log"))] == texts[:kept]


@pytest.mark.parametrize(
    "rule, cause", [("{", "JSON object"), ('{"maxsize":"1"}', "maxsize"), ('{"size":1}', '"size"')]
)
def test_a_bad_rotation_rule_is_named(make_server, tmp_path, rule, cause):
    flags = ["--enable-log-rotation", f"--log-rotation-config-json={rule}"]
    line = mistake(make_server(*flags, f"--log-outputs={tmp_path}/a.log"))
    assert "--log-rotation-config-json: " in line and cause in line


def test_rotation_needs_a_file(make_server):
    assert "exactly one file" in mistake(make_server("--enable-log-rotation"))
