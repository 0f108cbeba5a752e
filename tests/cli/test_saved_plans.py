import pytest

MAIN = """
variable "v" { default = "first" }
resource "terraform_data" "a" { input = var.v }
"""


@pytest.fixture
def planned(project):
    project.write(MAIN).ordino("plan", "-var=v=saved", "-out=plan")
    return project


def test_it_runs_as_saved_whatever_the_files_now_say_and_only_once(planned):
    planned.write("not even valid {").ordino("show", "plan")
    planned.write(MAIN.replace("var.v", '"edited"')).ordino("apply", "plan")
    assert planned.objects["terraform_data.a"]["attributes"]["input"]["value"] == "saved"
    state = planned.state
    assert "Saved plan is stale" in planned.ordino("apply", "plan", status=1).err
    assert planned.state == state


@pytest.mark.tools
def test_it_is_stale_once_a_reference_has_applied(planned):
    planned.apply(engine="tofu")
    assert "Saved plan is stale" in planned.ordino("apply", "plan", status=1).err


def test_it_is_refused_for_another_state(project):
    other = project.write(MAIN).copy("other")
    project.apply()
    other.apply()
    project.ordino("plan", "-destroy", f"-out={other / 'plan'}")
    assert "another state" in other.ordino("apply", "plan", status=1).text
    assert list(other.objects) == ["terraform_data.a"]


def test_it_takes_no_planning_flags(planned):
    assert "-target" in planned.ordino("apply", "-target=terraform_data.a", "plan", status=1).err


def test_a_damaged_one_is_refused(planned):
    whole = (planned / "plan").read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in (b"", whole[:middle], flipped, MAIN.encode()):
        done = planned.write({"damaged.bin": damaged}).ordino("apply", "damaged.bin", status=1)
        assert "damaged.bin" in done.err
    assert not (planned / "terraform.tfstate").exists()


def test_one_whose_planning_failed_is_refused(project):
    project.write(MAIN + 'output "o" { value = tonumber(var.v) }')
    project.ordino("plan", "-out=plan", status=1)
    assert "incomplete" in project.ordino("apply", "plan", status=1).err


def test_detailed_exit_codes(project):
    project.write(MAIN).ordino("plan", "-detailed-exitcode", status=2)
    project.apply()
    project.ordino("plan", "-detailed-exitcode", status=0)
    project.write({"more.tf": 'output "o" { value = 1 }'})
    project.ordino("plan", "-detailed-exitcode", status=2)


def test_it_is_applied_to_the_backend_that_it_was_made_for(project):
    project.write(MAIN + 'terraform {\n  backend "local" {}\n}\n')
    for name in ("dev", "prod"):
        project.ordino("init", "-reconfigure", f"-backend-config=path={name}.tfstate")
        project.ordino("plan", f"-var=v={name}", f"-out={name}.plan")
    for name in ("dev", "prod"):
        project.ordino("apply", "-json", f"{name}.plan")
        assert f'"value": "{name}"' in (project / f"{name}.tfstate").read_text()


def test_it_is_refused_in_another_workspace(planned):
    planned.ordino("workspace", "new", "other")
    assert 'workspace "default"' in planned.ordino("apply", "plan", status=1).text
