import sys

import pytest
from support.roots import HERE

from ordino.base.diagnostics import SourceFile, error
from ordino.base.dialect import OPENTOFU
from ordino.language.functions import Environment, library
from ordino.language.hcl import Context, evaluate, parse_expression


@pytest.fixture(autouse=True)
def room_to_recurse():
    """The least that the nesting limit is documented to need."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(10_000)
    yield
    sys.setrecursionlimit(usual)


@pytest.fixture(scope="session")
def context():
    """The built-in functions, and no names."""

    def lookup(name, where):
        raise error("Unknown variable", name, where)

    return Context(lookup, library(Environment(HERE, OPENTOFU, "2031-02-03T04:05:06Z", False)))


@pytest.fixture(scope="session")
def compute(context):
    def compute(text, **variables):
        return evaluate(parse_expression(SourceFile("main.tf", text)), context.child(variables))

    return compute
