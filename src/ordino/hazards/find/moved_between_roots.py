"""`moved-between-roots`: a block is cut from one root and pasted into another.

    base    destroy database.shop
    app     create database.shop        the same remote object

In one order the create is refused. In the other the database is made anew, and empty. No `moved`
block reaches another state, and Ordino does not move an entry there by itself: a kill between the
two writes would leave it in both states, or in neither.
"""

import re
from collections.abc import Sequence
from typing import Self

from ordino.base.addresses import quote
from ordino.base.estate_addresses import local, root_of, root_path
from ordino.engine.changes import Action
from ordino.engine.order import StepAction, StepName
from ordino.hazards.advice import Advice, Snippet
from ordino.hazards.edits import source_edits
from ordino.hazards.edits.handover import first_blocks, import_block, printable_id, removed_block
from ordino.hazards.evidence.clashes import Clash
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Race, destroy_of
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.hazards.wording import and_others, listed


def is_moved(clash: Clash) -> bool:
    old, new = clash.old, clash.new
    is_plain = old.action is Action.DELETE and new.action is Action.CREATE and not old.deposed
    is_same = clash.is_whole and old.address.resource.type == new.address.resource.type
    return (
        is_plain
        and is_same
        and clash.claim.is_name
        and root_of(old.address) != root_of(new.address)
    )


class MovedBetweenRoots(Race):
    code = Code.MOVED_BETWEEN_ROOTS
    is_beyond_order = True

    def __init__(self, evidence: Evidence, clash: Clash) -> None:
        super().__init__(evidence, Level.ERROR, clash.old, clash.new)
        self.old, self.new, self.claim = clash.old, clash.new, clash.claim

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return destroy_of(self.old), (StepAction.CREATE, self.new.object)

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, old, new = self.evidence, self.old, self.new
        loss = ", and whatever it holds is lost" if evidence.may_hold_data(old) else ""
        summary = (
            f"{self.reference} would destroy {old.address} and create {new.address}, which are the "
            f"same remote object. Either the create is refused, or the object is destroyed{loss}."
            f"{and_others(group)}"
        )
        causes = [
            Cause(f"{old.address} is no longer in the configuration of {root_of(old.address)}"),
            Cause(
                f"{new.address} has the same {listed(self.claim.labels)}", evidence.source_of(new)
            ),
        ]
        cure, edits = self._cure(group)
        return self.hazard(group, summary, causes, cure, edits=edits)

    def _cure(self, group: Sequence[Self]) -> tuple[Advice, list[Edit]]:
        evidence, old, new = self.evidence, self.old, self.new
        giver, taker = root_of(old.address), root_of(new.address)
        ids = {each.new.address: printable_id(each.old) for each in group}
        imports = [import_block(local(at), text or "<its ID>") for at, text in ids.items()]
        forgetting = Snippet(self._forgetting(group))
        edits = []
        if all(ids.values()):
            configuration, near = evidence.configuration, evidence.source_of(new)
            edits = [
                source_edits.append(configuration, root_path(giver), None, forgetting.text),
                source_edits.append(configuration, root_path(taker), near, "\n".join(imports)),
            ]
        return (
            f"To keep the object{' (`ordino fix` does)' * bool(edits)}, have {giver} forget it:",
            forgetting,
            f"And have {taker} import it:",
            first_blocks(imports),
        ), edits

    def _forgetting(self, group: Sequence[Self]) -> str:
        """A `removed` block takes every instance. Where some stay, the others are set aside."""
        block = self.old.address.block
        if not self.evidence.block(self.old) and len(self.evidence.by_block[block]) == len(group):
            return removed_block(local(block))
        olds = [local(each.old.address) for each in group]
        words = re.findall(r"\w+", str(olds[0]).replace(block.resource.type, ""), re.ASCII)
        aside = f"{block.resource.type}.handed_over_{'_'.join(words)}"
        moves = (
            f"moved {{\n  from = {old}\n  to   = {aside}[{quote(str(old))}]\n}}\n\n" for old in olds
        )
        return "".join(moves) + removed_block(aside)
