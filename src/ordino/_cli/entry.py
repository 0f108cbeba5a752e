"""The `ordino` command itself."""

import gc
import os
import sys
from pathlib import Path

import click

from ordino._cli.logs import log, start_log
from ordino._cli.outlets import steadfast_streams
from ordino._cli.parsing import HELP, Group, setting, switch

_MODULES = {
    "init": "setup",
    "validate": "setup",
    "plan": "planning",
    "apply": "planning",
    "destroy": "planning",
    "order": "explaining",
    "why": "why",
    "check": "checking",
    "fix": "fixing",
    "show": "showing",
    "output": "showing",
    "state": "state",
    "taint": "state",
    "untaint": "state",
    "import": "importing",
    "refresh": "refreshing",
    "workspace": "workspaces",
    "force-unlock": "unlocking",
    "get": "modules",
    "providers": "providers",
    "fmt": "formatting",
    "console": "evaluating",
    "graph": "graphing",
    "version": "version",
}
_NOT_YET = {"login", "logout", "metadata", "modules", "query", "stacks", "test"}
_RECURSION_LIMIT = 20_000


class _Ordino(Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _NOT_YET:
            raise click.ClickException(
                f'Ordino has no "{args[0]}" command yet. Run it with Terraform or OpenTofu, which '
                "can work in this same folder."
            )
        if args[0] not in _MODULES:
            from ordino._diagnostics import did_you_mean

            ctx.fail(f'There is no command "{args[0]}".{did_you_mean(args[0], _MODULES)}')
        return super().resolve_command(ctx, args)


@click.group(cls=_Ordino, modules=_MODULES, context_settings=HELP, invoke_without_command=True)
@setting("-chdir", "DIR", "Work in this directory.")
@switch("-version", "The same as the version command.")
@switch("-v", "", hidden=True)
@switch("-install-autocomplete", "Set up completion in ~/.bashrc and ~/.zshrc.")
@switch("-uninstall-autocomplete", "Take it out again.")
@click.pass_context
def ordino(ctx: click.Context, /, chdir: str | None, version: bool, v: bool, **flags: bool) -> None:
    """Plans and applies Terraform configurations, and shows the order before it runs.

    \b
    In a folder of .tf files:
      ordino init      install the providers
      ordino plan      see what would change, in which order, and why
      ordino apply     do it

    `ordino COMMAND -help` explains each command. Terraform or OpenTofu can take over at any time.
    """
    ctx.obj = str(Path.cwd())
    if chdir is not None:
        try:
            os.chdir(chdir)
        except OSError as problem:
            raise click.ClickException(
                f"-chdir cannot enter {chdir}: {problem.strerror}."
            ) from None
    if version or v:
        from ordino._cli.version import version as command

        ctx.exit(ctx.invoke(command))
    if flags["install_autocomplete"] or flags["uninstall_autocomplete"]:
        from ordino._cli.completion import set_up

        set_up(is_wanted=flags["install_autocomplete"])
        ctx.exit()
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())
        ctx.exit(1)


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Error: Ordino does not run on Windows. Run it under WSL.")
    sys.setrecursionlimit(_RECURSION_LIMIT)
    # A run builds many small objects that live to its end, so frequent collections find nothing.
    gc.set_threshold(100_000, 50, 100)
    if line := os.environ.get("COMP_LINE"):
        from ordino._cli.completion import completions

        point = int(os.environ.get("COMP_POINT", len(line)))
        sys.stdout.writelines(f"{word}\n" for word in completions(ordino, line[:point]))
        return
    start_log()
    try:
        with steadfast_streams():
            status = ordino.main(prog_name="ordino", standalone_mode=False)
    except click.ClickException as problem:
        # Not click's 2, which means "there are changes".
        problem.show()
        status = 1
    except click.Abort:
        click.echo("Interrupted.", err=True)
        status = 1
    log.info("exit status %d", status or 0)
    gc.freeze()  # Spares the last collection, which would only free what the exit frees anyway.
    sys.exit(status)
