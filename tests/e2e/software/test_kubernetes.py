"""kube-apiserver, with watchkv as its etcd."""

import base64
import json
import re

import pytest
from harness.programs import run
from harness.settings import WATCHKV, wait_until

from .kubernetes import CORE, ApiServer

WIDGETS = "/apis/example.test/v1/namespaces/default/widgets"
WIDGET_DEFINITION = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.test"},
    "spec": {
        "group": "example.test",
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}
# One resource that kube-apiserver caches, one that it does not, and a custom one.
KINDS = {
    "configmaps": ("v1", "ConfigMap", f"{CORE}/configmaps"),
    "secrets": ("v1", "Secret", f"{CORE}/secrets"),
    "widgets": ("example.test/v1", "Widget", WIDGETS),
}


@pytest.fixture
def api(tmp_path, background):
    made = ApiServer(tmp_path / "kubernetes", background)
    yield made
    made.port.socket.close()


def encoded(text):
    """Secrets take only base64, so the others get it too."""
    return base64.b64encode(text.encode()).decode()


def manifest(resource, name, text=""):
    version, kind, _ = KINDS[resource]
    data = {"v": encoded(text)}
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, "data": data}


def path_of(resource):
    return KINDS[resource][2]


def create(api, resource, name, text=""):
    return api.call("POST", path_of(resource), manifest(resource, name, text))


def replace(api, resource, old, text):
    path = f"{path_of(resource)}/{old['metadata']['name']}"
    return api.request("PUT", path, old | {"data": {"v": encoded(text)}})[0]


def define_widgets(api):
    api.kubectl("apply", manifest=WIDGET_DEFINITION)
    api.kubectl("wait", "crd/widgets.example.test", "--for=condition=Established", "--timeout=1h")


def post_event(api):
    about = {"kind": "ConfigMap", "namespace": "default", "name": "a"}
    return api.call("POST", f"{CORE}/events", {"metadata": {"name": "e"}, "involvedObject": about})


def names(listed):
    return [item["metadata"]["name"] for item in listed["items"]]


def version_of(found):
    return int(found["metadata"]["resourceVersion"])


def said(watch, count):
    return [line.decode().split() for line in watch.wait_for_lines(count)]


def test_objects_and_custom_resources_are_written_and_watched(server, client, api):
    define_widgets(api.start(server))
    for resource in KINDS:
        first = create(api, resource, "a", "one")
        watch = api.watch(resource, "data.v")
        watch.wait_for_lines(1)
        assert api.request("POST", path_of(resource), manifest(resource, "a"))[0] == 409
        second = manifest(resource, "a", "two")
        api.kubectl("apply", "--server-side", "--force-conflicts", manifest=second)
        assert replace(api, resource, first, "from a stale copy") == 409
        large = [letter * 700_000 for letter in "uvwxyz"]
        for text in large:
            assert replace(api, resource, api.call("GET", f"{path_of(resource)}/a"), text) == 200
        api.kubectl("delete", resource, "a")
        assert said(watch, 9) == [
            ["ADDED", "a", encoded("one")],
            *(["MODIFIED", "a", encoded(text)] for text in ["two", *large]),
            ["DELETED", "a", encoded(large[-1])],
        ]
    stored = version_of(create(api, "widgets", "b"))
    key = b"/registry/example.test/widgets/default/b"
    assert client.range(key).kvs[0].mod_revision == stored
    api.kubectl("delete", "crd", "widgets.example.test")
    assert client.get(key) is None


