"""Installing, starting and calling providers."""

from ordino.external.providers.interface import (
    Answer,
    Departing,
    Lease,
    Problem,
    Provider,
    RemoteObject,
)
from ordino.external.providers.launcher import SchemaShelf
from ordino.external.providers.pool import Providers

__all__ = [
    "Answer",
    "Departing",
    "Lease",
    "Problem",
    "Provider",
    "Providers",
    "RemoteObject",
    "SchemaShelf",
]
