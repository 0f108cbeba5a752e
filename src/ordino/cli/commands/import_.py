"""`ordino import`"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from ordino.base.addresses import Mode, parse_instance
from ordino.base.diagnostics import error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, setting
from ordino.engine.changes import PlanMode, PlanOptions
from ordino.operations.apply.rounds import apply_plan
from ordino.operations.plan.request import make_plan


@click.command("import", cls=Command)
@click.argument("address")
@click.argument("id")
@setting(
    "-config",
    "DIR",
    "Read the configuration there. The state and the providers stay those of this directory.",
    type=click.Path(exists=True, file_okay=False),
    default=".",
)
@shared.running
@shared.state_writing
def import_(**flags: Any) -> int:
    """Put an existing object in the state.

    The configuration needs a resource block for ADDRESS, which may still be empty. The provider's
    documentation says what a resource type's ID is. An import block does the same as part of a
    plan, so that it can be reviewed first.

    \b
      ordino import 'aws_s3_bucket.logs["eu"]' acme-logs-eu
    """
    with Console(flags) as console:
        console.project.module_directory = console.root.name_of(Path(flags["config"]).resolve())
        instance = parse_instance(flags["address"])
        if instance.resource.mode is not Mode.MANAGED:
            detail = f"{instance} is not a managed resource, so there is nothing to import."
            raise error("Invalid import address", detail)
        options = PlanOptions(
            mode=PlanMode.REFRESH_ONLY, refresh=False, adopt={instance: flags["id"]}
        )
        with console.operation("OperationTypeImport") as operation:
            request = replace(shared.refresh_request(console), options=options)
            reviewed = make_plan(operation, request)
            console.diagnostics.add(*reviewed.refusals)
            console.diagnostics.raise_errors()
            apply_plan(operation, reviewed)
        console.report()
        if not console.diagnostics.errors:
            console.print(console.style.green("\nImport successful!"))
            console.print(
                f"\nThe state now has {instance}. `ordino plan` compares it with its block."
            )
    return console.status
