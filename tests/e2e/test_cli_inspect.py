"""`watchkv watchers` and `watchkv history`."""

import json

from delivery.sync import Session, start
from harness import ops
from harness.copies import failure
from harness.model import tree

HOSTILE = b"/t/\x1b[2J\n\xff"


def rows(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_watchers_shows_watchers_sessions_and_observers(server, client, cli):
    assert cli("watchers").stdout == b"default has 0 watchers (0 every, 0 latest, 0 sync), 0 behind\n"
    cli("observer", "create", "jobs", "/t", "--tree")
    session = Session(client, tree(b"/t", depth=1)).synced()
    server.connect().watch_stream().attach(HOSTILE)
    puts = [start(client, ops.put(HOSTILE)) for _ in range(3)]
    [address] = [each.address for each in client.watchers().watchers if each.session]

    member, *watchers, totals, held, observer = rows(cli("watchers", "--json"))
    assert (member["type"], member["every"], member["sync"], member["more"]) == ("member", 1, 1, False)
    etcd, sync = sorted(watchers, key=lambda row: row["api"])
    assert (etcd["api"], etcd["mode"], list(etcd["selectors"][0])) == ("etcd", "every", ["key_base64"])
    assert sync == {
        "type": "watcher",
        "member": "default",
        "address": address,
        "user": "",
        "api": "native",
        "http": False,
        "mode": "sync",
        "state": "live",
        "lag": 0,
        "selectors": [{"tree": "/t", "depth": 1}],
        "abridged": False,
        "session": f"{session.id:x}",
    }
    assert (totals["type"], totals["sessions"], totals["waiting_writers"]) == ("sessions", 1, 2)
    assert (held["session"], held["address"], held["held_changes"]) == (sync["session"], address, 1)
    assert held["held_keys"][0]["waiting_writers"] == held["waiting_writers"] == 2
    assert (observer["type"], observer["name"], observer["backlog"]) == ("observer", "jobs", 1)

    text = cli("watchers").stdout.decode()
    lines = [" ".join(line.split()) for line in text.splitlines()]
    assert "\x1b" not in text and lines[-1].startswith("jobs 1 ")
    assert f"default {address} - native sync live 0 tree /t to depth 1" in lines
    assert rf"{session.id:x} holds /t/\x1b[2J\n\xff, with 2 writers waiting" in lines

    def kinds(key):
        return [row["type"] for row in rows(cli("watchers", key, "--json"))]

    assert kinds("/t/other") == ["member", "watcher", "sessions", "session", "observer"]
    assert kinds("/elsewhere") == ["member", "sessions"]
    assert b"the first 1 shown" in cli("watchers", "--limit", "1").stdout
    assert "at most 1000" in failure(cli("watchers", "--limit", "1001", check=False))
    session.detach()
    assert all(put.result() for put in puts)


def test_history_prints_versions_newest_first_and_says_where_they_end(client, cli):
    client.put(b"k", b"old")
    client.delete(b"k")
    client.put(b"k", b"\x1b[2J")
    result = cli("history", "k")
    assert (result.stdout.decode().splitlines(), result.stderr) == (
        [r"put k = \x1b[2J (revision 4)", "delete k (revision 3)", "put k = old (revision 2)"],
        b"",
    )
    assert cli("history", "k", "--rev", "3", "--limit", "1").stdout == b"delete k (revision 3)\n"
    client.compact(3)
    assert rows(cli("history", "k", "--keys-only", "--json")) == [
        {"type": "put", "key": "k", "revision": 4},
        {"type": "delete", "key": "k", "revision": 3},
        {"type": "compacted", "revision": 3},
    ]
    assert b"before revision 3 has been compacted" in cli("history", "k").stderr
    assert "no version of never" in failure(cli("history", "never", check=False))
    assert "future revision" in failure(cli("history", "k", "--rev", "5", check=False))


def test_history_goes_through_all_its_pages(client, cli):
    for put in [client.kv.Put.future(ops.put(b"k").request_put) for _ in range(2100)]:
        put.result()
    for flags, last in ([], 2), (["--limit", "1500"], 602):
        printed = rows(cli("history", "k", "--json", *flags))
        assert [row["revision"] for row in printed] == [*range(2101, last - 1, -1)]
