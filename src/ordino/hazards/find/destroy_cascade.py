"""`destroy-cascade`: a targeted destroy takes all that depends on its targets.

    destroy -target=target_group.web    also destroys the scaling group that lists it

Dependencies are kept by block, so one targeted instance takes every instance of a dependent. There
is no repair, since to spare the dependent would leave it pointing at nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

from ordino.base.addresses import BlockAddress, Mode, path_text
from ordino.base.digraph import reach, trail
from ordino.engine.changes import Change, PlanMode
from ordino.hazards.advice import Advice, command
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Finding
from ordino.hazards.find.inherited_create_first import written_in
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import chain_causes, listed
from ordino.language.graph import Link, touches


class Cascade(Finding):
    code = Code.DESTROY_CASCADE

    def __init__(self, evidence: Evidence, taken: Change, way: list[BlockAddress]) -> None:
        """`way` leads from a target's block to that of the object taken."""
        super().__init__(
            evidence, Level.ERROR if evidence.holds_data(taken) else Level.WARNING, taken
        )
        self._way = way

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, start = self.evidence, self._way[0]
        targets = evidence.plan.options.targets
        named = listed([target for target in targets if touches(target, start)] or targets)
        taken = listed(each.changes[0].address for each in group)
        loss = " That loses the data in it." if self.severity is Level.ERROR else ""
        summary = f"Destroying {named} also destroys {taken}, which no -target names.{loss}"
        within = "" if str(start) in named else f", and so {start}"
        causes = [Cause(f"-target names {named}{within}")]
        links: list[Link] = []
        for needed, dependent in pairwise(self._way):
            chain = (
                evidence.graph.chain(dependent, needed) if dependent in evidence.graph.links else []
            )
            stale = Cause(f"the state still records that {dependent} depends on {needed}")
            causes += reversed(chain_causes(chain)) if chain else [stale]
            links += chain
        causes.append(Cause(f"so {self._way[-1]} has to go first, with all its instances"))
        references = [link for link in links if link.reference]
        # The outermost is the user's own if any is, and a module's other callers do not notice.
        cut = min(references, key=lambda link: len(written_in(link)), default=None)
        source = evidence.own_source(written_in(cut), cut.source) if cut else None
        return self.hazard(group, summary, causes, self._cure(links, cut), source=source)

    def _cure(self, links: list[Link], cut: Link | None) -> Advice:
        evidence = self.evidence
        apply = command(evidence.program, "apply")
        if cut is None:
            return "The dependency is left only in the state. An ordinary apply drops it:", apply
        targets = evidence.plan.options.targets
        if any(
            target.key is not None and target.resource == self._way[0].resource
            for target in targets
        ):
            return (
                "Dependencies are kept per block, not per instance. To remove one instance, take "
                "its key out of count or for_each, and run:",
                apply,
            )
        reads = (k.holder for k in links if isinstance(k.holder, BlockAddress))
        if data := next((block for block in reads if block.resource.mode is Mode.DATA), None):
            return f"Read {data} where it does not depend on {self._way[0]}, and then run:", apply
        if foreign := evidence.foreign_module(written_in(cut)):
            return (
                f"The link is inside {path_text(foreign)}. If one of its variables turns off just "
                f"this object, set that in place of -target, and run:",
                apply,
            )
        if cut.is_depends_on:
            return f"Remove the depends_on at {cut.source}, and before you destroy, run:", apply
        return (
            f"Remove the reference at {cut.source} (ignore_changes is not enough). If the two must "
            "stay joined, use a separate resource for that, such as an attachment. Then, before "
            f"you destroy, run:",
            apply,
        )


def find_cascades(evidence: Evidence) -> Iterator[Cascade]:
    options = evidence.plan.options
    if options.mode is not PlanMode.DESTROY or not options.targets:
        return
    is_named = {
        change.object: any(target.contains(change.address) for target in options.targets)
        for change in evidence.plan.changes
    }
    dependents: dict[BlockAddress, dict[BlockAddress, None]] = defaultdict(dict)
    for change in evidence.destroys:
        for needed in evidence.dependencies(change):
            dependents[needed][change.address.block] = None
    named = [at.instance.block for at, is_target in is_named.items() if is_target]
    # A data source that is named has no change of its own.
    named += [b for b in dependents if any(touches(target, b) for target in options.targets)]
    came_from = reach(named, dependents.__getitem__)
    for change in evidence.destroys:
        if not is_named[change.object]:
            block = change.address.block
            via = next((each for each in evidence.dependencies(change) if each in came_from), None)
            yield Cascade(evidence, change, [*trail(came_from, via), block] if via else [block])
