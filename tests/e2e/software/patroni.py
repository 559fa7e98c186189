"""Patroni nodes, each with a PostgreSQL of its own on loopback."""

import contextlib
import json
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

import psutil
import psycopg2
from harness import web
from harness.programs import run
from harness.servers import ReservedPort
from harness.settings import ROOT, wait_until

# PostgreSQL refuses to run as root.
_AS_NOBODY = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
_AS_USER = [] if os.geteuid() else _AS_NOBODY


@contextlib.contextmanager
def workplace():
    """Gives a folder with copies of the programs, since that user may not reach the originals."""
    with tempfile.TemporaryDirectory(prefix="watchkv-patroni-", dir="/tmp") as name:
        unused = shutil.ignore_patterns("bitcode", "doc", "locale", "man")
        for package in ("patroni", "postgresql"):
            source = ROOT / "build/deps" / package / "usr"
            shutil.copytree(source, f"{name}/usr", symlinks=True, ignore=unused, dirs_exist_ok=True)
        if _AS_USER:
            run(["chown", "-R", "nobody:nogroup", name])
        yield Path(name)


class Node:
    def __init__(self, name, folder, store, background):
        self.name = name
        self._folder = folder
        self._rest, self._sql = ReservedPort(), ReservedPort()
        self._config = folder / f"{name}.yml"
        self._config.write_text(json.dumps(self._settings(store)))
        self._config.chmod(0o644)
        self.running = background(self._command("patroni", self._config), cwd=folder)

    def _settings(self, store):
        rest, sql = (f"127.0.0.1:{port.number}" for port in (self._rest, self._sql))
        return {
            "scope": "test",
            "name": self.name,
            "etcd3": {"hosts": [store.address]},
            "restapi": {"listen": rest, "connect_address": rest},
            "watchdog": {"mode": "off"},
            "bootstrap": {
                "dcs": {"ttl": 20, "loop_wait": 1, "retry_timeout": 9},
                "initdb": ["no-sync", {"locale": "C"}, {"auth": "trust"}],
            },
            "postgresql": {
                "listen": sql,
                "connect_address": sql,
                "data_dir": str(self._folder / self.name),
                "bin_dir": str(self._folder / "usr/lib/postgresql/15/bin"),
                "pgpass": str(self._folder / f"{self.name}.pgpass"),
                "authentication": {
                    "superuser": {"username": "postgres"},
                    "replication": {"username": "replicator"},
                },
                "basebackup": ["no-sync", {"checkpoint": "fast"}],
                "parameters": {"unix_socket_directories": "", "fsync": "off", "jit": "off"},
            },
        }

    def _command(self, program, *arguments):
        # An empty environment, so that no PATRONI_* or PG* setting points it elsewhere.
        env = ["env", "-i", "PATH=/usr/bin:/bin", f"HOME={self._folder}"]
        env.append(f"PYTHONPATH={self._folder}/usr/lib/python3/dist-packages")
        return [*_AS_USER, *env, sys.executable, self._folder / "usr/bin" / program, *arguments]

    def patronictl(self, *arguments):
        command = self._command("patronictl", "--config-file", self._config, *arguments)
        return run(command, cwd=self._folder).stdout.decode()

    def rest(self, method, path, body=None):
        """Gives the status and the body, or no status if it does not listen."""
        with contextlib.suppress(ConnectionError):
            answer = web.fetch(self._rest.number, path, body, method=method)
            return answer.status, answer.body
        return None, b""

    def has_role(self, role):
        return self.rest("GET", f"/{role}")[0] == 200

    def wait_for(self, condition, what):
        return self.running.wait_for(condition, f"{self.name} {what}", interval=0.2)

    def await_role(self, role):
        self.wait_for(lambda: self.has_role(role), f"was the {role}")

    def sql(self, statement):
        """Gives the first column of the answer, or None if PostgreSQL cannot run it yet."""
        with contextlib.suppress(psycopg2.Error):
            connection = psycopg2.connect(
                hostaddr="127.0.0.1", port=self._sql.number, user="postgres", dbname="postgres"
            )
            with contextlib.closing(connection), connection, connection.cursor() as cursor:
                cursor.execute(statement)
                return [row[0] for row in cursor]
        return None

    def crash(self):
        """Ends Patroni, then its PostgreSQL, with no word to the store."""
        self.running.end()
        with contextlib.suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid_file = self._folder / self.name / "postmaster.pid"
            postmaster = psutil.Process(int(pid_file.read_text().split()[0]))
            # Unlike SIGKILL, this ends its children and frees its shared memory.
            postmaster.send_signal(signal.SIGQUIT)
            wait_until(lambda: not pid_file.exists(), "PostgreSQL to end")

    def close(self):
        self.crash()
        self._rest.socket.close()
        self._sql.socket.close()
