"""The types of `method` block, other than `unencrypted`."""

import os
from abc import ABC, abstractmethod

from msgspec import Struct

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.external.backends.settings import Settings
from ordino.external.state.encryption import programs
from ordino.external.state.encryption.parts import KEYS, Part, invalid
from ordino.language.values import NUMBER, STRING, ListType

_NONCE_BYTES = 12


class AesGcmKey:
    """What it encrypts is a random nonce, then the ciphertext, then the tag."""

    def __init__(self, key: bytes, associated: bytes = b"") -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        self._aes, self._associated = AESGCM(key), associated

    def encrypt(self, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, data, self._associated)

    def decrypt(self, data: bytes) -> bytes:
        from cryptography.exceptions import InvalidTag

        try:
            return self._aes.decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], self._associated)
        except (InvalidTag, ValueError):
            raise error("Decryption failed", "The key is wrong, or the data is damaged.") from None


class Method(Part, ABC):
    @abstractmethod
    def encrypt(self, data: bytes) -> bytes: ...

    @abstractmethod
    def decrypt(self, data: bytes) -> bytes: ...


class AesGcm(AesGcmKey, Method):
    schema = {"keys": KEYS, "aad": ListType(NUMBER)}
    required = ("keys",)

    def __init__(self, settings: Settings, root: Root) -> None:
        if (length := len(settings["keys"])) not in (16, 24, 32):
            raise invalid(f"aes_gcm needs a key of 16, 24 or 32 bytes, and this one has {length}.")
        try:
            associated = bytes(settings.get("aad", ()))
        except (TypeError, ValueError):
            raise invalid('"aad" must be a list of whole numbers from 0 to 255.') from None
        super().__init__(settings["keys"], associated)


class _Message(Struct, omit_defaults=True):
    payload: bytes
    key: bytes = b""


class External(Method):
    schema = {
        "keys": KEYS,
        "encrypt_command": ListType(STRING),
        "decrypt_command": ListType(STRING),
    }
    required = ("encrypt_command", "decrypt_command")

    def encrypt(self, data: bytes) -> bytes:
        return self._call("encrypt_command", data)

    def decrypt(self, data: bytes) -> bytes:
        return self._call("decrypt_command", data)

    def _call(self, setting: str, data: bytes) -> bytes:
        command, request = self.settings[setting], _Message(data, self.settings.get("keys", b""))
        magic = "OpenTofu-External-Encryption-Method"
        # An empty answer would be stored as the state, or read as if there were none.
        if payload := programs.call(self.root, command, magic, request, _Message).payload:
            return payload
        raise error("External encryption program failed", f"{command[0]} gave an empty payload.")


METHODS: dict[str, type[Method]] = {"aes_gcm": AesGcm, "external": External}
