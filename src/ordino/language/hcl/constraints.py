"""Type constraints, such as `list(object({ port = optional(number, 80) }))`."""

from collections.abc import Iterable, Mapping

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, did_you_mean, error
from ordino.language.hcl.analysis import (
    as_keyword,
    as_list,
    as_mapping,
    as_native,
    is_literal_string,
)
from ordino.language.hcl.evaluator import evaluate
from ordino.language.hcl.nodes import Call, Expression
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    Value,
    convert,
    list_of,
    map_of,
    object_of,
    set_of,
    tuple_of,
    unify,
    unknown,
)

_PRIMITIVES = {"string": STRING, "number": NUMBER, "bool": BOOL, "any": DYNAMIC}
_COLLECTIONS: dict[str, type[ListType | SetType | MapType]] = {
    "list": ListType,
    "set": SetType,
    "map": MapType,
}
_FORMS = {
    **{name: f"{name}(string)" for name in _COLLECTIONS},
    "object": "object({ name = string })",
    "tuple": "tuple([string, number])",
}

_Place = str | int | None
"""An object's attribute, a tuple's element, or None for all the elements of a collection."""


class TypeConstraint(Struct, frozen=True, eq=False):
    type: Type
    defaults: Mapping[str, Value] = {}
    """Of an object's own optional attributes."""
    parts: Mapping[_Place, "TypeConstraint"] = {}
    """The parts that have defaults somewhere inside."""

    def apply(self, value: Value) -> Value:
        """Fill in the defaults and convert, or raise `ConversionError`."""
        return convert(self.with_defaults(value), self.type)

    def with_defaults(self, value: Value) -> Value:
        if not (self.defaults or self.parts):
            return value
        if isinstance(value.data, tuple):
            elements = [self._filled_part(*pair) for pair in enumerate(value.elements)]
            return _sequence_like(value.type, elements).marked(value.marks)
        if not isinstance(value.data, dict):
            return value
        entries = dict(value.entries)
        for name, default in self.defaults.items():
            given = entries.get(name)
            if given is None or given.is_null:
                entries[name] = default
            elif not (given.is_known or default.is_null or given.type is DYNAMIC):
                # Should it turn out null, the default takes its place.
                refinements = replace(given.data.refinements, not_null=True)
                refined = unknown(given.type, given, refinements=refinements)
                entries[name] = refined.marked(given.marks)
        entries = {name: self._filled_part(name, entry) for name, entry in entries.items()}
        return _mapping_like(value.type, entries).marked(value.marks)

    def _filled_part(self, key: str | int, value: Value) -> Value:
        part = self.parts.get(key) or self.parts.get(None)
        return part.with_defaults(value) if part else value


def _sequence_like(original: Type, elements: list[Value]) -> Value:
    if isinstance(original, ListType | SetType) and (alike := _alike(original.element, elements)):
        return list_of(*alike) if isinstance(original, ListType) else set_of(*alike)
    return tuple_of(elements)


def _mapping_like(original: Type, entries: dict[str, Value]) -> Value:
    if isinstance(original, MapType) and (alike := _alike(original.element, [*entries.values()])):
        return map_of(alike[0], dict(zip(entries, alike[1], strict=True)))
    return object_of(entries)


def _alike(fallback: Type, values: list[Value]) -> tuple[Type, list[Value]] | None:
    """The values in one type, if they still have one now that their defaults are in."""
    common = unify([value.type for value in values]) if values else fallback
    if common is None:
        return None
    try:
        converted = [convert(value, common) for value in values]
    except ConversionError:
        return None
    if any(value.type != converted[0].type for value in converted):
        return None
    return converted[0].type if converted else common, converted


def parse_type(expression: Expression) -> TypeConstraint:
    """The `type` of a variable, where a bare `list` or `map` has elements of any type."""
    if is_literal_string(expression):
        raise error(
            "Invalid quoted type constraints",
            "Write the type without quotes, as in string, list(string) or map(string).",
            expression.range,
        )
    if (keyword := as_keyword(expression)) in ("list", "map"):
        return TypeConstraint(_COLLECTIONS[keyword](DYNAMIC))
    return _constraint(as_native(expression))


def _constraint(node: Expression) -> TypeConstraint:
    if not isinstance(node, Call):
        keyword = as_keyword(node)
        if keyword in _PRIMITIVES:
            return TypeConstraint(_PRIMITIVES[keyword])
        raise _misused(keyword, node)
    argument = node.arguments[0] if len(node.arguments) == 1 else None
    if argument and node.name in _COLLECTIONS:
        element = _constraint(argument)
        return TypeConstraint(
            _COLLECTIONS[node.name](element.type), {}, _filling([(None, element)])
        )
    if argument and node.name == "tuple" and (listed := as_list(argument)) is not None:
        elements = [_constraint(element) for element in listed]
        of_type = TupleType(tuple(element.type for element in elements))
        return TypeConstraint(of_type, {}, _filling(enumerate(elements)))
    if argument and node.name == "object" and (pairs := as_mapping(argument)) is not None:
        return _object(pairs)
    raise _misused(node.name, node)


def _object(pairs: list[tuple[Expression, Expression]]) -> TypeConstraint:
    attributes: dict[str, TypeConstraint] = {}
    defaults: dict[str, Value] = {}
    optional = set()
    for key, node in pairs:
        name = as_keyword(key)
        if name is None:
            raise _invalid("An attribute's name must be a plain word, without quotes.", key)
        if name in attributes:
            raise _invalid(f'The attribute "{name}" is declared twice. Keep only one.', key)
        if not (isinstance(node, Call) and node.name == "optional"):
            attributes[name] = _constraint(node)
            continue
        if len(node.arguments) not in (1, 2):
            raise _invalid("Write optional(type) or optional(type, default).", node)
        optional.add(name)
        attributes[name] = _constraint(node.arguments[0])
        if len(node.arguments) == 2:
            defaults[name] = _default(node.arguments[1], attributes[name].type)
    types = {name: attribute.type for name, attribute in attributes.items()}
    return TypeConstraint(
        ObjectType(types, frozenset(optional)), defaults, _filling(attributes.items())
    )


def _default(node: Expression, of_type: Type) -> Value:
    try:
        return convert(evaluate(node), of_type)
    except ConversionError as failure:
        detail = f"The default does not fit the attribute's type: {failure}."
        raise error("Invalid default value for optional attribute", detail, node.range) from None


def _filling(parts: Iterable[tuple[_Place, TypeConstraint]]) -> dict[_Place, TypeConstraint]:
    return {key: part for key, part in parts if part.defaults or part.parts}


def _misused(name: str | None, node: Expression) -> DiagnosticError:
    if name in _FORMS:
        return _invalid(f"This type takes one argument, as in {_FORMS[name]}.", node)
    if name in _PRIMITIVES:
        return _invalid(f"Write {name} without parentheses.", node)
    if name == "optional":
        return _invalid("Only an attribute of an object type can be optional(...).", node)
    suggestion = did_you_mean(name or "", [*_PRIMITIVES, *_FORMS])
    return _invalid(
        "A type is string, number, bool or any, or is built with list, set, map, object or tuple, "
        f"all without quotes.{suggestion}",
        node,
    )


def _invalid(detail: str, node: Expression) -> DiagnosticError:
    return error("Invalid type specification", detail, node.range)
