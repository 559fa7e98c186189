"""The console in a browser, as a user works it."""

import os
import shutil

from harness.settings import wait_until
from selenium import webdriver
from selenium.common import StaleElementReferenceException
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.select import Select

_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
]
_VISIBLE = "[...document.querySelectorAll(arguments[0])].filter((each) => each.checkVisibility())"


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.accept_insecure_certs = True
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    # Chromium refuses to start as root with its sandbox.
    for flag in _FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


class Page:
    """Each method takes a CSS selector, sees only what is visible, and waits for what it needs."""

    def __init__(self, browser):
        self.browser = browser
        self.script = browser.execute_script

    def open(self, server, place=""):
        self.browser.get(f"{server.url}/ui{place}")
        return self

    def texts(self, selector):
        return self.script(f"return {_VISIBLE}.map((each) => each.textContent.trim())", selector)

    def wait(self, condition, what):
        try:
            return wait_until(condition, what, interval=0.05)
        except AssertionError as failure:
            shown = self.script("return document.body.innerText")
            raise AssertionError(f"{failure}; the page says:\n{shown[:3000]}") from None

    def expect(self, selector, *texts):
        """Waits until the matching elements have exactly these texts."""
        self.wait(lambda: self.texts(selector) == list(texts), f"{selector} to be {texts}")

    def expect_within(self, selector, text):
        self.wait(lambda: text in " ".join(self.texts(selector)), f"{text!r} in {selector}")

    def find(self, selector, text=None):
        found = f"""return {_VISIBLE}.find(
            (each) => arguments[1] === null || each.textContent.trim() === arguments[1])"""
        return self.wait(lambda: self.script(found, selector, text), f"{selector} {text!r}")

    def click(self, selector, text=None):
        try:
            self.find(selector, text).click()
        except StaleElementReferenceException:
            self.click(selector, text)

    def push(self, label):
        self.click("button, a", label)

    def select(self, selector, text):
        Select(self.find(selector)).select_by_visible_text(text)

    def fill(self, selector, *keys):
        self.find(selector).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, *keys)

    def value_of(self, selector):
        return self.find(selector).get_property("value")

    def press(self, *keys):
        """Types wherever the focus is."""
        ActionChains(self.browser).send_keys(*keys).perform()

    def expect_tree(self, *names):
        self.expect("#tree .name", *names)

    def choose(self, name):
        self.click("#tree .name", name)

    def log_in(self, name, password):
        self.fill("#login-user", name)
        self.fill("#login-password", password, Keys.ENTER)

    def faults(self):
        """Gives uncaught errors, and breaches of the page's policy. A refused call is neither."""
        return [entry for entry in self.browser.get_log("browser") if entry["source"] != "network"]
