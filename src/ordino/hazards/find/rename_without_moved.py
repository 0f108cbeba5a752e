"""`rename-without-moved`: an object is destroyed, and its twin created under another address.

    database.main becomes database.shop       the same name: one object, which a repair keeps
    password.db becomes password.database     nothing names it: a rename, or a rotation?

The first kind is safe to move. For the second, a wrong `moved` block keeps a secret alive that was
meant to die, so `ordino fix` writes it only without a `Doubt`, or if the user names the address.
"""

import re
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from enum import Enum
from typing import Self

from msgspec.structs import replace

from ordino.base.addresses import Instance, path_text
from ordino.base.digraph import reach
from ordino.hazards import laws
from ordino.hazards.advice import Advice, Snippet, command
from ordino.hazards.edits import source_edits
from ordino.hazards.edits.moved_blocks import Statement, statements, unblocking
from ordino.hazards.evidence.likeness import attributes, could_become, leaves
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Finding, Race
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.twins import Twin
from ordino.hazards.wording import MOST_LISTED, and_others, listed, moved_block
from ordino.language.values import deep_marks, is_wholly_known

_CREDENTIAL = re.compile(r"_(token|password|secret|secret_id|credentials?)$")
"""The end of a type's name. The state may have no more of such a secret than its id."""


class Doubt(Enum):
    """Why a twin is moved only if the user says so."""

    ROTATION = "It holds a generated secret, so this may be a rotation."
    PROVISIONER = "It has a provisioner, which may be meant to run again."
    PARENT = "It belongs to an object that may not be kept."


class Rename(Finding):
    """Without a `statement`, it lives inside an object that is replaced, and must go with that."""

    code = Code.RENAME_WITHOUT_MOVED

    def __init__(
        self,
        evidence: Evidence,
        twin: Twin,
        severity: Level,
        statement: Statement | None,
        doubt: Doubt | None,
        unblocking: Sequence[Edit],
    ) -> None:
        super().__init__(evidence, severity, twin.old, twin.new)
        self.twin, self.statement, self.doubt = twin, statement, doubt
        self._unblocking = unblocking

    @property
    def group_key(self) -> Hashable:
        statement = self.statement
        is_module = statement is not None and statement.source.resource is None
        shared = (self.code, self.severity, statement) if is_module else super().group_key
        return shared, statement and statement.is_sayable, self.doubt

    def explain(self, group: Sequence[Self]) -> Hazard:
        old, new = self.twin.old, self.twin.new
        loss = ""
        if self.severity is Level.ERROR:
            holds = "holds" if self.evidence.holds_data(old) else "may hold"
            loss = f", with the data that it {holds},"
        is_likely = any(each.twin.differences for each in group)
        summary = (
            f"{self.reference} would destroy {old.address}{loss} and create {new.address} in its "
            f"place. That {'is likely to be' if is_likely else 'looks like'} a rename."
            f"{and_others(group)}"
        )
        causes = [each._cause() for each in group[:MOST_LISTED]]
        cure, changes = self._cure(list(dict.fromkeys(e.statement for e in group if e.statement)))
        hazard = self.hazard(group, summary, causes, cure, edits=changes)
        return replace(hazard, is_doubtful=self.doubt is not None)

    def _cure(self, moves: list[Statement]) -> tuple[Advice, list[Edit]]:
        evidence = self.evidence
        if not moves:
            return (
                "Do not move it: it lives inside an object that is replaced, and goes too.",
            ), []
        shown = moves[:MOST_LISTED]
        more = [f"and {len(moves) - len(shown)} more."] * (len(shown) < len(moves))
        opening = f"{self.doubt.value} Only if it is to be kept" if self.doubt else None
        if not moves[0].is_sayable:
            steps = (
                command(evidence.program, "state", "mv", m.source, m.destination) for m in shown
            )
            opening = opening or "No moved block can say this. To keep the old object"
            return (f"{opening}, run:", *steps, *more), []
        blocks = [moved_block(move.source, move.destination) for move in moves]
        where = f" to {path_text(moves[0].module)}" if moves[0].module else ""
        if self._unblocking:
            where += f" in place of the moved block at {self._unblocking[0].range}"
        fix = command("ordino", "fix", *[self.twin.new.address.block] * bool(self.doubt)).text
        opening = f"{opening or 'To keep what exists'}, add this{where} (`{fix}` does):"
        near = evidence.source_of(self.twin.new)
        appended = (
            source_edits.append(evidence.configuration, move.module, near, block)
            for move, block in zip(moves, blocks, strict=True)
        )
        cure: Advice = opening, Snippet("".join(blocks[:MOST_LISTED])), *more
        return cure, [*self._unblocking, *appended]

    def _cause(self) -> Cause:
        twin = self.twin
        shown = [name for name in twin.differences if name != "tags_all"] or twin.differences
        rest = f", but for {listed(shown)}, which can change in place" if shown else ""
        if shown and twin.is_doubtful and not self.evidence.trial:
            rest = f", but for {listed(shown)}, which may change in place"
        text = f"{twin.new.address} has the same arguments as {twin.old.address}{rest}"
        return Cause(text, self.evidence.source_of(twin.new))


