"""Every client trusts the same authorities, and picks its proxy as Terraform does."""

import datetime
import ssl
from pathlib import Path

import httpx
import pytest
import trustme
from botocore.config import Config
from botocore.exceptions import SSLError
from botocore.session import Session
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from support.proxies import Proxy
from support.state_servers import http_server

from ordino.base.diagnostics import DiagnosticError
from ordino.base.root import Root
from ordino.external.network import Proxies, bundle_file, http_client
from ordino.external.network.aws_sessions import route_requests


@pytest.fixture(scope="module")
def authority():
    """Without a key usage, as `openssl req -x509` makes it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=Company"), datetime.timedelta(1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.BasicConstraints(True, None), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    return trustme.CA.from_pem(certificate.public_bytes(pem), private)


@pytest.fixture(scope="module")
def server(authority):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1", "state.invalid").configure_cert(context)
    with http_server(context) as server:
        server.state = b"the state"
        yield server


def with_httpx(root, url):
    with http_client(root) as client:
        return client.get(url).content


def with_botocore(root, url):
    session, config = Session(), Config(retries={"max_attempts": 0})
    route_requests(session, root, Proxies.of(root))
    client = session.create_client("s3", endpoint_url=url, config=config)
    return client.get_object(Bucket="B_", Key="k")["Body"].read()


def with_a_file(root, url):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(bundle_file(root))
    return httpx.get(url, verify=context, trust_env=False).content


@pytest.mark.parametrize("get", [with_httpx, with_botocore, with_a_file])
def test_a_private_authority_is_trusted_where_the_root_names_it(get, server, authority, tmp_path):
    saved = b"\xef\xbb\xbf# Soci\xc3\xa9t\xc3\xa9\n" + authority.cert_pem.bytes().strip()
    (tmp_path / "certs").mkdir()
    (tmp_path / "certs/any name").write_bytes(saved.replace(b"\n", b"\r\n"))
    for variables in ({"SSL_CERT_FILE": "certs/any name"}, {"SSL_CERT_DIR": "none:certs"}):
        assert get(Root(tmp_path, variables), server.url) == b"the state"
    for variables in ({}, {"SSL_CERT_FILE": "none"}):
        with pytest.raises((httpx.ConnectError, SSLError), match="CERTIFICATE_VERIFY_FAILED"):
            get(Root(tmp_path, variables), server.url)


@pytest.fixture
def trusting(authority, tmp_path):
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    return lambda **variables: Root(tmp_path, {"SSL_CERT_FILE": "ca.pem", **variables})


@pytest.mark.parametrize(
    ("get", "variable", "scheme"),
    [
        (with_httpx, "HTTPS_PROXY", "http://"),
        (with_httpx, "https_proxy", ""),
        (with_httpx, "HTTPS_PROXY", "socks5://"),
        (with_httpx, "ALL_PROXY", "socks5://"),
        (with_botocore, "HTTPS_PROXY", "http://"),
    ],
)
def test_a_request_goes_through_the_proxy(get, variable, scheme, server, trusting):
    with Proxy() as proxy:
        root = trusting(**{variable: scheme + proxy.address}, NO_PROXY="::1,fd00::/8,[::2]:80")
        assert get(root, server.url.replace("127.0.0.1", "state.invalid")) == b"the state"
        assert get(root, server.url) == b"the state"
        with pytest.raises((httpx.ConnectError, SSLError), match="match"):
            get(root, server.url.replace("127.0.0.1", "other.invalid"))
        assert proxy.hosts == ["state.invalid", "other.invalid"]


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost 127.9.9.9 [::1]", "a.test"),
        ("*", "a.test 10.0.0.1", ""),
        ("x, A.test", "a.test b.a.test a.test:1", "ba.test test"),
        (".a.test", "b.a.test", "a.test"),
        ("*.a.test", "b.a.test", "a.test"),
        ("a.test:443", "a.test", "a.test:8443"),
        ("bücher.test", "xn--bcher-kva.test", "a.test"),
        ("10.0.0.1/8,bad/8", "10.2.3.4 [::ffff:10.0.0.1]", "11.0.0.1 [fd00::1] a.test"),
        ("fd00::/8", "[fd00::1]", "[fe00::1] 10.0.0.1"),
        ("fd00::1,[fd00::2]:1,10.0.0.1:1", "[fd00:0::1]:5 [fd00::2]:1 10.0.0.1:1", "[fd00::2]"),
    ],
)
def test_no_proxy(no_proxy, direct, proxied):
    proxies = Proxies(https="p:1", no_proxy=no_proxy)
    found = {host: proxies.for_url(f"https://{host}/") for host in f"{direct} {proxied}".split()}
    assert found == dict.fromkeys(direct.split()) | dict.fromkeys(proxied.split(), "http://p:1")


def test_a_proxy_that_cannot_be_used_is_refused_by_name_without_its_password():
    def chosen(**variables):
        return Proxies.of(Root(Path(), variables)).for_url("https://a.test", without_socks="it")

    assert chosen(ALL_PROXY="socks5://p") is chosen(HTTP_PROXY="p") is None
    for proxy in ("socks5://u:secret@p", "socks4://u:secret@p", "http://u:secret@p:x", "http://["):
        with pytest.raises(DiagnosticError) as refusal:
            chosen(HTTPS_PROXY=proxy)
        assert "$HTTPS_PROXY" in str(refusal.value) and "secret" not in str(refusal.value)
