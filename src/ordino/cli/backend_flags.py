"""The backend's part of `ordino init`"""

from ordino.cli.console import Console
from ordino.cli.parsing import setting, switch, together
from ordino.operations.init.backend_setup import BackendOptions, set_up_backend
from ordino.operations.project import Project
from ordino.output.style import plain

backend_flags = together(
    setting(
        "-backend-config",
        "NAME=VALUE|FILE",
        "Add a setting to the backend block, or all those in a file.",
        multiple=True,
    ),
    switch("-reconfigure", "Use a changed backend as it is, and copy no state."),
    switch("-migrate-state", "Copy the state from the old backend to the changed one."),
    switch("-force-copy", "The same as -migrate-state, without any question."),
)


def init_backend(console: Console, project: Project) -> None:
    flags = console.flags
    if not flags["backend"]:
        return
    options = BackendOptions(
        config=flags["backend_config"],
        reconfigure=flags["reconfigure"],
        migrate=flags["migrate_state"],
        force_copy=flags["force_copy"],
        lock=flags["lock"],
        lock_timeout=flags["lock_timeout"],
        ask=console.ask if console.can_ask else None,
    )
    if project.backend_block:
        console.tell(
            console.style.bold("Initializing the backend..."), "initializing_backend_message"
        )
    set_up_backend(project, options, lambda line: console.tell(plain(line)))
