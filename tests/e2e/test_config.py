"""etcd's flags, variables and configuration file, and what they do to a real server."""

import re
import socket

import pytest
from harness import errors, ops
from harness.certificates import Authority
from harness.client import Client, refused
from harness.configured import FromFile, mistake
from harness.programs import run
from harness.protos import etcd
from harness.servers import READY, ReservedPort
from harness.settings import ETCD, KIB, MIB, TIMEOUT, WATCHKV, wait_until
from harness.tls import TlsServer


def member(client):
    [only] = client.cluster.MemberList(etcd.MemberListRequest()).members
    return only


def assert_txn_limit(client, most):
    puts = [ops.put(b"%d" % number) for number in range(most + 1)]
    assert client.txn(*puts[:most]).succeeded
    with refused(*errors.TOO_MANY_OPS):
        client.txn(*puts)


@pytest.fixture
def from_file(make_server):
    def make(text, *flags):
        server = make_server(*flags, kind=FromFile)
        server.text = text
        return server

    return make


@pytest.fixture
def own_url():
    """Gives URLs of ports that nobody else has."""
    ports = []
    yield lambda: ports.append(ReservedPort()) or ports[-1].url
    for port in ports:
        port.socket.close()


@pytest.mark.parametrize(
    "flags",
    [
        "--max-txn-ops=9",
        "--max-txn-ops 9",
        "-max-txn-ops 9 -pre-vote --",
        "--max-txn-ops=3 -max-txn-ops=011",
        "--max-txn-ops=0x9 --auto-tls=false --name= --cert-file= --auto-compaction-retention=",
    ],
)
def test_flags_are_spelled_as_in_go(make_server, flags):
    client = make_server(*flags.split()).start().connect()
    assert_txn_limit(client, 9)
    assert member(client).name == "default"


@pytest.mark.parametrize("limit", [10 * KIB, 4 * MIB])
def test_max_request_bytes(make_server, limit):
    client = make_server(f"--max-request-bytes={limit}").start().connect()
    client.put(b"k", bytes(limit - KIB))
    with refused(*errors.TOO_LARGE):
        client.put(b"k", bytes(limit + KIB))
    assert len(client.get(b"k")) == limit - KIB


