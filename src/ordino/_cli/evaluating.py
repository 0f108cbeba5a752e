"""`ordino console`"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import click

from ordino._cli import flags as shared
from ordino._cli.console import Console
from ordino._cli.parsing import Command, setting, switch
from ordino._diagnostics import DiagnosticError, Range, SourceFile
from ordino._dialect import TERRAFORM
from ordino._hcl import parse_expression
from ordino._hcl.nodes import Call
from ordino._hcl.scanner import Scanner
from ordino._report import plain, render_value
from ordino._values import (
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    deep_marks,
    type_name,
)
from ordino._workflow.inspection import Evaluate, inspection

_NAME = "<console-input>"
_HELP = """Type an expression to see its value, or type(EXPRESSION) to see its type. It may use the
root module's variables, locals, resources and modules. To leave, type exit or press Control-D."""
_COLLECTIONS: dict[type, str] = {ListType: "list", SetType: "set", MapType: "map"}


@click.command(cls=Command)
@setting("-var", "NAME=VALUE", "Set a variable.", multiple=True)
@setting("-var-file", "FILE", "Set variables from a file.", multiple=True)
@switch("-compact-warnings", "Show only the titles of warnings.")
@switch("-input", "", default=True, hidden=True)
@shared.state_file
@shared.no_color
def console(**flags: Any) -> int:
    """Evaluate expressions against the configuration and the state.

    It reads the state once, takes no lock, and changes nothing. With piped input it stops at the
    first error.

    \b
      echo 'cidrsubnet(var.network, 8, 2)' | ordino console
    """
    variables = shared.variable_arguments(flags)
    with Console(flags, is_data=True) as user, inspection(user.project, variables) as evaluate:
        user.report()
        if sys.stdin.isatty():
            _converse(user, evaluate)
            return 0
        lines = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        answers: Iterable[str] = (_answer(evaluate, entry) for entry in _entries(lines))
        if user.project.dialect.name == TERRAFORM.name:
            answers = list(answers)[-1:]  # Scripts count on it: Terraform prints only the last.
        for answer in answers:
            user.print(answer)
    return user.status


def _converse(user: Console, evaluate: Evaluate) -> None:
    with suppress(ImportError):
        import_module("readline")  # Gives input() editing and a history.
    with suppress(EOFError, KeyboardInterrupt):
        for entry in _entries(iter(partial(input, "> "), None)):
            with user.diagnostics.catching():
                user.print(_answer(evaluate, entry))
            user.report()


def _entries(lines: Iterable[str]) -> Iterator[str]:
    """An entry goes on after a backslash, and while a bracket is open."""
    entry = ""
    for line in lines:
        entry += line.rstrip()
        if entry.strip() == "exit":
            return
        if entry.endswith("\\") or _is_open(entry):
            entry = entry.removesuffix("\\") + "\n"
        else:
            yield entry.strip()
            entry = ""
    if entry:
        yield entry


def _is_open(text: str) -> bool:
    try:
        kinds = [kind for kind, _, _ in Scanner(text, partial(Range, SourceFile("", text))).code()]
    except DiagnosticError:
        return False
    return sum(map(kinds.count, "([{")) > sum(map(kinds.count, ")]}"))


def _answer(evaluate: Evaluate, entry: str) -> str:
    if entry in ("", "help"):
        return entry and _HELP
    match expression := parse_expression(SourceFile(_NAME, entry)):
        case Call(name="type", arguments=[argument], expands_last=False):
            value = evaluate(argument)
            # The keys of a sensitive object are part of its type.
            is_secret = deep_marks(value) and ": " in _type_text(value.type)
            return "(sensitive value)" if is_secret else plain(_type_text(value.type))
    return render_value(evaluate(expression))


def _type_text(of: Type, margin: str = "") -> str:
    inner = margin + "    "

    def listed(opening: str, parts: list[str], closing: str) -> str:
        lines = "".join(f"\n{inner}{part}," for part in parts)
        return f"{opening}{lines}\n{margin}{closing}" if parts else opening + closing

    match of:
        case ObjectType():
            named = sorted(of.attributes.items())
            return listed("object({", [f"{n}: {_type_text(t, inner)}" for n, t in named], "})")
        case TupleType():
            return listed("tuple([", [_type_text(each, inner) for each in of.elements], "])")
        case ListType() | SetType() | MapType():
            name = _COLLECTIONS[type(of)]
            if isinstance(of.element, ObjectType | TupleType):
                return listed(f"{name}(", [_type_text(of.element, inner)], ")")
            return f"{name}({_type_text(of.element, margin)})"
    return type_name(of)
