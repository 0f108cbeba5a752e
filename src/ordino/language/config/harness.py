"""What a test puts in the place of a configuration's providers, objects and modules."""

from collections.abc import Mapping

from msgspec import Struct

from ordino.base.addresses import (
    Instance,
    Mode,
    ModuleInstance,
    ModulePath,
    ProviderAddress,
    Target,
)
from ordino.base.diagnostics import Range
from ordino.language.hcl import Namespace
from ordino.language.values import Value


class Mock(Struct, frozen=True):
    """Values for an object's computed attributes, or for a module's outputs."""

    values: Mapping[str, Value] = {}
    during_plan: bool = False
    range: Range | None = None


class MockProvider(Struct, frozen=True):
    defaults: Mapping[tuple[Mode, str], Mock]
    """By resource type."""
    overrides: Mapping[Target, Mock]


class Harness(Struct, frozen=True, kw_only=True):
    """Outside a test it is empty. A target without its last key stands for every instance."""

    mock_providers: Mapping[ProviderAddress, MockProvider] = {}
    overrides: Mapping[Target, Mock] = {}
    ignores_keys: bool = False
    """Whether a target stands for every instance of the modules around it too."""
    provider_names: Mapping[ProviderAddress, Mapping[str, Namespace]] = {}
    """What `var` and `run` mean in the provider blocks that come from the test file."""
    seed: str = ""
    """For the values that are made up, so that a plan and its apply make up the same."""
    may_destroy: bool = False
    """In spite of `prevent_destroy`."""

    def override(self, instance: Instance, provider: ProviderAddress) -> Mock | None:
        own = self.mock_providers.get(provider)
        tables = (self.overrides, own.overrides if own else {})
        if not any(tables):
            return None
        module = self._as_named(instance.module)
        targets = (Target(module, instance.resource, key) for key in (instance.key, None))
        return next((table[at] for at in targets for table in tables if at in table), None)

    def module_override(self, module: ModuleInstance) -> Mock | None:
        if not (self.overrides and module.steps):
            return None
        module = self._as_named(module)
        targets = map(Target, (module, module.parent.child(module.path[-1])))
        return next((self.overrides[at] for at in targets if at in self.overrides), None)

    def _as_named(self, module: ModuleInstance) -> ModuleInstance:
        return ModuleInstance.unkeyed(module.path) if self.ignores_keys else module

    def covers(self, path: ModulePath) -> bool:
        """Whether any instance of this module, or of one around it, is overridden."""
        modules = (at.module.path for at in self.overrides if at.resource is None)
        return any(path[: len(outer)] == outer for outer in modules)
