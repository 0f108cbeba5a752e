"""Has several versions of Terraform and OpenTofu write the plans in tests/engine/foreign/plans.

For each story it keeps the saved plan, its `show -json`, the state and the tool's own apply graph.
"""

import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import NamedTuple

from install_tools import TOOLS, ensure, from_conda

TESTS = Path(__file__).resolve().parents[1] / "tests/engine/foreign"
ENGINES = (
    "terraform-1.5.7",
    "terraform-1.7.5",
    "terraform-1.9.8",
    "terraform-1.15.5",
    "opentofu-1.9.1",
    "opentofu-1.11.5",
)


class Story(NamedTuple):
    folder: str
    applies: tuple[tuple[str, ...], ...]
    """The options of each apply of the folder's first configuration. Its last one is planned."""
    options: tuple[str, ...] = ()


TOKEN = "-var=token=hunter2"
STORIES = {
    "mixed": Story(
        "mixed", ((), ("-var=broken=true",)), (TOKEN, "-replace=terraform_data.requested[0]")
    ),
    "destroy": Story("stale-flag", ((),), ("-destroy", "-target=terraform_data.server")),
    "stale-flag": Story("stale-flag", ((),), ("-refresh=false",)),
    "forget": Story("forget", ((),)),
    "idle-modules": Story("idle-modules", ((),), ("-var=v=2",)),
    "failed": Story("failed", ()),
}


def record(program: Path, story: Story, stem: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)

        def run(*arguments: str, check: bool = False) -> bytes:
            environment = {"PATH": os.defpath, "HOME": folder, "CHECKPOINT_DISABLE": "1"}
            return subprocess.run(
                [program, *arguments], cwd=work, env=environment, check=check, capture_output=True
            ).stdout

        configurations = sorted((TESTS / "stories" / story.folder).iterdir())
        shutil.copytree(configurations[0], work, dirs_exist_ok=True)
        run("init", check=True)
        for options in story.applies:
            run("apply", "-auto-approve", *options)
        shutil.copytree(configurations[-1], work, dirs_exist_ok=True)
        run("plan", "-out=plan", *story.options)

        state = work / "terraform.tfstate"
        graph = run("graph", "-plan=plan").splitlines()
        kept = {
            ".tfplan": (work / "plan").read_bytes(),
            ".json": run("show", "-json", "plan", check=True),
            ".state": state.read_bytes() if story.applies else b"",
            ".edges": b"".join(line.strip() + b"\n" for line in graph if b'" -> "' in line),
        }
        with zipfile.ZipFile(work / "plan") as archive:
            contents = [*kept.values(), *map(archive.read, archive.namelist())]
        for private in (work, program.parent, TESTS):
            if any(bytes(private) in content for content in contents):
                raise SystemExit(f"{stem} would hold the path {private}")
        for suffix, content in kept.items():
            if content:
                stem.with_suffix(suffix).write_bytes(content)


def main() -> None:
    shutil.rmtree(TESTS / "plans", ignore_errors=True)
    for engine in ENGINES:
        ensure(engine, [engine.replace("-", "=")], from_conda)
        program = TOOLS / engine / "bin" / ("tofu" if "tofu" in engine else "terraform")
        (TESTS / "plans" / engine).mkdir(parents=True)
        for name, story in STORIES.items():
            if (engine, name) != ("terraform-1.5.7", "forget"):  # It has no `removed` block.
                record(program, story, TESTS / "plans" / engine / name)


if __name__ == "__main__":
    main()
