"""`ordino version`"""

import json
import os
import sys
from pathlib import Path

import click

from ordino import __version__
from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.root import Root
from ordino.cli.parsing import Command, switch
from ordino.external.backends import StatePaths
from ordino.operations.project import Project

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


@click.command(cls=Command)
@switch("-json", "Print it as Terraform does.")
@switch("-no-color", "", hidden=True)
def version(**flags: bool) -> int:
    """Show Ordino's version, and that of the engine that it stands in for."""
    try:
        project = Project(Root(Path(), os.environ), os.curdir, Diagnostics(), StatePaths())
        print(_text(project, as_json=flags["json"]))
    except DiagnosticError:
        from ordino.cli.console import Console

        with Console({}):
            raise
        return 1
    return 0


def _text(project: Project, *, as_json: bool) -> str:
    machine, dialect = os.uname().machine, project.dialect
    system = f"{sys.platform}_{_ARCHITECTURES.get(machine, machine)}"
    if not as_json:
        # Terragrunt and version checks in scripts read the first two words.
        return f"{dialect.title} v{dialect.version} compatible: Ordino v{__version__}\non {system}"
    facts = {
        "terraform_version": dialect.version,
        "ordino_version": __version__,
        "platform": system,
        "provider_selections": {str(source): v for source, v in project.locked.items()},
    }
    return json.dumps(facts, indent=2)
