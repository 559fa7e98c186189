"""The tarball, the Debian package, `cmake --install`, and building on another system."""

import re
import shutil
import signal

import pytest
from harness.certificates import Authority
from harness.programs import run
from harness.servers import READY, ReservedPort
from harness.settings import ROOT, WATCHKV

pytestmark = pytest.mark.release_build
needs_the_release_build = pytest.mark.skipif(
    WATCHKV != (ROOT / "build/release/watchkv").resolve(), reason="it installs the release build"
)


def assert_watches_a_tree(background, watchkv, *access):
    watcher = background([watchkv, "watch", "/a", "--tree", "--count=1", *access])
    watcher.wait_for(watcher.stderr, "the watch was attached")
    for key in ("/ab", "/a/b/c"):
        run([watchkv, "put", key, "1", *access])
    assert (watcher.wait(), watcher.stdout()) == (0, b"put /a/b/c = 1 (revision 3)\n")


def serve(background, watchkv, *flags):
    server = background([watchkv, "serve", *flags])
    server.wait_for(lambda: READY in server.stderr(), "the server was ready")
    return server


def assert_needs_only_the_c_library(watchkv):
    needed = re.findall(rb"NEEDED +(\S+)", run(["objdump", "-p", watchkv]).stdout)
    assert b"libc.so.6" in needed
    assert all(re.match(rb"lib[cm]\.so|ld-linux", name) for name in needed), needed
    statistics = run([watchkv, "--version"], env={"MALLOC_CONF": "stats_print:true"}).stderr
    assert b"jemalloc" in statistics and b"opt.narenas: 4" in statistics


def assert_has_the_notices(path):
    headings = set(re.findall(r"^======== (\S+)", path.read_text(), re.MULTILINE))
    linked = {"abseil", "grpc", "jemalloc", "libxcrypt", "openssl", "raft", "rocksdb", "gcc-12"}
    header_only = {"boost1.81", "cli11", "fmtlib", "nlohmann-json3", "spdlog"}
    texts = {f"/usr/share/common-licenses/{name}" for name in ("GPL-3", "LGPL-2.1", "LGPL-3")}
    assert linked | header_only | texts <= headings and "googletest" not in headings


@needs_the_release_build
def test_the_packages(background, tmp_path):
    made = tmp_path / "packages"
    tarball, deb, checksums = run([ROOT / "scripts/package", made]).stdout.decode().splitlines()
    assert run(["sha256sum", "--check", checksums], cwd=made).stdout.count(b": OK") == 2

    prefix, root = tmp_path / "prefix", tmp_path / "root"
    prefix.mkdir()
    run(["tar", "-xf", tarball, "--strip-components=1", "-C", prefix])
    run(["dpkg-deb", "--raw-extract", deb, root])
    watchkv = prefix / "bin/watchkv"
    assert_needs_only_the_c_library(watchkv)
    assert_has_the_notices(prefix / "share/doc/watchkv/THIRD-PARTY-NOTICES")
    assert (root / "usr/bin/watchkv").read_bytes() == watchkv.read_bytes()
    run(["md5sum", "--check", "--quiet", "DEBIAN/md5sums"], cwd=root)
    assert not re.search("@[a-z]+@", (root / "DEBIAN/control").read_text())

    # The packaged settings, but for where things go. TLS and a host's name, since linking
    # statically is apt to break those.
    port, authority = ReservedPort(), Authority(tmp_path)
    identity, url = authority.server(), f"https://localhost:{port.number}"
    settings = root / (root / "DEBIAN/conffiles").read_text().strip("/\n")
    text = settings.read_text().replace("data-dir: /", f"data-dir: {root}/")
    text = text.replace("http://localhost:2379", url).replace("systemd/journal", "stderr")
    assert url in text
    tls = f"client-transport-security: {{cert-file: {identity.cert}, key-file: {identity.key}}}\n"
    settings.write_text(text + tls)
    with port.socket:
        server = serve(background, watchkv, "--config-file", settings)
    assert_watches_a_tree(background, watchkv, "--endpoints", url, "--cacert", authority.cert)
    assert server.end(signal.SIGTERM) == 0
    assert (root / "var/lib/watchkv/FORMAT").exists()


@needs_the_release_build
def test_a_separate_project_builds_against_the_installed_client(server, background, tmp_path):
    run(["cmake", "--install", ROOT / "build/release", "--prefix", tmp_path / "first"])
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for file in prefix.rglob("*.cmake"):
        assert str(ROOT) not in file.read_text()
    assert_watches_a_tree(background, prefix / "bin/watchkv", "--endpoints", server.url)

    project = tmp_path / "project"
    project.mkdir()
    [lists] = re.findall(r"```cmake\n(.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    report = 'file(WRITE protos "${watchkv_PROTO_DIR}")\n'
    (project / "CMakeLists.txt").write_text(lists + report)
    shutil.copy(ROOT / "examples/live_config.cc", project / "app.cc")
    shutil.copy(ROOT / "examples/must.h", project)
    run(["cmake", "-GNinja", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}"], cwd=project)
    run(["cmake", "--build", "build"], cwd=project)
    server.connect().put(b"/config/port", b"81")
    app = background([project / "build/app", server.url])
    assert app.wait_for_lines(1) == [b"revision 4: /config/port=81"]

    protos = (project / "protos").read_text()
    names = [path.relative_to(protos) for path in prefix.rglob("*.proto")]
    assert len(names) > 10
    run(["protoc", "--descriptor_set_out=/dev/null", *names], cwd=protos)


def test_on_another_system_the_scripts_say_what_to_install(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    # A system with no apt, and no CMake yet.
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "dirname", "fold", "realpath", "sed"):
        (tools / name).symlink_to(shutil.which(name))

    def script(name):
        return run([tmp_path / "scripts" / name], env={"PATH": str(tools)}, check=False)

    setup, build, package = script("setup"), script("run"), script("package")
    assert (setup.returncode, build.returncode, package.returncode) == (0, 1, 1)
    assert b"librocksdb-dev" in setup.stderr and b"cowsql/raft" in setup.stderr
    assert build.stderr == setup.stderr + b"Cannot build: cmake is not installed.\n"
    assert b"Debian 12" in package.stderr
