#!/usr/bin/env python3
"""Measures the processor time of a review, for simulated plans with very many hazards."""

import argparse
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from hazards.simulated.crowds import CROWDS
from hazards.simulated.world import World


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 5000])
    scale(parser.parse_args().sizes)
