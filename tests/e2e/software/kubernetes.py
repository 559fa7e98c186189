"""A kube-apiserver that knows only its store and listens only on loopback."""

import http.client
import json
import ssl

from harness.programs import run
from harness.servers import ReservedPort
from harness.settings import ROOT, TIMEOUT, wait_until

_PROGRAMS = ROOT / "build/deps/kubernetes/bin"
_TOKEN = "test-token"
CORE = "/api/v1/namespaces/default"


class ApiServer:
    """Every start uses the same port, certificate and keys."""

    def __init__(self, folder, background):
        self._folder = folder
        self._background = background
        self.port = ReservedPort()
        self.running = None
        folder.mkdir()
        self._key, self._certificate = folder / "key.pem", folder / "certificate.pem"
        run(
            ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", "/CN=test"]
            + ["-addext", "subjectAltName=IP:127.0.0.1"]
            + ["-keyout", self._key, "-out", self._certificate]
        )
        (folder / "tokens").write_text(f"{_TOKEN},admin,admin,system:masters\n")
        (folder / "kubeconfig").touch()
        self._tls = ssl.create_default_context(cafile=self._certificate)
        self._url = f"https://127.0.0.1:{self.port.number}"

    def start(self, store, *flags):
        self.running = self._background(
            [
                _PROGRAMS / "kube-apiserver",
                f"--etcd-servers={store.url}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--secure-port={self.port.number}",
                f"--cert-dir={self._folder}",
                f"--tls-cert-file={self._certificate}",
                f"--tls-private-key-file={self._key}",
                f"--token-auth-file={self._folder / 'tokens'}",
                "--authorization-mode=RBAC",
                f"--service-account-issuer={self._url}",
                f"--service-account-key-file={self._key}",
                f"--service-account-signing-key-file={self._key}",
                "--service-cluster-ip-range=10.0.0.0/24",
                # Secrets skip its cache, so that their lists and watches reach the store.
                "--watch-cache-sizes=secrets#0",
                *flags,
            ]
        )
        return self.await_ready()

    def await_ready(self):
        def ready():
            try:
                return all(self.request("GET", path)[0] == 200 for path in ("/readyz", CORE))
            except OSError:
                return False

        self.running.wait_for(ready, "kube-apiserver was ready", interval=0.2)
        return self

    def _open(self, method, path, body=None):
        connection = http.client.HTTPSConnection(
            "127.0.0.1", self.port.number, timeout=TIMEOUT, context=self._tls
        )
        headers = {"Authorization": f"Bearer {_TOKEN}", "Content-Type": "application/json"}
        # The socket then closes with the response.
        headers["Connection"] = "close"
        connection.request(method, path, body and json.dumps(body), headers)
        return connection.getresponse()

    def request(self, method, path, body=None):
        """Gives the status and the body. Like any client, it asks again while a cache fills."""

        def attempt():
            with self._open(method, path, body) as response:
                return response.status != 429 and (response.status, response.read())

        return wait_until(attempt, f"an answer to {path}", interval=0.2)

    def stream(self, path):
        return map(json.loads, self._open("GET", path))

    def call(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert status < 300, answer
        return json.loads(answer)

    def _kubectl_command(self, arguments):
        return [
            _PROGRAMS / "kubectl",
            f"--kubeconfig={self._folder / 'kubeconfig'}",
            f"--cache-dir={self._folder / 'cache'}",
            f"--server={self._url}",
            f"--certificate-authority={self._certificate}",
            f"--token={_TOKEN}",
            "--namespace=default",
            *arguments,
        ]

    def kubectl(self, *arguments, manifest=None):
        """Gives what it prints. A manifest goes to its input."""
        files = ["--filename=-"] if manifest else []
        command = self._kubectl_command([*arguments, *files])
        return run(command, json.dumps(manifest).encode(), {"KUBERC": "off"}).stdout.decode()

    def watch(self, resource, field):
        """Starts `kubectl get -w`, which prints "TYPE NAME FIELD" for each event."""
        line = f'{{.type}} {{.object.metadata.name}} {{.object.{field}}}{{"\\n"}}'
        arguments = ["get", resource, "-w", "--output-watch-events", f"--output=jsonpath={line}"]
        return self._background(self._kubectl_command(arguments), env={"KUBERC": "off"})
