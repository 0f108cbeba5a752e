"""`data-replaced`, `child-lost` and `missing-dependency`: triggers, repairs and edits."""

import pytest
from hazards.simulated.crowds import resource
from hazards.simulated.kinds import KINDS
from hazards.simulated.remote import Harm
from hazards.simulated.world import KnownFacts, World

from ordino.base.addresses import parse_instance, parse_target
from ordino.hazards import Code, Status, advice_text, answers_about, edited_files

INSIDE = "parents = [sim_named.p.name]"


def parent(image, *lines, kind="named"):
    return resource(kind, "p", 'name = "p"', f'image = "{image}"', *lines)


def child(*lines, kind="extension", label="c"):
    return resource(kind, label, f'name = "{label}"', *lines)


def reviewed(before, after, facts=None, **options):
    world = World().after(before)
    return world, world.review(world.plan(after, **options), facts)


def statuses(review, code):
    return [hazard.status for hazard in review.hazards if hazard.code is code]


def harms(world, review):
    """With each step in turn held back."""
    steps = range(len(review.order.steps))
    ends = (world.apply(review.plan, review.order, late.__eq__, refuses=True) for late in steps)
    return {harm for end in ends for harm in end.harms}


def fixed(review):
    texts = edited_files(edit for hazard in review.hazards for edit in hazard.edits)
    return {file.name: text for file, text in texts.items()}


def steps(review):
    return [str(step).replace("sim_", "") for step in review.order.steps if step.change]


# data-replaced


def test_an_edit_that_replaces_data_is_an_error():
    _, review = reviewed(parent(1, kind="store"), parent(2, kind="store"))
    (hazard,) = review.hazards
    assert (hazard.code, hazard.status) == (Code.DATA_REPLACED, Status.ERROR)
    assert "the image of sim_store.p was edited" in hazard.causes[0].text
    assert advice_text(hazard.cure).endswith(" -allow-hazard=data-replaced:sim_store.p")


def test_a_replacement_that_was_asked_for_is_no_hazard():
    def text(note):
        trigger = "lifecycle { replace_triggered_by = [sim_plain.t] }"
        return resource("plain", "t", f"note = {note}") + parent(1, trigger, kind="store")

    named = reviewed(text(1), text(1), replace=(parse_instance("sim_store.p"),))[1]
    for review in (reviewed(text(1), text(2))[1], named):
        assert "destroy store.p" in steps(review)
        assert review.hazards == ()


def test_without_a_fact_no_data_is_reported():
    _, review = reviewed(parent(1, kind="store"), parent(2, kind="store"), KnownFacts(()))
    assert review.hazards == ()


@pytest.mark.parametrize(("names", "lost"), [('["b", "a"]', []), ('["b", "x"]', ["[0]"])])
def test_a_replacement_that_a_repair_spares_does_not_count(names, lost):
    def text(names):
        return resource("store", "s", "count = 2", f"name = {names}[count.index]")

    _, review = reviewed(text('["a", "b"]'), text(names))
    found = [at for h in review.hazards if h.code is Code.DATA_REPLACED for at in h.addresses]
    assert [str(at).removeprefix("sim_store.s") for at in found] == lost


# child-lost


@pytest.mark.parametrize("inside", [INSIDE, 'parents = ["p"]'])
def test_a_child_is_made_again_after_its_parent(inside):
    family = child(inside) + child("parents = [sim_extension.c.name]", kind="grant", label="g")
    world = World().after(parent(1)).after(parent(1) + family)
    review = world.review(world.plan(parent(2) + family))
    assert statuses(review, Code.CHILD_LOST) == [Status.REPAIRED] * 2
    assert steps(review) == [
        *("destroy named.p", "create named.p", "create extension.c", "create grant.g")
    ]
    assert harms(world, review) == set()
    assert world.after(parent(2) + family).harms == {Harm("lost", "c"), Harm("lost", "g")}


