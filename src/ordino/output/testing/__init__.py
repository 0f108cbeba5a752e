"""The results of `test`, as text, as JSON events and as JUnit XML."""

from ordino.output.testing.events import EventReporter
from ordino.output.testing.junit import render_junit
from ordino.output.testing.results import (
    CleanUp,
    FileResult,
    Reporter,
    RunResult,
    Status,
    SuiteResult,
)
from ordino.output.testing.text import TextReporter, statement

__all__ = [
    "CleanUp",
    "EventReporter",
    "FileResult",
    "Reporter",
    "RunResult",
    "Status",
    "SuiteResult",
    "TextReporter",
    "render_junit",
    "statement",
]
