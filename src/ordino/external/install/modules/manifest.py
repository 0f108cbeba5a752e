"""`.terraform/modules/modules.json`, read and written as Terraform and OpenTofu do."""

from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import ModulePath, path_text
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.dialect import DIALECTS
from ordino.base.root import Root
from ordino.base.system.atomic_files import write_whole
from ordino.base.versions import allows, parse_version
from ordino.external.hosts.failures import explained
from ordino.external.install.modules.source_addresses import RegistrySource, Source, parse_source
from ordino.language.config import ModuleCall

_HTML_ESCAPES = str.maketrans({"&": r"\u0026", "<": r"\u003c", ">": r"\u003e"})


class Record(Struct, frozen=True, rename="pascal", omit_defaults=True, kw_only=True):
    key: str
    source: str
    version: str = ""
    dir: str

    def __post_init__(self) -> None:
        if self.version:
            parse_version(self.version)


class _File(Struct, rename="pascal"):
    modules: list[Record] | None = None


def key_of(path: ModulePath) -> str:
    return ".".join(path)


def source_of(path: ModulePath, call: ModuleCall) -> Source:
    with explained("Invalid module source address", path_text(path), call.source_range):
        source = parse_source(call.source)
    if call.version and not isinstance(source, RegistrySource):
        detail = "Only a module from a registry has a version. For git, end the source in ?ref=TAG."
        raise error("Invalid registry module source address", detail, call.version.range)
    return source


def _spellings(source: Source) -> list[str]:
    """A source that names no host is served by whichever registry the last init asked."""
    if isinstance(source, RegistrySource) and source.host is None:
        return [str(replace(source, host=dialect.registry)) for dialect in DIALECTS.values()]
    return [unquote(str(source))]


class Manifest:
    def __init__(self, root: Root) -> None:
        self.root = root
        self.directory = Path(root.data_directory_name, "modules")
        """As seen from the root module, like the directory of each record."""
        self._file = root.path(self.directory) / "modules.json"

    @cached_property
    def _records(self) -> dict[str, Record]:
        try:
            listed = msgspec.json.decode(self._file.read_bytes() or b"{}", type=_File).modules
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, msgspec.DecodeError) as failure:
            raise error(
                "Failed to read modules manifest file",
                f"{self._file} cannot be read: {failure}. Delete it, and run:\n  ordino init",
            ) from None
        return {record.key: record for record in listed or ()}

    def locate(self, path: ModulePath, call: ModuleCall) -> str:
        """The directory of the module at `path`, if the one installed is what `call` wants."""
        source, record = source_of(path, call), self._records.get(key_of(path))

        def outdated(summary: str, trouble: str) -> DiagnosticError:
            detail = f"{path_text(path)} {trouble}. To install it, run:\n  ordino init"
            return error(summary, detail, call.range)

        if record is None or not self.root.path(record.dir).is_dir():
            raise outdated("Module not installed", "has not been downloaded")
        if unquote(record.source) not in _spellings(source):
            raise outdated("Module source has changed", "was installed from another source")
        wanted = call.version.constraint if call.version else None
        if wanted and not (record.version and allows(wanted, record.version)):
            trouble = f'is installed at version {record.version}, which is not "{wanted}"'
            raise outdated("Module version requirements have changed", trouble)
        return record.dir

    def record(self, path: ModulePath) -> Record:
        return self._records[key_of(path)]

    def forget(self, path: ModulePath) -> None:
        """With all that it calls, since those directories may lie inside its own."""
        key = key_of(path)
        if self._records.pop(key, None):
            for inner in [inner for inner in self._records if inner.startswith(f"{key}.")]:
                del self._records[inner]

    def add(self, record: Record) -> bool:
        """Returns whether that is news."""
        is_new = self._records.get(record.key) != record
        self._records[record.key] = record
        return is_new

    def save(self) -> None:
        self.add(Record(key="", source="", dir="."))
        listed = _File([self._records[key] for key in sorted(self._records)])
        text = msgspec.json.encode(listed).decode().translate(_HTML_ESCAPES)
        with explained("Failed to update module manifest", str(self._file)):
            write_whole(self._file, text.encode())
