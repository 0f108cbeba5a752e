"""The one judgement of some plans that every report words, and that `check` exits with."""

from collections import Counter
from collections.abc import Sequence
from enum import IntEnum, StrEnum

from msgspec import Struct

from ordino.base.addresses import Instance
from ordino.engine.estate import unlinked_states
from ordino.hazards.hazard import Hazard, Level, Review, Status
from ordino.hazards.stories import stories_of


class ExitCode(IntEnum):
    CLEAN = 0
    NOT_CHECKED = 1
    HAZARDOUS = 2


class FailOn(StrEnum):
    """The least that fails a check. What is allowed never does."""

    ERROR = "error"
    WARNING = "warning"
    REPAIRED = "repaired"
    """For those who apply with a tool that makes no repair."""

    def is_met_by(self, hazard: Hazard) -> bool:
        if self is FailOn.REPAIRED:
            return hazard.severity is not Level.NOTE and hazard.allowed is None
        return hazard.is_open_at(Level(self))


class Verdict(Struct, frozen=True, kw_only=True):
    hazards: Counter[Status]
    """A story counts once, as it is told once."""
    unread: int
    """Plans of which there is no review at all."""
    failed: int
    """Plans that their tool could not finish."""
    changed_objects: int
    without_facts: int
    unjudged_types: tuple[str, ...]
    unjudged_states: tuple[Instance, ...]
    """The remote states that belong to no root in view."""
    exit_code: ExitCode

    @property
    def level(self) -> Level | None:
        """The gravest thing left open, where a plan that was not checked counts as an error."""
        if self.unread or self.failed or self.hazards[Status.ERROR]:
            return Level.ERROR
        return Level.WARNING if self.hazards[Status.WARNING] else None


def judge(plans: Sequence[Review | None], fail_on: FailOn = FailOn.ERROR) -> Verdict:
    """None stands for a plan that could not be read.

    A plan that fails on unknown keys or a cycle has been checked: that hazard is the finding.
    """
    reviews = [review for review in plans if review]
    hazards = [hazard for review in reviews for hazard in review.hazards]
    failed = [review for review in reviews if review.plan.errored]
    if len(reviews) < len(plans) or not all(review.explains_its_failure for review in failed):
        exit_code = ExitCode.NOT_CHECKED
    elif any(map(fail_on.is_met_by, hazards)):
        exit_code = ExitCode.HAZARDOUS
    else:
        exit_code = ExitCode.CLEAN
    return Verdict(
        hazards=Counter(story.status for each in reviews for story in stories_of(each.hazards)),
        unread=len(plans) - len(reviews),
        failed=len(failed),
        changed_objects=sum(review.changed_objects for review in reviews),
        without_facts=sum(review.without_facts for review in reviews),
        unjudged_types=tuple(sorted({name for each in reviews for name in each.unjudged_types})),
        unjudged_states=tuple(
            at for r in reviews if r.plan.parts for at in unlinked_states(r.plan)
        ),
        exit_code=exit_code,
    )
