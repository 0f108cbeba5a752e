"""What the engine asks of a provider, whether it is a plugin or built in.

Values are unmarked in both directions. What a provider reports comes back as `problems`, since an
answer with errors may still hold an object. A provider that cannot be reached, or whose answer
cannot be decoded, raises `DiagnosticError`.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from ordino.base.addresses import Mode, ProviderSource
from ordino.base.diagnostics import Severity
from ordino.language.schema import BlockSchema, FunctionSchema, ResourceSchema
from ordino.language.values import Path, Value


class Problem(Struct, frozen=True):
    """A provider's diagnostic. It knows an attribute's path, but not where that is written."""

    severity: Severity
    summary: str
    detail: str = ""
    path: Path = ()


class RemoteObject(Struct, frozen=True):
    """An object as a provider sees it. The value is null where there is no object."""

    value: Value
    private: bytes = b""
    identity: Value | None = None


class Answer(Struct, frozen=True):
    object: RemoteObject
    problems: tuple[Problem, ...] = ()
    requires_replace: tuple[Path, ...] = ()
    legacy_type_system: bool = False


class Lease(Struct, frozen=True):
    """What keeps an ephemeral resource open."""

    private: bytes = b""
    renew_at: float | None = None
    """In seconds since the epoch."""


class Departing(Struct, frozen=True):
    """A stored object that is to become one of another type."""

    provider: ProviderSource
    type_name: str
    version: int
    attributes: bytes | Mapping[str, str]
    private: bytes
    identity: bytes | None
    identity_version: int


class ProviderSchema(Protocol):
    @property
    def configuration(self) -> BlockSchema: ...

    @property
    def plans_destroys(self) -> bool: ...

    @property
    def moves(self) -> bool:
        """Whether it can be asked to take over an object of another type."""

    @property
    def meta(self) -> BlockSchema | None:
        """Of a module's `provider_meta` block."""

    @property
    def function_names(self) -> Collection[str]: ...

    def function(self, name: str) -> FunctionSchema: ...

    def type_names(self, mode: Mode) -> Collection[str]: ...

    def resource(self, mode: Mode, type_name: str) -> ResourceSchema | None: ...


class Provider(Protocol):
    @property
    def schema(self) -> ProviderSchema: ...

    async def validate_configuration(self, config: Value) -> tuple[Problem, ...]: ...

    async def configure(self, config: Value) -> tuple[Problem, ...]: ...

    async def validate(self, mode: Mode, type_name: str, config: Value) -> tuple[Problem, ...]: ...

    async def upgrade(
        self, type_name: str, version: int, attributes: bytes | Mapping[str, str]
    ) -> Answer:
        """Stored attributes, as JSON or in the old flat form, in the present schema."""

    async def upgrade_identity(self, type_name: str, version: int, identity: bytes) -> Answer:
        """The upgraded identity is the answer's value."""

    async def read(self, type_name: str, current: RemoteObject) -> Answer: ...

    async def plan(
        self, type_name: str, prior: RemoteObject, proposed: Value, config: Value
    ) -> Answer: ...

    async def apply(
        self, type_name: str, prior: Value, planned: RemoteObject, config: Value
    ) -> Answer: ...

    async def read_data(self, type_name: str, config: Value) -> Answer: ...

    async def import_object(self, type_name: str, id: str | None, identity: Value | None) -> Answer:
        """Enough of an existing object for `read` to find the rest. It is null if there is none."""

    async def move(self, type_name: str, old: Departing) -> Answer: ...

    async def open(self, type_name: str, config: Value) -> tuple[Answer, Lease]: ...

    async def renew(self, type_name: str, lease: Lease) -> tuple[tuple[Problem, ...], Lease]: ...

    async def release(self, type_name: str, lease: Lease) -> tuple[Problem, ...]: ...

    def call(self, name: str, arguments: Sequence[Value]) -> Answer:
        """Calls a function, and blocks. A problem's path is the position of the bad argument."""

    def with_meta(self, meta: Value) -> "Provider":
        """The same provider, as it serves a module that has a `provider_meta` block for it."""

    async def close(self) -> None: ...
