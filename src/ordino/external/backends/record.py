"""`.terraform/terraform.tfstate`: the backend that init set up, as Terraform records it."""

import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Raw, Struct, json

from ordino.base.diagnostics import error
from ordino.base.dialect import DIALECTS
from ordino.base.system.private_files import explained, replace_file
from ordino.external.backends.settings import STRING_SET, Settings
from ordino.external.backends.table import backend_class, decode_settings
from ordino.language.values import DYNAMIC, ObjectType, Type, from_json, to_json

_RECORD = "terraform.tfstate"
_RECORD_FORMAT = 3


class BackendRecord(Struct, frozen=True):
    """What the last init settled on: the block's settings with those of -backend-config."""

    type: str
    config: Raw = Raw(b"{}")
    hash: int = 0

    @property
    def settings(self) -> Settings:
        plain = _each_dynamic(json.decode(self.config), _block_type(self.type), _without_type)
        given = from_json(json.encode(plain)).data
        return decode_settings(self.type, given if isinstance(given, Mapping) else {})

    def is_for(self, backend_type: str, written: Settings) -> bool:
        """Whether the block is still as it was at that init."""
        return backend_type == self.type and (
            any(self.hash == _block_hash(backend_type, written, dialect) for dialect in DIALECTS)
            or written == self.settings
        )


class _File(Struct):
    version: int = _RECORD_FORMAT
    backend: BackendRecord | None = None


def read_record(data_directory: Path) -> BackendRecord | None:
    path = data_directory / _RECORD
    try:
        record = json.decode(path.read_text("utf-8-sig").strip() or "{}", type=_File).backend
        if record:
            from_json(bytes(record.config))
            json.decode(record.config)  # Each has its own limit on numbers.
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, RecursionError) as problem:
        detail = f"{path} cannot be read: {problem}. Run `ordino init -reconfigure`."
        raise error("Unreadable backend settings", detail) from None
    return record if record and record.type else None


def write_record(data_directory: Path, record: BackendRecord | None) -> None:
    path = data_directory / _RECORD
    with explained("Failed to record the backend", f"write {path}"):
        if record is None:
            path.unlink(missing_ok=True)
        else:
            data_directory.mkdir(parents=True, exist_ok=True)
            replace_file(path, json.format(json.encode(_File(backend=record))) + b"\n")


def new_record(
    backend_type: str, written: Settings, settings: Settings, dialect: str
) -> BackendRecord:
    if DIALECTS[dialect].types_cloud_tags:
        settings = _each_dynamic(settings, _block_type(backend_type), _with_type)
    config = json.encode(_as_in(dialect, backend_type, settings))
    return BackendRecord(backend_type, Raw(config), _block_hash(backend_type, written, dialect))


def _as_in(dialect: str, backend_type: str, settings: Settings) -> Settings:
    listed = backend_class(backend_type).listed_blocks.get(dialect, ())
    return settings | {name: [settings[name]] if name in settings else [] for name in listed}


def _block_type(backend_type: str) -> ObjectType:
    return ObjectType(backend_class(backend_type).schema)


def _each_dynamic(value: Any, type: Type | None, change: Callable[[Any], Any]) -> Any:
    if isinstance(type, ObjectType) and isinstance(value, dict):
        return {k: _each_dynamic(v, type.attributes.get(k), change) for k, v in value.items()}
    return change(value) if type is DYNAMIC else value


def _with_type(value: Any) -> Any:
    return json.decode(to_json(from_json(json.encode(value)), DYNAMIC))


def _without_type(value: Any) -> Any:
    has_type = isinstance(value, dict) and isinstance(value.get("type"), list)
    return value.get("value") if has_type else value


def _block_hash(backend_type: str, written: Settings, dialect: str) -> int:
    """The number by which that tool tells whether a backend block has changed since init."""
    backend = backend_class(backend_type)
    lacking = backend.missing_settings.get(dialect, ())

    def spell(value: Any, type: Type, path: str) -> str:
        if value is None:
            return "~"
        if isinstance(type, ObjectType) and isinstance(value, dict):
            parts = (
                spell(value.get(name), type.attributes[name], f"{path}{name}.") + ";"
                for name in sorted(type.attributes)
                if path + name not in lacking or name in value
            )
            return f"<{''.join(parts)}>"
        if type is DYNAMIC and isinstance(value, list | dict):
            is_set = isinstance(value, list) and not DIALECTS[dialect].types_cloud_tags
            if is_set:
                return spell(sorted(set(map(str, value))), STRING_SET, path)
            members = value if isinstance(value, list) else map(value.get, sorted(value))
            return "<" + "".join(f"{_text(each)};" for each in members) + ">"
        if isinstance(value, dict):
            return "{" + "".join(f"{_text(k)}:{_text(value[k])};" for k in sorted(value)) + "}"
        if isinstance(value, list):
            return "[" + "".join(f"{spell(each, type, path)};" for each in value) + "]"
        return "FT"[value] if isinstance(value, bool) else _text(value)

    block = spell(_as_in(dialect, backend_type, written), _block_type(backend_type), "")
    return zlib.crc32(f'<"{backend_type}";{block};>'.encode())


def _text(value: object) -> str:
    return json.encode(value).decode()
