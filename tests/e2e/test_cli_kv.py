"""put, get, del, compact, ls and tree, as a user runs them."""

import base64
import json
import os
import pty
import random
import subprocess
import tty

import pytest
from harness.settings import MIB, TIMEOUT, WATCHKV


def objects(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def failure(result):
    assert (result.returncode, result.stdout) == (1, b""), result
    assert result.stderr.count(b"\n") == 1, result
    return result.stderr.decode()


def on_terminal(server, *arguments):
    """Gives all that a short command writes to a terminal."""
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    command = [WATCHKV, "--endpoints", server.url, *arguments]
    subprocess.run(command, stdout=terminal, stderr=terminal, timeout=TIMEOUT, check=False)
    os.write(terminal, b"<end>")
    shown = b""
    while not shown.endswith(b"<end>"):
        shown += os.read(screen, 4096)
    os.close(terminal)
    os.close(screen)
    return shown.removesuffix(b"<end>")


def test_put_then_get(cli):
    assert cli("put", "/a", "1").stdout == b"OK (revision 2)\n"
    assert cli("put", "/a", "2", "--json").stdout == b'{"key":"/a","revision":3}\n'
    assert cli("get", "/a").stdout == b"2"
    assert cli("get", "/a", "--rev", "2").stdout == b"1"
    assert cli("get", "/a", "--json").stdout == (
        b'{"key":"/a","value":"2","revision":3,"create_revision":2,"version":2}\n'
    )


@pytest.mark.parametrize("size", [0, 1, MIB])
def test_stdin_round_trips_byte_for_byte(cli, size):
    value = random.Random(size).randbytes(size)
    cli("put", "k", stdin=value)
    assert cli("get", "k").stdout == value


@pytest.mark.parametrize("value", ["", "get", "watch", "[a,b]", "a,b", "a=b", "{}", '"q"', "-5"])
def test_an_argument_is_taken_as_it_is(cli, client, value):
    cli("put", "tree", value, stdin=b"not this")
    assert client.get(b"tree") == value.encode()


@pytest.mark.parametrize("word", ["--json", "-x", "++"])
def test_two_dashes_protect_keys_and_values(cli, client, word):
    cli("put", "--", word, word)
    cli("put", "k", "--", word)
    assert client.get(word.encode()) == client.get(b"k") == word.encode()


def test_a_missing_key_is_an_error(cli):
    cli("put", "/a", "1")
    assert "key not found: /b" in failure(cli("get", "/b", check=False))
    assert "not found at revision 1" in failure(cli("get", "/a", "--rev", "1", check=False))
    assert "key not found" in failure(cli("get", "/b", "--json", check=False))


def test_if_rev(cli):
    assert "k does not exist" in failure(cli("put", "k", "x", "--if-rev", "5", check=False))
    cli("put", "k", "1", "--if-rev", "0")
    assert "k is at revision 2" in failure(cli("put", "k", "x", "--if-rev", "0", check=False))
    cli("put", "k", "2", "--if-rev", "2")
    assert "k is at revision 3" in failure(cli("put", "k", "x", "--if-rev", "2", check=False))
    assert cli("get", "k").stdout == b"2"


@pytest.mark.parametrize("size", [2 * MIB, 10 * MIB, 65 * MIB])
def test_too_large_a_value_is_refused(cli, size):
    assert "large" in failure(cli("put", "k", stdin=bytes(size), check=False))


@pytest.mark.parametrize("arguments", [["put", "", "v"], ["get", ""], ["del", "", "--tree"]])
def test_an_empty_key_is_refused(cli, arguments):
    cli("put", "/a", "1")
    assert "empty" in failure(cli(*arguments, check=False))
    assert cli("get", "/a").stdout == b"1"


@pytest.mark.parametrize("path", ["/a", "/a/"])
def test_a_tree_is_read_and_deleted_without_its_neighbours(cli, client, path):
    client.put_many((key, b"v") for key in [b"/a", b"/a-b", b"/a/b/c", b"/a0", b"/ab"])
    assert cli("get", path, "--tree").stdout == b"/a = v\n/a/b/c = v\n"
    assert objects(cli("del", path, "--tree", "--json")) == [{"deleted": 2, "revision": 3}]
    assert cli("get", path, "--tree").stdout == b""
    assert cli("get", "/", "--tree").stdout == b"/a-b = v\n/a0 = v\n/ab = v\n"
    assert cli("get", path, "--tree", "--rev", "2").stdout == b"/a = v\n/a/b/c = v\n"


def test_del_takes_one_key(cli, client):
    client.put_many([(b"/a", b""), (b"/a/b", b"")])
    assert cli("del", "/a").stdout == b"deleted 1 key (revision 3)\n"
    assert cli("del", "/a").stdout == b"deleted 0 keys (revision 3)\n"


def test_a_tree_far_larger_than_a_message(cli, client):
    values = {f"/t/{i:02}": str(i % 10) * MIB for i in range(12)}
    for key, value in values.items():
        client.put(key.encode(), value.encode())
    assert {o["key"]: o["value"] for o in objects(cli("get", "/t", "--tree", "--json"))} == values


def test_compact(cli):
    for value in "123":
        cli("put", "k", value)
    assert b"revision 3" in cli("compact", "3").stdout
    assert cli("get", "k", "--rev", "3").stdout == b"2"
    assert "compacted" in failure(cli("get", "k", "--rev", "2", check=False))
    assert "compacted" in failure(cli("get", "k", "--tree", "--rev", "2", check=False))
    assert "future" in failure(cli("compact", "99", check=False))
    assert objects(cli("compact", "4", "--json")) == [{"compacted": 4}]


@pytest.mark.parametrize("raw", [b"\xff", b"\xc0\x80", b"\xed\xa0\x80", b"a\xe4\xb8"])
def test_json_has_base64_for_what_is_not_utf8(cli, client, raw):
    client.put(raw, raw)
    (got,) = objects(cli("get", raw, "--json"))
    assert list(got)[:2] == ["key_base64", "value_base64"]
    assert base64.b64decode(got["key_base64"]) == base64.b64decode(got["value_base64"]) == raw


@pytest.mark.parametrize(
    "arguments",
    [
        ["get", "/k"],
        ["get", "/k", "--json"],
        ["get", "/", "--tree"],
        ["ls", "/"],
        ["tree", "/"],
        ["watch", "/", "--tree", "--snapshot", "--count", "2"],
        ["get", "/missing\x1b[2J"],
        ["--unknown\x1b[2J"],
    ],
)
def test_control_characters_do_not_reach_a_terminal(server, client, arguments):
    nasty = "\x1b[2J\r\x07\x7f\u009b\u202e"
    client.put_many([(b"/k", nasty.encode()), (b"/" + nasty.encode(), b"")])
    shown = on_terminal(server, *arguments).decode()
    assert "[2J" in shown
    assert shown.replace("\n", "").isprintable()


def test_text_stays_readable_on_a_terminal(server, client):
    client.put(b"k", "键\n\tvalue".encode())
    assert on_terminal(server, "get", "k").decode() == "键\n\tvalue\n"
    assert on_terminal(server, "get", "k", "--tree").decode() == "k = 键\\n\\tvalue\n"


def test_a_full_disk_is_an_error(server, client):
    client.put(b"k", b"v")
    with open("/dev/full", "wb") as full:
        command = [WATCHKV, "--endpoints", server.url, "get", "k"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, timeout=TIMEOUT)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_ls_and_tree_mark_folders(cli, client):
    keys = [b"/a/b", b"/a/b/c", b"/a/d//e", b"/a/f", b"/ab", b"top"]
    client.put_many((key, b"v") for key in keys)
    assert cli("ls", "/a").stdout == cli("ls", "/a/").stdout == b"b/\nd/\nf\n"
    assert cli("ls").stdout == b"/\ntop\n"
    assert cli("ls", "/nothing").stdout == b""
    assert objects(cli("ls", "/", "--json")) == [
        {"key": "/a", "name": "a", "folder": True},
        {"key": "/ab", "name": "ab", "folder": False, "revision": 2},
    ]
    assert cli("tree", "/a").stdout.decode().splitlines() == [
        "/a",
        "├── b/ (also a key)",
        "│   └── c",
        "├── d/",
        "│   └── /",
        "│       └── e",
        "└── f",
    ]
    listed = objects(cli("tree", "--json"))
    assert [entry["key"].encode() for entry in listed if "revision" in entry] == keys


@pytest.mark.parametrize("command", ["ls", "tree"])
def test_listings_page_at_one_revision(server, client, command):
    keys = [f"/t/{i:05}-{'x' * 100}" for i in range(5000)] + ["/t/z", "/t/z/deep"]
    client.put_many((key.encode(), b"") for key in keys)
    arguments = [WATCHKV, "--endpoints", server.url, command, "/t", "--json"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as listing:
        first = listing.stdout.readline()
        # The full pipe holds it on its first page.
        client.delete(b"/t/", b"/t0")
        listed = [json.loads(line)["key"] for line in [first, *listing.stdout]]
    assert listed == (keys if command == "tree" else keys[:-1])
