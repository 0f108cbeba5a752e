#!/usr/bin/env python3
"""Measures the safe order on the simulated remote of tests/hazards/simulated.

cures: how many of the random edits that fail in the order of the reference go well in the safe one
scale: the processor time of a review, for plans with very many hazards
"""

import argparse
import sys
import time
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from hazards.simulated.crowds import CROWDS
from hazards.simulated.trials import FACTS, Story
from hazards.simulated.world import World

from ordino._hazards import Level

OUTCOMES = ("cured", "stopped", "warned", "missed")


def outcome(safe) -> str:
    """`stopped` is a refusal before anything is changed, with the cause and the cure."""
    hazards = safe.review.hazards
    if safe.review.plan.errored or any(each.is_open_at(Level.ERROR) for each in hazards):
        return "stopped"
    if not safe.harms:
        return "cured"
    return "warned" if any(each.is_open_at(Level.WARNING) for each in hazards) else "missed"


def cures(seeds: int) -> None:
    failing, counts = 0, Counter()
    for story in map(Story, range(seeds)):
        goes_wrong = bool(story.reference.harms)
        failing += goes_wrong
        for facts in FACTS:
            safe = story.safe(facts)
            if goes_wrong:
                counts[facts, outcome(safe)] += 1
            else:
                counts[facts, "worse"] += bool(safe.harms and not story.reference.possible_harms)
    print(f"Seeds 0 to {seeds - 1}: the reference's order can go wrong in {failing}.\n")
    print("facts", *(f"{name:>12}" for name in OUTCOMES), "  made worse")
    for facts in FACTS:
        cells = (f"{counts[facts, o]} ({counts[facts, o] / (failing or 1):.0%})" for o in OUTCOMES)
        print(f"{facts:5}", *(f"{cell:>12}" for cell in cells), f"{counts[facts, 'worse']:>12}")


def scale(sizes: list[int]) -> None:
    for crowd in CROWDS:
        for size in sizes:
            before, after = crowd(size)
            world = World().after(before)
            plan = world.plan(after)
            started = time.process_time()
            review = world.review(plan)
            seconds = time.process_time() - started
            repaired = sum(len(each.occurrences) for each in review.hazards if each.repaired)
            print(f"{crowd.__name__:22}{size:6}{seconds:7.2f} s{repaired:6} repaired", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["cures", "scale"])
    parser.add_argument("--seeds", type=int, default=2000)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 5000])
    arguments = parser.parse_args()
    if arguments.what == "cures":
        cures(arguments.seeds)
    else:
        scale(arguments.sizes)
