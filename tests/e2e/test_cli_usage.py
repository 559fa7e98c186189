"""The command line itself: help, mistakes, and how the server is found."""

import re
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness.cli import Cli
from harness.copies import failure
from harness.programs import run
from harness.servers import ReservedPort
from harness.settings import MAX_REQUEST_BYTES, WATCHKV

CLIENT_COMMANDS = ["put k v", "get k", "del k", "compact 1", "ls /", "tree /", "watch k"]
CLIENT_COMMANDS += ["observer list"]


@pytest.fixture
def nowhere():
    """The URL of a port that is ours and refuses connections."""
    port = ReservedPort()
    with port.socket:
        yield port.url


@pytest.fixture
def lonely_cli(nowhere, background):
    return Cli(nowhere, background)


def test_version(lonely_cli):
    version = rb"watchkv \d+\.\d+\.\d+\ndata format \d+, backup format \d+\n"
    assert re.fullmatch(version, lonely_cli("--version").stdout)


@pytest.mark.parametrize(
    "name",
    ["", "serve", *(line.split()[0] for line in CLIENT_COMMANDS)]
    + ["status", "member", "move-leader"]
    + [f"observer {action}" for action in ("create", "list", "delete", "run")],
)
def test_help_shows_examples(lonely_cli, name):
    assert f"Examples:\n  watchkv {name}".encode() in lonely_cli(*name.split(), "--help").stdout


@pytest.mark.parametrize("words", [[], ["serve"], ["lease", "grant"], ["put", "k", "--", "v"]])
def test_help_is_also_a_first_word(lonely_cli, words):
    assert lonely_cli("help", *words).stdout == lonely_cli(*words[:2], "--help").stdout


