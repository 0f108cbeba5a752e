"""Prompts, variables and settings."""

import pytest

MAIN = 'resource "terraform_data" "a" {}\n'
ECHO = 'variable "v" {}\noutput "v" { value = var.v }\n'


def test_only_yes_approves(project):
    project.write(MAIN)
    assert "Apply cancelled." in project.ordino("apply", stdin="y\n", status=1).out
    assert "-auto-approve" in project.ordino("apply", stdin="", status=1).err
    assert "-auto-approve" in project.ordino("apply", "-input=false", stdin="yes\n", status=1).err
    assert not (project / "terraform.tfstate").exists()
    project.ordino("apply", stdin="yes\r\n")
    assert "Destroy cancelled." in project.ordino("destroy", stdin="no\n", status=1).out
    assert list(project.objects) == ["terraform_data.a"]
    project.ordino("destroy", stdin="yes\n")
    assert not project.objects


def test_a_variable_is_asked_for_before_the_approval(project):
    assert "var.v" in project.write(ECHO).ordino("apply", stdin="typed\nyes\n").out
    assert project.ordino("output", "-raw", "v").out == "typed"


def test_each_source_of_variables_beats_those_before_it(project):
    names = ["env", "tfvars", "auto", "file", "flag"]

    def assignments(source):
        return "".join(f'{name} = "{source}"\n' for name in names[names.index(source) :])

    project.write(
        {
            "main.tf": "".join(ECHO.replace('"v"', f'"{n}"').replace(".v", f".{n}") for n in names),
            "terraform.tfvars": assignments("tfvars"),
            "a.auto.tfvars": assignments("auto"),
            "given.tfvars": assignments("file"),
        }
    )
    env = {f"TF_VAR_{name}": "env" for name in names}
    project.apply("-var-file=given.tfvars", "-var", "flag=flag", env=env)
    assert {n: o["value"] for n, o in project.state["outputs"].items()} == {n: n for n in names}


def test_files_as_windows_saves_them(project):
    files = {
        "main.tf": ECHO,
        "terraform.tfvars": 'v = "é"\n',
        ".ordino.toml": 'dialect = "opentofu"\norder = "safe"\n',
    }
    project.write(
        {
            name: text.strip().replace("\n", "\r\n").encode("utf-8-sig")
            for name, text in files.items()
        }
    ).apply()
    assert project.state["outputs"]["v"]["value"] == "é"
    assert project.state["terraform_version"] == "1.11.5"


def test_settings_are_found_upwards_and_the_environment_beats_them(project):
    def version(**env):
        return project.ordino("-chdir=deep/er", "version", "-json", env=env).json[
            "terraform_version"
        ]

    project.write({"deep/er/main.tf": MAIN})
    assert version() == "1.15.5"
    project.write({".ordino.toml": 'dialect = "opentofu"'})
    assert version() == "1.11.5"
    assert version(ORDINO_DIALECT="terraform") == "1.15.5"


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ('dialekt = "opentofu"', '"dialect"'),
        ('order = "fast"', '"safe"'),
        ("\norder = safe", "line 2"),
    ],
)
def test_bad_settings_are_named(project, text, phrase):
    done = project.write({"main.tf": MAIN, ".ordino.toml": text}).ordino("plan", status=1)
    assert ".ordino.toml" in done.text
    assert phrase in done.text
