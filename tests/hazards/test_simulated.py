"""What the safe order promises, on random edits against a simulated remote.

ORDINO_TEST_SEEDS=1000:3000 tries other seeds than the usual ones.
"""

import os

import pytest
from hazards.simulated.kinds import KINDS
from hazards.simulated.remote import pointers
from hazards.simulated.trials import FACTS, Story

from ordino.engine.changes import Action, Reason
from ordino.engine.order import StepAction, unordered
from ordino.hazards import Code, Level

SEEDS = range(*map(int, os.environ.get("ORDINO_TEST_SEEDS", "0:150").split(":")))
RACES = (Code.DESTROY_IN_USE, Code.EXCLUSIVE_OVERLAP, Code.SAME_OBJECT_REMOVED)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_safe_order_keeps_its_promises(seed):
    story = Story(seed)
    print(story)
    for facts in FACTS:
        print("facts:", facts, list(story.known[facts]))
        safe = story.safe(facts)
        is_acyclic_or_refused(story, safe.review)
        departs_only_for_a_hazard(story, safe.review)
        if not safe.review.plan.errored:
            respects_what_was_asked_for(story, safe.review, story.known[facts])
            does_no_worse(story, safe, knows_all=facts == "all")
            tells_the_truth(story, safe, knows_all=facts == "all")
            ends_as_configured(story, safe)
            stores_what_the_reference_would(story, safe)


def is_acyclic_or_refused(story, review):
    if review.order.is_cyclic:
        assert story.reference.review.order.is_cyclic
        assert review.plan.errored
    else:
        assert all(edge.before < edge.after for edge in review.order.edges)


def departs_only_for_a_hazard(story, review):
    reference = story.reference.review
    assert review.reference_order == reference.order
    # A way past a cycle that may lose data is planned, and then waits for the user's word.
    if not any(h.repaired or (h.repairable and h.code is Code.CYCLE) for h in review.hazards):
        assert review.order == reference.order
        assert review.plan.changes == story.plan.changes


def respects_what_was_asked_for(story, review, known):
    planned = {change.object: change for change in story.plan.changes}
    for change in review.plan.changes:
        block = story.plan.configuration.block(change.address.block)
        was = planned.get(change.object)
        kind = change.address.resource.type
        if change.action is Action.REPLACE:
            keeps_data = kind in known and KINDS[kind].holds_data and was.create_first
            if block.lifecycle.create_before_destroy or keeps_data:
                steps = (StepAction.CREATE, change.object), (StepAction.DESTROY, change.object)
                assert unordered(review.order, [steps]) == [False]
        if was and was.reason is Reason.TAINTED:
            assert change.action is Action.REPLACE


def does_no_worse(story, safe, *, knows_all):
    """Without facts, getting past a sure failure may lead to a refusal that nothing foretells."""
    reference = story.reference
    if reference.review.plan.errored or safe.harms <= reference.harms:
        return
    new = safe.harms - reference.possible_harms
    if reference.possible_harms and not knows_all:
        new = {harm for harm in new if harm.what == "lost"}
    assert not new


def tells_the_truth(story, safe, *, knows_all):
    races = [hazard for hazard in safe.review.hazards if hazard.code in RACES]
    if any(hazard.severity is Level.ERROR for hazard in races):
        assert story.reference.harms or story.reference.possible_harms
    # A failed apply can leave two entries for one object, or a holder without its dependency.
    if knows_all and not story.has_failed_before and all(hazard.repaired for hazard in races):
        assert not safe.harms


def ends_as_configured(story, safe):
    ends = [end for end in safe.ends if not end.harms]
    for end in ends:
        entries = end.entries().values()
        assert sorted(each["serial"] for each in entries) == sorted(end.objects)
        ids = {each["id"] for each in end.objects.values()}
        assert all(ids.issuperset(pointers(each)) for each in end.objects.values())
    if ends:
        assert not ends[0].plan(story.files).has_changes


def stores_what_the_reference_would(story, safe):
    """Where state entries were moved, the reference is given the same moves."""
    if safe.moved:
        review = story.world.review(safe.moved, runs_safe_order=False)
        ends = [] if review.plan.errored else [story.world.apply(review.plan, review.order)]
    else:
        ends = story.reference.ends

    def stored(end):
        return {
            str(at): (each.dependencies, each.create_before_destroy)
            for at, each in end.state.objects.items()
        }

    for end in safe.ends if ends else ():
        assert stored(end) == stored(ends[0])
