"""`-recursive`: what is planned, in which order, and what each state has afterwards."""

import subprocess

import pytest
from support.estates import APP, BASE, output_of, reading

from ordino import api

NEW_OWNER = [
    'create base:terraform_data.role["new"]',
    "update app:terraform_data.database",
    'destroy base:terraform_data.role["old"]',
]


def test_a_first_apply_has_one_plan(estate):
    estate.roots(base=BASE, app=APP)
    assert estate.steps() == [
        'create base:terraform_data.role["old"]',
        "create app:terraform_data.database",
    ]
    assert "2 added" in estate.applied().text
    assert estate.input_of("app", "terraform_data.database") == estate.outputs("base")["owner"]
    estate.assert_settled()


@pytest.mark.tools
def test_each_state_is_as_opentofu_would_write_it(pair):
    pair.edit("base", '"old"', '"new"').applied()
    for root in ("base", "app"):
        pair.root(root).tofu("plan", "-detailed-exitcode")
    stored = pair.root("app").objects["terraform_data.database"]
    assert stored["dependencies"] == ["data.terraform_remote_state.base"]
    assert not any("create_before_destroy" in each for each in pair.root("base").objects.values())


def test_a_repair_crosses_roots(pair):
    assert pair.steps("-recursive", "-var=owner=new") == NEW_OWNER
    assert pair.steps("-recursive", "-var=owner=new", "-order=terraform")[-1].startswith("update")
    told = pair.quick("why", "-recursive", "-var=owner=new", *(s.split()[1] for s in NEW_OWNER[:2]))
    assert "input reads base:output.owner" in told.text
    assert "(app/main.tf:7)" in told.text
    events = pair.applied("-var=owner=new", "-json").events
    done = [(e["root"], e["hook"]["resource"]["addr"]) for e in events if "apply_c" in e["type"]]
    assert done == [tuple(step.split()[1].split(":")) for step in NEW_OWNER]
    (hazard,) = (event["hazard"] for event in events if event["type"] == "hazard")
    assert (hazard["root"], hazard["roots"]) == ("base", ["base", "app"])
    assert hazard["addresses"] == ['terraform_data.role["old"]', "terraform_data.database"]


def test_a_value_passes_through_a_middle_root(estate):
    middle = (
        f'{reading("base")}\noutput "all" {{ value = {{ id = {output_of("base", "owner")} }} }}'
    )
    app = f"""{reading("middle")}
        locals {{ given = data.terraform_remote_state.middle.outputs }}
        resource "terraform_data" "database" {{ input = local.given.all.id }}
    """
    estate.roots(base=BASE, middle=middle, app=app).applied()
    assert estate.edit("base", '"old"', '"new"').steps() == NEW_OWNER
    estate.applied()
    assert estate.outputs("middle") == {"all": {"id": estate.outputs("base")["owner"]}}
    estate.assert_settled()


def looping(own, other):
    return f"""{reading(other)}
        locals {{ theirs = data.terraform_remote_state.{other}.outputs }}
        resource "terraform_data" "first" {{ input = "{own}" }}
        resource "terraform_data" "second" {{ input = [local.theirs.name, local.theirs.id] }}
        output "name" {{ value = terraform_data.first.input }}
        output "id" {{ value = terraform_data.first.id }}
        output "last" {{ value = terraform_data.second.id }}
    """


def test_roots_may_read_each_other_if_their_objects_do_not(estate):
    estate.roots(a=looping("a", "b"), b=looping("b", "a")).applied()
    assert estate.input_of("a", "terraform_data.second") == ["b", estate.outputs("b")["id"]]
    assert estate.input_of("b", "terraform_data.second") == ["a", estate.outputs("a")["id"]]
    estate.quick("plan", "-recursive", "-detailed-exitcode")
    assert "4 destroyed" in estate.quick("destroy", "-recursive", "-auto-approve").text
    for root in "ab":
        estate.edit(root, "local.theirs.id", "local.theirs.last")
    assert "[cycle, error]" in estate.quick("plan", "-recursive", status=1).text


def test_keys_from_another_root_take_a_round(estate):
    keyed = f'resource "terraform_data" "x" {{ for_each = toset([{output_of("base", "owner")}]) }}'
    told = estate.roots(base=BASE, app=reading("base") + keyed).applied().text
    assert "[unknown-keys, repaired]" in told
    assert "2 added" in told
    estate.assert_settled()


@pytest.mark.tools
def test_a_read_waits_for_what_another_root_makes(estate):
    """The name is known, but the file is not there until base has been applied."""
    base = """
        resource "terraform_data" "file" {
          input = "../made.txt"
          provisioner "local-exec" { command = "cp ../seed.txt ${self.input}" }
        }
        output "path" { value = terraform_data.file.input }
    """
    app = f"""{reading("base")}
        data "local_file" "made" {{ filename = {output_of("base", "path")} }}
        output "text" {{ value = data.local_file.made.content }}
    """
    estate.write({"seed.txt": "there"}).roots(base=base, app=app).root("app").init()
    estate.applied()
    assert estate.outputs("app") == {"text": "there"}


