"""Times Ordino beside OpenTofu and Terraform. Run scripts/test once first, for the tools.

    .venv/bin/python scripts/benchmark.py [WORKLOAD ...] [--rounds N] [--against tofu|terraform]

Each figure is a whole command's wall time, the best of the rounds. AWS is a mock on loopback.
`vpc`, `eks` and `labels` run only with --checkouts: a folder that holds terraform-aws-vpc,
terraform-aws-eks and terraform-aws-kms (of terraform-aws-modules), and terraform-null-label.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import floors
import waits
import workloads
from support import moto_server, tools
from timing import COMMANDS, footprint, init, initialized, race, report, seconds

SCRIPTS = Path(__file__).parent
WORKLOADS = {
    "small": workloads.pairs(100),
    "aws": workloads.roles(10),
    "pairs": workloads.pairs(2_000),
    "modules": workloads.modules(2_000),
}
PUBLIC = {"vpc": workloads.vpc, "eks": workloads.eks, "labels": workloads.labels}
SHAPES = {
    workloads.pairs: 20_000,
    workloads.modules: 20_000,
    workloads.joined: 10_000,
    workloads.splat: 10_000,
    workloads.calls: 10_000,
    workloads.chain: 5_000,
}


def lifetime(name: str, engines: list[str], rounds: int) -> None:
    times: dict[tuple[str, str], list[float]] = {}
    for engine in engines * rounds:
        with initialized(engine, WORKLOADS[name]) as folder:
            for command, arguments in COMMANDS.items():
                times.setdefault((command, engine), []).append(seconds(engine, folder, *arguments))
    for command in COMMANDS:
        report(f"{name} {command}", {engine: min(times[command, engine]) for engine in engines})


def public_module(name: str, checkouts: Path, engines: list[str], rounds: int) -> None:
    """A plan after an apply. The engines take turns on one state."""
    subprocess.run([sys.executable, SCRIPTS / "install_tools.py", "cloudinit"], check=True)
    plugins = tools.installed("cloudinit/plugins")
    hosts = plugins / "registry.terraform.io", plugins / "registry.opentofu.org"
    shutil.copytree(*hosts, dirs_exist_ok=True)
    with initialized("ordino", PUBLIC[name](checkouts)) as folder:

        def timed(engine: str) -> float:
            seconds(engine, folder, *init())
            return seconds(engine, folder, "plan")

        seconds("ordino", folder, *COMMANDS["apply"])
        race(name, engines, rounds, timed)
        runs = [(timed("ordino"), floors.floor_of(folder, "plan")) for _ in range(rounds)]
        floors.report_floor(name, *map(min, zip(*runs, strict=True)))


def check(engines: list[str], rounds: int) -> None:
    """`ordino check` against `show -json`, on each other engine's own plan of 100 AWS changes."""
    for engine in engines[1:]:
        with initialized(engine, workloads.roles(100)) as folder:
            seconds(engine, folder, "plan", "-out=tfplan")
            ours = min(seconds("ordino", folder, "check", "tfplan") for _ in range(rounds))
            show = min(seconds(engine, folder, "show", "-json", "tfplan") for _ in range(rounds))
            report("check", {"ordino": ours, f"{engine} show -json": show})


def growth(*_: object) -> None:
    """Ordino alone and once, on each large shape and on a tenth of it."""

    def whole_life(files: workloads.Files) -> list[tuple[float, float, float]]:
        with initialized("ordino", files) as folder:
            return [footprint(folder, *arguments) for arguments in COMMANDS.values()]

    def renaming(size: int) -> tuple[float, float, float]:
        with initialized("ordino", workloads.separate(size, "old")) as folder:
            seconds("ordino", folder, *COMMANDS["apply"])
            (folder / "main.tf").write_text(workloads.separate(size, "new")["main.tf"])
            return footprint(folder, "plan")

    def show(label: str, small: tuple[float, ...], large: tuple[float, ...]) -> None:
        print(
            f"{label:26} {large[0]:6.2f} s ({large[0] / small[0]:4.1f} times a tenth)   "
            f"engine {large[1]:4.0f} MB ({large[1] / small[1]:3.1f})   provider {large[2]:4.0f} MB",
            flush=True,
        )

    for shape, size in SHAPES.items():
        small, large = whole_life(shape(size // 10)), whole_life(shape(size))
        for command, *figures in zip(COMMANDS, small, large, strict=True):
            show(f"{shape.__name__} {size} {command}", *figures)
    show("renames 5000 plan", renaming(500), renaming(5_000))


def floor(_: list[str], rounds: int) -> None:
    for name in ("small", "pairs", "modules"):
        floors.lifetime(name, WORKLOADS[name], rounds)
    floors.cold(rounds)


def _isolate() -> None:
    """The user's own settings must not point a benchmark at a real state or cloud."""
    for name in [name for name in os.environ if name.startswith(("TF_", "AWS_", "ORDINO_"))]:
        if not name.startswith("ORDINO_TEST_"):
            del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
    os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    os.environ |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ |= {"AWS_ENDPOINT_URL": "", "CHECKPOINT_DISABLE": "1", "NO_PROXY": "127.0.0.1"}


def main() -> None:
    measures = {each.__name__: each for each in (waits.far, waits.cold, waits.estate)}
    measures |= {name: partial(lifetime, name) for name in WORKLOADS}
    measures |= {each.__name__: each for each in (floor, growth, check)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = ", ".join([*measures, *PUBLIC])
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=names)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--against", action="append", choices=["tofu", "terraform"])
    parser.add_argument("--checkouts", type=Path, metavar="DIRECTORY")
    options = parser.parse_args()
    if options.checkouts:
        measures |= {name: partial(public_module, name, options.checkouts) for name in PUBLIC}
    if unknown := set(options.workloads).difference(measures):
        parser.error(f"no such workload, or it needs --checkouts: {', '.join(unknown)}")
    engines = ["ordino", *(options.against or ["tofu", "terraform"])]

    _isolate()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        for name in options.workloads or measures:
            os.environ["MOTO_IAM_LOAD_MANAGED_POLICIES"] = str(name == "eks").lower()
            with moto_server.running(Path(scratch, "log")) as url:
                os.environ["AWS_ENDPOINT_URL"] = url
                measures[name](engines, options.rounds)


if __name__ == "__main__":
    main()
