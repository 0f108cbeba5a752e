"""`ordino graph`"""

from typing import Any

import click

from ordino.base.diagnostics import DiagnosticError, error
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, setting, switch
from ordino.language.graph import Graph
from ordino.operations.planfile.plan_file import read_plan
from ordino.output.compatible.dot import order_dot, references_dot, resources_dot


@click.command(cls=Command)
@setting("-plan", "FILE", "Draw the steps of this saved plan, with the rule behind each wait.")
@setting("-type", "plan", "Draw variables, locals, outputs, modules and providers too.")
@switch("-draw-cycles", "The same as -type=plan, where a cycle is red.")
@setting("-module-depth", "N", "", hidden=True)  # It has no effect in Terraform either.
@shared.variables
@shared.messages
def graph(**flags: Any) -> int:
    """Print what waits for what, in Graphviz's DOT language.

    \b
      ordino graph | dot -Tsvg >resources.svg
      ordino graph -plan=tfplan | dot -Tsvg >order.svg
    """
    with Console(flags, is_data=True) as console:
        name, kind = flags["plan"], flags["type"]
        if kind not in (None, "apply" if name else "plan"):
            raise error(
                "Unsupported graph type",
                f"Ordino cannot draw -type={kind} {'of' if name else 'without'} a saved plan. For "
                "the steps of any kind of plan, save it with `ordino plan -out=FILE`, and give "
                "just -plan=FILE here.",
            )
        console.print(
            _steps(console, name) if name else _blocks(console, kind or flags["draw_cycles"])
        )
    return console.status


def _steps(console: Console, name: str) -> str:
    reviewed = read_plan(console.project, name)
    if reviewed.plan.errored and not reviewed.order.is_cyclic:
        raise error("Incomplete plan", "Planning failed for this file, so it has no order.")
    return order_dot(reviewed.order)


def _blocks(console: Console, in_full: bool) -> str:
    configuration = console.project.configuration(as_module=True)
    console.diagnostics.raise_errors()
    found = Graph(configuration)
    if in_full:
        return references_dot(found)
    if found.cycle:
        raise DiagnosticError(found.cycle_diagnostic())
    return resources_dot(found)
