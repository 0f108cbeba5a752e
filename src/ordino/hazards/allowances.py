"""Hazards that the user has chosen to live with.

One report may stand for many instances, and is allowed only if each of them is. Otherwise a flag
for one scratch database would let the others go with it.
"""

import shlex
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino.base.addresses import Instance, Target, parse_target
from ordino.base.diagnostics import did_you_mean, error
from ordino.base.estate_addresses import in_root, root_of
from ordino.hazards.hazard import Code, Hazard, Level, Review

ALL = "all"
_MOST_FLAGS = 6


class Allowance(Struct, frozen=True):
    code: Code | None
    """None for every code."""
    target: Target | None
    reason: str

    @classmethod
    def parse(cls, code: str, address: str | None, reason: str) -> "Allowance":
        known = [ALL, *Code]
        if code not in known:
            hint = did_you_mean(code, known) or f" The codes are: {', '.join(known)}."
            raise error("Unknown hazard", f'There is no hazard "{code}".{hint}')
        return cls(
            None if code == ALL else Code(code), parse_target(address) if address else None, reason
        )

    def in_root(self, root: str) -> "Allowance":
        """An address without a root means the one that has the allowance."""
        if self.target is None or root_of(self.target):
            return self
        return replace(self, target=in_root(root, self.target))

    def covers(self, code: Code, occurrence: Iterable[Target]) -> bool:
        """Naming either party to a hazard allows it."""
        target = self.target
        return self.code in (None, code) and (
            target is None or any(is_within(target, at) for at in occurrence)
        )


def allowing_flags(hazards: Iterable[Hazard]) -> list[str]:
    """Quoted for a shell. To say yes to a loss of data, a flag names the object."""
    values = (
        f"{hazard.code}:{at}" if at else hazard.code
        for hazard in hazards
        for at in (covering(hazard.addresses) if hazard.code is Code.DATA_REPLACED else [None])
    )
    return [shlex.quote(f"-allow-hazard={value}") for value in dict.fromkeys(values)]


def covering(instances: Sequence[Target]) -> list[Target]:
    """Each of a few, and for many their blocks."""
    if len(instances) <= _MOST_FLAGS:
        return list(instances)
    return list(dict.fromkeys(Target(at.module, at.resource) for at in instances))


def is_within(target: Target, named: Target) -> bool:
    """A hazard's address may be that of a block or a module, where it has no instance yet."""
    if named.resource is None:
        return target.contains_module(named.module) or named.contains_module(target.module)
    if named.key is None and (named.module, named.resource) == (target.module, target.resource):
        return True
    return target.contains(Instance(named.module, named.resource, named.key))


def with_allowances(review: Review, allowances: Sequence[Allowance]) -> Review:
    def judged(hazard: Hazard) -> Hazard:
        # No allowance makes a plan that cannot be made.
        is_final = hazard.code.stops_planning and (review.plan.errored or hazard.repaired)
        if hazard.allowed or is_final or hazard.severity is Level.NOTE:
            return hazard
        reasons = [
            next((each.reason for each in allowances if each.covers(hazard.code, occurrence)), None)
            for occurrence in hazard.occurrences
        ]
        return replace(hazard, allowed=reasons[0]) if all(reasons) else hazard

    return replace(review, hazards=tuple(map(judged, review.hazards))) if allowances else review
