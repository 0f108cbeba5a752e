"""`unknown-keys`: a `count` or `for_each` that the plan cannot know."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Self

from ordino._addresses import BlockAddress, Resource, Target
from ordino._changes import Change, UnknownKeys
from ordino._graph import ModuleStart, NamedValue, Node
from ordino._hazards import edits
from ordino._hazards.deferred_read import Premature, with_what_reads_wait_for
from ordino._hazards.evidence import Evidence
from ordino._hazards.model import Cause, Code, Edit, Hazard, Level
from ordino._hazards.unknowns import ancestry, change_of, unknown_causes
from ordino._values import (
    Origin,
    OriginKind,
)


class KeysUnknown(Premature):
    code = Code.UNKNOWN_KEYS

    def __init__(self, evidence: Evidence, unknown: UnknownKeys) -> None:
        super().__init__(evidence, Level.ERROR)
        self.unknown = unknown
        module, subject = unknown.module, unknown.subject
        self.target = (
            Target(module, subject)
            if isinstance(subject, Resource)
            else Target(module.child(subject))
        )
        self.node: Node = _node(module.path, subject)

    @property
    def kin(self) -> Hashable:
        return self.code, self.node

    @property
    def addresses(self) -> Iterable[object]:
        return [self.target]

    @cached_property
    def _ancestry(self) -> dict[Origin, frozenset[Origin]]:
        return ancestry(self.evidence, self.unknown.origins)

    @property
    def roots(self) -> list[Change]:
        """The changes after which the keys are known. None, if no apply would make them so."""
        roots = [
            change_of(self.evidence, o) for o, further in self._ancestry.items() if not further
        ]
        return [root for root in roots if root] if all(roots) else []

    def awaited(self) -> Iterable[Change]:
        return with_what_reads_wait_for(self.evidence, self.roots)

    def explain(self, group: Sequence[Self]) -> Hazard:
        evidence, unknown = self.evidence, self.unknown
        inside = evidence.configuration.modules[unknown.module.path]
        subject = unknown.subject
        block = inside.calls[subject] if isinstance(subject, str) else inside.resources[subject]
        assert block.repetition is not None
        argument, place = block.repetition.argument, block.repetition.expression.range
        summary = (
            f"{self.reference} cannot plan {self.node}: its {argument} is known only after apply."
        )
        causes = [
            *unknown_causes(evidence, unknown.origins),
            Cause(f"the {argument} of {self.node} depends on that", place),
        ]
        lost = next((o for o in self._ancestry if o.kind is OriginKind.CONVERSION), None)
        cure, changes = self._cure(argument, lost)
        if lost and isinstance(lost.subject, NamedValue):
            source = evidence.own_source(lost.subject.module, lost.source)
        else:
            source = evidence.own_source(unknown.module.path, place)
        return self.hazard(group, summary, causes, cure, source=source, edits=changes)

    def _cure(self, argument: str, lost: Origin | None) -> tuple[str, list[Edit]]:
        evidence = self.evidence
        if lost and lost.source and isinstance(variable := lost.subject, NamedValue):
            if not evidence.configuration.is_own(variable.module):
                return f"In the call, give {variable} a list of known length, made with `for`.", []
            changes = edits.list_to_set(lost.source)
            by_fix = " (`ordino fix` does)" if changes else ""
            return f"Declare {variable} as a set, not a list{by_fix}.", changes
        if argument == "for_each":
            return "Give for_each a map with fixed keys. Its values may be unknown.", []
        return f"Base {argument} on a variable or a literal, not on the unknown value.", []


def _node(module: tuple[str, ...], subject: Resource | str) -> Node:
    if isinstance(subject, Resource):
        return BlockAddress(module, subject)
    return ModuleStart((*module, subject))


def find_unknown_keys(evidence: Evidence) -> list[KeysUnknown]:
    return [KeysUnknown(evidence, each) for each in evidence.plan.unknown_keys]
