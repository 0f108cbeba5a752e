"""Resource and data blocks, with their lifecycle settings."""

from typing import Literal

from ordino.base.addresses import Mode, Resource
from ordino.base.diagnostics import DiagnosticError, Diagnostics, error
from ordino.language.config.actions import action_references
from ordino.language.config.bodies import BlockTypes
from ordino.language.config.configuration import (
    Bracketed,
    Lifecycle,
    Reference,
    ResourceBlock,
    Trigger,
)
from ordino.language.config.declarations import Declaration, Layers, ProviderName
from ordino.language.config.literals import as_key, flag, listed, maybe_quoted_traversal, path_of
from ordino.language.config.meta_arguments import (
    check_provider_name,
    read_provider_instance,
    read_repetition,
    symbols_of,
)
from ordino.language.config.provisioners import read_provisioners
from ordino.language.config.references import Scanner, Symbols
from ordino.language.hcl import (
    Attr,
    Expression,
    as_keyword,
    as_native,
    as_steps,
    evaluate,
    traversals,
)
from ordino.language.values import Path

_META_ARGUMENTS = ("count", "for_each", "provider", "depends_on")
_META_BLOCKS: dict[Mode, BlockTypes] = {
    Mode.MANAGED: {"lifecycle": (), "locals": (), "connection": (), "provisioner": ("type",)},
    Mode.DATA: {"lifecycle": (), "locals": ()},
    Mode.EPHEMERAL: {"lifecycle": (), "locals": (), "connection": (), "provisioner": ("type",)},
}
_LIFECYCLE_ARGUMENTS = (
    "create_before_destroy",
    "prevent_destroy",
    "ignore_changes",
    "replace_triggered_by",
    "enabled",
)
_LIFECYCLE_BLOCKS: BlockTypes = {"precondition": (), "postcondition": (), "action_trigger": ()}
_DEFAULT_LIFECYCLE = Lifecycle()
_NOT_RESOURCES = {
    *("var", "local", "module", "data", "ephemeral"),
    *("count", "each", "self", "path", "terraform"),
}
_TRIGGER_KEYS = (("count", Attr("index")), ("each", Attr("key")))


def read_resource(resource: Resource, declaration: Declaration, scanner: Scanner) -> ResourceBlock:
    layers, body = declaration.partial(_META_ARGUMENTS, _META_BLOCKS[resource.mode])
    layers.reserve("locals")
    if resource.mode is Mode.EPHEMERAL:
        layers.reserve("connection", "provisioner")
    provider_key = None
    if attribute := layers.attributes.get("provider"):
        provider, provider_key = read_provider_instance(attribute.expression, scanner)
    else:
        provider = ProviderName(resource.type.partition("_")[0])
        check_provider_name(provider.name.lower(), declaration.range)

    settings = layers.nested("lifecycle", _LIFECYCLE_ARGUMENTS, _LIFECYCLE_BLOCKS)
    repetition, references = read_repetition(layers, settings, scanner)
    symbols = symbols_of(repetition)
    if provider_key:
        references += scanner.expression(provider_key, "provider", symbols)
    references += scanner.body(body, symbols)
    lifecycle, of_lifecycle = _read_lifecycle(resource, settings, scanner, symbols)
    references += of_lifecycle
    for reference in references:
        if reference.target == resource:
            raise _refers_to_itself(reference)

    # Here a block may name itself.
    provisioners, others = read_provisioners(layers, scanner, symbols)
    others += scanner.depends_on(layers.depends_on())
    others += action_references(settings.blocks("action_trigger"), scanner, symbols)
    return ResourceBlock(
        resource=resource,
        range=declaration.range,
        body=body,
        repetition=repetition,
        provider_name=provider.name,
        provider_alias=provider.alias,
        lifecycle=lifecycle,
        provisioners=provisioners,
        references=(*references, *(found for found in others if found.target != resource)),
        sibling_references=tuple(found for found in others if found.target == resource),
        names_provider="provider" in layers.attributes,
        provider_key=provider_key,
        check=scanner.declared.check_of.get(resource),
    )


def _refers_to_itself(reference: Reference) -> DiagnosticError:
    if reference.argument in ("precondition", "postcondition"):
        detail = f"{reference.target} cannot name itself here. A postcondition can use self."
        return error(f"Invalid reference in {reference.argument}", detail, reference.range)
    detail = (
        f"{reference.target} cannot be configured from itself, nor one of its instances from "
        "another. Put the shared value in a local value, or split the block in two."
    )
    return error("Self-referential block", detail, reference.range)


