"""`test -json`: the events of Terraform or OpenTofu, and one more for each hazard."""

from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from ordino.base.dialect import Dialect
from ordino.engine.changes import Plan
from ordino.hazards import Hazard
from ordino.output.compatible.event_stream import JsonStream
from ordino.output.compatible.plan_json import plan_json
from ordino.output.compatible.state_json import describe_state
from ordino.output.json_values import Json, filled
from ordino.output.review import hazard_json
from ordino.output.style import counted, quoted
from ordino.output.testing.results import INTERRUPTED, FileResult, RunResult, Status, SuiteResult
from ordino.output.testing.text import render_left

_DOING = {"starting": "in progress", "teardown": "tearing down"}
_PLAN_FIELDS = ("output_changes", "resource_changes", "resource_drift", "relevant_attributes")


class EventReporter:
    """Without `streams_progress` there are only verdicts, and a file's precedes its runs'."""

    def __init__(self, stream: JsonStream, dialect: Dialect, *, is_verbose: bool) -> None:
        self._stream = stream
        self._streams_progress = dialect.tests.streams_progress
        self._dialect = dialect
        self._is_verbose = is_verbose
        self._held: list[RunResult] = []

    def _emit(self, kind: str, message: str, body: object, tags: Json, level: str = "info") -> None:
        self._stream.emit(kind, message, level, **tags, **{kind: body})

    def _progress(self, file: FileResult, run: str | None, progress: str) -> None:
        if self._streams_progress:
            fields: Json = {"progress": progress} | ({"elapsed": 0} if run else {})
            self._status(file, run, _DOING[progress], fields)

    def _verdict(self, file: FileResult, run: str | None, status: Status) -> None:
        progress = {"progress": "complete"} if self._streams_progress else {}
        self._status(file, run, status.word, {**progress, "status": status})

    def _status(self, file: FileResult, run: str | None, word: str, fields: Json) -> None:
        kind, name = ("test_run", f"  {quoted(run)}") if run else ("test_file", file.name)
        body = filled(path=file.name, run=run) | fields
        self._emit(kind, f"{name}... {word}", body, _tags(file, run))

    def begin(self, runs: Mapping[str, Sequence[str]]) -> None:
        total = counted(sum(map(len, runs.values())), "run block")
        self._emit("test_abstract", f"Found {counted(len(runs), 'file')} and {total}", runs, {})

    def file_started(self, file: FileResult) -> None:
        self._progress(file, None, "starting")

    def run_started(self, file: FileResult, run: RunResult) -> None:
        self._progress(file, run.name, "starting")

    def run_finished(self, file: FileResult, run: RunResult) -> None:
        if self._streams_progress:
            self._run(file, run)
        else:
            self._held.append(replace(run))

    def _run(self, file: FileResult, run: RunResult) -> None:
        tags, plan = _tags(file, run.name), run.plan
        self._verdict(file, run.name, run.status)
        if self._is_verbose and plan and run.state:
            body = describe_state(run.state, run.objects(), plan.schemas, self._dialect)
            if not self._dialect.tests.streams_whole_documents:
                body = {"state_format_version": body["format_version"], **body.get("values", {})}
            self._emit("test_state", "-verbose flag enabled, printing state", body, tags)
        elif self._is_verbose and plan:
            self._emit("test_plan", "-verbose flag enabled, printing plan", self._plan(plan), tags)
        self._hazards(run.hazards, tags)
        self._stream.diagnostics(run.diagnostics, **tags)

    def _plan(self, plan: Plan) -> Json:
        whole = msgspec.json.decode(plan_json(plan), type=dict[str, msgspec.Raw])
        if self._dialect.tests.streams_whole_documents:
            return whole
        parts = {name: whole[name] for name in _PLAN_FIELDS if name in whole}
        return {"plan_format_version": whole["format_version"], **parts}

    def _hazards(self, hazards: Sequence[Hazard], tags: Json) -> None:
        for hazard in hazards:
            message = f"Hazard: {hazard.code.heading}"
            self._emit("hazard", message, hazard_json(hazard), tags, "warn")

    def runs_finished(self, file: FileResult) -> None:
        self._progress(file, None, "teardown")
        if not self._streams_progress:
            self._verdict(file, None, file.status)
        while self._held:
            self._run(file, self._held.pop(0))

    def clean_up_started(self, file: FileResult, run: str) -> None:
        self._progress(file, run, "teardown")

    def file_finished(self, file: FileResult) -> None:
        for clean_up in file.clean_ups:
            tags = _tags(file, clean_up.run)
            self._hazards(clean_up.repaired, tags)
            if clean_up.left:
                left = [
                    filled(instance=str(at.instance), deposed_key=at.deposed)
                    for at in clean_up.left
                ]
                body = {"failed_resources": left, "state_file": clean_up.kept_in}
                self._emit("test_cleanup", render_left(file, clean_up), body, tags, "error")
            self._stream.diagnostics(clean_up.errors, **tags)
        if self._streams_progress:
            self._verdict(file, None, file.status)
        self._stream.diagnostics(file.diagnostics, **_tags(file, None))

    def interrupted(self) -> None:
        self._stream.log(INTERRUPTED)

    def end(self, suite: SuiteResult) -> None:
        counts = suite.counts
        summary = {
            "status": suite.status,
            "passed": counts[Status.PASS],
            "failed": counts[Status.FAIL],
            "errored": counts[Status.ERROR],
            "skipped": counts[Status.SKIP],
        }
        self._emit("test_summary", " ".join(suite.sentence()), summary, {})


def _tags(file: FileResult, run: str | None) -> Json:
    return {"@testfile": file.name} | ({"@testrun": run} if run else {})
