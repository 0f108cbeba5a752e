"""Judges an order: what goes wrong in it, how Ordino avoids that, and what the user can do.

Nothing here calls a provider. `reviewer` is the way in. Three words are kept apart:

    a hazard   is a way in which a valid plan goes wrong
    a repair   is what the safe order does about it, with no edit
    a cure     is what the user can do about it, so that it is gone with any engine

    evidence/   what is known about a plan: facts, claims, who holds what
    find/       a file for each hazard, with its repairs and its cure
    repair/     from those repairs to the plan and the order that run
    edits/      the cures that are changes to the source
    explain/    `ordino why`, and the account of a failed apply
    laws        what no repair and no cure may do
    stories     which hazards come from one edit
    verdict     the one judgement that all reports share
"""

from ordino.hazards.advice import Advice, Command, Snippet, advice_text
from ordino.hazards.allowances import Allowance, allowing_flags, is_within, with_allowances
from ordino.hazards.collateral import (
    Destroyed,
    History,
    attached,
    exposed,
    is_damaged,
    lost_children,
    outdated,
)
from ordino.hazards.edits.source_edits import edited_files
from ordino.hazards.evidence.facts import Facts, Knowledge
from ordino.hazards.evidence.facts_format import FORMAT_VERSION as FACTS_FORMAT_VERSION
from ordino.hazards.evidence.facts_format import as_written
from ordino.hazards.evidence.plan_index import argument_names
from ordino.hazards.explain.answer import Answer
from ordino.hazards.explain.answers import answers_about, answers_between
from ordino.hazards.explain.failed_apply import FailedApply, Holders, describe_failure
from ordino.hazards.hazard import Cause, Code, Edit, Hazard, Level, Review, Status
from ordino.hazards.laws import new_losses, unasked_losses
from ordino.hazards.reviewer import Reviewer
from ordino.hazards.stories import Story, stories_of
from ordino.hazards.verdict import ExitCode, FailOn, Verdict, judge
from ordino.hazards.wording import AFTER_KEEPING, KEEP_THE_TWIN, and_others, listed

__all__ = [
    "AFTER_KEEPING",
    "FACTS_FORMAT_VERSION",
    "KEEP_THE_TWIN",
    "Advice",
    "Allowance",
    "Answer",
    "Cause",
    "Code",
    "Command",
    "Destroyed",
    "Edit",
    "ExitCode",
    "Facts",
    "FailOn",
    "FailedApply",
    "Hazard",
    "History",
    "Holders",
    "Knowledge",
    "Level",
    "Review",
    "Reviewer",
    "Snippet",
    "Status",
    "Story",
    "Verdict",
    "advice_text",
    "allowing_flags",
    "and_others",
    "answers_about",
    "answers_between",
    "argument_names",
    "as_written",
    "attached",
    "describe_failure",
    "edited_files",
    "exposed",
    "is_damaged",
    "is_within",
    "judge",
    "listed",
    "lost_children",
    "new_losses",
    "outdated",
    "stories_of",
    "unasked_losses",
    "with_allowances",
]
