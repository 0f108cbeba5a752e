"""Work that may fail without ending the run."""

from typing import Self

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.engine.scope import UpstreamError


class Attempt(Struct):
    """Records a failure of the `with` body against an address, and goes on after it."""

    diagnostics: Diagnostics
    address: object = None
    succeeded: bool = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, failure: BaseException | None, traceback: object) -> bool:
        self.succeeded = failure is None
        if isinstance(failure, DiagnosticError):
            name = None if self.address is None else str(self.address)
            found = failure.diagnostics
            self.diagnostics.add(*(replace(d, address=d.address or name) for d in found))
        return isinstance(failure, DiagnosticError | UpstreamError)
