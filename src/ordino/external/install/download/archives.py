"""Unpacking archives. Links are made last, so nothing is written through one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ordino.base.addresses import quote
from ordino.base.system.hashing import sha256_of
from ordino.external.hosts.failures import DownloadError

_Member = tuple[str, int, IO[bytes] | str | None]
"""A name, a mode, and a file's content, a symbolic link's target, or None for a directory."""


def _zip_members(archive: Path) -> Iterator[_Member]:
    import zipfile

    with zipfile.ZipFile(archive) as opened:
        for member in opened.infolist():
            content = None if member.is_dir() else opened.open(member)
            yield member.filename, member.external_attr >> 16, content


def _tar_members(archive: Path) -> Iterator[_Member]:
    import tarfile

    with tarfile.open(archive) as opened:
        for member in opened:
            if member.issym():
                yield member.name, member.mode, member.linkname
                continue
            try:
                # For a hard link this is the content of the member that it names.
                content = opened.extractfile(member)
            except (KeyError, RecursionError):
                content = None
            if content is None and not member.isdir():
                raise ValueError(
                    f"{quote(member.name)} is not a file of the package, nor leads to one"
                )
            yield member.name, member.mode, content


def unpack(archive: Path, directory: Path, *, is_zip: bool = True) -> dict[int, str]:
    """Into a new directory. What is not a zip archive is a tar archive, compressed or not.

    Gives the SHA-256 of each file by its inode, since two names in an archive may be one file here.
    """
    import gzip
    import lzma
    import tarfile
    import zipfile
    import zlib

    damage = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)
    directory.mkdir()
    links: dict[str, str] = {}
    digests = {}
    try:
        for name, mode, content in _zip_members(archive) if is_zip else _tar_members(archive):
            if name.startswith("/") or ".." in name.split("/"):
                raise ValueError(f"{quote(name)} lies outside the package")
            path = directory / name
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                links[name] = content
            elif content is not None:
                with content, path.open("wb") as file:
                    digests[os.fstat(file.fileno()).st_ino] = sha256_of(content, file.write)
                if mode & 0o100:
                    path.chmod(0o755)
        _make_links(directory, links)
    except (*damage, EOFError, RuntimeError, ValueError) as failure:
        reason = str(failure).splitlines()[0].rstrip(":")
        raise DownloadError(
            f"The archive cannot be unpacked: {reason}. Ask its publisher for a good copy."
        ) from None
    return digests


def _make_links(directory: Path, links: dict[str, str]) -> None:
    """One that leads outside is left out, since a stray one should not spoil a module."""
    for name, target in links.items():
        # Its parents have been made as directories, so none of them can become a link.
        if os.path.lexists(directory / name):
            raise ValueError(f"{quote(name)} is both a link and a part of the package")
        (directory / name).symlink_to(target)
    for name in [name for name in links if _leads_outside(directory / name, directory)]:
        (directory / name).unlink()


def _leads_outside(link: Path, directory: Path) -> bool:
    # The package will be renamed, so even a way out and back in by its name is a way out.
    written = Path(os.path.normpath(link.parent.relative_to(directory) / link.readlink()))
    is_inside = Path(os.path.realpath(link)).is_relative_to(directory.resolve())
    return not is_inside or written.is_absolute() or ".." in written.parts
