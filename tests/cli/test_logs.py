"""`TF_LOG` and `-concise`"""

CONFIGURATION = """
    variable "secret" { sensitive = true }
    resource "terraform_data" "a" {
      input = var.secret
      provisioner "local-exec" { command = "echo ${var.secret}; exit 1" }
    }
"""


def test_the_log_has_steps_and_problems_but_no_value(project):
    project.env |= {"TF_LOG": "trace", "TF_LOG_PATH": "log"}
    result = project.write(CONFIGURATION).apply("-var", "secret=hunter2", status=1)
    log = (project / "log").read_text()
    assert "[INFO] terraform_data.a: create started" in log
    assert "[ERROR] terraform_data.a: " in log
    assert "hunter2" not in log
    assert "[INFO]" not in result.text


def test_the_level_chooses_the_lines(project):
    project.write("nonsense {}")
    assert "[ERROR]" not in project.ordino("plan", status=1).err
    said = project.ordino("plan", status=1, env={"TF_LOG": "WARN"}).err
    assert "[ERROR] main.tf:1" in said
    assert "[INFO]" not in said


def test_concise_leaves_out_progress(project):
    project.write('resource "terraform_data" "a" {}')
    said = project.apply("-concise").out
    assert "Apply complete!" in said
    assert "Creating..." not in said
    assert "Destroying..." in project.apply("-destroy").out
