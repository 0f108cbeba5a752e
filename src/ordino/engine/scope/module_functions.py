"""The functions that a module can call: the language's own, and those of its providers."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from ordino.base.addresses import BUILT_IN, ProviderSource
from ordino.base.diagnostics import DiagnosticError
from ordino.external.providers import Provider
from ordino.language.config import Module
from ordino.language.functions import Environment, library
from ordino.language.hcl import CallError, Function, UnsupportedError
from ordino.language.schema import Parameter
from ordino.language.values import (
    DYNAMIC,
    ConversionError,
    Origin,
    OriginKind,
    Value,
    convert,
    deep_marks,
    is_wholly_known,
    unknown,
    unknown_from,
    unmark_deep,
)

FunctionProviders = Mapping[ProviderSource, Provider]
"""Running, and not configured. The functions of a provider that is not here give unknowns."""


class ModuleFunctions(Mapping[str, Function]):
    def __init__(
        self, environment: Environment, module: Module, providers: FunctionProviders
    ) -> None:
        self._environment = environment
        self._library = library(environment)
        self._required = module.required_providers
        self._providers = providers
        self._found: dict[str, Function] = {}

    def __getitem__(self, name: str) -> Function:
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Function:
        match name.split("::"):
            case [*_, "templatefile" | "templatestring"] if (
                name in self._library and self._environment.behaviour.templates_call_providers
            ):
                return library(replace(self._environment, provider_functions=self._defined))[name]
            # OpenTofu allows an alias before the function's name.
            case ["provider", local, *alias, short] if local in self._required and not alias[1:]:
                source = self._required[local]
                if source == BUILT_IN:
                    return self._library[f"provider::terraform::{short}"]
                if source not in self._providers:
                    return _Unavailable(name)
                if short in self._providers[source].schema.function_names:
                    return _Defined(self._providers[source], short)
        return self._library[name]

    def _defined(self) -> dict[str, Function]:
        return {name: self[name] for name in self._defined_names()}

    def __iter__(self) -> Iterator[str]:
        yield from self._library
        yield from self._defined_names()

    def _defined_names(self) -> Iterator[str]:
        for local, source in self._required.items():
            if provider := self._providers.get(source):
                yield from (f"provider::{local}::{n}" for n in provider.schema.function_names)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class _Unavailable(Function):
    def __init__(self, name: str) -> None:
        self._name = name

    def call(self, arguments: Sequence[Value]) -> Value:
        return _marked_like(
            unknown_from(DYNAMIC, Origin(OriginKind.FUNCTION, self._name)), arguments
        )


class _Defined(Function):
    def __init__(self, provider: Provider, name: str) -> None:
        self._provider = provider
        self._name = name
        self._schema = provider.schema.function(name)

    def call(self, arguments: Sequence[Value]) -> Value:
        given = list(zip(self._parameters(len(arguments)), arguments, strict=True))
        values = [_admit(*pair, position) for position, pair in enumerate(given)]
        if any(not (p.takes_unknown or is_wholly_known(value)) for p, value in given):
            return _marked_like(unknown(self._schema.result, *values), arguments)
        try:
            answer = self._provider.call(self._name, values)
        except DiagnosticError as failure:
            raise UnsupportedError(*failure.diagnostics) from None  # No default hides a crash.
        for problem in answer.problems:
            is_secret = any(map(deep_marks, arguments))
            reason = "the reason could reveal a sensitive value" if is_secret else problem.summary
            raise CallError(reason, int(problem.path[0]) if problem.path else None)
        return _marked_like(answer.object.value, arguments)

    def _parameters(self, count: int) -> Sequence[Parameter]:
        fixed, variadic = self._schema.parameters, self._schema.variadic
        if count < len(fixed):
            raise CallError(f'{self._name} needs an argument for "{fixed[count].name}"')
        if variadic is None and count > len(fixed):
            raise CallError(f"{self._name} has {count} arguments, and takes only {len(fixed)}")
        return [*fixed, *[variadic] * (count - len(fixed))] if variadic else fixed


def _admit(parameter: Parameter, argument: Value, position: int) -> Value:
    if argument.is_null and not parameter.takes_null:
        raise CallError(f'"{parameter.name}" must not be null', position)
    try:
        return unmark_deep(convert(argument, parameter.type))
    except ConversionError as failure:
        raise CallError(str(failure), position) from None


def _marked_like(result: Value, arguments: Sequence[Value]) -> Value:
    for argument in arguments:
        result = result.marked(deep_marks(argument))
    return result
