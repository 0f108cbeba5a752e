"""How the commands that explain get their review: from plan files, or from a new plan."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ordino.base.diagnostics import Diagnostic
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import choose_roots, refuse_beside_a_plan
from ordino.external.state import is_encrypted
from ordino.hazards import Review
from ordino.operations.checking import (
    Origin,
    PlanFile,
    from_repository_root,
    origin_of,
    review_file,
)
from ordino.operations.joint_review import JointReview, review_together
from ordino.operations.plan.request import make_plan
from ordino.operations.planfile.plan_file import read_file
from ordino.operations.project_settings import OrderMode
from ordino.output.review import PlanEntry

FRESH_PLAN = "the present plan"


class Reviewed(Struct, frozen=True):
    review: Review
    refusals: tuple[Diagnostic, ...]
    """The errors that its hazards amount to."""
    origin: Origin
    file: PlanFile | None = None


def review_of(console: Console, name: str | None) -> Reviewed:
    """Of a plan file, or else of a new plan."""
    if not name:
        choose_roots(console)
        with console.operation("OperationTypePlan") as operation:
            made = make_plan(operation, shared.request(console))
        return Reviewed(made.review, made.refusals, origin_of(console.project, None, made.plan))
    # Variables cannot change a saved plan, but its key may need them.
    needs_key = is_encrypted(read_file(console.root, name))
    shared.refuse_planning_flags(but=("var", "var_file") if needs_key else ())
    refuse_beside_a_plan(console)
    file = review_file(console.project, name, console.flags["allow_hazard"], _order_mode(console))
    failed = Diagnostic("Incomplete plan", f"Planning failed for {name}, so it has no order.")
    return Reviewed(file.review, (failed,) * file.review.plan.errored, file.origin, file)


def joint_review_of(console: Console, files: Sequence[PlanFile]) -> JointReview | None:
    allowed = console.flags["allow_hazard"]
    return review_together(console.project, files, allowed, _order_mode(console))


def _order_mode(console: Console) -> OrderMode | None:
    return OrderMode(console.flags["order"]) if console.flags["order"] else None


def entry_of(console: Console, name: str | None, reviewed: Reviewed | str) -> PlanEntry:
    """`reviewed` is a text if there is no review, and says why."""
    root = console.root
    shown = from_repository_root(root, Path(name)) if name else FRESH_PLAN
    if isinstance(reviewed, str):
        return PlanEntry(shown, from_repository_root(root, Path(name or "").parent), None, reviewed)
    return PlanEntry(shown, from_repository_root(root, reviewed.origin.directory), reviewed.review)


def joint_entry(console: Console, joint: JointReview, review: Review) -> PlanEntry:
    root = console.root
    plans = {name: from_repository_root(root, Path(f.name)) for name, f in joint.files.items()}
    return PlanEntry("the plans together", from_repository_root(root, Path()), review, plans=plans)