def test_a_child_that_is_updated_meanwhile_is_made_again_too():
    world, review = reviewed(parent(1) + child(INSIDE), parent(2) + child(INSIDE, "note = 1"))
    assert steps(review) == ["destroy named.p", "create named.p", "create extension.c"]
    assert harms(world, review) == set()


@pytest.mark.parametrize(
    "after",
    [
        child('parents = ["p"]'),
        parent(2).replace('name = "p"', 'name = "q"') + child('parents = ["p"]'),
        parent(2) + child(INSIDE, "lifecycle { prevent_destroy = true }"),
    ],
    ids=["parent removed", "parent has another name", "prevent_destroy"],
)
def test_a_child_that_cannot_be_made_again_stops_the_apply(after):
    _, review = reviewed(parent(1) + child(INSIDE), after)
    assert statuses(review, Code.CHILD_LOST) == [Status.ERROR]
    assert review.order == review.reference_order
    assert fixed(review) == {}


def test_a_child_stays_in_a_parent_that_is_kept():
    renamed = parent(1).replace('"p" {', '"q" {') + child("parents = [sim_named.q.name]")
    _, review = reviewed(parent(1) + child(INSIDE), renamed)
    assert (statuses(review, Code.CHILD_LOST), steps(review)) == ([Status.REPAIRED], [])


def test_data_in_a_child_is_lost_only_with_consent():
    inside = child(INSIDE, kind="schema")
    _, review = reviewed(parent(1) + inside, parent(2) + inside)
    assert statuses(review, Code.CHILD_LOST) == [Status.ERROR]
    assert fixed(review) == {}
    whole = parent(1) + inside
    _, asked = reviewed(whole, whole, replace=(parse_instance("sim_named.p"),))
    assert statuses(asked, Code.CHILD_LOST) == [Status.REPAIRED]


def test_a_wrong_fact_destroys_nothing_that_may_hold_data():
    facts = KnownFacts(sim_person={"links": KINDS["sim_grant"].facts["links"]})
    bystander = child(INSIDE, kind="person")
    world, review = reviewed(parent(1) + bystander, parent(2) + bystander, facts)
    assert steps(review)[-1] == "create person.c"
    end = world.apply(review.plan, review.order)
    (at,) = (at for at in world.entries() if "person" in str(at))
    assert end.entries()[at] == world.entries()[at]
    assert end.harms == set()


def test_a_child_is_left_to_the_closing_read_where_more_would_be_replaced():
    rest = child(INSIDE) + child("image = sim_extension.c.serial", kind="store", label="s")
    _, review = reviewed(parent(1) + rest, parent(2) + rest)
    assert steps(review) == ["destroy named.p", "create named.p"]
    assert "reads it again" in review.hazards[0].repair


@pytest.mark.parametrize(("claimed", "expected"), [("image", [Status.NOTE]), ("name", [])])
def test_without_a_link_a_child_that_is_named_after_its_parent_is_a_note(claimed, expected):
    facts = KnownFacts(sim_plain={"claims": [{"attributes": [claimed]}]})
    other = child("image = sim_named.p.name", kind="plain")
    _, review = reviewed(parent(1) + other, parent(2) + other, facts)
    assert statuses(review, Code.CHILD_LOST) == expected
    assert review.order == review.reference_order


def test_namesakes_in_other_modules_are_not_taken_for_the_parent():
    def files(image):
        module = 'variable "image" {}\n' + parent("${var.image}", kind="plain")
        module += child("parents = [sim_plain.p.name]", kind="grant").replace(
            '"c"\n', "path.module\n"
        )
        call = f'module "m" {{\n source = "./m"\n count = 2\n image = [1, {image}][count.index]\n}}'
        return {"main.tf": call, "m/main.tf": module}

    _, review = reviewed(files(1), files(2))
    assert [list(map(str, hazard.addresses)) for hazard in review.hazards] == [
        ["module.m[1].sim_plain.p", "module.m[1].sim_grant.c"]
    ]