def test_lists_in_pages_and_consistent_lists_from_the_cache(server, client, api):
    api.start(server)
    expected = [f"n{number:02}" for number in range(45)]
    for resource in ("configmaps", "secrets"):
        path = path_of(resource)
        for name in expected:
            create(api, resource, name)
        chunked = api.kubectl("get", resource, "--chunk-size=7", "--output=name")
        assert re.findall(r"/(\w+)", chunked) == expected
        pages = [api.call("GET", f"{path}?limit=20")]
        api.call("DELETE", f"{path}/n30")
        create(api, resource, "n99")
        while token := pages[-1]["metadata"].get("continue"):
            next_page = f"{path}?limit=20&continue={token}"
            pages.append(api.call("GET", next_page))
        assert sum(map(names, pages), []) == expected
        assert [page["metadata"].get("remainingItemCount") for page in pages] == [25, 5, None]
        assert len(set(map(version_of, pages))) == 1

    def served_from_cache():
        """It falls back on the store, silently, if the store does not report progress."""
        labels = 'fallback="false",group="",resource="configmaps",success="true"'
        metrics = api.request("GET", "/metrics")[1].decode()
        found = re.search(rf"watch_cache_consistent_read_total{{{labels}}} (\d+)", metrics)
        return int(found[1]) if found else 0

    before = served_from_cache()
    for number in range(5):
        create(api, "configmaps", f"fresh{number}")
        # Only a progress report can tell the cache of config maps about this revision.
        elsewhere = version_of(create(api, "secrets", f"fresh{number}"))
        listed = api.call("GET", path_of("configmaps"))
        assert f"fresh{number}" in names(listed) and version_of(listed) >= elsewhere
    assert served_from_cache() >= before + 5

    client.compact(client.revision())
    status, answer = api.request("GET", next_page)
    assert (status, json.loads(answer)["reason"]) == (410, "Expired")


def test_events_expire_and_history_is_compacted(server, client, api):
    api.start(server, "--event-ttl=3s", "--etcd-compaction-interval=5s")
    start = version_of(api.call("GET", f"{CORE}/events"))
    query = f"watch=1&resourceVersion={start}&fieldSelector=metadata.name=e"
    watch = api.stream(f"{CORE}/events?{query}")
    posted = post_event(api)
    added, deleted = next(watch), next(watch)
    assert (added["type"], added["object"], deleted["type"]) == ("ADDED", posted, "DELETED")
    assert deleted["object"]["metadata"]["uid"] == posted["metadata"]["uid"]
    assert api.request("GET", f"{CORE}/events/e")[0] == 404
    wait_until(lambda: client.hash_kv().compact_revision > start, "its compaction", interval=0.5)


def test_either_side_restarts(server, api):
    define_widgets(api.start(server))
    for resource in KINDS:
        create(api, resource, "before", "1")
    watches = [api.watch(resource, "data.v") for resource in KINDS]
    expected = [["ADDED", "before", encoded("1")]]
    assert [said(watch, 1) for watch in watches] == [expected] * 3
    for name, kill in [("killed", True), ("stopped", False)]:
        server.restart(kill=kill)
        api.await_ready()
        for resource in KINDS:
            create(api, resource, name, "2")
        expected.append(["ADDED", name, encoded("2")])
        assert [said(watch, len(expected)) for watch in watches] == [expected] * 3

    before = {resource: api.call("GET", path_of(resource))["items"] for resource in KINDS}
    api.running.end()
    api.start(server)
    for resource, items in before.items():
        assert api.call("GET", path_of(resource))["items"] == items
        assert replace(api, resource, items[0], "3") == 200


def test_a_cluster_migrated_from_etcd_keeps_its_resource_versions(etcd_server, make_server, api):
    define_widgets(api.start(etcd_server))
    for resource in KINDS:
        assert replace(api, resource, create(api, resource, "changed"), "new") == 200
        create(api, resource, "deleted")
        api.call("DELETE", f"{path_of(resource)}/deleted")
    post_event(api)
    paths = [*map(path_of, KINDS), f"{CORE}/events/e", "/api/v1/namespaces"]
    paths += ["/apis/rbac.authorization.k8s.io/v1/clusterroles"]

    def objects():
        return [(found := api.call("GET", path)).get("items", found) for path in paths]

    before = objects()
    api.running.end()
    old = etcd_server.connect()
    server = make_server()
    run([WATCHKV, "migrate", "--once", "--from", etcd_server.url, "--data-dir", server.data_dir])
    client = server.start().connect()
    assert (client.revision(), client.lease_ids()) == (old.revision(), old.lease_ids())
    last_in_etcd = old.revision()
    etcd_server.stop()

    api.start(server)
    assert objects() == before
    for resource, [changed] in zip(KINDS, before):
        assert replace(api, resource, changed, "newer") == 200
        assert version_of(api.call("GET", f"{path_of(resource)}/changed")) > last_in_etcd
