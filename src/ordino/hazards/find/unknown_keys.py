"""`unknown-keys`: a `count` or `for_each` that the plan cannot know.

    for_each = toset(certificate.site.domains)     while the certificate has yet to be created

Terraform stops. Our unknowns remember where they came from, so we know which changes would make the
keys known, and can apply those as a first round. Keys from `timestamp()` stay an error.
"""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from typing import Self

from ordino.base.addresses import BlockAddress, Resource, Target
from ordino.engine.changes import Change, UnknownKeys
from ordino.hazards.edits import source_edits
from ordino.hazards.evidence.likeness import attributes
from ordino.hazards.evidence.plan_index import Evidence
from ordino.hazards.evidence.unknowns import ancestry, change_of, unknown_causes
from ordino.hazards.find.deferred_read import PlannedTooEarly, with_what_reads_wait_for
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level
from ordino.language.graph import ModuleStart, NamedValue, Node
from ordino.language.values import (
    BOOL,
    NUMBER,
    STRING,
    ListType,
    Origin,
    OriginKind,
    SetType,
    Value,
)


class KeysUnknown(PlannedTooEarly):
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
    def group_key(self) -> Hashable:
        return self.code, self.node

    @property
    def addresses(self) -> Iterable[Target]:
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
        return self.hazard(group, summary, causes, (cure,), source=source, edits=changes)

    def _cure(self, argument: str, lost: Origin | None) -> tuple[str, list[Edit]]:
        evidence = self.evidence
        if lost and lost.source and isinstance(variable := lost.subject, NamedValue):
            if not evidence.configuration.is_own(variable.module):
                return f"In the call, give {variable} a list of known length, made with `for`.", []
            if not self._has_no_order(variable):
                return (
                    f"In the call, give {variable} a list of known length, made with `for`. As a "
                    "set it would lose the order that another call, or its default, gives it.",
                    [],
                )
            changes = source_edits.list_to_set(lost.source)
            by_fix = " (`ordino fix` does)" if changes else ""
            return f"Declare {variable} as a set, not a list{by_fix}.", changes
        if argument == "for_each":
            return "Give for_each a map with fixed keys. Its values may be unknown.", []
        return f"Base {argument} on a variable or a literal, not on the unknown value.", []

    def _has_no_order(self, variable: NamedValue) -> bool:
        """Whether every call of its module gives it a set, or nothing that could be reordered."""
        evidence, modules = self.evidence, self.evidence.configuration.modules
        inside = modules[variable.module]
        declared = inside.variables[variable.name]
        is_outermost = declared.type is not None and isinstance(declared.type.type, ListType)
        paths = (
            path for path, each in modules.items() if path and each.directory == inside.directory
        )
        given = [value for path in paths for value in evidence.replay.given(path, variable.name)]
        return all(
            value is not None and _is_unordered(value, deep=not is_outermost)
            for value in (*given, *filter(None, [declared.default]))
        )


def _is_unordered(value: Value, *, deep: bool) -> bool:
    if not value.is_known:
        return isinstance(value.type, SetType) or value.type in (STRING, NUMBER, BOOL)
    if isinstance(value.data, tuple):
        parts: Iterable[Value] = value.elements
        if len(value.elements) > 1 and not isinstance(value.type, SetType):
            return False
    else:
        parts = attributes(value).values()
    return not deep or all(_is_unordered(part, deep=True) for part in parts)


def _node(module: tuple[str, ...], subject: Resource | str) -> Node:
    if isinstance(subject, Resource):
        return BlockAddress(module, subject)
    return ModuleStart((*module, subject))


def find_unknown_keys(evidence: Evidence) -> list[KeysUnknown]:
    return [KeysUnknown(evidence, each) for each in evidence.plan.unknown_keys]
