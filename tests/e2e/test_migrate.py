"""`watchkv migrate`, from the real etcd."""

import contextlib
import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from harness import errors, ops
from harness.cli import Cli, Etcdctl
from harness.client import refused
from harness.copies import all_keys, all_leases, failure, history, stderr_on_a_terminal, under_load
from harness.programs import run
from harness.protos import etcd as messages
from harness.servers import READY, Etcd, ReservedPort, Server
from harness.settings import MIB, wait_until


@pytest.fixture
def source(etcd_server):
    return etcd_server.connect()


@pytest.fixture
def target(make_server):
    """A watchkv that has not been started."""
    return make_server(kind=Server)


@pytest.fixture
def migrate(etcd_server, target, background):
    """Runs with --once; `migrate.follow` starts it without, and waits until it follows."""
    cli = Cli("", background)
    usual = ["migrate", "--json", "--data-dir", target.data_dir]

    def once(*flags, url=etcd_server.url, **options):
        return cli(*usual, "--from", url, "--once", *flags, **options)

    def follow(*flags, url=etcd_server.url):
        job = cli.start(*usual, "--from", url, *flags)
        await_note(job, b"following changes")
        return job

    once.follow = follow
    return once


def await_note(job, words):
    job.wait_for(lambda: words in job.stderr(), f"the note {words}")


def assert_same(source, target):
    copy = target.start().connect()
    assert copy.revision() == source.revision()
    assert all_keys(copy) == all_keys(source)
    assert all_leases(copy) == all_leases(source)
    return copy


def assert_unfinished(target):
    result = run(target.command(), check=False)
    assert result.returncode == 1 and READY not in result.stderr
    assert b"unfinished restore or migration" in result.stderr


def test_keys_keep_their_revisions_versions_and_leases(source, target, migrate):
    held, empty = source.grant(5_000), source.grant(77_000, lease=7)
    source.put_many((b"/k/%05d" % n, b"%d" % n) for n in range(3_000))
    source.put_many((b"/k/%05d" % n, b"again") for n in range(0, 3_000, 7))
    for key in [b"\0", b"\xff\xff", b"/leased"]:
        source.put(key, b"\0\xfe", lease=held)
    for n in range(6):
        source.put(b"/large/%d" % n, bytes([n]) * MIB)
    last = source.txn(ops.delete(b"/k/00001"), ops.put(b"/k/00002", b"last")).header.revision

    result = migrate()
    assert result.stderr == b""
    expected = {"keys": 3_008, "leases": 2, "revision": last, "source_revision": last}
    expected |= {"auth": False, "users": 0, "roles": 0, "without_password": []}
    assert json.loads(result.stdout) == expected
    assert sorted(path.name for path in target.data_dir.iterdir()) == ["FORMAT", "log", "store"]
    copy = assert_same(source, target)
    assert copy.time_to_live(empty).TTL > 76_000
    assert history(copy, last, last) == history(source, last, last)
    with refused(*errors.COMPACTED):
        copy.range(b"/leased", revision=last - 1)
    assert copy.put(b"/k/00007") == last + 1 and copy.range(b"/k/00007").kvs[0].version == 3
    copy.revoke(held)
    assert target.restart(kill=True).get(b"/leased") is None


def test_an_empty_etcd(source, target, migrate):
    migrate()
    assert assert_same(source, target).put(b"k") == 2


@pytest.mark.parametrize("last", [[ops.delete(b"a")], [ops.put(b"b"), ops.delete(b"a")]])
def test_an_etcd_compacted_at_its_newest_revision(source, target, migrate, last):
    source.put_many([(b"a", b"1"), (b"b", b"1"), (b"c", b"1")])
    revision = source.txn(*last).header.revision
    source.compact(revision)
    migrate()
    events = history(assert_same(source, target), revision, revision)
    assert ops.outline(events) == ops.outline(history(source, revision, revision))


def test_a_source_whose_newest_revision_has_no_events(server, client, cli, make_server, migrate):
    client.put(b"k", b"v")
    backup, bumped = server.folder / "backup", make_server()
    cli("snapshot", "save", backup)
    cli("snapshot", "restore", backup, "--data-dir", bumped.data_dir, "--bump-revision=100")
    assert json.loads(migrate(url=bumped.start().url).stdout)["revision"] == 102


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_follows_changes_and_leases_until_told_to_stop(etcd_server, source, target, migrate, stop):
    doomed = source.grant()
    source.put(b"/doomed", lease=doomed)
    with under_load(etcd_server) as more:
        job = migrate.follow()
        first = source.revision()
        more(200)
    source.revoke(doomed)
    source.grant(12_345)
    # One revision that etcd must send in fragments.
    source.put_many((b"/many/%05d" % n + bytes(500), b"") for n in range(5_000))
    last = source.delete(b"/many/", b"/many0").header.revision
    assert job.end(stop) == 0
    assert b"finishing; a second Ctrl-C" in job.stderr()
    assert b"still being written" not in job.stderr() and b"\r" not in job.stderr()
    copy = assert_same(source, target)
    assert history(copy, first, last) == history(source, first, last)


