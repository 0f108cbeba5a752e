"""State format 4, laid out as Terraform writes it."""

import codecs
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Raw, Struct, json

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ModuleInstance,
    ObjectAddress,
    ProviderAddress,
    Resource,
    block_text,
    key_order,
    parse_block,
    parse_module,
    parse_provider,
)
from ordino.base.diagnostics import DiagnosticError, error
from ordino.external.state.model import (
    CheckResult,
    CheckStatus,
    State,
    StoredObject,
    StoredOutput,
)
from ordino.external.state.sensitive import decode_sensitive
from ordino.language.values import from_json, to_json, type_from_json, type_to_json

_FORMAT = 4
_Count = Annotated[int, Meta(ge=0)]
_Fields = dict[str, Any]


class _Instance(Struct):
    index_key: int | str | None = None
    status: Literal["", "tainted"] | None = None
    deposed: Annotated[str, Meta(pattern=r"\A(.{8})?\Z")] | None = None
    provider: str | None = None
    schema_version: _Count = 0
    attributes: Raw = Raw()
    attributes_flat: dict[str, str] | None = None
    sensitive_attributes: Raw = Raw(b"[]")
    identity_schema_version: _Count | None = None
    identity: Raw = Raw()
    private: bytes | None = None
    dependencies: Raw = Raw(b"[]")
    create_before_destroy: bool = False


class _Resource(Struct):
    mode: Mode
    type: str
    name: str
    module: str = ""
    provider: str | None = None
    instances: list[_Instance] | None = None


class _Output(Struct):
    value: Raw
    type: Any
    sensitive: bool = False


class _File(Struct):
    version: int
    terraform_version: str = ""
    serial: _Count = 0
    lineage: str = ""
    outputs: dict[str, _Output] | None = None
    resources: list[_Resource] | None = None
    check_results: tuple[CheckResult, ...] | None = None


_DESTROYING = CheckResult("check", "check.ordino_apply_in_progress", CheckStatus.UNKNOWN)
"""How `is_destroying` is stored. Other tools count a check as content, and any apply of theirs
drops this one. So it raises the serial, which a field that they do not know would not."""


class _Heading(Struct):
    version: int | None = None
    terraform_version: str = ""
    encryption_version: Any = None


# The same text is decoded a second time, one level at a time, to find the fields we do not know.
_decode_fields = json.Decoder(dict[str, Raw]).decode
_decode_rows = json.Decoder(list[dict[str, Raw]]).decode
_decode_table = json.Decoder(dict[str, dict[str, Raw]]).decode
_KNOWN: dict[type, frozenset[str]] = {
    _File: frozenset(_File.__struct_fields__),
    _Output: frozenset(_Output.__struct_fields__),
    _Resource: frozenset(_Resource.__struct_fields__),
    # An instance names a provider only under OpenTofu's provider `for_each`, which we lack.
    _Instance: frozenset(_Instance.__struct_fields__) - {"provider"},
}


def _extra(fields: Mapping[str, Raw], kind: type) -> dict[str, Raw]:
    known = _KNOWN[kind]
    return {name: raw.copy() for name, raw in fields.items() if name not in known}


