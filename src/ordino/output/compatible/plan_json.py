"""`show -json` of a plan."""

from collections.abc import Iterator

from msgspec import Raw

from ordino.base.addresses import ModuleInstance
from ordino.engine.changes import Action, Change, OutputChange, Plan, PlanMode
from ordino.engine.estate import shown_plans
from ordino.language.values import Value, is_wholly_known
from ordino.output.compatible.configuration_json import describe_configuration
from ordino.output.compatible.outputs import output_entry
from ordino.output.compatible.state_json import (
    describe_checks,
    describe_instance,
    describe_state,
    module_tree,
)
from ordino.output.compatible.state_text import stored_schema
from ordino.output.compatible.summary import listed
from ordino.output.json_values import (
    Json,
    address_json,
    document,
    filled,
    known_part,
    sensitive_mask,
    unknown_mask,
)


def plan_json(plan: Plan, **additions: object) -> bytes:
    if plan.parts:
        roots = {root: Raw(plan_json(part)) for root, part in shown_plans(plan).items()}
        return document({"format_version": "1.0", "roots": roots, **additions})
    changes = [(change, _resource_change(change)) for change in listed(plan.changes)]
    outputs = sorted(plan.outputs, key=lambda output: output.name)
    planned_outputs = {o.name: _planned_output(o) for o in outputs if o.action is not Action.DELETE}
    planned = sorted(_planned_resources(plan, changes), key=lambda pair: pair[1]["address"])
    relevant = sorted(plan.relevant_attributes, key=lambda pair: (str(pair[0]), str(pair[1])))
    options, declared = plan.options, plan.configuration.root_module.variables
    variables = {n: v.default for n, v in declared.items() if v.ephemeral and v.default}
    variables |= plan.lasting_variables
    described = filled(
        format_version="1.2",
        terraform_version=plan.configuration.dialect.version,
        variables={name: {"value": known_part(v)} for name, v in sorted(variables.items())},
        planned_values=filled(outputs=planned_outputs) | {"root_module": module_tree(planned)},
        resource_drift=[_resource_change(change) for change in reported_drift(plan)],
        resource_changes=[entry for _, entry in changes],
        output_changes={output.name: _output_change(output) for output in outputs},
        prior_state=_prior_state(plan),
        configuration=describe_configuration(plan.configuration, plan.schemas),
        relevant_attributes=[{"resource": str(at), "attribute": path} for at, path in relevant],
        checks=describe_checks(plan.prior_state.check_results),
        timestamp=plan.timestamp,
        at_risk=describe_at_risk(plan),
    )
    partial = options.targets or options.excludes or plan.unknown_keys or plan.unplanned
    described["applyable"] = plan.has_changes and not plan.errored
    described["complete"] = not partial and not plan.errored
    described["errored"] = plan.errored
    return document(described | additions)


def describe_at_risk(plan: Plan) -> list[Json]:
    return [{**address_json(at.instance), "deposed": at.deposed} for at in plan.at_risk]


def reported_drift(plan: Plan) -> list[Change]:
    """A mere move counts as drift only where no change will report it."""
    refresh_only = plan.options.mode is PlanMode.REFRESH_ONLY
    return [c for c in listed(plan.drift) if refresh_only or c.action is not Action.NO_OP]


def _prior_state(plan: Plan) -> Json | None:
    # Imported here so that printing a diagnostic does not load the providers' machinery.
    from ordino.engine.lifecycle import decode_stored

    state = plan.prior_state
    if not state.objects and not state.outputs:
        return None
    values = {
        address: decode_stored(stored, stored_schema(address, stored, plan.schemas))
        for address, stored in state.objects.items()
    }
    dialect = plan.configuration.dialect
    described = describe_state(state, values, plan.schemas, dialect)
    return described | {"terraform_version": dialect.version}


def _sides(actions: list[Action], before: Value, after: Value, unknown_if_none: object) -> Json:
    return {
        "actions": actions,
        "before": known_part(before),
        **({"after": known_part(after)} if after.is_known else {}),
        "after_unknown": unknown_if_none if is_wholly_known(after) else unknown_mask(after),
    }


def _identity(identity: Value | None) -> object:
    return identity and known_part(identity)


def describe_import(change: Change) -> Json | None:
    found = change.importing
    return filled(id=found.id, identity=_identity(found.identity)) if found else None


def _resource_change(change: Change) -> Json:
    actions = [change.action]
    if change.action is Action.REPLACE:
        actions = [Action.DELETE, Action.CREATE][:: -1 if change.create_first else 1]
    details = _sides(actions, change.before, change.after, {})
    details["before_sensitive"] = sensitive_mask(change.before)
    details["after_sensitive"] = sensitive_mask(change.after)
    details |= filled(
        replace_paths=change.replace_paths,
        importing=describe_import(change),
        before_identity=_identity(change.before_identity),
        after_identity=_identity(change.after_identity),
    )
    return describe_instance(change.address, change.provider) | filled(
        previous_address=change.previous_address and str(change.previous_address),
        module_address=str(change.address.module),
        deposed=change.deposed,
        change=details,
        action_reason=change.reason,
    )


def _planned_resources(
    plan: Plan, changes: list[tuple[Change, Json]]
) -> Iterator[tuple[ModuleInstance, Json]]:
    for change, entry in changes:
        if change.deposed or change.action is Action.DELETE:
            continue
        resource, details = change.address.resource, entry["change"]
        schema = plan.schemas[change.provider.source, resource.mode, resource.type]
        planned = describe_instance(change.address, change.provider)
        planned |= filled(schema_version=schema.version, values=details.get("after"))
        planned["sensitive_values"] = details["after_sensitive"]
        if schema.identity and "after_identity" in details:
            planned["identity_schema_version"] = schema.identity.version
            planned["identity"] = details["after_identity"]
        yield change.address.module, planned


def is_sensitive(output: OutputChange) -> bool:
    """One flag stands for both sides."""
    return bool(output.before.marks or output.after.marks)


def _planned_output(output: OutputChange) -> Json:
    if is_wholly_known(output.after):
        return output_entry(output.after, is_sensitive(output))
    return {"sensitive": is_sensitive(output)}


def _output_change(output: OutputChange) -> Json:
    masks = dict.fromkeys(("before_sensitive", "after_sensitive"), is_sensitive(output))
    return _sides([output.action], output.before, output.after, False) | masks
