"""The reason for a wait, which may lead through several locals, outputs or unchanged resources."""

from msgspec import Struct

from ordino.base.diagnostics import Range
from ordino.engine.order.steps import Rule

_LONGEST = 5
_TO_A_RESOURCE = (Rule.REFERENCE, Rule.DEPENDS_ON, Rule.BLOCK_WIDE, Rule.LITERAL_KEY)


class Hop(Struct, frozen=True, eq=False):
    """One link of a reason, in the wording for each place that it can take in a sentence."""

    rule: Rule
    alone: str
    source: Range | None = None
    opening: str | None = None
    sequel: str | None = None


Why = tuple[Hop, ...]
"""From the side that waits. Empty for a step's mere membership of a group."""

_GAP = Hop(Rule.CONDUIT, "and so on to something")


def chained(outer: Why, inner: Why) -> Why:
    hops = outer + inner
    return hops if len(hops) <= _LONGEST else (*hops[:2], _GAP, *hops[-2:])


def told(why: Why, *, by_a_step: bool) -> tuple[Rule, str, Range | None]:
    """A step's own reason can say "it"; one that leads into a join must name who waits."""
    if not why:
        alone = "it is one of the steps that wait here" if by_a_step else "they are awaited as one"
        return Rule.JOIN, alone, None
    first, *rest = why
    opening = first.opening if by_a_step and first.opening else first.alone
    sentence = ", ".join([opening, *(hop.sequel or hop.alone for hop in rest)])
    rule = Rule.THROUGH_UNCHANGED if rest and first.rule in _TO_A_RESOURCE else first.rule
    return rule, sentence, next((hop.source for hop in why if hop.source), None)
