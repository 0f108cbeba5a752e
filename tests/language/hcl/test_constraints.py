import json
import os
import subprocess

import pytest
from support import tools

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.language.hcl import parse_expression, parse_type
from ordino.language.values import STRING, ConversionError, to_json, type_to_json, unknown

PORT = "object({ port = optional(number, 80), name = optional(string) })"
FILLED = {"name": None, "port": 80}
ROWS = [
    ("string", "1", "1"),
    ("any", "[1, true]", [1, True]),
    ("list", '[1, "a"]', ["1", "a"]),
    ("map", "{ a = 1 }", {"a": 1}),
    ("set(number)", '["2", 1, 2]', [1, 2]),
    ("tuple([string, bool])", '[1, "true"]', ["1", True]),
    ("object({ a = string })", "{ a = 1, b = 2 }", {"a": "1"}),
    (PORT, "{}", FILLED),
    (PORT, "{ port = null }", FILLED),
    (PORT, "null", None),
    (PORT, '{ for k in ["name"] : k => 1 }', {"name": "1", "port": 80}),
    (f"list({PORT})", '[{}, { port = "1" }, null]', [FILLED, {"name": None, "port": 1}, None]),
    (f"list({PORT})", "[]", []),
    (f"set({PORT})", "[{}, { port = 80 }]", [FILLED]),
    (f"map({PORT})", "{ a = {} }", {"a": FILLED}),
    (f"tuple([string, {PORT}])", '["a", {}]', ["a", FILLED]),
    (f"object({{ a = optional({PORT}) }})", "{}", {"a": None}),
    (f"object({{ a = optional({PORT}, {{}}) }})", "{}", {"a": FILLED}),
    (f"object({{ a = optional(list({PORT}), [{{}}]) }})", "{ a = null }", {"a": [FILLED]}),
    ("list(object({ a = optional(any, 1) }))", '[{}, { a = "x" }]', [{"a": "1"}, {"a": "x"}]),
    ("object({ a = optional(any) })", "{}", {"a": None}),
    # A conditional makes lists and maps of its results, without needing a function.
    (
        f"list({PORT})",
        "true ? [{ port = null }, { port = 1 }] : []",
        [FILLED, FILLED | {"port": 1}],
    ),
    (f"map({PORT})", "true ? { a = {} } : {}", {"a": FILLED}),
    (PORT, 'true ? { name = "x" } : {}', {"name": "x", "port": 80}),
]


def constraint(text):
    return parse_type(parse_expression(SourceFile("main.tf", text)))


@pytest.mark.parametrize(("type_text", "given", "expected"), ROWS)
def test_defaults_then_conversion(type_text, given, expected, compute):
    encoded = to_json(constraint(type_text).apply(compute(given)))
    assert encoded.decode() == json.dumps(expected, sort_keys=True, separators=(",", ":"))


@pytest.mark.tools
def test_values_and_types_are_the_reference_s(tmp_path, compute):
    blocks = (
        f'variable "v{n}" {{\ntype = {type_text}\ndefault = {given}\n}}\n'
        f'output "v{n}" {{ value = [var.v{n}] }}\n'
        for n, (type_text, given, _) in enumerate(ROWS)
    )
    (tmp_path / "main.tf").write_text("".join(blocks))
    command = [tools.tofu(), "apply", "-auto-approve"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {"CHECKPOINT_DISABLE": "1"}, check=True)
    outputs = json.loads((tmp_path / "terraform.tfstate").read_bytes())["outputs"]
    for n, (type_text, given, expected) in enumerate(ROWS):
        of_type = type_to_json(constraint(type_text).apply(compute(given)).type)
        assert outputs[f"v{n}"] == {"value": [expected], "type": ["tuple", [of_type]]}, type_text


def test_marks_stay_where_they_were(compute):
    value = constraint(f"list({PORT})").apply(compute("[sensitive({}), {}]"))
    assert [bool(part.marks) for part in (value, *value.elements)] == [False, True, False]


def test_an_unknown_with_a_default_is_not_null(compute):
    given = compute("{ a = s, b = s }", s=unknown(STRING))
    value = constraint('object({ a = optional(string, "x"), b = optional(string) })').apply(given)
    assert [value.entries[name].data.refinements.not_null for name in "ab"] == [True, False]


def test_a_value_that_does_not_fit(compute):
    with pytest.raises(ConversionError, match="port"):
        constraint(PORT).apply(compute('{ port = "http" }'))


@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        ('"string"', '"string"', "without quotes"),
        ("list(strnig)", "strnig", 'Did you mean "string"?'),
        ("set", "set", "set(string)"),
        ("list(map)", "map", "map(string)"),
        ("map(string, string)", "map(string, string)", "one argument"),
        ("tuple(string)", "tuple(string)", "tuple(["),
        ("string()", "string()", "without parentheses"),
        ("list(optional(string))", "optional(string)", "Only an attribute"),
        ('object({ "a" = string })', '"a"', "plain word"),
        ("object({ a = string, a = bool })", "a", "twice"),
        ("object({ a = optional() })", "optional()", "optional(type)"),
        ('object({ a = optional(number, "x") })', '"x"', "does not fit"),
        ("object({ a = optional(number, var.x) })", "var", "constant"),
    ],
)
def test_errors(text, subject, words):
    with pytest.raises(DiagnosticError) as failure:
        constraint(text)
    [found] = failure.value.diagnostics
    assert found.subject.text == subject
    assert words in found.detail
