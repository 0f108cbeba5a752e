"""`deposed-left`: the plan destroys an old object that an earlier apply had set aside.

A create-first replacement made its new server, and a later step failed. The old server still runs,
and may still be the one in use. Only the user can know, so there is no repair.
"""

from collections.abc import Iterator, Sequence
from typing import Self

from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.find.finding import Finding
from ordino.hazards.hazard import Cause, Code, Hazard, Level
from ordino.hazards.wording import and_others


class DeposedLeft(Finding):
    code = Code.DEPOSED_LEFT

    def explain(self, group: Sequence[Self]) -> Hazard:
        (change,) = self.changes
        summary = (
            f"An earlier apply made a new {change.address}, and stopped before it had destroyed "
            f'the old one. The old one still exists, set aside as "deposed", and this plan '
            f"destroys it.{and_others(group)}"
        )
        cause = Cause(f"the state has {change.object}")
        cure = "Check that nothing uses the old object any more, and apply."
        return self.hazard(group, summary, [cause], (cure,))


def find_deposed(evidence: Evidence) -> Iterator[DeposedLeft]:
    return (DeposedLeft(evidence, Level.WARNING, c) for c in evidence.destroys if c.deposed)
