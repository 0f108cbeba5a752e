"""Runs Ordino, OpenTofu and Terraform in scratch folders, and times them."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from support import tools

COMMANDS = {
    "plan": ["plan"],
    "apply": ["apply", "-auto-approve"],
    "no-op plan": ["plan", "-detailed-exitcode"],
    "destroy": ["destroy", "-auto-approve"],
}


def _start(engine: str, folder: Path, *arguments: str, **variables: str) -> subprocess.Popen[bytes]:
    ours = Path(sys.executable).with_name(engine)
    program = ours if engine == "ordino" else tools.installed(f"env/bin/{engine}")
    return subprocess.Popen(
        [program, *arguments], cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL
    )


def seconds(engine: str, folder: Path, *arguments: str, **variables: str) -> float:
    start = time.perf_counter()
    if status := _start(engine, folder, *arguments, **variables).wait():
        sys.exit(f"{engine} {' '.join(arguments)} exited with {status}")
    return time.perf_counter() - start


def footprint(folder: Path, *arguments: str) -> tuple[float, float, float]:
    """Ordino's seconds, its own peak megabytes, and those of its largest provider. Linux only."""
    start, process = time.perf_counter(), _start("ordino", folder, *arguments)
    peaks = {process.pid: 0.0}
    while process.poll() is None:
        with suppress(OSError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
            for pid in (process.pid, *map(int, children.split())):
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
                    peaks[pid] = int(found[1]) / 1024
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"ordino {' '.join(arguments)} exited with {process.returncode}")
    return time.perf_counter() - start, peaks.pop(process.pid), max(peaks.values(), default=0)


def init() -> list[str]:
    mirrors = tools.mirror(), tools.TOOLS / "cloudinit/plugins"
    return ["init", *(f"-plugin-dir={mirror}" for mirror in mirrors if mirror.exists())]


@contextmanager
def written(files: Mapping[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        for file, text in files.items():
            Path(name, file).parent.mkdir(parents=True, exist_ok=True)
            Path(name, file).write_text(text)
        yield Path(name)


@contextmanager
def initialized(engine: str, files: Mapping[str, str]) -> Iterator[Path]:
    with written(files) as folder:
        seconds(engine, folder, *init())
        yield folder


def report(label: str, times: Mapping[str, float]) -> None:
    ours = times["ordino"]
    others = (f"{n} {t:6.2f} s ({t / ours:4.1f}x)" for n, t in times.items() if n != "ordino")
    print(f"{label:20} ordino {ours:6.2f} s", *others, sep="   ", flush=True)


def race(label: str, engines: list[str], rounds: int, timed: Callable[[str], float]) -> None:
    """The engines take turns, and each one's best time counts."""
    runs = [[timed(engine) for engine in engines] for _ in range(rounds)]
    report(label, dict(zip(engines, map(min, zip(*runs, strict=True)), strict=True)))
