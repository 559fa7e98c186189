"""docs/api.md and docs/cli.md say what the server and the command have."""

import re

from auth.test_every_method import ALICE, ANY_USER, ANYONE, CASES, ROOT as ROOT_ONLY
from harness.programs import run
from harness.settings import ROOT, WATCHKV

FLAG = r"--[a-z][a-z0-9-]*"


def documented_methods():
    """Gives each method's routes, and what it needs."""
    methods = {}
    for section in (ROOT / "docs/api.md").read_text().split("\n### ")[1:]:
        services = section.partition("\n")[0].split(", ")
        for method, routes, needs in re.findall(r"^\| `(\w+)` \|(.*?)\| (.*?) \|", section, re.M):
            for service in services:
                methods[f"{service}.{method}"] = (re.findall("`(.*?)`", routes), needs)
    return methods


def test_the_api_reference_has_each_method_with_its_route_and_its_right():
    """test_every_method.py holds CASES to what the server lists and does."""
    methods = documented_methods()
    assert methods.keys() == CASES.keys()
    for name, (routes, needs) in methods.items():
        case = CASES[name]
        assert routes[:1] == ([case.path] if case.path else []), name
        assert (needs == "Nothing") == (case.who == ANYONE), name
        assert needs.startswith("Root") == (case.who == ROOT_ONLY), name
        assert case.who != ANY_USER or needs.startswith("A user"), name
        assert case.who != ALICE or needs != "A user", name

    table = "".join(path.read_text() for path in (ROOT / "src/api").glob("*.cc"))
    documented = [route for routes, _ in methods.values() for route in routes]
    assert sorted(documented) == sorted(re.findall(r'"(/(?:v3|watchkv/v1)/[^"]*)"', table))


def help_of(*words):
    """Gives the flags and the subcommands."""
    text = run([WATCHKV, *words, "--help"]).stdout.decode()
    listed = text.partition("Subcommands:\n")[2].partition("\n\n")[0]
    flags = set(re.findall(rf"^  (?:-\w,)?({FLAG})", text, re.M))
    return flags, re.findall(r"^  (\S+)", listed, re.M)


def commands(*words):
    """Gives each innermost command's name and flags."""
    flags, subcommands = help_of(*words)
    if not subcommands:
        yield " ".join(words), flags
    for subcommand in subcommands:
        yield from commands(*words, subcommand)


def test_the_cli_reference_has_each_command_with_its_flags():
    page = (ROOT / "docs/cli.md").read_text()
    common, _ = help_of()
    assert len(common) > 5 and common <= set(re.findall(FLAG, page))

    synopsis = page.split("\n\n")[1]
    documented = {
        re.match(r"[a-z-]+( [a-z][a-z-]*)?", entry)[0]: set(re.findall(FLAG, entry)) - common
        for entry in synopsis.split("    watchkv ")[1:]
    }
    actual = {name: flags - common for name, flags in commands()}
    # Its own help is made from the table of flags, and most of etcd's have no effect.
    actual["serve"] = set()
    assert documented == actual
