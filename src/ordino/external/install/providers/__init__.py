"""Choosing, fetching and verifying provider packages.

These names are what a plan needs. `provider_installer` and `mirroring` are slow to import.
"""

from ordino.external.install.providers.attached import attached_providers
from ordino.external.install.providers.methods import dev_overrides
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
    "installed_package",
    "local_build",
]
