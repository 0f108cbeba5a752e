"""`import` blocks."""

from collections.abc import Mapping

from ordino.base.addresses import BlockAddress, Key, Mode, ModulePath, path_text, target_of
from ordino.base.diagnostics import Diagnostics, error
from ordino.language.config.configuration import Import, Module, ResourceBlock
from ordino.language.config.literals import required
from ordino.language.config.meta_arguments import read_provider_name
from ordino.language.config.references import NO_SYMBOLS, Scanner
from ordino.language.hcl import Block, Expression, as_native, as_steps


def read_import(block: Block, scanner: Scanner) -> Import:
    attributes = block.body.content(("to", "id", "identity", "for_each", "provider"), {}).attributes
    address, keys = _destination(required(attributes, "to", block.range))
    if ("id" in attributes) == ("identity" in attributes):
        detail = "Say which object to import with either id or identity, and not with both."
        raise error("Invalid import block", detail, block.range)
    expression = attributes["id" if "id" in attributes else "identity"].expression
    for_each = attributes["for_each"].expression if "for_each" in attributes else None
    references = scanner.expression(for_each, "import") if for_each else []
    for part in filter(None, (expression, *keys)):
        references += scanner.expression(
            part, "import", frozenset({"each"}) if for_each else NO_SYMBOLS
        )
    for reference in references:
        if not address.module and reference.target == address.resource:
            detail = f"The import of {address} cannot be computed from {address} itself."
            raise error("Invalid import id argument", detail, reference.range)
    provider = None
    if written := attributes.get("provider"):
        provider = read_provider_name(written.expression, scanner.diagnostics)
        if address.module:
            detail = "A resource in a module gets its provider from the module call. Remove this."
            raise error("Invalid import provider argument", detail, written.range)
    return Import(
        range=block.range,
        block=address,
        keys=keys,
        argument="id" if "id" in attributes else "identity",
        expression=expression,
        for_each=for_each,
        provider_name=provider.name if provider else None,
        provider_alias=provider.alias if provider else None,
        references=tuple(references),
    )


def check_imports(modules: Mapping[ModulePath, Module], diagnostics: Diagnostics) -> None:
    for path, module in modules.items():
        for found in module.imports:
            with diagnostics.catching():
                if path:
                    detail = f"Move this to the root module, and put {path_text(path)} in `to`."
                    raise error("Invalid import configuration", detail, found.range)
                _check_provider(found, modules[()].resources.get(found.block.resource))


def _check_provider(found: Import, block: ResourceBlock | None) -> None:
    named = found.provider_name, found.provider_alias
    agrees = block and block.names_provider and named == (block.provider_name, block.provider_alias)
    if block and found.provider_name and not agrees:
        detail = f"The block of {block.resource} decides its provider. Remove the one given here."
        raise error("Invalid import provider argument", detail, found.range)


def _destination(expression: Expression) -> tuple[BlockAddress, tuple[Expression | None, ...]]:
    invalid = error(
        "Invalid import address",
        'Name a managed resource or one of its instances, such as aws_instance.web["blue"].',
        expression.range,
    )
    parts = as_steps(as_native(expression))
    if parts is None:
        raise invalid
    # A key is not known yet, so its place among `written` stands in for it.
    names: list[tuple[str, Key]] = [(parts[0], None)]
    written: dict[Key, Expression] = {}
    for place, step in enumerate(parts[1]):
        if isinstance(step, str):
            names.append((step, None))
        elif names[-1][1] is None:
            names[-1], written[place] = (names[-1][0], place), step
        else:
            raise invalid
    target = target_of(names)
    if target is None or target.resource is None or target.resource.mode is not Mode.MANAGED:
        raise invalid
    places = (*(place for _, place in target.module.steps), target.key)
    return BlockAddress(target.module.path, target.resource), tuple(map(written.get, places))
