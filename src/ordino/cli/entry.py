"""The `ordino` command itself."""

import gc
import os
import sys
from pathlib import Path

import click

from ordino.base.system.recursion import allow_deep_expressions
from ordino.cli.logs import log, start_log
from ordino.cli.parsing import HELP, Group, setting, switch
from ordino.cli.streams import steadfast_streams

_COMMANDS = """init validate plan apply destroy order why check fix facts test show output state
    taint untaint import refresh workspace force-unlock login logout get providers modules metadata
    fmt console graph version"""
"""In the order of the help. Each is in the file of `commands/` that has its name."""
_NOT_YET = {"query", "stacks"}
_DEPRECATED = {"env": 'Use "workspace".', "push": 'For a state, use "state push".'}


class _Ordino(Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] in _NOT_YET:
            raise click.ClickException(
                f'Ordino has no "{args[0]}" command yet. Run it with Terraform or OpenTofu, which '
                "can work in this same folder."
            )
        if args[0] in _DEPRECATED:
            ctx.fail(f'"{args[0]}" is deprecated, and Ordino lacks it. {_DEPRECATED[args[0]]}')
        if args[0] not in self.lazy_commands:
            from ordino.base.diagnostics import did_you_mean

            ctx.fail(f'There is no command "{args[0]}".{did_you_mean(args[0], self.lazy_commands)}')
        return super().resolve_command(ctx, args)


@click.group(
    cls=_Ordino, lazy_commands=_COMMANDS.split(), context_settings=HELP, invoke_without_command=True
)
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
        from ordino.cli.commands.version import version as command

        ctx.exit(ctx.invoke(command))
    if flags["install_autocomplete"] or flags["uninstall_autocomplete"]:
        from ordino.cli.completion import set_up

        set_up(is_wanted=flags["install_autocomplete"])
        ctx.exit()
    if ctx.invoked_subcommand is None:
        click.echo(ctx.get_help())
        ctx.exit(1)


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Error: Ordino does not run on Windows. Run it under WSL.")
    allow_deep_expressions()
    # A run builds many small objects that live to its end, so frequent collections find nothing.
    gc.set_threshold(500_000, 10, 100)
    if line := os.environ.get("COMP_LINE"):
        from ordino.cli.completion import completions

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
