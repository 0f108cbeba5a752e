"""`-generate-config-out`: writes the resource blocks that `import` blocks lack."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ordino.base.addresses import ROOT, Instance, ObjectAddress, quote
from ordino.base.diagnostics import SourceFile, error
from ordino.engine.changes import Plan, PlanMode, PlanOptions
from ordino.engine.lifecycle import decode_stored
from ordino.language.config import Import
from ordino.language.functions import Environment, library
from ordino.language.hcl import Function
from ordino.language.hcl.canonical_form import format_source
from ordino.language.schema import AttributeSchema, BlockSchema, Nesting
from ordino.language.values import STRING, Value, deep_marks, from_json, to_json
from ordino.operations.operation import Operation
from ordino.operations.plan.request import Request, make_plan
from ordino.operations.project import Project

_HEADING = "# __generated__ by Ordino\n# Review these blocks, and move them where they belong.\n"


def generate_configuration(operation: Operation, request: Request, name: str) -> bool:
    """Returns whether it wrote anything. The objects are fetched into blocks that start empty."""
    project = operation.project
    path = project.root.path(name)
    if path.exists():
        detail = f"{name} exists. Move it away, or name another file."
        raise error("Target generated file already exists", detail)
    if path.suffix != ".tf" or path.resolve().parent != project.root.directory.resolve():
        detail = "The plan reads the new blocks from it, so name a .tf file in this directory."
        raise error("Invalid -generate-config-out", detail)
    project.variable_arguments = request.variables
    if not (lacking := _lacking(project)):
        return False
    options = PlanOptions(mode=PlanMode.REFRESH_ONLY, refresh=False, adopt=dict.fromkeys(lacking))
    try:
        _write(path, "".join(_block(found, "") for found in lacking.values()))
        plan = make_plan(operation, replace(request, options=options)).plan
        project.diagnostics.raise_errors()
        blocks = [_block(found, _arguments(plan, at)) for at, found in lacking.items()]
        _write(path, "\n".join([_HEADING, *blocks]))
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return True


def _lacking(project: Project) -> dict[Instance, Import]:
    root, lacking = project.configuration().root_module, {}
    for found in root.imports:
        if found.block.module or found.block.resource in root.resources:
            continue
        if found.for_each or any(found.keys):
            detail = f"A block with count or for_each cannot be generated. Write {found.block}."
            raise error("Configuration for import target does not exist", detail, found.range)
        lacking[Instance(ROOT, found.block.resource)] = found
    return lacking


def _write(path: Path, text: str) -> None:
    try:
        path.write_text(format_source(SourceFile(path.name, text), len), encoding="utf-8")
    except OSError as problem:
        raise error("Failed to write generated file", f"{path}: {problem.strerror}.") from None


def _block(found: Import, arguments: str) -> str:
    resource = found.block.resource
    provider = ".".join(filter(None, (found.provider_name, found.provider_alias)))
    chosen = f"provider = {provider}\n" if provider else ""
    return f'resource "{resource.type}" "{resource.name}" {{\n{chosen}{arguments}}}\n'


def _arguments(plan: Plan, instance: Instance) -> str:
    stored, resource = plan.prior_state.objects[ObjectAddress(instance)], instance.resource
    schema = plan.schemas[stored.provider.source, resource.mode, resource.type]
    configuration = plan.configuration
    functions = library(
        Environment(configuration.root, configuration.dialect, plan.timestamp, applying=False)
    )
    attributes = dict(schema.block.attributes)
    if "id" in attributes and attributes["id"].computed:  # The old SDK calls it optional too.
        del attributes["id"]
    body = replace(schema.block, attributes=attributes)
    return "".join(_Writer(functions).body(body, decode_stored(stored, schema)))


class _Writer:
    def __init__(self, functions: Mapping[str, Function]) -> None:
        self._encode = functions["provider::terraform::encode_expr"]

    def body(self, schema: BlockSchema, value: Value) -> Iterator[str]:
        for name, attribute in sorted(schema.attributes.items()):
            if attribute.required or (attribute.optional and not attribute.deprecated):
                yield f"{name} = {self._value(attribute, value.entries[name])}\n"
        for name, nested in sorted(schema.blocks.items()):
            blocks = value.entries[name]
            if blocks.marks:
                yield f"# The {name} blocks are sensitive, and are left out.\n"
            elif not blocks.is_null:
                for label, block in _labelled(nested.nesting, blocks):
                    yield f"{name}{label} {{\n{''.join(self.body(nested.block, block))}}}\n"

    def _value(self, schema: AttributeSchema, value: Value) -> str:
        if value.marks or (deep_marks(value) and not schema.nested):
            return "null # sensitive"
        # The old SDK gives an empty string for what was never set.
        if value.is_null or (value.data == "" and schema.optional):
            return "null"
        if schema.nested:
            nesting, inner = schema.nested.nesting, schema.nested.block
            parts = [
                f"{label and f'{label} = '}{{\n{''.join(self.body(inner, each))}}}"
                for label, each in _labelled(nesting, value)
            ]
            listed = "".join(f"{part},\n" for part in parts)
            brackets = "{}" if nesting is Nesting.MAP else "[]"
            return (
                parts[0] if nesting is Nesting.SINGLE else f"{brackets[0]}\n{listed}{brackets[1]}"
            )
        if value.type is STRING and value.data.startswith(("{", "[")):
            with suppress(ValueError):
                document = from_json(value.data.encode())
                # Otherwise jsonencode would give other text, and the plan a change.
                if to_json(document, document.type).decode() == value.data:
                    return f"jsonencode({self._encode.call([document]).data})"
        return str(self._encode.call([value]).data)


def _labelled(nesting: Nesting, value: Value) -> list[tuple[str, Value]]:
    if nesting is Nesting.MAP:
        return [(f" {quote(key)}", each) for key, each in sorted(value.entries.items())]
    is_single = nesting in (Nesting.SINGLE, Nesting.GROUP)
    return [("", each) for each in ([value] if is_single else value.elements)]
