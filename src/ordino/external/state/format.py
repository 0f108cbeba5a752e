"""Reads state format 4."""

import codecs
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Raw, Struct, json

from ordino.base.addresses import (
    BlockAddress,
    Instance,
    Mode,
    ObjectAddress,
    ProviderAddress,
    Resource,
    one_copy,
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
from ordino.language.values import from_json, type_from_json

FORMAT = 4
_Count = Annotated[int, Meta(ge=0)]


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


DESTROYING = CheckResult("check", "check.ordino_apply_in_progress", CheckStatus.UNKNOWN)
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
    if heading.version != FORMAT:
        writer = f" (from version {heading.terraform_version})" * bool(heading.terraform_version)
        cure = (
            "Use the tool that wrote it, or a newer Ordino."
            if heading.version > FORMAT
            else "Apply once with Terraform 0.13, which upgrades it."
        )
        raise error(
            "Unsupported state format",
            f"{name} has format {heading.version}{writer}, and Ordino reads only format"
            f" {FORMAT}. {cure}",
        )


def _decode(data: bytes) -> State:
    file, fields = json.decode(data, type=_File), _decode_fields(data)
    state = decode_resources(fields["resources"]) if file.resources else State()
    if file.outputs:
        output_fields = _decode_table(fields["outputs"])
        for name, output in file.outputs.items():
            state.outputs[name] = _decode_output(name, output, output_fields[name])
    checks = file.check_results or ()
    state.check_results = tuple(c for c in checks if c.config_addr != DESTROYING.config_addr)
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
                objects[address] = _decode_object(each, provider_named(provider), more)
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
def provider_named(text: str) -> ProviderAddress:
    if re.fullmatch(r"(module\.[\w-]+\.)*provider\.[\w.-]+", text):
        raise ValueError(
            f"it names {text} as Terraform 0.12 did, and needs one apply with Terraform 0.13"
        )
    keyed = re.fullmatch(r'(.*?provider\["[^"]*"\]\.[\w-]+)\[.*\]', text)
    return parse_provider(keyed[1] if keyed else text)


@lru_cache(maxsize=64)  # The instances of a block share theirs.
def _dependencies(data: bytes) -> tuple[BlockAddress, ...]:
    try:
        return one_copy(tuple(map(parse_block, json.decode(data, type=list[str] | None) or ())))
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
