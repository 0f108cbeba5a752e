"""Native files: their structure, their errors and their limits."""

import pytest

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.language.hcl import evaluate, parse_expression, parse_file, read_source, traversals
from ordino.language.hcl.cursor import MAX_NESTING
from ordino.language.values import from_python

CLEAN = """\
# A comment
size = 1 // another
resource "a" b /* and another */ {
  tags = {
    k = "v" # and one more
    "l" : [1,
      2,
    ],
  }
  inner { on = true }
  empty {}
}
naïve-name = <<E
E
"""


def parse(text):
    return parse_file(SourceFile("main.tf", text))


def outline(body):
    content = body.unchecked()
    return (
        {name: (a.range.line, evaluate(a.expression)) for name, a in content.attributes.items()},
        [(b.range.line, b.type, b.labels, outline(b.body)) for b in content.blocks],
    )


def problems(action):
    with pytest.raises(DiagnosticError) as failure:
        action()
    return failure.value.diagnostics


def test_structure_and_ranges():
    content = parse(CLEAN).content(["size", "naïve-name"], {"resource": ["type", "name"]})
    size, [block] = content.attributes["size"], content.blocks
    assert (size.range.text, size.name_range.text) == ("size = 1", "size")
    assert (block.labels, block.range.text) == (("a", "b"), 'resource "a" b')
    assert [label.text for label in block.label_ranges] == ['"a"', "b"]
    assert block.whole_range.text == "\n".join(CLEAN.splitlines()[2:12])
    assert outline(block.body) == (
        {"tags": (4, from_python({"k": "v", "l": [1, 2]}))},
        [
            (10, "inner", (), ({"on": (10, from_python(True))}, [])),
            (11, "empty", (), ({}, [])),
        ],
    )


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [CLEAN, CLEAN.rstrip()], ids=["ended", "unended"])
def test_a_file_as_people_save_it(mark, newline, text, tmp_path):
    path = tmp_path / "main.tf"
    path.write_bytes((mark + text.replace("\n", newline)).encode())
    assert outline(parse_file(read_source(path, "main.tf"))) == outline(parse(CLEAN))


@pytest.mark.parametrize("end", ["", "\n"])
def test_lines_that_end_in_cr_alone_are_not_taken_for_one_comment(end):
    [found] = problems(lambda: parse(CLEAN.replace("\n", "\r") + end))
    assert found.summary == "Invalid line endings"


def test_unreadable_files(tmp_path):
    path = tmp_path / "main.tf"
    [missing] = problems(lambda: read_source(path, "main.tf"))
    assert "main.tf: No such file" in missing.detail
    path.write_bytes(b'\xef\xbb\xbf# \xc3\xa9\na = "caf\xe9"\n')
    [found] = problems(lambda: read_source(path, "main.tf"))
    assert (found.summary, found.subject.line) == ("Invalid character encoding", 2)


