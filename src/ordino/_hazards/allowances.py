"""Hazards that the user has chosen to live with."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ordino._addresses import Target, parse_instance, parse_target
from ordino._diagnostics import did_you_mean, error
from ordino._hazards.model import Code, Hazard, Level, Review

ALL = "all"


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

    def covers(self, code: Code, occurrence: Iterable[str]) -> bool:
        """Naming either party to a hazard allows it."""
        target = self.target
        return self.code in (None, code) and (
            target is None or any(target.contains(parse_instance(at)) for at in occurrence)
        )


def with_allowances(review: Review, allowances: Sequence[Allowance]) -> Review:
    def judged(hazard: Hazard) -> Hazard:
        # No allowance makes a plan that cannot be made.
        if hazard.allowed or hazard.code.stops_planning or hazard.severity is Level.NOTE:
            return hazard
        reasons = [
            next((each.reason for each in allowances if each.covers(hazard.code, occurrence)), None)
            for occurrence in hazard.occurrences
        ]
        return replace(hazard, allowed=reasons[0]) if all(reasons) else hazard

    return replace(review, hazards=tuple(map(judged, review.hazards))) if allowances else review
