"""How the console's files are served. The tests in console/ use them in a browser."""

import re

import pytest
from harness.auth import QUICK_HASHES, Accounts
from harness.servers import ReservedPort
from harness.settings import ROOT
from harness.web import fetch

TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def folder_of(server):
    return re.search(r'src="(/ui/\w+/)main.js"', fetch(server.port, "/ui").body.decode())[1]


@pytest.mark.server_flags(QUICK_HASHES)
def test_the_page_needs_no_login_and_has_a_strict_policy(server):
    Accounts(server)
    for path in ["/ui", "/ui/", "/ui?x"]:
        answer = fetch(server.port, path)
        assert (answer.status, answer.headers.get_content_type()) == (200, "text/html")
        assert answer.headers["Cache-Control"] == "no-cache"
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        rules = answer.headers["Content-Security-Policy"].split("; ")
        policy = dict(rule.split(" ", 1) for rule in rules)
        assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
        assert set(policy.values()) == {"'none'", "'self'", "'script'"}


def test_each_file_is_served_as_it_was_written(server):
    folder = folder_of(server)
    files = [each for each in (ROOT / "src/console/page").iterdir() if each.suffix in TYPES]
    assert len(files) > 10
    for file in files:
        answer = fetch(server.port, folder + file.name)
        assert answer.body == file.read_bytes(), file.name
        assert answer.headers.get_content_type() == TYPES[file.suffix]
        assert "immutable" in answer.headers["Cache-Control"]


def test_nothing_else_is_served(server):
    folder = folder_of(server)
    for path in ["/uix", "/ui/main.js", "/ui/0/main.js", folder, f"{folder}../files.h"]:
        answer = fetch(server.port, path)
        assert answer.status == 404 and "Cache-Control" not in answer.headers, path
    assert b"console is at /ui" in fetch(server.port, "/").body
    assert fetch(server.port, "/ui", {}).status == 405
    assert fetch(server.port, "/ui", headers={"Host": "rebound.example"}).status == 421
    head = fetch(server.port, "/ui", method="HEAD")
    assert head.status == 200 and int(head.headers["Content-Length"]) > 0


def test_it_is_only_where_the_gateway_is(make_server):
    metrics = ReservedPort()
    with metrics.socket:
        make_server(f"--listen-metrics-urls={metrics.url}").start()
        assert fetch(metrics.number, "/ui").status == 404
    answer = fetch(make_server("--enable-grpc-gateway=false").start().port, "/ui")
    assert answer.status == 404 and b"--enable-grpc-gateway" in answer.body
