import json

import pytest

from ordino.base.diagnostics import Diagnostic, Range, Severity, SourceFile
from ordino.output.problems import (
    diagnostic_json,
    render_diagnostic,
    render_diagnostics,
    validation_json,
)
from ordino.output.style import Style, plain

SOURCE = '# é\nresource "a" "b" {\n  size = "hunter2"\n}\nstray = 1'


def at(text, name="main.tf", source=SOURCE):
    start = source.index(text)
    return Range(SourceFile(name, source), start, start + len(text))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_place_the_block_and_the_line_are_shown(newline):
    subject = at('"hunter2"', source=SOURCE.replace("\n", newline))
    found = Diagnostic("Wrong type", "A number is required.", subject, address="a.b[0]")
    assert render_diagnostic(found, Style()).split("\n") == [
        "Error: Wrong type",
        "",
        "  with a.b[0],",
        '  on main.tf line 3, in resource "a" "b":',
        '   3:   size = "hunter2"',
        "",
        "A number is required.",
    ]


def test_a_line_after_a_block_is_not_in_it():
    assert "  on main.tf line 5:\n" in render_diagnostic(Diagnostic("X", "", at("stray")), Style())


def test_colour_boxes_it_and_underlines_the_fault():
    lines = render_diagnostic(Diagnostic("X", "Y", at("size")), Style(color=True)).split("\n")
    assert "╷" in lines[0] and "╵" in lines[-1]
    assert all("│" in line for line in lines[1:-1])
    assert any("\x1b[4msize\x1b[24m" in line for line in lines)


@pytest.mark.parametrize(
    "name", ["prod.tfvars", "a.auto.tfvars.json", "secrets.txt", "<value for var.size>"]
)
def test_the_values_of_variables_are_never_quoted(name):
    found = Diagnostic("Wrong type", "", at('"hunter2"', name))
    text = render_diagnostic(found, Style())
    assert f"on {name} line 3" in text
    assert "hunter2" not in text + json.dumps(diagnostic_json(found))


def test_a_file_of_one_long_line_is_clipped():
    source = "x" * 9000 + "fault" + "y" * 9000
    text = render_diagnostic(Diagnostic("X", "", at("fault", "a.tf.json", source)), Style())
    assert "xfaulty" in text and len(text) < 600


@pytest.mark.parametrize("source", ["", "a = \n"])
def test_the_end_of_a_file_is_a_place(source):
    found = Diagnostic("X", "", Range(SourceFile("a.tf", source), len(source), len(source)))
    assert f"on a.tf line {source.count(chr(10)) + 1}" in render_diagnostic(found, Style())
    assert diagnostic_json(found)["snippet"]["code"] == ""


def test_control_characters_are_escaped():
    assert plain("a\x1b[2J\r\x9b\u202e\tb\n") == "a\\x1b[2J\\r\\u009b\\u202e\tb\n"
    found = Diagnostic("\x1b", "\x1b", at("\x1b", "\x1b.tf", "a\x1b"), address="\x1b")
    assert "\x1b" not in render_diagnostic(found, Style())


def test_warnings_fold_and_errors_do_not():
    places = [at("size"), at("stray"), at("resource")]
    found = [Diagnostic("Old", "", place, severity) for severity in Severity for place in places]
    text = render_diagnostics(found, Style())
    assert (text.count("Warning: Old"), text.count("Error: Old")) == (1, 3)
    assert "(and 2 more similar warnings elsewhere)" in text


def test_validation_counts_and_places_in_bytes():
    found = [Diagnostic("X", "Y", at("size")), Diagnostic("W", severity=Severity.WARNING)]
    report = json.loads(validation_json(found))
    assert (report["valid"], report["error_count"], report["warning_count"]) == (False, 1, 1)
    entry = report["diagnostics"][0]
    assert entry["range"]["start"] == {"line": 3, "column": 3, "byte": 26}
    snippet = entry["snippet"]
    start, end = snippet["highlight_start_offset"], snippet["highlight_end_offset"]
    assert snippet["code"][start:end] == "size"
