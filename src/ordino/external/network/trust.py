"""The certificate authorities to trust: the system's, and those that the environment names.

As in Go, $SSL_CERT_FILE and $SSL_CERT_DIR each leave the system's store in use unless both are
set, and the files in a directory may have any names.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, TYPE_CHECKING

from ordino.base.diagnostics import error
from ordino.base.root import Root

if TYPE_CHECKING:
    import ssl

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\sA-Za-z0-9+/=]+-----END CERTIFICATE-----")
_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def tls_context(root: Root, authorities: str = "") -> "ssl.SSLContext":
    """A new context for a client. Given `authorities` in PEM, it trusts only those.

    It is not `ssl.create_default_context`, which since Python 3.13 refuses an authority without
    a key usage, such as `openssl req -x509` makes.
    """
    import ssl

    import truststore

    uses_system = not authorities and _uses_system(root)
    context = (truststore.SSLContext if uses_system else ssl.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # An intermediate may be what is trusted.
    if authorities:
        context.load_verify_locations(cadata=_pem(authorities.encode()))
        return context
    for certificate in _named(root):
        with suppress(ssl.SSLError):  # One that is damaged does not spoil the others.
            context.load_verify_locations(cadata=certificate)
    return context


def bundle_file(root: Root) -> str:
    """The same authorities for a library that takes only a file. It lasts as long as the process.

    A file cannot stand for the keychain of macOS, so there it has the public authorities.
    """
    import certifi

    system = next(filter(os.path.isfile, _SYSTEM_BUNDLES), certifi.where())
    if not (named := "".join(_named(root))):
        return system
    return _kept(named + (_pem(Path(system).read_bytes()) if _uses_system(root) else "")).name


@cache
def _kept(text: str) -> IO[str]:
    import atexit
    import tempfile

    file = tempfile.NamedTemporaryFile("w", suffix=".pem")  # noqa: SIM115
    atexit.register(file.close)
    print(text, file=file, flush=True)
    return file


def _uses_system(root: Root) -> bool:
    return not (root.variable("SSL_CERT_FILE") and root.variable("SSL_CERT_DIR"))


def _pem(data: bytes) -> str:
    """Only the certificates, since OpenSSL stumbles over a BOM, and Python over comments."""
    return "".join(f"{found.decode()}\n" for found in _CERTIFICATE.findall(data))


def _named(root: Root) -> list[str]:
    found = (each for data in _named_files(root) for each in _CERTIFICATE.findall(data))
    return [_pem(certificate) for certificate in dict.fromkeys(found)]


def _named_files(root: Root) -> Iterator[bytes]:
    if file := root.path_variable("SSL_CERT_FILE"):
        try:
            yield file.read_bytes()
        except FileNotFoundError:
            pass  # As in Go. Images often set the variable for a file that they lack.
        except OSError as failure:
            detail = f"$SSL_CERT_FILE names {file}, which cannot be read: {failure.strerror}."
            raise error("Invalid environment variable", detail) from None
    for directory in filter(None, root.variable("SSL_CERT_DIR").split(":")):
        for path in sorted(root.path(directory).glob("*")):
            with suppress(OSError):
                if path.is_file():
                    yield path.read_bytes()
