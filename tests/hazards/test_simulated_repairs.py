"""Single triggers and repairs, and crowds of them, against the simulated remote."""

import pytest
from hazards.simulated import crowds
from hazards.simulated.crowds import resource
from hazards.simulated.remote import Harm
from hazards.simulated.world import KnownFacts, World

from ordino.hazards import Code, Level
from ordino.hazards.evidence.plan_index import Evidence


def play(before, after, facts=None):
    """The review, and the harms of its order with each step in turn held back."""
    world = World().after(before)
    review = world.review(world.plan(after), facts)
    steps = range(len(review.order.steps))
    ends = (world.apply(review.plan, review.order, late.__eq__) for late in steps)
    return review, {harm for end in ends for harm in end.harms}


def verdicts(review, code):
    return [hazard.repaired for hazard in review.hazards if hazard.code is code]


def test_a_shared_name_holds_nothing():
    def text(name):
        companion = resource("plain", "b", f'name = "{name}"', "depends_on = [sim_guarded.a]")
        return resource("guarded", "a", f'name = "{name}"') + companion

    evidence = Evidence(World().after(text("old")).plan(text("new")), KnownFacts())
    assert len(evidence.destroys) == 2
    assert list(evidence.holdings(evidence.destroys)) == []


def test_an_id_is_let_go_although_the_name_stays():
    def text(image):
        uses = "uses = [sim_guarded.a.name, sim_guarded.a.id]"
        return resource("guarded", "a", 'name = "a"', image) + resource("plain", "b", uses)

    review, harms = play(text(""), text('image = "new"'))
    assert (verdicts(review, Code.DESTROY_IN_USE), harms) == ([True], set())


def test_a_holder_that_lets_go_for_good_needs_no_overlap():
    before = resource("strict", "a", 'name = "a"')
    before += resource("plain", "b", "uses = [sim_strict.a.id]")
    after = resource("strict", "a", 'name = "a"', 'image = "new"') + resource("plain", "b")
    review, harms = play(before, after)
    assert (verdicts(review, Code.DESTROY_IN_USE), harms) == ([True], set())


def test_no_order_helps_a_holder_that_needs_the_namesake():
    def text(image):
        holder = resource("plain", "b", "uses = [sim_strict.a.id]")
        return resource("strict", "a", 'name = "a"', image) + holder

    review, harms = play(text(""), text('image = "new"'))
    assert (verdicts(review, Code.DESTROY_IN_USE), harms) == ([False], {Harm("in use", "a")})
    assert review.order == review.reference_order


def test_a_holder_is_awaited_across_a_move():
    before = resource("guarded", "a", 'name = "a"')
    before += resource("plain", "b", "uses = [sim_guarded.a.id]")
    after = resource("guarded", "z", 'name = "a"', 'image = "new"') + resource("plain", "b")
    review, harms = play(before, after + "moved {\n from = sim_guarded.a\n to = sim_guarded.z\n}")
    assert (verdicts(review, Code.DESTROY_IN_USE), harms) == ([True], set())


def test_a_repair_keeps_a_wait_that_clears_a_name_by_chance():
    """The create of `c` waits for the holder, and only so for the destroy that frees its name."""
    before = resource("unique", "a", 'name = "n"')
    before += resource("plain", "b", "uses = [sim_unique.a.id]")
    after = resource("plain", "b")
    after += resource("unique", "c", 'name = "n"', 'image = "new"', "depends_on = [sim_plain.b]")
    review, harms = play(before, after, KnownFacts(()))
    assert harms == set()
    assert [hazard.code for hazard in review.hazards] == [Code.DESTROY_IN_USE]


def test_a_rival_is_found_among_any_number_of_successors():
    def text(label, names):
        held = resource("strict", label, "count = 250", f"name = {names}", f'image = "{label}"')
        return held + resource("plain", "holder", f"uses = [sim_strict.{label}[0].id]")

    world = World().after(text("old", '"old${count.index}"'))
    late = 'count.index == 249 ? sim_plain.seed.id : "new${count.index}"'
    review = world.review(world.plan(text("new", late) + resource("plain", "seed")))
    assert verdicts(review, Code.DESTROY_IN_USE) == [False]


@pytest.mark.parametrize("has_provisioner", [False, True])
def test_a_move_does_not_skip_the_provisioner_of_a_removed_block(has_provisioner):
    farewell = 'provisioner "local-exec" {\n when = destroy\n command = "true"\n}' * has_provisioner
    removed = f"removed {{\n from = sim_upsert.a\n lifecycle {{ destroy = true }}\n{farewell}\n}}\n"
    world = World().after(resource("upsert", "a", 'name = "n"'))
    review = world.review(world.plan(resource("upsert", "b", 'name = "n"') + removed))
    assert verdicts(review, Code.SAME_OBJECT_REMOVED) == [True]
    steps = ["destroy sim_upsert.a", "create sim_upsert.b"] if has_provisioner else []
    assert list(map(str, review.order.steps)) == steps


@pytest.mark.parametrize("crowd", crowds.CROWDS)
def test_a_crowd_of_hazards_is_repaired(crowd):
    size = 100
    before, after = crowd(size)
    world = World().after(before)
    review = world.review(world.plan(after))
    errors = [hazard for hazard in review.hazards if hazard.severity is Level.ERROR]
    beyond_help = size // 5 if crowd is crowds.holders_in_blocks else 0
    assert sum(len(each.occurrences) for each in errors) == size
    assert sum(len(each.occurrences) for each in errors if not each.repaired) == beyond_help
    assert len(world.apply(review.plan, review.order).harms) == beyond_help
