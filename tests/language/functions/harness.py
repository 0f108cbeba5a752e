"""Evaluating expressions with Ordino and with a reference, and describing what comes out.

A description is the value as JSON, extended with all that JSON loses: `list(string)["a"]`,
`null(bool)`, `unknown(string, not_null=True)` and `sensitive(1)`. A failure is `error`.
"""

import json
import os
import subprocess
import zipfile
from pathlib import Path

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from msgspec.structs import asdict
from support import tools
from support.roots import HERE

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.base.dialect import OPENTOFU
from ordino.language.functions import Environment, library
from ordino.language.hcl import Context, evaluate, parse_expression
from ordino.language.values import (
    DYNAMIC,
    SENSITIVE,
    ListType,
    MapType,
    ObjectType,
    Refinements,
    SetType,
    TupleType,
    from_msgpack,
    mark_paths,
    numbers,
    object_of,
    to_json,
)

# Expressions can use these as `local.NAME`. Each is an unknown of that type.
UNKNOWNS = {
    "any": "jsondecode(timestamp())",
    "string": "base64encode(timestamp())",
    "maybe": 'timeadd(timestamp(), "1h")',
    "number": "abs(jsondecode(timestamp()))",
    "bool": 'endswith(timestamp(), "Z")',
    "list": 'split(",", timestamp())',
    "set": 'setunion(split(",", timestamp()))',
    "map": 'zipmap(split(",", timestamp()), split(",", timestamp()))',
    "tuple": 'regex("(.)(.)", timestamp())',
    "object": 'regex("(?P<a>.)(?P<b>.)", timestamp())',
}
FILES = {
    "a.txt": b"h\xc3\xa9llo\r\n",
    "binary": b"\xff\x00",
    "empty": b"",
    ".hidden": b"",
    "d/b.txt": b"b",
    "d/c.json": b"{}",
    "d/e/f.txt": b"f",
    "d/e/[x].md": b"x",
    "t/hello": b"Hello, ${name}!",
    "t/only": b"${value}",
    "t/bom": b"\xef\xbb\xbfa ${name}\r\n",
    "t/broken": b"a\n${name",
    "t/loop": b"%{ for x in xs ~}\n- ${upper(x)}\n%{ endfor ~}\n",
    "t/tree": b'(%{ for branch in tree }${templatefile("t/tree", {tree = branch})}%{ endfor })',
}


def type_text(kind):
    match kind:
        case ListType(element) | SetType(element) | MapType(element):
            return f"{type(kind).__name__.removesuffix('Type').lower()}({type_text(element)})"
        case TupleType(elements):
            return f"[{', '.join(map(type_text, elements))}]"
        case ObjectType(attributes):
            return f"{{{', '.join(f'{n}: {type_text(t)}' for n, t in sorted(attributes.items()))}}}"
    return kind.value


def describe(value):
    if value.marks:
        return f"sensitive({describe(value.unmarked())})"
    if value.is_null:
        return "null" if value.type is DYNAMIC else f"null({type_text(value.type)})"
    if not value.is_known:
        usual = asdict(Refinements())
        facts = [f"{k}={v!r}" for k, v in asdict(value.data.refinements).items() if v != usual[k]]
        return f"unknown({', '.join([type_text(value.type), *facts])})"
    label = "" if isinstance(value.type, TupleType | ObjectType) else type_text(value.type)
    if isinstance(value.data, tuple):
        return f"{label}[{', '.join(map(describe, value.data))}]"
    if isinstance(value.data, dict):
        entries = (f"{key}: {describe(value.data[key])}" for key in sorted(value.data))
        return f"{label}{{{', '.join(entries)}}}"
    if isinstance(value.data, str):
        return json.dumps(value.data, ensure_ascii=False)
    return to_json(value).decode() if label == "bool" else numbers.to_text(value.data)


def compute(source, dialect=OPENTOFU, applying=False, **variables):
    functions = library(Environment(HERE, dialect, "2031-02-03T04:05:06Z", applying))

    def lookup(name, _range):
        if name == "local":
            return object_of({name: compute(text) for name, text in UNKNOWNS.items()})
        return variables[name]

    return evaluate(parse_expression(SourceFile("main.tf", source)), Context(lookup, functions))


def ours(source, dialect):
    try:
        return describe(compute(source, dialect))
    except DiagnosticError:
        return "error"


def _field(message, number):
    return [f.data for f in UnknownFieldSet(Empty.FromString(message)) if f.field_number == number]


def _sensitive_paths(flags, path=()):
    if flags is True:
        yield path
    elif flags:
        for step, inner in flags.items() if isinstance(flags, dict) else enumerate(flags):
            yield from _sensitive_paths(inner, (*path, step))


def theirs(sources, dialect):
    """What the reference plans for each expression, in the current directory."""
    binary = tools.tofu() if dialect == OPENTOFU else tools.terraform()

    def run(*arguments):
        environment = os.environ | {"CHECKPOINT_DISABLE": "1"}
        done = subprocess.run(
            [binary, *arguments], capture_output=True, env=environment, timeout=90
        )
        return [json.loads(line) for line in done.stdout.splitlines()]

    Path("unknowns.tf").write_text(
        'terraform {\nrequired_providers {\nterraform = {source = "terraform.io/builtin/terraform"}'
        "\n}\n}\nlocals {\n" + "".join(f"{k} = {v}\n" for k, v in UNKNOWNS.items()) + "}\n"
    )
    # Expression n is on line n + 2. Those that fail are dropped until a plan succeeds.
    valid = dict.fromkeys(range(len(sources)))
    while True:
        lines = "".join(f"{text},\n" if n in valid else "\n" for n, text in enumerate(sources))
        Path("main.tf").write_text(
            f"locals {{ all = [\n{lines}] }}\n"
            'resource "terraform_data" "marks" { triggers_replace = local.all }\n'
            'output "values" {\nvalue = local.all\nsensitive = true\n}\n'
        )
        events = run("plan", "-json", "-out=plan")
        errors = [event["diagnostic"] for event in events if event["@level"] == "error"]
        assert events
        if not errors:
            break
        assert all("range" in error for error in errors), errors
        failed = {error["range"]["start"]["line"] - 2 for error in errors}
        assert failed <= valid.keys(), errors
        valid = {n: None for n in valid if n not in failed}
    # Only the saved plan has types and refinements, and only its JSON form has the marks.
    [output] = _field(zipfile.ZipFile("plan").read("tfplan"), 4)
    values = from_msgpack(_field(_field(_field(output, 2)[0], 2)[-1], 1)[0], DYNAMIC)
    flags = run("show", "-json", "plan")[0]["resource_changes"][0]["change"]["after_sensitive"]
    marks = dict.fromkeys(_sensitive_paths(flags.get("triggers_replace")), SENSITIVE)
    described = dict(zip(valid, map(describe, mark_paths(values, marks).elements), strict=True))
    return [described.get(n, "error") for n in range(len(sources))]


def write_files(directory):
    for name, content in FILES.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
