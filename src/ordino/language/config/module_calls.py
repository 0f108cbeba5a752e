"""Module blocks, and whether each fits the module that it calls."""

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    Range,
    did_you_mean,
    error,
)
from ordino.language.config.configuration import Argument, Module, ModuleCall, Reference
from ordino.language.config.declarations import Declaration, Layers, ProviderName
from ordino.language.config.literals import required, text
from ordino.language.config.meta_arguments import (
    read_provider_instance,
    read_provider_name,
    read_repetition,
    symbols_of,
)
from ordino.language.config.references import Scanner
from ordino.language.config.terraform_block import read_constraint
from ordino.language.hcl import Context, Expression, as_mapping, evaluate


class PassedProvider(Struct, frozen=True):
    outer: ProviderName
    range: Range
    key: Expression | None


class Call(Struct, frozen=True):
    """A module call, with what only the loader needs to know of it."""

    model: ModuleCall
    providers: Mapping[ProviderName, PassedProvider]
    """By the name that the called module uses."""
    forbids_providers: Range | None
    """A `count`, `for_each` or `depends_on`, under which no module may configure a provider."""
    computed: Mapping[str, Expression]
    """`source` and `version`, if they have yet to be evaluated."""


def read_call(name: str, declaration: Declaration, scanner: Scanner) -> Call:
    layers, body = declaration.partial(
        ("source", "version", "count", "for_each", "depends_on", "providers"),
        {"lifecycle": (), "locals": (), "provider": ("name",)},
    )
    layers.reserve("locals", "provider")
    lifecycle = layers.nested("lifecycle", ("enabled",), {})
    required(layers.contents[0].attributes, "source", declaration.range)
    repetition, references = read_repetition(layers, lifecycle, scanner)
    depends_on = layers.depends_on()
    waits = scanner.depends_on(depends_on)
    symbols = symbols_of(repetition)
    arguments = {
        variable: Argument(
            attribute.expression,
            attribute.range,
            tuple(scanner.expression(attribute.expression, variable, symbols)),
        )
        for variable, attribute in body.just_attributes().items()
    }
    providers = _read_providers(layers, scanner)
    for passed in providers.values():
        references += scanner.expression(passed.key, "providers", symbols) if passed.key else ()
    settings = {n: a.expression for n, a in layers.attributes.items() if n in ("source", "version")}
    model = ModuleCall(
        name=name,
        range=declaration.range,
        source=f"({settings['source'].range.text})",
        source_range=settings["source"].range,
        version=None,
        repetition=repetition,
        arguments=arguments,
        references=(*references, *waits),
    )
    if scanner.foreign:
        settings.pop("version", None)
    is_computed = any(map(_is_computed, settings.values()))
    if not is_computed:
        model = located(model, settings, None)
    limit = repetition or (depends_on if waits else None)
    return Call(
        model, providers, limit.expression.range if limit else None, settings if is_computed else {}
    )


def _is_computed(expression: Expression) -> bool:
    try:
        return "${" in text(expression)  # A template in a JSON file.
    except DiagnosticError:
        return True


def located(
    call: ModuleCall, settings: Mapping[str, Expression], context: Context | None
) -> ModuleCall:
    """With the `source` and `version` that the settings give."""
    source, version = text(settings["source"], context), settings.get("version")
    if "\0" in source:
        detail = "A path cannot hold a null character."
        raise error("Invalid module source address", detail, call.source_range)
    if version and evaluate(version, context).is_null:
        version = None
    constraint = read_constraint(version, context=context) if version else None
    call = replace(call, source=source, version=constraint)
    if call.is_local and version:
        detail = "Only a module from a registry has versions. Remove this argument."
        raise error("Invalid version constraint", detail, version.range)
    return call


def _read_providers(layers: Layers, scanner: Scanner) -> dict[ProviderName, PassedProvider]:
    """Those of the last layer that passes any."""
    passed: dict[ProviderName, PassedProvider] = {}
    for layer in reversed(layers.contents):
        if passed or "providers" not in layer.attributes:
            continue
        expression = layer.attributes["providers"].expression
        pairs = as_mapping(expression)
        if pairs is None:
            detail = "Write this map out, as in providers = { aws = aws.west }."
            raise error("Invalid expression", detail, expression.range)
        for key, value in pairs:
            inner = read_provider_name(key, scanner.diagnostics)
            if inner in passed:
                detail = f"{inner} is already passed at {passed[inner].range}. Keep one."
                raise error("Duplicate provider address", detail, key.range)
            outer, instance = read_provider_instance(value, scanner)
            passed[inner] = PassedProvider(outer, key.range.through(value.range), instance)
    return passed


def deprecation_title(kind: str, is_local: bool) -> str:
    """`-deprecation` picks warnings by these titles."""
    return f"Deprecated {kind}" + " of a remote module" * (not is_local)


def check_arguments(call: ModuleCall, child: Module, diagnostics: Diagnostics) -> None:
    for name, argument in call.arguments.items():
        variable = child.variables.get(name)
        if variable is None:
            near = did_you_mean(name, child.variables)
            detail = f'The module in {child.directory} has no variable named "{name}".{near}'
            diagnostics.add(Diagnostic("Unsupported argument", detail, argument.range))
        elif variable.deprecated:
            detail = f'The variable "{name}" is deprecated: {variable.deprecated}'
            diagnostics.warn(deprecation_title("variable", call.is_local), detail, argument.range)
    for name, variable in child.variables.items():
        if variable.default is None and name not in call.arguments:
            detail = (
                f'The variable "{name}" ({variable.range}) has no default. Set it in this block.'
            )
            diagnostics.add(Diagnostic("Missing required argument", detail, call.range))


def check_output(
    reference: Reference, call: ModuleCall, child: Module, certain: bool, diagnostics: Diagnostics
) -> None:
    """Unless the reference is `certain` to be evaluated, a missing output is no error yet."""
    steps = reference.rest if reference.key is None else (reference.key, *reference.rest)
    if call.repetition and call.repetition.has_keys:
        steps = steps[1:]
    if not steps:
        return
    name = str(steps[0])
    output = child.outputs.get(name)
    if output is None and certain:
        detail = f'{reference.target} has no output named "{name}".'
        detail += did_you_mean(name, child.outputs)
        diagnostics.add(Diagnostic("Unsupported attribute", detail, reference.range))
    elif output and output.deprecated:
        detail = f'The output "{name}" of {reference.target} is deprecated: {output.deprecated}'
        diagnostics.warn(deprecation_title("output", call.is_local), detail, reference.range)
