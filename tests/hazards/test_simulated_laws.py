"""The laws hold for whole applies on a simulated remote, with facts, without, and with wrong ones.

ORDINO_TEST_LAW_SEEDS=0:200 tries more seeds for each plot than the usual ones.
"""

import os
from itertools import islice

import pytest
from hazards.simulated.laws import Verdict
from hazards.simulated.plots import PLOTS
from hazards.simulated.scenes import USUAL_RACES, Scene

SEEDS = range(*map(int, os.environ.get("ORDINO_TEST_LAW_SEEDS", "0:6").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("plot", PLOTS)
def test_the_safe_order_obeys_the_laws(plot, seed, tmp_path):
    scene = Scene(plot, seed, tmp_path)
    reports = []
    for quality, facts in scene.facts.items():
        for safe in islice(scene.safe(quality), USUAL_RACES):
            if breaches := "\n".join(Verdict(scene, quality, safe).breaches()):
                reports.append(f"With {quality} facts: {facts}\n{breaches}\nsafe: {safe}")
                break
    if reports:
        pytest.fail(describe(scene, reports), pytrace=False)


def describe(scene, reports):
    endings = {(each.succeeded, str(each.remote.objects)): each for each in scene.references()}
    references = [f"reference: {each}" for each in endings.values()]
    return "\n\n".join([str(scene), *reports, *references[:3]])
