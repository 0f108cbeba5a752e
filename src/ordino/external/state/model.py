"""The state in memory."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import (
    BlockAddress,
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
    Resource,
)
from ordino.language.values import Value

_TRIGGERED = "ordino_replace_triggered"
_OWED_PROVISIONERS = "ordino_destroy_provisioners"


class StoredObject(Struct, frozen=True):
    """One object. Its attributes stay JSON until a provider's schema gives them a type."""

    provider: ProviderAddress
    attributes: bytes | Mapping[str, str]
    """JSON, or the flat form that very old providers stored."""
    schema_version: int = 0
    sensitive_attributes: bytes = b"[]"
    """JSON: paths whose steps say whether they are attributes or keys."""
    private: bytes = b""
    identity: bytes | None = None
    identity_schema_version: int | None = None
    dependencies: tuple[BlockAddress, ...] = ()
    create_before_destroy: bool = False
    tainted: bool = False
    extra: Mapping[str, Any] = {}
    """Fields that we do not understand, to be written back as they were."""

    @property
    def is_triggered(self) -> bool:
        """Whether its taint stands for a `replace_triggered_by` that fired in an earlier round."""
        return self.tainted and _TRIGGERED in self.extra

    @property
    def is_broken(self) -> bool:
        return self.tainted and not self.is_triggered

    def with_taint(self, tainted: bool, *, is_triggered: bool = False) -> "StoredObject":
        """A trigger is stored as a taint, so that other tools make the replacement too."""
        extra = {name: value for name, value in self.extra.items() if name != _TRIGGERED}
        return replace(
            self, tainted=tainted, extra=extra | {_TRIGGERED: True} if is_triggered else extra
        )

    @property
    def is_owed_provisioners(self) -> bool:
        """Whether only a repair has deposed it, so that its destroy provisioners must run."""
        return _OWED_PROVISIONERS in self.extra

    def owed_provisioners(self) -> "StoredObject":
        return replace(self, extra={**self.extra, _OWED_PROVISIONERS: True})


class StoredOutput(Struct, frozen=True):
    value: Value
    sensitive: bool = False
    extra: Mapping[str, Any] = {}


class CheckStatus(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    ERROR = "error"
    UNKNOWN = "unknown"


class ObjectCheck(Struct, frozen=True):
    object_addr: str
    status: CheckStatus
    failure_messages: tuple[str, ...] = ()


class CheckResult(Struct, frozen=True):
    """How the conditions of one block fared, instance by instance."""

    object_kind: str
    """`resource`, `output`, `var` or `check`."""
    config_addr: str
    status: CheckStatus
    objects: tuple[ObjectCheck, ...] | None = None


class State(Struct):
    objects: dict[ObjectAddress, StoredObject] = {}
    outputs: dict[str, StoredOutput] = {}
    check_results: tuple[CheckResult, ...] = ()
    lineage: str = ""
    """Empty until the state is first written."""
    serial: int = 0
    terraform_version: str = ""
    extra: Mapping[str, Any] = {}
    """Top-level fields that we do not understand."""
    resource_extra: Mapping[tuple[ModuleInstance, Resource], Mapping[str, Any]] = {}
    """The same for resources. Each lasts as long as its resource has an object."""
    is_destroying: bool = False
    """An apply may have destroyed objects that are still listed. Only a `Session` sets this."""

    def copy(self) -> "State":
        return replace(self, objects=dict(self.objects), outputs=dict(self.outputs))

    def update(self, changes: Mapping[ObjectAddress, StoredObject | None]) -> None:
        """Store each object, or drop the address where there is none."""
        for address, stored in changes.items():
            if stored is None:
                self.objects.pop(address, None)
            else:
                self.objects[address] = stored

    def same_content(self, other: "State") -> bool:
        """Whether the two would be stored alike, but for serial, lineage and version."""
        return (
            self.objects == other.objects
            and self.outputs == other.outputs
            and set(self.check_results) == set(other.check_results)
        )