TRIGGERS = {
    "single": ("", "", "sim_named.p.name", "sim_named.p.id"),
    "count": ("count = 2", "count = 2", "sim_named.p[count.index].name", "p[count.index].id"),
    "one of many": ("count = 2", "count = 2", "sim_named.p[1].name", "sim_named.p[1].id"),
    "crossed": ("count = 2", "count = 2", "sim_named.p[1 - count.index].name", None),
}


@pytest.mark.parametrize(("outer", "inner", "name", "watched"), TRIGGERS.values(), ids=TRIGGERS)
def test_a_trigger_cures_the_reference_and_ignores_updates(outer, inner, name, watched):
    def text(image):
        index = "${count.index}" if outer else ""
        blocks = resource("named", "p", outer, f'name = "p{index}"', f"image = {image}", "note = 1")
        return blocks + resource(
            "extension", "c", inner, f'name = "c{index}"', f"parents = [{name}]"
        )

    world, review = reviewed(text(1), text(2))
    if watched is None:
        assert fixed(review) == {}
        return
    cured = fixed(review)["main.tf"]
    assert f"{watched}]" in cured
    after = world.after(cured)
    assert after.harms == set()
    updated = after.review(after.plan(cured.replace("note = 1", "note = 2")))
    assert {step.split()[0] for step in steps(updated)} == {"update"}


def test_why_names_the_parent_of_a_child_that_is_gone():
    after = parent(2) + child(INSIDE)
    world, repaired = reviewed(parent(1) + child(INSIDE), after)
    harmed = world.after(after)
    for review in (repaired, harmed.review(harmed.plan(after))):
        answers, _ = answers_about(review, KnownFacts(), parse_target("sim_extension.c"))
        told = " ".join(cause.text for cause in answers[0].causes)
        assert "sim_named.p" in told
        assert "outside" not in told


# missing-dependency

START = resource("plain", "start")


def test_a_create_waits_for_what_it_names():
    world, review = reviewed(START, START + child('parents = ["p"]') + parent(1))
    assert statuses(review, Code.MISSING_DEPENDENCY) == [Status.REPAIRED]
    assert harms(world, review) == set()
    unrepaired = world.review(review.plan, runs_safe_order=False)
    assert harms(world, unrepaired) == {Harm("no parent", "c")}
    cured = world.review(world.plan(fixed(review)))
    assert (cured.hazards, harms(world, cured)) == ((), set())


QUIET = {
    "a reference": parent(1) + child(INSIDE),
    "the opposite order": parent(1, "depends_on = [sim_extension.c]") + child('parents = ["p"]'),
    "no fact": parent(1) + child('parents = ["p"]', kind="plain"),
    "another name": parent(1) + child('parents = ["q"]'),
    "a name with a slash": parent(1) + child('parents = ["p/q"]'),
    "another server": parent(1, "provider = sim.other")
    + child('parents = ["p"]')
    + 'provider "sim" { alias = "other" }\n',
}


@pytest.mark.parametrize("text", QUIET.values(), ids=QUIET)
def test_no_dependency_is_missing_with(text):
    world = World()
    assert world.review(world.plan(text)).hazards == ()


@pytest.mark.parametrize(
    ("reads", "flag", "is_edited"),
    [(False, False, True), (True, False, False), (False, True, False)],
)
def test_a_module_is_made_to_wait_unless_that_has_side_effects(reads, flag, is_edited):
    inner = child('parents = ["p"]', *["lifecycle { create_before_destroy = true }"] * flag)
    inner += 'data "sim_plain" "d" {}\n' * reads
    files = {"main.tf": parent(1) + 'module "m" { source = "./m" }\n', "m/main.tf": inner}
    world = World()
    review = world.review(world.plan(files))
    assert statuses(review, Code.MISSING_DEPENDENCY) == [Status.REPAIRED]
    assert bool(fixed(review)) is is_edited
    if is_edited:
        assert world.review(world.plan(files | fixed(review))).hazards == ()
