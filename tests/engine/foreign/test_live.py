"""Plans made on the spot, with what Ordino's own engine cannot run."""

import pytest
from support.roots import HERE

from ordino.base.diagnostics import DiagnosticError
from ordino.engine.changes import Action, PlanMode
from ordino.engine.foreign import is_foreign, read_foreign
from ordino.engine.order import order_changes
from ordino.language.graph import Graph
from ordino.language.values import SENSITIVE, at_path

pytestmark = pytest.mark.tools
both = pytest.mark.parametrize("engine", ["tofu", "terraform"])


@pytest.fixture
def planned(project, monkeypatch):
    """Plans, and reads the saved plan and its JSON."""

    def plan(engine, *options):
        monkeypatch.chdir(project.path)
        project.run(engine, "plan", "-out=plan", *options)
        forms = (
            (project / "plan").read_bytes(),
            project.run(engine, "show", "-json", "plan").out.encode(),
        )
        return [read_foreign(HERE, form, "plan").plan for form in forms]

    return plan


def waits(plan):
    order = order_changes(Graph(plan.configuration), plan.changes, plan.prior_state.objects)
    names = [step.change and str(step.change.address) for step in order.steps]
    return {(names[edge.before], names[edge.after]) for edge in order.edges}


@both
def test_modules_keep_their_real_paths(project, planned, engine, tmp_path):
    (tmp_path / "elsewhere/inner").mkdir(parents=True)
    (tmp_path / "elsewhere/main.tf").write_text('module "inner" { source = "./inner" }')
    (tmp_path / "elsewhere/inner/main.tf").write_text('resource "terraform_data" "far" {}')
    project.write(
        {
            "main.tf": f"""
                module "linked" {{ source = "./link" }}
                module "above" {{ source = "../shared" }}
                module "fetched" {{ source = "{tmp_path}/elsewhere" }}
            """,
            "real/main.tf": 'resource "terraform_data" "linked" {}',
            "../shared/main.tf.json": '{"resource": {"terraform_data": {"above": {}}}}',
        }
    )
    (project / "link").symlink_to("real")
    project.init(engine)
    for plan in planned(engine):
        blocks = {
            c.address.resource.name: plan.configuration.block(c.address.block) for c in plan.changes
        }
        files = {name: block.range.file.name for name, block in blocks.items()}
        assert (project / files.pop("far")).samefile(tmp_path / "elsewhere/inner/main.tf")
        assert files == {"linked": "real/main.tf", "above": "../shared/main.tf.json"}
        assert not plan.configuration.is_own(("fetched", "inner"))


@both
def test_ephemeral_values_and_checks_are_only_ordered(project, planned, engine):
    project.write("""
        variable "token" {
          ephemeral = true
          default   = "x"
        }
        resource "terraform_data" "size" { input = 8 }
        ephemeral "random_password" "once" {
          length  = 8
          special = false
        }
        resource "terraform_data" "user" {
          depends_on = [terraform_data.size]
          provisioner "local-exec" { command = "true ${ephemeral.random_password.once.result}" }
        }
        check "sane" {
          assert {
            condition     = terraform_data.size.output == 8
            error_message = "Wrong."
          }
        }
    """).init(engine)
    for plan in planned(engine):
        assert waits(plan) == {("terraform_data.size", "terraform_data.user")}
    project.apply(engine=engine)
    for plan in planned(engine, "-destroy"):
        assert plan.options.mode is PlanMode.DESTROY
        assert waits(plan) == {("terraform_data.user", "terraform_data.size")}


@both
def test_drift_and_what_the_schema_calls_sensitive(project, planned, engine):
    project.write("""
        resource "random_password" "key" { length = 8 }
        resource "local_file" "note" {
          filename = "note.txt"
          content  = "hello"
        }
    """).init(engine)
    project.apply(engine=engine)
    (project / "note.txt").unlink()
    for plan in planned(engine):
        (drift,) = plan.drift
        assert (str(drift.address), drift.action) == ("local_file.note", Action.DELETE)
        assert drift.object in plan.previous_state.objects
        assert drift.object not in plan.prior_state.objects
        assert at_path(plan.changes[1].before, ("result",)).marks == SENSITIVE
    assert planned(engine, "-refresh-only")[0].options.mode is PlanMode.REFRESH_ONLY


def test_what_only_opentofu_has(project, planned):
    text = """
        provider "null" {
          alias    = "each"
          for_each = toset(["a"])
        }
        resource "null_resource" "keyed" { provider = null.each["a"] }
        resource "terraform_data" "skipped" {}
        variable "where" { default = "./empty" }
        module "computed" { source = var.where }
        resource "terraform_data" "optional" {
          depends_on = [null_resource.keyed]
          lifecycle { enabled = true }
        }
    """
    project.write({"main.tf": text, "empty/main.tf": ""}).init("tofu")
    project.apply(engine="tofu")
    project.write(text.replace("true", "false"))
    saved, shown = planned("tofu", "-exclude=terraform_data.skipped")
    assert list(map(str, saved.options.excludes)) == ["terraform_data.skipped"]
    for plan in saved, shown:
        assert [change.action for change in plan.changes] == [Action.NO_OP, Action.DELETE]
        assert plan.options.mode is PlanMode.NORMAL


def test_an_encrypted_plan_is_named_and_its_json_is_read(project, monkeypatch):
    project.write("""
        terraform {
          encryption {
            key_provider "pbkdf2" "key" {
              passphrase = "a passphrase for this test"
              iterations = 200000
            }
            method "aes_gcm" "sealed" { keys = key_provider.pbkdf2.key }
            plan { method = method.aes_gcm.sealed }
          }
        }
        resource "terraform_data" "a" {}
    """).tofu("plan", "-out=plan")
    data = (project / "plan").read_bytes()
    assert is_foreign(data)
    with pytest.raises(DiagnosticError, match="Encrypted plan"):
        read_foreign(HERE, data, "plan")
    monkeypatch.chdir(project.path)
    assert read_foreign(
        HERE, project.tofu("show", "-json", "plan").out.encode(), "json"
    ).plan.changes
