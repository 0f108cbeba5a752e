"""Variables and locals in a backend block, as OpenTofu has them."""

import pytest

BACKEND = """
variable "env" {}
locals { file = "${path.root}/${lower(var.env)}-${terraform.workspace}.tfstate" }
terraform {
  backend "local" { path = local.file }
}
resource "terraform_data" "a" {}
"""


@pytest.fixture
def computed(project):
    project.env["ORDINO_DIALECT"] = "opentofu"
    return project.write(BACKEND)


@pytest.mark.tools
def test_each_engine_accepts_the_others_init(computed):
    computed.ordino("init", "-var=env=Dev")
    computed.apply("-var=env=Dev", engine="tofu")
    assert (computed / "dev-default.tfstate").exists()
    computed.write({"values": 'env = "Dev"', "broken.tf": 'output "o" { value = nope.nope }'})
    assert computed.ordino("state", "list", "-var-file=values").out == "terraform_data.a\n"
    assert "needs var.env" in computed.ordino("state", "list", status=1).text
    assert "changed since the last init" in computed.ordino("show", "-var=env=x", status=1).text


def test_a_saved_plan_needs_them_no_more(computed):
    assert computed.ordino("plan", "-out=saved", stdin="asked\n").out.count("Enter a value") == 1
    computed.ordino("apply", "saved")
    assert (computed / "asked-default.tfstate").exists()


@pytest.mark.parametrize(
    ("old", "new", "dialect", "said"),
    [
        ('"env" {}', '"env" { sensitive = true }', "opentofu", "contains sensitive values"),
        ("lower(var.env)", "terraform_data.a.id", "opentofu", "cannot feed it"),
        (
            "lower(var.env)",
            'local.other}"\nother = "${local.file',
            "opentofu",
            "computed from itself",
        ),
        ("", "", "terraform", "takes only constants"),
    ],
)
def test_what_cannot_be_known_or_kept_is_refused(project, old, new, dialect, said):
    text = BACKEND.replace(old, new).replace("locals { ", "locals {\n").replace('e" }', 'e"\n}')
    told = (
        project.write(text)
        .ordino("init", "-var=env=hush", env={"ORDINO_DIALECT": dialect}, status=1)
        .text
    )
    assert said in told and "main.tf line" in told and "hush" not in told
