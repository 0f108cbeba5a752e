"""`ordino apply`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.applying import plan_and_apply
from ordino.cli.estate_flags import estate_flags
from ordino.cli.parsing import Command


@click.command(cls=Command)
@click.argument("saved", metavar="[PLAN]", required=False)
@shared.auto_approve
@shared.json_events
@shared.timings
@shared.show_sensitive
@shared.destroying
@shared.planning
@estate_flags
@shared.state_writing
def apply(**flags: Any) -> int:
    """Make the changes, in the order shown.

    Plans, asks for approval, and runs the steps. With a saved PLAN it asks nothing, and refuses
    if the state has changed since. When a step fails, those that do not wait for it go on, and
    everything that finished is in the state.
    """
    return plan_and_apply(flags)
