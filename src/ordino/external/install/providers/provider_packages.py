"""A provider's unpacked package: where it is installed, its executable and its hash."""

import base64
import hashlib
import os
import re
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.root import Root
from ordino.base.system.cache import Cache
from ordino.base.system.hashing import sha256_of
from ordino.base.versions import Version
from ordino.external.install.lockfile import Lock

_SMALLEST_CACHED_FILE = 1 << 20
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv7l": "arm"}
_SYSTEM = os.uname()
PLATFORM = f"{_SYSTEM.sysname.lower()}_{_ARCHITECTURES.get(_SYSTEM.machine, _SYSTEM.machine)}"
_hashing: dict[str, threading.Lock] = {}
"""The roots of an estate often link to one file, which only the first should read."""


class Package(Struct, frozen=True):
    executable: Path
    hash: str


class Stamp(Struct, frozen=True):
    """Changes whenever a file does: a writer can set mtime back, but not ctime."""

    device: int
    inode: int
    size: int
    mtime: int
    ctime: int

    @classmethod
    def of(cls, path: Path) -> "Stamp":
        found = path.stat()
        return cls(found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


class _Digest(Struct):
    stamp: Stamp
    sha256: str


def read_digest(path: Path) -> str:
    with path.open("rb") as file:
        return sha256_of(file)


def _let_clock_pass(stamp: Stamp) -> None:
    """A write within the same tick of the file system's clock would leave the stamp as it is."""
    tick = 0.02 if stamp.ctime % 10**9 else 2.0
    age = time.time() - stamp.ctime / 1e9
    if abs(age) < tick:
        time.sleep(tick - age)


def file_digest(path: Path, cache: Cache, unpacked: Mapping[int, str] = {}) -> str:
    """The file's SHA-256. A large file is read again only if it has changed.

    `unpacked` has those of the files that were just written, by inode.
    """
    stamp = Stamp.of(path)
    if stamp.size < _SMALLEST_CACHED_FILE:
        return read_digest(path)
    name = f"digests/{stamp.device}-{stamp.inode}"
    with _hashing.setdefault(name, threading.Lock()):
        known = cache.load(name, _Digest)
        if known is None or known.stamp != stamp:
            _let_clock_pass(stamp)
            known = _Digest(stamp, unpacked.get(stamp.inode) or read_digest(path))
            cache.store(name, known)
    return known.sha256


def directory_hash(directory: Path, cache: Cache, unpacked: Mapping[int, str] = {}) -> str:
    """The lock file's `h1:` scheme, a hash of the list of files with their hashes."""
    files = {
        os.fsencode(path.relative_to(directory)): file_digest(path, cache, unpacked).encode()
        for path in directory.rglob("*")
        if not path.is_dir()
    }
    listing = b"".join(b"%s  %s\n" % (files[name], name) for name in sorted(files))
    return "h1:" + base64.b64encode(hashlib.sha256(listing).digest()).decode()


def find_executable(directory: Path, source: ProviderSource) -> Path:
    prefix = f"terraform-provider-{source.type}"
    for path in sorted(directory.iterdir()):
        if re.fullmatch(rf"{re.escape(prefix)}([_.].*)?", path.name) and not path.is_dir():
            return path
    raise error(
        "Invalid provider package",
        f"The package of {source} holds no program whose name starts with {prefix}. "
        "Get a complete package, and run:\n  ordino init",
    )


def package_directory(parent: Path, source: ProviderSource, version: Version) -> Path:
    return parent / str(source) / str(version) / PLATFORM


def local_build(root: Root, directory: Path, source: ProviderSource) -> Package:
    """A provider under development. Its directory may hold anything, so only the program counts."""
    with suppress(OSError, DiagnosticError):
        executable = find_executable(directory, source)
        return Package(executable.absolute(), file_digest(executable, Cache(root)))
    raise error(
        "Provider development override not found",
        f"dev_overrides sends {source} to {directory}, which holds no readable program named "
        f"terraform-provider-{source.type}. Build it there, or remove the override.",
    )


def installed_package(root: Root, source: ProviderSource, lock: Lock) -> Package:
    """The package that the lock selects, once it has been checked against the lock's hashes."""
    directory = package_directory(root.data_directory / "providers", source, lock.version)
    try:
        executable = find_executable(directory, source)
        found = directory_hash(directory, Cache(root))
        if lock.accepts(found):
            return Package(executable.absolute(), found)
        trouble = "matches none of the checksums in the lock file, so it was not started"
    except FileNotFoundError:
        trouble = "is missing"
    except OSError as failure:
        trouble = f"cannot be read ({failure.strerror})"
    raise error(
        "Required plugins are not installed",
        f"The package of {source} {lock.version} in {directory} {trouble}. "
        "To install it, run:\n  ordino init",
    )
