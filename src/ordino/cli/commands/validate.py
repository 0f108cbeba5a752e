"""`ordino validate`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import each_project, estate_flags
from ordino.cli.parsing import Command, refused, switch
from ordino.operations import validation
from ordino.output.problems import validation_json


@click.command(cls=Command)
@switch("-json", "Print the result as Terraform's JSON.")
@estate_flags
@switch("-no-tests", "Leave the test files out.")
@shared.test_directory
@refused("-query", "Validate .tfquery.hcl files with Terraform.")
@shared.variables
@shared.messages
def validate(**flags: Any) -> int:
    """Check the configuration, without any credentials or state."""
    with Console(flags) as console:
        with console.diagnostics.catching():
            for project in each_project(console):
                with project.diagnostics.catching():
                    validation.validate(
                        project, None if flags["no_tests"] else flags["test_directory"]
                    )
        if flags["json"]:
            console.print(validation_json(console.take_unreported()))
        console.report()
        if not flags["json"] and not console.diagnostics.errors:
            success = console.style.bold(console.style.green("Success!"))
            console.print(f"{success} The configuration is valid.")
    return console.status
