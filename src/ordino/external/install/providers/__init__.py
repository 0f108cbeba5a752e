"""Choosing, fetching and verifying provider packages."""

from ordino.external.install.providers.attached import attached_providers
from ordino.external.install.providers.methods import dev_overrides
from ordino.external.install.providers.mirroring import fill_mirror
from ordino.external.install.providers.provider_installer import install, lock_platforms
from ordino.external.install.providers.provider_packages import (
    Package,
    Stamp,
    installed_package,
    local_build,
)

__all__ = [
    "Package",
    "Stamp",
    "attached_providers",
    "dev_overrides",
    "fill_mirror",
    "install",
    "installed_package",
    "local_build",
    "lock_platforms",
]
