"""The workspace that init leaves selected, in a backend where "default" may not be there."""

from collections.abc import Callable
from contextlib import closing

from ordino.external.backends import (
    DEFAULT_WORKSPACE,
    Backend,
    Settings,
    checked_workspace,
    select_workspace,
)
from ordino.external.state import open_store
from ordino.operations.project import Project


def choose_workspace(
    project: Project,
    settings: tuple[str, Settings],
    ask: Callable[[str, str], str | None] | None,
    say: Callable[[str], None],
) -> bool:
    """Returns whether there is one now."""

    def backend_of(workspace: str) -> closing[Backend]:
        return closing(open_store(project.root, *settings, workspace=workspace).backend)

    version, is_forced = project.stated_dialect.version, project.root.variable("TF_WORKSPACE")
    with backend_of(DEFAULT_WORKSPACE) as backend:
        if only := backend.default_workspace:
            create_workspace(backend, version, say)
            if only != DEFAULT_WORKSPACE:
                switch_to(project, only)
            return True
        names = backend.workspaces()
    if project.workspace in names or is_forced:
        return project.workspace in names
    name = names[0] if len(names) == 1 else _asked(names, ask)
    if name and name not in names:
        with backend_of(name) as backend:
            create_workspace(backend, version, say)
    if name:
        switch_to(project, name)
    return bool(name)


def _asked(names: list[str], ask: Callable[[str, str], str | None] | None) -> str:
    listed = "".join(f"{number}. {name}\n" for number, name in enumerate(names, 1))
    hint = "Answer with a number, or with a name." if names else "Answer with a name for the first."
    answer = ((ask and ask("Which workspace do you want to use?", listed + hint)) or "").strip()
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if names and answer.isdecimal():
        return numbered.get(answer, "")
    return answer and checked_workspace(answer)


def create_workspace(backend: Backend, version: str, say: Callable[[str], None]) -> None:
    if backend.create(version):
        say(f"Created the workspace {backend.name}, with the execution mode Local.")


def switch_to(project: Project, name: str) -> None:
    select_workspace(project.root.data_directory, name)
    vars(project).pop("workspace", None)
