"""What `show` prints other than a state or our own plan. Each needs the providers' schemas."""

from msgspec.structs import replace

from ordino.base.diagnostics import error
from ordino.engine.changes import Change, Plan, Schemas
from ordino.engine.foreign import read_foreign
from ordino.engine.lifecycle.marks import restore, split
from ordino.language.config import Configuration
from ordino.language.values import ConversionError, Value, convert, null
from ordino.operations.project import Project
from ordino.operations.typed_state import TypeKey, schemas_of


def typed_configuration(project: Project) -> tuple[Configuration, Schemas]:
    configuration = project.configuration(as_module=True)
    project.check_locked(project.requirements(configuration))
    return configuration, schemas_of(project, _declared_types(configuration))


def typed_foreign_plan(project: Project, data: bytes, name: str) -> Plan:
    """Another tool's plan does not hold its schemas, so its providers must be installed."""
    foreign = read_foreign(project.root, data, name)
    for notice in foreign.notices:
        project.diagnostics.warn("The plan is shown in part", notice)
    plan = foreign.plan
    used = [(change.provider, change.address) for change in (*plan.changes, *plan.drift)]
    used += [(stored.provider, at.instance) for at, stored in plan.prior_state.objects.items()]
    types = {(provider.source, at.resource.mode, at.resource.type) for provider, at in used}
    schemas = schemas_of(project, types | _declared_types(plan.configuration))
    return replace(
        plan,
        schemas=schemas,
        changes=tuple(_typed(change, schemas) for change in plan.changes),
        drift=tuple(_typed(change, schemas) for change in plan.drift),
    )


def _declared_types(configuration: Configuration) -> set[TypeKey]:
    used = configuration.provider_of.items()
    return {(provider.source, at.resource.mode, at.resource.type) for at, provider in used}


def _typed(change: Change, schemas: Schemas) -> Change:
    resource = change.address.resource
    schema = schemas[change.provider.source, resource.mode, resource.type].block

    def typed(value: Value) -> Value:
        if value.is_null:
            return null(schema.type)
        bare, marks = split(value)
        try:
            return restore(schema, convert(bare, schema.type), marks)
        except ConversionError:
            detail = (
                f"{change.address} was planned with another version of {change.provider.source}"
                " than is installed. Install that one, or make a new plan."
            )
            raise error("Failed to read the plan", detail) from None

    return replace(change, before=typed(change.before), after=typed(change.after))
