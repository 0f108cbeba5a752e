"""Times Ordino beside OpenTofu and Terraform. Run scripts/test once first, for the tools.

    .venv/bin/python scripts/benchmark.py [WORKLOAD ...] [--rounds N] [--against tofu|terraform]

Each figure is a whole command's wall time, the best of the rounds. AWS is a mock on loopback.
`vpc` runs only with --vpc-module, a checkout of terraform-aws-modules/terraform-aws-vpc.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support import moto_server, tools

PAIRS = """
resource "null_resource" "first" {
  count    = %(half)d
  triggers = { number = count.index }
}
resource "null_resource" "second" {
  count    = %(half)d
  triggers = { first = null_resource.first[count.index].id }
}
"""
LINK = 'resource "null_resource" "link%d" { triggers = { previous = %s } }\n'
CHAIN = 'variable "seed" {}\n' + "".join(
    LINK % (n, f"null_resource.link{n - 1}.id" if n else "var.seed") for n in range(10)
)
CHAINS = 'module "chain" {\n  source = "./chain"\n  count  = 200\n  seed   = count.index\n}\n'
ROLES = """
resource "aws_iam_role" "worker" {
  count = %d
  name  = "worker-${count.index}"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Action    = "sts:AssumeRole"
      Effect    = "Allow"
      Principal = { Service = "lambda.amazonaws.com" }
    }]
  })
}
"""
VPC = """
module "vpc" {
  source             = %s
  name               = "benchmark"
  cidr               = "10.0.0.0/16"
  azs                = ["us-east-1a", "us-east-1b", "us-east-1c"]
  private_subnets    = ["10.0.1.0/24", "10.0.2.0/24", "10.0.3.0/24"]
  public_subnets     = ["10.0.101.0/24", "10.0.102.0/24", "10.0.103.0/24"]
  database_subnets   = ["10.0.201.0/24", "10.0.202.0/24", "10.0.203.0/24"]
  enable_nat_gateway = true
}
"""
WORKLOADS = {
    "small": {"main.tf": PAIRS % {"half": 50}},
    "aws": {"main.tf": ROLES % 10},
    "pairs": {"main.tf": PAIRS % {"half": 1000}},
    "modules": {"main.tf": CHAINS, "chain/main.tf": CHAIN},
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
def initialized(engine: str, files: dict[str, str]) -> Iterator[Path]:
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


def lifetime(name: str, references: list[str], rounds: int) -> None:
    times: dict[tuple[str, str], list[float]] = {}
    for engine in ["ordino", *references] * rounds:
        with initialized(engine, WORKLOADS[name]) as folder:
            for command, arguments in COMMANDS.items():
                times.setdefault((command, engine), []).append(seconds(engine, folder, *arguments))
    for command in COMMANDS:
        theirs = {engine: min(times[command, engine]) for engine in references}
        report(f"{name} {command}", min(times[command, "ordino"]), theirs)


def check(references: list[str], rounds: int) -> None:
    """`ordino check` against `show -json`, on a reference's own plan of 100 AWS changes."""
    for engine in references:
        with initialized(engine, {"main.tf": ROLES % 100}) as folder:
            seconds(engine, folder, "plan", "-out=tfplan")
            ours = min(seconds("ordino", folder, "check", "tfplan") for _ in range(rounds))
            show = min(seconds(engine, folder, "show", "-json", "tfplan") for _ in range(rounds))
            report("check", ours, {f"{engine} show -json": show})


def vpc(module: Path, references: list[str], rounds: int) -> None:
    times = {}
    for engine in ["ordino", *references]:
        with initialized(engine, {"main.tf": VPC % json.dumps(str(module.resolve()))}) as folder:
            seconds(engine, folder, *COMMANDS["apply"])
            times[engine] = min(seconds(engine, folder, "plan") for _ in range(rounds))
            seconds(engine, folder, *COMMANDS["destroy"])
    report("vpc no-op plan", times.pop("ordino"), times)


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
    names = [*WORKLOADS, "floor", "check", "version", "vpc"]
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
    references = options.against or ["tofu", "terraform"]

    # The user's own settings must not point a benchmark at a real state or cloud.
    for name in [name for name in os.environ if name.startswith(("TF_", "AWS_", "ORDINO_"))]:
        del os.environ[name]
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
    os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    os.environ |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ |= {"AWS_ENDPOINT_URL": "", "CHECKPOINT_DISABLE": "1", "NO_PROXY": "127.0.0.1"}
    with tempfile.TemporaryDirectory() as logs, moto_server.running(Path(logs, "moto")) as url:
        os.environ["AWS_ENDPOINT_URL"] = url
        for name in options.workloads or names:
            if name == "check":
                check(references, options.rounds)
            elif name == "floor":
                floor(options.rounds)
            elif name == "version":
                version(options.rounds)
            elif name == "vpc":
                vpc(options.vpc_module, references, options.rounds)
            else:
                lifetime(name, references, options.rounds)


if __name__ == "__main__":
    main()
