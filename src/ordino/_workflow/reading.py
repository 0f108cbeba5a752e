"""The review of a plan file, whichever tool saved it."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from ordino._folder import OrderMode
from ordino._foreign import read_foreign
from ordino._hazards import Facts, Review, Reviewer, with_allowances
from ordino._workflow.plan_file import parse_plan, read_file
from ordino._workflow.plan_format import MAGIC
from ordino._workflow.project import Project


def review_file(
    project: Project, name: str, allowed: Sequence[str] = (), order_mode: OrderMode | None = None
) -> Review:
    """Our own plan keeps its order. Another tool's shows that tool's, unless asked for the safe."""
    data, settings = read_file(name), project.settings
    if data.startswith(MAGIC):
        review = parse_plan(data, name).review
    else:
        foreign = read_foreign(
            data, name, read_state=lambda _: project.backend.read(), assumed=project.stated_dialect
        )
        reviewer = Reviewer(facts=Facts(settings.facts), repairs=False, program=foreign.program)
        review = reviewer.review(foreign.plan)
        order = review.safe_order if order_mode is OrderMode.SAFE else review.order
        review = replace(review, order=order, engine=foreign.engine, notices=foreign.notices)
    return with_allowances(review, project.allowances(allowed))


def root_directory(name: str, review: Review | None) -> Path:
    """Where a plan's root module is: beside the plan, unless its files are here and not there."""
    beside, here = Path(name).parent, Path()
    files = [file for file in review.plan.configuration.files if "/" not in file] if review else []
    is_here = bool(files) and (here / files[0]).exists() and not (beside / files[0]).exists()
    return here if is_here else beside


def from_repository_root(path: Path) -> str:
    """Outside a repository, from the working directory."""
    here = Path.cwd()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    return Path(os.path.relpath(path, root)).as_posix()
