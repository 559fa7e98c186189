"""`watchkv export` and `watchkv import`."""

import json
import re
import signal

import pytest
from harness import ops
from harness.cli import Cli
from harness.copies import all_keys, failure, stderr_on_a_terminal, under_load
from harness.settings import MAX_REQUEST_BYTES, MIB

LINE = b'{"key":"/a","value":"1"}\n'


def contents(client):
    return {kv.key: kv.value for kv in all_keys(client)}


def lines(pairs):
    return "".join(json.dumps({"key": key, "value": value}) + "\n" for key, value in pairs).encode()


def test_any_bytes_survive_the_round_trip(client, cli, make_server, background, tmp_path):
    odd = [b"\0", b"\xff\xfe", b"a\r\nb", b"\x1b[2J", b"\xed\xa0\x80"]
    odd.append('"\\é😀\u2028\ufeff'.encode())
    client.put_many([*((b"/k" + text, text) for text in odd), (b"\0", b""), (b"plain", b" ")])
    for n in range(3):
        client.put(b"/large/%d" % n, bytes([n]) * MIB)
    client.put_many((b"/many/%d" % n, b"%d" % n) for n in range(1_000))
    exported = cli("export")
    assert exported.stderr == b""
    (tmp_path / "all.jsonl").write_bytes(exported.stdout)

    other = make_server().start()
    imported = Cli(other.url, background)("import", tmp_path / "all.jsonl", "--json")
    copy = other.connect()
    assert imported.stderr == b"" and contents(copy) == contents(client)
    assert json.loads(imported.stdout) == {"keys": 1_011, "revision": copy.revision()}
    assert copy.revision() < 20


def test_export_is_a_tree_in_the_words_of_get(client, cli):
    client.put_many((key, b"\xff") for key in [b"/a", b"/a-b", b"/a/b", b"/ab"])
    client.delete(b"/a")
    assert [json.loads(line)["key"] for line in cli("export", "/a").stdout.splitlines()] == ["/a/b"]
    earlier = cli("export", "/a", "--rev", "2").stdout
    assert earlier.count(b"value_base64") == 2
    assert earlier == cli("get", "/a", "--tree", "--rev", "2", "--json").stdout
    client.compact(3)
    assert "compacted" in failure(cli("export", "--rev", "2", check=False))


def test_export_under_load_is_one_revision(server, client, cli):
    def write_both_ends(writer, rng):
        value = b"%d" % rng.getrandbits(64)
        writer.txn(ops.put(b"/t", value), ops.put(b"/t/z", value))

    client.put_many((b"/t/%05d" % n, bytes(500)) for n in range(10_000))
    with under_load(server, write_both_ends):
        first, *_, last = cli("export", "/t").stdout.splitlines()
    assert json.loads(first)["value"] == json.loads(last)["value"]


def test_import_takes_files_as_editors_save_them(client, cli):
    text = b'\xef\xbb\xbf\r\n{ "value": "1", "key": "/a" }\r\n \t\r\n\n{"key":"/b","value":"2\\r"}'
    assert cli("import", stdin=text).stdout == b"imported 2 keys (revision 2)\n"
    assert contents(client) == {b"/a": b"1", b"/b": b"2\r"}
    assert cli("import", "-", stdin=b"").stdout == b"imported 0 keys\n"


def test_the_last_line_for_a_key_wins_and_other_keys_stay(client, cli):
    client.put_many([(b"/a", b"old"), (b"/other", b"old")])
    cli("import", stdin=lines([("/a", "1"), ("/b", "1"), ("/a", "2")]))
    assert contents(client) == {b"/a": b"2", b"/b": b"1", b"/other": b"old"}


def test_import_says_that_leases_are_not_kept(client, cli):
    result = cli("import", stdin=b'{"key":"/a","value":"","lease":7}')
    assert b"1 key had a lease" in result.stderr and all_keys(client)[0].lease == 0


