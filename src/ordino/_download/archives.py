"""Unpacking archives. Only files and directories are made, so no link can lead outside."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ordino._addresses import quote
from ordino._download.failures import DownloadError

_Member = tuple[str, int, IO[bytes] | None]
"""A name, a mode, and the content unless it is a directory."""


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
            try:
                # For a link this is the content of the member that it names.
                content = opened.extractfile(member)
            except (KeyError, RecursionError):
                content = None
            if content is None and not member.isdir():
                raise ValueError(
                    f"{quote(member.name)} is not a file of the package, nor leads to one"
                )
            yield member.name, member.mode, content


def unpack(archive: Path, directory: Path, *, is_zip: bool = True) -> None:
    """Into a new directory. What is not a zip archive is a tar archive, compressed or not."""
    import gzip
    import lzma
    import tarfile
    import zipfile
    import zlib

    damage = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, lzma.LZMAError, zlib.error)
    directory.mkdir()
    try:
        for name, mode, content in _zip_members(archive) if is_zip else _tar_members(archive):
            if name.startswith("/") or ".." in name.split("/"):
                raise ValueError(f"{quote(name)} lies outside the package")
            path = directory / name
            (path if content is None else path.parent).mkdir(parents=True, exist_ok=True)
            if content is not None:
                with content, path.open("wb") as file:
                    shutil.copyfileobj(content, file)
                if mode & 0o100:
                    path.chmod(0o755)
    except (*damage, EOFError, RuntimeError, ValueError) as failure:
        reason = str(failure).splitlines()[0].rstrip(":")
        raise DownloadError(
            f"The archive cannot be unpacked: {reason}. Ask its publisher for a good copy."
        ) from None
