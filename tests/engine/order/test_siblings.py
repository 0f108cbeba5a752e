"""Blocks that name themselves, each played by Ordino and by the references."""

import pytest

pytestmark = pytest.mark.parametrize(
    "engine", ["ordino", *(pytest.param(e, marks=pytest.mark.tools) for e in ("terraform", "tofu"))]
)


def nodes(setting):
    return f"""
    variable "n" {{ default = 3 }}
    resource "terraform_data" "node" {{
      count = var.n
      {setting}
      provisioner "local-exec" {{ command = "echo ${{count.index}} >>ready" }}
    }}
    """


def provisioner(expression):
    return f'provisioner "local-exec" {{ command = "true ${{{expression}}}" }}'


@pytest.mark.parametrize(
    "setting",
    [
        provisioner("terraform_data.node[2].id"),
        "connection { host = terraform_data.node[2].id }",
        "depends_on = [terraform_data.node[2]]",
    ],
)
def test_the_others_wait_for_the_one_that_is_named(project, engine, setting):
    project.write(nodes(setting)).apply("-parallelism=1", engine=engine)
    assert (project / "ready").read_text().split()[0] == "2"
    assert not any(each.get("dependencies") for each in project.objects.values())


def test_each_module_instance_has_its_own_leader(project, engine):
    call = 'module "m" {\n source = "./m"\n count = 2\n}'
    project.write({"main.tf": call, "m/main.tf": nodes(provisioner("terraform_data.node[2].id"))})
    project.run(engine, "init")
    project.apply("-parallelism=1", engine=engine)
    assert len(project.objects) == 6


@pytest.mark.parametrize(
    "expression",
    [
        "length(terraform_data.node[*].id)",
        "terraform_data.node[count.index].id",
        "terraform_data.node[0].id}${terraform_data.node[1].id",
    ],
)
def test_instances_that_need_each_other_are_a_cycle_even_if_unchanged(project, engine, expression):
    project.write(nodes(provisioner(expression)))
    assert "Cycle" in project.apply(engine=engine, status=1).text
    assert not (project / "ready").exists()
    project.write(nodes("")).apply(engine=engine)
    project.write(nodes(provisioner(expression)))
    assert "Cycle" in project.apply(engine=engine, status=1).text


def test_a_lone_instance_does_not_wait_for_itself(project, engine):
    project.write(nodes(provisioner("length(terraform_data.node)")))
    assert "1 added" in project.apply("-var=n=1", engine=engine).out


def test_an_unchanged_leader_stands_for_the_whole_block(project, engine):
    project.write(nodes(provisioner("terraform_data.node[0].id"))).apply("-var=n=1", engine=engine)
    assert "Cycle" in project.apply(engine=engine, status=1).text
    project.apply("-target=terraform_data.node[1]", engine=engine)
    project.apply(engine=engine)
    assert len(project.objects) == 3


def test_unchanged_instances_with_conditions_are_the_same_cycle(project, engine):
    checked = 'lifecycle {\n postcondition {\n condition = var.n > 0\n error_message = "!"\n}\n}'
    project.write(nodes(checked)).apply(engine=engine)
    project.write(nodes(f"{checked}\n{provisioner('length(terraform_data.node)')}"))
    assert "Cycle" in project.apply(engine=engine, status=1).text
