"""One occurrence of a hazard, and what all hazards do with theirs."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

from msgspec import Struct

from ordino._changes import Change
from ordino._diagnostics import Range
from ordino._hazards.evidence import Evidence
from ordino._hazards.model import Cause, Code, Edit, Hazard, Level
from ordino._order import Repairs, StepAction, StepName


class Remedy(Struct, frozen=True):
    text: str
    """What the safe order does, as a sentence."""
    repairs: Repairs


class Finding(ABC):
    """Those of one `kin`, mostly the instances of a block, are repaired and reported together."""

    code: ClassVar[Code]

    def __init__(self, evidence: Evidence, severity: Level, *changes: Change) -> None:
        self.evidence = evidence
        self.severity = severity
        self.changes = changes

    @property
    def kin(self) -> Hashable:
        return self.code, self.severity, *((c.address.block, c.action) for c in self.changes)

    @property
    def addresses(self) -> Iterable[object]:
        return [change.address for change in self.changes]

    def remedies(self, group: Sequence[Self]) -> Iterator[Remedy]:
        """The best first. Each is tried, and kept only if the order then passes the checks."""
        yield from ()

    @abstractmethod
    def explain(self, group: Sequence[Self]) -> Hazard: ...

    def hazard(
        self,
        group: Sequence[Self],
        summary: str,
        causes: Iterable[Cause],
        cure: str,
        *,
        source: Range | None = None,
        edits: Iterable[Edit] = (),
    ) -> Hazard:
        places = (self.evidence.place_of(change) for change in reversed(self.changes))
        return Hazard(
            code=self.code,
            severity=self.severity,
            addresses=tuple(dict.fromkeys(str(at) for each in group for at in each.addresses)),
            occurrences=tuple(tuple(map(str, each.addresses)) for each in group),
            summary=summary,
            causes=tuple(causes),
            cure=cure,
            source=source or next(filter(None, places), None),
            edits=tuple(edits),
        )

    @property
    def reference(self) -> str:
        return self.evidence.configuration.dialect.title


class Race(Finding):
    """A finding that stands for as long as one step may start before another is done."""

    @property
    @abstractmethod
    def needs(self) -> tuple[StepName, StepName]:
        """The step that must be done, and the one that must wait for it."""


def kindred(findings: Iterable[Finding]) -> list[list[Any]]:
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        groups[finding.kin].append(finding)
    return list(groups.values())


def destroy_of(change: Change) -> StepName:
    return StepAction.DESTROY, change.object
