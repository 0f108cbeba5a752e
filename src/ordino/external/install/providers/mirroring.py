"""Filling a directory that serves both as a filesystem mirror and as a network mirror."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostics
from ordino.base.dialect import Dialect
from ordino.base.root import Root
from ordino.base.system.atomic_files import draft_of, scratch_beside, write_whole
from ordino.external.install.download import DownloadError, Progress, Web, explained
from ordino.external.install.lockfile import (
    Lock,
    Requirements,
    check_version,
    needs_plugin,
    read_locks,
)
from ordino.external.install.providers.fetching import fetch
from ordino.external.install.providers.methods import DIRECT, Installation, Method
from ordino.external.install.providers.provider_packages import PLATFORM
from ordino.external.install.providers.version_selection import Search


def fill_mirror(
    root: Root,
    requirements: Requirements,
    directory: Path,
    *,
    platforms: Sequence[str],
    dialect: Dialect,
    say: Callable[[str], None],
    progress: Progress,
    warnings: Diagnostics,
    uses_lock_file: bool = True,
) -> None:
    """From the registries, at the locked versions. What the directory already has stays."""
    locks = read_locks(root.lock_file) if uses_lock_file else {}
    with Web(root, dialect, progress) as web:
        for source, constraints in sorted(requirements.items()):
            if not needs_plugin(source, constraints):
                continue
            search = Search(source, Installation((Method(DIRECT),)), web, warnings)
            if source in locks:
                check_version(source, constraints, locks[source])
            version = locks[source].version if source in locks else search.newest(constraints)
            folder = root.path(directory) / str(source)
            for platform in platforms or [PLATFORM]:
                name = f"terraform-provider-{source.type}_{version}_{platform}.zip"
                with explained("Cannot mirror provider", name), draft_of(folder / name) as archive:
                    offer = search.offer(version, platform)
                    web.save(str(offer.location), archive, name)
                    local, unpacked = replace(offer, location=archive), scratch_beside(archive, "d")
                    found = fetch(source, local, Lock(version), unpacked, web, dialect)
                    archive.replace(folder / name)
                    entry = {"url": name, "hashes": [h for h in found if h.startswith("h1:")]}
                    _index(folder / f"{version}.json", "archives", platform, entry)
                    _index(folder / "index.json", "versions", str(version), {})
                say(f"- Mirrored {source} {version} for {platform} ({offer.trust})")


def _index(path: Path, section: str, key: str, entry: dict[str, Any]) -> None:
    try:
        document = json.loads(path.read_bytes()) if path.exists() else {section: {}}
        document[section][key] = entry
    except (ValueError, LookupError, TypeError):
        raise DownloadError(f"{path} is not a mirror's index. Move it away.") from None
    write_whole(path, json.dumps(document, indent=2, sort_keys=True).encode())
