"""The order of a recorded plan is the one that its own tool runs."""

import json
import re
from collections import defaultdict
from pathlib import Path

import pytest

from ordino.base.digraph import reach
from ordino.engine.changes import PlanMode
from ordino.engine.order import StepAction, order_changes
from ordino.language.graph import Graph

PLANS = Path(__file__).parent / "plans"
FINISHED = sorted(
    f"{f.parent.name}/{f.stem}" for f in PLANS.glob("*/*.tfplan") if f.stem != "failed"
)


def closure(edges, labels):
    following = defaultdict(list)
    for before, after in edges:
        following[before].append(after)
    return {
        (label, labels[later])
        for node, label in labels.items()
        for later in reach([node], following.__getitem__)
        if later != node and later in labels
    }


def our_order(plan):
    destroying = plan.options.mode is PlanMode.DESTROY
    order = order_changes(
        Graph(plan.configuration), plan.changes, plan.prior_state.objects, destroying=destroying
    )
    suffixes = {StepAction.DESTROY: " (destroy)", StepAction.FORGET: " (forget)"}
    labels = {
        index: f"{step.change.address}{suffixes.get(step.action, '')}"
        for index, step in enumerate(order.steps)
        if step.action is not StepAction.JOIN
    }
    return closure([(edge.before, edge.after) for edge in order.edges], labels), {*labels.values()}


def their_order(recorded, steps):
    lines = recorded.stem.with_suffix(".edges").read_text().splitlines()
    edges = [[json.loads(node) for node in line.split(" -> ")][::-1] for line in lines]
    names = {
        node: re.sub(r" deposed \w+", "", node.removeprefix("[root] "))
        for edge in edges
        for node in edge
    }
    return closure(edges, {node: name for node, name in names.items() if name in steps})


@pytest.mark.parametrize("name", FINISHED)
def test_the_order_is_that_of_the_tools_own_graph(recording, name):
    recorded = recording(name)
    ours, steps = our_order(recorded.read().plan)
    assert steps
    assert ours == their_order(recorded, steps)


# The JSON does not show that a plan skipped the refresh, and so kept a stale flag.
@pytest.mark.parametrize("name", [name for name in FINISHED if "stale-flag" not in name])
def test_the_json_gives_the_same_order(recording, name):
    recorded = recording(name)
    assert our_order(recorded.read_json().plan) == our_order(recorded.read().plan)
