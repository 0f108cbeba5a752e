"""`ordino import`"""

from typing import Any

import click
from msgspec.structs import replace

from ordino._addresses import Mode, parse_instance
from ordino._changes import PlanMode, PlanOptions
from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command
from ordino._cli.refreshing import variables_request
from ordino._diagnostics import error


@click.command("import", cls=Command)
@click.argument("address")
@click.argument("id")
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
        instance = parse_instance(flags["address"])
        if instance.resource.mode is not Mode.MANAGED:
            detail = f"{instance} is not a managed resource, so there is nothing to import."
            raise error("Invalid import address", detail)
        options = PlanOptions(
            mode=PlanMode.REFRESH_ONLY, refresh=False, adopt={instance: flags["id"]}
        )
        with console.operation("OperationTypeImport") as working:
            proposal = working.plan(replace(variables_request(console), options=options))
            if not proposal.plan.errored:
                working.apply(proposal)
        console.report()
        if not console.diagnostics.errors:
            console.print(console.style.green("\nImport successful!"))
            console.print(
                f"\nThe state now has {instance}. `ordino plan` compares it with its block."
            )
    return console.status
