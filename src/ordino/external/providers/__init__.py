"""Installing, starting and calling providers."""

from ordino.external.providers.interface import (
    Answer,
    Departing,
    Lease,
    Problem,
    Provider,
    RemoteObject,
)
from ordino.external.providers.pool import Providers
from ordino.external.providers.reserve import Reserve
from ordino.external.providers.schemas import SchemaShelf

__all__ = [
    "Answer",
    "Departing",
    "Lease",
    "Problem",
    "Provider",
    "Providers",
    "RemoteObject",
    "Reserve",
    "SchemaShelf",
]