def test_under_load_the_copy_is_one_revision(etcd_server, source, target, migrate):
    source.put_many((b"/k/%05d" % n, b"") for n in range(5_000))
    with under_load(etcd_server):
        result = migrate()
    report = json.loads(result.stdout)
    moved_on = report["source_revision"] > report["revision"]
    assert (b"still being written" in result.stderr) == moved_on
    copy = target.start().connect()
    kept = all_keys(copy, report["revision"])
    assert kept == all_keys(source, report["revision"])
    # A key whose lease had been revoked by the time it was looked up must go here too.
    leases = set(copy.lease_ids())
    assert {kv.lease for kv in all_keys(copy)} <= leases | {0}


def test_a_page_that_turns_out_too_large_is_asked_for_again(server, client, migrate):
    # The source is a watchkv, which is quicker to fill.
    client.put_many((b"/a/%04d" % n, b"") for n in range(1_100))
    for n in range(200):
        client.put(b"/b/%d" % n, bytes(MIB))
    assert json.loads(migrate(url=server.url).stdout)["keys"] == 1_300


@contextlib.contextmanager
def serving(answer):
    """Gives the URL of a server whose every call goes to `answer(method, requests, context)`."""

    class Handler(grpc.GenericRpcHandler):
        def service(self, call):
            return grpc.stream_stream_rpc_method_handler(lambda *both: answer(call.method, *both))

    mock = grpc.server(ThreadPoolExecutor(4), [Handler()])
    port = mock.add_insecure_port("127.0.0.1:0")
    mock.start()
    try:
        yield f"http://127.0.0.1:{port}"
    finally:
        mock.stop(None).wait()


def test_pages_stay_small_and_the_rest_is_not_recounted(etcd_server, source, target, migrate):
    pages = []

    def relay(method, requests, _):
        for reply in channel.stream_stream(method)(requests):
            if method.endswith("/Range"):
                pages.append(messages.RangeResponse.FromString(reply))
            yield reply

    stems = [b"\0", b"a", b"a\xff", b"b", b"\xff\xff"]
    source.put_many((stem + b"%d" % n, b"") for stem in stems for n in range(10_000))
    source.put_many((stem, b"") for stem in stems)
    with grpc.insecure_channel(etcd_server.address) as channel, serving(relay) as url:
        migrate(url=url)
    assert max(len(page.kvs) for page in pages) == 256
    # Two passes that counted the rest for each page would count 10 million.
    assert sum(page.count for page in pages) < 3_000_000
    assert_same(source, target)


def test_a_member_with_no_leader_is_passed_over(etcd_server, source, target, migrate):
    def refuse(_method, _requests, context):
        context.abort(grpc.StatusCode.UNAVAILABLE, "etcdserver: no leader")

    source.put(b"k")
    with serving(refuse) as url:
        assert b"no leader" in migrate(url=f"{url},{etcd_server.url}").stderr
    assert_same(source, target)


def test_many_leases(source, target, migrate):
    for n in range(300):
        source.grant(10_000 + n)
    migrate()
    assert_same(source, target)


def test_survives_a_restart_of_the_source(etcd_server, source, target, migrate):
    source.put(b"before")
    job = migrate.follow()
    source.put(b"during")
    etcd_server.disconnect()
    etcd_server.kill()
    await_note(job, b"lost the source")
    source = etcd_server.start().connect()
    source.put(b"after", lease=source.grant())
    assert job.end(signal.SIGTERM) == 0
    assert b"the source is back" in job.stderr()
    assert_same(source, target)


def test_gives_up_on_a_source_that_stays_away(etcd_server, target, migrate):
    job = migrate.follow("--reconnect-timeout=300ms")
    etcd_server.kill()
    assert job.wait() == 1 and b"stayed away" in job.stderr()
    assert_unfinished(target)


def while_cut_off(job, etcd_server, change):
    """Restarts the source and changes it, unseen by the job."""
    job.process.send_signal(signal.SIGSTOP)
    etcd_server.disconnect()
    etcd_server.kill()
    change()
    job.process.send_signal(signal.SIGCONT)


def test_says_when_the_source_compacted_past_it(etcd_server, target, migrate):
    def compact():
        source = etcd_server.start().connect()
        source.compact([source.put(b"k") for _ in range(5)][-1])

    job = migrate.follow()
    while_cut_off(job, etcd_server, compact)
    assert job.wait() == 1 and b"compacted its history past revision 2" in job.stderr()
    assert_unfinished(target)


def test_verification_notices_a_source_with_other_data(etcd_server, source, target, migrate):
    def replace():
        etcd_server.data_dir.rename(etcd_server.folder / "old")
        etcd_server.start().connect().put(b"k", b"other")

    source.put(b"k", b"one")
    source.put(b"l")
    job = migrate.follow()
    while_cut_off(job, etcd_server, lambda: (replace(), etcd_server.connect().put(b"l")))
    assert job.end(signal.SIGTERM) == 1
    assert b'differs from the source at revision 3, first at the key "k"' in job.stderr()
    assert_unfinished(target)


