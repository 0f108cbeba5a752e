"""Fills in an object's computed attributes without its provider.

Each takes the value that the test gives, or else a made-up one: 0, false, an empty collection, or
eight random characters. What is given for a nested block serves every block of that kind:

    configured   { name = "a", id = null, rule = [{ port = 80, id = null }] }
    given        { rule = { id = "r" } }
    result       { name = "a", id = "k3x9q0zt", rule = [{ port = 80, id = "r" }] }
"""

import random
import string as characters
from collections.abc import Callable, Iterator, Mapping

from msgspec import Struct

from ordino.engine.lifecycle.parts import (
    ONE_OBJECT,
    has_parts,
    nested_in,
    parts,
    rebuilt,
    replacing,
)
from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema
from ordino.language.values import (
    BOOL,
    FALSE,
    NUMBER,
    STRING,
    ConversionError,
    ListType,
    MapType,
    ObjectType,
    Path,
    SetType,
    Type,
    Value,
    convert,
    null,
    number,
    object_of,
    path_text,
    string,
    tuple_of,
    unknown,
)

Given = Mapping[str, Value]
_ALPHABET = characters.ascii_lowercase + characters.digits


class MockError(Exception):
    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(f"The mocked value for {path_text(path).removeprefix('.')} {reason}.")


class Filler(Struct, frozen=True, kw_only=True):
    is_open: Callable[[AttributeSchema, Value], bool]
    """Whether a computed attribute with this value has yet to be filled."""
    seed: str | None
    """The same one makes up the same strings. Without one, all is left unknown."""
    is_strict: bool = False
    """Whether a given value must be whole, or has its objects completed."""

    def fill(self, schema: BlockSchema, value: Value, given: Given, path: Path = ()) -> Value:
        if not has_parts(value):
            return value
        new = {}
        for name, attribute in schema.attributes.items():
            if attribute.computed and self.is_open(attribute, value.entries[name]):
                new[name] = self._attribute(attribute, given.get(name), (*path, name))
        for name, nested in nested_in(schema).items():
            if name not in new and has_parts(value.entries[name]):
                inner = given.get(name)
                new[name] = self._nested(nested, value.entries[name], inner, (*path, name))
        return replacing(value, new)

    def _nested(self, nested: NestedSchema, value: Value, given: Value | None, path: Path) -> Value:
        def one(each: Value) -> Value:
            filled = self.fill(nested.block, each, _entries(given), path)
            if given and filled != each and not isinstance(given.data, dict):
                raise MockError(path, "must be one object, which serves each of these blocks")
            return filled

        if nested.nesting in ONE_OBJECT:
            return one(value)
        return replacing(value, {key: one(each) for key, each in parts(value).items()})

    def _attribute(self, attribute: AttributeSchema, given: Value | None, path: Path) -> Value:
        if self.seed is None:
            return unknown(attribute.type)
        if given is None:
            return self._made_up(attribute.type, path)
        if attribute.nested and attribute.nested.nesting not in ONE_OBJECT and not self.is_strict:
            if not isinstance(given.type, ObjectType):
                raise MockError(path, "must be one object, which serves each of its elements")
            return self._made_up(attribute.type, path)
        try:
            whole = given if self.is_strict else self._completed(given, attribute.type, path)
            return convert(whole, attribute.type)
        except ConversionError as failure:
            raise MockError(path, f"has the wrong type: {failure}") from None

    def _completed(self, given: Value, wanted: Type, path: Path) -> Value:
        if isinstance(wanted, ObjectType) and isinstance(given.data, dict):
            return object_of(
                {
                    name: self._completed(given.entries[name], kind, (*path, name))
                    if name in given.entries
                    else self._made_up(kind, (*path, name))
                    for name, kind in wanted.attributes.items()
                }
            )
        if isinstance(wanted, ListType | SetType | MapType) and has_parts(given):
            new = {
                key: self._completed(each, wanted.element, (*path, key))
                for key, each in parts(given).items()
            }
            return object_of(new) if isinstance(given.data, dict) else tuple_of([*new.values()])
        return given

    def _made_up(self, kind: Type, path: Path) -> Value:
        match kind:
            case ObjectType(attributes):
                made = {n: self._made_up(each, (*path, n)) for n, each in attributes.items()}
                return rebuilt(null(kind), made)
            case ListType() | SetType():
                return Value(kind, ())
            case MapType():
                return Value(kind, {})
        if kind is STRING:
            return string("".join(random.Random(f"{self.seed}{path}").choices(_ALPHABET, k=8)))
        return number(0) if kind is NUMBER else FALSE if kind is BOOL else null(kind)


def idle_values(
    schema: BlockSchema, config: Value, given: Given, path: Path = ()
) -> Iterator[MockError]:
    """The given values that could have no effect on an object with this configuration."""
    for name, value in given.items():
        at = (*path, name)
        if attribute := schema.attributes.get(name):
            if not attribute.computed:
                yield MockError(at, "is for an attribute that the provider does not compute")
            elif attribute.optional and not config.entries[name].is_null:
                yield MockError(at, "is for an attribute that the configuration sets")
        elif (nested := schema.blocks.get(name)) is None:
            yield MockError(at, "is for an attribute that this type does not have")
        elif not isinstance(value.type, ObjectType):
            yield MockError(at, "must be one object, which serves each of these blocks")
        elif not parts(blocks := config.entries[name]):
            yield MockError(at, "is for a block that the configuration does not have")
        else:
            for each in [blocks] if nested.nesting in ONE_OBJECT else parts(blocks).values():
                if has_parts(each):
                    yield from idle_values(nested.block, each, value.entries, at)


def _entries(given: Value | None) -> Given:
    return given.entries if given and isinstance(given.data, dict) else {}
