"""What methods and key providers have in common: settings, and ways to fail."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.external.backends.settings import Schema, Settings
from ordino.language.values import NUMBER, ListType, ObjectType

INVALID = "Invalid encryption configuration"
NO_KEY = "Failed to get the encryption key"
KEYS = ObjectType(dict.fromkeys(("encryption_key", "decryption_key"), ListType(NUMBER)))
"""The type of a setting that names a key provider. Its value arrives as the one key in use."""


def invalid(detail: str) -> DiagnosticError:
    return error(INVALID, detail)


class Part:
    schema: ClassVar[Schema]
    required: ClassVar[tuple[str, ...]] = ()
    blocks: ClassVar[tuple[str, ...]] = ()
    """The settings that are written as nested blocks."""

    def __init__(self, settings: Settings, root: Root) -> None:
        self.settings, self.root = settings, root


class KeyProvider(Part, ABC):
    metadata_type: ClassVar[Any]
    """Its fields are named as OpenTofu stores them."""

    @abstractmethod
    def new_key(self) -> tuple[bytes, Any]:
        """A key, and the metadata from which `old_key` gets it again."""

    @abstractmethod
    def old_key(self, metadata: Any) -> bytes: ...
