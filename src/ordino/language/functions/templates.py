"""`templatefile` and `templatestring`."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Annotated, cast
from unicodedata import normalize

from msgspec import Struct

from ordino.base.diagnostics import DiagnosticError, Range, SourceFile, did_you_mean, error
from ordino.base.dialect import TERRAFORM
from ordino.base.system.recursion import extra_frames
from ordino.language.functions.calling import (
    Environment,
    Marked,
    RefusalError,
    Takes,
    converted,
    function,
    quote,
)
from ordino.language.functions.catalog import library, library_without_files
from ordino.language.functions.files import file
from ordino.language.functions.shapes import MAPPINGS, require
from ordino.language.functions.tfvars import is_identifier
from ordino.language.hcl import (
    CallError,
    Context,
    Expression,
    Function,
    UnsupportedError,
    evaluate,
    parse_template,
    traversals,
)
from ordino.language.values import DYNAMIC, STRING, Marks, Value, deep_marks, unknown, unmark_deep

_NO_FILE = "<template>"
_WITHHELD = "The details are not shown, because they could reveal a sensitive value"
_DEPTH_SETTING = "TF_TEMPLATE_RECURSION_DEPTH"
_MAX_DEPTH = 1024
_FRAMES_PER_TEMPLATE = 100
_MAX_OVERRUNS = 1000
_TOO_DEEP = "templates render each other without end; look for one that renders itself"


class _Nesting(Struct):
    depth: int = 0
    overruns: int = 0
    """Passing the depth limit is an error like any other, which a branch not taken may discard."""


_nesting: ContextVar[_Nesting | None] = ContextVar("nesting", default=None)


class _RunawayError(Exception):
    """Ends every template at once. One that renders itself twice would overrun 2**1024 times."""


def _check_depth(environment: Environment, nesting: _Nesting) -> None:
    if not environment.behaviour.nests_templates:
        raise RefusalError("in Terraform, one template cannot render another")
    try:
        limit = min(int(environment.root.variable(_DEPTH_SETTING) or _MAX_DEPTH), _MAX_DEPTH)
    except ValueError:
        raise RefusalError(f"{_DEPTH_SETTING} must be a whole number") from None
    if nesting.depth > limit:
        nesting.overruns += 1
        raise _RunawayError if nesting.overruns > _MAX_OVERRUNS else RefusalError(_TOO_DEEP)


@contextmanager
def _one_deeper(environment: Environment) -> Iterator[None]:
    nesting = _nesting.get() or _Nesting()
    if nesting.depth:
        _check_depth(environment, nesting)
    outer = _nesting.set(nesting)
    nesting.depth += 1
    try:
        with extra_frames(_FRAMES_PER_TEMPLATE):
            yield
    except _RunawayError:
        if nesting.depth > 1:
            raise
        raise RefusalError(_TOO_DEEP) from None
    finally:
        nesting.depth -= 1
        _nesting.reset(outer)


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
            detail = f'The variables given to it have no "{variable}".{hint}'
            raise error("Unknown template variable", detail, place)
    functions = library(environment)
    if name == _NO_FILE and not environment.behaviour.string_templates_read_files:
        functions = library_without_files(environment)
    if more := environment.provider_functions():
        functions = ChainMap(dict(more), cast(dict[str, Function], functions))
    with _one_deeper(environment):
        return evaluate(template, Context(lambda name, _: variables.entries[name], functions))


def _render(
    environment: Environment,
    name: str,
    text: str,
    variables: Value,
    source: Value,
    *,
    secret: Marks,
) -> Value:
    """The result is marked like its `source`, and with `secret`, the marks off the variables."""
    require(variables, MAPPINGS, 1)
    for variable in variables.entries:
        if not is_identifier(variable):
            raise RefusalError("{} cannot be a variable's name", quote(variable), argument=1)
    try:
        result = _evaluate(environment, name, text, variables)
    except UnsupportedError:
        raise
    except DiagnosticError as failure:
        first = failure.diagnostics[0]
        if _TOO_DEEP in first.detail:
            raise RefusalError(_TOO_DEEP) from None  # Once, and not once for each level.
        place = "the sensitive template" if source.marks else first.subject or name
        detail = _WITHHELD if secret or source.marks else first.detail
        raise CallError(f"in {place}: {first.summary}. {detail}") from None
    if result.is_null and not environment.behaviour.templates_may_be_null:
        raise RefusalError("the template's result is null")
    return result.marked(source.marks | secret)


@function(nullable=True, evaluates=True)
def templatefile(
    environment: Environment,
    path: Annotated[Value, STRING, Takes.UNKNOWN | Takes.MARKED],
    variables: Annotated[Value, Takes.UNKNOWN | Takes.UNTYPED | Takes.MARKED],
) -> Value:
    marks = deep_marks(variables)
    if not (path.is_known and variables.is_known):
        marks |= path.marks if environment.behaviour.unknown_results_keep_marks else 0
        return unknown(DYNAMIC, path, variables).marked(marks)
    text = normalize("NFC", file(environment, path.data))
    return _render(environment, path.data, text, unmark_deep(variables), path, secret=marks)


@function(nullable=True, evaluates=True)
def templatestring(
    environment: Environment, template: Annotated[Value, STRING, Takes.MARKED], variables: Marked
) -> Value:
    return _render(
        environment, _NO_FILE, template.data, variables, template, secret=variables.marks
    )


@function("templatestring", returns=STRING, dialect=TERRAFORM, evaluates=True)
def _templatestring_of_strings(
    environment: Environment, template: Marked, variables: Marked
) -> Value:
    if template.type is not STRING:
        raise RefusalError("the template must be a string", argument=0)
    plain, marks = unmark_deep(variables), deep_marks(variables)
    result = _render(environment, _NO_FILE, template.data, plain, template, secret=marks)
    return converted(result, STRING)
