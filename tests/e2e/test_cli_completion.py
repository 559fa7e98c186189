"""Tab completion in the real shells, and the man page."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess

import pytest
from harness.programs import run
from harness.settings import TIMEOUT, WATCHKV

# What is typed, and what Tab makes of it, in a folder with the file my.backup and the folder mydata.
COMPLETED = {
    "obs": "observer",
    "--endpoints a:1 --json lease kee": "--endpoints a:1 --json lease keep-alive",
    "watch /a --mode la": "watch /a --mode latest",
    "watch /a --mode=s": "watch /a --mode=sync",
    "watch /a --skip": "watch /a --skip-unchanged",
    "watch /a -- ./my.": "watch /a -- ./my.backup",
    "snapshot restore my.": "snapshot restore my.backup",
    "check my": "check mydata",
    "serve --log-level wa": "serve --log-level warn",
    "serve --data-dir=my": "serve --data-dir=mydata",
    "put my.": "put my.",
}


@pytest.fixture
def env(tmp_path):
    (tmp_path / "my.backup").touch()
    (tmp_path / "mydata").mkdir()
    return {"PATH": f"{WATCHKV.parent}:{os.environ['PATH']}", "HOME": str(tmp_path), "TERM": "dumb"}


def watchkv(*arguments):
    return run([WATCHKV, *arguments]).stdout.decode()


def offers(*words):
    return [line.split("\t")[0] for line in watchkv("__complete", *words).splitlines()]


def type_into(shell, lines, env):
    """Types each line at a prompt of its own: before that, the terminal would take the keys."""
    ours, theirs = pty.openpty()

    def await_prompt(pattern):
        shown = b""
        while not re.search(pattern, shown, re.DOTALL):
            assert select.select([ours], [], [], TIMEOUT)[0], shown
            shown += os.read(ours, 4096)

    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    env = {**os.environ, **env, "PS1": "ready>"}
    process = subprocess.Popen(["setsid", "--ctty", *shell], env=env, cwd=env["HOME"], **streams)
    try:
        await_prompt(b"ready>")
        for line in lines:
            os.write(ours, f"{line}; echo $((6 * 7))\n".encode())
            await_prompt(rb"42\r\n.*ready>")
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(
    "shell, setup",
    [(["bash", "--norc"], ":"), (["zsh", "-f"], "bindkey -e; autoload compinit; compinit -Du")],
    ids=["bash", "zsh"],
)
def test_tab_completes(shell, setup, env, tmp_path):
    # Ctrl-A and Ctrl-E put an echo before the line as Tab left it.
    tries = [f"watchkv {typed}\t\x01>>lines echo \x05" for typed in COMPLETED]
    type_into(shell, [f"{setup}; source <(watchkv completion {shell[0]})", *tries], env)
    lines = [line.rstrip("/") for line in (tmp_path / "lines").read_text().splitlines()]
    assert lines == [f"watchkv {completed}" for completed in COMPLETED.values()]


@pytest.mark.skipif(not shutil.which("fish"), reason="fish is not installed")
def test_fish_completes(env, tmp_path):
    for typed, completed in COMPLETED.items():
        script = f"watchkv completion fish | source; complete -C {shlex.quote('watchkv ' + typed)}"
        lines = run(["fish", "--no-config", "-c", script], env=env, cwd=tmp_path).stdout.decode()
        words = [line.split("\t")[0].rstrip("/") for line in lines.splitlines()]
        assert words == ([] if typed == completed else [completed.split()[-1]])


def test_an_unknown_shell_is_refused():
    result = run([WATCHKV, "completion", "csh"], check=False)
    assert result.returncode == 2 and b"expected bash, zsh or fish, got csh" in result.stderr


def test_completion_and_the_man_page_have_what_the_help_has():
    page = watchkv("man").replace("\\-", "-").replace("\\&", "")
    common, *sections = page.split(".SS\n")
    for command in (["watch"], ["serve"], ["snapshot", "restore"], ["member", "add"]):
        described = watchkv(*command, "--help").split("\nAccepted, and logged")[0]
        flags = set(re.findall(r"^  (--[\w-]+)", described, re.MULTILINE))
        assert len(flags) > 5 and set(offers(*command, "--")) == flags | {"--help"}
        usage = " ".join(["watchkv", *command, "["])
        [section] = [each for each in sections if each.startswith(usage)]
        assert flags <= set(re.findall(r"^--[\w-]+", common + section, re.MULTILINE))

    listed = watchkv("--help").split("Subcommands:\n")[1].split("\n\n")[0]
    names = [line.split()[0] for line in listed.splitlines()]
    assert offers("") == names
    assert {section.split()[1] for section in sections} == set(names)
