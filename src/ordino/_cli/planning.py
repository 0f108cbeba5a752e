"""`ordino plan`, `apply` and `destroy`"""

import shlex
from typing import Any

import click

from ordino._changes import PlanMode
from ordino._cli import flags as shared
from ordino._cli.console import Console, Flags
from ordino._cli.parsing import Command, setting, switch
from ordino._cli.showing import show_proposal
from ordino._diagnostics import error
from ordino._report import Summary, plain, render_applied, render_outputs
from ordino._workflow import Operation, Proposal, parse_plan, read_file, write_plan

HAS_CHANGES = 2
_json = switch("-json", "Print Terraform's stream of JSON events, one to a line.")
_auto_approve = switch("-auto-approve", "Do not ask for approval.")


@click.command(cls=Command)
@setting("-out", "FILE", "Save the plan, so that `ordino apply FILE` runs exactly this one.")
@switch("-detailed-exitcode", "Exit with 2 if there are changes, 0 if none, and 1 on an error.")
@_json
@shared.destroying
@shared.planning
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
        request, name = shared.request(console), flags["out"]
        with console.operation("OperationTypePlan") as working:
            proposal = working.plan(request)
        if name:
            write_plan(proposal, name)
        show_proposal(console, proposal)
        if name and not proposal.plan.errored and not console.stream:
            console.print(f"\nSaved the plan to: {plain(name)}\n\nTo run exactly these steps:")
            console.print(f"    ordino apply {plain(shlex.quote(name))}")
        if flags["detailed_exitcode"] and proposal.plan.has_changes:
            console.status = HAS_CHANGES
    return console.status


@click.command(cls=Command)
@click.argument("saved", metavar="[PLAN]", required=False)
@_auto_approve
@_json
@shared.destroying
@shared.planning
@shared.state_writing
def apply(**flags: Any) -> int:
    """Make the changes, in the order shown.

    Plans, asks for approval, and runs the steps. With a saved PLAN it asks nothing, and refuses
    if the state has changed since. When a step fails, those that do not wait for it go on, and
    everything that finished is in the state.
    """
    return _apply(flags)


@click.command(cls=Command)
@_auto_approve
@_json
@shared.planning
@shared.state_writing
def destroy(**flags: Any) -> int:
    """Destroy every object in the state.

    The same as `ordino apply -destroy`. To see the order first, run `ordino plan -destroy`.
    """
    return _apply({**flags, "destroy": True, "saved": None})


def _apply(flags: Flags) -> int:
    with Console(flags, streams=flags["json"]) as console:
        name, request = flags["saved"], shared.request(console)
        if name:
            shared.refuse_planning_flags()
        elif console.stream and not flags["auto_approve"]:
            detail = "With -json nobody can be asked. Add -auto-approve, or give a saved plan."
            raise error("Plan file or auto-approve required", detail)
        saved = parse_plan(read_file(name), name) if name else None
        with console.operation("OperationTypeApply") as working:
            if saved:
                working.check_current(saved)
                if console.stream:
                    console.stream.planned_changes(saved.plan)
            proposal = saved or working.plan(request)
            if saved or _is_approved(console, proposal):
                _run(console, working, proposal)
            else:
                console.status = 1
    return console.status


def _is_approved(console: Console, proposal: Proposal) -> bool:
    show_proposal(console, proposal)
    console.report()
    plan = proposal.plan
    if plan.errored or console.flags["auto_approve"] or not plan.has_changes:
        return not plan.errored
    question = {
        PlanMode.NORMAL: "Do you want to perform these actions?",
        PlanMode.DESTROY: "Do you really want to destroy all resources?",
        PlanMode.REFRESH_ONLY: "Would you like to update the state to reflect these changes?",
    }[plan.options.mode]
    answer = console.ask(question, "Only 'yes' approves.") if console.can_ask else None
    if answer is None:
        raise error(
            "No approval", "Nobody could be asked. To apply all the same, add -auto-approve."
        )
    if answer.strip() != "yes":
        console.print(
            "Destroy cancelled." if plan.options.mode is PlanMode.DESTROY else "Apply cancelled."
        )
    return answer.strip() == "yes"


def _run(console: Console, working: Operation, proposal: Proposal) -> None:
    if not console.stream and not console.flags["saved"] and proposal.order.steps:
        console.print()
    applied = working.apply(proposal)
    console.report()
    if console.diagnostics.errors:
        return
    summary, outputs = Summary.of(applied.done), applied.state.outputs
    is_destroying = proposal.plan.options.mode is PlanMode.DESTROY and not console.flags["saved"]
    if console.stream:
        console.stream.applied(summary, is_destroying)
        console.stream.outputs(outputs)
        return
    style = console.style
    console.print("\n" + render_applied(summary, is_destroying, style))
    if outputs:
        console.print(
            f"\n{style.bold(style.green('Outputs:'))}\n\n{render_outputs(outputs, style)}"
        )
