"""The `watchkv` and `etcdctl` commands, pointed at one server."""

import json

from .programs import run
from .settings import ETCDCTL, TIMEOUT, WATCHKV


class Cli:
    """`cli("get", "/a")` runs to the end, as programs.run does; `cli.start` does not wait."""

    def __init__(self, url, background):
        self._env = {"WATCHKV_ENDPOINTS": url}
        self._background = background

    def __call__(self, *arguments, env=None, **options):
        return run([WATCHKV, *arguments], env={**self._env, **(env or {})}, **options)

    def start(self, *arguments, env=None):
        return self._background([WATCHKV, *arguments], env={**self._env, **(env or {})})


class Etcdctl:
    """Used as Cli is."""

    def __init__(self, url, background):
        patience = [f"--dial-timeout={TIMEOUT}s", f"--command-timeout={TIMEOUT}s"]
        self._command = [ETCDCTL, f"--endpoints={url}", *patience]
        self._background = background

    def __call__(self, *arguments, **options):
        return run([*self._command, *arguments], **options)

    def json(self, *arguments):
        return json.loads(self(*arguments, "--write-out=json").stdout)

    def start(self, *arguments):
        return self._background([*self._command, *arguments])
