"""kube-apiserver, with three members as its etcd."""

from harness.settings import wait_until

from .test_kubernetes import api, create, encoded, manifest, path_of, said  # noqa: F401 (a fixture)

# It caches one of these, and watches the store itself for the other.
RESOURCES = ("configmaps", "secrets")


def test_it_rides_out_the_death_of_each_leader(make_cluster, api):
    cluster = make_cluster(3).start()
    api.start(cluster)
    for resource in RESOURCES:
        create(api, resource, "before", "1")
    watches = [api.watch(resource, "data.v") for resource in RESOURCES]
    expected = [["ADDED", "before", encoded("1")]]
    assert [said(watch, 1) for watch in watches] == [expected] * 2

    def stored(resource, name):
        """A request that was under way may fail, and yet have made the object."""
        status, _ = api.request("POST", path_of(resource), manifest(resource, name, "2"))
        return status in (201, 409)

    for name in ("first", "second"):
        leader = cluster.leader()
        leader.kill()
        for resource in RESOURCES:
            wait_until(lambda: stored(resource, name), f"{resource} to be written", interval=0.1)
        expected.append(["ADDED", name, encoded("2")])
        assert [said(watch, len(expected)) for watch in watches] == [expected] * 2
        leader.start()
    api.await_ready()
    cluster.assert_equal_hashes()
