"""Takes the test files in turn, and the runs of each."""

import posixpath
import time
from collections.abc import Callable, Hashable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from ordino.base.diagnostics import DiagnosticError, Diagnostics, did_you_mean
from ordino.language.config import Configuration, GivenVariables
from ordino.language.config.testing import RunBlock, TestFile
from ordino.language.values import Value
from ordino.operations.plan.request import inputs_with
from ordino.operations.project import Project
from ordino.operations.suite import Suite
from ordino.operations.test import states
from ordino.operations.test.assertions import conclude
from ordino.operations.test.bench import Bench
from ordino.operations.test.harnessing import check_targets, harnessed
from ordino.operations.test.interruption import Interruption
from ordino.operations.test.names import FileNames, UnavailableError
from ordino.operations.test.request import TestRequest
from ordino.output.testing import FileResult, Reporter, RunResult, Status, SuiteResult


def run_tests(
    project: Project, request: TestRequest, reporter: Reporter, report_warnings: Callable[[], None]
) -> SuiteResult:
    """The project's own warnings come before the first run. Those of a run are in its result."""
    project.variable_arguments = request.variables
    project.allowances(request.allowed)  # A mistyped one is an error of the command.
    suite = Suite(project, request.directory)
    project.check_locked(suite.requirements())
    files = _chosen(suite.files, request.files, project.diagnostics)
    given = [_given(project, suite, file, request) for file in files]
    states.warn_of_abandoned(project)
    report_warnings()
    reporter.begin({file.name: [run.name for run in file.runs] for file in files})
    interruption, result = Interruption(reporter.interrupted), SuiteResult()
    with interruption.heeded():
        for file, variables in zip(files, given, strict=True):
            runner = _FileRunner(project, suite, file, variables, request, interruption)
            with states.state_directory(project) as directory:
                result.files.append(runner.run(directory, reporter))
    interruption.announce()
    result.is_interrupted = interruption.has_come
    reporter.end(result)
    return result


def _chosen(
    files: Sequence[TestFile], names: Sequence[str], problems: Diagnostics
) -> list[TestFile]:
    wanted, known = set(map(posixpath.normpath, names)), [file.name for file in files]
    for name in sorted(wanted.difference(known)):
        detail = f"There is no test file {name}. -filter takes its path from this directory."
        problems.warn("Unknown test file", detail + did_you_mean(name, known))
    return [file for file in files if not wanted or file.name in wanted]


def _given(project: Project, suite: Suite, file: TestFile, request: TestRequest) -> GivenVariables:
    is_served = project.dialect.tests.directory_variables_reach_all
    directory = suite.directory if is_served or file.directory == suite.directory else None
    module = suite.configuration.root_module
    return GivenVariables(project.root, module, request.variables, directory)


class _FileRunner:
    def __init__(
        self,
        project: Project,
        suite: Suite,
        file: TestFile,
        given: GivenVariables,
        request: TestRequest,
        interruption: Interruption,
    ) -> None:
        self._project = project
        self._suite = suite
        self._file = file
        self._request = request
        self._interruption = interruption
        timestamp = inputs_with(project, {}).timestamp
        self._names = FileNames(file, given, project.root, project.dialect, timestamp)
        self._configurations: dict[Hashable, Configuration] = {}
        self._benches: dict[str, Bench] = {}

    def run(self, directory: Path, reporter: Reporter) -> FileResult:
        result = FileResult(self._file.name)
        reporter.file_started(result)
        for key in dict.fromkeys(run.state_key for run in self._file.runs):
            path = directory / f"{len(self._benches)}.tfstate"
            self._benches[key] = Bench(self._project, path, self._request, self._interruption)
        try:
            self._take_all(result, reporter)
            reporter.runs_finished(result)
        finally:  # Even a bug of ours must leave nothing behind.
            self._clean_up(result, reporter)
        reporter.file_finished(result)
        return result

    def _take_all(self, result: FileResult, reporter: Reporter) -> None:
        unfinished: list[RunBlock] = []
        for run in self._file.runs:
            outcome = RunResult(run.name, datetime.now(UTC))
            began, outputs = time.monotonic(), None
            self._interruption.announce()
            if self._interruption.has_come:
                outcome.skip("an interrupt")
            elif any(_waits_for(run, earlier) for earlier in unfinished):
                outcome.skip("an error in an earlier run")
            else:
                reporter.run_started(result, outcome)
                outputs = self._attempt(run, outcome)
            outcome.seconds = time.monotonic() - began
            if outcome.status in (Status.ERROR, Status.SKIP):
                unfinished.append(run)
                outputs = None
            self._names.record(run, outputs, applied=outcome.state is not None)
            result.runs.append(outcome)
            reporter.run_finished(result, outcome)
            outcome.release()
        if not self._interruption.has_come:
            self._names.check_the_rest()
        result.diagnostics += self._names.problems

    def _attempt(self, run: RunBlock, result: RunResult) -> dict[str, Value] | None:
        problems, outputs = Diagnostics(), None
        try:
            outputs = self._take(run, result, problems)
        except DiagnosticError as failure:
            problems.add(*failure.diagnostics)
        except UnavailableError:
            result.skip("an error in something that it refers to")
        result.add(*problems)
        return outputs

    def _take(
        self, run: RunBlock, result: RunResult, problems: Diagnostics
    ) -> dict[str, Value] | None:
        file, names, configuration = self._file, self._names, self._configuration(run)
        module, root = configuration.root_module, self._suite.configuration.root_module
        check_targets(configuration, file, run, problems)
        variables = names.of_run(run, module, problems)
        configuration = harnessed(configuration, root, file, run, names, variables)
        inputs = inputs_with(self._project, {name: variables[name] for name in module.variables})
        evidence = self._benches[run.state_key].take(run, configuration, inputs, result)
        if evidence is None:
            return None
        result.plan, result.state = evidence.plan, evidence.state
        failures = Diagnostics()
        more = {"run": names.runs()} if configuration.dialect.tests.asserts_on_runs else {}
        evidence = replace(evidence, variables=variables, names=more)
        status, outputs = conclude(self._project, run, evidence, failures)
        result.add(*failures, status=status)
        result.status = result.status.merged(status)
        return outputs

    def _configuration(self, run: RunBlock) -> Configuration:
        """Runs that differ only in their variables and overrides share one."""
        call = run.module
        source = call and (call.source, call.version and call.version.constraint)
        key = source, tuple(run.providers.items())
        if key not in self._configurations:
            loaded = self._suite.configuration_of(self._file, run, as_module=False)
            self._configurations[key] = loaded
        return self._configurations[key]

    def _clean_up(self, result: FileResult, reporter: Reporter) -> None:
        """The state that was applied last goes first, since it may use what the others have."""
        is_strict = self._project.dialect.tests.forces_clean_up
        for run in reversed(self._file.runs):
            bench = self._benches[run.state_key]
            if bench.last_run is run:
                reporter.clean_up_started(result, run.name)
                clean_up = bench.clean_up()
                result.clean_ups.append(clean_up)
                result.is_spoiled |= is_strict and bool(clean_up.errors or clean_up.left)


def _waits_for(run: RunBlock, earlier: RunBlock) -> bool:
    return not (run.parallel and earlier.parallel) or run.state_key == earlier.state_key
