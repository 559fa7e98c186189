"""watchkv.v1's List."""

import random

import pytest
from grpc import StatusCode
from harness import ops
from harness.client import refused
from harness.settings import KIB, MIB, seeds, steps
from harness.trees import TreeWriter, random_path


def pages(client, path, **options):
    token = b""
    while True:
        page = client.list(path, page_token=token, **options)
        yield page
        if not (token := page.next_page_token):
            return


def outline(listing):
    entries = [entry for page in listing for entry in page.entries]
    return [(entry.name, entry.HasField("kv"), entry.has_children) for entry in entries]


@pytest.mark.parametrize("seed", seeds(3))
def test_pages_read_among_writes_match_the_model(client, seed):
    generator, writer = random.Random(seed), TreeWriter(client, seed)
    writer.write(100)
    compacted = 1
    for _ in range(steps(200)):
        newest = writer.model.revision
        if newest > compacted and generator.random() < 0.02:
            compacted = generator.randint(compacted + 1, newest)
            client.compact(compacted)
        path = b"" if generator.random() < 0.1 else random_path(generator, writer.keys)
        revision = generator.choice([0, compacted, generator.randint(compacted, newest)])
        limit, keys_only = generator.choice([0, 1, 2, 5]), generator.random() < 0.3
        entries = []
        for page in pages(client, path, limit=limit, revision=revision, keys_only=keys_only):
            assert page.revision == (revision or newest)
            assert len(page.entries) == limit or not page.next_page_token
            assert len(page.entries) <= (limit or 1000)
            entries += page.entries
            writer.write(1)
        assert entries == writer.model.list(path, revision or newest, keys_only), path


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_siblings_that_sort_between_a_key_and_its_children(client, limit):
    keys = b"/t /t/ /t//x /t/b /t/b-c /t/b/x /t/b/y/z /t/b0 /t/d-e /t/d/x /t0 /tt/x".split()
    client.put_many((key, b"") for key in keys)
    assert outline(pages(client, b"/t", limit=limit)) == [
        (b"", True, True),
        (b"b", True, True),
        (b"b-c", True, False),
        (b"b0", True, False),
        (b"d-e", True, False),
        (b"d", False, True),
    ]


def test_a_folder_goes_when_its_last_key_does(client):
    client.put_many([(b"/a/b/c", b""), (b"/x", b""), (b"/x/y", b"")])
    client.txn(ops.delete(b"/a/b/c"), ops.delete(b"/x/y"))
    assert outline(pages(client, b"/")) == [(b"x", True, False)]
    assert outline(pages(client, b"/", revision=2)) == [(b"a", False, True), (b"x", True, True)]


def test_a_page_has_1000_entries_unless_told_and_at_most_10000(client):
    client.put_many((b"/d/%05d" % n, b"") for n in range(10_500))
    assert [len(page.entries) for page in pages(client, b"/d")] == [1000] * 10 + [500]
    assert [len(page.entries) for page in pages(client, b"/d", limit=10_000)] == [10_000, 500]
    assert len(client.list(b"/d", limit=50_000).entries) == 10_000


def test_a_page_of_large_values_ends_early(client):
    names = [b"%02d" % n for n in range(30)]
    for name in names:
        client.put(b"/d/" + name, bytes(300 * KIB))
    listing = list(pages(client, b"/d"))
    assert [name for name, _, _ in outline(listing)] == names
    assert max(page.ByteSize() for page in listing) < 2 * MIB
    assert len(list(pages(client, b"/d", keys_only=True))) == 1


def test_a_revision_that_is_compacted_or_yet_to_come_is_refused(client):
    client.put_many([(b"/a", b""), (b"/b", b"")])
    token = client.list(b"/", limit=1).next_page_token
    client.compact(client.put(b"/c"))
    for options in ({"revision": 2}, {"revision": 4}, {"page_token": token}):
        with refused(StatusCode.OUT_OF_RANGE):
            client.list(b"/", **options)


def test_a_page_token_that_is_garbage_or_another_paths_is_refused(client):
    client.put_many((key, b"") for key in (b"/a/1", b"/a/2", b"/b/1", b"/b/2"))
    for token in (b"\xff", client.list(b"/a", limit=1).next_page_token):
        with refused(StatusCode.INVALID_ARGUMENT) as caught:
            client.list(b"/b", page_token=token)
        assert "token" in caught.value.details()
