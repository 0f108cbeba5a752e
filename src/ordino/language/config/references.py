"""Finds what expressions refer to, from their syntax alone, and checks that it exists."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from ordino.base.addresses import Mode, Resource
from ordino.base.diagnostics import DiagnosticError, Diagnostics, Range, did_you_mean, error
from ordino.base.dialect import Dialect
from ordino.language.config.bodies import uses
from ordino.language.config.configuration import (
    CallName,
    Check,
    Condition,
    LocalName,
    Reference,
    ResourceBlock,
    VariableName,
)
from ordino.language.config.declarations import Declarations
from ordino.language.config.literals import (
    as_key,
    listed,
    maybe_quoted_traversal,
    path_of,
    required,
)
from ordino.language.config.unsupported import Unsupported
from ordino.language.hcl import (
    Attr,
    Attribute,
    Block,
    Body,
    Expression,
    Index,
    Traversal,
    traversals,
)

Symbols = frozenset[str]
"""Which of `count`, `each` and `self` have a meaning in some place."""
NO_SYMBOLS: Symbols = frozenset()

_BUILT_IN = {
    "count": ("index",),
    "each": ("key", "value"),
    "self": (),
    "path": ("module", "root", "cwd"),
    "terraform": ("workspace", "applying"),
    "tofu": ("workspace", "applying"),
}
_OUT_OF_PLACE = {
    "count": (
        'Reference to "count" in non-counted context',
        "count.index exists only inside a resource, data or module block that sets count, "
        "and not in count itself.",
    ),
    "each": (
        'Reference to "each" in context without for_each',
        "each.key and each.value exist only inside a resource, data or module block that sets "
        "for_each, and not in for_each itself. A dynamic block's iterator has the block's name.",
    ),
    "self": (
        'Invalid "self" reference',
        "self exists only in a resource's provisioners and postconditions.",
    ),
}
_FORMS = {
    "var": "var.NAME",
    "local": "local.NAME",
    "module": "module.NAME",
    "data": "data.TYPE.NAME",
    "ephemeral": "ephemeral.TYPE.NAME",
    "resource": "resource.TYPE.NAME",
}
_MAY_HIDE_ERRORS = re.compile(r"\b(?:try|can|for)\b|[?&|*]|%\{")
"""Matches every expression that may leave a part of itself unevaluated, and some others."""


def references_in(expression: Expression, argument: str) -> list[Reference]:
    """Unchecked. The iterator of a `dynamic` block around the expression looks like a resource."""
    found = []
    for traversal in traversals(expression):
        if traversal.root not in _BUILT_IN:
            with suppress(DiagnosticError):
                found.append(parse_reference(traversal, argument))
    return found


def parse_reference(traversal: Traversal, argument: str) -> Reference:
    target: Resource | CallName
    match traversal.root, traversal.steps:
        case "var", [Attr(name), *steps]:
            return Reference(VariableName(name), traversal.range, argument, None, path_of(steps))
        case "local", [Attr(name), *steps]:
            return Reference(LocalName(name), traversal.range, argument, None, path_of(steps))
        case "module", [Attr(), Index(), Index(), *_]:
            detail = "Write a module's output after a dot, as in module.NAME[0].OUTPUT."
            raise error("Invalid reference", detail, traversal.range)
        case "module", [Attr(name), *steps]:
            target = CallName(name)
        case "data", [Attr(kind), Attr(name), *steps]:
            target = Resource(Mode.DATA, kind, name)
        case "resource", [Attr(kind), Attr(name), *steps]:
            target = Resource(Mode.MANAGED, kind, name)
        case "ephemeral", [Attr(kind), Attr(name), *steps]:
            target = Resource(Mode.EPHEMERAL, kind, name)
        case kind, [Attr(name), *steps] if kind not in _FORMS:
            target = Resource(Mode.MANAGED, kind, name)
        case root, _:
            detail = (
                f"A reference that begins with {root} has the form {_FORMS[root]}."
                if root in _FORMS
                else f'"{root}" alone refers to nothing. Write a resource as TYPE.NAME, a '
                "variable as var.NAME and a local value as local.NAME, and put quotes around text."
            )
            raise error("Invalid reference", detail, traversal.range)
    key = None
    if steps and isinstance(steps[0], Index):
        key, steps = as_key(steps[0].key), steps[1:]
        if key is None:
            detail = "An instance's key is a whole number or a string."
            raise error("Invalid index key", detail, traversal.range)
    return Reference(target, traversal.range, argument, key, path_of(steps))


class Scanner:
    """Reads the references of one module. A bad one is reported and left out."""

    def __init__(
        self, declared: Declarations, dialect: Dialect, diagnostics: Diagnostics, foreign: bool
    ) -> None:
        self.foreign = foreign
        """Whether the module is only to be ordered, so that what cannot be run may pass."""
        self.declared = declared
        self.dialect = dialect
        self.diagnostics = diagnostics
        self.found: list[Reference] = []
        self.certain: set[Reference] = set()
        """The references to modules that are sure to be evaluated."""

    def refuse(self, feature: Unsupported, subject: Range) -> None:
        if not self.foreign:
            raise feature.at(subject)

    def expression(
        self,
        expression: Expression,
        argument: str,
        symbols: Symbols = NO_SYMBOLS,
        iterators: Collection[str] = (),
    ) -> list[Reference]:
        found = [
            reference
            for traversal in traversals(expression)
            if traversal.root not in iterators
            and (reference := self.traversal(traversal, argument, symbols))
        ]
        calls = [reference for reference in found if isinstance(reference.target, CallName)]
        if calls and not iterators and not _MAY_HIDE_ERRORS.search(expression.range.text):
            self.certain.update(calls)
        return found

    def body(self, body: Body, symbols: Symbols, argument: str | None = None) -> list[Reference]:
        return [
            reference
            for use in uses(body)
            for reference in self.expression(
                use.expression, argument or use.argument, symbols, use.iterators
            )
        ]

    def depends_on(self, attribute: Attribute | None) -> list[Reference]:
        found = []
        for entry in listed(attribute.expression) if attribute else ():
            traversal = maybe_quoted_traversal(entry, self.diagnostics)
            if reference := self.traversal(traversal, "depends_on", NO_SYMBOLS):
                if len(reference.rest) > int(isinstance(reference.target, CallName)):
                    detail = f"Name a whole object, such as {reference.target}, not a part of it."
                    raise error("Invalid depends_on reference", detail, entry.range)
                found.append(reference)
        return found

    def conditions(
        self, blocks: list[Block], symbols: Symbols = NO_SYMBOLS
    ) -> tuple[tuple[Condition, ...], list[Reference]]:
        conditions, found = [], []
        for block in blocks:
            attributes = block.body.content(("condition", "error_message"), {}).attributes
            condition = required(attributes, "condition", block.range)
            message = required(attributes, "error_message", block.range)
            if not any(True for _ in traversals(condition)):
                detail = "This condition refers to nothing, so its result can never change."
                raise error(f"Invalid {block.type} expression", detail, condition.range)
            conditions.append(Condition(condition, message, block.range))
            found += self.expression(condition, block.type, symbols)
            found += self.expression(message, block.type, symbols)
        return tuple(conditions), found

    def traversal(self, traversal: Traversal, argument: str, symbols: Symbols) -> Reference | None:
        try:
            if traversal.root in _BUILT_IN:
                self._check_built_in(traversal, symbols)
                return None
            reference = parse_reference(traversal, argument)
            self._check_declared(reference)
        except DiagnosticError as failure:
            self.diagnostics.add(*failure.diagnostics)
            return None
        self.found.append(reference)
        return reference

    def check_keys(self, resources: Mapping[Resource, ResourceBlock]) -> None:
        """A key goes with `count` or `for_each`, and only with them."""
        for reference in self.found:
            target = reference.target
            block = resources.get(target) if isinstance(target, Resource) else None
            if block and (failure := _key_error(reference, block)):
                self.diagnostics.add(*failure.diagnostics)

    def check_nested_data(self, checks: Mapping[str, Check]) -> None:
        """A data source in a check block is that block's alone."""
        inside = {reference for check in checks.values() for reference in check.references}
        for reference in self.found if self.declared.check_of else ():
            if reference.target in self.declared.check_of and reference not in inside:
                self.diagnostics.add(*out_of_reach(reference).diagnostics)

    def _check_built_in(self, traversal: Traversal, symbols: Symbols) -> None:
        root, steps = traversal.root, traversal.steps
        if root in _OUT_OF_PLACE and root not in symbols:
            raise error(*_OUT_OF_PLACE[root], traversal.range)
        if root == "self":
            return
        name = steps[0].name if steps and isinstance(steps[0], Attr) else ""
        if root in ("terraform", "tofu") and root not in self.dialect.engine_symbols:
            detail = f'{self.dialect.title} has no "{root}" object. Write terraform.{name}.'
            raise error("Invalid reference", detail, traversal.range)
        if name not in _BUILT_IN[root]:
            choices = " or ".join(f"{root}.{known}" for known in _BUILT_IN[root])
            raise error(f'Invalid "{root}" attribute', f"Write {choices}.", traversal.range)

    def _check_declared(self, reference: Reference) -> None:
        names: Collection[str]
        match target := reference.target:
            case Resource():
                if target in self.declared.resources:
                    return
                near = did_you_mean(str(target), self._resource_candidates(target))
                detail = f"This module does not declare {target}.{near}"
                raise error("Reference to undeclared resource", detail, reference.range)
            case VariableName():
                kind, names = "input variable", self.declared.variables
            case LocalName():
                kind, names = "local value", self.declared.locals
            case CallName():
                kind, names = "module", self.declared.calls
        if target.name not in names:
            near = did_you_mean(target.name, names)
            detail = f'This module has no {kind} named "{target.name}".{near}'
            raise error(f"Reference to undeclared {kind}", detail, reference.range)

    def _resource_candidates(self, target: Resource) -> list[str]:
        """What a reference that was read as a resource may have meant, as `locals.x` may."""
        declared = self.declared
        others: dict[str, Collection[str]]
        others = {"var": declared.variables, "local": declared.locals, "module": declared.calls}
        return [
            *(f"{root}.{target.name}" for root, names in others.items() if target.name in names),
            *(str(r) for r in declared.resources if target.type == r.type or target.name == r.name),
        ]


def _key_error(reference: Reference, block: ResourceBlock) -> DiagnosticError | None:
    target = block.resource
    has_keys = block.repetition is not None and block.repetition.has_keys
    if not has_keys and reference.key is not None:
        detail = f"{target} has neither count nor for_each, so it takes no key. Remove the key."
        return error("Unexpected resource instance key", detail, reference.range)
    if block.repetition and has_keys and reference.key is None and reference.rest:
        example = "0" if block.repetition.argument == "count" else '"KEY"'
        detail = (
            f"{target} has {block.repetition.argument}, so say which instance you mean, "
            f"as in {target}[{example}].{reference.rest[0]}."
        )
        return error("Missing resource instance key", detail, reference.range)
    return None


def out_of_reach(reference: Reference) -> DiagnosticError:
    detail = (
        f"{reference.target} is nested in a check block, and only that block's assertions can use "
        "it. Move it to the top level to use it here."
    )
    return error("Reference to scoped resource", detail, reference.range)
