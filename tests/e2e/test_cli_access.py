"""TLS and login in the `watchkv` command, and so in the C++ client."""

import json
import os
import pty
import shutil
import signal
import subprocess
import termios
import time

import pytest
from harness.certificates import Authority
from harness.cli import Cli, Etcdctl
from harness.copies import failure
from harness.settings import TIMEOUT, WATCHKV

PATIENT = ["--timeout", f"{TIMEOUT}s"]
# With a colon, and a letter that is not ASCII.
PASSWORD = "pä:ss word"
ALICE = ["--user", f"alice:{PASSWORD}", *PATIENT]
QUICK_HASH = "--bcrypt-cost=4"


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def secure_server(make_server, authority):
    def start(*flags, identity=None, mutual=False):
        made = make_server(*(identity or authority.server()).server_flags(mutual), *flags)
        made.url = f"https://{made.address}"
        return made.start()

    return start


def enable_auth(etcdctl, *flags):
    """alice may use /a. Gives root's etcdctl."""
    for line in [
        ["user", "add", "root:secret"],
        ["user", "add", f"--new-user-password={PASSWORD}", "alice"],
        ["role", "add", "a"],
        ["role", "grant-permission", "a", "readwrite", "/a", "--prefix"],
        ["user", "grant-role", "alice", "a"],
        ["auth", "enable"],
    ]:
        etcdctl(*flags, *line)
    return lambda *line: etcdctl(*flags, "--user=root:secret", *line)


def values(watch, count):
    events = map(json.loads, watch.wait_for_lines(count))
    return [event["value"] for event in events if "value" in event]


def test_tls_by_flags_and_by_variables(secure_server, authority, background, tmp_path):
    server, me = secure_server(mutual=True), authority.client()
    cli = Cli(server.url, background)
    cli("put", "k", "v", *me.client_flags())
    files = {"WATCHKV_CACERT": me.ca, "WATCHKV_CERT": me.cert, "WATCHKV_CERT_KEY": me.key}
    # With certificates, no scheme means https.
    assert cli("get", "k", "--endpoints", server.address, env=files).stdout == b"v"
    assert cli("get", "k", "--insecure-skip-tls-verify", *me.client_flags()[1:]).stdout == b"v"
    for file in (me.ca, me.cert, me.key):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("get", "k", env=files).stdout == b"v"


def test_each_failure_of_tls_is_named(server, secure_server, authority, background, tmp_path):
    mutual, stranger = secure_server(mutual=True), Authority(tmp_path, "other").client()
    elsewhere = secure_server(identity=authority.server(hosts=["db.test"]))
    expired = secure_server(identity=authority.server(days=-1))
    ca = f"--cacert={authority.cert}"
    for url, flags, cause in [
        (mutual.url, [], "not trusted by this system's CAs"),
        (mutual.url, stranger.client_flags(), f'not trusted by the CA in "{stranger.ca}"'),
        (mutual.url, [ca], "demands a client certificate"),
        (mutual.url, [ca, *stranger.client_flags()[1:]], "refused the client certificate"),
        (f"http://{mutual.address}", [], "speaks TLS, so its address needs https://"),
        (f"https://{server.address}", [ca], "does not speak TLS"),
        (elsewhere.url, [ca], "not for 127.0.0.1"),
        (expired.url, [ca], "has expired"),
    ]:
        for command in (["get", "k"], ["put", "k", "v"], ["snapshot", "save", tmp_path / "backup"]):
            result = Cli(url, background)(*command, *flags, *PATIENT, check=False)
            assert cause in failure(result)


def test_ssl_cert_file_stands_for_the_systems_authorities(secure_server, authority, background):
    cli = Cli(secure_server().url, background)
    cli("put", "k", "v", *PATIENT, env={"SSL_CERT_FILE": str(authority.cert)})
    result = cli("get", "k", *PATIENT, env={"SSL_CERT_FILE": "/missing"}, check=False)
    assert '"/missing": No such file' in failure(result)


