"""What every hazard is built from.

A `Finding` is one occurrence, with the changes involved. Findings with one `group_key` become one
`Hazard`, so 1,000 instances of a block are one report and one repair.

Most are a `Race`: a pair of steps whose order matters. A race is found without a look at the order,
and only says what it `needs`:

    (update listener, destroy certificate)     the first must be done before the second starts

So one test tells whether any order has it right, be that Terraform's or a repaired one.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

from msgspec import Struct

from ordino.base.addresses import ObjectAddress, Target
from ordino.base.diagnostics import Range
from ordino.engine.changes import Change
from ordino.engine.order import Adjustments, StepAction, StepName
from ordino.hazards.advice import Advice
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level


class Repair(Struct, frozen=True):
    text: str
    """What the safe order does, as a sentence."""
    adjustments: Adjustments
    is_tentative: bool = False
    """Whether it has an old object outlive a step, which the remote may refuse for that."""
    sure_to_go: frozenset[ObjectAddress] = frozenset()
    """Objects that are meant to go, and whose destroy it only has other steps wait for."""


class Finding(ABC):
    """Those with one `group_key`, such as a block's instances, are repaired and told together."""

    code: ClassVar[Code]

    def __init__(self, evidence: Evidence, severity: Level, *changes: Change) -> None:
        self.evidence = evidence
        self.severity = severity
        self.changes = changes

    @property
    def group_key(self) -> Hashable:
        return self.code, self.severity, *((c.address.block, c.action) for c in self.changes)

    @property
    def addresses(self) -> Iterable[Target]:
        return [change.address.target for change in self.changes]

    def repairs(self, group: Sequence[Self]) -> Iterator[Repair]:
        """The best first. Each is tried, and kept only if the order then passes the checks."""
        yield from ()

    @abstractmethod
    def explain(self, group: Sequence[Self]) -> Hazard: ...

    def hazard(
        self,
        group: Sequence[Self],
        summary: str,
        causes: Iterable[Cause],
        cure: Advice,
        *,
        source: Range | None = None,
        edits: Iterable[Edit] = (),
    ) -> Hazard:
        places = (self.evidence.place_of(change) for change in reversed(self.changes))
        return Hazard(
            code=self.code,
            severity=self.severity,
            occurrences=tuple(tuple(each.addresses) for each in group),
            summary=summary,
            causes=tuple(causes),
            cure=cure,
            source=source or next(filter(None, places), None),
            edits=tuple(edits),
        )

    @property
    def reference(self) -> str:
        path = self.changes[0].address.module.path if self.changes else ()
        return self.evidence.configuration.of(path).dialect.title


class Race(Finding):
    """A finding that is open for as long as one step may start before another is done."""

    is_beyond_order = False
    """Whether it is open in any order."""
    yields_to_any_order = False
    """Whether it is closed by the opposite order too, which something else must have asked for."""

    @property
    @abstractmethod
    def needs(self) -> tuple[StepName, StepName]:
        """The step that must be done, and the one that must wait for it."""


def grouped(findings: Iterable[Finding]) -> list[list[Any]]:
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.group_key].append(finding)
    return list(groups.values())


def destroy_of(change: Change) -> StepName:
    return StepAction.DESTROY, change.object
