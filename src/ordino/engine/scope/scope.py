"""Evaluates a configuration's names on demand, over whatever objects it has been given.

A value is remembered from its first use. That is sound because whoever asks has waited for all
that the value depends on: a plan by the graph, and an apply by the order.
"""

from collections.abc import Mapping
from functools import partial

from msgspec import Struct

from ordino.base.addresses import (
    ROOT,
    BlockAddress,
    Instance,
    Key,
    Mode,
    ModuleInstance,
    ModulePath,
    ProviderAddress,
    Resource,
)
from ordino.base.diagnostics import (
    DiagnosticError,
    Diagnostics,
    Range,
    Severity,
    did_you_mean,
    error,
)
from ordino.base.estate_addresses import root_in
from ordino.engine.scope.conditions import Checked, Checks
from ordino.engine.scope.expansion import (
    MOST_INSTANCES,
    SINGLE,
    Expansion,
    UnknownExpansion,
    expand,
)
from ordino.engine.scope.instance_values import Objects
from ordino.engine.scope.interface import declared_marks, output_value, variable_value
from ordino.engine.scope.memo import Memo
from ordino.engine.scope.module_functions import FunctionProviders, ModuleFunctions
from ordino.engine.scope.namespaces import Member, Members, Names, collect
from ordino.engine.scope.sizes import Sizes
from ordino.external.state import CheckResult
from ordino.language.config import Configuration, Module, Repetition, Variable
from ordino.language.functions import Environment, library
from ordino.language.graph import NamedValue, Node, ValueKind
from ordino.language.hcl import Context, Function, evaluate
from ordino.language.values import (
    DYNAMIC,
    EPHEMERAL,
    Unknown,
    Value,
    boolean,
    is_wholly_known,
    null,
    number,
    object_of,
    string,
    unknown,
)

NamedValues = Mapping[tuple[ValueKind, ModuleInstance, str], Value]


class Inputs(Struct, frozen=True, kw_only=True):
    """What expressions can see of the world outside the configuration."""

    variables: Mapping[str, Value]
    """The root module's, as they were given: before conversion, and with defaults filled in."""
    timestamp: str
    start_directory: str
    """`path.cwd`: where the command was started, before any `-chdir`."""
    workspace: str = "default"
    roots: Mapping[str, "Inputs"] = {}
    """In an estate, those of each root."""


