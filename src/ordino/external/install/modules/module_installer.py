"""Downloading modules as the loader meets their calls, and recording where each one is."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ordino.base.addresses import ModulePath, path_text
from ordino.base.diagnostics import DiagnosticError, error
from ordino.base.dialect import Dialect
from ordino.base.system.atomic_files import draft_of, publish
from ordino.external.install.download import Web, explained, redacted
from ordino.external.install.modules.manifest import Manifest, Record, key_of, source_of
from ordino.external.install.modules.module_packages import fetch, find_subdirectory
from ordino.external.install.modules.registry import Registries
from ordino.external.install.modules.source_addresses import (
    RegistrySource,
    RemoteSource,
    local_spelling,
    within,
)
from ordino.language.config import Configuration, ModuleCall


class ModuleInstaller:
    def __init__(
        self,
        manifest: Manifest,
        web: Web,
        dialect: Dialect,
        say: Callable[[str], None],
        *,
        upgrade: bool,
    ) -> None:
        self._manifest = manifest
        self._web = web
        self._registries = Registries(web)
        self._default_host = dialect.registry
        self._say = say
        self._upgrade = upgrade
        self._fetched: dict[RemoteSource, Path] = {}

    def locate(self, path: ModulePath, call: ModuleCall) -> str:
        """The directory of the module at `path`, which is downloaded unless it is up to date."""
        if not self._upgrade:
            with suppress(DiagnosticError):
                return self._manifest.locate(path, call)
        source, key, version = source_of(path, call), key_of(path), ""
        constraint = call.version.constraint if call.version else None
        with explained("Failed to download module", path_text(path), call.source_range):
            if isinstance(source, RegistrySource):
                host = source.host or self._default_host
                source = replace(source, host=host)
                release, remote = self._registries.find(host, source.name, constraint)
                remote = replace(
                    remote, subdirectory=within(remote.subdirectory, source.subdirectory)
                )
                version = str(release)
                self._say(f"Downloading {source.host}/{source.name} {version} for {key}...")
            else:
                remote = source
                self._say(f"Downloading {redacted(str(source.package))} for {key}...")
            directory = self._place(path, remote)
        self._manifest.add(Record(key=key, source=str(source), version=version, dir=directory))
        self._manifest.save()
        self._say(f"- {key} in {directory}")
        return directory

    def _place(self, path: ModulePath, source: RemoteSource) -> str:
        name = self._manifest.directory / key_of(path)
        target = self._manifest.root.path(name)
        with draft_of(target) as draft:
            if (earlier := self._fetched.get(source.package)) and not earlier.is_symlink():
                shutil.copytree(earlier, draft, symlinks=True)
            else:
                fetch(source.package, draft, self._web, key_of(path))
            inner = find_subdirectory(draft, source.subdirectory).relative_to(draft)
            # An interrupt must not leave the old record standing for the new files.
            self._manifest.forget(path)
            self._manifest.save()
            publish(draft, target)
        self._fetched[source.package] = target
        return (name / inner).as_posix()

    def record_helper(self, path: ModulePath, call: ModuleCall, helper: Configuration) -> None:
        """Of a test's `module` block, which the manifest has under this path."""
        if call.is_local:
            self._record(key_of(path), call, helper.root_module.directory)
            self._manifest.save()
        self.record_local(helper, path)

    def _record(self, key: str, call: ModuleCall, directory: str) -> None:
        record = Record(key=key, source=local_spelling(call.source), dir=directory)
        if self._manifest.add(record) or self._upgrade:
            self._say(f"- {key} in {directory}")

    def record_local(self, configuration: Configuration, prefix: ModulePath = ()) -> None:
        """Ordino needs no record of a local module, but Terraform and OpenTofu do."""
        root = configuration.root
        packages: dict[ModulePath, Path | None] = {(): None}
        for path, module in configuration.modules.items():
            if not path:
                continue
            call, key = configuration.call(path), key_of(prefix + path)
            if not call.is_local:
                packages[path] = root.path(self._manifest.directory / key).resolve()
                continue
            package = packages[path] = packages[path[:-1]]
            if package and not root.path(module.directory).resolve().is_relative_to(package):
                raise error(
                    "Local module path escapes module package",
                    f"The source of {path_text(path)} leads out of the package that its caller "
                    "came in. Put both in one package, and name the caller with //.",
                    call.range,
                )
            self._record(key, call, module.directory)
        if len(packages) > 1:
            self._manifest.save()
