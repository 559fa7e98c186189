"""Certificate authorities, certificates and revocation lists, as PEM files."""

import dataclasses
import datetime
import ipaddress
import itertools
import ssl
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK = ("localhost", "127.0.0.1")
SERVER = (ExtendedKeyUsageOID.SERVER_AUTH,)
CLIENT = (ExtendedKeyUsageOID.CLIENT_AUTH,)
PEM = serialization.Encoding.PEM


def _day(offset):
    return datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(days=offset)


def _alternative_name(host):
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


@dataclasses.dataclass
class Identity:
    """The files of a certificate, its key, and the root authority above it."""

    cert: Path
    key: Path
    ca: Path
    serial: int

    def server_flags(self, client_cert_auth=False):
        flags = [f"--cert-file={self.cert}", f"--key-file={self.key}"]
        if client_cert_auth:
            flags += [f"--trusted-ca-file={self.ca}", "--client-cert-auth"]
        return flags

    def peer_flags(self):
        return [f"--peer-{flag[2:]}" for flag in self.server_flags(client_cert_auth=True)]

    def client_flags(self):
        """As etcdctl spells them."""
        return [f"--cacert={self.ca}", f"--cert={self.cert}", f"--key={self.key}"]


class Authority:
    """A root, or with `parent` an intermediate, whose certificates then carry the chain."""

    def __init__(self, folder, name="ca", parent=None):
        self.folder = Path(folder) / name
        self.folder.mkdir(parents=True)
        self._numbers = itertools.count()
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        constraints = [x509.BasicConstraints(ca=True, path_length=None)]
        own = (parent or self)._sign(self._name, self._key, constraints, 30).public_bytes(PEM)
        self.cert = self.folder / "ca.crt"
        self.cert.write_bytes(own)
        self._root = parent._root if parent else self.cert
        self._chain = own + parent._chain if parent else b""

    def _sign(self, subject, key, extensions, days):
        builder = x509.CertificateBuilder(
            self._name, subject, key.public_key(), x509.random_serial_number(), _day(-2), _day(days)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(self._key, hashes.SHA256())

    def issue(self, name, hosts=(), usages=SERVER + CLIENT, days=30, use_rsa=False):
        """`name` is the Common Name. With days=-1 it has expired."""
        key = (
            rsa.generate_private_key(65537, 2048)
            if use_rsa
            else ec.generate_private_key(ec.SECP256R1())
        )
        extensions = [x509.ExtendedKeyUsage(usages)]
        if hosts:
            extensions.append(x509.SubjectAlternativeName(map(_alternative_name, hosts)))
        subject = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, "tests")]
        if name:
            subject.append(x509.NameAttribute(NameOID.COMMON_NAME, name))
        signed = self._sign(x509.Name(subject), key, extensions, days)
        stem = self.folder / str(next(self._numbers))
        made = Identity(
            stem.with_suffix(".crt"), stem.with_suffix(".key"), self._root, signed.serial_number
        )
        made.cert.write_bytes(signed.public_bytes(PEM) + self._chain)
        made.key.write_bytes(
            key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )
        return made

    def server(self, name="server", hosts=LOOPBACK, **options):
        return self.issue(name, hosts, SERVER, **options)

    def client(self, name="client", hosts=(), **options):
        return self.issue(name, hosts, CLIENT, **options)

    def peer(self, name="peer", hosts=LOOPBACK, **options):
        return self.issue(name, hosts, **options)

    def revoke(self, *identities, der=False):
        """Writes this authority's list anew, with just these on it, and gives its path."""
        builder = x509.CertificateRevocationListBuilder(self._name, _day(-1), _day(30))
        for identity in identities:
            entry = x509.RevokedCertificateBuilder(identity.serial, _day(-1)).build()
            builder = builder.add_revoked_certificate(entry)
        path = self.folder / "revoked.crl"
        encoding = serialization.Encoding.DER if der else PEM
        path.write_bytes(builder.sign(self._key, hashes.SHA256()).public_bytes(encoding))
        return path

    def ssl_context(self, identity=None):
        """For a Python client that trusts this authority, and may show a certificate."""
        context = ssl.create_default_context(cafile=self.cert)
        if identity:
            context.load_cert_chain(identity.cert, identity.key)
        return context

    def grpc_credentials(self, identity=None):
        """The same, for grpc.secure_channel."""
        pair = (identity.key.read_bytes(), identity.cert.read_bytes()) if identity else ()
        return grpc.ssl_channel_credentials(self.cert.read_bytes(), *pair)
