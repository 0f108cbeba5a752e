"""Plan, order, hazards and apply, from Python. docs/python.md has an example.

Each call runs an event loop of its own, so make none from within a running loop. Threads may make
calls at the same time, each for its own root module.
"""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, final

from msgspec import structs

from ordino.base.addresses import parse_instance, parse_target
from ordino.base.diagnostics import Diagnostics, Range, error
from ordino.base.estate_addresses import local, root_of
from ordino.base.root import Root
from ordino.base.system.recursion import allow_deep_expressions
from ordino.engine.changes import Event, PlanMode, PlanOptions
from ordino.engine.order import StepAction
from ordino.external.backends import StatePaths
from ordino.hazards import Review, advice_text
from ordino.language.values import from_json, to_json
from ordino.operations.apply.rounds import apply_plan
from ordino.operations.apply.saved_plans import check_current, take_up
from ordino.operations.checking import plan_names, review_file
from ordino.operations.joint_review import review_together
from ordino.operations.locking import Locking
from ordino.operations.member_choice import NothingChangedError, choose_members
from ordino.operations.operation import Operation, open_operation
from ordino.operations.plan.request import Request, make_plan
from ordino.operations.plan.reviewed_plan import ReviewedPlan
from ordino.operations.planfile.plan_file import (
    open_file,
    parse_plan,
    with_ephemeral_variables,
    write_plan,
)
from ordino.operations.planfile.plan_format import MAGIC
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode
from ordino.output.compatible.plan_json import plan_json
from ordino.output.problems import render_diagnostics
from ordino.output.review import hazard_json
from ordino.output.style import Style

__all__ = [
    "Error",
    "Hazard",
    "Plan",
    "Reason",
    "Step",
    "Wait",
    "apply",
    "plan",
    "read_plan",
    "read_plans",
]

_PARALLELISM = 10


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
    root: str | None = None
    """Among several root modules, the one that `address` is in."""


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
    roots: tuple[str, ...] = ()
    """Among several root modules, the one that each of `addresses` is in."""


@final
@dataclass(frozen=True)
class Plan:
    """Get one from `plan` or `read_plan`."""

    steps: tuple[Step, ...]
    """Each comes after all that it waits for."""
    hazards: tuple[Hazard, ...]
    at_risk: tuple[str, ...]
    """The objects that a later round may destroy or replace."""
    has_changes: bool
    errored: bool
    """No plan could be made. If unknown keys or a cycle are why, the hazards say so."""
    _directory: Path = field(repr=False)
    _reviewed: ReviewedPlan | None = field(repr=False, compare=False)

    def to_json(self) -> Any:
        """What `ordino show -json` prints, sensitive values included."""
        with _errors_of(Diagnostics()):
            review = self._own().review
            return json.loads(plan_json(review.plan, hazards=[*map(hazard_json, review.hazards)]))

    def save(self, file: str | os.PathLike[str]) -> None:
        with _errors_of(Diagnostics()):
            write_plan(self._own(), Path(file))

    def _own(self) -> ReviewedPlan:
        if self._reviewed is None:
            raise error("Another tool's plan", "Ordino can explain it, and do no more with it.")
        return self._reviewed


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
    recursive: bool = False,
    roots: Iterable[str] = (),
    changed: str | None = None,
) -> Plan:
    """Like `ordino plan -out`, with the flags of these names. Variables are anything JSON holds."""
    with _project(directory, variables) as project, ExitStack() as stack:
        if recursive:
            try:
                choose_members(project, only=list(roots), changed_since=changed)
            except NothingChangedError as nothing:
                raise Error(str(nothing)) from None
        elif roots or changed:
            raise error("Invalid arguments", "roots and changed need recursive=True.")
        operation = stack.enter_context(_operation(project, "OperationTypePlan"))
        request = Request(
            options=PlanOptions(
                mode=PlanMode.DESTROY if destroy else PlanMode.NORMAL,
                refresh=refresh,
                targets=tuple(map(parse_target, target)),
                replace=tuple(map(parse_instance, replace)),
            ),
            values=project.variable_values,
            order_mode=OrderMode(order) if order else None,
            allows_rounds=allow_partial,
        )
        reviewed = make_plan(operation, request)
        return _public(reviewed.review, reviewed)


def read_plan(
    file: str | os.PathLike[str],
    directory: str | os.PathLike[str] = ".",
    *,
    variables: Mapping[str, object] | None = None,
) -> Plan:
    """A plan that Ordino, Terraform or OpenTofu saved. `directory` is its root module's.

    `variables` are those that the key of an encrypted plan needs, and any that are ephemeral.
    """
    name = str(Path(file).resolve())
    with _project(directory, variables) as project:
        data, cipher = open_file(project, name)
        own = None
        if data.startswith(MAGIC):
            own = structs.replace(parse_plan(project.root, data, name, project), cipher=cipher)
            own = with_ephemeral_variables(own, (), project.variable_values)
        return _public(review_file(project, name).review, own)


