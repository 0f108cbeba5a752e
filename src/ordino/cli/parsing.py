"""Terraform's way with flags, on top of click: one dash or two, and `-flag=false`."""

import keyword
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, TypeVar

import click

from ordino.cli.logs import log

F = TypeVar("F", bound=Callable[..., Any])
HELP = {"help_option_names": ["-help", "-h"], "max_content_width": 100}
_REPEATED = "ordino.repeated"


class Switch(click.Option):
    """A flag that is true when it stands alone."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return self.opts[0] + ("=false" if self.default else ""), self.help or ""


class Setting(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str]:
        return f"{self.opts[0]}={self.make_metavar(ctx)}", self.help or ""


def switch(name: str, help: str, *, default: bool = False, **more: Any) -> Callable[[F], F]:
    names = name, name[1:].replace("-", "_")
    return click.option(*names, cls=Switch, type=bool, default=default, help=help, **more)


def setting(name: str, metavar: str, help: str, **more: Any) -> Callable[[F], F]:
    names = name, name[1:].replace("-", "_")
    return click.option(*names, cls=Setting, metavar=metavar, help=help, **more)


def refused(name: str, instead: str) -> Callable[[F], F]:
    """A switch of Terraform or OpenTofu that Ordino lacks."""

    def refuse(ctx: click.Context, param: click.Parameter, given: bool) -> None:
        if given:
            raise click.UsageError(f"Ordino has no {name}. {instead}")

    return switch(name, "", hidden=True, expose_value=False, callback=refuse)


def together(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for flag in reversed(flags):
            function = flag(function)
        return function

    return decorate


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        name = "_".join(ctx.command_path.split()[1:])
        args = [*_from_environment("TF_CLI_ARGS"), *_from_environment(f"TF_CLI_ARGS_{name}"), *args]
        args = normalized(self, ctx, args)
        _note_order(self, ctx, args)
        log.info("%s, given: %s", ctx.command_path, ", ".join(map(str, ctx.meta[_REPEATED])))
        return super().parse_args(ctx, args)


def _note_order(command: click.Command, ctx: click.Context, args: list[str]) -> None:
    ctx.meta[_REPEATED] = [param.name for param in command.make_parser(ctx).parse_args([*args])[2]]


def given_flags() -> list[str]:
    """The names of the present command's flags, as often and in the order that they were given."""
    names: list[str] = click.get_current_context().meta[_REPEATED]
    return names


def _from_environment(name: str) -> list[str]:
    try:
        return shlex.split(os.environ.get(name, ""))
    except ValueError as problem:
        raise click.UsageError(f"${name} cannot be split into arguments: {problem}.") from None


def normalized(command: click.Command, ctx: click.Context, args: list[str]) -> list[str]:
    options = {
        name: param
        for param in command.get_params(ctx)
        if isinstance(param, click.Option)
        for name in param.opts
    }
    result: list[str] = []
    remaining = iter(args)
    for arg in remaining:
        if arg == "--" or (isinstance(command, click.Group) and not arg.startswith("-")):
            return [*result, arg, *remaining]
        if not arg.startswith("-") or arg == "-":
            result.append(arg)
            continue
        name, equals, value = arg.removeprefix("-" if arg.startswith("--") else "").partition("=")
        if name not in options:
            raise click.NoSuchOption(name, possibilities=options, ctx=ctx)
        if isinstance(options[name], Switch) and not equals:
            equals, value = "=", "true"
        result.append(name + equals + value)
        if isinstance(options[name], Setting) and not equals:
            result += [each for each in [next(remaining, None)] if each is not None]
    return result


class Group(click.Group):
    """Imports a command's module only when it is asked for, which keeps start-up quick."""

    command_class = Command

    def __init__(
        self,
        *args: Any,
        lazy_commands: Sequence[str] = (),
        aliases: Mapping[str, str] = {},
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.lazy_commands, self.aliases = lazy_commands, aliases

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args = normalized(self, ctx, args)
        _note_order(self, ctx, args)
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.lazy_commands, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = self.aliases.get(cmd_name, cmd_name)
        if cmd_name not in self.lazy_commands:
            return super().get_command(ctx, cmd_name)
        name = cmd_name.replace("-", "_") + "_" * keyword.iskeyword(cmd_name)
        command: click.Command = getattr(import_module(f"ordino.cli.commands.{name}"), name)
        return command
