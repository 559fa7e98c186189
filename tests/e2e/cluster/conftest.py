import pytest
from faults.shim import ShimServer
from harness.cluster import KEEP_NO_LOG
from harness.cluster_member import NO_ELECTION_MS, Member
from harness.servers import SEVERAL_THREADS


@pytest.fixture
def cluster(make_cluster):
    """Three running members, which its `network` can cut apart."""
    return make_cluster(3, KEEP_NO_LOG, SEVERAL_THREADS, proxied=True).start()


class ShimMember(ShimServer, Member):
    def __init__(self, folder, flags, _network):
        super().__init__(folder, flags)


@pytest.fixture
def spoilable(make_cluster):
    """Three running members, whose disks can be made to fail or stall."""
    return make_cluster(3, kind=ShimMember).start()


@pytest.fixture
def steady(make_cluster):
    """Three running members, whose leader changes only when it hands over."""
    made = make_cluster(1, SEVERAL_THREADS, proxied=True, election_ms=NO_ELECTION_MS).start()
    for _ in range(2):
        made.promote(made.add(learner=True))
    return made
