"""Times Ordino beside OpenTofu and Terraform. Run scripts/test once first, for the tools.

    .venv/bin/python scripts/benchmark.py [WORKLOAD ...] [--rounds N] [--against tofu|terraform]

Each figure is a whole command's wall time, the best of the rounds. AWS is a mock on loopback.
`vpc`, `eks` and `labels` run only with --checkouts, a folder that holds terraform-aws-vpc,
terraform-aws-eks and terraform-aws-kms (of terraform-aws-modules) and terraform-null-label.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import workloads
from support import moto_server, tools

WORKLOADS = {
    "small": workloads.pairs(100),
    "aws": workloads.roles(10),
    "pairs": workloads.pairs(2_000),
    "modules": workloads.modules(2_000),
}
SHAPES = {
    workloads.pairs: 20_000,
    workloads.modules: 20_000,
    workloads.joined: 10_000,
    workloads.splat: 10_000,
    workloads.calls: 10_000,
    workloads.chain: 5_000,
}
COMMANDS = {
    "plan": ["plan"],
    "apply": ["apply", "-auto-approve"],
    "no-op plan": ["plan", "-detailed-exitcode"],
    "destroy": ["destroy", "-auto-approve"],
}


def seconds(engine: str, folder: Path, *arguments: str) -> float:
    is_ours = engine == "ordino"
    program = (
        Path(sys.executable).with_name(engine) if is_ours else tools.installed(f"env/bin/{engine}")
    )
    start = time.perf_counter()
    subprocess.run([program, *arguments], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


@contextmanager
def initialized(engine: str, files: workloads.Files) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in files.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text)
        seconds(engine, folder, "init", f"-plugin-dir={tools.mirror()}")
        yield folder


def report(label: str, ours: float, theirs: dict[str, float]) -> None:
    others = (f"{name} {each:6.2f} s ({each / ours:4.1f}x)" for name, each in theirs.items())
    print(f"{label:20} ordino {ours:6.2f} s", *others, sep="   ", flush=True)


def lifetime(name: str, other_engines: list[str], rounds: int) -> None:
    times: dict[tuple[str, str], list[float]] = {}
    for engine in ["ordino", *other_engines] * rounds:
        with initialized(engine, WORKLOADS[name]) as folder:
            for command, arguments in COMMANDS.items():
                times.setdefault((command, engine), []).append(seconds(engine, folder, *arguments))
    for command in COMMANDS:
        theirs = {engine: min(times[command, engine]) for engine in other_engines}
        report(f"{name} {command}", min(times[command, "ordino"]), theirs)


def check(other_engines: list[str], rounds: int) -> None:
    """`ordino check` against `show -json`, on each other engine's own plan of 100 AWS changes."""
    for engine in other_engines:
        with initialized(engine, workloads.roles(100)) as folder:
            seconds(engine, folder, "plan", "-out=tfplan")
            ours = min(seconds("ordino", folder, "check", "tfplan") for _ in range(rounds))
            show = min(seconds(engine, folder, "show", "-json", "tfplan") for _ in range(rounds))
            report("check", ours, {f"{engine} show -json": show})


def public_module(name: str, checkouts: Path, other_engines: list[str], rounds: int) -> None:
    """A no-op plan. All engines take turns on one state, which Ordino has written."""
    times: dict[str, list[float]] = {}
    with initialized("ordino", PUBLIC[name](checkouts)) as folder:
        seconds("ordino", folder, *COMMANDS["apply"])
        for engine in ["ordino", *other_engines] * rounds:
            seconds(engine, folder, *init())
            times.setdefault(engine, []).append(seconds(engine, folder, "plan"))
    best = {engine: min(each) for engine, each in times.items()}
    report(f"{name} no-op plan", best.pop("ordino"), best)


def growth() -> None:
    """Ordino alone and once, on each large shape and on a tenth of it."""

    def whole_life(files: workloads.Files) -> list[float]:
        with initialized("ordino", files) as folder:
            return [seconds("ordino", folder, *arguments) for arguments in COMMANDS.values()]

    def renaming(size: int) -> float:
        with initialized("ordino", workloads.separate(size, "old")) as folder:
            seconds("ordino", folder, *COMMANDS["apply"])
            (folder / "main.tf").write_text(workloads.separate(size, "new")["main.tf"])
            return seconds("ordino", folder, "plan")

    def show(label: str, small: float, large: float) -> None:
        print(f"{label:26} ordino {large:6.2f} s   {large / small:.1f} times a tenth", flush=True)

    for shape, size in SHAPES.items():
        small, large = whole_life(shape(size // 10)), whole_life(shape(size))
        for command, *times in zip(COMMANDS, small, large, strict=True):
            show(f"{shape.__name__} {size} {command}", *times)
    show("renames 5000 plan", renaming(500), renaming(5_000))


def version(rounds: int) -> None:
    def bare() -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import click"], check=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        runs = [(seconds("ordino", Path(folder), "version"), bare()) for _ in range(10 * rounds)]
    ours, python = map(min, zip(*runs, strict=True))
    print(f"{'version':20} ordino {ours:6.3f} s   {ours / python:.1f} times Python with click")


def floor(rounds: int) -> None:
    script = [sys.executable, Path(__file__).with_name("provider_floor.py")]
    for name in ("small", "pairs", "modules"):
        times: dict[str, list[float]] = {command: [] for command in COMMANDS}
        for _ in range(rounds):
            with initialized("ordino", WORKLOADS[name]) as folder:
                for command, arguments in COMMANDS.items():
                    done = subprocess.run(
                        [*script, *arguments], cwd=folder, check=True, capture_output=True
                    )
                    times[command].append(float(done.stderr))
        for command, each in times.items():
            print(f"{f'{name} {command}':20} floor  {min(each):6.2f} s", flush=True)


def main() -> None:
    names = [*WORKLOADS, "floor", "caches", "growth", "check", "version", "vpc"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(names))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", action="append", choices=["tofu", "terraform"])
    parser.add_argument("--vpc-module", type=Path, metavar="DIRECTORY")
    options = parser.parse_args()
    if not options.vpc_module:
        if "vpc" in options.workloads:
            parser.error("vpc needs --vpc-module")
        names.remove("vpc")
    if unknown := set(options.workloads).difference(names):
        parser.error(f"no such workload: {', '.join(unknown)}")
    other_engines = options.against or ["tofu", "terraform"]

    # The user's own settings must not point a benchmark at a real state or cloud.
    for name in [name for name in os.environ if name.startswith(("TF_", "AWS_", "ORDINO_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
    os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    os.environ |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ |= {"AWS_ENDPOINT_URL": "", "CHECKPOINT_DISABLE": "1", "NO_PROXY": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as scratch, moto_server.running(Path(scratch, "log")) as url:
        os.environ |= {"AWS_ENDPOINT_URL": url, "XDG_CACHE_HOME": scratch}
        for name in options.workloads or names:
            if name == "check":
                check(other_engines, options.rounds)
            elif name == "floor":
                floor(options.rounds)
            elif name == "caches":
                caches(options.rounds)
            elif name == "growth":
                growth()
            elif name == "version":
                version(options.rounds)
            elif name == "vpc":
                vpc(options.vpc_module, other_engines, options.rounds)
            else:
                lifetime(name, other_engines, options.rounds)


if __name__ == "__main__":
    main()
