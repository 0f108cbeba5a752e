"""Plan, order, hazards and apply, from Python. docs/python.md has an example.

Each call enters its directory for as long as it lasts, as `-chdir` does, and runs an event loop of
its own. So make one call at a time, and none from within a running loop.
"""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, chdir, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, final

from msgspec.structs import replace

from ordino import _workflow
from ordino._addresses import parse_instance, parse_target
from ordino._changes import Event, PlanMode, PlanOptions
from ordino._diagnostics import Diagnostics, Range, error
from ordino._hazards import Review, Rounds, with_allowances
from ordino._order import StepAction
from ordino._report import Style, plan_json, render_diagnostics
from ordino._values import from_json, to_json

__all__ = ["Error", "Hazard", "Plan", "Reason", "Step", "Wait", "apply", "plan", "read_plan"]

_PARALLELISM = 10
_RECURSION_LIMIT = 20_000
"""What the most deeply nested expression that we accept needs."""


@final
class Error(Exception):
    """Bad input, or a failure outside Ordino. Its text is what the command would print."""


@final
@dataclass(frozen=True)
class Reason:
    text: str
    file: str | None
    """None, like `line`, where the reason lives in the state."""
    line: int | None


@final
@dataclass(frozen=True)
class Wait:
    step: str
    """The id of the step that is waited for."""
    rule: str
    reason: Reason


@final
@dataclass(frozen=True)
class Step:
    id: str
    action: str
    """`create`, `update`, `read`, `destroy`, `forget`, `import` or `join`."""
    address: str | None
    deposed: str | None
    waits: tuple[Wait, ...]


@final
@dataclass(frozen=True)
class Hazard:
    code: str
    severity: str
    addresses: tuple[str, ...]
    summary: str
    causes: tuple[Reason, ...]
    cure: str
    repaired: bool
    repairable: bool


@final
@dataclass(frozen=True)
class Plan:
    """Get one from `plan` or `read_plan`."""

    steps: tuple[Step, ...]
    """Each comes after all that it waits for."""
    hazards: tuple[Hazard, ...]
    has_changes: bool
    errored: bool
    """No plan could be made. If unknown keys or a cycle are why, the hazards say so."""
    _directory: Path = field(repr=False)
    _proposal: _workflow.Proposal | None = field(repr=False, compare=False)

    def to_json(self) -> Any:
        """What `ordino show -json` prints, sensitive values included."""
        with _errors_of(Diagnostics()):
            return json.loads(plan_json(self._own().plan))

    def save(self, file: str | os.PathLike[str]) -> None:
        with _errors_of(Diagnostics()):
            _workflow.write_plan(self._own(), os.fspath(file))

    def _own(self) -> _workflow.Proposal:
        if self._proposal is None:
            raise error("Another tool's plan", "Ordino can explain it, and do no more with it.")
        return self._proposal


def plan(
    directory: str | os.PathLike[str] = ".",
    *,
    variables: Mapping[str, object] | None = None,
    order: Literal["safe", "terraform"] | None = None,
    destroy: bool = False,
    refresh: bool = True,
    target: Iterable[str] = (),
    replace: Iterable[str] = (),
    allow_partial: bool = False,
) -> Plan:
    """Like `ordino plan -out`, with the flags of these names. Variables are anything JSON holds."""
    with _project(directory) as project, _operation(project, "OperationTypePlan") as working:
        request = _workflow.Request(
            options=PlanOptions(
                mode=PlanMode.DESTROY if destroy else PlanMode.NORMAL,
                refresh=refresh,
                targets=tuple(map(parse_target, target)),
                replace=tuple(map(parse_instance, replace)),
            ),
            values={name: from_json(json.dumps(v)) for name, v in (variables or {}).items()},
            order_mode=_workflow.OrderMode(order) if order else None,
            rounds=Rounds.ACROSS_APPLIES if allow_partial else Rounds.NEVER,
        )
        proposal = working.plan(request)
        return _public(proposal.review, proposal)


def read_plan(file: str | os.PathLike[str], directory: str | os.PathLike[str] = ".") -> Plan:
    """A plan that Ordino, Terraform or OpenTofu saved. `directory` is its root module's."""
    name = str(Path(file).resolve())
    with _project(directory) as project:
        data = _workflow.read_file(name)
        own = _workflow.parse_plan(data, name) if data.startswith(_workflow.MAGIC) else None
        return _public(_workflow.review_file(project, name), own)


def apply(plan: Plan, *, allow_hazard: Iterable[str] = ()) -> dict[str, Any]:
    """Runs exactly this plan, and returns the root module's outputs, sensitive ones included.

    After an `Error`, the state has every step that finished.
    """
    with _project(plan._directory) as project:
        proposal = plan._own()
        review = with_allowances(proposal.review, project.allowances(allow_hazard))
        with _operation(project, "OperationTypeApply") as working:
            working.check_current(proposal)
            applied, _ = working.apply(replace(proposal, review=review))
        return {name: json.loads(to_json(o.value)) for name, o in applied.state.outputs.items()}


class _Silence(nullcontext[None]):
    def __call__(self, event: Event) -> None:
        pass

    def log(self, text: str) -> None:
        pass


def _operation(
    project: _workflow.Project, name: str
) -> AbstractContextManager[_workflow.Operation]:
    return _workflow.operation(project, name, _workflow.Locking(), _Silence(), _PARALLELISM)


@contextmanager
def _errors_of(diagnostics: Diagnostics) -> Iterator[None]:
    with diagnostics.catching():
        yield
    if errors := diagnostics.errors:
        raise Error(render_diagnostics(errors, Style()))


@contextmanager
def _project(directory: str | os.PathLike[str]) -> Iterator[_workflow.Project]:
    if not Path(directory).is_dir():
        raise Error(f"{directory} is not a directory.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _RECURSION_LIMIT))
    diagnostics, start = Diagnostics(), str(Path.cwd())
    with _errors_of(diagnostics), chdir(directory):
        yield _workflow.Project(start, diagnostics, _workflow.StatePaths())


def _reason(text: str, source: Range | None) -> Reason:
    return Reason(text, source.file.name, source.line) if source else Reason(text, None, None)


def _public(review: Review, proposal: _workflow.Proposal | None) -> Plan:
    order = review.order
    steps = []
    for step, edges in zip(order.steps, order.waits, strict=True):
        at = None if step.action is StepAction.JOIN else step.object
        waits = tuple(
            Wait(order.steps[e.before].id, e.rule.value, _reason(e.reason, e.source)) for e in edges
        )
        address, deposed = (str(at.instance), at.deposed) if at else (None, None)
        steps.append(Step(step.id, step.action.value, address, deposed, waits))
    hazards = tuple(
        Hazard(
            each.code.value,
            each.severity.value,
            each.addresses,
            each.summary,
            tuple(_reason(cause.text, cause.source) for cause in each.causes),
            each.cure,
            each.repaired,
            each.repairable,
        )
        for each in review.hazards
    )
    made = review.plan
    return Plan(tuple(steps), hazards, made.has_changes, made.errored, Path.cwd(), proposal)
