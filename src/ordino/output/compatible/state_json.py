"""`show -json` of a state, and the parts that a plan's JSON shares with it."""

import re
from collections.abc import Iterable, Mapping

import msgspec

from ordino.base.addresses import (
    ROOT,
    Instance,
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
    parse_instance,
    parse_module,
)
from ordino.base.dialect import Dialect
from ordino.engine.changes import Schemas
from ordino.external.state import CheckResult, ObjectCheck, State, StoredObject
from ordino.language.values import Value
from ordino.output.compatible.outputs import output_entries
from ordino.output.compatible.state_text import stored_schema
from ordino.output.json_values import Json, document, filled, known_part, sensitive_mask

_NAMED_IN_MODULE = re.compile(r"(?:(.*)\.)?(?:output|var|check)\.([^.]+)", re.DOTALL)


def state_json(
    state: State, values: Mapping[ObjectAddress, Value], schemas: Schemas, dialect: Dialect
) -> bytes:
    described = describe_state(state, values, schemas, dialect)
    if "values" in described:
        described |= filled(checks=describe_checks(state.check_results))
    return document(described)


def describe_state(
    state: State, values: Mapping[ObjectAddress, Value], schemas: Schemas, dialect: Dialect
) -> Json:
    if not state.objects and not state.outputs:
        return {"format_version": "1.0"}
    resources = [
        (
            address.instance.module,
            _stored(address, state.objects[address], values[address], schemas),
        )
        for address in sorted(state.objects, key=ObjectAddress.sort_key)
    ]
    return {
        "format_version": "1.0",
        "terraform_version": state.terraform_version or dialect.version,
        "values": filled(outputs=output_entries(state.outputs))
        | {"root_module": module_tree(resources)},
    }


def describe_instance(instance: Instance, provider: ProviderAddress) -> Json:
    resource = instance.resource
    return {
        "address": str(instance),
        "mode": resource.mode,
        "type": resource.type,
        "name": resource.name,
        **({} if instance.key is None else {"index": instance.key}),
        "provider_name": str(provider.source),
    }


def _stored(address: ObjectAddress, stored: StoredObject, value: Value, schemas: Schemas) -> Json:
    return {
        **describe_instance(address.instance, stored.provider),
        "schema_version": stored_schema(address, stored, schemas).version,
        "values": known_part(value),
        "sensitive_values": sensitive_mask(value),
        **filled(
            depends_on=[str(dependency) for dependency in stored.dependencies],
            tainted=stored.tainted,
            deposed_key=address.deposed,
            identity_schema_version=stored.identity and stored.identity_schema_version,
            identity=stored.identity
            and msgspec.Raw(msgspec.json.format(stored.identity, indent=-1)),
        ),
    }


def module_tree(resources: Iterable[tuple[ModuleInstance, Json]]) -> Json:
    """Files each resource under its module, and each module under its parent."""
    modules: dict[ModuleInstance, Json] = {ROOT: {}}
    for module, resource in resources:
        ancestor = module
        while ancestor not in modules:
            modules[ancestor] = {"address": str(ancestor)}
            ancestor = ancestor.parent
        modules[module].setdefault("resources", []).append(resource)
    for module in sorted(modules.keys() - {ROOT}, key=str):
        modules[module.parent].setdefault("child_modules", []).append(modules[module])
    return modules[ROOT]


def describe_checks(results: Iterable[CheckResult]) -> list[Json]:
    return [
        {
            "address": _checked_block(result),
            "status": result.status,
            **filled(
                instances=[
                    _checked_instance(result.object_kind, check)
                    for check in sorted(result.objects or (), key=lambda check: check.object_addr)
                ]
            ),
        }
        for result in sorted(results, key=lambda result: result.config_addr)
    ]


def _checked_block(result: CheckResult) -> Json:
    address = result.config_addr
    if result.object_kind == "resource":
        instance = parse_instance(address)
        resource = instance.resource
        fields = filled(mode=resource.mode, module=str(instance.module), type=resource.type)
        return {"kind": "resource", **fields, "name": resource.name, "to_display": address}
    module, name = _module_and_name(address)
    kind = "output_value" if result.object_kind == "output" else result.object_kind
    return filled(kind=kind, module=str(module), name=name, to_display=address)


def _checked_instance(kind: str, check: ObjectCheck) -> Json:
    address: Json = {"to_display": check.object_addr}
    if kind == "resource":
        instance = parse_instance(check.object_addr)
        module = instance.module
        if instance.key is not None:
            address["instance_key"] = instance.key
    else:
        module, _ = _module_and_name(check.object_addr)
    return filled(
        address=address | filled(module=str(module)),
        status=check.status,
        problems=[{"message": message} for message in sorted(check.failure_messages)],
    )


def _module_and_name(address: str) -> tuple[ModuleInstance, str]:
    """Of an output, a variable or a check, whose addresses the state keeps as text."""
    match = _NAMED_IN_MODULE.fullmatch(address)
    return (parse_module(match[1] or ""), match[2]) if match else (ROOT, address)
