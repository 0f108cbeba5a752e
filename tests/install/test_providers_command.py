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


def test_the_providers_of_the_state_are_listed(project):
    project.write('resource "terraform_data" "d" {}').apply()
    listed = project.write("").ordino("providers").out
    assert listed.endswith("by state:\n\n    provider[terraform.io/builtin/terraform]\n\n")


def test_locking_from_a_directory(project):
    for platform in ("plan9_mips", "plan9_arm"):
        fake_provider.add_script(project / "mirror", platform, platform=platform)
    entry = f'fake = {{ source = "{fake_provider.SOURCE}" }}'
    project.write(f"terraform {{\nrequired_providers {{ {entry} }}\n}}")
    lock = ("providers", "lock", "-fs-mirror=mirror", "-platform=plan9_mips")
    assert "needs no provider a/b" in project.ordino(*lock, "a/b", status=1).text
    assert "has updated" in project.ordino(*lock, "-platform=plan9_arm", "test/fake").text
    assert "no checksum to add" in project.ordino(*lock).text
    assert (project / ".terraform.lock.hcl").read_text().count("h1:") == 2
    assert not (project / ".terraform").exists()
