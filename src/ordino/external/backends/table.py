"""Every type of backend. A new one is a file in this package, and a row here.

A file is imported only when a block names its type. Importing it must be quick and must need no
optional package, since even `ordino version` decodes the block. So it uses its client library
through a `LazyModule`.
"""

from collections.abc import Callable, Mapping
from importlib import import_module

from ordino.base.addresses import quote
from ordino.base.diagnostics import error
from ordino.external.backends.backend import Backend
from ordino.external.backends.settings import Settings, decode
from ordino.language.hcl import Body, Expression
from ordino.language.values import DYNAMIC, ListType, TupleType, Value, null, object_of

BACKENDS = {
    "local": "LocalBackend",
    "s3": "S3Backend",
    "gcs": "GcsBackend",
    "azurerm": "AzurermBackend",
    "oci": "OciBackend",
    "cos": "CosBackend",
    "oss": "OssBackend",
    "kubernetes": "KubernetesBackend",
    "consul": "ConsulBackend",
    "pg": "PgBackend",
    "http": "HttpBackend",
    "remote": "RemoteBackend",
    "cloud": "CloudBackend",
}
"""Each class is in the file that is named after its type."""


def backend_class(backend_type: str) -> type[Backend]:
    if backend_type not in BACKENDS:
        *others, last = map(quote, BACKENDS)
        raise error(
            "Unsupported backend",
            f"Ordino does not support the backend {quote(backend_type)}, only {', '.join(others)}"
            f' and {last}. Move the state to one of those with "init -migrate-state" in Terraform'
            ' or OpenTofu, or write a copy to a file with their "state pull".',
        )
    module = import_module(f"ordino.external.backends.{backend_type}")
    found: type[Backend] = getattr(module, BACKENDS[backend_type])
    return found


def written_values(
    backend_type: str, body: Body, evaluate: Callable[[Expression], Value]
) -> dict[str, Value]:
    """Of a backend block or a file of settings. A nested block becomes an object."""
    nested, rest = body.partial((), dict.fromkeys(backend_class(backend_type).blocks, ()))
    values = {name: evaluate(each.expression) for name, each in rest.just_attributes().items()}
    for block in nested.blocks:
        if block.type in values:
            raise error(f"Duplicate {block.type} block", "There may be only one.", block.range)
        attributes = block.body.just_attributes().items()
        values[block.type] = object_of({n: evaluate(each.expression) for n, each in attributes})
    return values


def decode_settings(backend_type: str, given: Mapping[str, Value]) -> Settings:
    backend, given = backend_class(backend_type), dict(given)
    for name in given.keys() & backend.blocks:  # See `listed_blocks`.
        is_list = isinstance(given[name].type, ListType | TupleType)
        if is_list and len(blocks := given[name].data or ()) < 2:
            given[name] = blocks[0] if blocks else null(DYNAMIC)
    return decode(backend.schema, given, f"The {backend_type} backend")