def _read_lifecycle(
    resource: Resource, layers: Layers, scanner: Scanner, symbols: Symbols
) -> tuple[Lifecycle, list[Reference]]:
    if not any(layer.attributes or layer.blocks for layer in layers.contents):
        return _DEFAULT_LIFECYCLE, []
    for name, attribute in layers.attributes.items() if resource.mode is not Mode.MANAGED else ():
        if name != "enabled":
            detail = f'{resource} is never created or destroyed, so "{name}" does not apply to it.'
            summary = f"Invalid {resource.mode} resource lifecycle argument"
            raise error(summary, detail, attribute.name_range)

    preconditions, before = scanner.conditions(layers.base_blocks("precondition"), symbols)
    postconditions, after = scanner.conditions(
        layers.base_blocks("postcondition"), symbols | {"self"}
    )
    triggers, of_triggers = _read_triggers(layers, scanner, symbols)
    create_first = layers.attributes.get("create_before_destroy")
    lifecycle = Lifecycle(
        create_before_destroy=flag(create_first) if create_first else None,
        create_before_destroy_range=create_first.range if create_first else None,
        prevent_destroy=flag(layers.attributes.get("prevent_destroy")),
        ignore_changes=_read_ignored(layers, scanner.diagnostics),
        replace_triggered_by=triggers,
        preconditions=preconditions,
        postconditions=postconditions,
    )
    return lifecycle, [*of_triggers, *before, *after]


def _read_ignored(layers: Layers, diagnostics: Diagnostics) -> tuple[Path, ...] | Literal["all"]:
    """An override cannot take back `all`, and its empty list changes nothing."""
    ignored: tuple[Path, ...] = ()
    for layer in layers.contents:
        if attribute := layer.attributes.get("ignore_changes"):
            if as_keyword(attribute.expression) == "all":
                return "all"
            entries = listed(attribute.expression)
            ignored = tuple(_ignored_path(entry, diagnostics) for entry in entries) or ignored
    return ignored


def _ignored_path(entry: Expression, diagnostics: Diagnostics) -> Path:
    if entry.range.text == '"*"':
        detail = "To ignore every argument, write ignore_changes = all."
        raise error("Invalid ignore_changes wildcard", detail, entry.range)
    traversal = maybe_quoted_traversal(entry, diagnostics)
    path = path_of(traversal.steps)
    if len(path) < len(traversal.steps):
        raise error("Invalid index key", "A key is a whole number or a string.", entry.range)
    steps = (
        Bracketed(key) if isinstance(key, str) and not isinstance(step, Attr) else key
        for key, step in zip(path, traversal.steps, strict=True)
    )
    return (traversal.root, *steps)


def _read_triggers(
    layers: Layers, scanner: Scanner, symbols: Symbols
) -> tuple[tuple[Trigger, ...], list[Reference]]:
    base, *overrides = (layer.attributes.get("replace_triggered_by") for layer in layers.contents)
    for override in filter(None, overrides):
        scanner.diagnostics.warn(
            "Override has no effect",
            "Like Terraform and OpenTofu, Ordino takes replace_triggered_by from the original "
            "block alone. Move it there.",
            override.range,
        )
    triggers, references = [], []
    for entry in map(as_native, listed(base.expression) if base else ()):
        triggers.append(_read_trigger(entry))
        references += scanner.expression(entry, "replace_triggered_by", symbols)
    return tuple(triggers), references


def _read_trigger(entry: Expression) -> Trigger:
    match as_steps(entry):
        case "resource", [str(kind), str(name), *steps]:
            pass
        case kind, [str(name), *steps] if kind not in _NOT_RESOURCES:
            pass
        case _:
            raise error(
                "Invalid replace_triggered_by expression",
                "Name one managed resource, one of its instances, or an attribute of one. To "
                "follow any other value, make it the input of a terraform_data and name that.",
                entry.range,
            )
    for index in steps:
        for traversal in () if isinstance(index, str) else traversals(index):
            if (traversal.root, *traversal.steps) not in _TRIGGER_KEYS:
                detail = "A key here is a constant, or is computed from count.index or each.key."
                raise error("Invalid replace_triggered_by expression", detail, traversal.range)
    key = None
    if steps and not isinstance(steps[0], str):
        key, steps = steps[0], steps[1:]
    path = []
    while steps and (step := _literal_step(steps[0])) is not None:
        path.append(step)
        steps = steps[1:]
    return Trigger(
        resource=Resource(Mode.MANAGED, kind, name),
        key=key,
        path=tuple(path),
        range=entry.range,
        computed_path=tuple(steps),
    )


def _literal_step(step: str | Expression) -> str | int | None:
    if isinstance(step, str):
        return step
    return None if any(True for _ in traversals(step)) else as_key(evaluate(step))