class Scope:
    def __init__(
        self,
        configuration: Configuration,
        inputs: Inputs,
        diagnostics: Diagnostics,
        *,
        applying: bool = False,
        earlier_checks: tuple[CheckResult, ...] = (),
        condition_severity: Severity = Severity.ERROR,
        function_providers: FunctionProviders | None = None,
    ) -> None:
        self._function_providers = function_providers or {}
        self._applying = applying
        self.configuration = configuration
        self.objects = Objects()
        self.checks = Checks(diagnostics, earlier_checks)
        self.condition_severity = condition_severity
        self._inputs = inputs
        self._diagnostics = diagnostics
        self._memo = Memo(diagnostics)
        self._sizes = Sizes()
        self._instances = 0
        self._contexts: dict[ModuleInstance, Context] = {}
        self._resource_names: dict[int, dict[Mode, dict[str, dict[str, Resource]]]] = {}

    def forget(self) -> None:
        """For one who has put other objects in: every named value is computed afresh."""
        self._memo = Memo(self._diagnostics)
        self._contexts.clear()
        self._instances = 0

    def forget_unknowns(self) -> None:
        """For one who has made unknowns known. A result of `uuid()`, say, stays as it is."""
        self._memo.keep(lambda result: isinstance(result, Value) and is_wholly_known(result))
        self._instances = 0

    # Contexts

    def context(self, module: ModuleInstance) -> Context:
        if module not in self._contexts:
            lookup = partial(self._lookup, module, self._module(module))
            self._contexts[module] = Context(lookup, self._functions_of(module))
        return self._contexts[module]

    def _functions_of(self, at: ModuleInstance) -> Mapping[str, Function]:
        module, own = self._module(at), self.configuration.of(at.path)
        timestamp = self._inputs.timestamp
        environment = Environment(own.root, own.dialect, timestamp, self._applying)
        if not module.required_providers:
            return library(environment)
        return ModuleFunctions(environment, module, self._function_providers)

    def _inputs_of(self, at: ModuleInstance) -> Inputs:
        return self._inputs.roots.get(root_in(at.path), self._inputs)

    def instance_context(self, instance: Instance, itself: Value | None = None) -> Context:
        module = instance.module
        # A `removed` block's provisioner runs for objects whose module is no longer called.
        while module.path not in self.configuration.modules:
            module = module.parent
        context = self._keyed_context(module, instance.resource, instance.key)
        return context if itself is None else context.child({"self": itself})

    def call_context(self, module: ModuleInstance) -> Context:
        """Of the `module` block that makes an instance."""
        return self._keyed_context(module.parent, *module.steps[-1])

    def provider_context(self, address: ProviderAddress, key: str | None) -> Context:
        context = self.context(ModuleInstance.unkeyed(address.module))
        if names := self.configuration.harness.provider_names.get(address):
            context = context.child(names)
        if key is None:
            return context
        each = {"key": string(key), "value": self.provider_instances(address)[key]}
        return context.child({"each": object_of(each)})

    def provider_instances(self, address: ProviderAddress) -> Mapping[str, Value]:
        """Of a provider block that has `for_each`."""

        def instances() -> Mapping[str, Value]:
            block = self.configuration.providers[address]
            assert block is not None and block.for_each is not None
            context = Scope.provider_context(self, address, None)
            found = expand(Repetition("for_each", block.for_each), context)
            if isinstance(found, UnknownExpansion):
                raise DiagnosticError(found.diagnostic)
            return found.each

        return self._memo.get(("instances", address), instances)

    def _keyed_context(self, module: ModuleInstance, subject: Resource | str, key: Key) -> Context:
        def each(name: str) -> Value:
            assert isinstance(key, str)
            if name == "key":
                return string(key)
            expansion = self.expansion(module, subject)
            return expansion.each[key] if isinstance(expansion, Expansion) else unknown()

        context = self.context(module)
        if isinstance(key, int):
            return context.child({"count": object_of({"index": number(key)})})
        if isinstance(key, str):
            return context.child({"each": Names("each", ("key", "value"), each)})
        return context

    def _module(self, instance: ModuleInstance) -> Module:
        return self.configuration.modules[instance.path]

    def _lookup(self, at: ModuleInstance, module: Module, name: str, source: Range) -> Member:
        match name:
            case "var":
                return Names(name, module.variables, partial(self.value, ValueKind.VARIABLE, at))
            case "local":
                return Names(name, module.locals, partial(self.value, ValueKind.LOCAL, at))
            case "module":
                return Names(name, module.calls, partial(self._call, at))
            case "data" | "ephemeral" | "resource":
                mode = Mode.MANAGED if name == "resource" else Mode(name)
                types = self._resources_by_name(module)[mode]
                return Names(name, types, lambda kind: self._of_type(at, module, mode, kind))
            case "path":
                paths = {"module": module.directory, "root": self._module(ROOT).directory}
                return _strings(name, {**paths, "cwd": self._inputs.start_directory})
            case "terraform" | "tofu":
                facts = {
                    "workspace": string(self._inputs_of(at).workspace),
                    "applying": boolean(self._applying).marked(EPHEMERAL),
                }
                return Names(name, facts, facts.__getitem__)
        types = self._resources_by_name(module)[Mode.MANAGED]
        if name not in types:
            detail = f'There is nothing named "{name}" here.{did_you_mean(name, types)}'
            raise error("Invalid reference", detail, source)
        return self._of_type(at, module, Mode.MANAGED, name)

    # Resources

    def _resources_by_name(self, module: Module) -> dict[Mode, dict[str, dict[str, Resource]]]:
        if id(module) not in self._resource_names:
            index = self._resource_names[id(module)] = {mode: {} for mode in Mode}
            for resource in module.resources:
                index[resource.mode].setdefault(resource.type, {})[resource.name] = resource
        return self._resource_names[id(module)]

    def _of_type(self, at: ModuleInstance, module: Module, mode: Mode, kind: str) -> Names:
        resources = self._resources_by_name(module)[mode][kind]
        return Names(kind, resources, lambda name: self._resource(at, module, resources[name]))

    def _resource(self, at: ModuleInstance, module: Module, resource: Resource) -> Member:
        repetition = module.resources[resource].repetition
        if repetition is None or repetition.has_keys:
            return self.objects.resource(at, resource, repetition)
        expansion = self.expansion(at, resource)
        is_disabled = isinstance(expansion, Expansion) and not expansion.keys
        return null() if is_disabled else self.objects.resource(at, resource, None)

    # Expansion

    def expansion(
        self, module: ModuleInstance, subject: Resource | str
    ) -> Expansion | UnknownExpansion:
        """Of a resource, or of the module call with that name."""
        inside = self._module(module)
        block = inside.calls[subject] if isinstance(subject, str) else inside.resources[subject]
        if block.repetition is None:
            return SINGLE

        def expanded() -> Expansion | UnknownExpansion:
            found = expand(block.repetition, self.context(module))
            self._instances += len(found.keys) if isinstance(found, Expansion) else 0
            if self._instances > MOST_INSTANCES:
                detail = f"All blocks together can have at most {MOST_INSTANCES:,} instances."
                raise error("Too many instances", detail, block.range)
            return found

        return self._memo.get(("expansion", module, subject), expanded)

    def module_instances(self, path: ModulePath) -> list[ModuleInstance]:
        """Those that are known: a call whose keys are unknown has none yet.

        One that a test overrides has outputs and nothing else, and so is left out.
        """

        def children() -> list[ModuleInstance]:
            return [
                parent.child(path[-1], key)
                for parent in self.module_instances(path[:-1])
                if isinstance(expansion := self.expansion(parent, path[-1]), Expansion)
                for key in expansion.keys
                if not self.configuration.harness.module_override(parent.child(path[-1], key))
            ]

        return self._memo.get(("instances", path), children) if path else [ROOT]

    # Module calls

    def _call(self, at: ModuleInstance, name: str) -> Member:
        repetition = self._module(at).calls[name].repetition
        if repetition is None:
            return self._outputs(at.child(name))
        expansion = self.expansion(at, name)
        if isinstance(expansion, UnknownExpansion):
            return Value(DYNAMIC, Unknown(origins=expansion.origins))
        if not repetition.has_keys:
            return self._outputs(at.child(name)) if expansion.keys else null()

        def build() -> Value:
            return collect(
                repetition, expansion.keys, lambda key: self._all_outputs(at.child(name, key))
            )

        return Members(
            expansion.keys,
            lambda key: self._outputs(at.child(name, key)),
            partial(self._memo.get, ("call", at, name), build),
        )

    def _outputs(self, module: ModuleInstance) -> Members:
        return Members(
            self._module(module).outputs,
            lambda name: self.value(ValueKind.OUTPUT, module, str(name)),
            partial(self._all_outputs, module),
        )

    def _all_outputs(self, module: ModuleInstance) -> Value:
        names = self._module(module).outputs
        return object_of({name: self.value(ValueKind.OUTPUT, module, name) for name in names})

    # Named values

    def value(self, kind: ValueKind, module: ModuleInstance, name: str) -> Value:
        return self._memo.get((kind, module, name), lambda: self._compute(kind, module, name))

    def computed(self) -> NamedValues:
        """The named values so far, some of which, like `timestamp()`, would not come out again."""
        return {
            key: value
            for key, value in self._memo.results.items()
            if isinstance(key, tuple) and isinstance(key[0], ValueKind)
        }

    def _compute(self, kind: ValueKind, module: ModuleInstance, name: str) -> Value:
        match kind:
            case ValueKind.VARIABLE:
                variable = self._module(module).variables[name]
                return self._sizes.checked(self._variable(module, variable), variable.range)
            case ValueKind.LOCAL:
                local = self._module(module).locals[name].expression
                return self._sizes.checked(evaluate(local, self.context(module)), local.range)
            case ValueKind.OUTPUT:
                where = self._module(module).outputs[name].range
                return self._sizes.checked(self._output(module, name), where)

    def owner_of_conditions(self, node: Node) -> Checked | None:
        """The name under which a block's conditions are recorded, if it has any."""
        if isinstance(node, BlockAddress):
            block = self.configuration.block(node)
            if block and (block.lifecycle.preconditions or block.lifecycle.postconditions):
                return Checked("resource", str(node), str(node))
        elif isinstance(node, NamedValue) and node.kind is not ValueKind.LOCAL:
            module = self.configuration.modules[node.module]
            is_output = node.kind is ValueKind.OUTPUT
            if (
                module.outputs[node.name].preconditions
                if is_output
                else module.variables[node.name].validations
            ):
                return Checked.named(node.kind, ModuleInstance.unkeyed(node.module), node.name)
        return None

    def _output(self, module: ModuleInstance, name: str) -> Value:
        output, context = self._module(module).outputs[name], self.context(module)
        if mock := self.configuration.harness.module_override(module):
            return mock.values.get(name, null()).marked(declared_marks(output))
        if output.preconditions:
            owner = Checked.named(ValueKind.OUTPUT, module, name)
            title = "Module output value precondition failed"
            self.checks.check(owner, title, output.preconditions, context, self.condition_severity)
        value = evaluate(output.expression, context)
        return output_value(output, value, is_root=module == ROOT)

    def _variable(self, module: ModuleInstance, variable: Variable) -> Value:
        given, source = self._given(module, variable)
        value = variable_value(variable, module.path, given, source)
        if variable.validations:
            self._validate(module, variable, value)
        return value

    def _given(self, module: ModuleInstance, variable: Variable) -> tuple[Value | None, Range]:
        if len(module.steps) == bool(self.configuration.roots):
            return self._inputs_of(module).variables.get(variable.name), variable.range
        name, _ = module.steps[-1]
        argument = self._module(module.parent).calls[name].arguments.get(variable.name)
        if argument is None:
            return None, variable.range
        return evaluate(argument.expression, self.call_context(module)), argument.expression.range

    def _validate(self, module: ModuleInstance, variable: Variable, value: Value) -> None:
        def get(name: str) -> Value:
            return value if name == variable.name else self.value(ValueKind.VARIABLE, module, name)

        variables = Names("var", self._module(module).variables, get)
        self.checks.check(
            Checked.named(ValueKind.VARIABLE, module, variable.name),
            "Invalid value for variable",
            variable.validations,
            self.context(module).child({"var": variables}),
        )


def _strings(prefix: str, texts: Mapping[str, str]) -> Names:
    return Names(prefix, texts, lambda name: string(texts[name]))
