"""`run` blocks."""

import posixpath
from collections.abc import Collection, Iterator, Mapping

from ordino.base.addresses import Instance, Mode, Resource, Target, key_text
from ordino.base.diagnostics import Diagnostics, did_you_mean, error
from ordino.base.dialect import Dialect
from ordino.language.config.configuration import Condition, ModuleCall
from ordino.language.config.declarations import ProviderName
from ordino.language.config.literals import (
    at_most_one,
    check_name,
    flag,
    listed,
    maybe_quoted_traversal,
    optional_text,
    required,
)
from ordino.language.config.meta_arguments import read_provider_name
from ordino.language.config.module_calls import located
from ordino.language.config.references import parse_reference
from ordino.language.config.testing.mocks import OVERRIDE_BLOCKS, read_overrides
from ordino.language.config.testing.model import Command, RunBlock, RunOptions
from ordino.language.config.testing.syntax import keyword, read_target, read_variables, require
from ordino.language.hcl import Attr, Attribute, Block, Expression, as_mapping, traversals

_ARGUMENTS = ("command", "providers", "expect_failures", "state_key", "parallel")
_BLOCKS = dict.fromkeys(("plan_options", "assert", "variables", "module", *OVERRIDE_BLOCKS), ())


def read_run(
    block: Block,
    providers: Collection[ProviderName],
    is_parallel: bool,
    dialect: Dialect,
    diagnostics: Diagnostics,
) -> RunBlock:
    """`providers` and `is_parallel` are the file's."""
    name, content = block.labels[0], block.body.content(_ARGUMENTS, _BLOCKS)
    attributes, blocks = content.attributes, content.blocks
    check_name(name, "run block name", block.label_ranges[0])
    for argument in attributes.keys() & {"state_key", "parallel"}:
        require(dialect, dialect.tests.has_state_keys, argument, attributes[argument].name_range)
    module = _module(name, found) if (found := at_most_one(blocks, "module")) else None
    state_key = optional_text(attributes.get("state_key"))
    return RunBlock(
        name=name,
        range=block.range,
        command=Command(keyword(attributes.get("command"), list(Command))),
        options=_options(found) if (found := at_most_one(blocks, "plan_options")) else RunOptions(),
        variables=read_variables(blocks),
        module=module,
        state_key=_default_key(module) if state_key is None else state_key,
        parallel=flag(attributes.get("parallel"), default=is_parallel),
        providers=dict(_passed(attributes.get("providers"), providers, diagnostics)),
        overrides=read_overrides(blocks, dialect),
        assertions=tuple(_assertion(each) for each in blocks if each.type == "assert"),
        expected_failures={
            _checked(entry, diagnostics): entry.range
            for entry in _entries(attributes, "expect_failures")
        },
    )


def _entries(attributes: Mapping[str, Attribute], name: str) -> list[Expression]:
    return listed(attributes[name].expression) if name in attributes else []


def _module(name: str, block: Block) -> ModuleCall:
    attributes = block.body.content(("source", "version"), {}).attributes
    call = ModuleCall(
        name=name,
        range=block.range,
        source="",
        source_range=required(attributes, "source", block.range).range,
        version=None,
        repetition=None,
        arguments={},
        references=(),
    )
    return located(call, {name: each.expression for name, each in attributes.items()}, None)


def _default_key(module: ModuleCall | None) -> str:
    """Runs of one source share a state, however they spell the path."""
    if module is None:
        return ""
    return f"./{posixpath.normpath(module.source)}" if module.is_local else module.source


def _options(block: Block) -> RunOptions:
    attributes = block.body.content(("mode", "refresh", "replace", "target"), {}).attributes
    options = RunOptions(
        only_refreshes=keyword(attributes.get("mode"), ("normal", "refresh-only")) != "normal",
        refresh=flag(attributes.get("refresh"), default=True),
        targets=tuple(map(read_target, _entries(attributes, "target"))),
        replace=tuple(map(_replaced, _entries(attributes, "replace"))),
    )
    if options.only_refreshes and not options.refresh:
        detail = "Give mode = refresh-only or refresh = false, not both."
        raise error("Incompatible plan options", detail, block.range)
    return options


def _replaced(expression: Expression) -> Instance:
    match read_target(expression):
        case Target(module, Resource(Mode.MANAGED) as resource, key):
            return Instance(module, resource, key)
    detail = "Only an instance of a resource can be replaced."
    raise error("Invalid force-replace address", detail, expression.range)


def _passed(
    attribute: Attribute | None, known: Collection[ProviderName], diagnostics: Diagnostics
) -> Iterator[tuple[ProviderName, ProviderName]]:
    if attribute is None:
        return
    if (pairs := as_mapping(attribute.expression)) is None:
        detail = "Write this map out, as in providers = { aws = aws.west }."
        raise error("Invalid expression", detail, attribute.expression.range)
    for inner, outer in pairs:
        if (name := read_provider_name(outer, diagnostics)) not in known:
            detail = f"This file has no provider or mock_provider block for {name}."
            detail += did_you_mean(str(name), map(str, known))
            raise error("Missing provider definition", detail, outer.range)
        yield read_provider_name(inner, diagnostics), name


def _assertion(block: Block) -> Condition:
    attributes = block.body.content(("condition", "error_message"), {}).attributes
    condition = required(attributes, "condition", block.range)
    if not any(True for _ in traversals(condition)):
        detail = "This condition refers to nothing, so its result can never change."
        raise error("Invalid assert expression", detail, condition.range)
    return Condition(condition, required(attributes, "error_message", block.range), block.range)


def _checked(expression: Expression, diagnostics: Diagnostics) -> str:
    """The address of something that can have conditions."""
    traversal = maybe_quoted_traversal(expression, diagnostics)
    match traversal.root, traversal.steps:
        case "var" | "output" | "check" as kind, [Attr(name), *_]:
            return f"{kind}.{name}"
    reference = parse_reference(traversal, "expect_failures")
    if not isinstance(reference.target, Resource) or traversal.root == "run":
        detail = "Name a variable, an output, a resource, a data source or a check block."
        raise error("Invalid `expect_failures` reference", detail, expression.range)
    return f"{reference.target}{key_text(reference.key)}"
