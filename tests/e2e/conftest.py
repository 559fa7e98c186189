"""Fixtures. A test fails if its server crashes, trips a sanitizer or does not exit 0 on SIGTERM."""

import contextlib
import itertools

import pytest

pytest.register_assert_rewrite("harness", "differential", "delivery", "software", "cluster")

from harness.cli import Cli, Etcdctl
from harness.cluster import Cluster
from harness.cluster_member import EtcdMember, Member
from harness.programs import Background
from harness.servers import Etcd, Server


def pytest_addoption(parser):
    parser.addoption(
        "--against-etcd",
        action="store_true",
        help="give the tests a real etcd as their server, to see what it does in the same case",
    )
    parser.addoption("--all", action="store_true", help="also run software/ and console/")


def pytest_ignore_collect(collection_path, config):
    needs_more = collection_path.name in ("software", "console")
    return True if needs_more and not config.getoption("all") else None


@pytest.fixture
def make_server(request, tmp_path):
    """Makes servers that have not been started, and ends them after the test."""
    usual = Etcd if request.config.getoption("against_etcd") else Server
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def make(*flags, kind=usual):
            made = kind(tmp_path / f"server{next(numbers)}", flags)
            cleanup.callback(made.close)
            return made

        yield make


@pytest.fixture
def server(request, make_server):
    """A running, empty watchkv. The mark `server_flags` adds flags."""
    mark = request.node.get_closest_marker("server_flags")
    return make_server(*(mark.args if mark else ())).start()


@pytest.fixture
def client(server):
    return server.connect()


@pytest.fixture
def etcd_server(make_server):
    return make_server(kind=Etcd).start()


@pytest.fixture
def make_cluster(request, tmp_path):
    """Makes clusters that have not been started, and ends them after the test."""
    usual = EtcdMember if request.config.getoption("against_etcd") else Member
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def make(size, *flags, kind=usual, **options):
            made = Cluster(tmp_path / f"cluster{next(numbers)}", size, flags, kind=kind, **options)
            cleanup.callback(made.close)
            return made

        yield make


@pytest.fixture
def background(tmp_path):
    """Starts programs, and kills those still running after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as cleanup:

        def start(command, **options):
            program = Background(command, tmp_path / f"program{next(numbers)}", **options)
            cleanup.callback(program.end)
            return program

        yield start


@pytest.fixture
def cli(server, background):
    return Cli(server.url, background)


@pytest.fixture
def etcdctl(server, background):
    return Etcdctl(server.url, background)
