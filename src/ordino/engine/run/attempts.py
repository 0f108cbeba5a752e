"""Work that may fail without ending the run."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.engine.scope import UpstreamError


class Attempt:
    succeeded = False


@contextmanager
def attempting(diagnostics: Diagnostics, address: object = None) -> Iterator[Attempt]:
    """Records a failure of the `with` body against an address, and goes on after it."""
    attempt = Attempt()
    try:
        yield attempt
        attempt.succeeded = True
    except DiagnosticError as failure:
        name = None if address is None else str(address)
        diagnostics.add(*(replace(d, address=d.address or name) for d in failure.diagnostics))
    except UpstreamError:
        pass
