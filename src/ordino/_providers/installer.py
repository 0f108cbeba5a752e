"""Selecting providers, putting them in the data directory and recording them in the lock file."""

import os
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from ordino._addresses import ProviderSource, quote
from ordino._diagnostics import DiagnosticError, Diagnostics, error
from ordino._dialect import Dialect
from ordino._providers.cli_config import MIRROR, Installation, Method, read_installation
from ordino._providers.drafts import draft_of
from ordino._providers.lockfile import (
    Lock,
    Requirements,
    check_version,
    lock_text,
    needs_plugin,
    read_locks,
)
from ordino._providers.mirrors import Offer, Search
from ordino._providers.packages import (
    directory_hash,
    file_digest,
    find_executable,
    installed_package,
    package_directory,
)
from ordino._versions import canonical


def install(
    requirements: Requirements,
    *,
    data_directory: Path,
    lock_file: Path,
    plugin_dirs: Sequence[Path | str] = (),
    dialect: Dialect,
    upgrade: bool = False,
    say: Callable[[str], None],
) -> None:
    """The lock file is written only if every provider is installed and a selection changed."""
    if plugin_dirs:
        installation = Installation(tuple(Method(MIRROR, str(path)) for path in plugin_dirs))
    else:
        installation = read_installation(dialect)
    installer = _Installer(installation, data_directory, dialect, upgrade, say)
    before, after = read_locks(lock_file), {}
    diagnostics = Diagnostics()
    for source, constraints in sorted(requirements.items()):
        with diagnostics.catching(), _explained("Failed to install provider", str(source)):
            if needs_plugin(source, constraints):
                after[source] = installer.provide(source, constraints, before.get(source))
            else:
                say(f"- {source} is built in to Ordino")
    diagnostics.raise_errors()
    if _selections(after) != _selections(before):
        with _explained("Failed to update dependency lock file", str(lock_file)):
            _write(lock_file.resolve(), lock_text(after, dialect))
        say(f"- Recorded the selections in {lock_file}. Keep that file in version control.")


def _selections(locks: dict[ProviderSource, Lock]) -> object:
    """Like the references, we leave the file alone when only its constraints are out of date."""
    return {source: (lock.version, lock.hashes) for source, lock in locks.items()}


@contextmanager
def _explained(summary: str, subject: str) -> Iterator[None]:
    try:
        yield
    except OSError as failure:
        place = f" ({failure.filename})" if failure.filename else ""
        detail = f"{subject}: {failure.strerror}{place}. Correct that, and run init again."
        raise error(summary, detail) from None


def _write(path: Path, text: str) -> None:
    with draft_of(path) as draft:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def _unpack(archive: Path, directory: Path) -> None:
    import zipfile

    directory.mkdir()
    try:
        with zipfile.ZipFile(archive) as opened:
            for member in opened.infolist():
                if member.filename.startswith("/") or ".." in member.filename.split("/"):
                    raise zipfile.BadZipFile(f"{quote(member.filename)} lies outside the package")
                path = Path(opened.extract(member, directory))
                if member.external_attr >> 16 & 0o100 or path.name.startswith("terraform-provider"):
                    path.chmod(0o755)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as failure:
        detail = f"{archive} cannot be unpacked: {failure}. Put a good copy in the mirror."
        raise error("Failed to install provider", detail) from None


class _Installer:
    def __init__(
        self,
        installation: Installation,
        data_directory: Path,
        dialect: Dialect,
        upgrade: bool,
        say: Callable[[str], None],
    ) -> None:
        self._installation = installation
        self._data_directory = data_directory
        self._registry = dialect.registry
        self._upgrade = upgrade
        self._say = say

    def provide(
        self, source: ProviderSource, constraints: Sequence[str], lock: Lock | None
    ) -> Lock:
        self._installation.refuse_override(source)
        name = str(source).removeprefix(f"{self._registry}/")
        wanted = canonical(constraints)
        if lock and not self._upgrade:
            check_version(source, constraints, lock)
            self._say(f"- Reusing previous version of {name} from the dependency lock file")
            offer = None
        else:
            matching = f'{name} versions matching "{wanted}"'
            self._say(f"- Finding {matching if wanted else f'latest version of {name}'}...")
            search = Search(source, self._installation)
            offer = search.newest(constraints)
            for place in search.unasked:
                self._say(f"- Ordino cannot ask {place} yet, which may have a newer version")
            if lock is None or lock.version != offer.version:
                lock = Lock(offer.version)
        if self._has(source, lock):
            self._say(f"- Using previously-installed {name} v{lock.version}")
            return Lock(lock.version, wanted, lock.hashes)
        offer = offer or Search(source, self._installation).newest([str(lock.version)])
        self._say(f"- Installing {name} v{lock.version}...")
        found = self._place(source, offer, lock)
        self._say(f"- Installed {name} v{lock.version} (unauthenticated)")
        return Lock(lock.version, wanted, lock.hashes | {found})

    def _has(self, source: ProviderSource, lock: Lock) -> bool:
        with suppress(DiagnosticError):
            if lock.hashes:
                return installed_package(self._data_directory, source, lock).hash in lock.hashes
        return False

    def _place(self, source: ProviderSource, offer: Offer, lock: Lock) -> str:
        """Link or unpack the offer, if the lock accepts it, and give its hash."""
        target = package_directory(self._data_directory, source, offer.version)
        with draft_of(target) as draft:
            if offer.path.is_dir():
                draft.symlink_to(offer.path.absolute())
                archive_hashes = []
            else:
                _unpack(offer.path, draft)
                archive_hashes = [f"zh:{file_digest(offer.path)}"]
            find_executable(draft, source)
            found = directory_hash(draft)
            if not lock.accepts(found, *archive_hashes):
                raise error(
                    "Failed to install provider",
                    f"{offer.path} matches none of the checksums that the lock file has for "
                    f"{source} {offer.version}. Either the package was altered, or the checksums "
                    "are for another platform or registry. If you trust it, delete the "
                    "provider's entry from the lock file and run init again.",
                )
            if offer.path.resolve() == target.parent.resolve() / target.name:
                return found  # the data directory is its own mirror
            if target.is_dir() and not target.is_symlink():
                shutil.rmtree(target)
            target.unlink(missing_ok=True)
            draft.rename(target)
        return found
