"""Getting one provider package, and checking it before anything can run it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import DiagnosticError
from ordino.base.dialect import Dialect
from ordino.base.system.atomic_files import draft_of, publish, scratch_beside
from ordino.base.system.cache import Cache
from ordino.external.install.download import DownloadError, Web, unpack
from ordino.external.install.lockfile import Lock
from ordino.external.install.providers.origins import Offer
from ordino.external.install.providers.provider_packages import (
    directory_hash,
    find_executable,
    read_digest,
)


def hash_in(directory: Path, source: ProviderSource, cache: Cache) -> str | None:
    """That of the package in a directory, if a usable one is there."""
    with suppress(OSError, DiagnosticError):
        find_executable(directory, source)
        return directory_hash(directory, cache)
    return None


def fetch(
    source: ProviderSource, offer: Offer, lock: Lock, draft: Path, web: Web, dialect: Dialect
) -> frozenset[str]:
    """Link or unpack the offer at `draft`. Gives the hashes that the lock file gains from it."""
    location, hashes, digests = offer.location, set[str](), {}
    if isinstance(location, str):
        save = offer.save or partial(web.save, location)
        location = scratch_beside(draft, "zip")
        save(location, f"{source.namespace}/{source.type} {draft.name}")
    if location.is_dir():
        draft.symlink_to(location.absolute())
    else:
        hashes.add(f"zh:{read_digest(location)}")
        if not any(expected.startswith("h1:") for expected in offer.expected):
            _check_expected(offer, hashes)
        digests = unpack(location, draft)
        for program in draft.glob("terraform-provider*"):
            program.chmod(0o755)
    hashes.add(unpacked := directory_hash(draft, Cache(web.root), digests))
    _check_expected(offer, hashes)
    if not lock.accepts(*hashes):
        raise DownloadError(
            f"{offer.location} matches none of the checksums that the lock file has for version "
            f"{lock.version}. Either the package was altered, or the checksums are for another "
            "platform or registry. If you trust it, add its own with:\n  ordino providers lock"
        )
    find_executable(draft, source)
    verified = offer.expected & hashes if dialect.locks_mirror_hashes else frozenset()
    return offer.vouched | verified | {unpacked}


def _check_expected(offer: Offer, hashes: set[str]) -> None:
    if offer.expected and offer.expected.isdisjoint(hashes):
        raise DownloadError(
            f"The archive from {offer.location} does not have the checksum that was published "
            "for it, so it is damaged or altered. Try again, and then tell its publisher."
        )


def link(target: Path, package: Path) -> None:
    if not _is_same_place(package, target):
        with draft_of(target) as draft:
            draft.symlink_to(package)
            publish(draft, target)


def settle(draft: Path, target: Path) -> None:
    """Unless the draft is a link to the target, as when a directory is its own mirror."""
    if not _is_same_place(draft, target):
        publish(draft, target)


def _is_same_place(package: Path, target: Path) -> bool:
    place = target.parent.resolve() / target.name
    named = package.readlink() if package.is_symlink() else package
    return place in (package.resolve(), named.parent.resolve() / named.name)


@contextmanager
def exclusively(package: Path) -> Iterator[None]:
    """Other runs, OpenTofu's too, wait here rather than fill one cache entry at once."""
    package.parent.mkdir(parents=True, exist_ok=True)
    with package.with_name(f"{package.name}.lock").open("a") as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        yield
