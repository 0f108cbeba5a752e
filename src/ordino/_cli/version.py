"""`ordino version`"""

import json
import platform
import sys

import click

from ordino import __version__
from ordino._cli.console import Console
from ordino._cli.parsing import Command, switch

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@click.command(cls=Command)
@switch("-json", "Print it as Terraform does.")
def version(**flags: bool) -> int:
    """Show Ordino's version, and that of the engine that it stands in for."""
    machine = platform.machine()
    system = f"{sys.platform}_{_ARCHITECTURES.get(machine, machine)}"
    with Console({}) as console:
        project = console.project
        if not flags["json"]:
            # Terragrunt and version checks in scripts read the first two words.
            reference = f"{project.dialect.title} v{project.dialect.version}"
            console.print(f"{reference} compatible: Ordino v{__version__}\non {system}")
            return 0
        facts = {
            "terraform_version": project.dialect.version,
            "ordino_version": __version__,
            "platform": system,
            "provider_selections": {str(source): v for source, v in project.locked.items()},
        }
        console.print(json.dumps(facts, indent=2))
    return console.status
