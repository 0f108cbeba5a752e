"""A command's dealings with its user: output, questions, problems and the exit code."""

import getpass
import os
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from types import TracebackType
from typing import Any, Self, TextIO

import click

from ordino._cli.relay import Relay, log_problems
from ordino._config import Variable
from ordino._diagnostics import Diagnostic, DiagnosticError, Diagnostics, Severity, error
from ordino._dialect import TERRAFORM
from ordino._report import (
    JsonStream,
    LiveProgress,
    PlainProgress,
    Style,
    Watcher,
    plain,
    render_diagnostics,
    render_timings,
    timings_json,
)
from ordino._workflow import Locking, Operation, Project, StatePaths, operation

Flags = Mapping[str, Any]


class Console:
    """Leaving the `with` block reports all problems, and a failure ends the block quietly.

    With `streams`, everything goes to stdout as the references' JSON events. Where stdout `is_data`
    that a script will read, progress and warnings go to stderr.
    """

    def __init__(self, flags: Flags, *, streams: bool = False, is_data: bool = False) -> None:
        self.flags = flags
        self.diagnostics = Diagnostics()
        self.style = self._style_for(sys.stdout)
        self.status = 0
        self._streams = streams
        self._asides: TextIO = sys.stderr if is_data else sys.stdout
        self._reported: set[Diagnostic] = set()

    def _style_for(self, stream: TextIO) -> Style:
        is_unwanted = self.flags.get("no_color") or os.environ.get("NO_COLOR")
        return Style(color=stream.isatty() and not is_unwanted)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, failure: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if isinstance(failure, DiagnosticError):
            self.diagnostics.add(*failure.diagnostics)
        self.report()
        # Where there is no project, the command did not get far enough to be timed.
        if self.flags.get("timings") and "project" in vars(self):
            self._show_timings()
        if self.diagnostics.errors:
            self.status = 1
        return isinstance(failure, DiagnosticError)

    def _show_timings(self) -> None:
        timings = self.project.timings
        timings.finish()
        if self.stream:
            self.stream.emit("timings", "Timings", timings=timings_json(timings))
        else:
            self.print("\n" + render_timings(timings, self.style))

    @cached_property
    def project(self) -> Project:
        flags = self.flags
        paths = StatePaths(
            state=flags.get("state"),
            state_out=flags.get("state_out"),
            backup=flags.get("backup"),
            dated_backup=flags.get("dated_backup", False),
        )
        return Project(click.get_current_context().obj, self.diagnostics, paths)

    @property
    def locking(self) -> Locking:
        return Locking(self.flags["lock"], self.flags["lock_timeout"])

    @cached_property
    def stream(self) -> JsonStream | None:
        if not self._streams:
            return None
        try:
            dialect = self.project.dialect
        except DiagnosticError:
            dialect = TERRAFORM  # The command meets the same failure, and reports it.
        stream = JsonStream(sys.stdout, dialect)
        stream.version()
        return stream

    @cached_property
    def watcher(self) -> Watcher:
        is_live = self._asides.isatty() and os.environ.get("TERM") != "dumb"
        view = LiveProgress if is_live else PlainProgress
        return self.stream or view(self._asides, self._style_for(self._asides))

    def operation(self, name: str) -> AbstractContextManager[Operation]:
        relay = Relay(self.watcher, is_concise=self.flags.get("concise", False) and not self.stream)
        return operation(self.project, name, self.locking, relay, self.flags["parallelism"])

    def print(self, text: str | bytes = "") -> None:
        print(text.decode() if isinstance(text, bytes) else text, flush=True)

    def take_unreported(self) -> list[Diagnostic]:
        fresh = [found for found in self.diagnostics if found not in self._reported]
        self._reported.update(fresh)
        log_problems(fresh)
        return fresh

    def report(self) -> None:
        fresh = self.take_unreported()
        if self.stream:
            self.stream.diagnostics(fresh)
            return
        for severity, out in ((Severity.WARNING, self._asides), (Severity.ERROR, sys.stderr)):
            found = [each for each in fresh if each.severity is severity]
            if found and severity is Severity.WARNING and self.flags.get("compact_warnings"):
                titles = dict.fromkeys(plain(each.summary) for each in found)
                print("\nWarnings:", *titles, sep="\n- ", file=out, flush=True)
            elif found:
                print("\n" + render_diagnostics(found, self._style_for(out)), file=out, flush=True)

    @property
    def can_ask(self) -> bool:
        is_off = os.environ.get("TF_INPUT", "").lower() in ("0", "false")
        return self.flags.get("input", True) and not is_off and not self._streams

    def ask(self, question: str, explanation: str, *, secret: bool = False) -> str | None:
        """None if there is nobody to answer."""
        style, out = self._style_for(self._asides), self._asides
        indented = "".join(f"  {line}\n" for line in plain(explanation).splitlines())
        prompt = f"  {style.bold('Enter a value:')} "
        print(f"\n{style.bold(question)}\n{indented}", file=out, flush=True)
        if secret and sys.stdin.isatty():
            return getpass.getpass(prompt, out)
        print(prompt, end="", file=out, flush=True)
        answer = sys.stdin.readline()
        print(file=out, flush=True)
        return answer.rstrip("\r\n") if answer else None

    def confirm(self, question: str) -> bool:
        with self.project.timings.phase("waiting for approval"):
            answer = self.ask(question, "Only 'yes' approves.") if self.can_ask else None
        if answer is None:
            raise error("No approval", "Nobody could be asked. To go ahead, add -auto-approve.")
        return answer.strip() == "yes"

    def ask_variable(self, variable: Variable) -> str:
        answer = self.ask(f"var.{variable.name}", variable.description, secret=variable.sensitive)
        if answer is None:
            name = variable.name
            detail = f'Set "{name}" with -var, in a .tfvars file or as $TF_VAR_{name}.'
            raise error("No value for required variable", detail, variable.range)
        return answer
