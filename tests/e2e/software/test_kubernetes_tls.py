"""kube-apiserver over mutual TLS, with watchkv started as kubeadm starts etcd."""

import contextlib
import urllib.request

from harness.certificates import Authority
from harness.programs import run
from harness.servers import ReservedPort, Server
from harness.settings import ETCDCTL, TIMEOUT, WATCHKV

from .test_kubernetes import api, create, encoded, path_of, said  # noqa: F401 (a fixture)


class KubeadmEtcd(Server):
    """Under etcd's name, with the flags of kubeadm's static pod, and RSA keys as it makes them."""

    def __init__(self, folder, flags=()):
        super().__init__(folder, flags)
        self.url = f"https://{self.address}"
        self.authority = Authority(folder, "etcd-ca")
        self._own = self.authority.peer("node", use_rsa=True)
        self._peer, self.metrics = ReservedPort(), ReservedPort()
        (folder / "etcd").symlink_to(WATCHKV)

    def command(self):
        peer_url = f"https://127.0.0.1:{self._peer.number}"
        return [
            self.folder / "etcd",
            f"--advertise-client-urls={self.url}",
            f"--cert-file={self._own.cert}",
            "--client-cert-auth=true",
            f"--data-dir={self.data_dir}",
            "--experimental-initial-corrupt-check=true",
            "--experimental-watch-progress-notify-interval=5s",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=node={peer_url}",
            f"--key-file={self._own.key}",
            f"--listen-client-urls={self.url}",
            f"--listen-metrics-urls={self.metrics.url}",
            f"--listen-peer-urls={peer_url}",
            "--name=node",
            f"--peer-cert-file={self._own.cert}",
            "--peer-client-cert-auth=true",
            f"--peer-key-file={self._own.key}",
            f"--peer-trusted-ca-file={self._own.ca}",
            "--snapshot-count=10000",
            f"--trusted-ca-file={self._own.ca}",
        ]

    def close(self):
        with contextlib.closing(self._peer.socket), contextlib.closing(self.metrics.socket):
            super().close()


def test_objects_are_written_and_watched_across_a_restart(make_server, api):
    store = make_server(kind=KubeadmEtcd).start()
    me = store.authority.client("kube-apiserver-etcd-client", use_rsa=True)
    api.start(
        store, f"--etcd-cafile={me.ca}", f"--etcd-certfile={me.cert}", f"--etcd-keyfile={me.key}"
    )
    resources = ["configmaps", "secrets"]
    for resource in resources:
        create(api, resource, "before", "1")
    watches = [api.watch(resource, "data.v") for resource in resources]
    for watch in watches:
        watch.wait_for_lines(1)

    store.kill()
    store.start()
    api.await_ready()
    for resource, watch in zip(resources, watches):
        create(api, resource, "after", "2")
        api.call("DELETE", f"{path_of(resource)}/before")
        assert said(watch, 3) == [
            ["ADDED", "before", encoded("1")],
            ["ADDED", "after", encoded("2")],
            ["DELETED", "before", encoded("1")],
        ]

    # The kubelet's probes come with no certificate, on the plain port.
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for probe in ("livez", "readyz", "health?exclude=NOSPACE&serializable=true"):
        with direct.open(f"{store.metrics.url}/{probe}", timeout=TIMEOUT) as response:
            assert response.status == 200
    key = "/registry/secrets/default/after"
    get = [ETCDCTL, f"--endpoints={store.url}", "get", "--keys-only", key]
    assert run([*get, *me.client_flags(), f"--command-timeout={TIMEOUT}s"]).stdout.split() == [
        key.encode()
    ]
    refused = run([WATCHKV, "get", key, "--endpoints", store.url, "--cacert", me.ca], check=False)
    assert b"demands a client certificate" in refused.stderr
