"""Runs command-line programs, to their end or in the background."""

import os
import re
import signal
import subprocess

from .settings import TIMEOUT, wait_until

_SANITIZER_REPORT = re.compile(rb"(ERROR|WARNING|SUMMARY): \w+Sanitizer|: runtime error: ")


def assert_no_sanitizer_report(output):
    assert not _SANITIZER_REPORT.search(output), output.decode(errors="replace")


def asan_options(more):
    """Gives an environment that adds to AddressSanitizer's options. Other builds ignore it."""
    return {"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:{more}"}


def _environment(extra):
    """Drops the developer's own settings, which could point a tool at a real store."""
    theirs = ("ETCD_", "ETCDCTL_", "WATCHKV_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return {**kept, **(extra or {})}


def run(command, stdin=b"", env=None, check=True, cwd=None):
    """Gives the CompletedProcess, with its output as bytes. `check` demands status 0."""
    result = subprocess.run(
        command, input=stdin, env=_environment(env), cwd=cwd, capture_output=True, timeout=TIMEOUT
    )
    assert_no_sanitizer_report(result.stderr)
    assert result.returncode >= 0, f"died of signal {-result.returncode}: {result}"
    assert result.returncode == 0 or not check, result
    return result


class Background:
    """A running program. Its output goes to files named after `stem`, so it never blocks."""

    def __init__(self, command, stem, env=None, cwd=None):
        self._stdout_path = stem.with_suffix(".stdout")
        self._stderr_path = stem.with_suffix(".stderr")
        with self._stdout_path.open("wb") as stdout, self._stderr_path.open("wb") as stderr:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=_environment(env),
                cwd=cwd,
            )

    def stdout(self):
        return self._stdout_path.read_bytes()

    def stderr(self):
        return self._stderr_path.read_bytes()

    def lines(self):
        """Gives the whole lines printed so far."""
        return self.stdout().split(b"\n")[:-1]

    def wait_for(self, condition, what, **pace):
        """Like wait_until, but fails at once if the program ends first."""

        def check():
            status = self.process.poll()
            result = condition()
            assert result or status is None, (
                f"status {status} before {what}:\n{self.stderr().decode(errors='replace')}"
            )
            return result

        return wait_until(check, what, **pace)

    def wait_for_lines(self, count):
        self.wait_for(lambda: len(self.lines()) >= count, f"{count} lines of output")
        return self.lines()

    def wait(self):
        """Gives the exit status, or minus the number of the signal that ended it."""
        try:
            status = self.process.wait(TIMEOUT)
        finally:
            self.process.kill()
        assert_no_sanitizer_report(self.stderr())
        return status

    def end(self, signal_number=signal.SIGKILL):
        self.process.send_signal(signal_number)
        return self.wait()
