"""What is remembered of large collections must never outlive a change of its inputs."""

import json
from collections import Counter

from ordino import api
from ordino.language.hcl import chains, loops

MANY = """
resource "terraform_data" "a" {
  count = 40
  input = [count.index, -count.index]
}
resource "terraform_data" "b" {
  count = 40
  input = [
    element(concat(terraform_data.a[*].output[0], [""]), count.index),
    sum(terraform_data.a[*].output[count.index % 2]),
    concat(terraform_data.a[*].output[1], [count.index])[40],
  ]
}
output "all" { value = terraform_data.b[*].output }
"""


def test_each_instance_gets_its_own_result(project):
    project.write(MANY).ordino("apply", "-auto-approve")
    found = json.loads(project.ordino("output", "-json", "all").out)
    assert found == [[n, -780 if n % 2 else 780, n] for n in range(40)]


def test_a_template_is_evaluated_every_time(project):
    project.write("""
        locals {
          template = "$${uuid()}"
          names    = { for n in range(40) : "v${n}" => n }
        }
        resource "terraform_data" "a" {
          count = 3
          input = templatestring(local.template, local.names)
        }
        output "distinct" { value = length(distinct(terraform_data.a[*].output)) }
    """).ordino("apply", "-auto-approve")
    assert project.ordino("output", "-raw", "distinct").out == "3"


def test_a_splat_is_followed_once_for_all_instances(project, monkeypatch):
    splats, splat = [], chains._splat
    monkeypatch.setattr(chains, "_splat", lambda *given: splats.append(1) or splat(*given))
    project.write(MANY.replace("count.index % 2", "0"))
    api.plan(project.path)
    assert 4 <= len(splats) < 20


LOOPS = """
variable "names" { default = ["a", "b"] }
resource "terraform_data" "a" {
  count = 3
  input = {
    shared = [for name in var.names : upper(try(name.x, name))]
    own    = [for name in var.names : "${name}${count.index}"]
    nested = [for n in [count.index, 9] : [for name in var.names : "${name}${n}"]]
    hidden = [for var in [{ names = [count.index] }] : [for name in var.names : name]]
    impure = [for name in var.names : uuid()]
  }
}
output "all" { value = terraform_data.a[*].output }
"""


def test_a_loop_gives_each_instance_its_own_result(project):
    project.write(LOOPS).apply()
    found = project.ordino("output", "-json", "all").json
    assert len({text for each in found for text in each.pop("impure")}) == 6
    assert found == [
        {
            "shared": ["A", "B"],
            "own": [f"a{n}", f"b{n}"],
            "nested": [[f"a{n}", f"b{n}"], ["a9", "b9"]],
            "hidden": [[n]],
        }
        for n in range(3)
    ]


def test_a_loop_that_is_the_same_for_all_instances_runs_once(project, monkeypatch):
    lines, evaluated = Counter(), loops._evaluated

    def counted(run, node, context, budget):
        lines[node.range.line] += bool(context.added)  # Each block is also tried as a constant.
        return evaluated(run, node, context, budget)

    monkeypatch.setattr(loops, "_evaluated", counted)
    api.plan(project.write(LOOPS).path)
    assert (lines[6], lines[7], lines[10]) == (1, 3, 3)


def test_a_loop_reads_a_file_again_for_each_instance(project):
    project.write({"log": ""}).write("""
        resource "terraform_data" "a" {
          count = 3
          provisioner "local-exec" {
            command = "printf ${length(join("", [for name in ["log"] : file(name)]))} >> log"
          }
        }
    """).apply("-parallelism=1")
    assert (project / "log").read_text() == "012"
