"""A state and its objects, as `show` and `state show` print them."""

from collections.abc import Mapping

from ordino.base.addresses import ObjectAddress
from ordino.engine.changes import Schemas
from ordino.external.state import State, StoredObject
from ordino.language.schema import ResourceSchema
from ordino.language.values import Value
from ordino.output.compatible.diff import compare, compare_block
from ordino.output.compatible.layout import Layout, attribute_name
from ordino.output.compatible.outline import Secret, outline
from ordino.output.compatible.plan_text import resource_header
from ordino.output.style import Style


def stored_schema(address: ObjectAddress, stored: StoredObject, schemas: Schemas) -> ResourceSchema:
    resource = address.instance.resource
    return schemas[stored.provider.source, resource.mode, resource.type]


def render_object(
    address: ObjectAddress, stored: StoredObject, value: Value, schema: ResourceSchema, style: Style
) -> str:
    note = " (tainted)" if stored.tainted else ""
    if address.deposed:
        note = f" (deposed object {address.deposed})"
    shown = outline(value)
    body = Layout(style, symbols=False).text(compare_block(shown, shown, schema.block), whole=True)
    return f"# {address.instance}:{note}\n{resource_header(address.instance.resource)} {body}"


def render_state(
    state: State, values: Mapping[ObjectAddress, Value], schemas: Schemas, style: Style
) -> str:
    paragraphs = []
    for address in sorted(state.objects, key=ObjectAddress.sort_key):
        stored = state.objects[address]
        schema = stored_schema(address, stored, schemas)
        paragraphs.append(render_object(address, stored, values[address], schema, style))
    layout = Layout(style, symbols=False)
    outputs = []
    for name, output in sorted(state.outputs.items()):
        shown = Secret(None) if output.sensitive else outline(output.value)
        text = layout.text(compare(shown, shown, output.value.type), whole=True)
        outputs.append(f"{attribute_name(name)} = {text}")
    if outputs:
        paragraphs += ["\nOutputs:", "\n".join(outputs)]
    return "\n\n".join(paragraphs) or "The state file is empty. No resources are represented."
