"""`ordino plan`, `apply` and `destroy`"""

import shlex
from collections.abc import Mapping
from typing import Any

import click
from msgspec.structs import replace

from ordino._changes import Action, PlanMode
from ordino._cli import flags as shared
from ordino._cli.console import Console, Flags
from ordino._cli.parsing import Command, setting, switch
from ordino._cli.showing import show_proposal
from ordino._diagnostics import error
from ordino._hazards import Rounds, with_allowances
from ordino._report import (
    Summary,
    plain,
    render_aftermath,
    render_applied,
    render_outputs,
)
from ordino._state import StoredOutput
from ordino._workflow import (
    Operation,
    Proposal,
    generate_configuration,
    parse_plan,
    read_file,
    with_ephemeral_variables,
    write_plan,
)

HAS_CHANGES = 2
_json = switch("-json", "Print Terraform's stream of JSON events, one to a line.")
_timings = switch("-timings", "At the end, show where the time went.")
_auto_approve = switch("-auto-approve", "Do not ask for approval.")


@click.command(cls=Command)
@setting("-out", "FILE", "Save the plan, so that `ordino apply FILE` runs exactly this one.")
@switch("-detailed-exitcode", "Exit with 2 if there are changes, 0 if none, and 1 on an error.")
@switch("-allow-partial", "With -out, save the first round of a plan that needs several.")
@setting("-generate-config-out", "FILE", "Write the resource blocks that import blocks lack.")
@_json
@_timings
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
        name = flags["out"]
        saving = Rounds.ACROSS_APPLIES if flags["allow_partial"] else Rounds.NEVER
        request = shared.request(console, saving if name else Rounds.IN_ONE_APPLY)
        with console.operation("OperationTypePlan") as working:
            generated = flags["generate_config_out"]
            if generated and generate_configuration(console.project, working, request, generated):
                console.watcher.log(f"\nWrote {plain(generated)}. Review it before you apply.\n")
            proposal = working.plan(request)
        if name:
            with console.project.timings.phase("saving the plan"):
                write_plan(proposal, name)
        _show(console, proposal)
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
@_timings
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
@_timings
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
            # Ephemeral variables are not saved, and must be given again.
            shared.refuse_planning_flags(but=("var", "var_file"))
        elif console.stream and not flags["auto_approve"]:
            detail = "With -json nobody can be asked. Add -auto-approve, or give a saved plan."
            raise error("Plan file or auto-approve required", detail)
        saved = _saved(console, name) if name else None
        with console.operation("OperationTypeApply") as working:
            if saved:
                working.check_current(saved)
                if console.stream:
                    console.stream.planned_changes(saved.plan)
            _run_rounds(console, working, saved or working.plan(request))
    return console.status


def _show(console: Console, proposal: Proposal) -> None:
    with console.project.timings.phase("printing the plan"):
        show_proposal(console, proposal)


def _saved(console: Console, name: str) -> Proposal:
    with console.project.timings.phase("reading the plan"):
        saved = parse_plan(read_file(name), name)
    saved = with_ephemeral_variables(saved, shared.variable_arguments(console.flags))
    allowances = console.project.allowances(console.flags["allow_hazard"])
    return replace(saved, review=with_allowances(saved.review, allowances))


def _run_rounds(console: Console, working: Operation, first: Proposal) -> None:
    is_saved, proposal = bool(console.flags["saved"]), first
    done: list[Action] = []
    while is_saved or _is_approved(console, proposal, first):
        if not console.stream and not is_saved and proposal.order.steps:
            console.print()
        applied, damage = working.apply(proposal)
        done += applied.done
        console.report()
        if damage and not console.stream:
            console.print("\n" + render_aftermath(damage, console.style))
        if console.diagnostics.errors:
            return
        if is_saved or not proposal.is_partial:
            _conclude(console, proposal, done, applied.state.outputs)
            return
        console.watcher.log("\nThis round is done. Planning the next one.")
        proposal = working.plan_next_round(proposal)
    console.status = 1


def _refuse_surprises(proposal: Proposal, first: Proposal) -> None:
    """Without anyone to ask, a later round may take only what the first plan has listed."""
    listed = {address.instance for address in first.review.at_risk}
    taken = (c for c in proposal.plan.changes if c.action in (Action.DELETE, Action.REPLACE))
    if lost := "".join(
        f"\n  {c.address}" for c in taken if c.address not in listed and not c.deposed
    ):
        raise error(
            "Stopped before an unforeseen destroy",
            "The rounds so far are applied. The next one would destroy or replace what the first "
            f"plan did not list as possible:{lost}\n\n"
            "Read the plan above, and apply again if you agree.",
        )


def _is_approved(console: Console, proposal: Proposal, first: Proposal) -> bool:
    _show(console, proposal)
    console.report()
    plan = proposal.plan
    if plan.errored:
        return False
    if console.flags["auto_approve"] and proposal is not first:
        _refuse_surprises(proposal, first)
    # A plan that a hazard blocks is refused when it is applied, so there is nothing to ask.
    if console.flags["auto_approve"] or not plan.has_changes or proposal.blockers:
        return True
    question = {
        PlanMode.NORMAL: "Do you want to perform these actions?",
        PlanMode.DESTROY: "Do you really want to destroy all resources?",
        PlanMode.REFRESH_ONLY: "Would you like to update the state to reflect these changes?",
    }[plan.options.mode]
    if console.confirm(question):
        return True
    console.print(
        "Destroy cancelled." if plan.options.mode is PlanMode.DESTROY else "Apply cancelled."
    )
    return False


def _conclude(
    console: Console, proposal: Proposal, done: list[Action], outputs: Mapping[str, StoredOutput]
) -> None:
    summary = Summary.of(done)
    if proposal.is_partial:
        console.watcher.log("\nThis was one round of several. Plan and apply again for the rest.")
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
