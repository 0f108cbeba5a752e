"""`ordino metadata functions`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Group, switch
from ordino.language.functions import Environment
from ordino.language.functions.catalog import signatures
from ordino.output.compatible.functions_json import functions_json


@click.group(cls=Group)
def metadata() -> None:
    """Describe the language, for editors and other tools."""


@metadata.command()
@switch("-json", "Required: JSON is the only form.")
@shared.messages
def functions(**flags: Any) -> int:
    """Print the signatures of the built-in functions."""
    if not flags["json"]:
        raise click.UsageError("metadata functions needs the -json flag.")
    with Console(flags, is_data=True) as console:
        environment = Environment(console.root, console.project.dialect, "", applying=False)
        console.print(functions_json(signatures(environment)))
    return console.status
