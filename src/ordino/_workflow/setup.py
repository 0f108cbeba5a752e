"""The operations that change no object: init, validate, and reading the state with its types."""

import asyncio
from collections.abc import Callable, Iterable, Sequence

from ordino._addresses import Mode, ObjectAddress, ProviderSource
from ordino._changes import Schemas
from ordino._diagnostics import error
from ordino._download import Progress
from ordino._folder import LOCK_FILE
from ordino._lifecycle import decode_stored
from ordino._lockfile import check_locked
from ordino._plan import validate as validate_configuration
from ordino._providers import install
from ordino._schema import ResourceSchema
from ordino._state import State
from ordino._values import Value
from ordino._workflow.dependencies import get_modules
from ordino._workflow.project import Project


def init(
    project: Project,
    *,
    plugin_dirs: Sequence[str],
    upgrade: bool,
    with_backend: bool,
    with_modules: bool,
    readonly: bool,
    say: Callable[[str], None],
    progress: Progress,
) -> bool:
    """Returns whether there is any configuration."""
    state = project.backend.read() if with_backend else None
    if with_modules:
        configuration = get_modules(project, state, upgrade=upgrade, say=say, progress=progress)
    else:
        configuration = project.configuration(state, as_module=True)
    for source in project.overrides:
        say(f"- Not installing {source}, which has a development override")
    install(
        project.requirements(configuration, state),
        data_directory=project.data_directory,
        lock_file=LOCK_FILE,
        plugin_dirs=plugin_dirs,
        dialect=project.dialect,
        upgrade=upgrade,
        readonly=readonly,
        say=say,
        progress=progress,
        warnings=project.diagnostics,
    )
    return bool(configuration.files)


def validate(project: Project) -> None:
    configuration = project.configuration(as_module=True)
    check_locked(project.requirements(configuration), LOCK_FILE, project.overrides)

    async def check() -> None:
        async with project.providers() as providers:
            await validate_configuration(configuration, providers, project.diagnostics)

    asyncio.run(check())


def typed_objects(
    project: Project, state: State, addresses: Iterable[ObjectAddress]
) -> tuple[dict[ObjectAddress, Value], Schemas]:
    values: dict[ObjectAddress, Value] = {}
    schemas: dict[tuple[ProviderSource, Mode, str], ResourceSchema] = {}

    async def decode() -> None:
        async with project.providers() as providers:
            for address in addresses:
                stored, resource = state.objects[address], address.instance.resource
                source = stored.provider.source
                schema = (await providers.schema(source)).resource(resource.mode, resource.type)
                if schema is None:
                    detail = f"The installed version of {source} does not know {address}."
                    raise error("Unknown resource type", detail)
                schemas[source, resource.mode, resource.type] = schema
                values[address] = decode_stored(stored, schema)

    asyncio.run(decode())
    return values, schemas
