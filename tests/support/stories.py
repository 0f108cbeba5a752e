"""Short ways to write the configurations of hazard tests, and to read what is reported."""

import subprocess

CREATE_FIRST = "lifecycle { create_before_destroy = true }"


def block(header, *lines):
    return header + " {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def item(name, *lines):
    return block(f'resource "terraform_data" "{name}"', *lines)


def call(name, *lines, source="./part"):
    return block(f'module "{name}"', f'source = "{source}"', *lines)


def provisioner(command, when="create"):
    lines = [f'command = "{command}"', *["when = destroy"] * (when == "destroy")]
    return block('provisioner "local-exec"', *lines)


def with_facts(project, *facts, settings=""):
    """Gives terraform_data the nature of some remote type."""
    return project.write(
        {
            ".ordino.toml": f'facts = ["facts.toml"]\n{settings}',
            "facts.toml": "\n".join(["format_version = 1", "[terraform_data]", *facts, ""]),
        }
    )


def edited(project, before, after, engine="ordino"):
    """Applies one configuration, and leaves the next in its place."""
    project.write(before)
    if any(b'module "' in path.read_bytes() for path in project.path.glob("*.tf")):
        project.run(engine, "get")
    project.apply(engine=engine)
    project.write(after)
    if any(b'module "' in path.read_bytes() for path in project.path.glob("*.tf")):
        project.run(engine, "get")
    return project


def published(project, text):
    """Commits a module to a repository beside the project, and gives that version's source."""
    repository = project.path.with_name("published")
    repository.mkdir(exist_ok=True)
    (repository / "main.tf").write_text(text)
    git = ["git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Release"]):
        subprocess.run([*git, *words], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    return f"git::{repository.as_uri()}?ref={commit}"


def hazards(project, *arguments):
    return project.ordino("check", "-json", *arguments, status=None).json["hazards"]


def codes(found):
    return sorted(hazard["code"] for hazard in found)


def chain(hazard):
    return " ".join(cause["text"] for cause in hazard["causes"])


def steps(result):
    """What an `apply -json` has finished, in order."""
    done = (event["hook"] for event in result.events if event["type"] == "apply_complete")
    return [f"{hook['action']} {hook['resource']['addr']}" for hook in done]
