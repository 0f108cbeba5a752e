"""Long lists of dependencies are shared between their users. That must change no wait."""

import random

import pytest
from engine.order.test_rules import CALL, INNER, files, given, name, order_of
from hazards.simulated.world import World

from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.engine.order import StepAction, shared_lists
from ordino.engine.order.network import Network


def all_waits(order):
    if order.is_cyclic:
        return "cycle"
    earlier = []
    for edges in order.waits:
        earlier.append({each for edge in edges for each in {edge.before, *earlier[edge.before]}})
    names = [step.action is not StepAction.JOIN and name(step) for step in order.steps]
    return {(names[a], names[b]) for b, each in enumerate(earlier) for a in each} - {
        pair for one in names for pair in ((False, one), (one, False))
    }


def tangle(chance, prefix, *, may_alias):
    """Blocks before and after an edit."""
    before, after = [], []
    for n in range(9):
        needs = [
            f"@{prefix}{m}" for m in range(n) if chance.random() < (0.8 if m == n - 1 else 0.2)
        ]
        own = chance.choice(["", "", "", "count = 2", "flag", "provider = sim.inner" * may_alias])
        before.append(f"{prefix}{n}: {own}; depends_on = [{', '.join(needs)}]")
        edit = chance.choice(["", "new", "new", 'note = "x"'])
        after.append(f"{before[-1]}; {edit}")
    return before, after[: chance.choice([5, 9, 9])]


@pytest.mark.parametrize("seed", range(60))
def test_sharing_changes_no_wait(seed, monkeypatch):
    chance = random.Random(seed)
    root, module = tangle(chance, "r", may_alias=True), tangle(chance, "i", may_alias=False)
    rest = "a:", INNER, CALL % f"count = 2\ndepends_on = [@r{chance.randrange(5)}]"
    world = World(chance.choice([OPENTOFU, TERRAFORM]))
    world = world.after(files(*root[0], *rest, module=module[0]))
    plan = world.plan(files(*root[1], *rest, module=module[1]))
    plain = world.review(plan, runs_safe_order=False).order
    monkeypatch.setattr(shared_lists, "SHORT", chance.choice([0, 1, 2]))
    monkeypatch.setattr(shared_lists, "_FEW_USERS", chance.choice([0, 1]))
    shared = world.review(plan, runs_safe_order=False).order
    assert all_waits(shared) == all_waits(plain)
    assert len(shared.dropped) == len(plain.dropped)


@pytest.fixture
def added(monkeypatch):
    """The waits that are put into any network, before it is simplified."""
    found, add = [], Network.add
    monkeypatch.setattr(Network, "add", lambda *each: (found.append(each), add(*each)))
    return found


@pytest.mark.parametrize("flag", ["", "flag"])
def test_a_replaced_chain_takes_a_few_waits_for_each_link(added, flag):
    def chain(edit):
        return [
            f"r{n}: {edit}; {flag}" + f"; depends_on = [@r{n - 1}]" * bool(n) for n in range(200)
        ]

    world = given(*chain(""))
    added.clear()
    order = order_of(world, *chain("new"))
    assert len(added) < 200 * 30
    assert (len(order.steps), len(order.edges)) == (400, 399)
    assert not any("blocks that change" in edge.reason for edge in order.edges)


def test_two_large_modules_are_destroyed_through_one_join():
    calls = CALL % "", CALL.replace('"m"', '"n"') % "depends_on = [module.m]"
    order = order_of(given(*calls, module=[f"r{n}:" for n in range(100)]), "")
    assert (len(order.steps), len(order.edges)) == (201, 200)
    assert "module.n.sim_plain.r0 depends on 100 blocks that change" in order.edges[0].reason
