"""Writes state format 4, laid out as Terraform does."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from msgspec import Raw, json

from ordino.base.addresses import (
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
    Resource,
    block_text,
    key_order,
)
from ordino.external.state.format import DESTROYING, FORMAT, provider_named
from ordino.external.state.model import CheckResult, State, StoredObject, StoredOutput
from ordino.language.values import to_json, type_to_json

RESOURCES_START, RESOURCES_END = b'\n  "resources": [', b"\n  ]"
_RESOURCES_PER_PIECE = 25
_Fields = dict[str, Any]


def dump_state(state: State) -> bytes:
    return b"".join(state_pieces(state))


def state_pieces(state: State) -> Iterator[bytes]:
    """The text, which can be many times as large as the state is in memory."""
    outputs = {name: _encode_output(state.outputs[name]) for name in sorted(state.outputs)}
    checks = sorted(state.check_results, key=lambda check: (check.object_kind, check.config_addr))
    checks += [DESTROYING] * state.is_destroying
    before = _laid_out(
        version=FORMAT,
        terraform_version=state.terraform_version,
        serial=state.serial,
        lineage=state.lineage,
        outputs=outputs,
    )
    yield b"{" + before + b"," + RESOURCES_START
    rows, separator = encode_resources(state), b""
    while some := list(islice(rows, _RESOURCES_PER_PIECE)):
        yield separator + _laid_out(resources=some)[len(RESOURCES_START) : -len(RESOURCES_END)]
        separator = b","
    after = _laid_out(check_results=list(map(_encode_check, checks)) or None, **state.extra)
    yield (RESOURCES_END if separator else b"]") + b"," + after + b"\n}\n"


def _laid_out(**fields: Any) -> bytes:
    """Without the braces around them."""
    data = json.encode(fields)
    for char in "<>&\u2028\u2029":  # Go escapes these, and they can occur only within strings.
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    return json.format(data, indent=2)[1:-2]


def _encode_output(output: StoredOutput) -> _Fields:
    kind = output.value.type
    fields: _Fields = {"value": Raw(to_json(output.value, kind)), "type": type_to_json(kind)}
    return fields | _present(sensitive=output.sensitive) | dict(output.extra)


def _encode_check(check: CheckResult) -> _Fields:
    objects = [
        {"object_addr": each.object_addr, "status": each.status}
        | _present(failure_messages=each.failure_messages)
        for each in sorted(check.objects or (), key=lambda each: each.object_addr)
    ]
    return {
        "object_kind": check.object_kind,
        "config_addr": check.config_addr,
        "status": check.status,
        "objects": objects or None,
    }


def _present(**fields: Any) -> _Fields:
    return {name: value for name, value in fields.items() if value}


def encode_resources(state: State) -> Iterator[_Fields]:
    groups: dict[tuple[ModuleInstance, Resource], list[ObjectAddress]] = {}
    for address in state.objects:
        groups.setdefault((address.instance.module, address.instance.resource), []).append(address)
    named = sorted((str(m), r.mode, r.type, r.name, (m, r)) for m, r in groups)
    for module, mode, kind, name, group in named:
        addresses = groups[group]
        if len(addresses) > 1:
            addresses.sort(key=lambda each: (key_order(each.instance.key), each.deposed or ""))
        row: _Fields = {"module": module} if module else {}
        row |= {"mode": mode, "type": kind, "name": name}
        row |= state.resource_extra.get(group, {})
        yield row | _encode_instances([(each, state.objects[each]) for each in addresses])


def _encode_instances(objects: list[tuple[ObjectAddress, StoredObject]]) -> _Fields:
    # The format has one provider for all of a resource's objects. A current one knows best.
    provider = min(objects, key=lambda pair: pair[0].deposed is not None)[1].provider
    instances = [_encode_object(address, stored) for address, stored in objects]
    if "provider" in instances[0] and _name_instances_of(provider, instances):
        return {"instances": instances}
    for instance in instances:
        instance.pop("provider", None)
    return {"provider": str(provider), "instances": instances}


def _name_instances_of(provider: ProviderAddress, instances: Iterable[_Fields]) -> bool:
    return all(
        "provider" in each
        and provider_named(json.decode(json.encode(each["provider"]))) == provider
        for each in instances
    )


def _encode_object(address: ObjectAddress, stored: StoredObject) -> _Fields:
    key = address.instance.key
    fields: _Fields = {} if key is None else {"index_key": key}
    if stored.tainted:
        fields["status"] = "tainted"
    if address.deposed:
        fields["deposed"] = address.deposed
    fields["schema_version"] = stored.schema_version
    if isinstance(stored.attributes, bytes):
        fields["attributes"] = Raw(stored.attributes)
    else:
        fields["attributes_flat"] = dict(sorted(stored.attributes.items()))
    fields["sensitive_attributes"] = Raw(stored.sensitive_attributes)
    fields["identity_schema_version"] = stored.identity_schema_version or 0
    if stored.identity:
        fields["identity"] = Raw(stored.identity)
    if stored.private:
        fields["private"] = stored.private
    if stored.dependencies:
        fields["dependencies"] = list(map(block_text, stored.dependencies))
    if stored.create_before_destroy:
        fields["create_before_destroy"] = True
    fields.update(stored.extra)
    return fields
