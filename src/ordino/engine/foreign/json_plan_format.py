"""The part of `show -json`, format 1, that Ordino reads. Values stay raw, to keep their digits."""

from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct, field


class Importing(Struct):
    id: str = ""


class Change(Struct):
    actions: tuple[str, ...]
    before: Raw = Raw()
    after: Raw = Raw()
    after_unknown: Any = None
    before_sensitive: Any = None
    after_sensitive: Any = None
    replace_paths: list[list[Any]] = []
    importing: Importing | None = None
    before_identity: Raw = Raw()
    after_identity: Raw = Raw()


class Entry(Struct):
    address: str
    provider_name: str
    change: Change
    previous_address: str = ""
    deposed: str = ""
    action_reason: str = ""


class Object(Struct):
    address: str
    provider_name: str
    schema_version: int = 0
    values: Raw = Raw(b"{}")
    sensitive_values: Any = None
    depends_on: list[str] = []
    tainted: bool = False
    deposed_key: str = ""


class StateModule(Struct):
    resources: list[Object] = []
    child_modules: list["StateModule"] = []

    def objects(self) -> Iterator[Object]:
        yield from self.resources
        for child in self.child_modules:
            yield from child.objects()


class Named(Struct):
    value: Raw = Raw()
    sensitive: bool = False


class Values(Struct):
    outputs: dict[str, Named] = {}
    root_module: StateModule = field(default_factory=StateModule)


class State(Struct):
    values: Values = field(default_factory=Values)


class Block(Struct):
    mode: str
    type: str
    name: str


class Module(Struct):
    resources: list[Block] = []
    module_calls: dict[str, "Call"] = {}

    def blocks(self, prefix: str = "") -> Iterator[str]:
        """The addresses of its managed resources, at any depth."""
        yield from (f"{prefix}{b.type}.{b.name}" for b in self.resources if b.mode == "managed")
        for name, call in self.module_calls.items():
            yield from call.module.blocks(f"{prefix}module.{name}.")


class Call(Struct):
    module: Module = field(default_factory=Module)


class Configuration(Struct):
    root_module: Module = field(default_factory=Module)


class Relevant(Struct):
    resource: str
    attribute: list[Any] | None = None


class Plan(Struct):
    terraform_version: str
    configuration: Configuration
    variables: dict[str, Named] = {}
    resource_changes: list[Entry] = []
    resource_drift: list[Entry] = []
    deferred_changes: list[Raw] = []
    action_invocations: list[Raw] = []
    output_changes: dict[str, Change] = {}
    prior_state: State = field(default_factory=State)
    relevant_attributes: list[Relevant] = []
    timestamp: str = ""
    applyable: bool | None = None
    errored: bool | None = None
