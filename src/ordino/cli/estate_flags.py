"""`-recursive`, and the flags that choose among the root modules."""

from collections.abc import Iterator

import click

from ordino.base.addresses import ROOT, Target, parse_target
from ordino.base.estate_addresses import local, root_of
from ordino.cli.console import Console
from ordino.cli.parsing import setting, switch, together
from ordino.operations.member_choice import choose_members
from ordino.operations.project import Project
from ordino.output.style import plain

estate_flags = together(
    switch("-recursive", "Take every root module at or below this directory, in one order."),
    setting("-root", "DIR", "With -recursive, take only this root module.", multiple=True),
    setting(
        "-changed", "COMMIT", "With -recursive, only roots that differ from it, and their readers."
    ),
)
_OF_ONE_ROOT = ("state", "state_out", "backup", "generate_config_out")


def choose_roots(console: Console) -> None:
    flags = console.flags
    if not flags["recursive"]:
        if flags["root"] or flags["changed"]:
            raise click.UsageError("-root and -changed choose among root modules. Add -recursive.")
        return
    if given := next((name for name in _OF_ONE_ROOT if flags.get(name)), None):
        raise click.UsageError(
            f"-{given.replace('_', '-')} is for one root module, not -recursive."
        )
    excludes = map(parse_target, flags.get("exclude", ()))
    choose_members(
        console.project,
        only=flags["root"],
        excluded=[root_of(each) for each in excludes if local(each) == Target(ROOT)],
        changed_since=flags["changed"],
    )


def refuse_beside_a_plan(console: Console) -> None:
    if any(console.flags[name] for name in ("root", "changed")):
        raise click.UsageError("A saved plan has its root modules. Give -root or -changed to plan.")


def each_project(console: Console) -> Iterator[Project]:
    """For a command that takes the roots one after another."""
    choose_roots(console)
    for root, member in console.project.members.items():
        if console.stream or not console.flags.get("json"):
            console.tell(console.style.underline(f"\n{plain(root)}"))
        yield member
    if not console.project.members:
        yield console.project
