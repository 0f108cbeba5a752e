"""Digests, identifiers and keys."""

import hashlib
import os
import re
import uuid
from collections.abc import Callable

from ordino.language.functions.calling import Environment, RefusalError, function, quote
from ordino.language.functions.encodings import from_base64, to_base64
from ordino.language.functions.files import opened

_NAMESPACES = {
    "dns": uuid.NAMESPACE_DNS,
    "url": uuid.NAMESPACE_URL,
    "oid": uuid.NAMESPACE_OID,
    "x500": uuid.NAMESPACE_X500,
}
_DASHED = r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
_UUID = re.compile(rf"(?:urn:uuid:)?{_DASHED}|.{_DASHED}.|([0-9a-f]{{32}})", re.IGNORECASE)


def _declare_digest(name: str, algorithm: str, spell: Callable[[bytes], str]) -> None:
    @function(name)
    def of_text(text: str) -> str:
        return spell(hashlib.new(algorithm, text.encode()).digest())

    @function(f"file{name}")
    def of_file(environment: Environment, path: str) -> str:
        with opened(environment.root, path) as stream:
            return spell(hashlib.file_digest(stream, algorithm).digest())


for _algorithm in ("md5", "sha1", "sha256", "sha512"):
    _declare_digest(_algorithm, _algorithm, bytes.hex)
for _algorithm in ("sha256", "sha512"):
    _declare_digest(f"base64{_algorithm}", _algorithm, to_base64)


@function(impure=True)
def uuid_() -> str:
    """All 128 bits are random, with no version among them, as in Terraform and OpenTofu."""
    return str(uuid.UUID(bytes=os.urandom(16)))


@function()
def uuidv5(namespace: str, name: str) -> str:
    if namespace in _NAMESPACES:
        return str(uuid.uuid5(_NAMESPACES[namespace], name))
    if match := _UUID.fullmatch(namespace):
        return str(uuid.uuid5(uuid.UUID("".join(match.groups(""))), name))
    raise RefusalError(
        '{} is not "dns", "url", "oid", "x500" or a UUID', quote(namespace), argument=0
    )


@function(impure=True)
def bcrypt_(text: str, cost: int = 10) -> str:
    import bcrypt

    if len(text.encode()) > 72:
        raise RefusalError("bcrypt takes at most 72 bytes", argument=0)
    if cost > 31:
        raise RefusalError("the cost may be at most 31", argument=1)
    salt = bcrypt.gensalt(cost if cost >= 4 else 10, prefix=b"2a")
    return bcrypt.hashpw(text.encode(), salt).decode()


@function()
def rsadecrypt(ciphertext: str, private_key: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

    data, pem = from_base64(ciphertext), private_key.encode()
    key: object
    try:
        if b"BEGIN OPENSSH PRIVATE KEY" in pem:
            key = serialization.load_ssh_private_key(pem, None)
        else:
            key = serialization.load_pem_private_key(pem, None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise RefusalError(
            "an RSA private key in PEM form, with no passphrase, is required", argument=1
        )
    # OpenSSL answers wrong padding with a made-up message, so the wrong key would give a wrong
    # password and no error. Its reason, an attacker who times many decryptions, does not apply.
    secret = key.private_numbers()
    modulus, size = secret.public_numbers.n, (key.key_size + 7) // 8
    cipher = int.from_bytes(data)
    padded = pow(cipher, secret.d, modulus).to_bytes(size) if cipher < modulus else b""
    match = re.fullmatch(rb"\x00\x02[^\x00]{8,}\x00(.*)", padded, re.DOTALL)
    if match is None:
        raise RefusalError("the ciphertext was not made for this key with PKCS #1 v1.5 padding")
    return match[1].decode(errors="replace")
