"""`ordino login`"""

import os
import sys
import threading
import webbrowser
from typing import Any

import click

from ordino.base.diagnostics import error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command
from ordino.external.hosts.credentials import DEFAULT_HOST
from ordino.operations import login as operations
from ordino.output.style import plain


@click.command(cls=Command)
@click.argument("hostname", default=DEFAULT_HOST)
@shared.no_color
def login(**flags: Any) -> int:
    """Get a token for a registry or for HCP Terraform, and save it.

    Without a HOSTNAME it is for app.terraform.io. Terraform and OpenTofu use the same token.
    """
    with Console(flags) as console:
        host = flags["hostname"]

        def confirm(place: str) -> None:
            question = f"Do you want to get a token for {plain(host)}?"
            explanation = f"It will be kept in {place}.\nOnly 'yes' approves."
            answer = console.ask(question, explanation) if console.can_ask else None
            if (answer or "").strip() != "yes":
                detail = "Answer yes. Where nobody can answer, set a TF_TOKEN_ variable instead."
                raise error("Login cancelled", detail)

        def show(page: str) -> None:
            console.print(f"Open this page, if no browser does:\n  {plain(page)}")
            if sys.stdin.isatty() or os.environ.get("BROWSER"):
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(page,), daemon=True).start()

        def ask_token() -> str:
            explanation = "Create one on that page, and paste it here."
            return console.ask(f"Token for {plain(host)}", explanation, secret=True) or ""

        operations.login(console.project, host, confirm=confirm, show=show, ask_token=ask_token)
        console.print(f"Success! The token for {plain(host)} is saved.")
    return console.status
