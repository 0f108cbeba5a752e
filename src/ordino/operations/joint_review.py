"""Judges the saved plans of several roots together, with no credentials, `init` or network."""

import os
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import END_OF_ROOT, Instance
from ordino.base.digraph import reach
from ordino.base.estate_addresses import in_root
from ordino.base.root import Root
from ordino.engine.changes import Plan, PlanMode, PlanOptions
from ordino.engine.estate import (
    StateIndex,
    merged_plan,
    read_roots,
    remote_states,
    stored_outputs,
    stored_reads,
)
from ordino.engine.estate.forecast import forecast, is_alike
from ordino.external.backends import state_place
from ordino.hazards import Code, Facts, Hazard, Review, Reviewer, with_allowances
from ordino.language.config import FedVariable, estate_of, reloaded
from ordino.language.values import object_of
from ordino.operations.checking import PlanFile
from ordino.operations.project import Project
from ordino.operations.project_settings import OrderMode

_CURED_BY_READING_ORDER = (
    Code.EXCLUSIVE_OVERLAP,
    Code.SAME_OBJECT_REMOVED,
    Code.MISSING_DEPENDENCY,
)


class JointReview(Struct, frozen=True):
    review: Review
    files: Mapping[str, PlanFile]
    """By the name of their root."""

    @property
    def between_roots(self) -> Review:
        """Only what the plans do not show one by one, so that nothing is counted twice."""
        review = self.review
        return replace(
            review,
            plan=replace(review.plan, errored=False, at_risk=(), unplanned=frozenset()),
            hazards=tuple(each for each in review.hazards if len(each.roots) > 1),
            changed_objects=0,
            without_facts=0,
            unjudged_types=(),
        )


def review_together(
    project: Project,
    files: Sequence[PlanFile],
    allowed: Sequence[str] = (),
    order_mode: OrderMode | None = None,
) -> JointReview | None:
    """None unless they are of at least two states."""
    named = _by_root(files)
    if len(named) < 2:
        return None
    parts = {root: _relocated(project.root, file) for root, file in named.items()}
    notices = list[str]()
    fed = tuple(_fed_variables(project, named, notices))
    configurations = {root: part.configuration for root, part in parts.items()}
    estate = estate_of(project.root, configurations, _links(named, parts), fed)
    facts = Facts(list(dict.fromkeys(n for file in named.values() for n in file.settings.facts)))

    def forces_replacement(type_name: str, argument: str) -> bool:
        known = facts.of(type_name)
        return bool(known and known.in_place is not None and argument not in known.in_place)

    expected = forecast(estate, parts, forces_replacement)
    notices += _forecast_notices(parts, expected)
    is_destroying = all(part.options.mode is PlanMode.DESTROY for part in parts.values())
    options = PlanOptions(mode=PlanMode.DESTROY if is_destroying else PlanMode.NORMAL)
    program = next(iter(named.values())).program
    review = Reviewer(facts=facts, runs_safe_order=False, program=program).review(
        merged_plan(estate, expected, options)
    )
    reads = read_roots(estate)
    review = replace(
        review,
        order=review.safe_order if order_mode is OrderMode.SAFE else review.order,
        hazards=tuple(h for h in review.hazards if not _is_cured_by_reading_order(h, reads)),
        engine=next(iter(named.values())).review.engine,
        notices=tuple(notices),
    )
    allowances = [
        allowance.in_root(root)
        for root, file in named.items()
        for allowance in project.allowances(allowed, file.settings)
    ]
    return JointReview(with_allowances(review, allowances), named)


def _by_root(files: Sequence[PlanFile]) -> dict[str, PlanFile]:
    """A root is named after its directory, or after its plan where that is not enough."""
    distinct: dict[str, PlanFile] = {}
    for file in (each for each in files if not each.review.plan.parts):
        distinct.setdefault(file.review.plan.prior_state.lineage or file.name, file)

    def folder(file: PlanFile) -> str:
        return os.path.normpath(file.origin.unit or file.origin.directory)

    sharing = Counter(map(folder, distinct.values()))
    return {
        (folder(file) if sharing[folder(file)] == 1 else file.name).replace(END_OF_ROOT, "_"): file
        for file in distinct.values()
    }


def _relocated(top: Root, file: PlanFile) -> Plan:
    """With its files named as seen from the command's directory."""
    plan, directory = file.review.plan, file.origin.directory
    root = Root(top.path(directory), top.environment, label=str(directory))
    configuration = reloaded(plan.configuration, root=root, foreign=True)
    return replace(plan, configuration=configuration, unknown_keys=())


def _links(files: Mapping[str, PlanFile], parts: Mapping[str, Plan]) -> dict[Instance, str]:
    places: dict[str, Hashable] = {
        root: state_place(part.configuration.root, *backend, part.inputs.workspace)
        for root, part in parts.items()
        if (backend := files[root].backend)
    }
    # Where the plan does not say which state is its own, only its outputs can tell.
    adrift = {
        root: object_of(stored_outputs(parts[root].previous_state))
        for root, file in files.items()
        if not file.backend or (file.backend[0] == "local" and not file.origin.is_found)
    }
    links, index = {}, StateIndex(places)
    for root, part in parts.items():
        for instance, read in stored_reads(part.prior_state):
            outputs = read.entries.get("outputs")
            alike = [
                r for r, own in adrift.items() if outputs and own.entries and is_alike(own, outputs)
            ]
            if len(alike) == 1 and alike != [root]:
                links[in_root(root, instance)] = alike[0]
        links |= remote_states(root, part.configuration, part.inputs, part.prior_state, index)
    return links


def _fed_variables(
    project: Project, files: Mapping[str, PlanFile], notices: list[str]
) -> Iterator[FedVariable]:
    units = {
        project.root.path(file.origin.unit).resolve(): root
        for root, file in files.items()
        if file.origin.unit
    }
    graph = project.terragrunt.dependencies() if units else {}
    if graph is None or not units.keys() <= graph.keys():
        notices.append(
            "Terragrunt could not say which unit depends on which, so that was not judged. Run "
            "this with terragrunt on PATH, in a folder that has all the units."
        )
    for unit, needed in (graph or {}).items():
        for other in needed if unit in units else ():
            if other not in units:
                where = project.root.name_of(other)
                notices.append(f"{units[unit]} depends on {where}, whose plan was not given.")
                continue
            reader, root = units[unit], units[other]
            plans = files[reader].review.plan, files[root].review.plan
            yield from project.terragrunt.fed_variables(reader, unit, plans[0], root, plans[1])
            yield FedVariable(
                reader, "", root, "", None
            )  # It comes second even if it takes nothing.


def _forecast_notices(saved: Mapping[str, Plan], expected: Mapping[str, Plan]) -> Iterator[str]:
    for root, plan in saved.items():
        if plan.changes != expected[root].changes:
            yield (
                f"The plan of {root} was made with outputs that another plan changes. Its steps "
                "here are a forecast. Plan it again once the roots that it reads are applied."
            )


def _is_cured_by_reading_order(hazard: Hazard, reads: Mapping[str, list[str]]) -> bool:
    """Any tool applies a root before those that read it."""
    if hazard.code not in _CURED_BY_READING_ORDER or len(hazard.roots) != 2:
        return False
    first, then = hazard.roots
    return hazard.repairable and first in reach(reads[then], reads.__getitem__)
