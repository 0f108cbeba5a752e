"""The facts about some resource types, or about those of a configuration."""

import re
from collections.abc import Sequence

from ordino.base.addresses import Mode
from ordino.base.diagnostics import error
from ordino.hazards import Facts, Knowledge
from ordino.operations.project import Project


def known_facts(project: Project, types: Sequence[str]) -> dict[str, Knowledge | None]:
    for name in types:
        if not re.fullmatch(r"[^\W\d][\w-]*", name):
            raise error(
                "Invalid resource type",
                f'"{name}" is not the name of a type. Give the first label of a resource block, '
                "such as aws_instance for aws_instance.web.",
            )
    facts = Facts(project.settings.facts)
    return {name: facts.about(name) for name in types or _configured_types(project)}


def _configured_types(project: Project) -> list[str]:
    modules = project.configuration(as_module=True).modules.values()
    project.diagnostics.raise_errors()
    resources = (resource for module in modules for resource in module.resources)
    return sorted({resource.type for resource in resources if resource.mode is Mode.MANAGED})
