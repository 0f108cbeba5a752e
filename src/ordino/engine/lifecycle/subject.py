"""The object that a provider is asked about, and what is said when an answer is wrong."""

from collections.abc import Awaitable, Iterable, Sequence
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, ProviderAddress
from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Severity
from ordino.engine.lifecycle.marks import restore, sensitive_paths, split
from ordino.engine.lifecycle.messages import Flaw, Locate, problems_to_diagnostics
from ordino.external.providers import Problem, Provider
from ordino.language.schema import ResourceSchema
from ordino.language.values import Path, Value, conforms, mark_paths

_T = TypeVar("_T")
_PROVIDER_BUG = "This is a bug in the provider. Please report it to the provider's maintainers."


class Subject(Struct, frozen=True):
    provider: Provider
    provider_address: ProviderAddress
    address: Instance
    schema: ResourceSchema
    diagnostics: Diagnostics
    locate: Locate

    @property
    def type_name(self) -> str:
        return self.address.resource.type

    def problem(self, summary: str, detail: str, path: Path = ()) -> Diagnostic:
        place = self.locate(path) or self.locate(())
        return Diagnostic(summary, detail, place, address=str(self.address))

    def error(self, summary: str, detail: str, path: Path = ()) -> DiagnosticError:
        return DiagnosticError(self.problem(summary, detail, path))

    def own(self, failure: DiagnosticError) -> DiagnosticError:
        """A failure that knows nothing of this object, with its place and address."""
        place, address = self.locate(()), str(self.address)
        return DiagnosticError(
            *(
                replace(each, subject=each.subject or place, address=each.address or address)
                for each in failure.diagnostics
            )
        )

    async def ask(self, call: Awaitable[_T]) -> _T:
        try:
            return await call
        except DiagnosticError as failure:
            raise self.own(failure) from None

    def errors_in(self, problems: Sequence[Problem], *values: Value) -> list[Diagnostic]:
        """The provider's errors; its warnings are collected. `values` are what it was sent."""
        if not problems:
            return []
        found = problems_to_diagnostics(
            problems, self.locate, self.address, map(self._fully_marked, values)
        )
        self.diagnostics.add(*(each for each in found if each.severity is Severity.WARNING))
        return [each for each in found if each.severity is Severity.ERROR]

    def heed(self, problems: Sequence[Problem], *values: Value) -> None:
        if problems and (errors := self.errors_in(problems, *values)):
            raise DiagnosticError(*errors)

    def blame(
        self, summary: str, when: str, flaws: Iterable[Flaw], *values: Value
    ) -> list[Diagnostic]:
        """An error for each flaw. What is sensitive in any of `values` is not shown."""
        if not (flaws := list(flaws)):
            return []
        secret = sensitive_paths(*(split(self._fully_marked(each))[1] for each in values))
        who = f"When {self.provider_address.source} {when} {self.address}"
        return [
            self.problem(summary, f"{who}, its answer was wrong: {words}.\n\n{_PROVIDER_BUG}", path)
            for path, words in dict.fromkeys(flaw.told(secret) for flaw in flaws)
        ]

    def require(self, summary: str, when: str, flaws: Iterable[Flaw], *values: Value) -> None:
        if flaws and (errors := self.blame(summary, when, flaws, *values)):
            raise DiagnosticError(*errors)

    def misfits(self, value: Value) -> list[Flaw]:
        wanted = self.schema.block.type
        if value.is_null or (
            value.is_known and (value.type is wanted or conforms(value.type, wanted))
        ):
            return []
        return [Flaw((), "does not fit its schema" if value.is_known else "is wholly unknown")]

    def _fully_marked(self, value: Value) -> Value:
        plain, marked = split(value)
        if self.misfits(plain):
            return value
        return mark_paths(restore(self.schema.block, plain), marked)
