"""Which instances the `import` blocks name, and the objects that they are to adopt."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import partial

from ordino.base.addresses import ROOT, BlockAddress, Instance, Key, ModuleInstance
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Range, error
from ordino.engine.changes import Importing, PlanMode, PlanOptions
from ordino.engine.scope import Scope
from ordino.language.config import Configuration, Import
from ordino.language.hcl import Context, Expression, evaluate
from ordino.language.schema import ResourceSchema
from ordino.language.values import (
    CONCEALED,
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
    deep_marks,
    is_wholly_known,
    items,
    numbers,
    object_of,
)

Wanted = Callable[[ResourceSchema], Importing]
"""Put off, since an import whose object is in the state already must not be able to fail."""

_NO_TARGET = "Configuration for import target does not exist"


def check_targets(
    configuration: Configuration, diagnostics: Diagnostics, *, may_generate: bool = False
) -> None:
    for found in configuration.root_module.imports:
        can_generate = not (found.block.module or found.for_each or any(found.keys))
        if configuration.block(found.block) is None and not (may_generate and can_generate):
            detail = f"There is no resource block for {found.block}. Write one"
            if can_generate:
                detail += ", or have it written by `ordino plan -generate-config-out=FILE`"
            diagnostics.add(Diagnostic(_NO_TARGET, f"{detail}.", found.range))


class Imports:
    def __init__(self, scope: Scope, options: PlanOptions) -> None:
        self._scope = scope
        self._by_id = {at: id for at, id in options.adopt.items() if id is not None}
        self._blocks: dict[BlockAddress, list[Import]] = defaultdict(list)
        if options.mode is PlanMode.NORMAL or None in options.adopt.values():
            for found in scope.configuration.root_module.imports:
                self._blocks[found.block].append(found)

    def into(self, block: BlockAddress, declared: Collection[Instance]) -> dict[Instance, Wanted]:
        wanted: dict[Instance, Wanted] = {}
        places: dict[Instance, Range] = {}
        for instance, id in self._by_id.items():
            if instance.block == block:
                wanted[instance] = partial(_by_id, id)
        for found in self._blocks.get(block, ()):
            for context in self._contexts(found):
                instance = _destination(found, context)
                if instance in places:
                    detail = f"{instance} is already imported at {places[instance]}. Keep one."
                    raise error("Duplicate import configuration", detail, found.range)
                wanted[instance], places[instance] = partial(_by_block, found, context), found.range
        for instance in wanted.keys() - declared if wanted else ():
            detail = (
                f"The configuration has no instance {instance}. Check the keys in the address "
                "against count and for_each."
            )
            raise error(_NO_TARGET, detail, places.get(instance))
        return wanted

    def _contexts(self, found: Import) -> Iterator[Context]:
        context = self._scope.context(ROOT)
        if found.for_each is None:
            yield context
            return
        collection = _settled(found.for_each, context, "for_each")
        if not isinstance(collection.type, MapType | ObjectType | SetType | ListType | TupleType):
            raise _invalid(found.for_each, "for_each", "it must be a map, a set or a list")
        for key, value in items(collection):
            yield context.child({"each": object_of({"key": key, "value": value})})


def _destination(found: Import, context: Context) -> Instance:
    *of_calls, key = (_key(written, context) if written else None for written in found.keys)
    module = ModuleInstance(tuple(zip(found.block.module, of_calls, strict=True)))
    return Instance(module, found.block.resource, key)


def _key(expression: Expression, context: Context) -> Key:
    value = _settled(expression, context, "to")
    if value.type is STRING:
        return str(value.data)
    if value.type is not NUMBER or (index := numbers.as_int(value.data)) is None:
        raise _invalid(expression, "to", "a key is a string or a whole number")
    return index


def _by_id(id: str, schema: ResourceSchema) -> Importing:
    return Importing(id)


def _by_block(found: Import, context: Context, schema: ResourceSchema) -> Importing:
    expression, argument = found.expression, found.argument
    wanted: Type = STRING
    if argument == "identity":
        if schema.identity is None:
            why = f"{found.block.resource.type} has no identity, so it is imported by its id"
            raise _invalid(expression, argument, why)
        attributes = schema.identity.block.attributes
        optional = frozenset(name for name, each in attributes.items() if not each.required)
        wanted = ObjectType(schema.identity.block.type.attributes, optional)
    try:
        value = convert(_settled(expression, context, argument), wanted)
    except ConversionError as problem:
        raise _invalid(expression, argument, str(problem)) from None
    if value.data == "":
        raise _invalid(expression, argument, "it is empty")
    return Importing(value.data) if argument == "id" else Importing(identity=value)


def _settled(expression: Expression, context: Context, argument: str) -> Value:
    value = evaluate(expression, context)
    if value.is_null:
        raise _invalid(expression, argument, "it is null")
    # The elements of a for_each may hold anything, so long as the import does not use it.
    is_shallow = argument == "for_each" and not isinstance(value.type, SetType)
    if (value.marks if is_shallow else deep_marks(value)) & ~CONCEALED:
        why = "it is sensitive or ephemeral, and a plan has to show and keep it"
        raise _invalid(expression, argument, why)
    if not (value.is_known if is_shallow else is_wholly_known(value)):
        why = "it is known only after apply, and an import is done while planning"
        raise _invalid(expression, argument, why)
    return value


def _invalid(expression: Expression, argument: str, why: str) -> DiagnosticError:
    detail = f'The value in "{argument}" is unsuitable: {why}.'
    return error(f"Invalid import {argument} argument", detail, expression.range)
