"""The `configuration` of a plan's JSON: each expression's constant value or its references."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from ordino.base.addresses import (
    BlockAddress,
    Mode,
    ModulePath,
    ProviderAddress,
    key_text,
    path_text,
    quote,
)
from ordino.base.diagnostics import DiagnosticError
from ordino.base.versions import canonical
from ordino.engine.changes import Schemas
from ordino.language.config import (
    Configuration,
    ModuleCall,
    Output,
    Reference,
    Repetition,
    ResourceBlock,
    Variable,
)
from ordino.language.hcl import Attr, Body, Expression, Traversal, evaluate, traversals
from ordino.language.schema import BlockSchema, Nesting
from ordino.language.values import (
    DYNAMIC,
    STRING,
    ConversionError,
    ListType,
    ObjectType,
    SetType,
    Type,
    convert,
    type_to_json,
)
from ordino.output.json_values import Json, document, filled, known_part

_NO_SCHEMA = BlockSchema()


def configuration_json(configuration: Configuration, schemas: Schemas) -> bytes:
    """`show -config -json`"""
    return document(describe_configuration(configuration, schemas))


def describe_configuration(configuration: Configuration, schemas: Schemas) -> Json:
    names = _provider_names(configuration)
    keys = {address: _provider_key(address, name) for address, name in names.items()}
    modules: dict[ModulePath, Json] = {}
    for path, module in reversed(list(configuration.modules.items())):
        resources = []
        for block in sorted(module.resources.values(), key=_listing_order):
            resource = block.resource
            if resource.mode is Mode.EPHEMERAL and not configuration.dialect.plans_ephemerals:
                continue
            provider = configuration.provider_of[BlockAddress(path, resource)]
            schema = schemas.get((provider.source, resource.mode, resource.type))
            described = _resource(block, keys[provider], schema.block if schema else _NO_SCHEMA)
            resources.append(described | {"schema_version": schema.version if schema else 0})
        modules[path] = filled(
            outputs={name: _output(output) for name, output in sorted(module.outputs.items())},
            resources=resources,
            module_calls={
                name: _call(call, modules[*path, name])
                for name, call in sorted(module.calls.items())
            },
            variables={name: _variable(v) for name, v in sorted(module.variables.items())},
        )
    providers = {
        keys[address]: _provider(configuration, address, names[address])
        for address in sorted(keys, key=keys.__getitem__)
    }
    return filled(provider_config=providers) | {"root_module": modules[()]}


def _listing_order(block: ResourceBlock) -> tuple[bool, str]:
    return block.resource.mode is not Mode.MANAGED, str(block.resource)


def _provider_names(configuration: Configuration) -> dict[ProviderAddress, str]:
    """The local name of each provider configuration."""
    names = {address: address.source.type for address in configuration.providers}
    for address, provider in configuration.provider_of.items():
        if address.module == provider.module and (block := configuration.block(address)):
            names[provider] = block.provider_name
    return names | {at: block.name for at, block in configuration.providers.items() if block}


def _provider_key(address: ProviderAddress, name: str) -> str:
    key = f"{name}.{address.alias}" if address.alias else name
    return f"{path_text(address.module)}:{key}" if address.module else key


def _provider(configuration: Configuration, address: ProviderAddress, name: str) -> Json:
    block = configuration.providers.get(address)
    requirements = configuration.requirements.get(address.source, ())
    return filled(
        name=name,
        full_name=str(address.source),
        alias=address.alias,
        version_constraint=canonical([required.constraint for required in requirements]),
        module_address=path_text(address.module),
        expressions=block and _body(block.body, _NO_SCHEMA),
    )


def _resource(block: ResourceBlock, provider_key: str, schema: BlockSchema) -> Json:
    resource = block.resource
    return filled(
        address=str(resource),
        mode=resource.mode,
        type=resource.type,
        name=resource.name,
        provider_config_key=provider_key,
        provisioners=[
            filled(type=provisioner.type, expressions=_body(provisioner.body, _NO_SCHEMA))
            for provisioner in block.provisioners
        ],
        expressions=_body(block.body, schema),
        **_repetition(block.repetition),
        depends_on=_depends_on(block.references),
    )


def _call(call: ModuleCall, module: Json) -> Json:
    arguments = {name: _expression(a.expression) for name, a in sorted(call.arguments.items())}
    return {
        **filled(
            source=call.source,
            version_constraint=call.version and call.version.constraint,
            expressions=arguments,
            **_repetition(call.repetition),
        ),
        "module": module,
        **filled(depends_on=_depends_on(call.references)),
    }


def _output(output: Output) -> Json:
    return {
        **filled(sensitive=output.sensitive),
        "expression": _expression(output.expression),
        **filled(depends_on=_depends_on(output.references), description=output.description),
    }


def _variable(variable: Variable) -> Json:
    declared = variable.type.type if variable.type else DYNAMIC
    return {
        **({} if declared is DYNAMIC else {"type": type_to_json(declared)}),
        **({} if variable.default is None else {"default": known_part(variable.default)}),
        **filled(
            description=variable.description,
            required=variable.default is None,
            sensitive=variable.sensitive,
        ),
    }


def _repetition(repetition: Repetition | None) -> Json:
    if repetition is None or not repetition.has_keys:
        return {}
    return {f"{repetition.argument}_expression": _expression(repetition.expression)}


def _depends_on(references: Iterable[Reference]) -> list[str]:
    return [
        f"{reference.target}{key_text(reference.key)}" + "".join(f".{s}" for s in reference.rest)
        for reference in references
        if reference.argument == "depends_on"
    ]


def _body(body: Body, schema: BlockSchema) -> Json:
    """The schema tells blocks from attributes in JSON syntax. `dynamic` blocks are left out."""
    labels = {n: ["key"] if s.nesting is Nesting.MAP else [] for n, s in schema.blocks.items()}
    declared, rest = body.partial((), {**labels, "dynamic": ["type"]})
    content = rest.unchecked()
    described: Json = {name: _expression(a.expression) for name, a in content.attributes.items()}
    attributes_as_blocks: dict[str, list[Body]] = {}
    for block in [*declared.blocks, *content.blocks]:
        if block.type == "dynamic":
            continue
        if block.type in schema.attributes:
            attributes_as_blocks.setdefault(block.type, []).append(block.body)
            continue
        nested = schema.blocks.get(block.type)
        inner = _body(block.body, nested.block if nested else _NO_SCHEMA)
        if nested is None or nested.nesting in (Nesting.LIST, Nesting.SET):
            described.setdefault(block.type, []).append(inner)
        elif nested.nesting is Nesting.MAP:
            described.setdefault(block.type, {})[block.labels[0]] = inner
        else:
            described[block.type] = inner
    for name, bodies in attributes_as_blocks.items():
        described[name] = _blocks_as_expression(bodies, schema.attributes[name].type)
    return dict(sorted(described.items()))


def _expression(expression: Expression) -> Json:
    if references := _references(expression):
        return {"references": references}
    # Without a scope, anything that calls a function fails: it is not a constant.
    with suppress(DiagnosticError):
        return {"constant_value": known_part(evaluate(expression))}
    return {}


def _blocks_as_expression(bodies: list[Body], declared: Type) -> Json:
    """For an attribute that is a list of objects, and was written as blocks."""
    references = [name for body in bodies for e in _expressions_in(body) for name in _references(e)]
    if references:
        return {"references": references}
    with suppress(DiagnosticError, ConversionError):
        return {"constant_value": _constant_blocks(bodies, declared)}
    return {}


def _expressions_in(body: Body) -> Iterator[Expression]:
    content = body.unchecked()
    yield from (attribute.expression for attribute in content.attributes.values())
    for block in content.blocks:
        yield from _expressions_in(block.body)


def _constant_blocks(bodies: list[Body], declared: Type) -> list[Json]:
    element = declared.element if isinstance(declared, ListType | SetType) else None
    types = element.attributes if isinstance(element, ObjectType) else {}
    objects = []
    for body in bodies:
        content = body.unchecked()
        fields: Json = dict.fromkeys(sorted(types))
        for name, attribute in content.attributes.items():
            fields[name] = known_part(
                convert(evaluate(attribute.expression), types.get(name, DYNAMIC))
            )
        for name in {block.type for block in content.blocks} & types.keys():
            nested = [block.body for block in content.blocks if block.type == name]
            fields[name] = _constant_blocks(nested, types[name])
        objects.append(fields)
    return objects


def _references(expression: Expression) -> list[str]:
    return [name for traversal in traversals(expression) for name in _prefixes(traversal)]


def _prefixes(traversal: Traversal) -> list[str]:
    """`a.b[0].c`, `a.b[0]`, `a.b`: from the whole traversal down to what it refers to."""
    names = [traversal.root]
    for step in traversal.steps:
        if isinstance(step, Attr):
            names.append(f"{names[-1]}.{step.name}")
        else:
            key = convert(step.key, STRING).data
            names.append(f"{names[-1]}[{quote(key) if step.key.type is STRING else key}]")
    shortest = {"self": 0, "data": 2, "ephemeral": 2}.get(traversal.root, 1)
    if traversal.root == "module" and names[3:] and not isinstance(traversal.steps[1], Attr):
        shortest = 2  # Terraform and OpenTofu stop at the instance whose output it is.
    return names[shortest:][::-1]
