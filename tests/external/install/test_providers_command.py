import pytest
from support import fake_provider

CONFIGURATION = {
    "main.tf": """
        terraform {
          required_providers { time = { source = "hashicorp/time", version = ">= 0.1" } }
        }
        module "a" { source = "./a" }
    """,
    "a/main.tf": """
        resource "tls_private_key" "k" { algorithm = "ED25519" }
        module "b" { source = "../b" }
    """,
    "b/main.tf": 'resource "terraform_data" "d" {}',
}
NEEDS_FAKE = """
    terraform {
      required_providers { fake = { source = "example.com/test/fake" } }
    }
"""
TREE = """
Providers required by configuration:
.
├── provider[registry.terraform.io/hashicorp/time] >= 0.1.0
└── module.a
    ├── provider[registry.terraform.io/hashicorp/tls]
    └── module.b
        └── provider[terraform.io/builtin/terraform]

"""


def test_the_tree_needs_no_installed_provider(project):
    assert project.write(CONFIGURATION).ordino("providers").out == TREE


@pytest.mark.tools
@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_schemas_are_the_references(project, engine):
    project.write(CONFIGURATION).init(engine)
    ours, theirs = (project.run(e, "providers", "schema", "-json").json for e in ("ordino", engine))
    built_in = [
        each["provider_schemas"].pop("terraform.io/builtin/terraform") for each in (ours, theirs)
    ]
    assert ours == theirs
    assert built_in[0]["resource_schemas"] == built_in[1]["resource_schemas"]


@pytest.mark.tools
def test_nested_attributes_are_described_as_opentofu_does(project):
    fake_provider.add(project / "mirror")
    project.env |= {"TF_DISABLE_PLUGIN_TLS": "1", "ORDINO_DIALECT": "opentofu"}
    project.write(NEEDS_FAKE).ordino("init", "-plugin-dir=mirror")
    ours = project.ordino("providers", "schema", "-json")
    assert "nested_type" in ours.out
    assert ours.json == project.tofu("providers", "schema", "-json").json


def test_the_providers_of_the_state_are_listed(project):
    project.write('resource "terraform_data" "d" {}').apply()
    listed = project.write("").ordino("providers").out
    assert listed.endswith("by state:\n\n    provider[terraform.io/builtin/terraform]\n\n")


def test_locking_from_a_directory(project):
    for platform in ("plan9_mips", "plan9_arm"):
        fake_provider.add_script(project / "mirror", platform, platform=platform)
    project.write(NEEDS_FAKE)
    lock = ("providers", "lock", "-fs-mirror=mirror", "-platform=plan9_mips")
    assert "needs no provider a/b" in project.ordino(*lock, "a/b", status=1).text
    assert "has updated" in project.ordino(*lock, "-platform=plan9_arm", "test/fake").text
    assert "no checksum to add" in project.ordino(*lock).text
    assert (project / ".terraform.lock.hcl").read_text().count("h1:") == 2
    assert not (project / ".terraform").exists()
