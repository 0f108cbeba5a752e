"""Ordino's time beside its floor: Python's start, and the provider's calls alone."""

import hashlib
import mmap
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import workloads
from timing import COMMANDS, initialized, seconds, written
from waits import cold_seconds

LIBRARIES = "import asyncio, click, hpack, msgspec, google.protobuf.descriptor_pool"


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _python_start() -> float:
    command = [sys.executable, "-c", LIBRARIES]
    return min(_timed(lambda: subprocess.run(command, check=True)) for _ in range(3))


def floor_of(folder: Path, *arguments: str, **variables: str) -> float:
    script = [sys.executable, Path(__file__).with_name("provider_floor.py"), *arguments]
    ran = subprocess.run(
        script, cwd=folder, env=os.environ | variables, check=True, capture_output=True
    )
    return float(ran.stderr) + _python_start()


def report_floor(label: str, ours: float, floor: float) -> None:
    line = f"{label:20} ordino {ours:6.2f} s   floor {floor:6.2f} s   {ours / floor:4.2f} times it"
    print(line, flush=True)


def lifetime(name: str, files: workloads.Files, rounds: int) -> None:
    ours: dict[str, list[float]] = {command: [] for command in COMMANDS}
    floors: dict[str, list[float]] = {command: [] for command in COMMANDS}
    for _ in range(rounds):
        with initialized("ordino", files) as one, initialized("ordino", files) as other:
            for command, arguments in COMMANDS.items():
                ours[command].append(seconds("ordino", one, *arguments))
                floors[command].append(floor_of(other, *arguments))
    for command in COMMANDS:
        report_floor(f"{name} {command}", min(ours[command]), min(floors[command]))


def cold(rounds: int) -> None:
    """No provider may run before its package is hashed, so the two times add up."""
    ours, floors = [], []
    for _ in range(rounds):
        with written(workloads.roles(10)) as folder:
            ours.append(cold_seconds("ordino", folder))
            (package,) = folder.glob(".terraform/providers/*/hashicorp/aws/*/*")
            with next(package.glob("terraform-provider-*")).open("rb") as file:
                binary = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
            with binary:
                initializing = _python_start() + _timed(partial(hashlib.sha256, binary))
            floors.append(initializing + floor_of(folder, "plan", ORDINO_NO_CACHE="1"))
    report_floor("cold", min(ours), min(floors))
