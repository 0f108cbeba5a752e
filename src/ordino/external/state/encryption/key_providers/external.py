"""A key from the user's own program."""

from typing import Any

from msgspec import Struct, field

from ordino.base.diagnostics import error
from ordino.external.state.encryption import programs
from ordino.external.state.encryption.parts import NO_KEY, KeyProvider
from ordino.language.values import STRING, ListType


class _Metadata(Struct):
    external_data: dict[str, Any] | None = None


class _Keys(Struct):
    encryption_key: bytes | None = None
    decryption_key: bytes | None = None


class _Answer(Struct):
    keys: _Keys
    meta: _Metadata = field(default_factory=_Metadata)


class External(KeyProvider):
    schema = {"command": ListType(STRING)}
    required = ("command",)
    metadata_type = _Metadata

    def new_key(self) -> tuple[bytes, _Metadata]:
        answer = self._call(_Metadata())
        return self._given(answer.keys.encryption_key, "encryption_key"), answer.meta

    def old_key(self, metadata: _Metadata) -> bytes:
        return self._given(self._call(metadata).keys.decryption_key, "decryption_key")

    def _call(self, metadata: _Metadata) -> _Answer:
        magic = "OpenTofu-External-Key-Provider"
        return programs.call(self.root, self.settings["command"], magic, metadata, _Answer)

    def _given(self, key: bytes | None, name: str) -> bytes:
        if not key:
            raise error(NO_KEY, f"{self.settings['command'][0]} gave no {name}.")
        return key
