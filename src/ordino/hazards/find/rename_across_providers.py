"""`rename-without-moved`, where the new block has another provider configuration.

    destroy database.main    through postgresql          named "shop", with its rows
    create  database.shop    through postgresql.admin    named "shop"

The two may reach one server or two, and nothing in the plan tells which. So the state entry cannot
be moved (law 2). But the server can tell: with the create first, one server refuses it and the data
stays, while two servers end as they would have.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import Self

from ordino.base.digraph import reach
from ordino.base.estate_addresses import local, root_of
from ordino.engine.changes import Action, Change
from ordino.engine.order import AddedWait, Adjustments, StepAction, StepName
from ordino.hazards.advice import Snippet
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.stakes import Claim
from ordino.hazards.find.finding import Race, Repair, destroy_of
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.twins import Twin
from ordino.hazards.wording import MOST_LISTED, and_others, listed, moved_block


class RenameAcrossProviders(Race):
    code = Code.RENAME_WITHOUT_MOVED

    def __init__(self, evidence: Evidence, old: Change, new: Change, claim: Claim) -> None:
        super().__init__(evidence, Level.WARNING, old, new)
        self.old, self.new, self.claim = old, new, claim

    @property
    def needs(self) -> tuple[StepName, StepName]:
        return (StepAction.CREATE, self.new.object), destroy_of(self.old)

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        """If they can, its holders wait too: a database is of little use without its grants."""
        holders = self.evidence.doomed_holders
        text = (
            f"Ordino destroys {listed(each.old.address for each in group)} only after the create, "
            "which the same server would refuse."
        )
        reason = "as a repair, since the two may be one object"

        def with_holders(old: Change) -> tuple[StepName, ...]:
            found = reach(
                [old.object],
                lambda at: (h.object for h in holders.get(at, ()) if h.action is Action.DELETE),
            )
            return tuple((StepAction.DESTROY, at) for at in found)

        for waiting in (with_holders, lambda old: (destroy_of(old),)):
            waits = tuple(AddedWait((e.needs[0],), waiting(e.old), reason) for e in group)
            yield Repair(text, Adjustments(waits=waits))

    def explain(self, group: Sequence[Self]) -> Hazard:
        old, new, names = self.old, self.new, listed(self.claim.labels)
        summary = (
            f"{self.reference} would destroy {old.address}, with the data that it holds, and "
            f"create {new.address} with the same {names} through another provider configuration. "
            f"If both reach one server, that is a rename.{and_others(group)}"
        )
        cause = f"{old.address} has {old.provider}, and {new.address} has {new.provider}"
        moves = (
            moved_block(local(e.old.address), local(e.new.address)) for e in group[:MOST_LISTED]
        )
        cure = ("Only if it is one server, keep what exists with this:", Snippet("".join(moves)))
        return self.hazard(group, summary, [Cause(cause, self.evidence.source_of(new))], cure)


def find_renames_across_providers(
    evidence: Evidence, twins: Sequence[Twin]
) -> Iterator[RenameAcrossProviders]:
    olds = [c for c in evidence.doing(Action.DELETE) if not c.deposed and evidence.holds_data(c)]
    if not olds:
        return
    paired = {each.address for twin in twins for each in (twin.old, twin.new)}
    types = {old.address.resource.type for old in olds}
    news = [new for new in evidence.doing(Action.CREATE) if new.address.resource.type in types]
    namesakes: dict[tuple[Claim, Hashable], list[Change]] = defaultdict(list)
    for change in (each for each in (*olds, *news) if each.address not in paired):
        if name := _name_of(evidence, change):
            namesakes[name].append(change)
    for (claim, _), changes in namesakes.items():
        leaving = [each for each in changes if each.action is Action.DELETE]
        coming = [each for each in changes if each.action is Action.CREATE]
        # On one service the two clash for sure, and other hazards deal with that.
        shared = set(map(evidence.service, leaving)) & set(map(evidence.service, coming))
        yield from (
            RenameAcrossProviders(evidence, old, new, claim)
            for old in leaving
            for new in coming
            # The instances of a provider with for_each are there to reach different servers.
            if old.provider != new.provider
            if shared.isdisjoint(map(evidence.service, (old, new)))
        )


def _name_of(evidence: Evidence, change: Change) -> tuple[Claim, Hashable] | None:
    """What one server would refuse to give twice. A global claim clashes whatever the provider."""
    value = change.before if change.action is Action.DELETE else change.after
    for claim in evidence.stated_claims(change) or ():
        is_own_name = claim.is_name and not (claim.inline or claim.is_global or claim.when_either)
        if is_own_name and claim.is_refused(value) and (key := claim.key(value)):
            return claim, (root_of(change.address), change.address.resource.type, key)
    return None