def test_create_first_stays_in_its_root(estate):
    base = 'resource "terraform_data" "role" { triggers_replace = 1 }\n'
    base += 'output "owner" { value = terraform_data.role.id }'
    app = f"""{reading("base")}
        resource "terraform_data" "database" {{
          triggers_replace = {output_of("base", "owner")}
          lifecycle {{ create_before_destroy = true }}
        }}
    """
    estate.roots(base=base, app=app).applied()
    assert "2 destroyed" in estate.edit("base", "= 1", "= 2").applied().text
    assert "create_before_destroy" not in estate.root("base").objects["terraform_data.role"]
    estate.assert_settled()


def test_readers_are_destroyed_first(pair):
    pair.write({"app/other.tf": 'resource "terraform_data" "other" {}'}).applied()
    assert pair.steps("-recursive", "-destroy")[-1] == 'destroy base:terraform_data.role["old"]'
    pair.roots(base="", app="")
    assert pair.steps() == [
        "destroy app:terraform_data.database",
        'destroy base:terraform_data.role["old"]',
    ]


def test_a_target_reaches_across_roots(estate):
    other = 'resource "terraform_data" "other" {}'
    estate.roots(base=BASE + other, app=APP + other, idle=other)
    estate.applied("-target=app:terraform_data.database")
    assert list(estate.root("base").objects) == ['terraform_data.role["old"]']
    assert "terraform_data.other" not in estate.root("app").objects
    assert not (estate / "idle/terraform.tfstate").exists()
    estate.applied()
    told = estate.quick("plan", "-recursive", "-destroy", "-target=base:terraform_data.role").text
    assert "also destroys app:terraform_data.database" in told
    assert "2 to destroy" in told
    excluded = "-var=owner=new", "-exclude=base:terraform_data.role"
    estate.quick("plan", "-recursive", "-detailed-exitcode", *excluded)


def test_a_root_that_cannot_be_planned_stops_its_readers_and_the_apply(estate):
    estate.roots(base=BASE + "oops {", app=APP, other='resource "terraform_data" "other" {}')
    told = estate.applied(status=1).text
    assert "other:terraform_data.other will be created" in told
    assert "base/main.tf" in told
    assert "app reads base" in told
    assert "-exclude=base: -exclude=app:" in told
    assert list(estate.path.glob("*/terraform.tfstate")) == []
    assert "1 added" in estate.applied("-exclude=base:", "-exclude=app:").text


def test_a_saved_plan_runs_as_it_was_shown(pair):
    pair.quick("plan", "-recursive", "-var=owner=new", "-out=all.plan")
    assert pair.steps("all.plan") == NEW_OWNER
    assert "[destroy-in-use, repaired]" in pair.quick("show", "all.plan").text
    shown = pair.quick("show", "-json", "all.plan").json["roots"]
    assert [c["address"] for c in shown["app"]["resource_changes"]] == ["terraform_data.database"]
    assert "1 added, 1 changed, 1 destroyed" in pair.quick("apply", "all.plan").text
    assert pair.input_of("app", "terraform_data.database") == pair.outputs("base")["owner"]
    assert "Saved plan is stale" in pair.quick("apply", "all.plan", status=1).text


SECRET = """
    variable "password" { default = "first-secret" }
    output "password" {
      value     = var.password
      sensitive = true
    }
"""
USES_THE_SECRET = f"""{reading("base")}
    resource "terraform_data" "login" {{
      input = ["user:${{{output_of("base", "password")}}}", upper({output_of("base", "password")})]
      provisioner "local-exec" {{ command = "echo ${{{output_of("base", "password")}}}" }}
    }}
    output "passed_on" {{ value = {{ text = {output_of("base", "password")} }} }}
"""


def test_a_sensitive_output_stays_sensitive(estate):
    estate.roots(base=SECRET, app=USES_THE_SECRET.replace("upper(", "("))
    told = estate.applied().text
    estate.assert_settled()  # The mark is not stored, or Terraform would plan to take it off.
    estate.roots(app=USES_THE_SECRET)
    for command in (
        ["plan", "-out=p"],
        ["order", "-markdown"],
        ["check", "-sarif"],
        ["plan", "-json"],
    ):
        told += estate.quick(*command, "-recursive", "-var=password=second-secret").text
    told += estate.quick("show", "p").text + estate.quick("apply", "p").text
    assert "(sensitive value)" in told
    assert "-secret" not in told.lower()
    assert "user:second-secret" in estate.input_of("app", "terraform_data.login")


