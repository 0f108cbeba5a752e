"""Source positions, and problems as data. Printing them is the report's job."""

import bisect
import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property

from msgspec import Struct


class SourceFile:
    """A file's text, under the name that the user knows it by."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.text = text

    def __repr__(self) -> str:
        return f"SourceFile({self.name!r})"

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of an offset, both counted from 1."""
        line = bisect.bisect_right(self._line_starts, offset)
        return line, offset - self._line_starts[line - 1] + 1

    def line_text(self, line: int) -> str:
        start = self._line_starts[line - 1]
        end = self.text.find("\n", start)
        return self.text[start : end if end >= 0 else None].removesuffix("\r")


class Range(Struct, frozen=True, gc=False):
    """A half-open span of a file, in characters."""

    file: SourceFile
    start: int
    end: int

    @property
    def line(self) -> int:
        return self.file.position(self.start)[0]

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    def through(self, last: "Range") -> "Range":
        return Range(self.file, self.start, last.end)

    def __str__(self) -> str:
        return f"{self.file.name}:{self.line}"


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Diagnostic(Struct, frozen=True):
    """One problem.

    The summary is fixed for each kind of problem. The detail says, in whole sentences, what
    happened and what to do. `address` names the object that was being worked on, if any.
    """

    summary: str
    detail: str = ""
    subject: Range | None = None
    severity: Severity = Severity.ERROR
    address: str | None = None
    condition_of: str | None = None
    """The variable, output, instance or check block whose condition does not hold."""
    values: tuple[tuple[str, str], ...] = ()
    """Names in the subject, each with a statement such as "is 3"."""


class DiagnosticError(Exception):
    """Bad input, or a failure outside Ordino. Any other exception is a bug of ours."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(
            f"{f'{d.subject}: ' if d.subject else ''}{d.summary}: {d.detail}"
            for d in self.diagnostics
        )


def error(summary: str, detail: str = "", subject: Range | None = None) -> DiagnosticError:
    return DiagnosticError(Diagnostic(summary, detail, subject))


class Diagnostics:
    """Collects problems, so that one run reports all that are independent of each other."""

    def __init__(self) -> None:
        # A dict, since the instances of a block tend to repeat one problem.
        self._found: dict[Diagnostic, None] = {}

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._found)

    def add(self, *diagnostics: Diagnostic) -> None:
        self._found.update(dict.fromkeys(diagnostics))

    def warn(self, summary: str, detail: str = "", subject: Range | None = None) -> None:
        self.add(Diagnostic(summary, detail, subject, Severity.WARNING))

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record a failure of the `with` body, and go on after it."""
        try:
            yield
        except DiagnosticError as failure:
            self.add(*failure.diagnostics)

    @property
    def errors(self) -> list[Diagnostic]:
        return [found for found in self if found.severity is Severity.ERROR]

    def raise_errors(self) -> None:
        if errors := self.errors:
            raise DiagnosticError(*errors)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a detail, with its leading space, or nothing."""
    near = difflib.get_close_matches(name, list(known), n=1, cutoff=0.7)
    return f' Did you mean "{near[0]}"?' if near else ""
