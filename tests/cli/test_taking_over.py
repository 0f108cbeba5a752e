"""Ordino works in a folder that a reference has set up, and the other way round."""

import pytest
from support.comparison import DIALECTS

pytestmark = pytest.mark.tools
HOSTS = {"tofu": "registry.opentofu.org", "terraform": "registry.terraform.io"}
MAIN = 'variable "n" { default = 1 }\nresource "random_pet" "a" { count = var.n }'


def hosts(project):
    return {each["provider"].split('"')[1].split("/")[0] for each in project.state["resources"]}


@pytest.mark.parametrize("reference", HOSTS)
def test_a_reference_needs_no_init_after_ours(project, reference):
    project.env["ORDINO_DIALECT"] = DIALECTS[reference]
    project.write(MAIN).init()
    project.apply()
    assert hosts(project) == {HOSTS[reference]}
    project.run(reference, "plan", "-detailed-exitcode")


@pytest.mark.parametrize("reference", HOSTS)
def test_a_state_keeps_its_host_in_either_dialect(project, reference):
    project.write(MAIN).init(reference)
    project.apply(engine=reference)
    before = project.state
    for number, dialect in enumerate(DIALECTS.values(), 2):
        project.apply(f"-var=n={number}", env={"ORDINO_DIALECT": dialect})
        assert hosts(project) == {HOSTS[reference]}
    assert project.state["lineage"] == before["lineage"]
    assert project.state["serial"] > before["serial"]
    project.run(reference, "plan", "-detailed-exitcode", "-var=n=3")
