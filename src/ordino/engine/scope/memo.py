"""Values that are computed on first use, in chains of any length."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ordino.base.diagnostics import DiagnosticError, Diagnostics

T = TypeVar("T")
_DEEPEST = 12


class UpstreamError(Exception):
    """Something that is needed has failed, and has reported why.

    Not a DiagnosticError, so that `try()` around a reference does not hide the failure.
    """


class _TooDeepError(Exception):
    def __init__(self, key: Hashable, compute: Callable[[], object]) -> None:
        self.wanted = key, compute


class Memo:
    """A computation that nests too deeply is dropped, and run again once its need is met."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self.results: dict[Hashable, Any] = {}
        self._failed: set[Hashable] = set()
        self._depth = 0

    def get(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self.results:
            if key not in self._failed:
                self._settle(key, compute)
            if key in self._failed:
                raise UpstreamError
        result: T = self.results[key]
        return result

    def keep(self, is_final: Callable[[object], bool]) -> None:
        self.results = {key: result for key, result in self.results.items() if is_final(result)}

    def _settle(self, key: Hashable, compute: Callable[[], object]) -> None:
        if self._depth >= _DEEPEST:
            raise _TooDeepError(key, compute)
        if self._depth:
            self._run(key, compute)
            return
        pending = [(key, compute)]
        while pending:
            try:
                self._run(*pending[-1])
                pending.pop()
            except _TooDeepError as deep:
                pending.append(deep.wanted)

    def _run(self, key: Hashable, compute: Callable[[], object]) -> None:
        self._depth += 1
        try:
            self.results[key] = compute()
        except DiagnosticError as failure:
            self._diagnostics.add(*failure.diagnostics)
            self._failed.add(key)
        except UpstreamError:
            self._failed.add(key)
        finally:
            self._depth -= 1
