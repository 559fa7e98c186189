"""Servers that are set up in other ways than by flags, and servers that must not start."""

from .programs import run
from .servers import Server
from .settings import WATCHKV


class FromFile(Server):
    """Has only a configuration file: two lines for its port and folder, then `text`."""

    text = ""
    newline = "\n"

    def command(self):
        path = self.folder / "etcd.yaml"
        own = f"listen-client-urls: {self.url}\ndata-dir: {self.data_dir}\n"
        path.write_text(own + self.text, newline=self.newline)
        return [WATCHKV, "serve", *self._common_flags(), "--config-file", path]


def mistake(server, env=None):
    """Runs a server that must stop at its settings, and gives its one line of complaint."""
    result = run(server.command(), env=env, check=False)
    assert (result.returncode, result.stdout) == (2, b""), result
    assert not server.data_dir.exists()
    [line] = result.stderr.decode().splitlines()
    return line