BAD_LINES = {
    b'{"key":"/b","value":"1"': "not JSON at byte 24",
    b'{"key":"/b","value":"1"},': "not JSON",
    b'{"key":"/b","value":"1"}\0{"key":"/c","value":"1"}': "NUL",
    b'{"key":"/b","value":"\xe9"}': "UTF-8",
    b'{"key":"/b","value":"\\ud800"}': "surrogate",
    b'[{"key":"/b","value":"1"}]': "must be one object",
    b"7": "must be one object",
    b'{"value":"1"}': 'no "key"',
    b'{"key":"/b"}': 'no "value"',
    b'{"key":"","value":"1"}': "key is empty",
    b'{"key":"/b","value":1}': '"value" must be a string',
    b'{"key":"/b","value":null}': '"value" must be a string',
    b'{"key":"/b","value":{"key":"/c"}}': '"value" must be a string',
    b'{"key":"/b","key":"/c","value":"1"}': "two keys",
    b'{"key":"/b","value":"1","value_base64":"MQ=="}': "two values",
    b'{"key":"/b","value_base64":"!"}': "not base64",
    b'{"type":"delete","key":"/b"}': '"type" is not a field',
    b'{"\\u001b[2J":1}': '"\\x1b[2J" is not a field',
    lines([("/b", "x" * MAX_REQUEST_BYTES)]): "--max-request-bytes",
    b" " * (10 * MIB): "too long",
}


def test_a_bad_line_is_named_before_anything_is_written(client, cli):
    good = lines((f"/good/{n}", "") for n in range(500)) + b"\r\n"
    for line, cause in BAD_LINES.items():
        message = failure(cli("import", stdin=good + line + b"\n" + LINE, check=False))
        assert message.startswith("watchkv: line 502: ") and cause in message, line[:80]
    assert "UTF-16" in failure(cli("import", stdin=LINE.decode().encode("utf-16"), check=False))
    assert client.revision() == 1


def test_a_file_that_cannot_be_read(cli, tmp_path):
    assert "No such file" in failure(cli("import", tmp_path / "missing", check=False))
    assert "Is a directory" in failure(cli("import", tmp_path, check=False))


@pytest.mark.server_flags("--max-txn-ops=10", "--max-request-bytes=3000000")
def test_import_keeps_to_the_limits_it_is_given(client, cli):
    text = lines([*((f"/{n}", "") for n in range(25)), ("/large", "x" * 2 * MIB)])
    cli("import", "--max-txn-ops=10", "--max-request-bytes=3000000", stdin=text)
    assert len(contents(client)) == 26


@pytest.mark.server_flags("--quota-backend-bytes=500000")
def test_says_how_far_it_got_when_the_server_refuses(client, cli):
    text = lines((f"/{n:04}", "x" * 1_000) for n in range(1_000))
    message = failure(cli("import", stdin=text, check=False))
    written = len(contents(client))
    assert 0 < written < 1_000 and "database space exceeded" in message
    assert f"imported only {written} of 1000 keys: those before line {written + 1};" in message


def test_says_which_lines_are_in_doubt_when_the_server_dies(server, client, cli, tmp_path):
    (tmp_path / "keys").write_bytes(lines((f"/{n:04}", "") for n in range(1, 1_001)))
    # A stopped sync watcher keeps the write of line 300 from being answered.
    watch = cli.start("watch", "/0300", "--mode", "sync", "--ack-timeout", "60s", "--json")
    watch.wait_for_lines(1)
    watch.process.send_signal(signal.SIGSTOP)
    job = cli.start("import", tmp_path / "keys", "--timeout", "60s")
    job.wait_for(lambda: client.get(b"/0300") is not None, "the held write")
    server.kill()
    assert job.wait() == 3
    expected = rb"only 256 of 1000 keys: those before line 257, and perhaps lines 257 to 384;"
    assert re.search(expected, job.stderr())


def test_progress_shows_on_a_terminal(server, tmp_path):
    (tmp_path / "keys").write_bytes(LINE)
    shown = stderr_on_a_terminal("import", tmp_path / "keys", "--endpoints", server.url)
    assert b"checking: " in shown and b"importing: 0% of 1 key" in shown
    assert b"exporting: " in stderr_on_a_terminal("export", "--endpoints", server.url)


def test_the_largest_value_survives_the_round_trip(client, cli):
    # A Put spends 2 bytes on framing this key, and 4 on the value.
    value = b"x" * (MAX_REQUEST_BYTES - len(b"/big") - 6)
    client.put(b"/big", value)
    exported = cli("export").stdout
    client.delete(b"/big")
    cli("import", stdin=LINE + exported + lines([("/z", "")]))
    assert contents(client) == {b"/a": b"1", b"/big": value, b"/z": b""}
    one_more = lines([("/big1", value.decode())])
    assert "line 1: its key and value need" in failure(cli("import", stdin=one_more, check=False))
