"""A key's history, and changing keys."""

import pytest
from harness.settings import LONG_TTL
from selenium.webdriver import Keys

pytestmark = pytest.mark.software


def test_create_edit_and_delete(page, server, client):
    page.open(server).push("New key")
    page.fill("[name=key]", r"/new\xff")
    page.fill("textarea", "één\n")
    page.push("Create")
    page.expect("#tree [aria-selected=true]", r"new\xff")
    assert client.get(b"/new\xff") == "één\n".encode()

    page.push("Edit")
    page.fill("textarea", "two")
    page.push("Save")
    page.expect(".value", "two")
    assert client.get(b"/new\xff") == b"two"

    page.push("Delete")
    client.put(b"/new\xff", b"three")
    page.expect(".value", "three")
    page.push("Delete revision 3")
    page.expect_within("#key-pane .notice", "Not deleted: it was written at revision 4")
    page.push("Delete")
    page.push("Delete revision 4")
    page.expect_tree()
    assert client.get(b"/new\xff") is None


def test_a_conflict_loses_nobodys_text(page, server, client):
    client.put(b"/a", b"first")
    client.put(b"/b")
    page.open(server, "#keys:/a").push("Edit")
    page.fill("textarea", "mine")
    page.choose("b")
    client.put(b"/a", b"theirs")
    page.choose("a")
    page.push("Save")
    page.expect(".conflict :is(del, ins)", "theirs", "mine")
    assert client.get(b"/a") == b"theirs" and page.value_of("textarea") == "mine"

    client.put(b"/a", b"theirs again")
    page.push("Overwrite revision 4")
    page.expect(".conflict del", "theirs again")
    page.push("Overwrite revision 5")
    page.expect(".value", "mine")
    assert client.get(b"/a") == b"mine"


def test_an_edit_changes_nothing_else(page, server, client):
    lease = client.grant(LONG_TTL, 2**62 + 1)
    values = [b"\n\\n text \n", b"\xef\xbb\xbfa\r\nb\\x41\r", bytes(range(256)) + b"\xed\xa0\x80"]
    for number, value in enumerate(values):
        client.put(b"/%d" % number, value, lease=lease)
    page.open(server)
    for number, value in enumerate(values):
        page.choose(str(number))
        page.expect_within(".facts", "4000000000000001")
        page.push("Edit")
        for form in ["Base64", "Escaped", "Text"]:
            page.push(form)
        page.find("textarea").send_keys(Keys.CONTROL, Keys.END, Keys.NULL, "!")
        page.push("Save")
        page.expect("textarea")
        [saved] = client.range(b"/%d" % number).kvs
        assert (saved.value, saved.lease) == (value + b"!", lease)


def test_history_compares_revisions(page, server, client):
    client.put(b"/a", b'{"id":9007199254740993,"port":1}')
    client.put(b"/a", b'{"id":9007199254740993,"port":2}')
    client.delete(b"/a")
    client.put(b"/a", b'{"id":9007199254740995,"port":2}')
    page.open(server, "#keys:/a").expect(".revisions label", "5put", "4delete", "3put", "2put")
    page.expect_within(".value", '"id": 9007199254740995')
    page.select(".history select", "revision 3")
    page.expect(".history :is(del, ins)", '"id": 9007199254740993,', '"id": 9007199254740995,')
    page.click(".revisions label", "3put")
    page.expect(".history :is(del, ins)", '"port": 1', '"port": 2')

    client.compact(3)
    page.browser.refresh()
    page.click(".revisions label", "3put")
    page.expect_within(".history .notice", "Compaction has removed")
    page.expect_within(".history .value", '"port": 2')


def test_the_focus_outlasts_the_button_that_had_it(page, server, client):
    for _ in range(51):
        client.put(b"/a")
    page.open(server, "#keys:/a").push("Delete")
    page.press(Keys.ESCAPE)
    page.expect(":focus", "Delete")
    assert page.texts(".danger") == []
    page.push("Older")
    page.expect("label:has(:focus)", "2put")
