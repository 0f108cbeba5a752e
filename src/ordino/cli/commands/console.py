"""`ordino console`"""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import click

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile
from ordino.cli import flags as shared
from ordino.cli.console import Console
from ordino.cli.parsing import Command, switch
from ordino.engine.changes import Plan
from ordino.language.hcl import parse_expression
from ordino.language.hcl.nodes import Call
from ordino.language.hcl.scanner import Scanner
from ordino.language.values import (
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
    deep_marks,
    type_name,
)
from ordino.operations.evaluation import Evaluate, inspection
from ordino.operations.plan.request import Request, make_plan
from ordino.output.compatible import render_value
from ordino.output.style import plain

_NAME = "<console-input>"
_HELP = """Type an expression to see its value, or type(EXPRESSION) to see its type. It may use the
root module's variables, locals, resources and modules. To leave, type exit or press Control-D."""
_COLLECTIONS: dict[type, str] = {ListType: "list", SetType: "set", MapType: "map"}


@click.command(cls=Command)
@switch("-plan", "Make a plan first, and evaluate against what it would leave.")
@switch("-input", "", default=True, hidden=True)
@shared.state_file
@shared.variables
@shared.messages
def console(**flags: Any) -> int:
    """Evaluate expressions against the configuration and the state.

    It reads the state once, and changes nothing. Only -plan takes the lock, while it plans. With
    piped input it stops at the first error.

    \b
      echo 'cidrsubnet(var.network, 8, 2)' | ordino console
    """
    flags["input"] &= sys.stdin.isatty()  # What is piped in is expressions, and not answers.
    with Console(flags, is_data=True) as user, inspection(user.project, _plan(user)) as evaluate:
        user.report()
        if sys.stdin.isatty():
            _converse(user, evaluate)
            return 0
        lines = (line.decode("utf-8-sig", "replace") for line in sys.stdin.buffer)
        answers: Iterable[str] = (_answer(evaluate, entry) for entry in _entries(lines))
        if not user.project.dialect.console_prints_every_result:
            answers = list(answers)[-1:]  # Scripts count on it.
        for answer in answers:
            user.print(answer)
    return user.status


def _plan(user: Console) -> Plan | None:
    if not user.flags["plan"]:
        return None
    user.flags = {**user.flags, "lock": True, "lock_timeout": 0.0, "parallelism": 10}
    request = Request(variables=user.project.variable_arguments, ask=user.project.ask_variable)
    with user.operation("OperationTypePlan") as operation:
        reviewed = make_plan(operation, request)
    user.diagnostics.add(*reviewed.refusals)
    return reviewed.plan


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
