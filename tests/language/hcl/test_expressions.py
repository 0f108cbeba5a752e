"""Expressions against what OpenTofu plans for them, which is recorded in expressions.jsonl.

A result is JSON in which `?` is an unknown, or the title of an error. A `!` before it means that
some part of the value is sensitive.
"""

import json
import os
import subprocess
from decimal import Decimal
from pathlib import Path

import pytest
from support import tools

from ordino.base.diagnostics import DiagnosticError
from ordino.language.values import deep_marks, object_of, to_json

LINES = Path(__file__).with_name("expressions.jsonl").read_bytes().splitlines()
ROWS = dict(map(json.loads, LINES))
UNKNOWNS = {
    "d": "jsondecode(timestamp())",
    "s": "tostring(local.d)",
    "n": "tonumber(local.d)",
    "b": "tobool(local.d)",
    "l": 'local.b ? tolist(["a"]) : tolist(["a", "b"])',
}


def ours(value):
    if not value.is_known:
        return "?"
    if isinstance(value.data, tuple):
        return f"[{','.join(map(ours, value.data))}]"
    if isinstance(value.data, dict):
        return f"{{{','.join(f'{key}:{ours(value.data[key])}' for key in sorted(value.data))}}}"
    return theirs(json.loads(to_json(value), parse_float=Decimal), False)


def theirs(value, unknown):
    if unknown is True:
        return "?"
    if isinstance(value, list):
        return f"[{','.join(map(theirs, value, unknown or [False] * len(value)))}]"
    if isinstance(value, dict):
        keys = sorted({*value, *(unknown or {})})
        items = (f"{key}:{theirs(value.get(key), unknown and unknown.get(key))}" for key in keys)
        return f"{{{','.join(items)}}}"
    return f"{value:f}" if isinstance(value, Decimal) else json.dumps(value)


def planned(expressions, directory):
    def run(*arguments):
        environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
        command = [tools.tofu(), *arguments]
        done = subprocess.run(command, cwd=directory, env=environment, capture_output=True)
        return [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]

    def write(number, sensitive):
        text = (
            f'output "e{number}" {{\nsensitive = {sensitive}\nvalue = [{expressions[number]}\n]\n}}'
        )
        (directory / f"e{number}.tf").write_bytes(text.encode())

    locals_ = "".join(f"{name} = {text}\n" for name, text in UNKNOWNS.items())
    (directory / "main.tf").write_text(f"locals {{\n{locals_}}}")
    results = [""] * len(expressions)
    for number in range(len(expressions)):
        write(number, "false")
    # Each round gets further, once the outputs that failed are taken out or declared sensitive.
    while errors := [e["diagnostic"] for e in run("plan", "-json", "-out=p") if "diagnostic" in e]:
        for found in reversed(errors):
            number = int(found["range"]["filename"][1:-3])
            if found["summary"] == "Output refers to sensitive values":
                results[number] = "!"
                write(number, "true")
            else:
                results[number] = found["summary"]
                (directory / f"e{number}.tf").unlink(missing_ok=True)
    for name, change in run("show", "-json", "p")[0]["output_changes"].items():
        results[int(name[1:])] += theirs(change["after"], change["after_unknown"])[1:-1]
    return results


@pytest.fixture(scope="module")
def local(compute):
    values = {}
    for name, text in UNKNOWNS.items():
        values[name] = compute(text, local=object_of(values))
    return object_of(values)


@pytest.mark.parametrize("text", ROWS)
def test_result(text, compute, local):
    try:
        [value] = compute(f"[{text}\n]", local=local).elements
        result = "!" * bool(deep_marks(value)) + ours(value)
    except DiagnosticError as failure:
        result = failure.diagnostics[0].summary
    assert result == ROWS[text]


@pytest.mark.tools
def test_the_table_is_what_the_reference_gives(tmp_path):
    assert dict(zip(ROWS, planned(list(ROWS), tmp_path), strict=True)) == ROWS
