"""Which methods write and read each kind of file.

Only the first method of a list writes. The others, its fallbacks, read what was written before:

    state { method = new   fallback { method = old } }      rotates a key
    state { method = new   fallback { method = clear } }    starts to encrypt
    state { method = clear fallback { method = old } }      stops

A file in the clear is read only if the list has `unencrypted`. Or else whoever can write to the
backend could plant a state without knowing the key.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ordino.base.addresses import Instance
from ordino.base.diagnostics import DiagnosticError, Diagnostics, error
from ordino.base.root import Root
from ordino.external.state.encryption.envelope import Envelope, is_encrypted, pack, unpack
from ordino.external.state.encryption.keyring import Evaluate, Keyring
from ordino.external.state.format import revision_of
from ordino.language.config import Definition, EncryptionBlock, Usage, unquoted

_UNENCRYPTED = "unencrypted"


class Opened(NamedTuple):
    data: bytes
    is_outdated: bool
    """A fallback has read it, so it should be written again even if nothing else changes."""


class Cipher:
    def __init__(
        self,
        methods: Sequence[Definition] = (),
        keyring: Keyring | None = None,
        *,
        reads_clear: bool = False,
    ) -> None:
        self._methods, self._keyring = methods, keyring
        self._reads_clear = (
            reads_clear or not methods or any(each.type == _UNENCRYPTED for each in methods)
        )

    @property
    def encrypts(self) -> bool:
        return bool(self._methods) and self._methods[0].type != _UNENCRYPTED

    def prepare(self) -> None:
        """Get the key now. An apply must be able to save its results when the network has gone."""
        if self.encrypts and self._keyring:
            self._keyring.for_writing(self._methods[0])

    def encrypt(self, data: bytes, revision: tuple[str, int] | None = None) -> bytes:
        if not (self.encrypts and self._keyring):
            return data
        method, metadata = self._keyring.for_writing(self._methods[0])
        return pack(method.encrypt(data), metadata, revision)

    def encrypt_state(self, data: bytes) -> bytes:
        return self.encrypt(data, revision_of(data, "The state")) if self.encrypts else data

    def renew_state(self, pieces: Iterable[bytes]) -> Iterable[bytes]:
        """For a backup, which must not keep what a fallback has read in its old form."""
        if not self._methods:
            return pieces
        data, is_outdated = self.open(stored := b"".join(pieces), "The state")
        return [self.encrypt_state(data) if is_outdated else stored]

    def open(self, stored: bytes, name: str) -> Opened:
        if is_encrypted(stored):
            return self._decrypt(unpack(stored, name), name)
        if stored.strip():
            self.allow_clear(name)
        return Opened(stored, self.encrypts and bool(stored.strip()))

    def open_given(self, data: bytes, name: str) -> bytes:
        """A file that the user has named, which may always be in the clear."""
        return self.open(data, name).data if is_encrypted(data) else data

    def allow_clear(self, name: str) -> None:
        if not self._reads_clear:
            raise error(
                "Not encrypted",
                f"{name} is not encrypted, or is damaged, and the encryption block or"
                " $TF_ENCRYPTION allows only encrypted files. If you are turning encryption on,"
                ' declare\n\n  method "unencrypted" "old" {}\n\nand add this beside the method,'
                " until an apply has run:\n\n  fallback { method = method.unencrypted.old }",
            )

    def _decrypt(self, envelope: Envelope, name: str) -> Opened:
        reasons = ""
        for method in self._methods:
            if method.type == _UNENCRYPTED or not self._keyring:
                continue
            try:
                reader = self._keyring.for_reading(method, envelope.meta or {})
                data = reader.decrypt(envelope.encrypted_data)
            except DiagnosticError as failure:
                reasons += "".join(f"\n\n{method}: {each.detail}" for each in failure.diagnostics)
                continue
            if envelope.lineage and revision_of(data, name) != (envelope.lineage, envelope.serial):
                detail = f"The serial or lineage of {name} is not the one that is encrypted in it."
                raise error("Decryption failed", f"{detail} Restore it from a backup.")
            return Opened(data, method is not self._methods[0])
        if not reasons:
            raise error(
                "No encryption key",
                f"{name} is encrypted, and neither an encryption block nor $TF_ENCRYPTION names a"
                " method to read it with. Put back the one that wrote it, at least as a fallback.",
            )
        raise error(
            "Decryption failed",
            f"No method can read {name}, which has been left as it is. If the key has changed,"
            f" keep the old method as a fallback.{reasons}",
        )


CLEAR = Cipher()


class Encryption:
    """A root module's ciphers. None gets a key before it needs one."""

    def __init__(
        self, block: EncryptionBlock, root: Root, evaluate: Evaluate, diagnostics: Diagnostics
    ) -> None:
        self._block, self._keyring = block, Keyring(block, root, evaluate)
        with unquoted():
            self._methods = {name: [*self._listed(usage)] for name, usage in block.usages.items()}
            self._remote = {n: [*self._listed(usage)] for n, usage in block.remote_states.items()}
        for method in block.definitions.values():
            if (method.kind, method.type) == ("method", _UNENCRYPTED):
                diagnostics.warn(
                    "Unencrypted method configured",
                    f"With {method}, at {method.range}, a file in the clear can be read or written."
                    " Remove it once the migration is over.",
                )

    def _listed(self, first: Usage) -> Iterator[Definition]:
        usage: Usage | None = first
        while usage:
            if usage.method is None:
                detail = "This block names no method. Add one, here or in $TF_ENCRYPTION."
                raise error("Missing encryption method", detail, usage.range)
            method = self._block.definition("method", usage.method)
            if first.enforced and method.type == _UNENCRYPTED:
                detail = f"`enforced` rules out {method}. Remove one of the two."
                raise error("Unencrypted method is forbidden", detail, usage.method.range)
            yield method
            usage = usage.fallback

    @cached_property
    def state(self) -> Cipher:
        return Cipher(self._methods.get("state", ()), self._keyring)

    @cached_property
    def plan(self) -> Cipher:
        """A plan holds the whole state, so without a `plan` block it is encrypted like that."""
        if "plan" in self._methods:
            return Cipher(self._methods["plan"], self._keyring)
        return Cipher(self._methods.get("state", ()), self._keyring, reads_clear=True)

    def remote_state(self, reader: Instance | None) -> Cipher:
        """`module.a.data.terraform_remote_state.b[0]` goes by the name "a.b[0]"."""
        name = str(reader).replace("data.terraform_remote_state.", "", 1).removeprefix("module.")
        own = self._remote.get(name) if reader else None
        return Cipher(own or self._methods.get("default", ()), self._keyring)
