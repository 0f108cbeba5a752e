"""One evaluation: dispatch over the kinds of node, and the problems found so far.

A node that fails does not stop the evaluation. Its problem is recorded and an unknown stands in
for it, because the language can still use the rest: in `true ? 1 : "x${[][0]}"` the failure is
forgotten, yet the failed string makes the result "1".
"""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec.structs import replace

from ordino.base.diagnostics import Diagnostic, DiagnosticError, Range, error
from ordino.language.hcl.context import Context, Namespace
from ordino.language.hcl.nodes import Expression, Literal
from ordino.language.values import DYNAMIC, Type, Value, unknown

Rule = Callable[["Evaluation", Any, Context], Value]


class UnsupportedError(DiagnosticError):
    """No fault of the values. Not even `try` may hide it, or the result would be wrong."""


def _no_variables(name: str, range: Range) -> Value | Namespace:
    raise error(
        "Variables not allowed",
        f'Only a constant is allowed here, so "{name}" cannot be used. If it is meant as text, '
        "put it in quotes.",
        range,
    )


NO_FUNCTIONS: Mapping[str, Any] = {}
CONSTANTS_ONLY = Context(_no_variables, NO_FUNCTIONS)


class Evaluation:
    __slots__ = ("_rules", "problems")

    def __init__(self, rules: Mapping[type, Rule]) -> None:
        self._rules = rules
        self.problems: list[Diagnostic] = []

    def value(self, node: Expression, context: Context) -> Value:
        if node.__class__ is Literal:
            return node.value
        try:
            return self._rules[node.__class__](self, node, context)
        except DiagnosticError as failure:
            return self.failed(failure)

    def attempt(self, node: Expression, context: Context) -> tuple[Value, list[Diagnostic]]:
        """A value with its problems, which are not recorded."""
        outer, self.problems = self.problems, []
        value, problems = self.value(node, context), self.problems
        self.problems = outer
        return value, problems

    def failed(self, failure: DiagnosticError, of_type: Type = DYNAMIC) -> Value:
        """Record a failure, and give its stand-in."""
        if isinstance(failure, UnsupportedError):
            raise failure
        self.problems.extend(failure.diagnostics)
        return unknown(of_type)

    def withhold_details(self, since: int) -> None:
        """The elements of a marked collection are not marked, so a detail might quote one."""
        detail = "The details are not shown, because they could reveal a sensitive value."
        self.problems[since:] = [replace(found, detail=detail) for found in self.problems[since:]]
