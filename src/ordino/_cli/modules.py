"""`ordino get`"""

from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.downloads import Downloads
from ordino._cli.parsing import Command, switch
from ordino._workflow.dependencies import get_modules


@click.command(cls=Command)
@switch("-update", "Download every module again, at the newest version allowed.")
@shared.no_color
def get(**flags: Any) -> int:
    """Download the modules that the configuration calls. init does this too."""
    with Console(flags) as console, Downloads(console) as view:
        get_modules(console.project, upgrade=flags["update"], say=view.say, progress=view.progress)
    return console.status
