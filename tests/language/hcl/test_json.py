import pytest

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.language.hcl import (
    as_keyword,
    as_list,
    as_mapping,
    as_steps,
    as_traversal,
    evaluate,
    parse_file,
    parse_type,
    traversals,
)
from ordino.language.values import STRING, ListType, from_python, to_json

RESOURCES = {"resource": ["type", "name"]}


def parse(text):
    return parse_file(SourceFile("main.tf.json", text))


def expression(text):
    return parse(f'{{"a": {text}}}').just_attributes()["a"].expression


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ('{"resource": {"t": {"a": {}, "b": {}}}}', ["t.a", "t.b"]),
        ('{"resource": {"t": {"a": {}}}, "//": 1, "resource": {"u": {"a": {}}}}', ["t.a", "u.a"]),
        ('[{"resource": [{"t": [{"b": {}}, {"a": [{}, {}]}]}]}]', ["t.b", "t.a", "t.a"]),
        ('\ufeff{\r\n"resource": {"t": {"a": null}}\r\n}', []),
    ],
)
def test_blocks(text, labels):
    assert [".".join(block.labels) for block in parse(text).content([], RESOURCES).blocks] == labels


def test_the_schema_tells_blocks_from_arguments():
    body = parse('{"//": "a comment", "a": {"x": 1}, "b": {"x": 1}, "c": 1}')
    content, rest = body.partial(["a"], {"b": []})
    assert content.attributes["a"].range.text == '"a": {"x": 1}'
    assert [*content.blocks[0].body.just_attributes()] == ["x"]
    assert [*rest.just_attributes()] == ["c"]
    assert [*body.unchecked().attributes] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("text", "subject", "summary"),
    [
        ("", "", "Invalid JSON value"),
        ("1", "1", "Root value must be object"),
        ("{} {}", "{", "Extraneous data after value"),
        ('{"a": 1,}', ",", "Trailing comma"),
        ('{"a": [1', "[", "Unclosed JSON value"),
        ('{"a": 1 "b": 2}', '"b"', "Missing item separator"),
        ('{"a" = 1}', "=", "Missing property value colon"),
        ("{a: 1}", "a", "Invalid object property name"),
        ('{"a": True}', "True", "Invalid JSON value"),
        ('{"a": 01}', "01", "Invalid JSON value"),
        ('{"a": "\\d"}', '"\\d"', "Invalid JSON string"),
        ('{"a": "x\n}', '"x', "Invalid JSON string"),
        ('{"a": 1, "a": 2}', '"a"', "Duplicate argument"),
        ('{"resources": {}}', '"resources"', "Extraneous JSON object property"),
        ('{"resource": {"t": {}}}', "{}", "Missing block label"),
        ('{"resource": {"t": {"n": 1}}}', "1", "Incorrect JSON value type"),
        ('{"resource": ["t"]}', '"t"', "Incorrect JSON value type"),
    ],
)
def test_errors(text, subject, summary):
    with pytest.raises(DiagnosticError) as failure:
        parse(text).content(["a"], RESOURCES)
    [found] = failure.value.diagnostics
    assert (found.subject.text, found.summary) == (subject, summary)


def test_a_string_is_a_template_only_in_a_context(context):
    node = expression('{"${upper(\\"k\\")}": ["${1 + 1}", "$${x}", "//", null]}')
    assert evaluate(node, context) == from_python({"K": [2, "${x}", "//", None]})
    assert evaluate(node) == from_python({'${upper("k")}': ["${1 + 1}", "$${x}", "//", None]})


def test_a_broken_template_counts_only_when_used_as_one(context):
    node = expression('"${"')
    assert (evaluate(node).data, list(traversals(node))) == ("${", [])
    with pytest.raises(DiagnosticError, match="Missing expression"):
        evaluate(node, context)


def test_values_are_exact():
    assert to_json(evaluate(expression("[0.1, -1e2, 9007199254740993]"))) == (
        b"[0.1,-100,9007199254740993]"
    )
    assert evaluate(expression('"\\ud83d\\ude00 \\ud83d"')).data == "\U0001f600 \ufffd"
    with pytest.raises(DiagnosticError, match="Duplicate object attribute"):
        evaluate(expression('{"k": 1, "k": 2}'))


def test_ranges_inside_a_string_allow_for_its_escapes():
    node = expression('{"${a.b}": "\\n\\ud83d\\ude00\\u00e9 ${c[\\"k\\"].d} ${e}"}')
    assert [found.range.text for found in traversals(node)] == ["a.b", 'c[\\"k\\"].d', "e"]


def test_strings_stand_for_names_and_types():
    [reference, computed, template] = as_list(expression('["a.b", "a[i].c", "${a.b}"]'))
    assert as_traversal(reference).range.text == "a.b"
    assert as_steps(computed)[1][0].range.text == "i"
    assert as_traversal(computed) is as_traversal(template) is None
    assert [*map(as_keyword, as_mapping(expression('{"all": true}'))[0])] == ["all", None]
    assert parse_type(expression('"list(string)"')).type == ListType(STRING)
