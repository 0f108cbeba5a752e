"""A test's progress and verdicts for a terminal, in Terraform's layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import TextIO

from ordino.base.diagnostics import Diagnostic
from ordino.hazards import stories_of
from ordino.language.values import Primitive, Value, deep_marks, type_name
from ordino.output.compatible import render_plan, render_state, render_value
from ordino.output.review import render_hazards
from ordino.output.review.hazard_text import render_story
from ordino.output.style import Style, counted, one_line, quoted
from ordino.output.testing.results import (
    INTERRUPTED,
    CleanUp,
    FileResult,
    RunResult,
    Status,
    SuiteResult,
)

_LONGEST_VALUE = 200


def statement(value: Value) -> str:
    """What is said of a value that a failed assertion refers to."""
    if value.marks:
        return "has a sensitive value"
    if not value.is_known:
        return "is known only after apply"
    if isinstance(value.data, str):
        text = quoted(value.data)
    elif value.is_null or isinstance(value.type, Primitive):
        text = "null" if value.is_null else render_value(value)
    else:
        text = " ".join(line.strip() for line in render_value(value).splitlines())
        if deep_marks(value) or len(text) > _LONGEST_VALUE:
            text = f"{type_name(value.type)} with {counted(len(value.data), 'element')}"
    return f"is {text[:_LONGEST_VALUE]}{'...' * (len(text) > _LONGEST_VALUE)}"


def render_left(file: FileResult, clean_up: CleanUp) -> str:
    return "\n".join(
        [
            f"Ordino could not destroy these objects of {one_line(file.name)}/{clean_up.run}:",
            *(f"  - {address}" for address in clean_up.left),
            f"They must be cleaned up by hand. Their state is in {clean_up.kept_in}.",
        ]
    )


class TextReporter:
    def __init__(
        self,
        out: TextIO,
        errors: TextIO,
        style: Style,
        report: Callable[[Sequence[Diagnostic]], None],
        *,
        is_verbose: bool,
    ) -> None:
        self._out = out
        self._errors = errors
        self._style = style
        self._report = report
        self._is_verbose = is_verbose

    def _print(self, text: str) -> None:
        print(text, file=self._out, flush=True)

    def _verdict(self, status: Status) -> str:
        paint = {Status.PASS: self._style.green, Status.SKIP: self._style.dim}
        return paint.get(status, self._style.red)(status.word)

    def begin(self, runs: Mapping[str, Sequence[str]]) -> None:
        pass

    def file_started(self, file: FileResult) -> None:
        self._print(f"{one_line(file.name)}... {self._style.dim('in progress')}")

    def run_started(self, file: FileResult, run: RunResult) -> None:
        pass

    def run_finished(self, file: FileResult, run: RunResult) -> None:
        style = self._style
        self._print(f"  run {quoted(run.name)}... {self._verdict(run.status)}")
        if self._is_verbose and run.plan and run.state:
            self._print(f"\n{render_state(run.state, run.objects(), run.plan.schemas, style)}\n")
        elif self._is_verbose and run.plan:
            self._print(f"\n{render_plan(run.plan, style)}\n")
        if run.review and run.hazards:
            self._print(f"\n{render_hazards(run.review, style, verbose=self._is_verbose)}\n")
        self._problems(run.diagnostics)

    def _problems(self, problems: Sequence[Diagnostic]) -> None:
        if problems:
            self._report(problems)
            self._print("")

    def runs_finished(self, file: FileResult) -> None:
        self._print(f"{one_line(file.name)}... {self._style.dim('tearing down')}")

    def clean_up_started(self, file: FileResult, run: str) -> None:
        pass

    def file_finished(self, file: FileResult) -> None:
        for clean_up in file.clean_ups:
            for story in stories_of(clean_up.repaired):
                self._print(f"\n{render_story(story, self._style, verbose=self._is_verbose)}\n")
            self._problems(clean_up.errors)
            if clean_up.left:
                print(render_left(file, clean_up), file=self._errors, flush=True)
        self._print(f"{one_line(file.name)}... {self._verdict(file.status)}")
        self._problems(file.diagnostics)

    def interrupted(self) -> None:
        print(f"\n{INTERRUPTED}\n", file=self._errors, flush=True)

    def end(self, suite: SuiteResult) -> None:
        style, (verdict, counts) = self._style, suite.sentence()
        if hazards := suite.open_hazards:
            met = style.yellow(f"The runs met {counted(hazards, 'hazard')}.")
            self._print(f"\n{met} With -fail-on=error or -fail-on=warning, a hazard fails its run.")
        paint = style.green if suite.status is Status.PASS else style.red
        self._print(f"\n{paint(verdict)} {counts}")
