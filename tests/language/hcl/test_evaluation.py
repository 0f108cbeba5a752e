"""What a table of results cannot show: origins, secrecy, laziness and size."""

import pytest

from ordino.base.diagnostics import DiagnosticError, SourceFile
from ordino.language.hcl import (
    Namespace,
    UnsupportedError,
    evaluate,
    parse_expression,
    parse_template,
)
from ordino.language.values import (
    BOOL,
    DYNAMIC,
    NUMBER,
    SENSITIVE,
    STRING,
    ListType,
    ObjectType,
    Origin,
    OriginKind,
    from_python,
    origins_of,
    unknown_from,
)

UNKNOWNS = {
    name: unknown_from(of_type, Origin(OriginKind.ATTRIBUTE, name))
    for name, of_type in {
        "b": BOOL,
        "d": DYNAMIC,
        "l": ListType(STRING),
        "n": NUMBER,
        "o": ObjectType({"a": STRING}),
        "s": STRING,
    }.items()
}


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("-n", "n"),
        ("!b", "b"),
        ("n + d * 2", "dn"),
        ("n < 1", "n"),
        ("s != 1 && b || d", "bd"),
        ('[s] == ["a"]', "s"),
        ("b ? s : null", "bs"),
        ("true ? s : n", "s"),
        ('b ? tolist(["x"]) : tolist(["y"])', "b"),
        ('"a${s}${n}"', "ns"),
        ('"%{ if b }x%{ endif }"', "b"),
        ('"%{ for x in l }x%{ endfor }"', "l"),
        ('"%{ for x in [s] }${x}%{ endfor }"', "s"),
        ("o.a", "o"),
        ('o["a"]', "o"),
        ("d.a[0].b", "d"),
        ("l[n]", "ln"),
        ("[s, 1][n]", "n"),
        ("l[*]", "l"),
        ("o[*].a", "o"),
        ("d[*].a", "d"),
        ("{ (s) = n }", "s"),
        ("[for x in l : x]", "l"),
        ("[for x in l : x if x != s]", "ls"),
        ("[for x in [s] : x if b]", "b"),
        ("{ for x in [1] : s => n }", "s"),
        ("max(l...)", "l"),
        ("try([s], 1)", "s"),
        ("can(o.a)", "o"),
    ],
)
def test_an_unknown_result_names_its_causes(text, causes, compute):
    result = compute(text, **UNKNOWNS)
    assert "".join(sorted(origin.subject for origin in origins_of(result))) == causes


@pytest.mark.parametrize(
    ("start", "prefix"),
    [
        ("", ""),
        ("web", "we"),
        ("web-", "web-"),
        ("a\\r\\n", "a"),
        ("x\\U0001F1F3\\U0001F1F4", "x"),
        ("-" * 200, "-" * 128),
    ],
)
def test_a_prefix_holds_whatever_follows_it(start, prefix, compute):
    assert compute(f'"{start}${{s}}!"', **UNKNOWNS).data.refinements.prefix == prefix


@pytest.mark.parametrize(
    "text",
    [
        "{}[secret]",
        "tomap({ a = 1 })[secret]",
        "[][secret]",
        "secret + 1",
        "!secret",
        "secret ? 1 : 2",
        "keyed.hunter",
        'keyed["hunter"]',
        "tomap(keyed).hunter",
        "true ? keyed : { a = [] }",
        "[keyed][*].hunter",
        "sensitive([nonsensitive(keyed)])[*].hunter",
        "{ for x in [1, 2] : secret => x }",
        "[for x in [1] : x if secret]",
        "{ for x in listed : x => 1 }",
        "[for x in listed : {}[x]]",
        "[for x in listed : tonumber(x)]",
        "[for k, _ in keyed : try({}[k])]",
        '"%{ for x in listed }${{}[x]}%{ endfor }"',
        "try(tonumber(secret))",
    ],
)
def test_errors_keep_secrets(text, compute):
    secrets = {"secret": "hunter2", "keyed": {"hunter2": 1}, "listed": ["hunter2", "hunter2"]}
    with pytest.raises(DiagnosticError) as failure:
        compute(text, **{name: from_python(x).marked(SENSITIVE) for name, x in secrets.items()})
    assert "hunter2" not in str(failure.value)


@pytest.mark.parametrize(
    ("text", "subject", "words"),
    [
        ("{ name = 1 }.nmae", "{ name = 1 }.nmae", 'Did you mean "name"?'),
        ("[{ a = 1 }].a.b", "[{ a = 1 }].a", '"[0].a"'),
        ("uper(1)", "uper", 'Did you mean "upper"?'),
        ("upper([])", "[]", "Argument 1 of upper"),
        ('1 + "a"', '"a"', "To join strings"),
        ('"a${[]}"', "[]", "jsonencode"),
        ("{ a.b = 1 }", "a.b", "parentheses"),
        ("true ? { a = 1 } : { a = [] }", "true ? { a = 1 } : { a = [] }", 'at "a"'),
        ("[for x in [1, 2] : x.y]", "x.y", "no attributes"),
    ],
)
def test_an_error_has_its_place_and_cure(text, subject, words, compute):
    with pytest.raises(DiagnosticError) as failure:
        compute(text)
    [found] = failure.value.diagnostics
    assert found.subject.text == subject
    assert words in found.detail


def test_independent_errors_are_all_reported(compute):
    with pytest.raises(DiagnosticError) as failure:
        compute('{ a = upper(one) + 1, b = "x${two}" }')
    assert [found.subject.text for found in failure.value.diagnostics] == ["one", "two"]


@pytest.mark.parametrize("text", ["try(%s, 1)", "can(%s)", "true ? 1 : %s", "false && %s"])
def test_a_missing_feature_cannot_be_hidden(text, compute):
    with pytest.raises(UnsupportedError, match="provider::aws::arn_parse"):
        compute(text % 'provider::aws::arn_parse("")')


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("a", "Variables not allowed"),
        ("try(1)", "Function calls not allowed"),
        ("[for x in [1] : upper(x)]", "Function calls not allowed"),
    ],
)
def test_only_constants_without_a_context(text, summary):
    with pytest.raises(DiagnosticError, match=summary):
        evaluate(parse_expression(SourceFile("main.tf", text)))


class Recorder(Namespace):
    def __init__(self):
        self.calls = []

    def attribute(self, name, range):
        self.calls.append((name, range.text))
        return self

    def index(self, key, range):
        self.calls.append((key.data, range.text))
        return from_python({"id": "x"})

    def whole(self, range):
        self.calls.append(("whole", range.text))
        return from_python([{"id": "x"}])


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        ("a.b[1 + 1].id", [("b", "a.b"), (2, "a.b[1 + 1]")]),
        ("a.b[*].id", [("b", "a.b"), ("whole", "a.b")]),
        ("length(a)", [("whole", "a")]),
        ("try(a[missing], 1)", []),
        ("[for a in [[1]] : a[0]]", []),
    ],
)
def test_a_namespace_is_built_only_when_its_value_is_needed(text, calls, compute):
    recorder = Recorder()
    compute(text, a=recorder)
    assert recorder.calls == calls


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        ("a $ 100%", "a $ 100%"),
        ('"\\n" $${a} %%{b}\r\n', '"\\n" ${a} %{b}\r\n'),
        ("${[1]}", [1]),
        ("\ufeff${1}\n", "1\n"),
        ("%{ for x in [1, 2] ~}\n  - ${x}\n%{ endfor ~}\n", "  - 1\n  - 2\n"),
    ],
)
def test_a_whole_file_as_a_template(text, expected):
    assert evaluate(parse_template(SourceFile("t", text))) == from_python(expected)