def test_a_killed_migration_is_not_served_and_can_be_run_again(source, target, migrate):
    source.put(b"gone")
    job = migrate.follow()
    assert "is locked" in failure(migrate(check=False))
    assert job.end(signal.SIGKILL) == -signal.SIGKILL
    assert_unfinished(target)
    source.delete(b"gone")
    source.put(b"k")
    migrate()
    assert_same(source, target)


def test_never_overwrites_a_store(source, target, migrate):
    target.start().connect().put(b"mine", b"1")
    target.stop()
    assert "already holds a store" in failure(migrate(check=False))
    assert target.start().connect().get(b"mine") == b"1"


@pytest.fixture
def guarded(make_server, background):
    """An etcd with authentication on, whose tokens last a second. Gives it, and root's etcdctl."""
    etcd = make_server("--bcrypt-cost=4", "--auth-token-ttl=1", kind=Etcd).start()
    etcdctl = Etcdctl(etcd.url, background)
    for line in [
        "put /a v",
        "user add root:secret",
        "user add alice:hers",
        "role add a",
        "role grant-permission a read /a --prefix",
        "role grant-permission a write /b",
        "user grant-role alice a",
        "auth enable",
    ]:
        etcdctl(*line.split())
    return etcd, lambda *line: etcdctl("--user=root:secret", *line)


def test_users_and_roles_come_along_and_the_copy_stays_closed(guarded, background, target, migrate):
    etcd, old_root = guarded
    assert "pass --user" in failure(migrate(url=etcd.url, check=False))
    assert "role root" in failure(migrate("--user=alice:hers", url=etcd.url, check=False))
    assert "wrong user name" in failure(migrate("--user=root:x", url=etcd.url, check=False))
    assert not target.data_dir.exists()

    job = migrate.follow("--user=root:secret", url=etcd.url)
    # Long enough for its token to run out, which nothing shows from outside.
    time.sleep(2.5)
    old_root("user", "add", "late", "--no-password")
    assert job.end(signal.SIGTERM) == 0
    summary = json.loads(job.stdout())
    assert (summary["auth"], summary["without_password"]) == (True, ["alice", "late"])
    assert b"authentication is on" in job.stderr() and b"alice, late" in job.stderr()

    cli, etcdctl = Cli(target.start().url, background), Etcdctl(target.url, background)
    for line in ["user list", "role list", "user get alice", "role get a"]:
        assert etcdctl("--user=root:secret", *line.split()).stdout == old_root(*line.split()).stdout
    assert "no user is given" in failure(cli("get", "/a", check=False))
    for guess in ["alice:hers", "alice:"]:
        assert "cannot log in" in failure(cli("get", "/a", "--user", guess, check=False))
    etcdctl("--user=root:secret", "user", "passwd", "alice", "--interactive=false", stdin=b"new\n")
    assert cli("get", "/a", "--user=alice:new").stdout == b"v"
    assert "permission denied" in failure(cli("put", "/a", "w", "--user=alice:new", check=False))


def test_only_drop_auth_makes_an_open_copy(guarded, target, migrate):
    result = migrate("--user=root:secret", "--drop-auth", url=guarded[0].url)
    assert b"open to anyone" in result.stderr
    assert target.start().connect().get(b"/a") == b"v"


def test_a_wrong_address_leaves_no_folder_and_the_next_is_tried(etcd_server, target, migrate):
    nowhere = ReservedPort()
    with nowhere.socket:
        assert "no server answers" in failure(migrate(url=nowhere.url, check=False))
        assert not target.data_dir.exists()
        migrate(url=f"{nowhere.url},{etcd_server.url}")


def test_an_etcd_that_demands_a_client_certificate(tmp_path, make_server, target, migrate):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    new_pair = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    run([*new_pair.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key])
    secure = ReservedPort()
    url = f"https://127.0.0.1:{secure.number}"
    files = [f"--cert-file={cert}", f"--key-file={key}", f"--trusted-ca-file={cert}"]
    etcd = make_server("--client-cert-auth", *files, kind=Etcd)
    etcd.flags.append(f"--listen-client-urls={etcd.url},{url}")
    with secure.socket:
        source = etcd.start().connect()
        source.put(b"k", b"v")
        wait_until(lambda: "serving client traffic securely" in etcd.log(), "etcd served TLS")
        assert b"demands a client certificate" in migrate("--cacert", cert, url=url, check=False).stderr
        migrate("--cacert", cert, "--cert", cert, "--key", key, url=url)
    assert_same(source, target)


def test_progress_shows_on_a_terminal(etcd_server, source, target):
    source.put_many([(b"a", b""), (b"b", b"")])
    flags = ["--from", etcd_server.url, "--data-dir", target.data_dir, "--once"]
    shown = stderr_on_a_terminal("migrate", *flags)
    assert b"verifying: 100% of 2 keys" in shown and shown.endswith(b"\r\x1b[K")
