"""`ordino show` and `output`"""

import sys
from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, switch
from ordino._diagnostics import did_you_mean, error
from ordino._report import (
    hazard_json,
    outputs_json,
    plan_json,
    raw_output,
    render_hazards,
    render_later,
    render_order,
    render_outputs,
    render_plan,
    render_state,
    render_value,
    render_verdict,
    state_json,
    value_json,
)
from ordino._state import parse_state
from ordino._workflow import Proposal, is_plan, parse_plan, read_file, typed_objects


def show_proposal(console: Console, proposal: Proposal) -> None:
    plan, order, review, style = proposal.plan, proposal.order, proposal.review, console.style
    console.diagnostics.add(*proposal.refusals)
    if console.stream:
        if not plan.errored:
            console.stream.plan(plan)
        for hazard in review.hazards:
            message = f"Hazard: {hazard.code.heading}"
            console.stream.emit("hazard", message, "warn", hazard=hazard_json(hazard))
        return
    if plan.changes or not plan.errored:
        console.print("\n" + render_plan(plan, style))
    if order.steps and not plan.errored:
        console.print("\n" + render_order(order, plan.configuration.dialect, style, in_full=False))
    if proposal.is_partial:
        console.print("\n" + render_later(review, style))
    if review.hazards:
        hazards = render_hazards(
            review, style, in_full=False, beside_errors=bool(proposal.refusals)
        )
        console.print(f"\n{hazards}\n\n{render_verdict(review, style)}")
    if codes := dict.fromkeys(hazard.code for hazard in proposal.blockers):
        flags = " ".join(f"-allow-hazard={code}" for code in codes)
        console.print(style.red(f"This plan will not be applied without the cure, or {flags}."))


@click.command(cls=Command)
@click.argument("file", required=False)
@switch("-json", "Print Terraform's JSON form. It holds sensitive values in the clear.")
@shared.no_color
def show(**flags: Any) -> int:
    """Show the state, or a saved plan.

    FILE is a saved plan or a state file. Without it, this shows the present state.
    """
    with Console(flags, is_data=True) as console:
        name = flags["file"]
        data = read_file(name) if name else b""
        if is_plan(data):
            proposal = parse_plan(data, name)
            if flags["json"]:
                console.print(plan_json(proposal.plan))
            else:
                show_proposal(console, proposal)
            return 0
        project = console.project
        state = parse_state(data, name) if name else project.backend.read()
        values, schemas = typed_objects(project, state, state.objects)
        if flags["json"]:
            console.print(state_json(state, values, schemas, project.dialect))
        else:
            console.print(render_state(state, values, schemas, console.style))
    return console.status


@click.command(cls=Command)
@click.argument("name", required=False)
@switch("-json", "Print JSON, with sensitive values in the clear.")
@switch("-raw", "Print one string, number or bool as it is, with no quotes or newline.")
@shared.state_file
@shared.no_color
def output(**flags: Any) -> int:
    """Show the root module's outputs.

    Without a NAME, it lists them all and hides those that are sensitive.
    """
    with Console(flags, is_data=flags["json"] or flags["raw"]) as console:
        name = flags["name"]
        if flags["raw"] and (flags["json"] or not name):
            raise click.UsageError("-raw needs the name of one output, and cannot go with -json.")
        outputs = console.project.backend.read().outputs
        if not outputs and not flags["json"]:
            console.diagnostics.warn(
                "No outputs found", "The state has none. An output is stored by `ordino apply`."
            )
        elif not name:
            console.print(
                outputs_json(outputs) if flags["json"] else render_outputs(outputs, console.style)
            )
        elif name not in outputs:
            detail = f"The state has no such output.{did_you_mean(name, outputs)}"
            raise error(f'Output "{name}" not found', detail)
        elif flags["raw"]:
            sys.stdout.write(raw_output(outputs[name]))
        else:
            console.print((value_json if flags["json"] else render_value)(outputs[name].value))
    return console.status
