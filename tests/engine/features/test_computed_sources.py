import pytest


def files(const=""):
    return {
        "terraform.tfvars": 'flavour = "ONE"',
        "main.tf": f"""
        variable "flavour" {{ {const} }}
        locals {{ name = lower(var.flavour) }}
        module "a" {{
          source = "./via"
          name   = local.name
        }}
        module "b" {{
          source = "./via"
          name   = "two"
        }}
        output "o" {{ value = [module.a.o, module.b.o] }}
        """,
        "via/main.tf": f"""
        variable "name" {{ {const} }}
        module "leaf" {{ source = "../${{var.name}}" }}
        output "o" {{ value = module.leaf.o }}
        """,
        "one/main.tf": 'output "o" { value = 1 }',
        "two/main.tf": 'output "o" { value = 2 }',
    }


@pytest.mark.tools
@pytest.mark.parametrize(("engine", "const"), [("terraform", "const = true"), ("tofu", "")])
def test_as_in_the_references(project, same_as, engine, const):
    assert same_as(engine, project.write(files(const)))["outputs"]["o"]["value"] == [1, 2]


def test_terraform_wants_a_constant(project):
    assert "needs `const = true`" in project.write(files()).ordino("validate", status=1).text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("terraform_data.a.id", "terraform_data.a cannot feed it"),
        ('sensitive("x")', "cannot be secret"),
        ("local.other", "is computed from itself"),
    ],
)
def test_what_cannot_feed_a_source(project, name, message):
    project.write(f"""
        resource "terraform_data" "a" {{}}
        locals {{
          name  = {name}
          other = local.name
        }}
        module "m" {{ source = "./${{local.name}}" }}
    """)
    assert message in project.ordino("validate", status=1).text
