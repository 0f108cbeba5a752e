"""The JSON in which OpenTofu stores an encrypted state or plan."""

import codecs
import re

from msgspec import Struct, json

from ordino.base.diagnostics import error

_VERSION = "v0"
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf)?\s*\{")

Metadata = dict[str, bytes]
"""By key provider, the JSON from which it can get the key again: a salt, or a wrapped key."""


class Envelope(Struct, kw_only=True, omit_defaults=True):
    serial: int | None = None
    lineage: str = ""
    """A state's revision is repeated in the clear, since some backends check it."""
    meta: Metadata | None = None
    encrypted_data: bytes
    encryption_version: str


class _Mark(Struct):
    encryption_version: object = None


def is_encrypted(data: bytes) -> bool:
    if not (_OBJECT.match(data) and b'"encryption_version"' in data):
        return False
    try:
        return bool(json.decode(data.removeprefix(codecs.BOM_UTF8), type=_Mark).encryption_version)
    except (ValueError, RecursionError):
        return False


def pack(payload: bytes, metadata: Metadata, revision: tuple[str, int] | None) -> bytes:
    lineage, serial = revision or ("", None)
    return json.encode(
        Envelope(
            serial=serial,
            lineage=lineage,
            meta=metadata,
            encrypted_data=payload,
            encryption_version=_VERSION,
        )
    )


def unpack(data: bytes, name: str) -> Envelope:
    try:
        envelope = json.decode(data.removeprefix(codecs.BOM_UTF8), type=Envelope)
    except ValueError as failure:
        detail = f"{name} is encrypted, and damaged: {failure}. Restore it from a backup."
        raise error("Decryption failed", detail) from None
    if envelope.encryption_version != _VERSION:
        detail = f"{name} is encrypted in a newer format than {_VERSION}. Upgrade Ordino."
        raise error("Decryption failed", detail)
    return envelope
