"""Installing, starting and calling providers."""

from ordino._providers.installer import install, lock_platforms
from ordino._providers.interface import (
    Answer,
    Departing,
    Lease,
    Problem,
    Provider,
    ProviderSchema,
    RemoteObject,
)
from ordino._providers.methods import dev_overrides
from ordino._providers.mirroring import fill_mirror
from ordino._providers.pool import Providers

__all__ = [
    "Answer",
    "Departing",
    "Lease",
    "Problem",
    "Provider",
    "ProviderSchema",
    "Providers",
    "RemoteObject",
    "dev_overrides",
    "fill_mirror",
    "install",
    "lock_platforms",
]
