"""The review of a plan file, whichever tool saved it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.diagnostics import error
from ordino.base.root import Root
from ordino.engine.changes import Plan
from ordino.engine.foreign import read_foreign
from ordino.external.backends import Settings as BackendSettings
from ordino.hazards import Facts, Review, Reviewer, with_allowances
from ordino.operations.planfile.plan_file import open_file, parse_plan
from ordino.operations.planfile.plan_format import MAGIC
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode, Settings, read_settings, settings_file
from ordino.operations.terragrunt import Terragrunt

_SAVED_AS = ("tfplan", "*.tfplan", "*.plan", "plan.out")


class Origin(Struct, frozen=True):
    """Where a plan comes from. Each path is as seen from the command's directory."""

    directory: Path
    """Its root module's, or else the plan's own. Under Terragrunt, that of the real source."""
    is_found: bool
    unit: Path | None = None


class PlanFile(Struct, frozen=True, kw_only=True):
    name: str
    review: Review
    origin: Origin
    settings: Settings
    backend: tuple[str, BackendSettings] | None
    program: str


def plan_names(root: Root, names: Iterable[str]) -> Iterator[str]:
    """A folder stands for the plans in it, as `terragrunt run --all --out-dir` leaves them."""
    for name in names:
        if not (folder := root.path(name)).is_dir():
            yield name
        elif found := {
            path for pattern in _SAVED_AS for path in folder.rglob(pattern) if path.is_file()
        }:
            yield from (str(Path(name, path.relative_to(folder))) for path in sorted(found))
        else:
            detail = f"{name} is a folder, and has no file named {' or '.join(_SAVED_AS)} in it."
            raise error("No saved plans", detail)


def review_file(
    project: Project, name: str, allowed: Sequence[str] = (), order_mode: OrderMode | None = None
) -> PlanFile:
    """Our own plan keeps its order. Another tool's shows that tool's, unless asked for the safe."""
    root = project.root
    data, _ = open_file(project, name)
    if data.startswith(MAGIC):
        saved = parse_plan(root, data, name, project)
        review, backend, program = saved.review, saved.backend, "ordino"
        origin = origin_of(project, name, review.plan)
        settings = _settings_of(root, name, origin)
    else:
        foreign = read_foreign(
            root,
            data,
            name,
            read_state=lambda _: project.store.read(),
            assumed=project.stated_dialect,
        )
        origin, backend, program = (
            origin_of(project, name, foreign.plan),
            foreign.backend,
            foreign.program,
        )
        settings = _settings_of(root, name, origin)
        reviewer = Reviewer(facts=Facts(settings.facts), runs_safe_order=False, program=program)
        review = reviewer.review(foreign.plan)
        order = review.safe_order if order_mode is OrderMode.SAFE else review.order
        review = replace(review, order=order, engine=foreign.engine, notices=foreign.notices)
    return PlanFile(
        name=name,
        review=with_allowances(review, project.allowances(allowed, settings)),
        origin=origin,
        settings=settings,
        backend=backend,
        program=program,
    )


def _settings_of(root: Root, name: str, origin: Origin) -> Settings:
    """Those of the plan's root module. Without one, those above the file, or else above us."""
    if origin.unit or origin.is_found:
        return read_settings(root, origin.unit or origin.directory)
    beside = Path(name).parent
    return read_settings(root, beside if settings_file(root.path(beside)) else Path())


def origin_of(project: Project, name: str | None, plan: Plan) -> Origin:
    """None stands for a plan that has just been made here."""
    root = project.root
    if plan.parts:
        return Origin(Path(), is_found=True)
    if unit := project.terragrunt.unit_of(name):
        source = project.terragrunt.source_of(unit, plan.configuration)
        return Origin(Path(root.name_of(source or unit)), bool(source), Path(root.name_of(unit)))
    if name is None:
        return Origin(Path(), is_found=True)
    # Beside the plan, or on the way from there up to the command's directory.
    file = next((each for each in plan.configuration.files if "/" not in each), None)
    way = Path(root.name_of(root.path(name)))
    places = Path(name).parent, *(each for each in way.parents if ".." not in each.parts), Path()
    found = next((each for each in places if file and root.path(each / file).exists()), None)
    return Origin(found or Path(name).parent, is_found=found is not None)


def from_repository_root(root: Root, path: Path) -> str:
    """Outside a repository, from the command's directory, or from its unit under Terragrunt."""
    here = root.directory.resolve()
    start = Terragrunt.unit_around(here) or here
    top = next((each for each in (start, *start.parents) if (each / ".git").exists()), start)
    return os.path.relpath(here / path, top)
