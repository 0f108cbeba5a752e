"""`templatefile` and `templatestring`."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Annotated
from unicodedata import normalize

from ordino._diagnostics import DiagnosticError, Range, SourceFile, did_you_mean
from ordino._dialect import TERRAFORM
from ordino._functions.calling import (
    Environment,
    Marked,
    RefusalError,
    Takes,
    converted,
    function,
    quote,
)
from ordino._functions.files import file
from ordino._functions.registry import library
from ordino._functions.shapes import MAPPINGS, require
from ordino._functions.tfvars import is_identifier
from ordino._hcl import (
    CallError,
    Context,
    Expression,
    UnsupportedError,
    evaluate,
    parse_template,
    traversals,
)
from ordino._values import STRING, Value, deep_marks, unmark_deep

Text = Annotated[Value, STRING, Takes.MARKED]

_DEPTH_SETTING = "TF_TEMPLATE_RECURSION_DEPTH"
_MAX_DEPTH = 1024
_FRAMES_PER_TEMPLATE = 100
_depth = ContextVar("depth", default=0)


class _RunawayError(Exception):
    """No diagnostic, so that it ends every template at once. One that includes itself twice would
    otherwise meet the limit 2**1024 times."""


def _depth_limit(environment: Environment) -> int:
    if environment.dialect == TERRAFORM:
        return 0
    try:
        return min(int(os.environ.get(_DEPTH_SETTING) or _MAX_DEPTH), _MAX_DEPTH)
    except ValueError:
        raise RefusalError(f"{_DEPTH_SETTING} must be a whole number") from None


@contextmanager
def _one_deeper(environment: Environment) -> Iterator[None]:
    depth, limit = _depth.get(), _depth_limit(environment)
    if depth > limit:
        if depth and limit:
            raise _RunawayError
        raise RefusalError(f"in {environment.dialect.title}, one template cannot render another")
    frames = sys.getrecursionlimit()
    sys.setrecursionlimit(frames + _FRAMES_PER_TEMPLATE)
    outer = _depth.set(depth + 1)
    try:
        yield
    except _RunawayError:
        if depth:
            raise
        raise RefusalError(
            f"templates render each other more than {limit} deep; look for one that renders itself"
        ) from None
    finally:
        _depth.reset(outer)
        sys.setrecursionlimit(frames)


@lru_cache(maxsize=64)
def _parsed(name: str, text: str) -> tuple[Expression, dict[str, Range]]:
    """A template, with a place where it uses each variable."""
    template = parse_template(SourceFile(name, text.removeprefix("\ufeff")))
    return template, {use.root: use.range for use in traversals(template)}


def _evaluate(environment: Environment, name: str, text: str, variables: Value) -> Value:
    template, uses = _parsed(name, text)
    for variable, place in uses.items():
        if variable not in variables.entries:
            hint = did_you_mean(variable, variables.entries)
            raise RefusalError("there is no {}, which {} uses.{}", quote(variable), place, hint)
    scope = Context(lambda variable, _: variables.entries[variable], library(environment))
    with _one_deeper(environment):
        return evaluate(template, scope)


def _render(
    environment: Environment, source: Value, name: str, text: str, variables: Value, *, hide: bool
) -> Value:
    """`hide` says that the variables are secret, though their marks may have been taken off."""
    require(variables, MAPPINGS, 1)
    for variable in variables.entries:
        if not is_identifier(variable):
            raise RefusalError("{} cannot be a variable's name", quote(variable), argument=1)
    try:
        return _evaluate(environment, name, text, variables).marked(source.marks)
    except UnsupportedError:
        raise
    except DiagnosticError as failure:
        first = failure.diagnostics[0]
        place = "the sensitive template" if source.marks else first.subject or name
        detail = (
            "The details could reveal a sensitive value" if hide or source.marks else first.detail
        )
        raise CallError(f"in {place}: {first.summary}. {detail}") from None


@function(nullable=True)
def templatefile(environment: Environment, path: Text, variables: Marked) -> Value:
    marks, plain = deep_marks(variables), unmark_deep(variables)
    text = normalize("NFC", file(path.data))
    return _render(environment, path, path.data, text, plain, hide=bool(marks)).marked(marks)


@function(nullable=True)
def templatestring(environment: Environment, template: Text, variables: Marked) -> Value:
    marks = variables.marks
    result = _render(environment, template, "template", template.data, variables, hide=bool(marks))
    return result.marked(marks)


@function("templatestring", returns=STRING, dialect=TERRAFORM)
def _templatestring_as_string(environment: Environment, template: Text, variables: Marked) -> Value:
    result = templatestring(environment, template, variables)
    if result.is_null:
        raise RefusalError("the template's result is null")
    return converted(result, STRING)
