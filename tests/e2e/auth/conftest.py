import pytest
from harness.auth import QUICK_HASHES, Accounts
from harness.servers import SEVERAL_THREADS


@pytest.fixture
def server(request, make_server):
    mark = request.node.get_closest_marker("server_flags")
    return make_server(QUICK_HASHES, SEVERAL_THREADS, *(mark.args if mark else ())).start()


@pytest.fixture
def accounts(server):
    """Auth is on, and root is the only user."""
    return Accounts(server)
