import json

import pytest

from ordino.base.diagnostics import DiagnosticError, SourceFile, error
from ordino.language.config import decode, locate
from ordino.language.hcl import Context, Function, parse_file
from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema, Nesting
from ordino.language.values import (
    DYNAMIC,
    NUMBER,
    SENSITIVE,
    STRING,
    ListType,
    ObjectType,
    Origin,
    OriginKind,
    conforms,
    from_python,
    marks_by_path,
    number,
    origins_of,
    to_json,
    unknown_from,
)


def optional(kind):
    return AttributeSchema(kind, optional=True)


INNER = BlockSchema({"n": optional(NUMBER)})
RULE = BlockSchema(
    {"port": AttributeSchema(NUMBER, required=True), "note": optional(STRING)},
    {"inner": NestedSchema(Nesting.LIST, INNER)},
)
LEGACY = BlockSchema(
    {
        "name": optional(STRING),
        "arn": AttributeSchema(STRING, computed=True),
        "route": optional(ListType(ObjectType({"to": STRING, "via": STRING}))),
    },
    {
        "rule": NestedSchema(Nesting.LIST, RULE, max_items=3),
        "member": NestedSchema(Nesting.SET, INNER),
        "named": NestedSchema(Nesting.MAP, INNER),
        "one": NestedSchema(Nesting.SINGLE, INNER),
        "group": NestedSchema(Nesting.GROUP, INNER),
    },
)
PORTS = NestedSchema(Nesting.LIST, BlockSchema(RULE.attributes))
MODERN = BlockSchema(
    {
        "ports": AttributeSchema(PORTS.attribute_type, optional=True, nested=PORTS),
        "route": LEGACY.attributes["route"],
    },
    {"any": NestedSchema(Nesting.LIST, BlockSchema({"value": optional(DYNAMIC)}))},
)
ORIGIN = Origin(OriginKind.ATTRIBUTE, "x_y.a")
NAMES = {
    "later": unknown_from(DYNAMIC, ORIGIN),
    "secret": from_python([1]).marked(SENSITIVE),
}


def lookup(name, subject):
    if name not in NAMES:
        raise error("Unknown name", name, subject)
    return NAMES[name]


def body(text):
    return parse_file(SourceFile("a.json" if text.startswith("{") else "a.tf", text))


def decoded(text, schema=LEGACY):
    value = decode(body(text), schema, Context(lookup, {}))
    assert conforms(value.type, schema.type)
    return value


def dynamic(kind, for_each, content, settings=""):
    return (
        f'dynamic "{kind}" {{\nfor_each = {for_each}\n{settings}\ncontent {{\n{content}\n}}\n}}\n'
    )


def rule(port, note=None, inner=()):
    return {"port": port, "note": note, "inner": [{"n": n} for n in inner]}


def test_what_is_left_out():
    assert decoded("") == LEGACY.empty_value()


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("name = 1", "name", "1"),
        ("arn = null", "arn", None),
        ('rule { port = "1" }\nrule { port = 2 }', "rule", [rule(1), rule(2)]),
        ("member { n = 1 }\nmember { n = 1 }", "member", [{"n": 1}]),
        ('named "a" { n = 1 }', "named", {"a": {"n": 1}}),
        ("one {}", "one", {"n": None}),
        (
            "rule { port = 1 }\n"
            + dynamic("rule", "{ b = 3, a = 2 }", "port = rule.value\nnote = rule.key"),
            "rule",
            [rule(1), rule(2, "a"), rule(3, "b")],
        ),
        (
            dynamic(
                "rule",
                "[[5, 6]]",
                "port = r.key\n" + dynamic("inner", "r.value", "n = inner.value + r.key"),
                "iterator = r",
            ),
            "rule",
            [rule(0, inner=[5, 6])],
        ),
        (dynamic("named", "{ a = 1 }", "", "labels = [named.key]"), "named", {"a": {"n": None}}),
        (dynamic("rule", "[]", "nonsense = 1"), "rule", []),
        (dynamic("one", "[]", ""), "one", None),
        ('route { to = "a" }', "route", [{"to": "a", "via": None}]),
        (dynamic("route", '["a"]', "to = route.value"), "route", [{"to": "a", "via": None}]),
        (dynamic("route", "[]", ""), "route", None),
        ("route = []", "route", []),
        ('{"route": [{"to": "a", "via": null}]}', "route", [{"to": "a", "via": None}]),
        (
            '{"dynamic": {"rule": {"for_each": [7], "content": {"port": "${rule.value}"}}}}',
            "rule",
            [rule(7)],
        ),
    ],
)
def test_values(text, name, expected):
    assert json.loads(to_json(decoded(text).entries[name])) == expected


