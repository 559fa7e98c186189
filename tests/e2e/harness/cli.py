"""The `watchkv` command, pointed at one server."""

from .programs import run
from .settings import WATCHKV


class Cli:
    """`cli("get", "/a")` runs to the end, as programs.run does; `cli.start` does not wait."""

    def __init__(self, url, background):
        self._env = {"WATCHKV_ENDPOINTS": url}
        self._background = background

    def __call__(self, *arguments, env=None, **options):
        return run([WATCHKV, *arguments], env={**self._env, **(env or {})}, **options)

    def start(self, *arguments, env=None):
        return self._background([WATCHKV, *arguments], env={**self._env, **(env or {})})
