"""The key tree."""

import pytest
from harness.certificates import Authority
from harness.tls import TlsServer
from harness.web import call
from selenium.webdriver import ActionChains, Keys

pytestmark = pytest.mark.software


def test_it_opens_lazily_and_changes_live(page, server, cli, client):
    for key in [b"/a", b"/a-b", b"/a/b/c", b"/a/d", b"plain"]:
        client.put(key, b"1")
    page.open(server).expect_tree("/", "a", "a-b", "a/", "plain")
    page.choose("a/")
    page.expect_tree("/", "a", "a-b", "a/", "b/", "d", "plain")
    page.choose("d")
    page.expect(".value", "1")

    cli("put", "/a/new/deep/key", "x")
    cli("put", "/a/d", "2")
    page.expect_tree("/", "a", "a-b", "a/", "b/", "d", "new/", "plain")
    page.expect(".value", "2")
    cli("del", "/a/b/c")
    cli("del", "/a/d")
    page.expect_tree("/", "a", "a-b", "a/", "new/", "plain")
    page.expect_within("#key-pane .notice", "does not exist")


def test_keys_and_values_stay_text(page, server, client):
    markup = '<img src=x onerror="document.title=1">'
    texts = ["<script>", "a ", "exe\u202etxt", "line\nbreak", "日本"]
    for key in [*map(str.encode, texts), b"\xff\x00"]:
        client.put(key, markup.encode())
    page.open(server)
    page.expect_tree("<script>", r"a\x20", r"exe\u{202e}txt", r"line\nbreak", "日本", r"\xff\x00")
    page.choose("<script>")
    page.expect("#key-pane h2", "<script>")
    page.expect(".value", markup)
    assert page.script("return document.querySelectorAll('main img, main script').length") == 0

    page.choose(r"\xff\x00")
    page.browser.refresh()
    page.expect("#key-pane h2", r"\xff\x00")
    page.expect(".value", markup)


def test_paging_misses_nothing_either_way(page, server, client):
    # Among them are keys that sort between another key and that key's folder.
    endings = ["", "-x", "/y", "/z"]
    client.put_many((f"/{n:03}{end}".encode(), b"") for n in range(110) for end in endings)
    names = [f"{n:03}{end}" for n in range(110) for end in ["", "-x", "/"]]

    def expect_page(first):
        entries = "#tree :is(.key, .folder)[aria-level='2'] .name"
        page.expect(entries, *names[first : first + 100])

    page.open(server)
    for first in [0, 100, 200]:
        expect_page(first)
        page.click("#tree .later")
    expect_page(300)
    page.expect("#tree :is(.earlier, .later)", "400 earlier keys")
    for first in [200, 100, 0]:
        page.click("#tree .earlier")
        expect_page(first)

    page.fill("#jump", "/077/z", Keys.ENTER)
    page.expect("#tree [aria-selected=true]", "z")
    page.expect("#key-pane h2", "/077/z")
    client.put(b"/078-new")
    page.find("#tree .name", "078-new")


def test_it_catches_up_after_a_flood_and_a_compaction(page, server, client):
    client.put(b"/a")
    page.open(server).expect_tree("/", "a")
    client.put_many((f"/k{n:05}".encode(), b"") for n in range(5000))
    page.expect("#tree .later", "4,901 later keys")
    client.delete(b"/k", b"/l")
    client.compact(client.put(b"/z"))
    page.expect_tree("/", "a", "z")
    client.put(b"/b")
    page.expect_tree("/", "a", "b", "z")


def test_it_works_by_keyboard_alone(page, server, client):
    for key in [b"/a/x", b"/a/y", b"/b"]:
        client.put(key, b"old")

    def tab_to(selector):
        for _ in range(20):
            if page.script("return document.activeElement.matches(arguments[0])", selector):
                return
            page.press(Keys.TAB)
        pytest.fail(f"Tab never reaches {selector}")

    page.open(server).expect_tree("/", "a/", "b")
    tab_to("#tree")
    page.press(Keys.DOWN, Keys.RIGHT)
    page.expect_tree("/", "a/", "x", "y", "b")
    page.press(Keys.END, Keys.UP, Keys.ENTER)
    page.expect("#key-pane h2", "/a/y")
    active = page.find("#tree").get_attribute("aria-activedescendant")
    assert page.texts(f"[id='{active}']") == ["y"]
    page.press(Keys.LEFT, Keys.LEFT)
    page.expect_tree("/", "a/", "b")

    page.press("/", "/a/x", Keys.ENTER)
    page.expect("#key-pane h2", "/a/x")
    page.expect(".value", "old")
    tab_to("#key-pane .actions button")
    page.press(Keys.ENTER, Keys.END, "er")
    keys = ActionChains(page.browser).key_down(Keys.CONTROL).send_keys(Keys.ENTER)
    keys.key_up(Keys.CONTROL).perform()
    page.expect(".value", "older")
    assert client.get(b"/a/x") == b"older"


def test_it_shows_a_lost_connection_and_recovers(page, server, client):
    client.put(b"/a", b"1")
    page.open(server, "#keys:/a").push("Edit")
    page.fill("textarea", "draft")
    server.disconnect()
    server.kill()
    page.expect("#connection", "Disconnected")
    page.expect_within("#trouble", "Connection lost")

    client = server.start().connect()
    client.put(b"/missed")
    page.expect("#connection", "Connected")
    page.expect_tree("/", "a", "missed")
    client.put(b"/new")
    page.expect_tree("/", "a", "missed", "new")
    page.push("Save")
    page.expect(".value", "draft")


def test_a_hidden_tab_holds_no_stream(page, server, client):
    def watchers():
        return call(server.port, "/watchkv/v1/inspect/stats", {}).get("watchers", "0")

    client.put(b"/a")
    page.open(server).wait(lambda: watchers() == "1", "the page's watch")
    tab = page.browser.current_window_handle
    page.browser.switch_to.new_window("tab")
    page.wait(lambda: watchers() == "0", "the end of the watch")
    client.put(b"/b")
    page.browser.switch_to.window(tab)
    page.expect_tree("/", "a", "b")


def test_it_works_over_tls(page, make_server, tmp_path):
    authority = Authority(tmp_path)
    server = make_server(*authority.server().server_flags(), kind=TlsServer).start()
    page.open(server).expect("#no-keys", "No keys yet.")
    server.connect(credentials=authority.grpc_credentials()).put(b"/a")
    page.expect_tree("/")
