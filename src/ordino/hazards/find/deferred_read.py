"""`deferred-read`: a replacement whose only cause is that a read was put off.

    a network's tags are updated
    data.zone has depends_on for the network, and so is read only during the apply
    a disk's zone comes from data.zone, is unknown, and forces a replacement

The read will most likely give the same zone. The repair is to apply the update, read, and plan the
disk only then. If anything else is behind the unknown, the replacement may be meant: no report.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Self

from ordino.base.addresses import BlockAddress, Mode, Target, path_text
from ordino.base.digraph import reach
from ordino.engine.changes import Action, Change, Reason
from ordino.hazards.advice import Advice, command
from ordino.hazards.evidence.likeness import attributes, could_become
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.unknowns import ancestry, change_of, forcing_origins, unknown_causes
from ordino.hazards.find.finding import Finding
from ordino.hazards.find.inherited_create_first import written_in
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import abridged, and_others, listed
from ordino.language.graph import ModuleStart, read_waits_for
from ordino.language.values import Origin, Path, at_path, is_wholly_known, origins_of


class PlannedTooEarly(Finding):
    """What goes wrong only because it is planned before some changes are made."""

    @abstractmethod
    def awaited(self) -> Iterable[Change]:
        """Those changes. None, if no apply would help."""

    def by_hand(self, group: Sequence[Self]) -> Advice:
        """More of the cure, for a user who does not get rounds."""
        changes = (c for each in group for c in each.awaited() if c.action is not Action.READ)
        # A block's address names no instance of a repeated module, so each is spelled out.
        targets = dict.fromkeys(
            f"-target={Target(c.address.module, c.address.resource)}" for c in changes
        )
        program = self.evidence.program
        runs = command(program, "apply", *targets), command(program, "apply")
        return ("Or apply in two runs:", *runs) if targets else ()


def with_what_reads_wait_for(evidence: Evidence, changes: Iterable[Change]) -> Iterator[Change]:
    """The changes of the same blocks, and those that put the reads among them off."""

    def further(block: BlockAddress) -> Iterable[BlockAddress]:
        is_read = block.resource.mode is Mode.DATA and block in evidence.pending
        return read_waits_for(evidence.graph, block) if is_read else ()

    for block in reach((change.address.block for change in changes), further):
        yield from evidence.pending.get(block, ())


class DeferredRead(PlannedTooEarly):
    code = Code.DEFERRED_READ

    def __init__(
        self,
        evidence: Evidence,
        change: Change,
        stages: list[frozenset[Origin]],
        reads: list[Change],
    ) -> None:
        super().__init__(
            evidence, Level.ERROR if evidence.holds_data(change) else Level.WARNING, change
        )
        self._stages = stages
        self.reads = reads
        self.block = change.address.block

    def awaited(self) -> Iterable[Change]:
        return with_what_reads_wait_for(self.evidence, self.reads)

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, (change,), data = self.evidence, self.changes, self.reads[0].address
        names = listed(path[0] for path in change.replace_paths)
        summary = (
            f"{self.reference} would replace {change.address} only because {data} is read during "
            f"the apply, even if the read then gives the same value.{and_others(group)}"
        )
        last = Cause(
            f"so the {names} of {change.address} is unknown, which forces a replacement",
            evidence.source_of(change, str(change.replace_paths[0][0])),
        )
        awaited = [b for b in read_waits_for(evidence.graph, data.block) if b in evidence.pending]
        chain = evidence.graph.chain(data.block, awaited[0]) if awaited else []
        link = next((link for link in chain if link.reference), None)
        foreign = evidence.foreign_module(written_in(link)) if link else None
        if foreign:
            lasting = f"The wait is written inside {path_text(foreign)}: tell its authors."
        elif link and isinstance(link.holder, ModuleStart):
            call = path_text(link.holder.module)
            lasting = f"Drop the depends_on of {call}, and pass it the values that it needs."
        elif link and link.is_depends_on:
            lasting = f"Drop the depends_on of {link.holder}, if it can be read beforehand."
        else:
            lasting = f"Give {data.block} that value through a local, which it does not wait for."
        source = evidence.own_source(written_in(link), link.source) if link else None
        causes = (cause for stage in self._stages for cause in unknown_causes(evidence, stage))
        return self.hazard(group, summary, abridged([*causes, last]), (lasting,), source=source)


def find_deferred_reads(evidence: Evidence) -> Iterator[DeferredRead]:
    if not any(change.reason is Reason.DEPENDENCY_PENDING for change in evidence.plan.changes):
        return
    for change in evidence.doing(Action.REPLACE):
        paths = change.replace_paths if change.reason is Reason.CANNOT_UPDATE else ()
        if not paths or not all(_is_merely_unknown(change, path) for path in paths):
            continue
        by_path = [forcing_origins(evidence, change, path) for path in paths]
        # A provider may derive a forcing attribute, which then has no origin of its own.
        is_derived = (path[0] not in evidence.written(change) for path in paths)
        if not all(found or derived for found, derived in zip(by_path, is_derived, strict=True)):
            continue
        origins = frozenset().union(*by_path)
        if found := _put_off_reads(evidence, change, origins):
            yield DeferredRead(evidence, change, *found)


def _put_off_reads(
    evidence: Evidence, change: Change, origins: frozenset[Origin]
) -> tuple[list[frozenset[Origin]], list[Change]] | None:
    """The origins stage by stage, and the reads behind them, unless anything else is behind them.

    An object in between passes the unknown on, if that is all that changes it. One that is
    replaced has a report of its own, which is enough unless data is at stake further on.
    """
    passing = (Action.UPDATE, Action.REPLACE) if evidence.holds_data(change) else (Action.UPDATE,)
    stages, reads, seen = [origins], [], {change.address}
    for stage in stages:
        for origin, further in ancestry(evidence, stage).items():
            root = change_of(evidence, origin)
            if further or (root and root.address in seen):
                continue
            if root and root.reason is Reason.DEPENDENCY_PENDING:
                reads.append(root)
            elif root and root.action in passing and (passed := _only_unknowns(evidence, root)):
                stages.append(passed)
            else:
                return None
            seen.add(root.address)
    return (stages[::-1], reads) if reads else None


def _only_unknowns(evidence: Evidence, change: Change) -> frozenset[Origin]:
    """The origins of its unknown arguments; none if anything else changes it too."""
    after = attributes(change.after)
    if change.reason not in (None, Reason.CANNOT_UPDATE) or not could_become(
        change.after, change.before
    ):
        return frozenset()
    names = (n for n in evidence.written(change) if n in after and not is_wholly_known(after[n]))
    return origins_of(*(v for n in names for v in evidence.replay.argument(change.address, n)))


def _is_merely_unknown(change: Change, path: Path) -> bool:
    after = at_path(change.after, path)
    is_unknown = bool(path) and after is not None and not is_wholly_known(after)
    return is_unknown and could_become(after, at_path(change.before, path))
