"""The scope of `validate`, which must hold whatever the inputs and the objects turn out to be."""

from ordino.base.addresses import Key, Mode, ModuleInstance, ModulePath, ProviderAddress, Resource
from ordino.base.diagnostics import Diagnostics, Range
from ordino.engine.scope.interface import declared_marks
from ordino.engine.scope.module_functions import FunctionProviders
from ordino.engine.scope.namespaces import Member, Names
from ordino.engine.scope.scope import Inputs, Scope
from ordino.language.config import Configuration, Module, Variable
from ordino.language.hcl import Context
from ordino.language.values import (
    DYNAMIC,
    EPHEMERAL,
    NUMBER,
    STRING,
    Value,
    object_of,
    unknown,
    without_optional,
)


class ValidationScope(Scope):
    """Each block has one instance, and nothing is known of inputs or objects."""

    def __init__(
        self,
        configuration: Configuration,
        diagnostics: Diagnostics,
        functions: FunctionProviders,
    ) -> None:
        variables = {
            name: _blind(each) for name, each in configuration.root_module.variables.items()
        }
        inputs = Inputs(variables=variables, timestamp="", start_directory=".")
        super().__init__(configuration, inputs, diagnostics, function_providers=functions)

    def module_instances(self, path: ModulePath) -> list[ModuleInstance]:
        return [ModuleInstance.unkeyed(path)]

    def _keyed_context(self, module: ModuleInstance, subject: Resource | str, key: Key) -> Context:
        count = object_of({"index": unknown(NUMBER)})
        each = object_of({"key": unknown(STRING), "value": unknown()})
        return self.context(module).child({"count": count, "each": each})

    def provider_context(self, address: ProviderAddress, key: str | None) -> Context:
        return self._keyed_context(ModuleInstance.unkeyed(address.module), "", key)

    def _lookup(self, at: ModuleInstance, module: Module, name: str, source: Range) -> Member:
        if name == "var":
            return Names(name, module.variables, lambda each: _blind(module.variables[each]))
        if name in ("module", "terraform", "tofu"):
            return unknown()
        return super()._lookup(at, module, name, source)

    def _resource(self, at: ModuleInstance, module: Module, resource: Resource) -> Member:
        return unknown().marked(EPHEMERAL * (resource.mode is Mode.EPHEMERAL))


def _blind(variable: Variable) -> Value:
    value = unknown(without_optional(variable.type.type) if variable.type else DYNAMIC)
    return value.marked(declared_marks(variable))
