"""The zip that holds a saved plan. It is read in memory, and never unpacked."""

import posixpath
import zipfile
import zlib
from collections.abc import Mapping
from io import BytesIO

import msgspec

from ordino.base.addresses import ModulePath, quote
from ordino.base.diagnostics import SourceFile, error
from ordino.engine.foreign.foreign_plan import damaged, not_a_plan, unknown_format

MAX_EXPANDED_MIB = 512
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ENCRYPTED = 1
_END_RECORD = b"PK\x05\x06"
_END_RECORD_SIZE = 22
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, OverflowError)


class _Module(msgspec.Struct, rename="pascal"):
    key: str
    dir: str
    source: str = ""


class Snapshot(msgspec.Struct, frozen=True):
    """The configuration as it was when the plan was made."""

    files: Mapping[str, SourceFile]
    """By their paths from the root module."""
    directories: Mapping[ModulePath, str]


def read_members(data: bytes, name: str) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(BytesIO(data)) as archive:
            _check(archive.infolist(), name)
            # Asking for no more than the declared size keeps a false one from filling memory.
            return {m.filename: archive.open(m).read(m.file_size) for m in archive.infolist()}
    except _BROKEN:
        if not 0 <= data.rfind(_END_RECORD) <= len(data) - _END_RECORD_SIZE:
            raise error(
                "Truncated plan",
                f"{quote(name)} starts as a zip archive, but its end is missing. "
                "Copy it again, or make the plan again.",
            ) from None
        raise damaged(name, "its zip archive fails its own checks") from None


def _check(members: list[zipfile.ZipInfo], name: str) -> None:
    if not any(member.filename == "tfplan" for member in members):
        raise not_a_plan(name, 'is a zip archive with no "tfplan" in it')
    if sum(member.file_size for member in members) > MAX_EXPANDED_MIB << 20:
        raise error(
            "Plan too large",
            f"{quote(name)} would expand to more than {MAX_EXPANDED_MIB} MiB, "
            "which is the most that Ordino reads. Split the configuration.",
        )
    if any(member.flag_bits & _ENCRYPTED for member in members):
        detail = f"{quote(name)} is a zip archive with a password. Give the plan that is inside it."
        raise error("Encrypted plan", detail)
    if any(member.compress_type not in _METHODS for member in members):
        raise unknown_format(name, "is compressed in a way that neither tool uses")


def module_directories(manifest: bytes | msgspec.Raw) -> dict[ModulePath, str]:
    """Where each module's files are, from a list of installed modules. Raises ValueError."""
    return {path: module.dir for path, module in _modules(manifest).items()}


def _modules(manifest: bytes | msgspec.Raw) -> dict[ModulePath, _Module]:
    return {
        tuple(filter(None, module.key.split("."))): _Module(
            module.key, _tidy(module.dir), module.source.replace("\\", "/")
        )
        for module in msgspec.json.decode(manifest, type=list[_Module])
    }


def _tidy(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


def read_snapshot(members: Mapping[str, bytes]) -> Snapshot:
    """Raises ValueError."""
    modules = _modules(members["tfconfig/modules.json"])
    if () not in modules or modules[()].dir != ".":
        raise ValueError("its root module is not in the working directory")
    directories = {f"tfconfig/m-{module.key}": module.dir for module in modules.values()}
    files = {}
    for member, content in members.items():
        folder, file = posixpath.split(member)
        if folder.startswith("tfconfig/m-") and file:
            if folder not in directories:
                raise ValueError("it has files of a module that it does not list")
            name = _tidy(f"{directories[folder]}/{file}")
            # The tools pass over bytes that are not UTF-8 in a comment.
            files[name] = SourceFile(name, content.decode("utf-8-sig", errors="replace"))
    for path, module in modules.items():
        if path and path[:-1] in modules and module.source.startswith(("./", "../")):
            written = _tidy(f"{modules[path[:-1]].dir}/{module.source}")
            if written != module.dir:  # A symbolic link, in the form that `load` takes one.
                files[f"{written}/"] = SourceFile(f"{written}/", module.dir)
    return Snapshot(files, {path: module.dir for path, module in modules.items()})
