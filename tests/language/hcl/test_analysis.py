import pytest

from ordino.base.diagnostics import SourceFile
from ordino.language.hcl import (
    Attr,
    Index,
    as_keyword,
    as_list,
    as_mapping,
    as_steps,
    as_traversal,
    evaluate,
    is_literal_string,
    parse_expression,
    traversals,
)
from ordino.language.values import number, string


def parse(text):
    return parse_expression(SourceFile("main.tf", text))


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('a.b[0]["k"].1.c', ['a.b[0]["k"].1.c']),
        ("a.b[c.d].e", ["a.b", "c.d"]),
        ("a.b[*].c[d]", ["a.b", "d"]),
        ("a.b.*.c", ["a.b"]),
        ("(a.b).c", ["a.b"]),
        ("f(a, -b)[c] ? d + e : !g", ["a", "b", "c", "d", "e", "g"]),
        ("{ a = b, (c) = [d], null = true }", ["b", "c", "d"]),
        ("[for k, v in v : k + v[i] + w if c]", ["v", "i", "w", "c"]),
        ("[{ for x in a : x.k => x }, x]", ["a", "x"]),
        ('"${a}%{ for x in b }${x}%{ if c }${d}%{ endif }%{ endfor }"', ["a", "b", "c", "d"]),
    ],
)
def test_free_names(text, found):
    assert [traversal.range.text for traversal in traversals(parse(text))] == found


def test_a_traversal():
    found = as_traversal(parse('a.b[0]["k"]'))
    assert (found.root, found.steps) == ("a", (Attr("b"), Index(number(0)), Index(string("k"))))


@pytest.mark.parametrize("text", ["a[b]", "a[*]", "(a)", '"a"', '"${a}"', "1", "f().a"])
def test_not_a_traversal(text):
    assert as_traversal(parse(text)) is None


def test_keywords():
    words = as_list(parse('[all, null, true, a.b, "all"]'))
    assert [as_keyword(word) for word in words] == ["all", "null", "true", None, None]


def test_keys_are_names_too():
    [(bare, _), (dotted, _)] = as_mapping(parse("{ aws = aws, aws.east = aws }"))
    assert (as_keyword(bare), evaluate(bare)) == ("aws", string("aws"))
    assert as_traversal(dotted).steps == (Attr("east"),)
    assert as_mapping(parse("[]")) is as_list(parse("{}")) is None


def test_steps_may_be_computed():
    root, [name, key, last] = as_steps(parse("a.b[count.index].id"))
    assert (root, name, key.range.text, last) == ("a", "b", "count.index", "id")
    assert as_steps(parse("a.b[*].id")) is None


def test_literal_strings():
    candidates = as_list(parse('["a", "$${a}\\n", "${a}", "a${1}", a, 1]'))
    assert [is_literal_string(node) for node in candidates] == [True] * 2 + [False] * 4