def test_roots_are_the_folders_that_nobody_calls(estate):
    thing = 'resource "terraform_data" "x" {}'
    estate.write(
        {
            "live/a/main.tf": 'module "m" { source = "../../modules/used" }',
            "live/b/main.tf.json": '{"resource": {"terraform_data": {"x": {}}}}',
            "modules/used/main.tf": thing,
            "modules/unused/main.tf": thing,
            ".hidden/main.tf": thing,
        }
    )

    def roots():
        return [
            job["root"] for job in estate.quick("order", "-recursive", "-matrix").json["include"]
        ]

    assert roots() == ["live/a", "live/b", "modules/unused"]
    estate.write({".ordino.toml": 'exclude_roots = ["modules/*"]'})
    assert roots() == ["live/a", "live/b"]
    estate.write({".ordino.toml": 'roots = ["live/b"]'})
    assert roots() == ["live/b"]
    estate.write({".ordino.toml": None, "live/a/terragrunt.hcl": ""})
    assert "--out-dir" in estate.quick("plan", "-recursive", status=1).text


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("-target=terraform_data.role", "Start with the root's folder: app:terraform_data.role"),
        ("-target=bass:a.b", 'Did you mean "base"'),
        ("-root=bass", 'Did you mean "base"'),
        ("-var=ownr=x", 'No root module has a variable "ownr"'),
        ("-changed=HEAD", "git says"),
    ],
)
def test_refusals(estate, flag, words):
    assert (
        words in estate.roots(base=BASE, app=APP).quick("plan", "-recursive", flag, status=1).text
    )


def test_each_root_keeps_its_settings(pair):
    allow = (
        '[[allow]]\nhazard = "destroy-in-use"\naddress = "terraform_data.role"\nreason = "Ours."'
    )
    pair.write({"base/.ordino.toml": f'order = "terraform"\n{allow}'})
    assert "choose it with -order" in pair.quick("plan", "-recursive", status=1).text
    told = pair.quick("check", "-recursive", "-order=terraform", "-var=owner=new").text
    assert "Allowed: Ours." in told


def test_a_state_outside_is_named_as_not_judged(pair):
    told = pair.quick("check", "-recursive", "-root=app").text
    assert "no root in view has the state: app:data.terraform_remote_state.base" in told


def test_only_what_has_changed_and_its_readers(pair):
    def git(*arguments):
        identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
        subprocess.run(
            ["git", *identity, *arguments], cwd=pair.path, check=True, capture_output=True
        )

    def changed():
        jobs = pair.quick("order", "-recursive", "-matrix", "-changed=HEAD").json["include"]
        return [(job["wave"], job["roots"], job["hazards"]) for job in jobs]

    pair.write({"shared/main.tf": "", "other/main.tf": 'module "m" { source = "../shared" }'})
    git("init")
    git("add", ".")
    git("commit", "-m", "first")
    assert changed() == []
    pair.quick("check", "-recursive", "-changed=HEAD")
    pair.write({"shared/new.txt": ""})
    assert changed() == [(1, ["other"], [])]
    pair.write({"shared/new.txt": None, "base/more.tf": 'resource "terraform_data" "x" {}'})
    assert changed() == [(1, ["base"], []), (2, ["app"], [])]
    pair.edit("base", '"old"', '"new"')
    assert changed() == [(1, ["app", "base"], ["destroy-in-use"])]


def test_init_and_validate_take_every_root(estate):
    estate.roots(base=BASE, app=APP).quick("init", "-recursive")
    estate.quick("validate", "-recursive")
    estate.edit("base", "var.owner", "var.nobody").edit("app", "input", "inpt")
    told = estate.quick("validate", "-recursive", status=1).text
    assert "base/main.tf" in told
    assert "app/main.tf" in told


def test_fix_edits_each_roots_own_files(pair):
    pair.edit("base", '"role"', '"team"').edit("base", ".role :", ".team :")
    pair.quick("fix", "-recursive", "-auto-approve")
    assert "from = terraform_data.role\n" in (pair / "base/main.tf").read_text()
    assert pair.steps() == []


def test_the_api(pair):
    plan = api.plan(pair.path, recursive=True, variables={"owner": "new"})
    assert [f"{s.action} {s.root}:{s.address}" for s in plan.steps] == NEW_OWNER
    assert [hazard.roots for hazard in plan.hazards] == [("base", "app")]
    assert api.apply(plan) == {"base:owner": pair.input_of("app", "terraform_data.database")}


def test_the_instances_of_a_provider_stay_apart_in_each_root(estate, monkeypatch):
    monkeypatch.setenv("ORDINO_DIALECT", "opentofu")
    text = """
        variable "site" { default = "a" }
        provider "terraform" {
          alias    = "at"
          for_each = toset(["a", "b"])
        }
        resource "terraform_data" "SELF" {
          provider = terraform.at[var.site]
          input    = "own"
        }
        module "CALL" {
          source    = "./m"
          providers = { terraform = terraform.at[var.site] }
        }
    """
    inner = 'resource "terraform_data" "d" { input = "called" }'
    estate.roots(app=text, base=BASE).write({"app/m/m.tf": inner}).applied()
    estate.edit("app", "SELF", "own").edit("app", "CALL", "called")
    for site, renames in (("a", 2), ("b", 0)):
        found = estate.quick("order", "-json", "-recursive", f"-var=site={site}").json["hazards"]
        assert [each["code"] for each in found] == ["rename-without-moved"] * renames
