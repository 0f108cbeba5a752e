"""What is remembered of large collections must never outlive a change of its inputs."""

import json

from ordino import api
from ordino.language.hcl import chains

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
