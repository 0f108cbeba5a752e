"""One name under two provider configurations, or two instances of one, is not known to clash."""

import json

import pytest
from hazards.simulated.crowds import resource
from hazards.simulated.world import KnownFacts, World

from ordino.base.addresses import parse_target
from ordino.hazards import Code, Status, advice_text
from ordino.hazards.evidence.plan_index import Evidence

SITES = 'provider "sim" {\n  alias = "at"\n  for_each = toset(["a", "b"])\n}\n'
OTHER = 'provider "sim" { alias = "other" }\n'


def at_sites(*sites, kind="store", label="s"):
    each = f"for_each = toset({json.dumps(sites)})"
    lines = each, "provider = sim.at[each.key]", 'name = "shop"', "note = each.key"
    return {"main.tf": SITES + resource(kind, label, *lines)}


def modules_at_sites(*sites):
    call = f"""module "m" {{
      source    = "./m"
      for_each  = toset({json.dumps(sites)})
      providers = {{ sim = sim.at[each.key] }}
    }}"""
    return {"main.tf": SITES + call, "m/main.tf": resource("store", "s", 'name = "shop"')}


def reviewed(before, after):
    world = World().after(before)
    return world, world.review(world.plan(after))


@pytest.mark.parametrize("written", [at_sites, modules_at_sites])
@pytest.mark.parametrize("sites", [("a", "b"), ("b",)], ids=["added", "exchanged"])
def test_the_instances_of_a_provider_are_different_servers(written, sites):
    _, review = reviewed(written("a"), written(*sites))
    assert review.hazards == ()
    assert not any(change.previous_address for change in review.plan.changes)


def test_a_rename_within_one_instance_is_kept_beside_a_namesake_in_another():
    _, review = reviewed(at_sites("a"), at_sites("a", "b", label="t"))
    moves = {str(c.address): c.previous_address for c in review.plan.changes}
    assert str(moves['sim_store.t["a"]']) == 'sim_store.s["a"]'
    assert moves['sim_store.t["b"]'] is None
    assert {hazard.status for hazard in review.hazards} == {Status.REPAIRED}


def test_names_that_swap_between_instances_are_no_shifted_list():
    def text(*names):
        lines = "count = 2", 'provider = sim.at[["a", "b"][count.index]]'
        return SITES + resource("person", "p", *lines, f"name = {json.dumps(names)}[count.index]")

    assert reviewed(text("ann", "bob"), text("bob", "ann"))[1].hazards == ()


@pytest.mark.parametrize("facts", [KnownFacts(), KnownFacts(())], ids=["facts", "no facts"])
def test_a_child_lives_in_the_parent_of_its_own_instance(facts):
    def text(*sites):
        each = f"for_each = toset({json.dumps(sites)})", "provider = sim.at[each.key]"
        inside = 'name = "c"', "parents = [sim_named.p[each.key].name]"
        return (
            SITES
            + resource("named", "p", *each, 'name = "p"')
            + resource("extension", "c", *each, *inside)
        )

    world = World().after(text("a", "b"))
    plan = world.plan(text("b"))
    found = Evidence(plan, facts).holdings(plan.changes)
    assert [(holder.address.key, held.address.key) for holder, _, held in found] == [("a", "a")]
    assert world.review(plan, facts).hazards == ()


def test_an_object_that_a_target_leaves_out_goes_by_its_stored_instance():
    world = World().after(at_sites("a")["main.tf"] + resource("store", "x", 'name = "x"'))
    plan = world.plan(SITES, targets=(parse_target("sim_store.x"),))
    evidence = Evidence(plan, KnownFacts())
    found = {
        str(at): evidence.provider_instance(evidence.as_unchanged(at)) for at in evidence.stored
    }
    assert found == {'sim_store.s["a"]': "a", "sim_store.x": None}


def store(label, *lines, kind="store", name="shop"):
    holder = resource("plain", f"{label}_user", f"uses = [sim_{kind}.{label}.id]", *lines)
    return OTHER + resource(kind, label, f'name = "{name}"', *lines) + holder


def test_data_survives_a_rename_to_another_alias_of_the_same_server():
    world, review = reviewed(store("old"), store("new", "provider = sim.other"))
    (hazard,) = review.hazards
    assert (hazard.code, hazard.status) == (Code.RENAME_WITHOUT_MOVED, Status.REPAIRED)
    assert "from = sim_store.old" in advice_text(hazard.cure)
    assert not hazard.edits, "Only the user knows whether it is one server."
    for late in range(len(review.order.steps)):
        end = world.apply(review.plan, review.order, late.__eq__, refuses=True)
        assert end.objects == world.objects


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (store("old"), store("new", "provider = sim.other", name="store")),
        (store("old", kind="named"), store("new", "provider = sim.other", kind="named")),
    ],
    ids=["another name", "no data"],
)
def test_a_move_to_another_alias_is_otherwise_no_hazard(before, after):
    assert reviewed(before, after)[1].hazards == ()


def in_module(name, endpoint_of_b):
    calls = 'module "a" { source = "./a" }\nmodule "b" { source = "./b" }\n'
    files = {
        "main.tf": calls,
        "a/provider.tf": 'provider "sim" { endpoint = "one" }',
        "b/provider.tf": f'provider "sim" {{ endpoint = {endpoint_of_b} }}',
    }
    objects = resource("store", "s", 'name = "shop"') + resource("named", "n", 'name = "readers"')
    return files | {f"{name}/objects.tf": objects}


@pytest.mark.parametrize("endpoint", ['"two"', "uuid()"], ids=["other", "unknown"])
def test_no_entry_moves_to_a_module_whose_own_provider_may_be_another_server(endpoint):
    _, review = reviewed(in_module("a", '"one"'), in_module("b", endpoint))
    assert not any(change.previous_address for change in review.plan.changes)
    (hazard,) = review.hazards
    assert "through another provider configuration" in hazard.summary
    assert not hazard.edits


def test_entries_move_between_modules_whose_own_providers_have_the_same_settings():
    _, review = reviewed(in_module("a", '"one"'), in_module("b", 'lower("ONE")'))
    assert {str(c.address): str(c.previous_address) for c in review.plan.changes} == {
        "module.b.sim_named.n": "module.a.sim_named.n",
        "module.b.sim_store.s": "module.a.sim_store.s",
    }
