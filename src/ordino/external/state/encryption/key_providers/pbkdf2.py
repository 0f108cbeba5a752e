"""A key that is derived from a passphrase, or from another provider's key."""

import hashlib
import os
from typing import Annotated, Literal

from msgspec import Meta, Struct, ValidationError, convert

from ordino.external.backends.settings import of_type
from ordino.external.state.encryption.parts import KEYS, KeyProvider, invalid
from ordino.language.values import NUMBER, STRING

_SHORTEST_SECRET = 16
_FEWEST_ITERATIONS = 200_000
_DEFAULTS = {"iterations": 600_000, "hash_function": "sha512", "key_length": 32, "salt_length": 32}
_Length = Annotated[int, Meta(gt=0, le=1 << 16)]


class _Derivation(Struct):
    iterations: Annotated[int, Meta(gt=0, lt=1 << 31)]
    hash_function: Literal["sha256", "sha512"]
    key_length: _Length


class _Wanted(_Derivation):
    salt_length: _Length


class _Metadata(_Derivation):
    salt: bytes


class Pbkdf2(KeyProvider):
    schema = {
        **of_type(STRING, "passphrase hash_function"),
        **of_type(NUMBER, "key_length iterations salt_length"),
        "chain": KEYS,
    }
    metadata_type = _Metadata

    def new_key(self) -> tuple[bytes, _Metadata]:
        try:
            wanted = convert(_DEFAULTS | self.settings, _Wanted)
        except ValidationError:
            raise invalid(
                'For pbkdf2, "hash_function" is "sha256" or "sha512", and "key_length",'
                ' "salt_length" and "iterations" are above 0 and of a usual size.'
            ) from None
        if wanted.iterations < _FEWEST_ITERATIONS:
            raise invalid(f"pbkdf2 needs at least {_FEWEST_ITERATIONS} iterations.")
        salt = os.urandom(wanted.salt_length)
        metadata = _Metadata(wanted.iterations, wanted.hash_function, wanted.key_length, salt)
        return self.old_key(metadata), metadata

    def old_key(self, metadata: _Metadata) -> bytes:
        passphrase, chained = self.settings.get("passphrase", ""), self.settings.get("chain")
        if bool(passphrase) == bool(chained):
            raise invalid('pbkdf2 needs either "passphrase" or "chain".')
        if len(secret := chained or passphrase.encode()) < _SHORTEST_SECRET:
            raise invalid(f"pbkdf2 needs a passphrase of at least {_SHORTEST_SECRET} characters.")
        return hashlib.pbkdf2_hmac(
            metadata.hash_function, secret, metadata.salt, metadata.iterations, metadata.key_length
        )
