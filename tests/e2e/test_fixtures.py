"""Each release's data folder and backup still open. tests/fixtures/make makes them."""

import json
import re
import tarfile

import pytest
from delivery.workers import Outcome, Worker, complete
from grpc import StatusCode
from harness import ops
from harness.auth import DENIED, NO_USER
from harness.client import refused
from harness.contents import contents, sign_in
from harness.programs import run
from harness.settings import ROOT, WATCHKV

RELEASES = sorted(path.parent for path in ROOT.glob("tests/fixtures/*/contents.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def answer(*arguments):
    return json.loads(run([WATCHKV, *arguments, "--json"]).stdout)


def assert_holds_all_and_goes_on(server, release):
    expected = json.loads((release / "contents.json").read_text())
    assert all(expected.values())
    root = sign_in(server.start(), "root")
    assert contents(root) == expected

    assert root.get(b"/app/port") == b"8082"
    with refused(StatusCode.OUT_OF_RANGE):
        root.range(b"/app/port", revision=expected["compacted"] - 1)
    with refused(*NO_USER):
        server.connect().get(b"/app/port")
    with refused(*DENIED):
        sign_in(server, "bob").put(b"/photos/a")

    assert sign_in(server, "alice").put(b"/app/port", b"1") == expected["revision"] + 1
    root.revoke(1)
    assert root.get(b"/nodes/a") is None
    worker = Worker(root, "thumbs")
    assert complete(root, worker.next(), ops.put(b"/thumbs/a")).outcome == Outcome.COMMITTED
    worker.leave()

    changed = contents(root)
    server.restart()
    assert contents(sign_in(server, "root")) == changed


@each_release
def test_a_released_data_folder_opens(release, make_server):
    server = make_server()
    with tarfile.open(release / "data.tar.xz") as archive:
        archive.extractall(server.data_dir)
    checked = answer("check", server.data_dir)
    assert checked["changes"] > 0 and checked["unapplied_entries"] > 0
    assert_holds_all_and_goes_on(server, release)


@each_release
def test_a_released_backup_restores(release, make_server):
    server = make_server()
    backup = release / "store.backup"
    answer("snapshot", "restore", backup, "--data-dir", server.data_dir, "--bump-revision=0")
    assert_holds_all_and_goes_on(server, release)


def test_this_release_has_fixtures_in_the_formats_that_it_names():
    version = run([WATCHKV, "--version"]).stdout.decode()
    named = re.fullmatch(r"watchkv (\S+)\n(data format \d+), (backup format \d+)\n", version)
    release = ROOT / "tests/fixtures" / named[1]
    with tarfile.open(release / "data.tar.xz") as archive:
        assert archive.extractfile("./FORMAT").read() == f"watchkv {named[2]}\n".encode()
    assert (release / "store.backup").read_bytes().startswith(f"watchkv {named[3]}\n".encode())
    assert f"\n## {named[1]}\n" in (ROOT / "CHANGELOG.md").read_text()
