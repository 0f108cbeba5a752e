"""A command's dealings with its user: output, questions, problems and the exit code."""

import getpass
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING, Any, Literal, Self, TextIO

import click

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Diagnostics, Severity, error
from ordino.base.dialect import TERRAFORM
from ordino.base.root import Root
from ordino.cli.environment import warn_of_unused_variables
from ordino.cli.logging_watcher import Relay, log_problems
from ordino.cli.parsing import given_flags
from ordino.external.backends import StatePaths
from ordino.language.config import Variable, VariableArguments, deprecation_title
from ordino.operations.locking import Locking
from ordino.operations.operation import Operation, open_operation
from ordino.operations.project import Project
from ordino.output.problems import render_diagnostics
from ordino.output.progress import LiveProgress, PlainProgress, Watcher
from ordino.output.style import Style, plain
from ordino.output.timing_report import render_timings, timings_json

if TYPE_CHECKING:
    from ordino.output.compatible.event_stream import JsonStream

Flags = Mapping[str, Any]


def _variable_arguments(flags: Flags) -> VariableArguments:
    """The later one wins, whether it is a -var or a -var-file."""
    kinds: dict[str, Literal["var", "var-file"]] = {"var": "var", "var_file": "var-file"}
    values = {name: iter(flags.get(name, ())) for name in kinds}
    return [(kinds[name], next(values[name])) for name in given_flags() if name in kinds]


class Console:
    """Leaving the `with` block reports all problems, and a failure ends the block quietly.

    With `streams`, everything goes to stdout as Terraform's JSON events. Where stdout `is_data`
    that a script will read, progress and warnings go to stderr.
    """

    def __init__(self, flags: Flags, *, streams: bool = False, is_data: bool = False) -> None:
        self.flags = flags
        self.root = Root(Path(), os.environ)  # -chdir has been followed.
        self.diagnostics = Diagnostics()
        self._streams = streams
        self.style = self._style_for(sys.stdout)
        self.status = 0
        self._asides: TextIO = sys.stderr if is_data else sys.stdout
        self._reported: set[Diagnostic] = set()

    def _style_for(self, stream: TextIO) -> Style:
        is_unwanted = self._streams or self.flags.get("no_color") or os.environ.get("NO_COLOR")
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
        project = Project(self.root, click.get_current_context().obj, self.diagnostics, paths)
        project.variable_arguments = _variable_arguments(flags)
        # What is piped to a command that has no -input is not an answer.
        if self.can_ask and ("input" in flags or sys.stdin.isatty()):
            project.ask_variable = self.ask_variable
        return project

    @property
    def is_verbose(self) -> bool:
        return bool(self.flags.get("verbose"))

    @property
    def locking(self) -> Locking:
        return Locking(self.flags["lock"], self.flags["lock_timeout"])

    @cached_property
    def stream(self) -> "JsonStream | None":
        if not self._streams:
            return None
        from ordino.output.compatible.event_stream import JsonStream

        try:
            dialect = next(iter(self.project.members.values()), self.project).dialect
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

    def operation(self, name: str, passes: int = 0) -> AbstractContextManager[Operation]:
        warn_of_unused_variables(self.root, self.diagnostics)
        relay = Relay(self.watcher, is_concise=self.flags.get("concise", False) and not self.stream)
        return open_operation(
            self.project, name, self.locking, relay, self.flags["parallelism"], passes
        )

    def print(self, text: str | bytes = "") -> None:
        print(text.decode() if isinstance(text, bytes) else text, flush=True)

    def tell(self, text: str, code: str = "") -> None:
        """A line of progress, which in a stream is an event. `code` is Terraform's for it."""
        if not self.stream:
            self.print(text)
        elif code:
            self.stream.milestone(text.strip(), code)
        else:
            self.stream.log(text.strip())

    def take_unreported(self) -> list[Diagnostic]:
        wanted = self.flags.get("deprecation")
        unwanted = {
            deprecation_title(kind, is_local)
            for kind in ("variable", "output")
            for is_local in (True, False)
            if wanted == "module:none" or (wanted == "module:local" and not is_local)
        }
        fresh = [
            d for d in self.diagnostics if d not in self._reported and d.summary not in unwanted
        ]
        self._reported.update(fresh)
        log_problems(fresh)
        return fresh

    def report(self) -> None:
        self.show(self.take_unreported())

    def show(self, fresh: Sequence[Diagnostic]) -> None:
        if self.stream:
            self.stream.diagnostics(fresh)
            return
        for severity, out in ((Severity.WARNING, self._asides), (Severity.ERROR, sys.stderr)):
            found = [each for each in fresh if each.severity is severity]
            if found and severity is Severity.WARNING and self.flags.get("compact_warnings"):
                titles = dict.fromkeys(plain(each.summary) for each in found)
                print("\nWarnings:", *titles, sep="\n- ", file=out, flush=True)
            elif found:
                folds = self.flags.get(f"consolidate_{severity}s", severity is Severity.WARNING)
                text = render_diagnostics(found, self._style_for(out), [severity] * folds)
                print("\n" + text, file=out, flush=True)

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