def read_plans(
    files: Iterable[str | os.PathLike[str]], directory: str | os.PathLike[str] = "."
) -> Plan:
    """The saved plans of several root modules, or folders of them, judged together.

    `directory` is above the roots, which are named by their paths from it.
    """
    paths = [Path(file).resolve() for file in files]
    with _project(directory) as project:
        names = plan_names(project.root, map(project.root.name_of, paths))
        joint = review_together(project, [review_file(project, name) for name in names])
        if joint is None:
            raise error("Too few plans", "It takes those of two root modules. Use read_plan.")
        return _public(joint.review, None)


def apply(
    plan: Plan,
    *,
    allow_hazard: Iterable[str] = (),
    approve_round: Callable[[Plan], bool] | None = None,
) -> dict[str, Any]:
    """Runs exactly this plan, and returns the root module's outputs, sensitive ones included.

    With `approve_round`, a partial plan goes on: each later round is planned, passed to it, and
    applied if it returns true. After an `Error`, the state has every step that finished.
    """
    allowed, approver = tuple(allow_hazard), _Caller(approve_round) if approve_round else None
    with _project(plan._directory) as project:
        saved = take_up(project, plan._own(), allowed)
        with _operation(project, "OperationTypeApply") as operation:
            check_current(operation, saved)
            outcome = apply_plan(operation, saved, approver, allowed)
        if outcome.is_declined:
            raise error("A round was not approved", "The rounds before it are applied.")
        return {name: json.loads(to_json(each.value)) for name, each in outcome.outputs.items()}


@dataclass(frozen=True)
class _Caller:
    approve: Callable[[Plan], bool]
    is_automatic = False

    def round_done(self) -> None:
        pass

    def approves(self, later: ReviewedPlan) -> bool:
        # One that has failed is refused with its own errors.
        return later.plan.errored or self.approve(_public(later.review, later))


class _Silence(nullcontext[None]):
    def __call__(self, event: Event) -> None:
        pass

    def log(self, text: str) -> None:
        pass


def _operation(project: Project, name: str) -> AbstractContextManager[Operation]:
    return open_operation(project, name, Locking(), _Silence(), _PARALLELISM)


@contextmanager
def _errors_of(diagnostics: Diagnostics) -> Iterator[None]:
    with diagnostics.catching():
        yield
    if errors := diagnostics.errors:
        raise Error(render_diagnostics(errors, Style()))


@contextmanager
def _project(
    directory: str | os.PathLike[str], variables: Mapping[str, object] | None = None
) -> Iterator[Project]:
    if not Path(directory).is_dir():
        raise Error(f"{directory} is not a directory.")
    allow_deep_expressions()
    root, diagnostics = Root(Path(directory).resolve(), dict(os.environ)), Diagnostics()
    with _errors_of(diagnostics):
        project = Project(root, str(Path.cwd()), diagnostics, StatePaths())
        project.variable_values = {
            n: from_json(json.dumps(v)) for n, v in (variables or {}).items()
        }
        yield project


def _reason(text: str, source: Range | None) -> Reason:
    return Reason(text, source.file.name, source.line) if source else Reason(text, None, None)


def _public(review: Review, reviewed: ReviewedPlan | None) -> Plan:
    order = review.order
    steps = []
    for step, edges in zip(order.steps, order.waits, strict=True):
        at = None if step.action is StepAction.JOIN else step.object
        waits = tuple(
            Wait(order.steps[e.before].id, e.rule.value, _reason(e.reason, e.source)) for e in edges
        )
        address, deposed = (str(local(at.instance)), at.deposed) if at else (None, None)
        steps.append(
            Step(
                step.id,
                step.action.value,
                address,
                deposed,
                waits,
                (root_of(at) or None) if at else None,
            )
        )
    hazards = tuple(
        Hazard(
            each.code.value,
            each.severity.value,
            tuple(str(local(at)) for at in each.addresses),
            each.summary,
            tuple(_reason(cause.text, cause.source) for cause in each.causes),
            advice_text(each.cure),
            each.repaired,
            each.repairable,
            tuple(map(root_of, each.addresses)) if each.roots else (),
        )
        for each in review.hazards
    )
    made = review.plan
    at_risk = tuple(map(str, made.at_risk))
    directory = made.configuration.root.directory
    return Plan(tuple(steps), hazards, at_risk, made.has_changes, made.errored, directory, reviewed)
