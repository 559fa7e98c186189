"""One browser serves all the tests of a process. Each gets a tab, and fails on an uncaught error."""

import pytest

from .page import Page, start_chromium


@pytest.fixture(scope="session")
def browser():
    with start_chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    blank = browser.current_window_handle
    browser.switch_to.new_window("tab")
    opened = Page(browser)
    yield opened
    faults = opened.faults()
    for tab in set(browser.window_handles) - {blank}:
        browser.switch_to.window(tab)
        browser.close()
    browser.switch_to.window(blank)
    assert not faults
