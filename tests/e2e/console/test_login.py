"""The console with auth on."""

import pytest
from harness.auth import QUICK_HASHES, READ, WRITE, Accounts, password_of, under

pytestmark = [pytest.mark.software, pytest.mark.server_flags(QUICK_HASHES)]


def test_a_user_sees_what_they_may_read(page, server):
    accounts = Accounts(server)
    some = {"key": b"/shared/b", "range_end": b"/shared/d", "permType": READ}
    accounts.add("app", under(b"/app/"), under(b"/drop/", WRITE), some)
    for key in [b"/app/k", b"/drop/k", b"/secret/k", b"/shared/a", b"/shared/c", b"/shared/d"]:
        accounts.root.put(key, b"1")

    page.open(server).log_in("app", "wrong")
    page.expect_within("#login-problem", "Authentication failed")
    page.log_in("app", password_of("app"))
    page.expect_tree("/", "app/", "shared/")
    page.choose("shared/")
    accounts.root.put(b"/shared/b", b"1")
    page.expect_tree("/", "app/", "shared/", "b", "c")
    page.choose("c")
    page.push("Edit")
    page.push("Save")
    page.expect(".editor .notice", "Permission denied")

    accounts.revoke("app", under(b"/app/"))
    accounts.grant("app", under(b"/secret/"))
    page.expect_tree("/", "secret/", "shared/", "b", "c")

    token = page.script("return sessionStorage.token")
    urls = page.script("return performance.getEntries().map((entry) => entry.name)")
    assert token and not any(token in url for url in urls)
    assert page.script("return localStorage.length + document.cookie.length") == 0
    page.push("Log out")
    page.find("#login-user")
    assert page.texts("#tree .name") == [] and not page.script("return sessionStorage.token")


def test_an_edit_outlasts_its_token(page, server):
    accounts = Accounts(server)
    accounts.user("app", under(b"/app/")).put(b"/app/k", b"1")
    page.open(server, "#keys:/app/k").log_in("app", password_of("app"))
    page.push("Edit")
    page.fill("textarea", "draft")

    accounts.change_password("app", "new")
    page.expect_within("#login-problem", "Your login has ended")
    page.log_in("app", "new")
    page.expect("#connection", "Connected")
    page.push("Save")
    page.expect(".value", "draft")
    assert accounts.root.get(b"/app/k") == b"draft"
