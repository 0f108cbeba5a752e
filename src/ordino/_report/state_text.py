"""A state and its objects, as `show` and `state show` print them."""

from collections.abc import Mapping

from ordino._addresses import ObjectAddress
from ordino._changes import Schemas
from ordino._report.diff import compare, compare_block
from ordino._report.layout import Layout, attribute_name
from ordino._report.outline import Secret, outline
from ordino._report.plan_text import resource_header
from ordino._report.style import Style
from ordino._schema import ResourceSchema
from ordino._state import State, StoredObject
from ordino._values import Value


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