@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        ('"a" = 1', '"a"', "without its quotes"),
        ("a = 1,\nb = 2", ",", "Remove the comma"),
        ("a = 1\na = 2", "a", "already set on line 1"),
        ("a = two words", "words", "in quotes"),
        ("a = b = c", "=", '"=="'),
        ("a: 1", ":", '"a = value"'),
        ("a = 'x'", "'", "double quotes"),
        ("a = \u201cx\u201d", "\u201c", "typographic"),
        ("a\u00a0= 1", "\u00a0", "no-break space"),
        ("a = ${b}", "$", "without it"),
        ("a = b & c", "&", '"&&"'),
        ("a = 1;", ";", "lines of their own"),
        ("a = 10.0.0.1", "10.0.0.1", "in quotes"),
        ("a = b +\n c", "\n", "parentheses"),
        ("a = b\n ? 1 : 2", "?", "parentheses"),
        ("a = b ? 1", "", "condition ? one : other"),
        ('a = "x\nb = 1', '"x', "heredoc"),
        ('a = "\\d+"', "\\d", "write two"),
        ('a = "${b"', "${b", 'No "}" closes'),
        ('a = "${HOME:-x}"', ":", '"$${"'),
        ('a = "%{ endfi }"', "endfi", 'Did you mean "endif"?'),
        ('a = "%{ if b }x"', "%{ if b }", "endif"),
        ('a = "%{ for x in y }%{ endif }"', "%{ endif }", "endfor"),
        ("a = <<EOT \nx\nEOT\n", "<<", "not even a space"),
        ("a = <<EOT\nx\n", "<<EOT", "line of its own"),
        ("a = [1\n2]", "2", "comma"),
        ("a = [1,\n2", "[", 'No "]" closes'),
        ("a = f(1", "(", 'No ")" closes'),
        ("a = b[1:2]", ":", "slice"),
        ("a = b.0.1", "0.1", "[0][1]"),
        ("a = {\n b {\n }\n}", "{", "cannot hold blocks"),
        ("a = {1, 2}", ",", "For a list"),
        ("a = [for x in y : x => x]", "=>", "object"),
        ("a = { for = 1 }", "=", "in quotes"),
        ("a = p::f", "", "names a function"),
        ('b "x" = {\n}', "=", 'no "="'),
        ('b "x"\n{\n}', "\n", "same line"),
        ('b "${x}" {}', "${", "for_each"),
        ("b { a = 1, c = 2 }", ",", "new line"),
        ("b {\n a = 1 }", "}", "next line"),
        ("b {\n a = 1\n", "{", 'No "}" closes'),
        ("b {\n}\n}", "}", "no block to close"),
        ("/* never ends", "/*", '"*/"'),
    ],
)
def test_a_slip_is_pointed_at_and_explained(text, subject, words):
    [found] = problems(lambda: parse(text))
    assert found.subject.text == subject
    assert words in found.detail


def test_a_body_reports_everything_that_its_schema_lacks():
    body = parse("cuont = 1\nlifecycle = {}\ntags {}\nitem {}\nlifecycle x {}\n")
    found = problems(lambda: body.content(["count", "tags"], {"lifecycle": [], "item": ["name"]}))
    assert [(problem.subject.line, problem.summary) for problem in found] == [
        (1, "Unsupported argument"),
        (2, "Unsupported argument"),
        (3, "Unsupported block type"),
        (4, "Missing name for item"),
        (5, "Extraneous label for lifecycle"),
    ]
    assert 'Did you mean "count"?' in found[0].detail
    assert "It is a block" in found[1].detail
    assert "It is an argument" in found[2].detail


def test_a_partial_reading_leaves_the_rest():
    body = parse("a = 1\nb = 2\nc {}\n")
    content, rest = body.partial(["a"], {"c": []})
    assert ([*content.attributes], [block.type for block in content.blocks]) == (["a"], ["c"])
    assert [*rest.just_attributes()] == ["b"]
    assert problems(body.just_attributes)[0].summary == 'Unexpected "c" block'


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("(", ")"),
        ("[", "]"),
        ("{ a = ", "}"),
        ("-", ""),
        ("abs(", ")"),
        ('"x${', '}"'),
        ("", "[*]"),
        ("true ? ", " : 0"),
        ("[for x in ", "[*] : 1]"),
        ("(false || true && 1 == 1 < 1 + 1 * ", " ? 1 : 1)"),
    ],
)
def test_nesting_has_a_limit(before, after, compute):
    depth = MAX_NESTING - 3
    assert compute(f"can({before * depth}one{after * depth})", one=from_python(1)).is_known
    [found] = problems(lambda: compute(f"{before * 5000}1{after * 5000}"))
    assert found.summary == "Nesting is too deep"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("main.tf", "b {\n" * 5000),
        ("main.tf", 'a = "' + "%{ if true }" * 5000 + '"'),
        ("main.tf.json", "[" * 5000),
        ("main.tf.json", '{"a":' * 5000),
    ],
    ids=["blocks", "directives", "arrays", "objects"],
)
def test_other_nesting_has_the_limit_too(name, text):
    [found] = problems(lambda: parse_file(SourceFile(name, text)))
    assert found.summary == "Nesting is too deep"


@pytest.mark.parametrize(
    ("link", "last", "expected"),
    [("one + ", "0", 12_000), ("one > 1 || ", "true", True), ("one > 1 ? 0 : ", "7", 7)],
)
def test_flat_chains_have_no_limit(link, last, expected, context):
    expression = parse_expression(SourceFile("main.tf", link * 12_000 + last))
    assert evaluate(expression, context.child({"one": from_python(1)})) == from_python(expected)
    assert len(list(traversals(expression))) == 12_000