@pytest.mark.parametrize(
    "line, cause",
    [
        ("frobnicate k", "unknown subcommand: frobnicate k"),
        ("--json", "subcommand"),
        ("put", "KEY"),
        ("put k v extra", "extra"),
        ("put k ++", "++"),
        ("put k v --if-rev -1", "--if-rev"),
        ("get k --rev 1x", "1x"),
        ("get k --rev 99999999999999999999", "--rev"),
        ("get k --timeout 5", "duration"),
        ("get k --timeout 0s", "duration"),
        ("get k --endpoints ftp://127.0.0.1:1", "only http://"),
        ("get k --endpoints 127.0.0.1:99999", "port"),
        ("get k --endpoints ,", "bad endpoint"),
        ("get k --endpoints unix://", "socket's path"),
        ("snapshot save b --endpoints 127.0.0.1:99999", "--endpoints"),
        ("snapshot save -", "standard output"),
        ("lease grant 1d", "hours are the largest unit"),
        ("watch k --mode latest --interval 61m", "--interval must"),
        ("watch k --mode sync --ack-timeout 99ms", "--ack-timeout must"),
        ("watch k --mode sync --ack-timeout 61s", "--ack-timeout must"),
        ("compact", "REV"),
        ("compact 0", "REV"),
        ("watch", "KEY"),
        ("watch k other", "other"),
        ("watch k --", "COMMAND"),
        ("watch -- true", "KEY"),
        ("watch k --depth 1", "--tree"),
        ("watch k --tree --glob", "--glob"),
        ("watch k --tree --prefix", "--prefix"),
        ("watch k --glob --prefix", "--prefix"),
        ("watch k --snapshot --from 2", "--snapshot"),
        ("watch k --puts-only --deletes-only", "--puts-only"),
        ("watch k --count 0", "--count"),
        ("watch k --mode newest", "every, latest or sync"),
        ("watch k --interval 1s", "--mode latest"),
        ("watch k --mode latest --ack-timeout 1s", "--mode sync"),
        ("watch k --mode sync --from 2", "--from"),
        ("member", "subcommand"),
        ("member add d", "--peer-urls"),
        ("member add a=b --peer-urls http://127.0.0.1:1", "no comma or equals sign"),
        ("member remove", "MEMBER"),
        ("move-leader", "MEMBER"),
        ("observer", "subcommand"),
        ("observer frobnicate", "unknown subcommand: frobnicate"),
        ("observer create o", "KEY is required; see watchkv observer create --help"),
        ("observer create o k --depth 1", "--tree"),
        ("observer list extra", "not expected: extra"),
        ("observer list -- true", "not expected"),
        ("observer delete", "NAME"),
        ("observer run o", "COMMAND"),
        ("observer run o true", "true"),
        ("observer run -- true", "NAME"),
        ("serve --cache-bytes lots", "--cache-bytes"),
        ("serve --network-threads -1", "--network-threads"),
        ("serve --network-threads 9999", "--network-threads"),
        ("serve --cache-bytes -1", "--cache-bytes"),
        ("serve --watch-progress-notify-interval soon", "duration"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(lonely_cli, nowhere, tmp_path, line, cause):
    # Should a mistake get through, that server must not take the default port and folder.
    own = ["--listen-client-urls", nowhere, "--data-dir", tmp_path / "data"]
    result = lonely_cli(*line.split(), *(own if line.startswith("serve") else []), check=False)
    assert (result.returncode, result.stdout) == (2, b"")
    (message,) = result.stderr.decode().splitlines()
    assert cause in message


@pytest.mark.parametrize("line", [*CLIENT_COMMANDS, "snapshot save never.backup"])
def test_with_no_server_it_says_how_to_start_one(lonely_cli, nowhere, line):
    # It would outlast the harness's patience if it waited for this timeout.
    result = lonely_cli(*line.split(), "--timeout", "24h", check=False)
    assert (result.returncode, result.stdout) == (1, b"")
    (message,) = result.stderr.decode().splitlines()
    assert nowhere.removeprefix("http://") in message
    assert "watchkv serve" in message


def test_a_port_that_never_answers_times_out(cli):
    port = ReservedPort()
    with port.socket:
        port.socket.listen()
        result = cli("get", "k", "--endpoints", port.url, "--timeout", "200ms", check=False)
    assert result.returncode == 1
    assert b"no server answers" in result.stderr


def test_flags_go_on_either_side_and_beat_the_environment(lonely_cli, server):
    assert lonely_cli("--json", "--endpoints", server.url, "put", "k", "v").stdout.startswith(b"{")
    assert lonely_cli("get", "k", "--endpoints", server.address, "--json").stdout.startswith(b"{")
    assert lonely_cli("get", f"--endpoints=localhost:{server.port}/", "k").stdout == b"v"


def test_a_dead_endpoint_is_passed_over(cli, server, nowhere):
    cli("put", "k", "v", env={"WATCHKV_ENDPOINTS": f"{nowhere},{server.url}"})
    assert cli("get", "k").stdout == b"v"


def test_loopback_ignores_a_proxy(cli, nowhere):
    proxies = dict.fromkeys(["grpc_proxy", "http_proxy", "https_proxy"], nowhere)
    cli("put", "k", "v", env={**proxies, "no_proxy": "", "no_grpc_proxy": ""})
    assert cli("get", "k").stdout == b"v"


def test_a_write_with_no_verdict_is_sent_once_and_a_read_again(background):
    calls = []

    def fail_twice(request, context):
        calls.append(request)
        code = grpc.StatusCode.UNAVAILABLE if len(calls) < 3 else grpc.StatusCode.OUT_OF_RANGE
        context.abort(code, f"answer {len(calls)}")

    methods = dict.fromkeys(["Put", "Txn"], grpc.unary_unary_rpc_method_handler(fail_twice))
    mock = grpc.server(
        ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("etcdserverpb.KV", methods)]
    )
    cli = Cli(f"127.0.0.1:{mock.add_insecure_port('127.0.0.1:0')}", background)
    mock.start()
    try:
        write = cli("put", "k", "v", "--timeout", "2m", check=False)
        assert (write.returncode, len(calls)) == (3, 1)
        assert b"outcome unknown" in write.stderr
        assert cli("get", "k", "--timeout", "2m", check=False).stderr == b"watchkv: answer 3\n"
    finally:
        mock.stop(None).wait()


@pytest.mark.parametrize("name", ["plain.sock", "a %41?#:2379"])
def test_a_unix_socket(make_server, background, tmp_path_factory, name):
    folder = tmp_path_factory.mktemp("unix")
    url = f"unix://{folder / name}"
    server = make_server()
    server.flags.append(f"--listen-client-urls={server.url},{url}")
    server.start()
    cli = Cli(url, background)
    cli("put", "k", "v")
    assert cli("get", "k", "--endpoints", f"unix://{name}", cwd=folder).stdout == b"v"
    assert b"saved 1 key" in cli("snapshot", "save", folder / "backup").stdout
    assert b"1 key" in cli("migrate", "--from", url, "--data-dir", folder / "d", "--once").stdout


def test_closed_standard_streams(server, client, tmp_path):
    def closing(redirection, *arguments):
        command = ["sh", "-c", f'exec "$@" {redirection}', "sh", WATCHKV, *arguments]
        return run([*command, "--endpoints", server.url], check=False)

    assert "output is closed" in failure(closing(">&-", "snapshot", "save", tmp_path / "b"))
    assert "cannot read the value" in failure(closing("<&-", "put", "k"))
    assert client.get(b"k") is None
    assert closing("<&- 2>&-", "put", "k", "v").returncode == 0


def test_says_when_the_server_is_etcd(etcd_server, background):
    result = Cli(etcd_server.url, background)("ls", "/", check=False)
    assert "seems to be etcd rather than watchkv" in failure(result)


@pytest.mark.parametrize("size", [MAX_REQUEST_BYTES, 3 * MAX_REQUEST_BYTES])
def test_a_value_that_is_too_large_is_named_with_the_limit(cli, size):
    message = failure(cli("put", "k", stdin=bytes(size), check=False))
    assert f"{size} bytes" in message and "--max-request-bytes" in message
