"""`ordino plan`"""

import shlex
from pathlib import Path
from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.estate_flags import choose_roots, estate_flags
from ordino.cli.parsing import Command, setting, switch
from ordino.cli.plan_view import show_plan
from ordino.operations.plan.generating import generate_configuration
from ordino.operations.plan.request import make_plan
from ordino.output.style import plain

HAS_CHANGES = 2


@click.command(cls=Command)
@setting("-out", "FILE", "Save the plan, so that `ordino apply FILE` runs exactly this one.")
@switch("-detailed-exitcode", "Exit with 2 if there are changes, 0 if none, and 1 on an error.")
@switch("-allow-partial", "With -out, save the first round of a plan that needs several.")
@setting("-generate-config-out", "FILE", "Write the resource blocks that import blocks lack.")
@shared.json_events
@shared.timings
@shared.show_sensitive
@shared.destroying
@shared.planning
@estate_flags
@shared.state_file
def plan(**flags: Any) -> int:
    """Show what would change, in which order, and why.

    Reads the real objects, compares them with the configuration, and prints the differences. Then
    it lists the steps, each with the steps that it waits for and the reason. It changes nothing.

    \b
      ordino plan -out=tfplan    save the plan
      ordino order tfplan        look at its order in full
      ordino apply tfplan        run it
    """
    with Console(flags, streams=flags["json"]) as console:
        choose_roots(console)
        name = flags["out"]
        request = shared.request(console, allows_rounds=flags["allow_partial"] or not name)
        with console.operation("OperationTypePlan", request.passes) as operation:
            generated = flags["generate_config_out"]
            if generated and generate_configuration(operation, request, generated):
                console.watcher.log(f"\nWrote {plain(generated)}. Review it before you apply.\n")
            reviewed = make_plan(operation, request)
        if name:
            from ordino.operations.planfile.plan_file import write_plan

            with console.project.timings.phase("saving the plan"):
                write_plan(reviewed, Path(name))
        show_plan(console, reviewed)
        if name and not reviewed.plan.errored and not console.stream:
            console.print(f"\nSaved the plan to: {plain(name)}\n\nTo run exactly these steps:")
            console.print(f"    ordino apply {plain(shlex.quote(name))}")
        if flags["detailed_exitcode"] and reviewed.plan.has_changes:
            console.status = HAS_CHANGES
    return console.status
