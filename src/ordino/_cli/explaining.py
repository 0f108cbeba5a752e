"""`ordino order`"""

from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, switch
from ordino._diagnostics import DiagnosticError, error
from ordino._order import Order
from ordino._report import order_json, render_order
from ordino._workflow import Proposal, parse_plan, read_file


@click.command(cls=Command)
@click.argument("saved", metavar="[PLAN]", required=False)
@switch("-json", "Print the steps and edges as JSON, even if planning fails.")
@shared.destroying
@shared.planning
@shared.state_file
def order(**flags: Any) -> int:
    """Show every step, and the reason for every wait.

    The steps come in waves: one can start once all that it waits for are done, whether or not the
    rest of the wave before is. Without a saved PLAN it plans first, and takes the flags of plan.
    """
    with Console(flags, is_data=True) as console:
        try:
            proposal = _proposal(console)
        except DiagnosticError:
            if flags["json"] and not flags["saved"]:
                console.print(order_json(Order(), console.project.dialect))
            raise
        dialect = proposal.plan.configuration.dialect
        if flags["json"]:
            console.print(order_json(proposal.order, dialect))
        elif not proposal.plan.errored:
            console.print(render_order(proposal.order, dialect, console.style, in_full=True))
        if proposal.plan.errored and flags["saved"]:
            raise error("Incomplete plan", "Planning failed for this file, so it has no order.")
    return console.status


def _proposal(console: Console) -> Proposal:
    flags = console.flags
    if name := flags["saved"]:
        shared.refuse_planning_flags()
        return parse_plan(read_file(name), name)
    with console.operation("OperationTypePlan") as working:
        return working.plan(shared.request(console))
