"""TLS for a plugin that will not do without. Each side trusts only what the other has told it."""

import base64
import datetime
import ssl
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def new_identity(file: Path) -> str:
    """Writes a key with its certificate, and gives the certificate for $PLUGIN_CLIENT_CERT."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, year = x509.Name.from_rfc4514_string("CN=localhost"), datetime.timedelta(365)
    serial, pem = x509.random_serial_number(), serialization.Encoding.PEM
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), serial, now - year, now + year)
        .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(pem)
    )
    plain = serialization.NoEncryption()
    file.write_bytes(certificate + key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    return certificate.decode()


def client_context(identity: Path, theirs: str) -> ssl.SSLContext:
    """`theirs` is from the handshake: DER, in base64 without padding."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=base64.b64decode(theirs + "=="))
    context.load_cert_chain(identity)
    context.set_alpn_protocols(["h2"])
    return context
