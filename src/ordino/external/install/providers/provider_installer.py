"""Selecting providers, putting them in the data directory and recording them in the lock file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import Diagnostics, error
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.base.system.atomic_files import draft_of, write_whole
from ordino.base.system.cache import Cache
from ordino.base.versions import canonical
from ordino.external.install.download import Progress, Web, explained, no_progress
from ordino.external.install.lockfile import (
    Lock,
    Requirements,
    check_version,
    lock_text,
    needs_plugin,
    read_locks,
)
from ordino.external.install.providers.attached import attached_providers
from ordino.external.install.providers.fetching import exclusively, fetch, hash_in, link, settle
from ordino.external.install.providers.methods import (
    DIRECT,
    MIRROR,
    NETWORK_MIRROR,
    Installation,
    Method,
    read_installation,
    read_plugin_cache,
)
from ordino.external.install.providers.provider_packages import PLATFORM, package_directory
from ordino.external.install.providers.version_selection import Search

_AT_ONCE = 6
_Locks = dict[ProviderSource, Lock]


def install(
    root: Root,
    requirements: Requirements,
    *,
    plugin_dirs: Sequence[Path | str] = (),
    dialect: Dialect,
    upgrade: bool = False,
    readonly: bool = False,
    say: Callable[[str], None],
    progress: Progress = no_progress,
    warnings: Diagnostics | None = None,
) -> None:
    """The lock file is written only if every provider is installed and a selection changed."""
    warnings, lock_file = warnings or Diagnostics(), root.lock_file
    before = read_locks(lock_file)
    with Web(root, dialect, progress) as web:
        installation = read_installation(web.config, dialect)
        if plugin_dirs:
            methods = tuple(Method(MIRROR, str(root.path(path))) for path in plugin_dirs)
            installation = replace(installation, methods=methods, file=None)
        at_hand = {*installation.overrides, *attached_providers(root, dialect)}
        wanted = [s for s in _plugins(requirements) if s not in at_hand]
        after = {s: before[s] for s in requirements if s in before and s not in wanted}
        if readonly:
            _check_same_providers({*wanted, *after}, before, lock_file)
        installer = _Installer(installation, web, dialect, say, warnings)
        after |= _in_parallel(
            wanted,
            lambda s: installer.provide(s, requirements[s], before.get(s), upgrade),
        )
    if _selections(after) == _selections(before):
        return
    if readonly:
        detail = (
            f"{lock_file} lacks some checksums. Run init without -lockfile=readonly to add them."
        )
        warnings.warn("Provider lock file not updated", detail)
    else:
        _write(lock_file, after, dialect)
        say(f"- Recorded the selections in {lock_file}. Keep that file in version control.")


def lock_platforms(
    root: Root,
    requirements: Requirements,
    *,
    platforms: Sequence[str],
    fs_mirror: str | None,
    net_mirror: str | None,
    dialect: Dialect,
    say: Callable[[str], None],
    progress: Progress,
    warnings: Diagnostics,
) -> bool:
    """Add each platform's checksums, and install nothing. Returns whether any were new.

    They come from the registries unless a mirror is named, whatever the CLI configuration says.
    """
    method = Method(DIRECT)
    if fs_mirror:
        method = Method(MIRROR, str(root.path(fs_mirror)))
    elif net_mirror:
        method = Method(NETWORK_MIRROR, net_mirror)
    before = read_locks(root.lock_file)
    with Web(root, dialect, progress) as web:
        installer = _Installer(Installation((method,)), web, dialect, say, warnings)
        after = before | _in_parallel(
            _plugins(requirements),
            lambda s: installer.survey(s, requirements[s], before.get(s), platforms or [PLATFORM]),
        )
    if after != before:
        _write(root.lock_file, after, dialect)
    return _selections(after) != _selections(before)


def _plugins(requirements: Requirements) -> list[ProviderSource]:
    return [source for source in sorted(requirements) if needs_plugin(source, requirements[source])]


def _in_parallel(
    sources: Iterable[ProviderSource], work: Callable[[ProviderSource], Lock]
) -> _Locks:
    from concurrent.futures import ThreadPoolExecutor

    locks, problems = {}, Diagnostics()
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        for source, future in [(source, pool.submit(work, source)) for source in sources]:
            with problems.catching(), explained("Failed to install provider", str(source)):
                locks[source] = future.result()
    finally:
        # After an interrupt the threads end, and clean up, once the caller has closed its `Web`.
        pool.shutdown(wait=False, cancel_futures=True)
    problems.raise_errors()
    return locks


def _selections(locks: _Locks) -> object:
    """Like Terraform, init leaves the file alone when only its constraints are out of date."""
    return {source: (lock.version, lock.hashes) for source, lock in locks.items()}


def _check_same_providers(
    needed: set[ProviderSource], locks: Mapping[ProviderSource, Lock], lock_file: Path
) -> None:
    if differing := sorted(needed ^ locks.keys()):
        raise error(
            "Provider dependency changes detected",
            f"The configuration and {lock_file} differ on {', '.join(map(str, differing))}, and "
            "the file is read-only. Run init without -lockfile=readonly to update it.",
        )


def _write(lock_file: Path, locks: _Locks, dialect: Dialect) -> None:
    with explained("Failed to update dependency lock file", str(lock_file)):
        write_whole(lock_file.resolve(), lock_text(locks, dialect).encode())


class _Installer:
    def __init__(
        self,
        installation: Installation,
        web: Web,
        dialect: Dialect,
        say: Callable[[str], None],
        warnings: Diagnostics,
    ) -> None:
        self._installation = installation
        self._plugin_cache = read_plugin_cache(web.config)
        self._digests = Cache(web.root)
        self._web = web
        self._dialect = dialect
        self._say = say
        self._warnings = warnings

    def provide(
        self,
        source: ProviderSource,
        constraints: Sequence[str],
        lock: Lock | None,
        upgrade: bool,
    ) -> Lock:
        search = Search(source, self._installation, self._web, self._warnings)
        lock = self._select(search, source, constraints, lock, upgrade)
        release = f"{self._name(source)} v{lock.version}"
        target = package_directory(
            self._web.root.data_directory / "providers", source, lock.version
        )
        if lock.hashes and hash_in(target, source, self._digests) in lock.hashes:
            self._say(f"- Using previously-installed {release}")
            return lock
        if self._plugin_cache is None:
            return self._download(search, source, lock, target)
        cached = package_directory(self._plugin_cache.directory, source, lock.version)
        if not (result := self._from_cache(source, lock, cached)):
            with exclusively(cached):
                result = self._from_cache(source, lock, cached)
                result = result or self._download(search, source, lock, cached)
        link(target, cached)
        return result

    def survey(
        self,
        source: ProviderSource,
        constraints: Sequence[str],
        lock: Lock | None,
        platforms: Sequence[str],
    ) -> Lock:
        from tempfile import TemporaryDirectory

        search = Search(source, self._installation, self._web, self._warnings)
        lock = self._select(search, source, constraints, lock, upgrade=False)
        hashes, unchecked = lock.hashes, Lock(lock.version)
        for platform in platforms:
            release = f"{self._name(source)} {lock.version} for {platform}"
            self._say(f"- Fetching {release}...")
            offer = search.offer(lock.version, platform)
            with TemporaryDirectory() as scratch:
                draft = Path(scratch, platform)
                hashes |= fetch(source, offer, unchecked, draft, self._web, self._dialect)
            self._say(f"- Retrieved {release} ({offer.trust})")
        return replace(lock, hashes=hashes)

    def _name(self, source: ProviderSource) -> str:
        return str(source).removeprefix(f"{self._dialect.registry}/")

    def _select(
        self,
        search: Search,
        source: ProviderSource,
        constraints: Sequence[str],
        lock: Lock | None,
        upgrade: bool,
    ) -> Lock:
        name, wanted = self._name(source), canonical(constraints)
        if lock and not upgrade:
            check_version(source, constraints, lock)
            self._say(f"- Reusing previous version of {name} from the dependency lock file")
            return replace(lock, constraints=wanted)
        matching = f'{name} versions matching "{wanted}"'
        self._say(f"- Finding {matching if wanted else f'latest version of {name}'}...")
        version = search.newest(constraints)
        return Lock(
            version, wanted, lock.hashes if lock and lock.version == version else frozenset()
        )

    def _from_cache(self, source: ProviderSource, lock: Lock, cached: Path) -> Lock | None:
        may_serve = lock.hashes or (self._plugin_cache and self._plugin_cache.serves_unlocked)
        if may_serve and (found := hash_in(cached, source, self._digests)) and lock.accepts(found):
            self._say(
                f"- Using {self._name(source)} v{lock.version} from the shared cache directory"
            )
            return replace(lock, hashes=lock.hashes | {found})
        return None

    def _download(self, search: Search, source: ProviderSource, lock: Lock, target: Path) -> Lock:
        release = f"{self._name(source)} v{lock.version}"
        self._say(f"- Installing {release}...")
        offer = search.offer(lock.version, PLATFORM)
        with draft_of(target) as draft:
            gained = fetch(source, offer, lock, draft, self._web, self._dialect)
            # Other folders may be running an equal copy in the cache, so that one stays.
            if hash_in(target, source, self._digests) not in gained:
                settle(draft, target)
        self._say(f"- Installed {release} ({offer.trust})")
        return replace(lock, hashes=lock.hashes | gained)
