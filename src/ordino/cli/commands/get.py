"""`ordino get`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.download_progress import Downloads
from ordino.cli.parsing import Command, switch
from ordino.operations.init.installation import get_modules


@click.command(cls=Command)
@switch("-update", "Download every module again, at the newest version allowed.")
@shared.json_events
@shared.test_directory
@shared.variables
@shared.messages
def get(**flags: Any) -> int:
    """Download the modules that the configuration calls. init does this too."""
    with Console(flags, streams=flags["json"]) as console, Downloads(console) as view:
        get_modules(
            console.project,
            upgrade=flags["update"],
            say=view.say,
            progress=view.progress,
            test_directory=flags["test_directory"],
        )
    return console.status