def test_unusable_credentials_are_named(authority, background, tmp_path):
    me, other = authority.client(), authority.client()
    (tmp_path / "text").write_text("hello")
    cli = Cli("127.0.0.1:1", background)
    for flags, cause in [
        (["--cacert", tmp_path / "missing"], "No such file"),
        (["--cacert", tmp_path / "text"], "not a PEM file"),
        (["--cacert", me.key], "holds no certificate"),
        (["--cert", me.cert], "--cert and --key"),
        (["--cert", me.cert, "--key", other.key], "not the unencrypted private key"),
        (["--cacert", me.ca, "--endpoints", "http://127.0.0.1:1"], "need an https:// address"),
        (["--password", "x"], "--password needs --user"),
        (["--user", ":x"], "needs a name"),
    ]:
        result = cli("get", "k", *flags, check=False)
        [line] = result.stderr.decode().splitlines()
        assert result.returncode == 2 and cause in line


def test_a_watch_picks_up_renewed_files(secure_server, authority, background, tmp_path):
    server, me = secure_server(mutual=True), authority.client()
    cli = Cli(server.url, background)
    watch = cli.start("watch", "k", "--json", *me.client_flags())
    watch.wait_for_lines(1)
    server.stop()
    successor = Authority(tmp_path, "successor")
    server.flags, renewed = successor.server().server_flags(True), successor.client()
    server.start()
    cli("put", "k", "v", *renewed.client_flags())
    for name in ("cert", "key", "ca"):
        shutil.copy(getattr(renewed, name), getattr(me, name))
    assert values(watch, 2) == ["v"]


@pytest.mark.server_flags(QUICK_HASH)
def test_logging_in(cli, etcdctl):
    # While authentication is off, a user does no harm.
    cli("put", "/a", "v", *ALICE)
    enable_auth(etcdctl)
    for flags, variables in [
        (ALICE, {}),
        (ALICE, {"WATCHKV_USER": "root", "WATCHKV_PASSWORD": "wrong"}),
        (["--user", "alice", "--password", PASSWORD], {}),
        (["--user", "alice"], {"WATCHKV_PASSWORD": PASSWORD}),
        ([], {"WATCHKV_USER": f"alice:{PASSWORD}"}),
    ]:
        assert cli("get", "/a", *flags, env=variables).stdout == b"v"
    for flags, message in [
        ([], "the server has authentication on, and no user is given; pass --user"),
        (["--user", "alice:wrong"], "cannot log in as alice: wrong user name or password"),
        (ALICE, "permission denied"),
    ]:
        assert failure(cli("put", "/b", "v", *flags, check=False)) == f"watchkv: {message}"


