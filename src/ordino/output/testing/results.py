"""How runs, files and a whole test have fared, and what is told of that as it happens."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from functools import reduce
from typing import Protocol

from msgspec import Struct

from ordino.base.addresses import ObjectAddress
from ordino.base.diagnostics import Diagnostic, Severity
from ordino.engine.changes import Plan
from ordino.engine.replay import stored_value
from ordino.external.state import State
from ordino.hazards import Hazard, Level, Review, stories_of
from ordino.language.values import Value


class Status(StrEnum):
    """From the least to the most telling."""

    PENDING = "pending"
    SKIP = "skip"
    PASS = "pass"
    FAIL = "fail"
    """An assertion is false. The file goes on."""
    ERROR = "error"
    """The run could not be judged. The rest of the file is skipped."""

    def merged(self, other: "Status") -> "Status":
        return max(self, other, key=list(Status).index)

    @property
    def word(self) -> str:
        """Only JSON and XML tell an error from a failure."""
        return Status.FAIL if self is Status.ERROR else self


class RunResult(Struct):
    name: str
    started: datetime
    seconds: float = 0.0
    status: Status = Status.PENDING
    skipped_for: str = ""
    diagnostics: list[Diagnostic] = []
    hazards: Sequence[Hazard] = ()
    review: Review | None = None
    plan: Plan | None = None
    state: State | None = None
    """After the apply, if there was one."""

    def add(self, *problems: Diagnostic, status: Status = Status.ERROR) -> None:
        """`status` is what an error among them amounts to."""
        self.diagnostics += (each for each in problems if each not in self.diagnostics)
        if any(each.severity is Severity.ERROR for each in problems):
            self.status = self.status.merged(status)

    def skip(self, reason: str) -> None:
        self.status, self.skipped_for = Status.SKIP, reason

    def objects(self) -> dict[ObjectAddress, Value]:
        assert self.plan is not None and self.state is not None
        stored = self.state.objects.items()
        return {at: stored_value(self.plan, at.instance, each) for at, each in stored}

    def release(self) -> None:
        """Once it is reported, since a test may have hundreds of runs."""
        self.review = self.plan = self.state = None


class CleanUp(Struct, frozen=True):
    run: str
    """The last that was applied to the state."""
    errors: Sequence[Diagnostic]
    repaired: Sequence[Hazard]
    """What a destroy in Terraform's order would have met."""
    left: Sequence[ObjectAddress]
    kept_in: str | None
    """The state file that lists what is left."""


class FileResult(Struct):
    name: str
    runs: list[RunResult] = []
    diagnostics: list[Diagnostic] = []
    """Those of no one run."""
    clean_ups: list[CleanUp] = []
    is_spoiled: bool = False
    """By a clean-up that failed."""

    @property
    def status(self) -> Status:
        if self.is_spoiled or any(each.severity is Severity.ERROR for each in self.diagnostics):
            return Status.ERROR
        return reduce(Status.merged, [run.status for run in self.runs] or [Status.PASS])


class SuiteResult(Struct):
    files: list[FileResult] = []
    is_interrupted: bool = False

    @property
    def status(self) -> Status:
        least = Status.ERROR if self.is_interrupted else Status.PASS
        return reduce(Status.merged, (file.status for file in self.files), least)

    @property
    def counts(self) -> Counter[Status]:
        return Counter(run.status for file in self.files for run in file.runs)

    @property
    def open_hazards(self) -> int:
        runs = (run for file in self.files for run in file.runs)
        stories = (story for run in runs for story in stories_of(run.hazards))
        return sum(any(h.is_open_at(Level.WARNING) for h in each.hazards) for each in stories)

    def sentence(self) -> tuple[str, str]:
        """The verdict, and the counts as Terraform and OpenTofu word them."""
        counts = self.counts
        failed = counts[Status.FAIL] + counts[Status.ERROR]
        skipped = f", {counts[Status.SKIP]} skipped" if counts[Status.SKIP] else ""
        verdict = "Success!" if self.status is Status.PASS else "Failure!"
        return verdict, f"{counts[Status.PASS]} passed, {failed} failed{skipped}."


INTERRUPTED = (
    "Interrupted: finishing what is running, and then destroying what the test has made. "
    "Interrupt again to end now, and leave that behind."
)


class Reporter(Protocol):
    def begin(self, runs: Mapping[str, Sequence[str]]) -> None:
        """With the names of the runs, by file."""

    def file_started(self, file: FileResult) -> None: ...

    def run_started(self, file: FileResult, run: RunResult) -> None: ...

    def run_finished(self, file: FileResult, run: RunResult) -> None: ...

    def runs_finished(self, file: FileResult) -> None: ...

    def clean_up_started(self, file: FileResult, run: str) -> None: ...

    def file_finished(self, file: FileResult) -> None: ...

    def interrupted(self) -> None: ...

    def end(self, suite: SuiteResult) -> None: ...