def find_renames(
    evidence: Evidence,
    twins: Sequence[Twin],
    races: Sequence[Race],
    kept: Collection[Instance],
    unkeepable: Collection[Instance],
) -> Iterator[Rename]:
    """`kept` has the old objects that a repair keeps, and `unkeepable` those that it failed to."""
    if not twins:
        return
    inside = _inside_replaced_parents(evidence, twins)
    movable = [twin for twin in twins if twin.old.address not in inside]
    doubts = _doubts(evidence, movable)
    moves = statements(evidence, movable, apart=doubts, staying=inside)
    replacements = unblocking(evidence, moves)
    racing = {tuple(change.address for change in race.changes) for race in races}
    kept_blocks = {at.block for at in kept}

    def is_endangered(twin: Twin) -> bool:
        """One object that may hold data, where Terraform is not sure to get through either."""
        old, new = twin.old, twin.new
        is_spared = old.address in kept or old.address in inside
        if not twin.claim or is_spared or laws.is_asked_for(evidence, old, new):
            return False
        return evidence.may_hold_data(old) and (
            (old.address, new.address) in racing
            or old.address in unkeepable
            or not kept_blocks.isdisjoint(evidence.dependencies(old))
        )

    for twin in twins:
        at = twin.old.address
        is_error = evidence.holds_data(twin.old) or is_endangered(twin)
        severity = Level.ERROR if is_error else Level.WARNING
        yield Rename(
            evidence, twin, severity, moves.get(at), doubts.get(at), replacements.get(at, ())
        )


def _descendants(evidence: Evidence, twins: Sequence[Twin], of: list[Instance]) -> set[Instance]:
    """These old objects, and the twins that live in them or take an unknown value from them."""
    by_new: dict[object, Instance] = {twin.new.address: twin.old.address for twin in twins}
    children: dict[Instance | None, list[Instance]] = {}
    for twin in twins if of else ():
        around = laws.lost_parents(evidence, twin.old, twin.new, twin.claim)
        sources = (by_new.get(parent) for parents in twin.parents.values() for parent in parents)
        for parent in (*(each.address for each in around), *sources):
            children.setdefault(parent, []).append(twin.old.address)
    return set(reach(of, lambda at: children.get(at, ())))


def _inside_replaced_parents(evidence: Evidence, twins: Sequence[Twin]) -> set[Instance]:
    olds = {twin.old.address for twin in twins}
    orphans = [
        twin.old.address
        for twin in twins
        if any(
            p.address not in olds
            for p in laws.lost_parents(evidence, twin.old, twin.new, twin.claim)
        )
    ]
    return _descendants(evidence, twins, orphans)


def _doubts(evidence: Evidence, twins: Sequence[Twin]) -> Mapping[Instance, Doubt]:
    """A claim shows that a twin is the same object. Without one, only its company can."""
    olds, news = {t.old.address for t in twins}, {t.new.address for t in twins}

    def doubt(twin: Twin) -> Doubt | None:
        old, new = twin.old, twin.new
        before, after = attributes(old.before), attributes(new.after)
        if any(
            held.address not in olds
            and after[name].is_known
            and could_become(after[name], before[name])
            for _, name, held in evidence.holdings([old])
            if name in after
        ):
            return Doubt.PARENT
        with_module = (old.address.resource, old.address.key) == (
            new.address.resource,
            new.address.key,
        )
        with_parent = any(not news.isdisjoint(parents) for parents in twin.parents.values())
        if twin.claim or with_module or with_parent:
            return None
        if _has_generated_secret(evidence, twin):
            return Doubt.ROTATION
        return Doubt.PROVISIONER if laws.would_provision(evidence, old, new) else None

    own = {twin.old.address: found for twin in twins if (found := doubt(twin))}
    claimed = {twin.old.address for twin in twins if twin.claim}
    heirs = _descendants(evidence, twins, list(own)) - claimed
    return dict.fromkeys(heirs, Doubt.PARENT) | own


def _has_generated_secret(evidence: Evidence, twin: Twin) -> bool:
    after, written = attributes(twin.new.after), evidence.written(twin.new)
    return _CREDENTIAL.search(twin.old.address.resource.type) is not None or any(
        deep_marks(value) and any(leaves(value))
        for name, value in attributes(twin.old.before).items()
        if name not in written and name in after and not is_wholly_known(after[name])
    )
