"""`ordino show`"""

from typing import Any

import click

from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, setting, switch
from ordino.cli.plan_view import show_changes, show_plan
from ordino.engine.foreign import is_archive
from ordino.external.state import State, parse_state
from ordino.operations.checking import review_file
from ordino.operations.planfile.plan_file import is_plan, open_file, parse_plan
from ordino.operations.showing import typed_configuration, typed_foreign_plan
from ordino.operations.typed_state import typed_objects
from ordino.output.compatible import render_state
from ordino.output.compatible.configuration_json import configuration_json
from ordino.output.compatible.plan_json import plan_json
from ordino.output.compatible.revealing import revealed_state
from ordino.output.compatible.state_json import state_json
from ordino.output.review import hazard_json


@click.command(cls=Command)
@click.argument("file", required=False)
@switch("-json", "Print Terraform's JSON form. It holds sensitive values in the clear.")
@switch("-state", "Show the present state. That is the default.")
@setting("-plan", "FILE", "Show this saved plan.")
@switch("-config", "With -json, show the configuration.")
@setting("-module", "DIR", "", hidden=True)
@shared.show_sensitive
@shared.variables
@shared.messages
@shared.verbose
def show(**flags: Any) -> int:
    """Show the state, a saved plan or the configuration.

    FILE is a state file, or a plan that Ordino, Terraform or OpenTofu has saved.
    """
    if sum(bool(flags[name]) for name in ("file", "state", "plan", "config", "module")) > 1:
        raise click.UsageError("Give only one of FILE, -state, -plan and -config.")
    if flags["module"]:
        raise click.UsageError("Ordino has no -module. Run `show -config -json` in that directory.")
    if flags["config"] and not flags["json"]:
        raise click.UsageError("-config needs the -json flag.")
    with Console({**flags, "state": None}, is_data=True) as console:
        if flags["config"]:
            console.print(configuration_json(*typed_configuration(console.project)))
        elif name := flags["file"] or flags["plan"]:
            data, _ = open_file(console.project, name)
            if flags["plan"] or is_plan(data):
                _show_plan(console, data, name)
            else:
                _show_state(console, parse_state(data, name))
        else:
            _show_state(console, console.project.store.read())
    return console.status


def _show_plan(console: Console, data: bytes, name: str) -> None:
    reviewed = None if is_archive(data) else parse_plan(console.root, data, name, console.project)
    plan = reviewed.plan if reviewed else typed_foreign_plan(console.project, data, name)
    if console.flags["json"]:
        review = (reviewed or review_file(console.project, name)).review
        console.print(plan_json(plan, hazards=[*map(hazard_json, review.hazards)]))
    elif reviewed:
        show_plan(console, reviewed)
    else:
        show_changes(console, plan)


def _show_state(console: Console, state: State) -> None:
    values, schemas = typed_objects(console.project, state, state.objects)
    if console.flags["json"]:
        console.print(state_json(state, values, schemas, console.project.dialect))
    elif console.flags["show_sensitive"]:
        console.print(render_state(*revealed_state(state, values, schemas), console.style))
    else:
        console.print(render_state(state, values, schemas, console.style))
