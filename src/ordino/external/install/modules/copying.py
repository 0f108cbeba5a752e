"""`init -from-module`: a module's files become those of the root module."""

import shutil
import tempfile
from pathlib import Path

from msgspec.structs import replace

from ordino.base.dialect import Dialect
from ordino.external.install.download import DownloadError, Web, explained, redacted
from ordino.external.install.modules.module_packages import fetch, find_subdirectory
from ordino.external.install.modules.registry import Registries
from ordino.external.install.modules.source_addresses import RegistrySource, parse_source, within


def copy_module(text: str, web: Web, dialect: Dialect) -> None:
    target = web.root.directory.resolve()
    with (
        explained("Failed to copy module", redacted(text)),
        tempfile.TemporaryDirectory() as scratch,
    ):
        source = parse_source(str(target / text) if text.startswith(("./", "../")) else text)
        if isinstance(source, RegistrySource):
            _, remote = Registries(web).find(source.host or dialect.registry, source.name, None)
            source = replace(remote, subdirectory=within(remote.subdirectory, source.subdirectory))
        fetch(source.package, package := Path(scratch, "package"), web, "the module")
        module = find_subdirectory(package, source.subdirectory).resolve()
        if target.is_relative_to(module):
            raise DownloadError("A module cannot be copied into itself. Work in another directory.")
        ignored = shutil.ignore_patterns(".git", ".terraform")
        shutil.copytree(module, target, symlinks=True, ignore=ignored, dirs_exist_ok=True)
