"""The shapes of schema that the small providers do not have."""

import textwrap

import pytest

from ordino.base.diagnostics import DiagnosticError
from ordino.external.state import StoredOutput
from ordino.language import values as v
from ordino.language.schema import AttributeSchema, BlockSchema, NestedSchema, Nesting
from ordino.output.compatible import raw_output
from ordino.output.compatible.diff import compare, compare_block
from ordino.output.compatible.layout import Layout
from ordino.output.compatible.outline import ABSENT, UNKNOWN, Secret, changed_only_at
from ordino.output.style import Style

TEXT = AttributeSchema(v.STRING)
RULE = BlockSchema({"port": TEXT, "note": TEXT})


def nested(nesting):
    schema = NestedSchema(nesting, RULE)
    return AttributeSchema(schema.attribute_type, nested=schema)


SCHEMA = BlockSchema(
    {"text": TEXT, "by_name": nested(Nesting.MAP), "members": nested(Nesting.SET)},
    {"rule": NestedSchema(Nesting.SET, RULE), "site": NestedSchema(Nesting.MAP, RULE)},
)
A, B, C = ({"port": port, "note": ""} for port in "abc")

CASES = {
    "a set of blocks forces on its changed members": (
        {"rule": [A, B]},
        {"rule": [A, C]},
        """
        - rule { # forces replacement
            - port = "b" -> null
          }
        + rule { # forces replacement
            + port = "c"
          }

          # (1 unchanged block hidden)
        """,
    ),
    "labelled blocks": (
        {"site": {"x": A}},
        {"site": {"x": B}},
        """
        ~ site "x" {
            ~ port = "a" -> "b"
          }
        """,
    ),
    "blocks that become unknown": (
        {"site": {"x": A}},
        {"site": UNKNOWN},
        """
        ~ site (known after apply)
        - site "x" {
            - port = "a" -> null
          }
        """,
    ),
    "sensitive blocks": (
        {"site": Secret({"x": A})},
        {"site": Secret({"x": B})},
        """
        ~ site {
            # At least one attribute in this block is (or was) sensitive,
            # so its contents will not be displayed.
          }
        """,
    ),
    "a nested map": (
        {"by_name": {"x": A, "y": B}},
        {"by_name": {"x": C, "y": B}},
        """
        ~ by_name = {
            ~ "x" = {
                ~ port = "a" -> "c"
                  # (1 unchanged attribute hidden)
              },
              # (1 unchanged element hidden)
          }
        """,
    ),
    "a nested set": (
        {"members": [A, B]},
        {"members": [B]},
        """
        ~ members = [
            - {
                - note = "" -> null
                - port = "a" -> null
              },
              # (1 unchanged element hidden)
          ]
        """,
    ),
    "an empty string counts as unset": ({"text": ""}, {"text": "x"}, '\n+ text = "x"\n'),
}


@pytest.mark.parametrize(("before", "after", "expected"), CASES.values(), ids=CASES)
def test_layout(before, after, expected):
    text = Layout(Style()).text(compare_block(before, after, SCHEMA, (("rule",),)))
    inside = textwrap.dedent("\n".join(text.split("\n")[1:-1]))
    assert inside == textwrap.dedent(expected).strip("\n")


def test_the_schema_alone_hides_a_value():
    schema = BlockSchema(
        {
            "key": AttributeSchema(v.STRING, sensitive=True),
            "password": AttributeSchema(v.STRING, write_only=True),
        }
    )
    text = Layout(Style()).text(compare_block(None, {"key": "k", "password": "p"}, schema))
    assert text.split("\n")[1:-1] == [
        "      + key      = (sensitive value)",
        "      + password = (write-only attribute)",
    ]


@pytest.mark.parametrize("text", ["[" * 5000 + "]" * 5000, "[" * 99 + "]" * 99, "[NaN]", "{x"])
def test_what_only_looks_like_json_stays_a_string(text):
    assert Layout(Style()).text(compare(ABSENT, text)) == f'"{text}"'


def test_a_heredoc_cannot_steer_the_terminal():
    assert "a\\x1b[2J\\r" in Layout(Style()).text(compare(ABSENT, "a\x1b[2J\r\nb"))


def test_drift_is_kept_only_at_the_relevant_paths():
    before = {"tags": {"a": "1", "b": "1"}, "size": "1"}
    after = {"tags": {"a": "2", "b": "2", "c": "2"}, "size": "2"}
    kept = changed_only_at((("tags", "a"), ("tags", "c")), before, after)
    assert kept == {"tags": {"a": "2", "b": "1", "c": "2"}, "size": "1"}


def test_raw_output_takes_only_primitives():
    assert raw_output(StoredOutput(v.string("a\n"), sensitive=True)) == "a\n"
    assert raw_output(StoredOutput(v.TRUE)) == "true"
    for value in (v.null(v.STRING), v.from_python([])):
        with pytest.raises(DiagnosticError, match="Use -json"):
            raw_output(StoredOutput(value))


def test_a_block_without_attributes_is_shown():
    schema = BlockSchema({}, {"features": NestedSchema(Nesting.SINGLE, BlockSchema())})
    assert "+ features {}" in Layout(Style()).text(compare_block(None, {"features": {}}, schema))
