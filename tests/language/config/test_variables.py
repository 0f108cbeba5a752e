import json
from pathlib import Path

import pytest

from ordino.base.diagnostics import DiagnosticError, Diagnostics
from ordino.base.root import Root
from ordino.language.config import gather_variables
from ordino.language.values import to_json


def gathered(configuration, arguments=(), environ=None, diagnostics=None):
    values = gather_variables(
        Root(Path(), environ or {}),
        configuration.root_module,
        arguments,
        diagnostics or Diagnostics(),
    )
    return {name: json.loads(to_json(value)) for name, value in values.items()}


def test_later_sources_prevail(loaded):
    names = "abcdefgh"

    def settings(start, source):
        return "\n".join(f'{name} = "{source}"' for name in names[start:-1])

    configuration = loaded(
        "\n".join(f'variable "{name}" {{}}' for name in names)
        + f"\n--- terraform.tfvars\n{settings(1, 'tfvars')}"
        + f"\n--- terraform.tfvars.json\n{json.dumps(dict.fromkeys(names[2:-1], '${json}'))}"
        + f"\n--- a.auto.tfvars\n{settings(3, 'auto a')}"
        + f"\n--- b.auto.tfvars\n{settings(4, 'auto b')}"
        + f"\n--- named\n{settings(5, 'named')}"
    )
    arguments = [("var", "f=early"), ("var-file", "named"), ("var", "g=x=y")]
    environ = {f"TF_VAR_{name}": "environment" for name in names[:-1]}
    assert gathered(configuration, arguments, environ) == {
        "a": "environment",
        "b": "tfvars",
        "c": "${json}",
        "d": "auto a",
        "e": "auto b",
        "f": "named",
        "g": "x=y",
    }


@pytest.mark.parametrize(
    ("declaration", "text", "expected"),
    [
        ("", "[1]", "[1]"),
        ("type = string", '"a"', '"a"'),
        ("type = number", "5", "5"),
        ("type = any", "[1]", [1]),
        ("type = map(string)", "{ a = 1 }", {"a": 1}),
    ],
)
def test_the_type_decides_how_text_is_read(loaded, declaration, text, expected):
    configuration = loaded(f'variable "v" {{ {declaration} }}')
    assert gathered(configuration, [("var", f"v={text}")]) == {"v": expected}


@pytest.mark.parametrize(
    ("argument", "summary"),
    [
        (("var", "size"), "Invalid -var option"),
        (("var", "size =1"), "Invalid -var option"),
        (("var", "sise=1"), "Value for undeclared variable"),
        (("var", "size=big"), "Invalid value for input variable"),
        (("var", "size=\udcff"), "Invalid value for input variable"),
        (("var-file", "absent"), "Failed to read file"),
        (("var-file", "main.tf"), "Variable declaration in .tfvars file"),
    ],
)
def test_bad_settings(loaded, argument, summary):
    with pytest.raises(DiagnosticError) as failure:
        gathered(loaded('variable "size" { type = number }'), [argument])
    assert [found.summary for found in failure.value.diagnostics] == [summary]


def test_a_wrong_value_is_blamed_on_its_line_unless_it_is_replaced(loaded):
    configuration = loaded('variable "size" { type = number }\n--- terraform.tfvars\n\nsize = []')
    with pytest.raises(DiagnosticError, match=r"^terraform\.tfvars:2: "):
        gathered(configuration)
    assert gathered(configuration, [("var", "size=1")]) == {"size": "1"}


def test_an_undeclared_name_is_a_warning_in_a_file_and_nothing_in_the_environment(loaded):
    warnings = Diagnostics()
    configuration = loaded('variable "size" {}\n--- terraform.tfvars\nsise = 1')
    assert gathered(configuration, [], {"TF_VAR_other": "1"}, warnings) == {}
    [warning] = warnings
    assert 'Did you mean "size"?' in warning.detail


@pytest.mark.parametrize("text", ['{ hunter2 = "a" }', "hunter2", '"hunter2', "[1 hunter2]"])
@pytest.mark.parametrize("kind", ["var", "var-file"])
def test_errors_do_not_show_a_secret(loaded, kind, text):
    configuration = loaded(f"""
        variable "key" {{
          type      = map(number)
          sensitive = true
        }}
        --- file
        key = {text}
    """)
    with pytest.raises(DiagnosticError) as failure:
        gathered(configuration, [(kind, "file" if kind == "var-file" else f"key={text}")])
    for found in failure.value.diagnostics:
        assert "hunter2" not in found.detail + (found.subject.file.text if found.subject else "")
