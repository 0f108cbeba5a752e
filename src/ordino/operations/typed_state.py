"""A state's objects as values, which takes their providers' schemas."""

import asyncio
from collections.abc import Iterable

from ordino.base.addresses import Mode, ObjectAddress, ProviderSource
from ordino.base.diagnostics import error
from ordino.engine.changes import Schemas
from ordino.engine.lifecycle import decode_stored
from ordino.external.state import State
from ordino.language.schema import ResourceSchema
from ordino.language.values import Value
from ordino.operations.project import Project

TypeKey = tuple[ProviderSource, Mode, str]


def schemas_of(project: Project, types: Iterable[TypeKey]) -> Schemas:
    schemas: dict[TypeKey, ResourceSchema] = {}

    async def read() -> None:
        async with project.providers() as providers:
            for source, mode, name in types:
                if (schema := (await providers.schema(source)).resource(mode, name)) is None:
                    detail = f"The installed version of {source} does not know the type {name}."
                    raise error("Unknown resource type", detail)
                schemas[source, mode, name] = schema

    asyncio.run(read())
    return schemas


def typed_objects(
    project: Project, state: State, addresses: Iterable[ObjectAddress]
) -> tuple[dict[ObjectAddress, Value], Schemas]:
    types = {
        at: (
            state.objects[at].provider.source,
            at.instance.resource.mode,
            at.instance.resource.type,
        )
        for at in addresses
    }
    schemas = schemas_of(project, types.values())
    values = {at: decode_stored(state.objects[at], schemas[key]) for at, key in types.items()}
    return values, schemas
