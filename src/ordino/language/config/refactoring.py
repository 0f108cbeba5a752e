"""`moved` and `removed` blocks."""

from collections.abc import Mapping

from ordino.base.addresses import Key, Mode, ModulePath, Target, target_of
from ordino.base.diagnostics import Diagnostic, Diagnostics, error
from ordino.language.config.configuration import Module, Moved, Removed
from ordino.language.config.declarations import Declaration
from ordino.language.config.literals import as_key, flag, required, static_traversal
from ordino.language.config.provisioners import read_provisioners
from ordino.language.config.references import Scanner
from ordino.language.hcl import Attr, Block, Expression


def read_moved(block: Block) -> Moved:
    attributes = block.body.content(("from", "to"), {}).attributes
    source = _address(required(attributes, "from", block.range))
    destination = _address(required(attributes, "to", block.range))
    if (source.resource is None) != (destination.resource is None):
        detail = "A resource moves to a resource, and a module to a module."
        raise error('Invalid "moved" addresses', detail, block.range)
    modes = {end.resource.mode for end in (source, destination) if end.resource}
    if len(modes) > 1 or Mode.EPHEMERAL in modes:
        detail = "A resource moves to a resource, and a data source to a data source."
        raise error('Invalid "moved" addresses', detail, block.range)
    return Moved(source, destination, block.range)


def read_removed(block: Block, scanner: Scanner) -> Removed:
    layers = Declaration([block]).content(
        ("from",), {"lifecycle": (), "provisioner": ("type",), "connection": ()}
    )
    expression = required(layers.attributes, "from", block.range)
    target = _address(expression)
    if target.key is not None or any(key is not None for _, key in target.module.steps):
        detail = "A removed block covers all instances. Write the address without keys."
        raise error("Instance keys not allowed", detail, expression.range)
    if target.resource and target.resource.mode is not Mode.MANAGED:
        detail = f"{target} has nothing to destroy or keep. Delete its block, and this one."
        raise error("Data source address not allowed", detail, expression.range)

    provisioners, _ = read_provisioners(layers, scanner, frozenset({"count", "each"}))
    for provisioner in provisioners:
        if not provisioner.on_destroy or target.resource is None:
            detail = "A removed block can have provisioners only for a resource, and only with "
            raise error("Invalid provisioner block", f"{detail}when = destroy.", provisioner.range)

    stated = layers.nested("lifecycle", ("destroy",), {}).attributes.get("destroy")
    destroy = flag(stated, default=scanner.dialect.removed_destroys)
    if not stated and not destroy:
        scanner.diagnostics.warn(
            "Missing lifecycle from the removed block",
            f"{target} will be forgotten and not destroyed, where Terraform would destroy it. "
            "Say which you mean with lifecycle { destroy = false } or true.",
            block.range,
        )
    elif provisioners and not destroy:
        scanner.diagnostics.warn(
            "Removed block provisioners will not be executed",
            f"{target} is forgotten and not destroyed, so nothing runs them.",
            block.range,
        )
    return Removed(target, destroy, provisioners, block.range)


def check_removed(modules: Mapping[ModulePath, Module], diagnostics: Diagnostics) -> None:
    for path, module in modules.items():
        for removed in module.removed:
            target = removed.target
            inner = modules.get(path + target.module.path)
            if inner and (target.resource is None or target.resource in inner.resources):
                kind = "resource" if target.resource else "module"
                detail = f"{target} is still declared. Delete either its block or this one."
                diagnostics.add(Diagnostic(f"Removed {kind} still exists", detail, removed.range))


def _address(expression: Expression) -> Target:
    traversal = static_traversal(expression)
    invalid = error(
        "Invalid address",
        'Name a resource or a module, such as aws_instance.web["blue"] or module.network.',
        expression.range,
    )
    names: list[tuple[str, Key]] = [(traversal.root, None)]
    for step in traversal.steps:
        if isinstance(step, Attr):
            names.append((step.name, None))
        elif names[-1][1] is None and (key := as_key(step.key)) is not None:
            names[-1] = (names[-1][0], key)
        else:
            raise invalid
    target = target_of(names)
    if target is None:
        raise invalid
    return target
