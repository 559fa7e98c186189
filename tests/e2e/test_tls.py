"""TLS on the client port: who gets in, what is renewed, and how mistakes are named."""

import base64
import codecs
import dataclasses
import json
import random
import re
import shutil
import socket
import ssl

import pytest
from cryptography import x509
from harness import ops
from harness.certificates import Authority
from harness.configured import FromFile, mistake
from harness.programs import run
from harness.servers import ReservedPort
from harness.settings import ETCDCTL, MIB, TIMEOUT, WATCHKV, wait_until
from harness.tls import TlsServer
from harness.web import b64, curl, fetch


@pytest.fixture
def ca(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def serve(make_server, ca):
    def start(*flags, identity=None, mutual=False):
        own = (identity or ca.server()).server_flags(mutual)
        return make_server(*own, *flags, kind=TlsServer).start()

    return start


def status_of(server, context, headers=None):
    with server.https(context) as connection:
        connection.request("GET", "/version", headers=headers or {})
        return connection.getresponse().status


def assert_rejected(server, context, reason):
    before = server.log().count(reason)
    with pytest.raises(OSError):
        status_of(server, context)
    wait_until(lambda: server.log().count(reason) > before, reason)


def serial_of(server, context):
    with server.https(context) as connection:
        return int(connection.sock.getpeercert()["serialNumber"], 16)


def test_grpc_and_both_https_share_the_port(serve, ca):
    server = serve(identity=Authority(ca.folder, "intermediate", ca).server(use_rsa=True))
    client = server.connect(credentials=ca.grpc_credentials())
    generator = random.Random(1)
    values = {b"k%02d" % n: generator.randbytes(generator.choice([1, 16384, MIB])) for n in range(40)}
    for key, value in values.items():
        client.put(key, value)
    same = {kv.key: kv.value for kv in client.range(ops.ALL, ops.ALL).kvs} == values
    assert same

    body = json.dumps({"key": b64(b"k"), "range_end": b64(b"l")})
    for option, version in (("--http1.1", b"1.1"), ("--http2", b"2")):
        shown = ["--write-out", "%{stderr}%{http_version}", "--data", body]
        result = curl(option, "--cacert", ca.cert, *shown, server.url + "/v3/kv/range")
        got = [base64.b64decode(kv["value"]) for kv in json.loads(result.stdout)["kvs"]]
        assert (result.stderr, got == list(values.values())) == (version, True)


def test_records_may_arrive_byte_by_byte(serve, ca):
    incoming, outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
    tls = ca.ssl_context().wrap_bio(incoming, outgoing, server_hostname="localhost")
    with socket.create_connection(("127.0.0.1", serve().port), TIMEOUT) as wire:
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def patiently(step):
            while True:
                try:
                    return step()
                except ssl.SSLWantReadError:
                    for byte in outgoing.read():
                        wire.send(bytes([byte]))
                    incoming.write(wire.recv(MIB) or pytest.fail("closed"))

        patiently(tls.do_handshake)
        tls.write(b"GET /version HTTP/1.0\r\n\r\n")
        assert patiently(tls.read).startswith(b"HTTP/1.0 200")
        assert patiently(tls.read) == b"", "an orderly end, not a cut"


@pytest.mark.parametrize("flags", [[], ["--client-cert-auth"]])
def test_an_authority_admits_only_its_own_current_client_certificates(serve, ca, tmp_path, flags):
    server = serve(f"--trusted-ca-file={ca.cert}", *flags)
    good = ca.client()
    run([ETCDCTL, f"--endpoints={server.url}", *good.client_flags(), "put", "k", "v"])
    assert status_of(server, ca.ssl_context(good)) == 200
    for identity, reason in [
        (None, "did not return a certificate"),
        (Authority(tmp_path, "other").client(), "unable to get local issuer"),
        (ca.client(days=-1), "has expired"),
        (ca.server(), "purpose"),
    ]:
        assert_rejected(server, ca.ssl_context(identity), reason)


@pytest.mark.parametrize(
    "flag", ["--client-cert-allowed-hostname=x.test,a.test", "--client-cert-allowed-cn=x,good"]
)
def test_names_may_be_restricted(serve, ca, flag):
    server = serve(flag, mutual=True)
    assert status_of(server, ca.ssl_context(ca.client("good", ["a.test"]))) == 200
    assert_rejected(server, ca.ssl_context(ca.client("a.test", ["good"])), "not among those allowed")


@pytest.mark.parametrize("der", [True, False])
def test_a_revocation_takes_effect_without_a_restart(serve, ca, der):
    first, second = ca.client(), ca.client()
    listed = ca.revoke(first, der=der)
    server = serve(f"--client-crl-file={listed}", mutual=True)
    assert_rejected(server, ca.ssl_context(first), "revoked")
    assert status_of(server, ca.ssl_context(second)) == 200
    ca.revoke(first, second, der=der)
    assert_rejected(server, ca.ssl_context(second), "revoked")
    listed.write_bytes(listed.read_bytes()[:100])
    assert_rejected(server, ca.ssl_context(second), "revoked")
    assert status_of(server, ca.ssl_context(ca.client())) == 200


@pytest.mark.parametrize("der", [False, True])
def test_files_saved_on_windows_and_joined_are_read_whole(serve, ca, tmp_path, der):
    def joined(name, *paths, text=True):
        parts = [path.read_bytes() for path in paths]
        if text:
            parts = [codecs.BOM_UTF8 + (part + b"\n").replace(b"\n", b"\r\n") for part in parts]
        (tmp_path / name).write_bytes(b"".join(parts))
        return tmp_path / name

    other = Authority(tmp_path, "other")
    own, good, bad = ca.server(), other.client(), other.client()
    lists = joined("lists", ca.revoke(der=der), other.revoke(bad, der=der), text=not der)
    both = joined("own", own.cert, own.key)
    trusted = joined("trusted", ca.cert, other.cert)
    own = dataclasses.replace(own, cert=both, key=both, ca=trusted)
    server = serve(f"--client-crl-file={lists}", identity=own, mutual=True)
    assert_rejected(server, ca.ssl_context(bad), "revoked")
    both = joined("good", good.cert, good.key)
    good = dataclasses.replace(good, cert=both, key=both, ca=joined("ca.crt", other.cert, ca.cert))
    run([WATCHKV, "put", "k", "v", f"--endpoints={server.url}", *good.client_flags()])


def test_a_renewal_is_taken_up_only_once_it_is_whole(serve, ca):
    old, new = ca.server(), Authority(ca.folder, "intermediate", ca).server()
    server, context = serve(identity=old), ca.ssl_context()
    early = server.connect(credentials=ca.grpc_credentials())
    early.put(b"k")
    chain = new.cert.read_bytes()
    for path, text in [(old.cert, b""), (old.cert, chain[:-99]), (old.key, new.key.read_bytes())]:
        path.write_bytes(text)
        assert serial_of(server, context) == old.serial
    old.cert.unlink()
    assert serial_of(server, context) == serial_of(server, context) == old.serial
    assert server.log().count("keeping the previous TLS files") == 4
    old.cert.write_bytes(b"\xef\xbb\xbf" + chain.replace(b"\n", b"\r\n"))
    assert serial_of(server, context) == new.serial
    assert early.put(b"k") == 3


def test_the_authorities_are_renewed(serve, ca, tmp_path):
    trusted, other = shutil.copy(ca.cert, tmp_path / "trusted"), Authority(tmp_path, "other")
    server = serve(f"--trusted-ca-file={trusted}")
    old, new = ca.ssl_context(ca.client()), ca.ssl_context(other.client())
    trusted.write_bytes(ca.cert.read_bytes() + other.cert.read_bytes())
    assert status_of(server, old) == status_of(server, new) == 200
    trusted.write_bytes(other.cert.read_bytes())
    assert_rejected(server, old, "refusing the certificate")


def test_versions_and_cipher_suites(serve, ca):
    older = ca.ssl_context()
    older.maximum_version = ssl.TLSVersion.TLSv1_2
    assert_rejected(serve("--tls-min-version=TLS1.3"), older, "unsupported protocol")
    suites = "TLS_RSA_WITH_3DES_EDE_CBC_SHA,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"
    server = serve("--tls-max-version=TLS1.2", f"--cipher-suites={suites},TLS_AES_128_GCM_SHA256")
    with server.https(ca.ssl_context()) as connection:
        assert connection.sock.cipher()[:2] == ("ECDHE-ECDSA-CHACHA20-POLY1305", "TLSv1.2")
    older.set_ciphers("AESGCM")
    assert_rejected(server, older, "no shared cipher")


def test_auto_tls_makes_one_certificate_and_keeps_it(make_server):
    flags = ["--auto-tls", "--peer-auto-tls", "--self-signed-cert-validity=3"]
    server = make_server(*flags, kind=TlsServer).start()
    path = server.data_dir / "fixtures/client/cert.pem"
    made = x509.load_pem_x509_certificate(path.read_bytes())
    assert (made.not_valid_after - made.not_valid_before).days == 3 * 365
    assert path.with_name("key.pem").stat().st_mode & 0o77 == 0
    run([ETCDCTL, f"--endpoints={server.url}", f"--cacert={path}", "put", "k", "v"])
    server.stop()
    assert serial_of(server.start(), ssl.create_default_context(cafile=path)) == made.serial_number


def test_a_unix_socket_and_the_metrics_port(serve, ca, tmp_path_factory):
    path, plain = tmp_path_factory.mktemp("s") / "s", ReservedPort()
    with plain.socket:
        serve(f"--listen-metrics-urls={plain.url},unixs://{path}")
        assert fetch(plain.number, "/health").status == 200
    answer = curl("--unix-socket", path, "--cacert", ca.cert, "https://localhost/health").stdout
    assert json.loads(answer)["health"] == "true"


def test_the_sections_of_a_file(make_server, ca):
    class TlsFromFile(FromFile, TlsServer):
        pass

    own, server = ca.peer(), make_server(kind=TlsFromFile)
    section = f"{{cert-file: {own.cert}, key-file: {own.key}, trusted-ca-file: {ca.cert}"
    server.text = f"client-transport-security: {section}, allowed-cn: [a, b]}}\n"
    server.text += f"peer-transport-security: {section}, client-cert-auth: true}}\n"
    assert status_of(server.start(), ca.ssl_context(ca.client("b"))) == 200
    assert_rejected(server, ca.ssl_context(ca.client("c")), "not among those allowed")


def test_plain_text_is_told_that_the_port_speaks_tls(serve):
    server = serve()
    answer = fetch(server.port, "/version")
    assert answer.status == 400 and b"use https://" in answer.body
    with socket.create_connection(("127.0.0.1", server.port), TIMEOUT) as wire:
        wire.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        assert b"use https://" in wire.recv(1000)
    logged = r"from 127\.0\.0\.1:\d+: TLS: the other side does not"
    wait_until(lambda: re.search(logged, server.log()), "the log")


def test_under_tls_any_host_name_is_served_but_other_origins_are_not(serve, ca):
    server, context = serve(mutual=True), ca.ssl_context(ca.client())
    host = {"Host": "db.test"}
    assert status_of(server, context, host | {"Origin": "https://db.test"}) == 200
    for origin in ("https://other.test", "http://db.test"):
        assert status_of(server, context, host | {"Origin": origin}) == 403


@pytest.mark.parametrize(
    "flags, words",
    [
        ("", "needs --cert-file and --key-file, or --auto-tls"),
        ("--cert-file=c", "--cert-file: needs --key-file"),
        ("--auto-tls --peer-key-file=k", "--peer-key-file: needs --peer-cert-file"),
        ("--auto-tls --client-cert-auth", "--client-cert-auth: needs --trusted-ca-file"),
        ("--auto-tls --client-crl-file=l", "--client-crl-file: needs --trusted-ca-file"),
        ("--auto-tls --listen-peer-urls=https://127.0.0.1:0", "or --peer-auto-tls"),
        ("--auto-tls --peer-auto-tls --peer-client-cert-auth", "cannot be verified"),
        ("--auto-tls --peer-cert-allowed-cn=a --peer-cert-allowed-hostname=b", "combined"),
        ("--tls-min-version=TLS1.3 --tls-max-version=TLS1.2", "is above"),
        ("--tls-min-version=TLS1.1", "one of TLS1.2, TLS1.3"),
        ("--cipher-suites=ROT13", 'unknown cipher suite "ROT13"'),
        ("--cipher-suites=TLS_RSA_WITH_NULL_SHA", "unknown cipher suite"),
        ("--cipher-suites=TLS_AES_128_GCM_SHA256 --tls-min-version=TLS1.3", "only TLS 1.3"),
    ],
)
def test_a_mistake_in_the_flags_is_named(make_server, flags, words):
    assert words in mistake(make_server(*flags.split(), kind=TlsServer))


def test_a_mistake_in_the_files_is_named(make_server, ca):
    own, other = ca.server(), ca.server()
    for flag, path, words in [
        ("--key-file", other.key, "does not belong to the certificate"),
        ("--key-file", other.cert, "no unencrypted PEM private key"),
        ("--cert-file", other.key, "holds no PEM certificate"),
        ("--trusted-ca-file", ca.folder / "absent", "No such file"),
        ("--client-crl-file", other.cert, "holds no PEM revocation list"),
    ]:
        server = make_server(*own.server_flags(True), f"{flag}={path}", kind=TlsServer)
        result = run(server.command(), check=False)
        assert result.returncode != 0 and not server.data_dir.exists()
        assert words in result.stderr.decode() and str(path) in result.stderr.decode()
