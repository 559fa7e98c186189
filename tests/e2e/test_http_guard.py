"""What a browser would send for another site's page is refused, unless a flag allows it."""

import pytest
from harness.web import WATCH, Wire, fetch, opened

PUT = {"key": "aw=="}
PAGE = "https://app.example"


def put(server, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return fetch(server.port, "/v3/kv/put", PUT, {"Content-Type": "text/plain", **headers})


@pytest.mark.parametrize("origin", [PAGE, "null", "http://127.0.0.1:1", "http://localhost"])
def test_a_page_of_another_origin_can_neither_write_nor_read(server, client, origin):
    answer = put(server, Origin=origin)
    assert answer.status == 403 and "--cors" in answer.json()["message"]
    assert client.revision() == 1
    for method, path in [("GET", f"{WATCH}?prefix="), ("GET", "/metrics"), ("OPTIONS", WATCH)]:
        answer = fetch(server.port, path, None, {"Origin": origin}, method)
        assert answer.status == 403 and "Access-Control-Allow-Origin" not in answer.headers


def test_an_embedded_request_is_refused_but_a_followed_link_is_not(server):
    def status(destination):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": destination}
        return fetch(server.port, "/version", None, headers).status

    assert [status(one) for one in ["script", "iframe", "document"]] == [403, 403, 200]


@pytest.mark.parametrize("host", ["rebound.example", "localhost.example:1", "127.0.0.1.example"])
def test_a_rebound_name_can_neither_write_nor_read(server, client, host):
    answer = put(server, Host=host, Origin=f"http://{host}")
    assert answer.status == 421 and "--host-whitelist" in answer.json()["message"]
    assert fetch(server.port, f"{WATCH}?prefix=", None, {"Host": host}).status == 421
    assert client.revision() == 1


@pytest.mark.server_flags("--advertise-client-urls=http://db.example:1", "--host-whitelist=Alias")
def test_addresses_and_the_servers_own_names_work(server):
    for host in ["localhost:1", "10.1.2.3", "[::1]:2379", "DB.example.:80", "alias:2379"]:
        assert put(server, Host=host).status == 200, host
    assert put(server, Origin=server.url).status == 200
    assert put(server, Host="other.example").status == 421


@pytest.mark.server_flags(f"--cors=http://other.example,{PAGE}/")
def test_a_listed_origin_gets_what_a_browser_needs(server):
    assert put(server, Origin=PAGE).headers["Access-Control-Allow-Origin"] == PAGE
    with opened(server.port, f"{WATCH}?key=k", None, {"Origin": PAGE}) as stream:
        assert (stream.status, stream.headers["Access-Control-Allow-Origin"]) == (200, PAGE)
    asking = {"Origin": PAGE, "Access-Control-Request-Headers": "content-type,watchkv-hold"}
    preflight = fetch(server.port, "/v3/kv/put", None, asking, "OPTIONS")
    assert preflight.status == 200 and "POST" in preflight.headers["Access-Control-Allow-Methods"]
    assert preflight.headers["Access-Control-Allow-Headers"] == "content-type,watchkv-hold"
    assert put(server, Origin=PAGE + ".other.example").status == 403
    assert put(server, Origin=PAGE, Host="rebound.example").status == 421


@pytest.mark.server_flags("--cors=*", "--host-whitelist=*")
def test_a_star_allows_any(server):
    assert put(server, Origin=PAGE, Host="any.example").status == 200


@pytest.mark.server_flags("--cors=*")
def test_the_longest_origin_can_be_echoed(server):
    def status(length):
        with Wire(server.port) as wire:
            wire.send(b"GET /health HTTP/1.1\r\nOrigin:%s\r\n\r\n" % (b"x" * length))
            return int(wire.file.readline().split()[1])

    assert {status(length) for length in range(65_490, 65_540)} == {200, 431}
