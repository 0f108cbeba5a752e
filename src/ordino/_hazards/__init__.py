"""Pure: finds the orders that go wrong, with their evidence, their repair and their cure.

`evidence`, `claims`, `twins` and `unknowns` establish facts about a plan. Each hazard has a file
that finds it, offers remedies and explains it. `solver` tries the remedies, `rounds` splits a
plan, and `reviewing` puts it all together.
"""

from ordino._hazards.aftermath import Aftermath, Holders, aftermath
from ordino._hazards.allowances import Allowance, with_allowances
from ordino._hazards.edits import edited_files
from ordino._hazards.facts import Facts
from ordino._hazards.model import Cause, Code, Edit, Hazard, Level, Review
from ordino._hazards.reviewing import Reviewer, Rounds
from ordino._hazards.why import Answer, why, why_between

__all__ = [
    "Aftermath",
    "Allowance",
    "Answer",
    "Cause",
    "Code",
    "Edit",
    "Facts",
    "Hazard",
    "Holders",
    "Level",
    "Review",
    "Reviewer",
    "Rounds",
    "aftermath",
    "edited_files",
    "why",
    "why_between",
    "with_allowances",
]
