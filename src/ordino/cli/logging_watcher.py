"""Passes what happens in an operation to the log, and to the view unless that is unwanted."""

import logging
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Self

from ordino.base.diagnostics import Diagnostic, Severity
from ordino.cli.logs import TRACE, log
from ordino.engine.changes import Acting, Event, Progress, Provisioning, Refreshing
from ordino.output.progress import Watcher


class Relay(ExitStack):
    def __init__(self, view: Watcher, *, is_concise: bool) -> None:
        super().__init__()
        self._view = view
        self._is_concise = is_concise
        self._is_logged = log.isEnabledFor(logging.INFO)

    def __enter__(self) -> Self:
        if not self._is_concise:
            self.enter_context(self._view)
        return self

    def __call__(self, event: Event) -> None:
        if self._is_logged:
            _log_event(event)
        if not self._is_concise:
            self._view(event)

    def log(self, text: str) -> None:
        self._view.log(text)


def _log_event(event: Event) -> None:
    match event:
        case Acting():
            log.info("%s: %s %s", event.address, event.action.name.lower(), event.phase)
        case Refreshing():
            log.debug("%s: refresh %s", event.address, event.phase)
        case Provisioning():
            log.debug("%s: %s %s", event.address, event.provisioner, event.phase)
        case Progress():
            log.log(TRACE, "%d of %d steps are over", event.done, event.total)


def log_problems(problems: Iterable[Diagnostic]) -> None:
    """Without their details, which may quote values."""
    for problem in problems:
        level = logging.ERROR if problem.severity is Severity.ERROR else logging.WARNING
        log.log(level, "%s: %s", problem.address or problem.subject or "ordino", problem.summary)
