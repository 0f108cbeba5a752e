"""`ordino destroy`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.applying import plan_and_apply
from ordino.cli.estate_flags import estate_flags
from ordino.cli.parsing import Command


@click.command(cls=Command)
@shared.auto_approve
@shared.json_events
@shared.timings
@shared.show_sensitive
@shared.planning
@estate_flags
@shared.state_writing
def destroy(**flags: Any) -> int:
    """Destroy every object in the state.

    The same as `ordino apply -destroy`. To see the order first, run `ordino plan -destroy`.
    """
    return plan_and_apply({**flags, "destroy": True, "saved": None})
