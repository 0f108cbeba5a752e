import pytest
from support import fake_provider

REQUIRED = """
terraform {
  required_providers {
    fake = { source = "example.com/test/fake" }
  }
}
"""


@pytest.fixture
def faked(project, tmp_path):
    """A project that has the test plugin. `calls()` takes the names of the calls made so far."""
    journal = tmp_path / "journal"
    fake_provider.add(tmp_path / "mirror", journal=journal)
    project.write({"required.tf": REQUIRED}).ordino("init", f"-plugin-dir={tmp_path / 'mirror'}")

    def calls():
        names = journal.read_text().split()[1::2]
        journal.unlink()
        return names

    project.calls = calls
    return project


@pytest.fixture
def same_as():
    """Plans, saves and applies with both engines, and requires the same plan and state."""

    def outcome(project, engine, arguments):
        project.run(engine, "plan", "-out=saved", *arguments)
        plan = project.run(engine, "show", "-json", "saved").json
        changes = {
            each["address"]: (
                each["change"]["actions"],
                each["change"].get("importing"),
                each.get("action_reason"),
                each.get("previous_address"),
            )
            for each in plan.get("resource_changes", ())
            if each["mode"] != "ephemeral"
        }
        applied = project.run(engine, "apply", "-no-color", "saved")
        state = project.state
        for check in state["check_results"] or ():
            (check["objects"] or []).sort(key=lambda each: each["object_addr"])
        return {
            "changes": changes,
            "planned checks": plan.get("checks"),
            "summary": [line for line in applied.out.splitlines() if "Apply complete" in line],
            "outputs": state["outputs"],
            "checks": sorted(state["check_results"] or (), key=lambda check: check["config_addr"]),
            "providers": [resource.get("provider") for resource in state["resources"]],
            "objects": {
                address: (each.get("dependencies"), each.get("provider"))
                for address, each in project.objects.items()
            },
        }

    def same_as(engine, project, *arguments):
        if not (project / ".ordino.toml").exists():
            dialect = "opentofu" if engine == "tofu" else engine
            project.write({".ordino.toml": f'dialect = "{dialect}"'})
        project.init(engine)
        twin = project.copy(f"twin-{len(list(project.path.parent.iterdir()))}")
        ours = outcome(project, "ordino", arguments)
        assert ours == outcome(twin, engine, arguments)
        return ours

    return same_as
