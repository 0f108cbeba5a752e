"""`-show-sensitive`: copies in which nothing is sensitive, to be printed and then dropped.

So no renderer has a mode in which it shows secrets, and hazards and explanations never do.
"""

from collections.abc import Mapping
from typing import TypeVar

from msgspec.structs import replace

from ordino.base.addresses import ObjectAddress
from ordino.engine.changes import Change, OutputChange, Plan, Schemas
from ordino.external.state import State, StoredOutput
from ordino.language.schema import BlockSchema, NestedSchema, ResourceSchema
from ordino.language.values import Value, unmark_deep

_Change = TypeVar("_Change", Change, OutputChange)


def revealed_plan(plan: Plan) -> Plan:
    return replace(
        plan,
        changes=tuple(map(_change, plan.changes)),
        drift=tuple(map(_change, plan.drift)),
        outputs=tuple(map(_change, plan.outputs)),
        schemas={key: revealed_schema(schema) for key, schema in plan.schemas.items()},
    )


def revealed_state(
    state: State, values: Mapping[ObjectAddress, Value], schemas: Schemas
) -> tuple[State, Mapping[ObjectAddress, Value], Schemas]:
    return (
        replace(state, outputs=revealed_outputs(state.outputs)),
        {address: unmark_deep(value) for address, value in values.items()},
        {key: revealed_schema(schema) for key, schema in schemas.items()},
    )


def revealed_outputs(outputs: Mapping[str, StoredOutput]) -> dict[str, StoredOutput]:
    return {
        name: replace(output, value=unmark_deep(output.value), sensitive=False)
        for name, output in outputs.items()
    }


def revealed_schema(schema: ResourceSchema) -> ResourceSchema:
    return replace(schema, block=_block(schema.block))


def _change(change: _Change) -> _Change:
    return replace(change, before=unmark_deep(change.before), after=unmark_deep(change.after))


def _block(block: BlockSchema) -> BlockSchema:
    attributes = {
        name: replace(each, sensitive=False, nested=each.nested and _nested(each.nested))
        for name, each in block.attributes.items()
    }
    return BlockSchema(attributes, {name: _nested(each) for name, each in block.blocks.items()})


def _nested(nested: NestedSchema) -> NestedSchema:
    return NestedSchema(nested.nesting, _block(nested.block))
