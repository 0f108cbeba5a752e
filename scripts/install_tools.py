"""Installs what tools.toml lists under .tools, or under $ORDINO_TEST_TOOLS.

The arguments name further folders, of those that are installed on request.
"""

import asyncio
import os
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from collections.abc import Callable
from itertools import product
from pathlib import Path

import rattler

SCRIPTS = Path(__file__).resolve().parent
TOOLS = Path(os.environ.get("ORDINO_TEST_TOOLS", SCRIPTS.parent / ".tools")).absolute()
PLUGINS = "plugins/registry.terraform.io"
HOSTS = ("registry.terraform.io", "registry.opentofu.org")


def from_conda(folder: Path, packages: list[str]) -> None:
    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, folder, show_progress=sys.stderr.isatty())

    asyncio.run(install())


def from_pip(folder: Path, packages: list[str]) -> None:
    venv.create(folder, with_pip=True, symlinks=True)
    subprocess.run([folder / "bin/python", "-m", "pip", "install", "-q", *packages], check=True)


def from_npm(folder: Path, packages: list[str]) -> None:
    path = f"{TOOLS / 'stores/bin'}{os.pathsep}{os.environ['PATH']}"
    install = ["npm", "install", "--silent", "--ignore-scripts", "--prefix", str(folder), *packages]
    subprocess.run(install, check=True, env=os.environ | {"PATH": path})


def mirror(folder: Path, _: list[str]) -> None:
    for host in HOSTS:
        shutil.copytree(TOOLS / "env" / PLUGINS, folder / host, copy_function=os.link)


def launchers(folder: Path, _: list[str]) -> None:
    """Terraform and OpenTofu hash each provider on every command, and a script hashes faster."""

    def launcher(binary: str, path: str) -> None:
        Path(path).write_text(f'#!/bin/sh\nexec {shlex.quote(binary)} "$@"\n')
        Path(path).chmod(0o755)

    for name, host in product(("env", "live"), HOSTS):
        plugins = TOOLS / name / PLUGINS
        shutil.copytree(plugins, folder / host, copy_function=launcher, dirs_exist_ok=True)


def ensure(name: str, packages: list[str], install: Callable[[Path, list[str]], None]) -> None:
    folder, receipt = TOOLS / name, TOOLS / "receipts" / name
    # Installed programs hold their own path, so a moved folder is out of date too.
    wanted = "\n".join([str(folder), *packages])
    if folder.exists():
        if not receipt.exists():
            sys.exit(
                f"{folder} was not installed by this script, so it is left alone. Remove it, or "
                "set ORDINO_TEST_TOOLS to another folder."
            )
        if receipt.read_text() == wanted:
            return
        shutil.rmtree(folder)
    print(f"Installing {folder}", flush=True)
    receipt.parent.mkdir(parents=True, exist_ok=True)
    receipt.write_text("unfinished")
    install(folder, packages)
    receipt.write_text(wanted)


def ensure_program(name: str) -> None:
    """One that comes from the system's packages, under the same name."""
    if shutil.which(name):
        return
    if os.geteuid() or not shutil.which("apt-get"):
        print(f"Some tests will fail until `{name}` is on PATH.", file=sys.stderr)
        return
    print(f"Installing {name}", flush=True)
    subprocess.run(["apt-get", "update", "-qq"], check=True)
    install = ["apt-get", "install", "-qq", "--no-install-recommends", name]
    subprocess.run(install, check=True, env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"})


def main() -> None:
    listed = tomllib.loads((SCRIPTS / "tools.toml").read_text())
    for program in listed["system"]["programs"]:
        ensure_program(program)
    for source, install in (("conda", from_conda), ("pip", from_pip)):
        for name, packages in listed[source].items():
            ensure(name, packages, install)
    if "--slow" in sys.argv:
        for source, install in (("conda", from_conda), ("npm", from_npm)):
            for name, packages in listed["slow"][source].items():
                ensure(name, packages, install)
    ensure("mirror", listed["conda"]["env"], mirror)
    ensure("launchers", listed["conda"]["env"] + listed["conda"]["live"], launchers)
    for name in (each for each in sys.argv[1:] if each != "--slow"):
        ensure(name, listed["on_request"][name], from_conda)


if __name__ == "__main__":
    main()