@pytest.mark.parametrize("quota, fits", [(MIB // 2, False), (-1, True)])
def test_quota(make_server, quota, fits):
    client = make_server("--quota-backend-bytes", str(quota)).start().connect()
    if fits:
        assert client.put(b"k", bytes(MIB)) == 2
    else:
        with refused(*errors.NO_SPACE):
            client.put(b"k", bytes(MIB))


def test_a_bare_retention_is_hours_or_revisions_and_a_duration_is_itself(make_server):
    def with_history(*flags):
        server = make_server(*flags).start()
        client = server.connect()
        for value in (b"old", b"new"):
            client.put(b"k", value)
        return server, client

    keepers = [
        with_history("--auto-compaction-retention=1"),
        with_history("--auto-compaction-retention=1h30m"),
        with_history("--auto-compaction-mode=revision", "--auto-compaction-retention=1000"),
    ]
    # By then the others would have compacted, had they taken their number for seconds.
    server, client = with_history("--auto-compaction-retention=2.5s")
    wait_until(lambda: "compacted to revision 3" in server.log(), "a compaction")
    with refused(*errors.COMPACTED):
        client.get(b"k", revision=2)
    assert [keeper.get(b"k", revision=2) for _, keeper in keepers] == [b"old"] * 3


@pytest.mark.server_flags("--experimental-watch-progress-notify-interval=500µs")
def test_an_experimental_name_works(server, client):
    stream = client.watch_stream()
    stream.attach(b"k", progress_notify=True)
    assert stream.read().header.revision == 1
    assert "minimum, 100ms" in server.log()


def test_a_flag_beats_a_variable_which_beats_the_default(make_server):
    env = {"ETCD_NAME": "lost", "ETCD_MAX_TXN_OPS": "4", "ETCD_MAX_REQUEST_BYTES": ""}
    env |= {"ETCD_PORT": "secret", "ETCD_VERSION": "3.5.0"}
    server = make_server("--name=won").start(env=env)
    assert member(server.connect()).name == "won"
    assert_txn_limit(server.connect(), 4)
    assert "ETCD_NAME is ignored, since --name is set" in server.log()
    assert '"ETCD_PORT" is not a setting' in server.log() and "secret" not in server.log()


def test_a_file_replaces_flags_and_variables(from_file):
    server = from_file("name: filed\n", "--name=flag").start(env={"ETCD_MAX_TXN_OPS": "4"})
    assert member(server.connect()).name == "filed"
    assert_txn_limit(server.connect(), 128)
    for ignored in ("--name", "ETCD_MAX_TXN_OPS"):
        assert f"{ignored} is ignored, since --config-file is set" in server.log()


def test_a_variable_can_name_the_file(from_file, make_server):
    filed = from_file("name: filed\n")
    path = filed.command()[-1]
    make_server().start(env={"ETCD_CONFIG_FILE": str(path)})
    assert member(filed.connect()).name == "filed"


FULL_FILE = """\
# Comments, empty values, sections, lists and YAML's own numbers.
name: 'n1'
max-request-bytes: ''
max-txn-ops: 5
quota-backend-bytes: 8.589934592e+09
watch-progress-notify-interval: 100000000
auto-compaction-retention: "1"
initial-cluster-state: new
strict-reconfig-check: no
proxy: off
log-outputs: [stderr]
feature-gates: InitialCorruptCheck=true
socket-options: {reuse-address: true}
client-transport-security:
  cert-file:
  client-cert-auth: false
peer-transport-security:
  allowed-cn: []
  auto-tls: False
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_has_etcds_sections_and_types(from_file, newline):
    server = from_file(FULL_FILE)
    server.newline = newline
    client = server.start().connect()
    assert (member(client).name, client.status().dbSizeQuota) == ("n1", 8 << 30)
    assert_txn_limit(client, 5)
    stream = client.watch_stream()
    stream.attach(b"k", progress_notify=True)
    assert not stream.read().events
    assert re.search(r"socket-options.reuse-address \(.* line 15\) has no effect", server.log())


@pytest.mark.parametrize(
    "text, cause",
    [
        ("nmae: x", 'line 3: unknown key "nmae"'),
        ("socket-options:\n  linger: x", 'line 4: unknown key "socket-options.linger"'),
        ("peer-transport-security: x", "line 3: expected `key: value`"),
        ("name: a\nname: b", "line 4: name is also on line 3"),
        ("name: [a, b]", "line 3): expected a single value"),
        ('name: "a\\0b"', "line 3): expected no NUL"),
        ("\nmax-txn-ops: 1.5", "line 4): expected a number"),
        ("log-outputs: [[a]]", "line 3): expected each item"),
        ("name: a: b", "line 3: not valid YAML"),
        ("socket-options:\n\treuse-port: true", "indent with spaces, not tabs"),
        ("name:\u00a0a\nlog-level: info", "the file has a no-break space"),
        ("---\nname: a", "line 4: a second YAML document"),
        ("---\n,", "line 4: not valid YAML: a stray character"),
        ("config-file: x", "unknown key"),
        ("client-transport-security: {key-file: k}", "line 3): needs --cert-file"),
        ("discovery-config: {token: x}", "refusing discovery-config.token"),
        pytest.param("#" * MIB, "larger than 1 MiB", id="huge"),
    ],
)
def test_a_mistake_in_a_file_names_its_line(from_file, text, cause):
    line = mistake(from_file(text))
    assert cause in line and "etcd.yaml" in line


@pytest.mark.parametrize("name, cause", [("missing", "No such file"), (".", "Is a directory")])
def test_a_file_that_cannot_be_read(make_server, tmp_path, name, cause):
    line = mistake(make_server("--config-file", tmp_path / name))
    assert str(tmp_path) in line and cause in line


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--nmae=x", 'unknown flag "--nmae"'),
        ("---name=x", "unknown flag"),
        ("--name", "--name: needs a value"),
        ("stray", '"stray" is not a flag'),
        ("--pre-vote false", "write --pre-vote=true or =false"),
        ("--pre-vote=maybe", "--pre-vote: expected true or false"),
        ("--max-txn-ops=", "--max-txn-ops: expected a number"),
        ("--max-txn-ops=0", "--max-txn-ops: expected a number from 1"),
        ("--snapshot-count=99999999999999999999", "--snapshot-count: expected a number"),
        ("--cache-bytes=99999999999TB", "--cache-bytes: expected a size"),
        ("--grpc-keepalive-timeout=20", "--grpc-keepalive-timeout: expected a duration"),
        ("--watch-progress-notify-interval=inf", "expected a duration"),
        ("--auto-compaction-mode=daily", "one of periodic, revision"),
        ("--auto-compaction-retention=1d", "--auto-compaction-retention: expected"),
        ("--auto-compaction-retention=-1", "--auto-compaction-retention: expected"),
        ("--auto-compaction-mode=revision --auto-compaction-retention=5m", "of revisions"),
        ("--feature-gates=Warp=true", '"Warp"'),
        ("--feature-gates=LeaseCheckpoint", "NAME=true"),
        ("--listen-client-urls=", "--listen-client-urls: names no URL"),
        ("--initial-cluster=default", "NAME=URL"),
        ("--log-level=lo\x1b[2Jud", "--log-level: expected one of debug"),
    ],
)
def test_a_mistake_in_a_flag_is_named(make_server, flags, cause):
    line = mistake(make_server(*flags.split()))
    assert cause in line and line.isprintable()


@pytest.mark.parametrize(
    "variable, value",
    [
        ("ETCD_MAX_TXN_OPS", "many\nlines"),
        ("ETCD_ADVERTISE_CLIENT_URLS", "nowhere"),
        ("ETCD_CERT_FILE", "has-no-key"),
    ],
)
def test_a_mistake_in_a_variable_is_named(make_server, variable, value):
    assert f"{variable}: " in mistake(make_server(), env={variable: value})


@pytest.mark.parametrize(
    "flag, reason",
    [
        ("--discovery-password=secret", "--initial-cluster"),
        ("--proxy=on", "proxy"),
    ],
)
def test_what_bears_on_safety_is_refused_by_name(make_server, flag, reason):
    line = mistake(make_server(flag))
    assert flag.split("=")[0] in line and "refusing" in line and reason in line
    assert "secret" not in line


@pytest.mark.parametrize(
    "flags, reason",
    [
        (["--force-new-cluster"], "the data folder is empty"),
        (["--initial-cluster-state=existing"], "needs the others in --initial-cluster"),
        (["--initial-cluster=a=http://127.0.0.1:1,b=http://127.0.0.1:2"], "--listen-peer-urls"),
        (["--initial-cluster=b=http://127.0.0.1:1"], 'this member\'s --name, "a"'),
        (["--initial-cluster=a=http://127.0.0.1:1,b=http://127.0.0.1:1"], "127.0.0.1:1 twice"),
    ],
)
def test_flags_that_cannot_make_a_member_leave_the_folder_usable(make_server, flags, reason):
    server = make_server("--name=a", *flags)
    outcome = run(server.command(), check=False)
    assert outcome.returncode == 1 and reason in outcome.stderr.decode()
    server.flags = ["--name=a"]
    assert server.start().connect().put(b"k") == 2


def test_an_initial_cluster_may_have_only_this_member(make_server, own_url):
    mine = own_url()
    alone = make_server("--name=a", f"--initial-cluster=a={mine}").start()
    assert member(alone.connect()).peerURLs == [mine]
    alone.flags.append("--initial-cluster-state=existing")
    assert alone.restart().put(b"k") == 2


def test_every_flag_of_the_real_etcd_is_known_and_its_defaults_are_accepted(make_server):
    theirs = run([ETCD, "--help"])
    text = (theirs.stdout + theirs.stderr).decode()
    names = set(re.findall(r"^ +(--[a-z0-9-]+)", text, re.M))
    ours = run([WATCHKV, "serve", "--help"]).stdout.decode()
    assert len(names) > 100 and names <= set(re.findall(r"--[a-z0-9-]+", ours))

    defaults = dict(re.findall(r"^ +(--[a-z0-9-]+) '([^'\n]+)'$", text, re.M))
    # The ports and the folder must stay ours, and one default is given as "math.MaxUint32".
    skipped = "urls|-dir|concurrent-streams"
    flags = [f"{name}={value}" for name, value in defaults.items() if not re.search(skipped, name)]
    assert len(flags) > 60
    assert make_server(*flags).start().connect().put(b"k") == 2


def test_kubeadms_command_line_is_accepted(make_server, own_url, tmp_path):
    peer = own_url()
    plain = [
        "--name=node1",
        "--experimental-initial-corrupt-check=true",
        "--experimental-watch-progress-notify-interval=5s",
        "--feature-gates=InitialCorruptCheck=true",
        "--watch-progress-notify-interval=5s",
        "--snapshot-count=10000",
        f"--advertise-client-urls={own_url()}",
        f"--initial-advertise-peer-urls={peer}",
        f"--initial-cluster=node1={peer}",
        f"--listen-peer-urls={peer}",
    ]
    metrics = f"--listen-metrics-urls={own_url()}"
    ca = Authority(tmp_path)
    tls = ca.peer().server_flags(client_cert_auth=True) + ca.peer().peer_flags()
    secure = [flag.replace("http:", "https:") for flag in plain]
    server = make_server(*secure, metrics, *tls, kind=TlsServer).start()
    own = member(server.connect(credentials=ca.grpc_credentials(ca.client())))
    assert (own.name, own.peerURLs) == ("node1", [peer.replace("http:", "https:")])
    assert "--snapshot-count has no effect: it tunes etcd's storage" in server.log()


@pytest.fixture
def etcd_link(tmp_path):
    (tmp_path / "etcd").symlink_to(WATCHKV)
    return tmp_path / "etcd"


def test_under_the_name_etcd_it_serves_from_etcds_folder(etcd_link, background, own_url, tmp_path):
    url = own_url()
    program = background([etcd_link], env={"ETCD_LISTEN_CLIENT_URLS": url}, cwd=tmp_path)
    program.wait_for(lambda: READY in program.stderr(), "ready")
    client = Client(url.removeprefix("http://"))
    version = client.status().version
    client.close()
    assert (tmp_path / "default.etcd/FORMAT").exists()
    assert run([etcd_link, "--version"]).stdout.startswith(f"etcd Version: {version}\n".encode())


def test_it_tells_systemd_when_it_is_ready(make_server, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("notify") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(path)
        manager.settimeout(TIMEOUT)
        make_server().start(env={"NOTIFY_SOCKET": path})
        assert manager.recv(100) == b"READY=1"