def parse_state(data: bytes, name: str) -> State:
    """The state that `data` holds; an empty file holds an empty one. `name` is for messages."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        return State()
    try:
        compact = json.format(data, indent=-1)
    except (DecodeError, RecursionError) as failure:
        raise _unreadable(name, _syntax_problem(data, failure)) from None
    try:
        _check_heading(json.decode(compact, type=_Heading), name)
        return _decode(compact)
    except (ValueError, RecursionError) as failure:
        raise _unreadable(name, f"is not a valid state: {failure}") from None


class _Revision(Struct):
    lineage: str = ""
    serial: int = 0


def revision_of(data: bytes, name: str) -> tuple[str, int]:
    """The lineage and serial, without the cost of reading the rest."""
    found: _Revision | State
    try:
        found = json.decode(data, type=_Revision)
    except (ValueError, RecursionError):
        found = parse_state(data, name)
    return found.lineage, found.serial


def _syntax_problem(data: bytes, failure: Exception) -> str:
    # The line itself is not shown, since it may hold a secret.
    if isinstance(failure, RecursionError):
        return "is nested too deeply"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "is saved as UTF-16, and a state must be UTF-8"
    if found := re.search(r"(?:malformed: )?([^:]*) \(byte (\d+)\)", str(failure)):
        line = data.count(b"\n", 0, int(found[2])) + 1
        return f"is not valid JSON at line {line}: {found[1].strip()}"
    return "ends before its JSON is complete"


def _unreadable(name: str, problem: str) -> DiagnosticError:
    return error(
        "Unreadable state",
        f"{name} {problem}. It has been left as it is. Repair it, or restore it from a backup.",
    )


def _check_heading(heading: _Heading, name: str) -> None:
    if heading.encryption_version is not None:
        raise error(
            "Encrypted state",
            f"{name} is encrypted, and is needed in the clear here. `ordino state pull` prints a"
            " state in that form.",
        )
    if heading.version is None:
        raise ValueError('it has no "version" field')
    if heading.version != _FORMAT:
        writer = f" (from version {heading.terraform_version})" * bool(heading.terraform_version)
        cure = (
            "Use the tool that wrote it, or a newer Ordino."
            if heading.version > _FORMAT
            else "Apply once with Terraform 0.13, which upgrades it."
        )
        raise error(
            "Unsupported state format",
            f"{name} has format {heading.version}{writer}, and Ordino reads only format"
            f" {_FORMAT}. {cure}",
        )


def _decode(data: bytes) -> State:
    file, fields = json.decode(data, type=_File), _decode_fields(data)
    state = decode_resources(fields["resources"]) if file.resources else State()
    if file.outputs:
        output_fields = _decode_table(fields["outputs"])
        for name, output in file.outputs.items():
            state.outputs[name] = _decode_output(name, output, output_fields[name])
    checks = file.check_results or ()
    state.check_results = tuple(c for c in checks if c.config_addr != _DESTROYING.config_addr)
    state.is_destroying = len(state.check_results) < len(checks)
    state.lineage, state.serial = file.lineage, file.serial
    state.terraform_version = file.terraform_version
    state.extra = _extra(fields, _File)
    return state


def _decode_output(name: str, output: _Output, fields: Mapping[str, Raw]) -> StoredOutput:
    try:
        value = from_json(bytes(output.value), type_from_json(output.type))
    except ValueError:
        raise ValueError(f"the value of the output {name!r} does not fit its type") from None
    return StoredOutput(value, output.sensitive, _extra(fields, _Output))


def decode_resources(data: bytes | Raw) -> State:
    """A state of just these `resources`, from compact JSON. Raises ValueError."""
    objects: dict[ObjectAddress, StoredObject] = {}
    resource_extra = {}
    for row, fields in zip(
        json.decode(data, type=list[_Resource]), _decode_rows(data), strict=True
    ):
        if not row.instances:
            continue
        try:
            module, resource = parse_module(row.module), Resource(row.mode, row.type, row.name)
            for each, more in zip(row.instances, _decode_rows(fields["instances"]), strict=True):
                instance = Instance(module, resource, each.index_key)
                address = ObjectAddress(instance, each.deposed or None)
                if address in objects:
                    raise ValueError(f"it holds {address} twice")
                if not (provider := each.provider or row.provider):
                    raise ValueError(f"{address} has no provider")
                _check_sensitive(address, each.sensitive_attributes)
                objects[address] = _decode_object(each, _provider(provider), more)
        except DiagnosticError as failure:
            raise ValueError(
                failure.diagnostics[0].detail.split(", such as")[0].rstrip(".")
            ) from None
        if extra := _extra(fields, _Resource):
            resource_extra[module, resource] = extra
    return State(objects, resource_extra=resource_extra)


def _check_sensitive(address: ObjectAddress, paths: Raw) -> None:
    """Better to fail now than in the middle of a plan."""
    try:
        decode_sensitive(paths)
    except ValueError:
        raise ValueError(f"the sensitive_attributes of {address} are not paths") from None


@lru_cache(maxsize=1024)
def _provider(text: str) -> ProviderAddress:
    if re.fullmatch(r"(module\.[\w-]+\.)*provider\.[\w.-]+", text):
        raise ValueError(
            f"it names {text} as Terraform 0.12 did, and needs one apply with Terraform 0.13"
        )
    keyed = re.fullmatch(r'(.*?provider\["[^"]*"\]\.[\w-]+)\[.*\]', text)
    return parse_provider(keyed[1] if keyed else text)


@lru_cache(maxsize=64)  # The instances of a block share theirs.
def _dependencies(data: bytes) -> tuple[BlockAddress, ...]:
    try:
        return tuple(map(parse_block, json.decode(data, type=list[str] | None) or ()))
    except DecodeError:
        raise ValueError("the dependencies of an object are not a list of addresses") from None


def _decode_object(
    row: _Instance, provider: ProviderAddress, fields: Mapping[str, Raw]
) -> StoredObject:
    attributes: bytes | Mapping[str, str] = bytes(row.attributes) or b"{}"
    if not row.attributes and row.attributes_flat is not None:
        attributes = row.attributes_flat
    identity = None if bytes(row.identity) in (b"", b"null") else bytes(row.identity)
    return StoredObject(
        provider,
        attributes,
        row.schema_version,
        bytes(row.sensitive_attributes),
        row.private or b"",
        identity,
        (row.identity_schema_version or 0) if identity else None,
        _dependencies(bytes(row.dependencies)),
        row.create_before_destroy,
        row.status == "tainted",
        _extra(fields, _Instance),
    )


def dump_state(state: State) -> bytes:
    checks = sorted(state.check_results, key=lambda check: (check.object_kind, check.config_addr))
    checks += [_DESTROYING] * state.is_destroying
    document = {
        "version": _FORMAT,
        "terraform_version": state.terraform_version,
        "serial": state.serial,
        "lineage": state.lineage,
        "outputs": {name: _encode_output(state.outputs[name]) for name in sorted(state.outputs)},
        "resources": encode_resources(state),
        "check_results": [_encode_check(check) for check in checks] or None,
        **state.extra,
    }
    data = json.encode(document)
    for char in "<>&\u2028\u2029":  # Go escapes these, and they can occur only within strings.
        data = data.replace(char.encode(), b"\\u%04x" % ord(char))
    data = json.format(data, indent=2)
    return data + b"\n"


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


def encode_resources(state: State) -> list[_Fields]:
    groups: dict[tuple[ModuleInstance, Resource], list[ObjectAddress]] = {}
    for address in state.objects:
        groups.setdefault((address.instance.module, address.instance.resource), []).append(address)
    rows = []
    for (module, resource), addresses in groups.items():
        addresses.sort(key=lambda each: (key_order(each.instance.key), each.deposed or ""))
        row = _present(module=str(module))
        row |= {"mode": resource.mode, "type": resource.type, "name": resource.name}
        row |= state.resource_extra.get((module, resource), {})
        rows.append(row | _encode_instances([(each, state.objects[each]) for each in addresses]))
    rows.sort(key=lambda row: (row.get("module", ""), row["mode"], row["type"], row["name"]))
    return rows


def _encode_instances(objects: list[tuple[ObjectAddress, StoredObject]]) -> _Fields:
    # The format has one provider for all of a resource's objects. A current one knows best.
    provider = min(objects, key=lambda pair: pair[0].deposed is not None)[1].provider
    instances = [_encode_object(address, stored) for address, stored in objects]
    if _name_instances_of(provider, instances):
        return {"instances": instances}
    for instance in instances:
        instance.pop("provider", None)
    return {"provider": str(provider), "instances": instances}


def _name_instances_of(provider: ProviderAddress, instances: Iterable[_Fields]) -> bool:
    return all(
        "provider" in each and _provider(json.decode(json.encode(each["provider"]))) == provider
        for each in instances
    )


def _encode_object(address: ObjectAddress, stored: StoredObject) -> _Fields:
    key = address.instance.key
    fields: _Fields = {} if key is None else {"index_key": key}
    fields |= _present(status=stored.tainted and "tainted", deposed=address.deposed)
    fields["schema_version"] = stored.schema_version
    if isinstance(stored.attributes, bytes):
        fields["attributes"] = Raw(stored.attributes)
    else:
        fields["attributes_flat"] = dict(sorted(stored.attributes.items()))
    fields["sensitive_attributes"] = Raw(stored.sensitive_attributes)
    fields["identity_schema_version"] = stored.identity_schema_version or 0
    fields |= _present(
        identity=stored.identity and Raw(stored.identity),
        private=stored.private,
        dependencies=list(map(block_text, stored.dependencies)),
        create_before_destroy=stored.create_before_destroy,
    )
    fields.update(stored.extra)
    return fields
