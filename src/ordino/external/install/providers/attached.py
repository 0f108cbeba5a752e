"""$TF_REATTACH_PROVIDERS: providers that are running already, as under a debugger."""

import re
from typing import Literal

from msgspec import Struct, json

from ordino.base.addresses import ProviderSource
from ordino.base.diagnostics import error
from ordino.base.dialect import Dialect
from ordino.base.root import Root

_SOURCE = re.compile(r"(?:(?:([\w.:-]+)/)?([\w-]+)/)?([\w-]+)")


class _Address(Struct, rename="pascal"):
    network: Literal["unix", "tcp"]
    string: str


class Attachment(Struct, rename="pascal"):
    addr: _Address
    protocol: Literal["grpc"] = "grpc"
    protocol_version: Literal[0, 5, 6] = 0
    """Old providers leave it out, and speak 5."""


def attached_providers(root: Root, dialect: Dialect) -> dict[ProviderSource, Attachment]:
    """They are neither installed nor locked, and Ordino neither starts nor ends them."""
    attached = {}
    try:
        text = root.variable("TF_REATTACH_PROVIDERS").strip() or "{}"
        for name, attachment in json.decode(text, type=dict[str, Attachment]).items():
            if not (found := _SOURCE.fullmatch(name.lower())):
                raise ValueError(f"{name!r} is not a provider's source")
            source = ProviderSource(found[1] or dialect.registry, found[2] or "hashicorp", found[3])
            attached[source] = attachment
    except (ValueError, RecursionError) as failure:
        detail = (
            f"$TF_REATTACH_PROVIDERS cannot be read: {failure}. Set it to what the provider printed"
            " when it started, or unset it."
        )
        raise error("Invalid environment variable", detail) from None
    return attached
