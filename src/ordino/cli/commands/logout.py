"""`ordino logout`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command
from ordino.external.hosts.credentials import DEFAULT_HOST
from ordino.operations import login as operations
from ordino.output.style import plain


@click.command(cls=Command)
@click.argument("hostname", default=DEFAULT_HOST)
@shared.no_color
def logout(**flags: Any) -> int:
    """Remove the token that login has saved.

    Without a HOSTNAME it is that of app.terraform.io. The token stays valid until you revoke it.
    """
    with Console(flags) as console:
        host = plain(flags["hostname"])
        if operations.logout(console.project, flags["hostname"]):
            console.print(f"Success! The token for {host} is removed from this machine.")
        else:
            console.print(f"No token for {host} is saved.")
    return console.status