def test_nested_attributes_and_open_types():
    value = decoded('ports = [{ port = "1" }]\nany { value = 1 }\nany { value = ["a"] }', MODERN)
    assert json.loads(to_json(value)) == {
        "ports": [{"port": 1, "note": None}],
        "route": None,
        "any": [{"value": 1}, {"value": ["a"]}],
    }


@pytest.mark.parametrize(
    ("text", "schema", "summary"),
    [
        ("nam = 1", LEGACY, "Unsupported argument"),
        ("name = []", LEGACY, "Incorrect attribute value type"),
        ('arn = "a"', LEGACY, "Value for unconfigurable attribute"),
        ("rule {}", LEGACY, "Missing required argument"),
        ("rule { port = null }", LEGACY, "Missing required argument"),
        (dynamic("rule", "[1, 2, 3, 4]", "port = 1"), LEGACY, "Too many rule blocks"),
        ("one {}\none {}", LEGACY, "Too many one blocks"),
        ('named "a" {}\nnamed "a" {}', LEGACY, "Duplicate named block"),
        (dynamic("rules", "[]", ""), LEGACY, "Unsupported block type"),
        (dynamic("rule", "null", ""), LEGACY, "Invalid dynamic for_each value"),
        (dynamic("rule", '"a"', ""), LEGACY, "Invalid dynamic for_each value"),
        (dynamic("rule", "[]", "", 'iterator = "r"'), LEGACY, "Invalid dynamic iterator name"),
        (dynamic("named", "[1]", "", "labels = [later]"), LEGACY, "Invalid dynamic block label"),
        (dynamic("rule", "later", "port = 1\nnonsense = 1"), LEGACY, "Unsupported argument"),
        ('dynamic "rule" { for_each = [] }', LEGACY, "Missing dynamic content block"),
        ("route = []\nroute {}", LEGACY, "Unsupported block type"),
        ("route {}", MODERN, "Unsupported block type"),
        ('ports = [{ note = "a" }]', MODERN, "Incorrect attribute value type"),
        ("", BlockSchema({}, {"a": NestedSchema(Nesting.SET, INNER, 1)}), "Insufficient a blocks"),
    ],
)
def test_errors(text, schema, summary):
    with pytest.raises(DiagnosticError) as failure:
        decoded(text, schema)
    assert [found.summary for found in failure.value.diagnostics] == [summary]


def test_an_unknown_for_each_makes_all_blocks_of_its_type_unknown():
    value = decoded("rule { port = 1 }\n" + dynamic("rule", "later", "port = 2")).entries["rule"]
    assert not value.is_known and value.type == ListType(RULE.type)
    assert origins_of(value) == {ORIGIN}


def test_an_unknown_for_each_stands_for_one_block_where_there_is_no_collection_of_blocks():
    value = decoded(dynamic("one", "later", "n = 1") + dynamic("route", "later", 'to = "a"'))
    assert not value.entries["one"].entries["n"].is_known
    [route] = value.entries["route"].elements
    assert not route.entries["to"].is_known and route.entries["via"].is_null


def test_marks_are_kept():
    text = "name = secret[0]\nmember { n = secret[0] }\n" + dynamic("rule", "secret", "port = 1")
    assert set(marks_by_path(decoded(text))) == {("name",), ("member",), ("rule", 0, "port")}


def test_a_sensitive_for_each_hides_whole_blocks_in_a_modern_schema():
    value = decoded(dynamic("any", "secret", "value = 1"), MODERN)
    assert ("any", 0) in marks_by_path(value)


def test_what_comes_from_a_sensitive_iterator_is_sensitive_at_any_depth():
    content = "port = 1\ninner { n = 2 }\ninner { n = rule.value }"
    marked = marks_by_path(decoded(dynamic("rule", "secret", content)))
    assert set(marked) == {("rule", 0, "port"), ("rule", 0, "inner", 1, "n")}


def test_only_constants_are_reused_between_instances():
    class Counter(Function):
        calls = 0

        def call(self, arguments):
            self.calls += 1
            return number(self.calls)

    shared = body("name = try(index, 0)\none { n = try(next(), 0) }")
    context = Context(lookup, {"next": Counter()})
    values = [decode(shared, LEGACY, context.child({"index": number(i)})) for i in (7, 8)]
    found = [(v.entries["name"].data, v.entries["one"].entries["n"].data) for v in values]
    assert found == [("7", 1), ("8", 2)]


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (("name",), '"a"'),
        (("route", 0, "to"), '"b"'),
        (("rule", 0, "port"), "1"),
        (("rule", 0, "note"), "rule"),
        (("rule", 5, "port"), "rule.value"),
        (("named", "k", "n"), "3"),
        (("arn",), None),
    ],
)
def test_locate(path, expected):
    text = 'name = "a"\nroute = [{ to = "b" }]\nrule { port = 1 }\nnamed "k" { n = 3 }\n'
    found = locate(body(text + dynamic("rule", "later", "port = rule.value")), path)
    assert (found and found.text) == expected
