"""Results against those recorded from the references.

expressions.jsonl has each result as JSON. corners.jsonl has it as `harness` describes it, from
OpenTofu, and from Terraform too where that differs.
"""

import itertools
import json
import subprocess
from pathlib import Path

import pytest
from language.functions.harness import compute, ours, theirs
from support import tools
from support.roots import HERE

from ordino.base.diagnostics import DiagnosticError
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.functions import Environment, library

both_dialects = pytest.mark.parametrize("dialect", [OPENTOFU, TERRAFORM], ids=lambda d: d.name)


def rows(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_bytes().splitlines()]


def recorded(dialect):
    return {row["expr"]: row.get(dialect.name, row["result"]) for row in rows("corners.jsonl")}


def as_json(source, dialect):
    try:
        return compute(f"jsonencode({source})", dialect).data
    except DiagnosticError:
        return None


@both_dialects
def test_everyday_calls(dialect):
    expected = {row["expr"]: row.get("json") for row in rows("expressions.jsonl")}
    assert {source: as_json(source, dialect) for source in expected} == expected


@both_dialects
def test_corners(dialect):
    expected = recorded(dialect)
    assert {source: ours(source, dialect) for source in expected} == expected


@pytest.mark.tools
@both_dialects
def test_the_corners_are_what_the_reference_gives(dialect):
    expected = recorded(dialect)
    sources = list(expected)
    # The references take time for each error in proportion to the length of its file.
    batches = (theirs(sources[n : n + 500], dialect) for n in range(0, len(sources), 500))
    assert dict(zip(sources, itertools.chain(*batches), strict=True)) == expected


@pytest.mark.tools
@both_dialects
def test_the_names_are_those_of_the_reference(dialect):
    binary = tools.tofu() if dialect == OPENTOFU else tools.terraform()
    listing = subprocess.check_output([binary, "metadata", "functions", "-json"])
    listed = {name for name in json.loads(listing)["function_signatures"] if "::" not in name}
    functions = library(Environment(HERE, dialect, "", applying=False))
    offered = {name for name in functions if "::" not in name and functions[name]}
    # The listing leaves out the two that only explain their removal.
    assert offered | {"try", "can"} == listed | {"list", "map"}
