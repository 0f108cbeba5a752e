"""Reads one directory's files into a module, which does not depend on who calls it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from msgspec import Struct

from ordino.base.addresses import ProviderSource, Resource
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, error
from ordino.base.dialect import Dialect
from ordino.language.config.bodies import everything
from ordino.language.config.checks import read_check
from ordino.language.config.configuration import (
    Module,
    ProviderBlock,
    ResourceBlock,
    VersionRequirement,
)
from ordino.language.config.declarations import Declaration, Declarations, ProviderName
from ordino.language.config.encryption_block import read_encryption
from ordino.language.config.import_blocks import read_import
from ordino.language.config.meta_arguments import check_provider_name
from ordino.language.config.module_calls import Call, read_call
from ordino.language.config.named_values import read_local, read_output, read_variable
from ordino.language.config.refactoring import read_moved, read_removed
from ordino.language.config.references import NO_SYMBOLS, Scanner
from ordino.language.config.resources import read_resource
from ordino.language.config.terraform_block import (
    HostOf,
    RequiredProvider,
    check_required_version,
    implied_source,
    read_backend,
    read_constraint,
    read_provider_metas,
    read_requirements,
)
from ordino.language.config.unsupported import Unsupported
from ordino.language.hcl import Attribute, Body

_Name = TypeVar("_Name")
_Written = TypeVar("_Written")
_Read = TypeVar("_Read")


class DeclaredProvider(Struct, frozen=True):
    block: ProviderBlock
    is_empty: bool
    """In a child module, an empty block stands in for a configuration that may be passed."""
    version: VersionRequirement | None
    problems: list[Diagnostic]
    """With its references. They count only if a resource uses this configuration."""


class Directory(Struct, frozen=True, kw_only=True):
    """A module, with what is needed to join it to others."""

    module: Module
    calls: Mapping[str, Call]
    providers: Mapping[ProviderName, DeclaredProvider]
    requirements: Mapping[str, RequiredProvider]
    scanner: Scanner
    host_of: HostOf

    def source(self, name: str) -> ProviderSource:
        """The provider that a local name stands for."""
        return _source(name, self.requirements, self.host_of)


def _source(name: str, required: Mapping[str, RequiredProvider], host_of: HostOf) -> ProviderSource:
    return required[name].source if name in required else implied_source(name, host_of)


def read_directory(
    name: str,
    files: Sequence[Body],
    dialect: Dialect,
    host_of: HostOf,
    diagnostics: Diagnostics,
    foreign: bool,
) -> Directory:
    """A declaration with an error is reported to `diagnostics` and left out."""
    if not foreign:
        check_required_version(files, dialect)
    declared = Declarations(files, diagnostics)
    scanner = Scanner(declared, dialect, diagnostics, foreign)

    def read_all(
        table: Mapping[_Name, _Written], read: Callable[[_Name, _Written, Scanner], _Read]
    ) -> dict[_Name, _Read]:
        results = {}
        for key, written in table.items():
            try:
                results[key] = read(key, written, scanner)
            except DiagnosticError as failure:
                diagnostics.add(*failure.diagnostics)
        return results

    requirements = read_requirements(files, host_of, diagnostics)
    backend = None
    with diagnostics.catching():
        # Only the root module decides where the state is kept.
        backend = read_backend(files) if name == "." and not foreign else None
    with diagnostics.catching():
        if name == "." and not foreign:
            read_encryption(files, dialect)
    metas = {}
    with diagnostics.catching():
        for local_name, block in read_provider_metas(files).items():
            metas[_source(local_name, requirements, host_of)] = block.body
        for action in declared.actions.values():
            scanner.refuse(Unsupported.ACTION, action.range)
    variables = read_all(declared.variables, read_variable)
    local_values = read_all(declared.locals, read_local)
    resources = read_all(declared.resources, read_resource)
    calls = read_all(declared.calls, read_call)
    outputs = read_all(declared.outputs, read_output)
    providers = read_all(declared.providers, partial(_read_provider, resources))
    checks = read_all(declared.checks, read_check)
    moved, removed, imports = [], [], []
    for block in declared.imports:
        with diagnostics.catching():
            imports.append(read_import(block, scanner))
    for block in declared.moved:
        with diagnostics.catching():
            moved.append(read_moved(block))
    for block in declared.removed:
        with diagnostics.catching():
            removed.append(read_removed(block, scanner))
    scanner.check_keys(resources)
    if len(checks) == len(declared.checks):
        scanner.check_nested_data(checks)

    module = Module(
        directory=name,
        variables=variables,
        locals=local_values,
        outputs=outputs,
        resources=resources,
        calls={call_name: call.model for call_name, call in calls.items()},
        moved=tuple(moved),
        removed=tuple(removed),
        backend=backend,
        imports=tuple(imports),
        checks=checks,
        required_providers={local: each.source for local, each in requirements.items()},
        provider_metas=metas,
    )
    return Directory(
        module=module,
        calls=calls,
        providers=providers,
        requirements=requirements,
        scanner=scanner,
        host_of=host_of,
    )


def _read_provider(
    resources: Mapping[Resource, ResourceBlock],
    name: ProviderName,
    declaration: Declaration,
    scanner: Scanner,
) -> DeclaredProvider:
    check_provider_name(name.name, declaration.range)
    reserved = ("count", "depends_on", "source")
    layers, body = declaration.partial(
        ("alias", "version", "for_each", *reserved), {"lifecycle": (), "locals": ()}
    )
    layers.reserve("lifecycle", "locals")
    for argument, attribute in layers.attributes.items():
        if argument == "for_each":
            _check_may_repeat(name, attribute, scanner)
        if argument in reserved:
            detail = f'A provider block cannot have "{argument}". Remove it.'
            raise error("Reserved argument name in provider block", detail, attribute.name_range)
    version = None
    if written := layers.attributes.get("version"):
        version = read_constraint(written.expression, of_provider=True)
        scanner.diagnostics.warn(
            "Version constraints inside provider configuration blocks are deprecated",
            "Move this constraint to the required_providers block.",
            written.range,
        )

    own = Scanner(scanner.declared, scanner.dialect, Diagnostics(), scanner.foreign)
    for_each = layers.attributes["for_each"].expression if "for_each" in layers.attributes else None
    references = own.body(body, frozenset({"each"}) if for_each else NO_SYMBOLS)
    references += own.expression(for_each, "for_each") if for_each else ()
    own.check_keys(resources)
    block = ProviderBlock(
        name=name.name,
        alias=name.alias,
        range=declaration.range,
        body=body,
        references=tuple(references),
        for_each=for_each,
    )
    content = everything(body)
    is_empty = not (content.attributes or content.blocks or version or for_each)
    return DeclaredProvider(block, is_empty, version, own.diagnostics.errors)


def _check_may_repeat(name: ProviderName, for_each: Attribute, scanner: Scanner) -> None:
    if not (scanner.dialect.repeats_providers or scanner.foreign):
        detail = (
            f"{scanner.dialect.title} cannot repeat a provider. Write one block for each alias, "
            'or set dialect = "opentofu" in .ordino.toml.'
        )
        raise error("Reserved argument name in provider block", detail, for_each.name_range)
    if name.alias is None:
        detail = "A provider's default configuration has one instance. Give this block an alias."
        raise error('Alias required when using "for_each"', detail, for_each.name_range)
