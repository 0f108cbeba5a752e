"""`ordino version`"""

import json
import os
import sys

import click

from ordino import __version__
from ordino._cli.parsing import Command, switch
from ordino._diagnostics import DiagnosticError
from ordino._folder import Folder, StatePaths

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@click.command(cls=Command)
@switch("-json", "Print it as Terraform does.")
def version(**flags: bool) -> int:
    """Show Ordino's version, and that of the engine that it stands in for."""
    try:
        print(_text(Folder(StatePaths()), as_json=flags["json"]))
    except DiagnosticError:
        from ordino._cli.console import Console  # It brings the whole engine along.

        with Console({}):
            raise
        return 1
    return 0


def _text(folder: Folder, *, as_json: bool) -> str:
    machine, dialect = os.uname().machine, folder.dialect
    system = f"{sys.platform}_{_ARCHITECTURES.get(machine, machine)}"
    if not as_json:
        # Terragrunt and version checks in scripts read the first two words.
        return f"{dialect.title} v{dialect.version} compatible: Ordino v{__version__}\non {system}"
    facts = {
        "terraform_version": dialect.version,
        "ordino_version": __version__,
        "platform": system,
        "provider_selections": {str(source): v for source, v in folder.locked.items()},
    }
    return json.dumps(facts, indent=2)