@pytest.mark.server_flags(QUICK_HASH)
def test_the_password_is_asked_for_without_echo(server, cli, etcdctl):
    enable_auth(etcdctl)
    command = [WATCHKV, "put", "/a", "--user", "alice", "--endpoints", server.url]
    options = {"capture_output": True, "timeout": TIMEOUT, "start_new_session": True}
    assert b"set WATCHKV_PASSWORD" in subprocess.run(command, input=b"v", **options).stderr

    ours, theirs = pty.openpty()
    # The value comes on stdin, and the password from the terminal.
    on_terminal = ["setsid", "--ctty", "--wait", "sh", "-c", 'printf v | "$@"', "-", *command]
    with subprocess.Popen(on_terminal, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while not shown.endswith(b"Password for alice: "):
            shown += os.read(ours, 4096)
        while termios.tcgetattr(ours)[3] & termios.ECHO:
            assert process.poll() is None
        os.write(ours, f"{PASSWORD}\n".encode())
        while b"revision" not in shown:
            shown += os.read(ours, 4096)
        assert process.wait(TIMEOUT) == 0
    os.close(ours)
    assert PASSWORD.encode() not in shown
    assert cli("get", "/a", *ALICE).stdout == b"v"


@pytest.mark.server_flags(QUICK_HASH, "--auth-token-ttl=1")
def test_what_runs_long_logs_in_again(server, cli, etcdctl):
    enable_auth(etcdctl)
    cli("observer", "create", "o", "/a", *ALICE)
    lease = cli("lease", "grant", "1h", *ALICE).stdout.strip()
    watch = ["watch", "/a", "--json", *ALICE]
    every, sync = cli.start(*watch), cli.start(*watch, "--mode=sync", "--ack-timeout=60s")
    worker = cli.start("observer", "run", "o", "--json", *ALICE, "--", "true")
    keeper = cli.start("lease", "keep-alive", lease, "--revoke", *ALICE)
    for program in (every, sync, keeper):
        program.wait_for_lines(1)
    worker.wait_for(lambda: b"working for" in worker.stderr(), "it joined")
    # Nothing tells that a token has run out but using it, which would renew it.
    time.sleep(2.5)
    cli("put", "/a", "1", *ALICE)
    assert values(sync, 2) == ["1"]
    worker.wait_for_lines(1)
    server.kill()
    time.sleep(1.5)
    server.start()
    sync.wait_for(lambda: sync.stdout().count(b"synced") == 2, "it attached again")
    cli("put", "/a", "2", *ALICE)
    assert values(every, 3) == ["1", "2"] and values(sync, 0)[-1] == "2"
    worker.wait_for(lambda: values(worker, 0)[-1] == "2", "the second change")
    # Its revocation is a write that bears an old token.
    assert keeper.end(signal.SIGTERM) == 0
    assert cli("lease", "list", "--user=root:secret").stdout == b""


@pytest.mark.server_flags(QUICK_HASH)
@pytest.mark.parametrize(
    "change, cause",
    [
        ("user revoke-role alice a", b"permission denied"),
        ("user delete alice", b"cannot log in as alice"),
    ],
)
def test_a_denial_ends_watches_and_workers(cli, etcdctl, change, cause):
    root = enable_auth(etcdctl)
    cli("observer", "create", "o", "/a", *ALICE)
    modes = ["every", "latest", "sync"]
    watches = [cli.start("watch", "/a", "--json", "--mode", mode, *ALICE) for mode in modes]
    worker = cli.start("observer", "run", "o", *ALICE, "--", "true")
    worker.wait_for(lambda: b"working for" in worker.stderr(), "it joined")
    for watch in watches:
        watch.wait_for_lines(1)
    root(*change.split())
    for program in [*watches, worker]:
        assert program.wait() == 1 and cause in program.stderr().splitlines()[-1]


def test_a_child_command_has_the_same_access(secure_server, authority, background, tmp_path):
    server, me = secure_server(QUICK_HASH, mutual=True), authority.client("nobody")
    enable_auth(Etcdctl(server.url, background), *me.client_flags())
    cli, access = Cli(server.url, background), [*me.client_flags(), *ALICE]
    cli("observer", "create", "o", "/a/in", *access)
    relative = [flag.replace(f"{tmp_path}/", "") for flag in access]
    child = ["--", "sh", "-c", 'cd / && "$0" put "$1"', WATCHKV]

    def start(*line):
        command = [WATCHKV, "--endpoints", server.url, *relative, *line]
        return background(command, cwd=tmp_path)

    watch = start("watch", "/a/in", "--json", "--mode=sync", "--ack-timeout=60s", *child, "/a/1")
    worker = start("observer", "run", "o", "--count=1", *child, "/a/2")
    watch.wait_for_lines(1)
    cli("put", "/a/in", "v", *access)
    assert worker.wait() == 0
    assert [cli("get", key, *access).stdout for key in ("/a/1", "/a/2")] == [b"v", b"v"]


def test_a_backup_needs_root(secure_server, authority, background, tmp_path):
    server, ca = secure_server(QUICK_HASH), f"--cacert={authority.cert}"
    enable_auth(Etcdctl(server.url, background), ca)
    cli, save = Cli(server.url, background), ["snapshot", "save", tmp_path / "backup", ca]
    assert "pass --user" in failure(cli(*save, check=False))
    assert "permission denied" in failure(cli(*save, *ALICE, check=False))
    cli(*save, "--user=root:secret")
    cli("snapshot", "status", tmp_path / "backup")
