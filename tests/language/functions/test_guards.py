"""What errors say and keep secret, and the limits on runaway input."""

import sys
from pathlib import Path

import pytest
from language.functions.harness import compute

from ordino.base.diagnostics import DiagnosticError
from ordino.base.dialect import OPENTOFU, TERRAFORM
from ordino.language.values import SENSITIVE, string

BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def failure(source, dialect=OPENTOFU, **variables):
    with pytest.raises(DiagnosticError) as caught:
        compute(source, dialect, **variables)
    return str(caught.value)


@pytest.mark.parametrize(
    "source",
    [
        "tonumber(text)",
        "parseint(text, 10)",
        "lookup({}, text)",
        "lookup(tomap({a = 1}), text)",
        "transpose({(text) = null})",
        'format("%!${text}")',
        'regex(text, "")',
        'regex("(${text}", "")',
        'replace("", "/(${text}/", "")',
        'textencodebase64("", text)',
        'uuidv5(text, "")',
        "file(text)",
        "filemd5(text)",
        "cidrhost(text, 1)",
        'timeadd(text, "1h")',
        'timeadd("2031-01-01T00:00:00Z", text)',
        'yamldecode("*${text}")',
        'yamldecode("!!int ${text}")',
        "templatefile(text, {})",
        'templatefile("number", {x = text})',
        'templatestring("$${${text}}", {})',
        'templatestring("$${tonumber(x)}", {x = text})',
        'provider::terraform::decode_tfvars("a = ${text}")',
        'provider::terraform::encode_tfvars({"1${text}" = 1})',
    ],
)
@pytest.mark.parametrize("dialect", [OPENTOFU, TERRAFORM], ids=lambda d: d.name)
def test_an_error_quotes_a_value_unless_it_is_marked(source, dialect):
    Path("number").write_text("${tonumber(x)}")
    assert "hunter2" in failure(source, dialect, text=string("hunter2"))
    assert "hunter2" not in failure(source, dialect, text=string("hunter2").marked(SENSITIVE))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("upper()", 'upper needs an argument for "text"'),
        ("upper(1, 2)", "upper takes at most 1 argument, but has 2"),
        ('trim("a", null)', 'Argument 2 of trim is not valid: "characters" must not be null'),
        ('templatefile("t/hello", {nmae = 1})', "t/hello:1: Unknown template variable"),
        ('templatefile("t/broken", {name = 1})', "in t/broken:2"),
        ('csvdecode("a\\n1\\n2,3")', "line 3 of the CSV has 2 fields"),
        ('yamldecode("a: 1\\nb: !Ref x")', 'line 2 of the YAML, the tag "!Ref"'),
        ("list(1)", "write tolist"),
        ("range(1e18)", "at most 1024 numbers"),
        ("setproduct(range(1000), range(1000), range(1000))", "more than 1,000,000 elements"),
        ('format("%99999999999d", 1)', "at most 1,000,000"),
        ('format("%.99999999999f", 1)', "at most 1,000,000"),
        ('indent(1e15, "a\\nb")', "longer than 100,000,000"),
        ('replace(format("%100000s", ""), "", format("%100000s", ""))', "longer than"),
        ("yamldecode(bomb)", "aliases have expanded"),
        ('yamldecode(replace(format("%300s", ""), " ", "- "))', "nested more than"),
        ('fileset(".", replace(format("%50s", ""), " ", "{a,b}"))', "too many alternatives"),
    ],
)
def test_an_error_names_its_cause(source, message):
    assert message in failure(source, bomb=string(BOMB))


@pytest.mark.parametrize(
    "template",
    [
        '${templatefile("self", {})}',
        'a${templatefile("self", {})}${templatefile("self", {})}',
        '${templatestring(file("self"), {})}',
    ],
)
def test_a_template_that_renders_itself_is_stopped(template):
    Path("self").write_text(template)
    frames = sys.getrecursionlimit()
    message = failure('templatefile("self", {})')
    assert "one that renders itself" in message
    assert len(message) < 300
    assert sys.getrecursionlimit() == frames


def test_deep_recursion_that_ends_is_allowed_up_to_the_setting(monkeypatch):
    Path("down").write_text(
        '%{ for m in slice([n - 1], 0, min(n, 1)) }${templatefile("down", {n = m})}.%{ endfor }'
    )
    assert compute('templatefile("down", {n = 1000})').data == "." * 1000
    monkeypatch.setenv("TF_TEMPLATE_RECURSION_DEPTH", "3")
    assert compute('templatefile("down", {n = 3})').data == "..."
    assert "renders itself" in failure('templatefile("down", {n = 4})')


def test_fileset_follows_a_link_but_not_round_a_loop():
    Path("d/e/up").symlink_to("..")
    Path("link").symlink_to("d/e")
    assert compute('join(" ", fileset("d", "**/*.txt"))').data == "b.txt e/f.txt"
    assert compute('join(" ", fileset(".", "l*/*.txt"))').data == "link/f.txt"
