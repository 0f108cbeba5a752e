"""The settings that each kind of backend takes."""

import zlib
from collections.abc import Mapping
from typing import Any

from msgspec import json

from ordino._addresses import quote
from ordino._diagnostics import DiagnosticError, did_you_mean, error
from ordino._values import (
    BOOL,
    NUMBER,
    STRING,
    ConversionError,
    MapType,
    ObjectType,
    SetType,
    Type,
    Value,
    convert,
    to_json,
    type_name,
    unmark_deep,
)

Settings = dict[str, Any]
"""As JSON would give them, and without those that are null."""

_SET, _MAP = SetType(STRING), MapType(STRING)


def _all(type: Type, names: str) -> dict[str, Type]:
    return dict.fromkeys(names.split(), type)


_ROLE = _all(STRING, "role_arn duration policy session_name") | {"policy_arns": _SET}
_SCHEMAS = {
    "local": _all(STRING, "path workspace_dir"),
    "http": {
        **_all(STRING, "address update_method lock_address lock_method unlock_address"),
        **_all(STRING, "unlock_method username password client_ca_certificate_pem"),
        **_all(STRING, "client_certificate_pem client_private_key_pem"),
        **_all(NUMBER, "retry_max retry_wait_min retry_wait_max"),
        "skip_cert_verification": BOOL,
        "headers": _MAP,
    },
    "pg": {
        **_all(STRING, "conn_str schema_name table_name index_name"),
        **_all(BOOL, "skip_schema_creation skip_table_creation skip_index_creation"),
    },
    "s3": {
        **_all(STRING, "bucket key region workspace_key_prefix dynamodb_table acl kms_key_id"),
        **_all(STRING, "sse_customer_key access_key secret_key token profile sts_region"),
        **_all(STRING, "endpoint dynamodb_endpoint iam_endpoint sts_endpoint retry_mode"),
        **_all(STRING, "shared_credentials_file custom_ca_bundle http_proxy https_proxy no_proxy"),
        **_all(STRING, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
        **_all(STRING, "role_arn session_name external_id assume_role_policy"),
        **_all(BOOL, "use_lockfile encrypt use_path_style force_path_style insecure"),
        **_all(BOOL, "use_dualstack_endpoint use_fips_endpoint skip_s3_checksum"),
        **_all(BOOL, "skip_credentials_validation skip_metadata_api_check"),
        **_all(BOOL, "skip_region_validation skip_requesting_account_id"),
        **_all(NUMBER, "max_retries assume_role_duration_seconds"),
        **_all(_SET, "shared_credentials_files shared_config_files allowed_account_ids"),
        **_all(_SET, "forbidden_account_ids assume_role_policy_arns"),
        "assume_role_transitive_tag_keys": _SET,
        **_all(_MAP, "state_tags lock_tags assume_role_tags"),
        "endpoints": ObjectType(_all(STRING, "s3 dynamodb iam sso sts")),
        "assume_role": ObjectType(
            _ROLE
            | _all(STRING, "external_id source_identity")
            | {"tags": _MAP, "transitive_tag_keys": _SET}
        ),
        "assume_role_with_web_identity": ObjectType(
            _ROLE | _all(STRING, "web_identity_token web_identity_token_file")
        ),
    },
}
_LACKS = {
    "opentofu": {"endpoints.sso", "assume_role.source_identity"},
    "terraform": {
        *("headers", "table_name", "index_name", "state_tags", "lock_tags", "role_arn"),
        *("session_name", "external_id"),
        *(name for name in _SCHEMAS["s3"] if name.startswith("assume_role_")),
    }
    - {"assume_role_with_web_identity"},
}
"""We take the settings of both references. These are the ones that each does not have."""


def invalid(detail: str) -> DiagnosticError:
    return error("Invalid backend configuration", detail)


def schema_of(kind: str) -> Mapping[str, Type]:
    if kind not in _SCHEMAS:
        raise error(
            "Unsupported backend",
            f'Ordino does not support the backend {quote(kind)}, only "local", "s3", "pg" and'
            ' "http". Move the state to one of those with "init -migrate-state" in Terraform or'
            ' OpenTofu, or write a copy to a file with their "state pull".',
        )
    return _SCHEMAS[kind]


def decode_settings(kind: str, given: Mapping[str, Value]) -> Settings:
    return _decode(schema_of(kind), given, f"The {kind} backend")


def _decode(schema: Mapping[str, Type], given: Mapping[str, Value], owner: str) -> Settings:
    found: Settings = {}
    for name, value in given.items():
        if name not in schema:
            raise invalid(f"{owner} has no setting {quote(name)}.{did_you_mean(name, schema)}")
        type, value = schema[name], unmark_deep(value)
        if value.is_null:
            continue
        if isinstance(type, ObjectType) and isinstance(value.type, ObjectType | MapType):
            found[name] = _decode(type.attributes, value.entries, f"{owner}'s {name}")
            continue
        # The value itself is never shown, since many settings are credentials.
        try:
            found[name] = plain = json.decode(to_json(convert(value, type)))
        except (ConversionError, ValueError):
            raise invalid(f"{owner} needs {quote(name)} to be a {type_name(type)}.") from None
        if type is NUMBER and not (isinstance(plain, int) and plain >= 0):
            raise invalid(f"{owner} needs {quote(name)} to be a whole number, 0 or more.")
        if isinstance(plain, list | dict) and any(each.is_null for each in _parts(value)):
            raise invalid(f"{owner} cannot use a null within {quote(name)}.")
    return found


def _parts(value: Value) -> Any:
    return value.data.values() if isinstance(value.data, Mapping) else value.data


def with_defaults(
    kind: str, settings: Settings, environ: Mapping[str, str], prefix: str
) -> Settings:
    """With what is missing taken from variables such as TF_HTTP_ADDRESS."""
    variables = {
        name: Value(STRING, text)
        for name, type in schema_of(kind).items()
        if type is not _MAP and (text := environ.get(prefix + name.upper()))
    }
    return decode_settings(kind, variables) | settings


def required(kind: str, settings: Settings, name: str) -> str:
    text: str = settings.get(name, "")
    if not text.strip():
        raise invalid(
            f"The {kind} backend needs {quote(name)}. Set it in the backend block, or with"
            f" `ordino init -backend-config={name}=...`."
        )
    return text


def block_hash(kind: str, written: Settings, dialect: str) -> int:
    """The number by which that reference tells whether a backend block has changed since init."""
    lacking = _LACKS[dialect]

    def spell(value: Any, type: Type, path: str) -> str:
        if value is None:
            return "~"
        if isinstance(type, ObjectType):
            parts = (
                spell(value.get(name), type.attributes[name], f"{path}{name}.") + ";"
                for name in sorted(type.attributes)
                if path + name not in lacking or name in value
            )
            return f"<{''.join(parts)}>"
        if isinstance(value, dict):
            return "{" + "".join(f"{_text(k)}:{_text(value[k])};" for k in sorted(value)) + "}"
        if isinstance(value, list):
            return "[" + "".join(f"{_text(each)};" for each in value) + "]"
        return "FT"[value] if isinstance(value, bool) else _text(value)

    return zlib.crc32(f'<"{kind}";{spell(written, ObjectType(schema_of(kind)), "")};>'.encode())


def _text(value: str | int) -> str:
    return json.encode(value).decode()
